"""A rule's name and options in a certificate, which count only if they give the stored step."""

import json
from typing import Any

from gamecli.algorithms import Algorithm, Rule, built_in
from gamecli.algorithms.formal_steps import step_of
from gamecli.algorithms.reading import AlgorithmReader
from gamecli.certificates.needs import NotShown
from gamecli.certificates.steps import Options, Step
from gamecli.documents import Entry
from gamecli.errors import InputError
from gamecli.games import Game


def options_of(algorithm: Algorithm) -> Options:
    """Return the name of a traced rule and its settings that are not floats, by dotted names."""
    return {
        name: value.name if isinstance(value, Rule) else value
        for name, value in algorithm.settings().items()
        if not isinstance(value, float | None) and name.rpartition(".")[2] != "average"
    }


def in_words(options: Options) -> str:
    """Return a rule's name and options, as in "lookahead_minmax, inner = 5, base = gd"."""
    parts = [options["name"]]
    for name, value in options.items():
        if name != "name":
            text = value if isinstance(value, str) else json.dumps(value, default=str)
            parts.append(f"{name.removesuffix('.name')} = {text}")
    return ", ".join(parts)


def recognised(options: Options, step: Step, game: Game) -> str | None:
    """Return a built-in rule in words, if tracing it with these options gives this very step."""
    try:
        entry = Entry.of(_nested({**options, **step.used_settings}), "rule")
        algorithm, _ = AlgorithmReader(built_in(), {}).read(entry, {})
        is_same = step_of(game, algorithm).has_graph_of(step)
    except (InputError, NotShown):
        return None
    return in_words(options_of(algorithm)) if is_same else None


def _nested(flat: dict[str, Any]) -> dict[str, Any]:
    """Return settings under dotted names as a config's entry."""
    groups: dict[str, dict[str, Any]] = {}
    for name, value in flat.items():
        if "." in name:
            outer, _, rest = name.partition(".")
            groups.setdefault(outer, {})[rest] = value
    entry = {name: value for name, value in flat.items() if "." not in name}
    for name, group in groups.items():
        entry[name] = {"per_player": list(group.values())} if name == "alpha" else _nested(group)
    return entry
