"""Building figures and writing their files."""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from gamecli.config.entries.figures import FigureOptions
from gamecli.errors import InputError
from gamecli.figures.drawing import Drawing
from gamecli.figures.parts.fonts import further_fonts
from gamecli.figures.parts.style import rc_parameters
from gamecli.results import Results
from gamecli.results.folders import seals
from gamecli.results.folders.folder import Folder
from gamecli.results.folders.seals import SIGNATURE
from gamecli.results.manifest import short_hash


@contextmanager
def _styled(drawing: Drawing) -> Iterator[None]:
    style = rc_parameters(drawing.options.style)
    style["font.family"] = [*style["font.family"], *further_fonts(drawing.text)[0]]
    with matplotlib.rc_context(style), np.errstate(all="ignore"), warnings.catch_warnings():
        # A size too small for its panels still gives a figure, and an SVG needs no glyphs.
        warnings.simplefilter("ignore", UserWarning)
        yield


def build(results: Results, drawing: Drawing) -> Figure:
    with _styled(drawing):
        return drawing.record.build(results, drawing)


def draw(
    results: Results,
    drawings: Iterable[Drawing],
    directory: Path,
    overwrite: bool = False,
    belongs_to: str | None = None,
) -> list[Path]:
    """Write the figures, and return their paths.

    `belongs_to` is the hash of other results than these, with which the figures are to be replaced.
    """
    paths = []
    for drawing in drawings:
        is_named = drawing.options.name is not None
        seal = seals.blank(short_hash(belongs_to or results.manifest["hash"]), is_named)
        for name, data in zip(drawing.filenames, _files_of(results, drawing, seal), strict=True):
            path = directory / name if overwrite else seals.place_for(directory / name, is_named)
            results.check()
            seals.write(path, data)
            try:
                results.check()
            except InputError:  # another command replaced them just now
                path.unlink(missing_ok=True)
                raise
            paths.append(path)
    return paths


def _files_of(results: Results, drawing: Drawing, seal: str) -> list[bytes]:
    if not (movie := drawing.record.movie):
        return _rendered(drawing, seal, lambda: drawing.record.build(results, drawing))
    with _styled(drawing):
        movie(results, drawing, gif := io.BytesIO(), f"{SIGNATURE}, {seal}")
    return [gif.getvalue()]


def draw_own(
    like: str, stem: str, text: str, folder: Folder, build: Callable[[Drawing], Figure]
) -> None:
    """Draw a figure of a folder's proofs, laid out like one of that kind, unless it is there."""
    drawing = Drawing(like, stem, FigureOptions(), [], [], [], text)
    if folder.lacks_figure(name := drawing.filenames[0]):
        seal = seals.blank(short_hash(folder.manifest["hash"]))
        (data,) = _rendered(drawing, seal, lambda: build(drawing))
        seals.write(seals.place_for(folder.path / name, False), data)


def _rendered(drawing: Drawing, seal: str, build: Callable[[], Figure]) -> list[bytes]:
    """Each of the drawing's files. With no dates, the same results give the same bytes."""
    metadata: dict[str, dict[str, Any]] = {
        "png": {"Software": SIGNATURE, "Comment": seal},
        "pdf": {"Creator": SIGNATURE, "Keywords": seal, "CreationDate": None},
        "svg": {"Creator": SIGNATURE, "Identifier": seal, "Date": None},
    }
    files = {name.rpartition(".")[2]: io.BytesIO() for name in drawing.filenames}
    with _styled(drawing):
        figure = build()
        for kind, file in files.items():
            figure.savefig(file, format=kind, dpi=drawing.options.dpi, metadata=metadata[kind])
    return [file.getvalue() for file in files.values()]
