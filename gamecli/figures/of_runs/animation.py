"""Trajectories as an animated GIF."""

from dataclasses import replace
from typing import IO, Any

import numpy as np
from PIL import Image

from gamecli.figures.drawing import Drawing
from gamecli.figures.of_runs import trajectories
from gamecli.figures.of_runs.trajectories import line_style, stage
from gamecli.figures.parts.backdrop import marker
from gamecli.figures.parts.style import line_styles
from gamecli.results import Results

_MILLISECONDS_A_FRAME, _MILLISECONDS_AT_THE_END = 70, 1500


def write_gif(results: Results, drawing: Drawing, file: IO[bytes], comment: str) -> None:
    """Each frame adds only the newest strokes to the last, so a long run costs no more frames."""
    plane, panels, hosts, legend = stage(results, drawing)
    figure, styles = panels.figure, line_styles(results.algorithms)
    panels.legend([(marker("o", "white"), "start"), *legend])
    figure.set_dpi(drawing.dpi)
    for paths, axes in zip(plane.paths, hosts, strict=True):
        axes.add_line(marker("o", "white", 4.5, np.array([line[0] for line in paths.lines])))
    canvas: Any = figure.canvas
    canvas.draw()
    trail = canvas.copy_from_bbox(figure.bbox)
    clock = figure.text(0.01, 0.995, "", va="top")

    first = min(steps[0] for paths in plane.paths for steps in paths.steps)
    last = max(steps[-1] for paths in plane.paths for steps in paths.steps)
    times = np.unique(np.linspace(first, last, drawing.options.frames).round())
    frames = []
    for earlier, now in zip([first, *times], times, strict=False):
        canvas.restore_region(trail)
        heads = []
        for paths, axes in zip(plane.paths, hosts, strict=True):
            ends = [np.maximum(np.searchsorted(s, [earlier, now], "right"), 1) for s in paths.steps]
            pieces = [line[a - 1 : b] for line, (a, b) in zip(paths.lines, ends, strict=True)]
            style = line_style(styles[paths.label], paths, drawing, plane)
            axes.draw_artist(axes.plot(*plane.drawable(pieces).T, **style)[0])
            tips = plane.from_unit(plane.to_unit(np.array([piece[-1] for piece in pieces])))
            heads.append(axes.add_line(marker("o", style["color"], 5.5, tips)))
        trail = canvas.copy_from_bbox(figure.bbox)
        clock.set_text(f"step {now:.0f}")
        for artist in (*heads, clock):
            figure.draw_artist(artist)
        frame = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        frames.append(frame.quantize(method=Image.Quantize.FASTOCTREE))
    durations = [_MILLISECONDS_A_FRAME] * (len(frames) - 1) + [_MILLISECONDS_AT_THE_END]
    frames[0].save(
        file,
        "GIF",
        save_all=True,
        append_images=frames[1:],
        duration=durations if frames[1:] else 0,
        loop=0,
        comment=comment,
    )


# Its figure is the last frame.
KIND = replace(
    trajectories.KIND,
    is_paged=False,
    movie=write_gif,
    options=(*trajectories.KIND.options, "frames"),
)
