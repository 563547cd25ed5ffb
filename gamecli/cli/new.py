"""`gamecli new`."""

import shlex
from pathlib import Path

import click

from gamecli.errors import InputError

_TEMPLATE_FOLDER = Path(__file__).with_name("templates")
# The template that a new file gets, by the file's suffix.
_TEMPLATE_BY_SUFFIX = {".yaml": "config", ".yml": "config", ".py": "plugin"}
# A command with which to try a file made from each template. The file's name fills the braces.
_SUGGESTED_COMMANDS = {
    "config": "run {}",
    "plugin": "run gupta-f3 --set algorithm=my_rule --plugin {}",
}


@click.command()
@click.argument("file", type=click.Path(path_type=Path), default="experiment.yaml")
def new(file: Path) -> None:
    """Write a commented config, or a plugin, to start from.

    FILE ends in .yaml for a config, and in .py for a plugin. The default is experiment.yaml.

    \b
    Example:
      gamecli new my_rule.py
    """
    template = _TEMPLATE_BY_SUFFIX.get(file.suffix.lower())
    if template is None:
        raise InputError(f"{file}: end its name in .yaml for a config, or in .py for a plugin")
    try:
        with file.open("xb") as target:
            target.write((_TEMPLATE_FOLDER / f"{template}.txt").read_bytes())
    except FileExistsError:
        raise InputError(f"{file}: it exists already; choose another name") from None
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{file.parent}: there is no such folder; make it first") from None
    suggestion = _SUGGESTED_COMMANDS[template].format(shlex.quote(str(file)))
    click.echo(f"Wrote {file}. Try: gamecli {suggestion}")
