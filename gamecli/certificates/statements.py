"""What a certificate's claims say, in words that come from the checked data and from no label."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from gamecli.certificates.maps import Map
from gamecli.certificates.needs import passes
from gamecli.certificates.numbers import Number, fraction_of, shown, text_of
from gamecli.certificates.on_classes.bilinear import RootsProof
from gamecli.certificates.on_classes.classes import GameClass, Losses
from gamecli.certificates.on_classes.counterexamples import (
    Counterexample,
    LinearRun,
    first_state,
    step_sizes_among,
)
from gamecli.certificates.on_classes.first_order import blocks_of
from gamecli.certificates.on_classes.lyapunov import LyapunovProof
from gamecli.certificates.on_classes.quadratic import Failure
from gamecli.certificates.on_classes.theorems import Conclusion, Theorem
from gamecli.certificates.on_games.basins import Basin
from gamecli.certificates.on_games.continuation import Continuation
from gamecli.certificates.on_games.traps import Trap
from gamecli.certificates.steps import Options, Step
from gamecli.certificates.stored_games import StoredArray
from gamecli.certificates.updates import linear_update, scalar_update
from gamecli.games import Game
from gamecli.programs.ir.op import Op

# From a rule's stored options, its step and a game: the name and options of the built-in rule whose
# step that is shown to be, or None.
Recogniser: TypeAlias = Callable[[Options, Step, Game], str | None]

_DIGITS = 12  # of a point that is not rational
_LONGEST_KNOWN_UPDATE = 12  # lines; a built-in rule with a longer update is only named
_LABELS = ("name", "label", "about", "source")  # the keys of a game that are no part of it
_IN_PLAIN_TEXT = {
    r"\langle ": "<",
    r" \rangle": ">",
    r"\lVert ": "norm(",
    r" \rVert": ")",
    r"\ge": ">=",
    "z^*": "z*",
    "\\": "",
    "$": "",
}
_FAILURES = {
    Failure.diverges: "xi is unbounded",
    Failure.cycles: "xi stays bounded and does not tend to 0, and the iterates never settle",
    Failure.spurious: "xi tends to a limit that is not 0",
    Failure.trapped: "the iterates stay in a bounded set on which xi is not 0, and never settle",
}


class Term(NamedTuple):
    """Something that statements refer to by a number, such as "game 1"."""

    mention: str
    definition: str


class Statement(NamedTuple):
    text: str
    terms: Sequence[Term] = ()


@dataclass
class Glossary:
    """Numbers the games, rules, classes and rings of one certificate, and defines each."""

    recognise: Recogniser
    _numbers: dict[str, dict[str, int]] = field(default_factory=dict)

    def _term(self, kind: str, lines: Sequence[str], summary: str = "") -> Term:
        body = "".join(f"\n    {line}" for line in lines)
        numbers = self._numbers.setdefault(kind, {})
        number = numbers.setdefault(summary + body, len(numbers) + 1)
        mention = f"{kind} {number} ({summary})" if summary else f"{kind} {number}"
        return Term(mention, f"{mention}:{body}" if lines else "")

    def game(self, game: Game, data: Mapping[str, StoredArray] = {}) -> Term:
        keys = (key for key in game.as_written if key.lower() not in _LABELS)
        lines = [f"{_as_text(key)}: {_as_text(game.as_written[key])}" for key in keys]
        for name, array in data.items():
            entries = ", ".join(map(shown, array.entries))
            lines.append(f"the file {_as_text(name)} has the shape {array.shape}: {entries}")
        return self._term("game", lines)

    def game_class(self, game_class: GameClass) -> Term:
        sentence = game_class.definition.sentence
        for latex, plain in _IN_PLAIN_TEXT.items():
            sentence = sentence.replace(latex, plain)
        games = f"the games of two players, with no constraints, in which {sentence}"
        return Term(game_class.title, f"{game_class.name}:\n    {games}")

    def rule(self, options: Options, step: Step, game: Game, in_vectors: bool = False) -> Term:
        """Define a rule by its update. It has a name only if a built-in rule has that update."""
        name = self.recognise(options, step, game)
        settings = [f"{key} = {shown(value)}" for key, value in step.used_settings.items()]
        if in_vectors:
            lines = linear_update(blocks_of(step, game.players[0].stop))
        else:
            lines = scalar_update(step)
        if name and len(lines) > _LONGEST_KNOWN_UPDATE:
            lines = []
        return self._term("rule", lines, ", ".join([name, *settings] if name else settings))

    def ring(self, trap: Trap) -> Term:
        return self._term("ring", [trap.ring.description])


def _as_text(value: object) -> str:
    """Return part of a game's definition on one line. Odd text is quoted, so it stays text."""
    if isinstance(value, dict):
        items = (f"{_as_text(key)}: {_as_text(item)}" for key, item in value.items())
        return "{" + ", ".join(items) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_text, value)) + "]"
    if isinstance(value, str) and value.isprintable() and not re.search(r"""[][:,#{}'"]""", value):
        return value
    return json.dumps(value)


def place_of(digits: Sequence[Number], is_exact: bool) -> str:
    """Return a point exactly if it is rational, and otherwise rounded."""
    coordinates = [*map(fraction_of, digits)]
    if is_exact:
        return _tuple_of(coordinates)
    return "the point near (" + ", ".join(f"{float(x):.{_DIGITS}g}" for x in coordinates) + ")"


def _tuple_of(numbers: Sequence[Number | Fraction]) -> str:
    return "(" + ", ".join(map(shown, numbers)) + ")"


def of_point(place: str, game: Term) -> Statement:
    return Statement(f"{place} is a critical point of {game.mention}", [game])


def of_basin(basin: Basin, place: str, rule: Term, game: Term, has_constraints: bool) -> Statement:
    starts = "every feasible start" if has_constraints else "every start"
    if basin.radius is not None:
        starts += f" within {shown(basin.radius)} of that point"
    return Statement(
        f"the basin of {place} in {game.mention}, under {rule.mention}: from {starts} the "
        f"iterates converge to it, and their error after k steps is O({shown(basin.rate)}^k)",
        [game, rule],
    )


def of_range(
    continuation: Continuation, low: float, high: float, place: str, rule: Term, game: Term
) -> Statement:
    name = " = ".join(name.removeprefix("game.") for name in continuation.varied)
    kind = "the game's parameter" if continuation.is_over_parameter else "the setting"
    return Statement(
        f"in {game.mention}, as {kind} {name} changes, the rest point of {rule.mention} that "
        f"continues {place} is linearly stable for {shown(low)} <= {name} <= {shown(high)}",
        [game, rule],
    )


def of_trap(trap: Trap, ring: Term, rule: Term, game: Term) -> Statement:
    states = f"z in {ring.mention}"
    if trap.bound is not None:
        states = (
            f"z + {shown(trap.shift)} m in {ring.mention} and no entry of its memory m past "
            f"{shown(trap.bound)} in size"
        )
    return Statement(
        f"a trap in {game.mention}: once a run of {rule.mention} has {states}, that stays so for "
        "ever, and its iterates do not converge",
        [game, rule, ring],
    )


def of_theorem(theorem: Theorem, glossary: Glossary) -> Statement:
    """State a challenge's verdict, and any lower bound on the rate."""
    game_class, witness = GameClass.from_json(theorem.game_class), theorem.main_witness
    step, traced_on = theorem.traced(witness)
    is_linear = passes(blocks_of, step, traced_on.players[0].stop)
    rule = glossary.rule(theorem.options or {"name": theorem.algorithm}, step, traced_on, is_linear)
    games = glossary.game_class(game_class)
    terms, sentences = [games, rule], []

    def run_of(counterexample: Counterexample) -> str:
        step, game = theorem.traced(counterexample)
        terms.append(glossary.game(game))
        start = [*map(fraction_of, counterexample.start)]
        text = f"on {terms[-1].mention}, which is in the class, from {_tuple_of(start)}"
        if memory := first_state(Map.of(step, game), start)[game.size :]:
            entries = (shown(x.value) if x.op == Op.CONSTANT else text_of(x) for x in memory)
            text += f" with the first memory ({', '.join(entries)})"
        return text

    if isinstance(witness, LyapunovProof | RootsProof):
        subject = rule.mention
        if not is_linear:
            subject += ", acting on each pair of singular vectors of A as it does on s*x*y,"
        starts = "any start and first memory" if is_linear and step.first_memory else "any start"
        conclusion = "xi tends to 0"
        if theorem.rate is not None:
            conclusion = f"the distance to z* after k steps is O({shown(theorem.rate)}^k)"
        sentences.append(
            f"{subject} converges on {games.mention}: on every game of the class, in any dimension "
            f"and from {starts}, {conclusion}"
        )
    elif theorem.verdict == Conclusion.REFUTED and theorem.failure:
        sentence = f"{rule.mention} fails on {games.mention}: {run_of(witness)}, "
        sentence += _FAILURES[theorem.failure]
        if game_class.losses is Losses.coercive and step_sizes_among(step.used_settings):
            sentence += ", though alpha norm(H) < 1 there"
        sentences.append(sentence)
    if theorem.lower is not None:
        subject = "its rate" if sentences else f"on {games.mention}, the rate of {rule.mention}"
        attaining: LinearRun = theorem.lower_witness
        run = "on that run" if sentences and attaining is witness else run_of(attaining)
        lower = shown(theorem.lower)
        sentences.append(
            f"{subject} is at least {lower}: {run}, xi is not O(r^k) for any r below that"
        )
    return Statement("; and ".join(sentences), terms)
