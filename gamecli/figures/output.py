"""Building figures and writing their files.

Each file's metadata holds a *seal*: a digest by which gamecli later knows that the file is its own
and is unedited (see `results/folders/seals.py`).
"""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from gamecli import limits
from gamecli.config.entries.figures import FigureOptions
from gamecli.config.experiment import Experiment
from gamecli.errors import InputError, Notice
from gamecli.figures.drawing import Drawing
from gamecli.figures.parts.fonts import fallback_fonts
from gamecli.figures.parts.style import rc_parameters
from gamecli.figures.parts.text import check_maths, math_mode
from gamecli.results import Results
from gamecli.results.folders import seals
from gamecli.results.folders.folder import Folder
from gamecli.results.folders.seals import SIGNATURE
from gamecli.results.manifest import short_hash


def build(results: Results, drawing: Drawing) -> Figure:
    """Return the planned figure of these results, in its style, without writing any file."""
    with _style_context(drawing):
        return drawing.kind.build(results, drawing)


def draw(
    results: Results,
    drawings: Iterable[Drawing],
    directory: Path,
    overwrite: bool = False,
    belongs_to: str | None = None,
) -> list[Path]:
    """Write the planned figures of these results into a directory, and return their paths.

    A file that may hold the user's own work stays, and the figure gets another name. With
    `overwrite`, the file is replaced. Each file's metadata holds a seal: a mark with the hash of
    the results, so that the figure is replaced along with them. `belongs_to` is the hash of other
    results to record instead, such as those of a challenge whose counterexample is drawn.
    """
    paths = []
    for drawing in drawings:
        is_named = drawing.options.name is not None
        seal = seals.placeholder_seal(short_hash(belongs_to or results.manifest["hash"]), is_named)
        contents = _file_contents(results, drawing, seal)
        for name, data in zip(drawing.filenames, contents, strict=True):
            path = directory / name
            if not overwrite:
                path = seals.safe_path_for_figure(path, is_named)
            _write_unless_stale(path, data, results)
            paths.append(path)
    return paths


def check_figures_of_proofs(experiment: Experiment) -> None:
    """Raise InputError, before any proof is sought, if the config's `page_options` are unusable."""
    options = FigureOptions().model_copy(update=experiment.page_options)
    rc_parameters(options.style)
    if options.math:
        check_maths("\n".join(f"{cell.label}\n{cell.game.label}" for cell in experiment.cells))


def draw_figure_of_proofs(
    layout_kind: str,
    stem: str,
    user_text: str,
    experiment: Experiment,
    folder: Folder,
    build_figure: Callable[[Drawing], Figure],
) -> None:
    """Write a figure of proofs into a folder under the name `stem`, if it needs drawing.

    Such a figure has no kind of its own, so it borrows the layout of the kind named `layout_kind`,
    and takes the config's `page_options`. `user_text` holds all the user's names that the figure
    may show, for choosing fonts.
    """
    if not folder.needs_figure(stem, bool(experiment.page_options)):
        return
    options = FigureOptions().model_copy(update=experiment.page_options)
    drawing = Drawing(
        layout_kind, stem, options, games=[], algorithms=[], sweep_axes=[], user_text=user_text
    )
    if options.math:
        check_maths(user_text)

    def build_within_limit() -> Figure:
        figure = build_figure(drawing)
        pixels = figure.get_size_inches().prod() * drawing.dpi**2
        limits.PIXELS.check(int(pixels), "lower the size or the dpi")
        return figure

    seal = seals.placeholder_seal(short_hash(folder.manifest["hash"]))
    contents = _rendered(drawing, seal, build_within_limit)
    for name, data in zip(drawing.filenames, contents, strict=True):
        seals.write_sealed(seals.safe_path_for_figure(folder.path / name, False), data)


@contextmanager
def _style_context(drawing: Drawing) -> Iterator[None]:
    """Apply the drawing's matplotlib style, with fonts for all its text, and silence warnings."""
    options = drawing.options
    parameters = rc_parameters(options.style, options.size[0] if options.size else options.width)
    fallbacks = fallback_fonts(drawing.user_text).families
    parameters["font.family"] = [*parameters["font.family"], *fallbacks]
    with matplotlib.rc_context(parameters), np.errstate(all="ignore"), warnings.catch_warnings():
        # A size too small for its panels still gives a figure, and an SVG needs no glyphs.
        warnings.simplefilter("ignore", UserWarning)
        warnings.simplefilter("default", Notice)
        with math_mode(options.math):
            yield


def _write_unless_stale(path: Path, data: bytes, results: Results) -> None:
    """Write a figure's file, or raise InputError and leave no file if the results were replaced.

    Another command may replace the results on disk at any moment, so they are checked both before
    and after the write.
    """
    results.check_not_replaced()
    seals.write_sealed(path, data)
    try:
        results.check_not_replaced()
    except InputError:
        path.unlink(missing_ok=True)
        raise


def _file_contents(results: Results, drawing: Drawing, seal: str) -> list[bytes]:
    """Render a planned figure, and return the bytes of each file in `drawing.filenames`.

    Each file's metadata holds `seal`, the text by which gamecli later recognises its own files.
    """
    write_gif = drawing.kind.write_gif
    if write_gif is None:
        return _rendered(drawing, seal, lambda: drawing.kind.build(results, drawing))
    gif = io.BytesIO()
    with _style_context(drawing):
        write_gif(results, drawing, gif, f"{SIGNATURE}, {seal}")
    return [gif.getvalue()]


def _rendered(drawing: Drawing, seal: str, build_figure: Callable[[], Figure]) -> list[bytes]:
    """Build a still figure, and return its bytes in each of the drawing's formats.

    The metadata holds `seal`, the text by which gamecli later recognises its own files. It holds no
    date, so the same results give the same bytes.
    """
    metadata: dict[str, dict[str, str | None]] = {
        "png": {"Software": SIGNATURE, "Comment": seal},
        "pdf": {"Creator": SIGNATURE, "Keywords": seal, "CreationDate": None},
        "svg": {"Creator": SIGNATURE, "Identifier": seal, "Date": None},
    }
    contents = []
    with _style_context(drawing):
        figure = build_figure()
        for name in drawing.filenames:
            extension = name.rpartition(".")[2]
            file = io.BytesIO()
            figure.savefig(
                file, format=extension, dpi=drawing.options.dpi, metadata=metadata[extension]
            )
            contents.append(file.getvalue())
    return contents
