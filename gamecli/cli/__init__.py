"""The command line. Commands import what they need when called, so `--help` starts at once."""

import atexit
import gc

import click

from gamecli.cli import catalogue, challenge, compute, new, plot, reproduce, verify
from gamecli.cli.exits import ErrorReportingGroup
from gamecli.version import VERSION

# Imports and graphs make many objects that stay alive, so frequent collections would find nothing.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


@click.group(cls=ErrorReportingGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="gamecli")
def main() -> None:
    """A lab for learning dynamics in differentiable games.

    \b
    Example:
      gamecli run letcher-zero-sum
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # The collections at exit would only free memory that the system is about to take back.
    atexit.register(gc.freeze)


for command in (
    compute.run,
    compute.sweep,
    compute.compare,
    plot.plot,
    verify.verify,
    challenge.challenge,
    reproduce.reproduce,
    new.new,
    catalogue.list_,
    catalogue.schema,
):
    main.add_command(command)
