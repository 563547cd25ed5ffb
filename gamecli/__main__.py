"""The entry point of `python -m gamecli`."""

from gamecli.cli import main

main(prog_name="gamecli")
