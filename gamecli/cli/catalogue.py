"""`gamecli list` and `gamecli schema`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from gamecli.bundled import bundled_configs
from gamecli.cli import options, terminal
from gamecli.errors import InputError, unknown

if TYPE_CHECKING:
    from gamecli.algorithms import Rule

Listing: TypeAlias = dict[str, list[dict[str, Any]]]


@click.command("list")
@click.argument("name", required=False)
@options.plugin
@options.json
def list_(name: str | None, plugins: tuple[Path, ...], as_json: bool) -> None:
    """Show the games, algorithms and configs, or all about one.

    \b
    Example:
      gamecli list eg
    """
    from gamecli.algorithms import with_plugins
    from gamecli.games import catalogue_game
    from gamecli.games.definition import catalogue_files

    with with_plugins(plugins) as registry:
        rules = registry.rules
    games = [*map(catalogue_game, catalogue_files())]
    listing: Listing = {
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
    if name is not None:
        listing = _named(listing, name)
    if as_json:
        terminal.print_json(listing)
    elif name is None:
        _print_all(listing)
    else:
        files = {"games": catalogue_files(), "configs": bundled_configs()}
        texts = (
            files[section][own["name"]].read_text("utf-8")
            if section in files
            else _described(registry[own["name"]])
            for section, entries in listing.items()
            for own in entries
        )
        click.echo("\n".join(texts), nl=False)


def _names(entry: dict[str, Any]) -> list[str]:
    return [entry["name"], *entry.get("aliases", ())]


def _named(listing: Listing, name: str) -> Listing:
    from gamecli.documents import canonical

    found = {
        section: [own for own in entries if canonical(name) in map(canonical, _names(own))]
        for section, entries in listing.items()
    }
    if not any(found.values()):
        known = [own["name"] for entries in listing.values() for own in entries]
        raise InputError(unknown("game, algorithm or config", name, known))
    return found


def _described(rule: "Rule") -> str:
    parts = {
        ", ".join([rule.name, *rule.aliases]): rule.summary or "a rule of your own",
        "Rule": rule.equations
        and f"{rule.equations} (a is alpha; P projects onto any constraints)",
        "Options": ", ".join(f"{option} ({default})" for option, default in rule.defaults.items()),
        "Needs": ", ".join(rule.needs),
        "Source": rule.citation,
    }
    return "".join(f"{heading}: {text}\n" for heading, text in parts.items() if text)


def _print_all(listing: Listing) -> None:
    for section, entries in listing.items():
        rows = [[section.capitalize(), ""]]
        for entry in entries:
            names = ", ".join(_names(entry))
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
