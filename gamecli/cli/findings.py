"""What `verify` found, for the terminal."""

from typing import Any

import click

from gamecli.certificates.numbers import shown
from gamecli.cli import terminal
from gamecli.proofs.sentences import open_questions, place_of, rounded_place, sentences
from gamecli.results.text import wording


def print_claims(claims: list[dict[str, Any]], with_details: bool) -> None:
    """A line for each, then the details of those that do not hold, or of all."""
    from gamecli.papers import verdicts  # It imports SymPy, which a config's proofs do not need.

    rows = [[claim["id"], claim["verdict"], claim["method"] or ""] for claim in claims]
    terminal.print_table([["claim", "verdict", "method"], *rows])
    for claim in claims:
        if claim["verdict"] != "holds" or with_details:
            click.echo(f"\n{claim['id']}: {claim['verdict']}")
            parts = [key for key in ("printed", "found", "witness", "theorem") if claim[key]]
            click.echo("\n".join(f"  {key + ':':9}{claim[key]}" for key in parts))
    click.echo(f"\n{verdicts.tally(claims)}\n{verdicts.CAVEAT}")


def print_games(games: list[dict[str, Any]]) -> None:
    for game in games:
        _print_game(game)
    click.echo(
        "Under an algorithm's name: whether the point attracts it. Points are rounded.\n"
        "yes and no are proved, for exact real arithmetic; ? was not decided, or does not apply."
    )


def _print_game(game: dict[str, Any]) -> None:
    points = game["critical_points"]
    click.echo(game["game"])
    click.echo(
        "structure: "
        + ", ".join(
            f"{k.replace('_', '-')} {wording.TRUTHS[v]}" for k, v in game["structure"].items()
        )
    )
    sides = [f"[{shown(low)}, {shown(high)}]" for low, high in game["region"]]
    region = " x ".join(sides) if len(set(sides)) > 1 else f"{sides[0]}^{len(sides)}"
    completeness = "there are no others" if game["complete"] else "NOT shown to be all of them"
    if game["degenerate"]:
        completeness = "the game is degenerate: each is isolated, or a corner of a continuum"
    click.echo(f"critical points in {region}: {len(points)}, and {completeness}")
    if points:
        rows = [
            [
                place_of(point, game)
                if game["degenerate"] is not None and point["exact"]
                else rounded_place(point, game),
                point["kind"] or "?",
                wording.TRUTHS[point["nash"]],
                wording.TRUTHS[point["minimax"]],
                _spectrum(point["spectrum"]),
                *(wording.TRUTHS[stable] for stable in point["stable"].values()),
            ]
            for point in points
        ]
        terminal.print_table(
            [
                [
                    "point",
                    "kind",
                    "strict Nash",
                    "strict minimax",
                    "eigenvalues of H",
                    *game["traps"],
                ],
                *rows,
            ]
        )
    for sentence in (*sentences(game), *open_questions(game)):
        click.echo(sentence)
    if untrapped := [label for label, trap in game["traps"].items() if not trap]:
        click.echo(f"no trap certified for {', '.join(untrapped)}")
    click.echo()


def _spectrum(values: list[list[float]] | None) -> str:
    texts = [f"{a:.4g}" + f" +- {b:.4g}i" * (b > 0) for a, b in values or () if b >= 0]
    return ", ".join(texts if len(texts) <= 4 else [*texts[:2], "...", texts[-1]]) or "?"
