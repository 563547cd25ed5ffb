"""`gamecli verify`."""

import sys
from pathlib import Path
from typing import Any

import click

from gamecli.cli import options, terminal
from gamecli.errors import InputError

_WORDS = {True: "yes", False: "no", None: "?"}


@click.command()
@click.argument("config", required=False, shell_complete=options.complete_config)
@click.option(
    "--only", multiple=True, metavar="PATTERN", help="Claims by id, such as 'd-*'; repeatable."
)
@click.option(
    "--budget",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=15.0,
    show_default=True,
    metavar="SECONDS",
    help="The time for each proof about a CONFIG.",
)
@options.set_
@options.plugin
@options.json
@options.quiet
def verify(
    config: str | None,
    only: tuple[str, ...],
    budget: float,
    assignments: tuple[str, ...],
    plugins: tuple[Path, ...],
    as_json: bool,
    quiet: bool,
) -> None:
    """Check the papers' claims, or certify a config's games.

    Alone, it exits with status 1 if a verdict differs from the one on record. With a CONFIG it
    finds the critical points in `region`, their stability, and trapping regions round cycles.

    \b
    Examples:
      gamecli verify --only 'f-eg-*'
      gamecli verify gupta-f3 --set region=[-20,20]
    """
    if config is None and (assignments or plugins):
        raise InputError("--set and --plugin change a config; give one, as in `verify gupta-f3`")
    if config is not None and only:
        raise InputError("--only selects among the papers' claims; leave out the config")
    if config is None:
        _verify_papers(only, as_json, quiet)
        return

    from gamecli.config import load
    from gamecli.proofs.analysis import analyse

    games = analyse(load(config, "verify", assignments, plugins), budget, terminal.progress(quiet))
    if as_json:
        terminal.print_json({"games": games})
        return
    for game in games:
        _print_game(game)
    click.echo(
        "Under an algorithm's name: whether the point attracts it.\n"
        "yes and no are proved, for exact real arithmetic; ? was not decided, or does not apply."
    )


def _verify_papers(only: tuple[str, ...], as_json: bool, quiet: bool) -> None:
    from gamecli.papers import verdicts

    claims = verdicts.verify(verdicts.select(only), terminal.progress(quiet))
    if as_json:
        terminal.print_json({"claims": claims})
    else:
        rows = [[c["id"], c["verdict"], c["method"] or ""] for c in claims]
        terminal.print_table([["claim", "verdict", "method"], *rows])
        for claim in claims:
            if claim["verdict"] != "holds" or only:
                click.echo(f"\n{claim['id']}: {claim['verdict']}")
                parts = [key for key in ("printed", "found", "witness", "theorem") if claim[key]]
                click.echo("\n".join(f"  {key + ':':9}{claim[key]}" for key in parts))
        click.echo(f"\n{verdicts.tally(claims)}\n{verdicts.CAVEAT}")
    exit_if_off_record(claims)


def exit_if_off_record(claims: list[dict[str, Any]]) -> None:
    if differing := [claim["id"] for claim in claims if claim["verdict"] != claim["recorded"]]:
        click.echo(
            f"error: these verdicts differ from the record: {', '.join(differing)}", err=True
        )
        sys.exit(1)


def _print_game(game: dict[str, Any]) -> None:
    from gamecli.results import wording

    points = game["critical_points"]
    click.echo(game["game"])
    click.echo(
        "structure: "
        + ", ".join(f"{k.replace('_', '-')} {_WORDS[v]}" for k, v in game["structure"].items())
    )
    sides = [f"[{low:g}, {high:g}]" for low, high in game["region"]]
    region = " x ".join(sides) if len(set(sides)) > 1 else f"{sides[0]}^{len(sides)}"
    completeness = "there are no others" if game["complete"] else "NOT shown to be all of them"
    click.echo(f"critical points in {region}: {len(points)}, and {completeness}")
    if points:
        rows = [
            [
                wording.point(point["point"], 7),
                point["kind"] or "?",
                _WORDS[point["nash"]],
                _WORDS[point["minimax"]],
                _spectrum(point["spectrum"]),
                *(_WORDS[stable] for stable in point["stable"].values()),
            ]
            for point in points
        ]
        terminal.print_table(
            [["point", "kind", "Nash", "minimax", "eigenvalues of H", *game["traps"]], *rows]
        )
    for label, trap in game["traps"].items():
        if trap:
            radii = f", from {trap['inner']:g} to {trap['outer']:g}" if trap["inner"] else ""
            click.echo(
                f"trap for {label}: {trap['shape']} about {wording.point(trap['centre'])}{radii}"
            )
    if untrapped := [label for label, trap in game["traps"].items() if not trap]:
        click.echo(f"no trap certified for {', '.join(untrapped)}")
    click.echo()


def _spectrum(values: list[list[float]] | None) -> str:
    shown = [f"{a:.4g}" + f" +- {b:.4g}i" * (b > 0) for a, b in values or () if b >= 0]
    return ", ".join(shown if len(shown) <= 4 else [*shown[:2], "...", shown[-1]]) or "?"
