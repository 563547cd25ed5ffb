"""`gamecli list` and `gamecli schema`."""

import json
from pathlib import Path
from typing import Any

import click

from gamecli.bundled import bundled_configs
from gamecli.cli import options, terminal


@click.command("list")
@options.plugin
@options.json
def list_(plugins: tuple[Path, ...], as_json: bool) -> None:
    """Show the games, algorithms and bundled configs.

    \b
    Example:
      gamecli list --plugin my_rule.py
    """
    from gamecli.algorithms import with_plugins
    from gamecli.games import catalogue_game, catalogue_names

    with with_plugins(plugins) as registry:
        rules = registry.rules
    games = [catalogue_game(name) for name in catalogue_names()]
    listing: dict[str, list[dict[str, Any]]] = {
        "games": [
            {"name": game.label, "variables": game.size, "parameters": game.parameters}
            | {key: game.definition[key] for key in ("about", "source")}
            for game in games
        ],
        "algorithms": [
            {"name": r.name, "aliases": r.aliases, "about": r.summary, "options": list(r.keywords)}
            | {"equations": r.equations, "source": r.citation or None}
            for r in rules
        ],
        "configs": [
            {"name": name, "about": path.read_text("utf-8").partition("\n")[0].lstrip("# ")}
            for name, path in bundled_configs().items()
        ],
    }
    if as_json:
        terminal.print_json(listing)
        return
    for section, entries in listing.items():
        rows = [[section.capitalize(), ""]]
        for entry in entries:
            names = ", ".join([entry["name"], *entry.get("aliases", ())])
            settings = ", ".join(entry.get("parameters") or entry.get("options") or ())
            source = (entry["source"] or "").partition(";")[0] if section == "algorithms" else ""
            about = (
                entry["about"] + f" ({source})" * bool(source) + f" [{settings}]" * bool(settings)
            )
            rows.append([f"  {names}", about])
        terminal.print_table(rows)


@click.command()
def schema() -> None:
    """Print the config's JSON Schema, for editors.

    \b
    Example:
      gamecli schema > gamecli.schema.json
    """
    from gamecli.config.schema import config_schema

    click.echo(json.dumps(config_schema(), indent=2))
