"""`gamecli list` and `gamecli schema`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import click

from gamecli.bundled import bundled_configs
from gamecli.cli import options, terminal
from gamecli.errors import InputError, unknown_name_message
from gamecli.json_types import JsonObject

if TYPE_CHECKING:
    from gamecli.algorithms import Registry, Rule

# What `gamecli list --json` prints: the items under "games", "algorithms" and "configs".
Listing: TypeAlias = dict[str, list[JsonObject]]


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

    with with_plugins(plugins) as registry:
        rules = registry.rules
    listing: Listing = {
        "games": _game_items(),
        "algorithms": [_algorithm_item(rule) for rule in rules],
        "configs": _config_items(),
    }
    if name is not None:
        listing = _items_named(listing, name)
    if as_json:
        terminal.print_json(listing)
    elif name is None:
        _print_overview(listing)
    else:
        _print_details(listing, registry)


def _game_items() -> list[JsonObject]:
    """Return what `gamecli list --json` says of each built-in game."""
    from gamecli.games import catalogue_game
    from gamecli.games.definition import catalogue_files

    games = [catalogue_game(name) for name in catalogue_files()]
    return [
        {
            "name": game.label,
            "variables": game.size,
            "parameters": game.parameters,
            "about": game.definition["about"],
            "source": game.definition["source"],
        }
        for game in games
    ]


def _algorithm_item(rule: "Rule") -> JsonObject:
    """Return what `gamecli list --json` says of one update rule."""
    return {
        "name": rule.name,
        "aliases": rule.aliases,
        "about": rule.summary,
        "options": list(rule.option_parameters),
        "equations": rule.equations,
        "source": rule.citation or None,
    }


def _config_items() -> list[JsonObject]:
    """Return the name of each bundled config, with the comment on its first line to describe it."""
    items = []
    for name, path in bundled_configs().items():
        first_line = path.read_text("utf-8").partition("\n")[0]
        items.append({"name": name, "about": first_line.lstrip("# ")})
    return items


def _name_and_aliases(item: JsonObject) -> list[str]:
    """Return the name of a listed game, algorithm or config, followed by any aliases."""
    return [item["name"], *item.get("aliases", ())]


def _items_named(listing: Listing, name: str) -> Listing:
    """Return the listing with only the games, algorithms and configs of this name or alias.

    Names are compared in canonical spelling. Raise `InputError` if nothing has the name.
    """
    from gamecli.documents import canonical_spelling

    def has_name(item: JsonObject) -> bool:
        """Return whether a listed item has the wanted name or alias, in canonical spelling."""
        return canonical_spelling(name) in map(canonical_spelling, _name_and_aliases(item))

    matches = {section: list(filter(has_name, items)) for section, items in listing.items()}
    if not any(matches.values()):
        known_names = [item["name"] for items in listing.values() for item in items]
        raise InputError(unknown_name_message("game, algorithm or config", name, known_names))
    return matches


def _print_overview(listing: Listing) -> None:
    """Print one table each of the games, the algorithms and the configs, with a line an item.

    A line has the item's names and description, an algorithm's first citation in parentheses, and
    the names of any parameters or options in brackets.
    """
    for section, items in listing.items():
        rows = [[section.capitalize(), ""]]
        for item in items:
            description = item["about"]
            if section == "algorithms":
                first_citation = (item["source"] or "").partition(";")[0]
                if first_citation:
                    description += f" ({first_citation})"
            settings = ", ".join(item.get("parameters") or item.get("options") or ())
            if settings:
                description += f" [{settings}]"
            names = ", ".join(_name_and_aliases(item))
            rows.append([f"  {names}", description])
        terminal.print_table(rows)


def _print_details(listing: Listing, registry: "Registry") -> None:
    """Print the YAML file of each listed game or config, and a description of each listed rule."""
    from gamecli.games.definition import catalogue_files

    files_by_section = {"games": catalogue_files(), "configs": bundled_configs()}
    texts = []
    for section, items in listing.items():
        for item in items:
            if section in files_by_section:
                texts.append(files_by_section[section][item["name"]].read_text("utf-8"))
            else:
                texts.append(_rule_description(registry[item["name"]]))
    click.echo("\n".join(texts), nl=False)


def _rule_description(rule: "Rule") -> str:
    """Return the lines that `gamecli list NAME` prints about a rule, less any that would be empty.

    They give its names and summary, its equations, its options with their defaults, what it needs
    of a game, and its source.
    """
    equations = ""
    if rule.equations:
        equations = f"{rule.equations} (P projects onto any constraints)"
    names = ", ".join([rule.name, *rule.aliases])
    text_by_heading = {
        names: rule.summary or "a rule of your own",
        "Rule": equations,
        "Options": ", ".join(f"{option} ({default})" for option, default in rule.defaults.items()),
        "Needs": ", ".join(rule.needs),
        "Source": rule.citation,
    }
    return "".join(f"{heading}: {text}\n" for heading, text in text_by_heading.items() if text)


@click.command()
def schema() -> None:
    """Print the config's JSON Schema, for editors.

    \b
    Example:
      gamecli schema > gamecli.schema.json
    """
    from gamecli.config.schema import config_schema

    click.echo(json.dumps(config_schema(), indent=2))
