"""Building figures and writing their files."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from gamecli import limits
from gamecli.figures import animation, basins, curves, shares, surface, trajectories
from gamecli.figures.plan import Drawing
from gamecli.figures.style import rc_parameters
from gamecli.results import Results
from gamecli.results.files import SIGNATURE, atomically

_BUILDERS: dict[str, Callable[[Results, Drawing], Figure]] = {
    "trajectories": trajectories.trajectories,
    "animation": trajectories.trajectories,  # its last frame
    "curves": curves.curves,
    "surface": surface.surface,
    "basins": basins.basins,
    "shares": shares.shares,
    "phase": shares.phase,
    "scorecard": shares.scorecard,
}
# With no dates, the same results give the same bytes.
_METADATA = {
    ".png": {"Software": SIGNATURE},
    ".pdf": {"Creator": SIGNATURE, "CreationDate": None},
    ".svg": {"Creator": SIGNATURE, "Date": None},
}


@contextmanager
def _styled(drawing: Drawing) -> Iterator[None]:
    style = rc_parameters(drawing.options.style)
    with matplotlib.rc_context(style), np.errstate(all="ignore"), warnings.catch_warnings():
        # A glyph that the font lacks, or a size too small for its panels, still gives a figure.
        warnings.simplefilter("ignore", UserWarning)
        yield


def build(results: Results, drawing: Drawing) -> Figure:
    with _styled(drawing):
        return _BUILDERS[drawing.kind](results, drawing)


def draw(results: Results, drawings: Iterable[Drawing], directory: Path) -> list[Path]:
    """Writes the figures, and returns their paths."""
    paths = []
    for drawing in drawings:
        own = [directory / name for name in drawing.filenames]
        with _styled(drawing):
            if drawing.kind == "animation":
                with atomically(own[0]) as file:
                    animation.write_gif(results, drawing, file)
            else:
                _save(_BUILDERS[drawing.kind](results, drawing), drawing.options.dpi, own)
        paths += own
    return paths


def _save(figure: Figure, dpi: int | None, paths: list[Path]) -> None:
    limits.PIXELS.check(int(figure.get_size_inches().prod() * (dpi or 150) ** 2), "lower the dpi")
    for path in paths:
        with atomically(path) as file:
            figure.savefig(file, format=path.suffix[1:], dpi=dpi, metadata=_METADATA[path.suffix])
