"""`gamecli new`."""

import shlex
from pathlib import Path

import click

from gamecli.errors import InputError

_TEMPLATES = Path(__file__).with_name("templates")
_KINDS = {".yaml": "config", ".yml": "config", ".py": "plugin"}
_FIRST_USE = {"config": "run {}", "plugin": "run gupta-f3 --set algorithm=my_rule --plugin {}"}


@click.command()
@click.argument("file", type=click.Path(path_type=Path), default="experiment.yaml")
def new(file: Path) -> None:
    """Write a commented config, or a plugin, to start from.

    FILE ends in .yaml for a config, and in .py for a plugin. The default is experiment.yaml.

    \b
    Example:
      gamecli new my_rule.py
    """
    if not (kind := _KINDS.get(file.suffix.lower())):
        raise InputError(f"{file}: end its name in .yaml for a config, or in .py for a plugin")
    try:
        with file.open("xb") as target:
            target.write((_TEMPLATES / f"{kind}.txt").read_bytes())
    except FileExistsError:
        raise InputError(f"{file}: it exists already; choose another name") from None
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{file.parent}: there is no such folder; make it first") from None
    click.echo(f"Wrote {file}. Try: gamecli {_FIRST_USE[kind].format(shlex.quote(str(file)))}")
