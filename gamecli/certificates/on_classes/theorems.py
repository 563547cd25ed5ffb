"""The claims of a challenge: that a rule converges on a class, or fails on one of its games."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, TypeAlias

from pydantic import Field

from gamecli.certificates.needs import NotShown, demand
from gamecli.certificates.numbers import Number, fraction_of
from gamecli.certificates.on_classes.bilinear import RootsProof, scalar_game
from gamecli.certificates.on_classes.classes import GameClass
from gamecli.certificates.on_classes.counterexamples import Counterexample, LinearRun
from gamecli.certificates.on_classes.first_order import any_game, blocks_of
from gamecli.certificates.on_classes.lyapunov import LyapunovProof
from gamecli.certificates.on_classes.quadratic import Failure
from gamecli.certificates.steps import Options, Step
from gamecli.certificates.stored_games import game_from
from gamecli.games import Game


class Conclusion(StrEnum):
    """The verdict on whether a rule converges on a class of games."""

    PROVED = "proved"
    REFUTED = "refuted"
    OPEN = "open"


Witness: TypeAlias = LyapunovProof | RootsProof | Counterexample


@dataclass(frozen=True, kw_only=True)
class Theorem:
    """One verdict of a challenge with its witnesses, as a certificate stores it."""

    game_class: Annotated[dict[str, Number], Field(alias="class")]
    algorithm: str  # a label; without `options` it is tried as the name of a built-in rule
    options: Options = field(default_factory=dict)
    settings: dict[str, Number]
    verdict: Conclusion
    rate: float | None
    proof: LyapunovProof | RootsProof | None
    failure: Failure | None
    refutation: Annotated[Counterexample, Field(discriminator="route")] | None
    lower: float | None
    attained: LinearRun | None  # the witness of `lower`, unless that is the refutation

    @property
    def claims_anything(self) -> bool:
        return self.verdict != Conclusion.OPEN or self.lower is not None or self.rate is not None

    @property
    def main_witness(self) -> Witness:
        """The witness whose step is the rule that the claim speaks of."""
        witnesses = {
            Conclusion.PROVED: self.proof,
            Conclusion.REFUTED: self.refutation,
            Conclusion.OPEN: self.attained,
        }
        if (witness := witnesses[self.verdict]) is None:
            raise NotShown("the verdict has no witness")
        return witness

    @property
    def lower_witness(self) -> LinearRun:
        if not isinstance(witness := self.attained or self.refutation, LinearRun):
            raise NotShown("the lower bound has no witness")
        return witness

    def traced(self, witness: Witness) -> tuple[Step, Game]:
        """Return a witness's step, and a game of the kind that it was traced on."""
        step = Step.read(witness.step, self.settings)
        if isinstance(witness, LyapunovProof):
            return step, any_game(step.size // 2, step.size - step.size // 2)
        return step, scalar_game() if isinstance(witness, RootsProof) else game_from(witness.game)

    def check(self) -> None:
        """Demand the verdict, with its rate or its failure, and any lower bound."""
        game_class, witness = GameClass.from_json(self.game_class), self.main_witness
        if isinstance(witness, LyapunovProof | RootsProof):
            rate = None if self.rate is None else fraction_of(self.rate)
            witness.check(self.settings, game_class, rate)
        else:
            demand(self.rate is None, "only a proof has a rate")
        if self.verdict == Conclusion.REFUTED and self.refutation:
            failure = self.refutation.check(self.settings, game_class)
            demand(failure is self.failure, f"the run's failure is `{failure}`")
        self.check_lower()

    def check_lower(self) -> None:
        """Demand that any lower bound is attained on the class, by the step of the verdict."""
        if self.lower is None:
            return
        game_class = GameClass.from_json(self.game_class)
        self.lower_witness.check_attains(self.settings, game_class, fraction_of(self.lower))
        demand(
            is_same_rule(self.traced(self.main_witness), self.traced(self.lower_witness)),
            "the lower bound is that of another step",
        )


def is_same_rule(first: tuple[Step, Game], second: tuple[Step, Game]) -> bool:
    """Return whether two steps, each with its game, are one graph or one linear method."""
    (step, game), (other, other_game) = first, second
    if game.players == other_game.players and step.has_graph_of(other):
        return True
    try:
        return blocks_of(step, game.players[0].stop) == blocks_of(other, other_game.players[0].stop)
    except NotShown:
        return False
