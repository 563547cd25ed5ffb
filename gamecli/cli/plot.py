"""`gamecli plot`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from gamecli.bundled import figure_kinds
from gamecli.cli import options, terminal
from gamecli.errors import InputError

_LISTS = (
    "format",
    "games",
    "algorithms",
    "xlim",
    "ylim",
    "variables",
    "quantity",
    "point",
    "axes",
    "slopes",
)


@click.command()
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--kind",
    metavar="KIND",
    help=f"For a run: {', '.join(figure_kinds('run'))}. "
    f"For a sweep: {', '.join(figure_kinds('sweep'))}. "
    "For a comparison: curves.",
)
@click.option("--format", metavar="LIST", help="Any of png (the default), pdf and svg.")
@click.option("--name", help="The file's name, without its extension.")
@click.option("--title", help="The figure's title.")
@click.option("--size", metavar="WxH", help="In inches, such as 6x4.")
@click.option("--dpi", metavar="N", help="The default is 150.")
@click.option("--style", metavar="STYLE", help="A matplotlib style: its name, or a .mplstyle file.")
@click.option("--games", metavar="LIST", help="The labels of the games to draw.")
@click.option("--algorithms", metavar="LIST", help="The labels of the algorithms to draw.")
@click.option("--xlim", metavar="LOW,HIGH", help="Limits of the horizontal axis.")
@click.option("--ylim", metavar="LOW,HIGH", help="Limits of the vertical axis.")
@click.option("--skip", metavar="N", help="Leave out the first N steps.")
@click.option("--variables", metavar="X,Y", help="The variables to draw; for a plane, two.")
@click.option("--layout", metavar="LAYOUT", help="panels (the default) or overlay.")
@click.option("--background", metavar="WHAT", help="field, contours or none.")
@click.option("--critical/--no-critical", default=None, help="Mark critical points (the default).")
@click.option(
    "--proved/--no-proved", default=None, help="Prove and draw the basins of stable points."
)
@click.option("--quantity", metavar="LIST", help="Curves of losses, norm, distance or any measure.")
@click.option(
    "--point", metavar="LIST", help="Where distance is measured to; the origin by default."
)
@click.option("--of", metavar="FORMULA", help="The samples to draw: rows of two numbers.")
@click.option("--beside", metavar="FORMULA", help="Samples to draw under them, such as the data.")
@click.option("--against", metavar="WHAT", help="steps, or evaluations as for a comparison.")
@click.option("--loglog/--no-loglog", default=None, help="Log scales on both axes.")
@click.option("--slopes", metavar="LIST", help="Guides at these powers, on log scales.")
@click.option("--best/--no-best", default=None, help="Draw the best value so far.")
@click.option("--centre", metavar="WHAT", help="The mean or the median of several runs.")
@click.option("--smooth", metavar="N", help="Draw the running mean of the last N values.")
@click.option("--log/--no-log", default=None, help="A log scale; by default where it helps.")
@click.option("--frames", metavar="N", help="Frames of an animation; the default is 60.")
@click.option("--axes", metavar="LIST", help="The sweep's settings to plot against.")
@click.option("--outcome", metavar="OUTCOME", help="Shade a phase diagram by this one's share.")
@click.option("--colour", "--color", metavar="WHAT", help="A phase diagram by outcome or period.")
@click.option("--section", metavar="FORMULA", help="A section lies where this rises through 0.")
@click.option("--out", type=click.Path(path_type=Path), help="A folder, or one image's file.")
@click.option("--force", is_flag=True, help="Overwrite files that are edited, or not gamecli's.")
@options.json
@options.quiet
def plot(
    directory: Path, out: Path | None, force: bool, as_json: bool, quiet: bool, **flags: Any
) -> None:
    """Draw figures from stored results.

    With no options it redraws the config's figures. Separate a LIST's items with commas.

    \b
    Example:
      gamecli plot outputs/paper/gupta-f3 --kind surface --format pdf
    """
    from gamecli import figures
    from gamecli.config.entries.figures import read_figure
    from gamecli.documents import Entry
    from gamecli.experiments.dispatch.cores import limited_to
    from gamecli.results import load
    from gamecli.results.folders import seals
    from gamecli.results.folders.files import make_folder
    from gamecli.results.manifest import MANIFEST

    click.get_current_context().with_resource(limited_to(None))
    results = load(directory)
    labels = {*results.games, *results.algorithms}
    given = {
        key: Entry.of(_items(value, labels) if key in _LISTS else value, f"--{key}")
        for key, value in flags.items()
        if value is not None
    }
    image = out if out and out.suffix.lower() in seals.IMAGES and not out.is_dir() else None
    if image and image.suffix.lower() == ".gif":
        given.setdefault("kind", Entry("animation", "--out"))
    elif image:
        given["format"] = Entry(image.suffix[1:], "--out")
    if image:
        given["name"] = Entry("image", "--out")
    named = [] if "kind" in given else results.config.get("figures")
    entries = [Entry(Entry.of(figure, MANIFEST).fields() | given, "") for figure in named or [{}]]
    drawings = figures.plan_named(results, [(read_figure(entry), entry) for entry in entries])
    target = image.parent if image else out or directory
    if image:
        if len(drawings) > 1:
            raise InputError(
                f"that is {len(drawings)} figures; give --out a folder, or choose a --kind"
            )
        drawings = [replace(drawings[0], stem=image.stem)]
        if (name := drawings[0].filenames[0]) != image.name:
            raise InputError(f"--out {image}: this figure is written as {name}; use that name")

    if not force:
        seals.refuse_others(target / name for drawing in drawings for name in drawing.filenames)
        if image and not seals.is_replaceable(image, is_named=True):
            raise seals.not_ours(image)
    make_folder(target)
    paths = [str(path) for path in figures.draw(results, drawings, target, overwrite=force)]
    if as_json:
        terminal.print_json({"directory": str(target), "figures": paths})
    else:
        click.echo("\n".join(paths))


def _items(text: str, labels: set[str]) -> list[str]:
    """A list split at its commas, but not inside a name like `co (a=1, b=2)` or `W[0, 1]`."""
    pieces, items = (
        (text.strip("[]") if text[:1] == "[" and text not in labels else text).split(","),
        [],
    )
    while pieces:
        known = (n for n in range(len(pieces), 1, -1) if ",".join(pieces[:n]).strip() in labels)
        closed = (n for n, piece in enumerate(pieces, 1) if "]" in piece and "[" in pieces[0])
        length = next(known, 0) or next(closed, 1)
        items.append(",".join(pieces[:length]).strip())
        pieces = pieces[length:]
    return items
