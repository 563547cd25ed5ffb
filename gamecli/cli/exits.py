"""Every fault ends with one line on stderr and its exit status."""

import _thread
import contextlib
import errno
import io
import os
import sys
import threading
import warnings
from typing import Any, NoReturn

import click

from gamecli.errors import InputError, MachineError, Notice

_INTERRUPTED = 130
_REMEDIES = {
    errno.ENOSPC: "free some space, and the same command goes on",
    errno.EDQUOT: "free some space, and the same command goes on",
    errno.EACCES: "choose a folder that you can write to, with --out",
    errno.EROFS: "choose a folder that you can write to, with --out",
}


class Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        sys.unraisablehook = _keep_interrupts
        try:
            with warnings.catch_warnings(action="default", category=Notice):
                warnings.showwarning = _show_note
                return super().invoke(ctx)
        except click.UsageError as error:
            _point_to_set(error)
            raise
        except InputError as error:
            _leave(2, f"error: {error}")
        except MachineError as error:
            _leave(1, f"error: {error}")
        except KeyboardInterrupt:
            _leave(_INTERRUPTED, "interrupted; finished work is kept, and the same command goes on")
        except MemoryError:
            _leave(1, "error: out of memory; use fewer starts, or raise `record_every`")
        except OSError as error:
            if error.filename is None:
                # Python flushes stdout as it exits, and would report the same fault again.
                with contextlib.suppress(OSError):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                _leave(1, "error: stdout was closed early; stored results are whole")
            parts = [error.filename, error.strerror or str(error)]
            remedy = _REMEDIES.get(error.errno or 0, "whatever results are stored are whole")
            _leave(1, f"error: {': '.join(str(part) for part in parts if part)}; {remedy}")


def _point_to_set(error: click.UsageError) -> None:
    """For a setting that was typed as a flag, or without its =."""
    takes_set = error.ctx and any("--set" in flag.opts for flag in error.ctx.command.params)
    if takes_set and (isinstance(error, click.NoSuchOption) or "extra argument" in error.message):
        hint = "To change a setting, write --set KEY=VALUE, as in --set alpha=0.1."
        raise click.UsageError(f"{error.format_message()}\n{hint}", error.ctx) from None


def _show_note(message: Warning | str, *place: Any, **output: Any) -> None:
    click.echo(f"note: {message}", err=True)


def _keep_interrupts(unraisable: Any) -> None:
    """Python drops a Ctrl-C that lands in a finaliser, so send it again."""
    if issubclass(unraisable.exc_type, KeyboardInterrupt):
        threading.Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)


def _leave(status: int, message: str) -> NoReturn:
    with contextlib.suppress(OSError):
        click.echo(" ".join(message.splitlines()), err=True)
    sys.exit(status)
