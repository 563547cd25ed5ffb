"""The figures of long runs, against closed forms."""

import numpy as np
from helpers import (
    HENON,
    a_map,
    cli,
    close,
    field,
    minmax,
    run,
    sweep,
)

import gamecli


def drawn(figure, label):
    return np.vstack([own.get_xydata() for own in figure.axes[0].lines if own.get_label() == label])


def test_an_orbit_diagram_holds_the_closed_form_cycle():
    game = a_map("r*x*(1 - x)", parameters={"r": 3})
    results = sweep(game, "iterate", start=[0.3], sweep={"r": [2.5, 3.2, 3.9]}, lyapunov=1)
    figure = gamecli.figure(results, kind="orbit")
    close(drawn(figure, "converged"), [[2.5, 0.6]], 1e-9)
    roots = (4.2 + np.array([-1, 1]) * np.sqrt(0.2 * 4.2)) / 6.4
    close(drawn(figure, "cycle")[:, 1], roots, 1e-9)
    assert len(drawn(figure, "chaotic")) == 256
    (curve,) = (own for own in figure.axes[1].lines if own.get_gid() == "exponent")
    close(curve.get_ydata()[:2], [np.log(0.5), np.log(0.16) / 2], 1e-3)


def test_a_section_of_a_torus_is_a_circle():
    game = field("x1", "-x0", "sqrt(2)*x3", "-sqrt(2)*x2")
    results = run(game, "flow", alpha=0.1, start=[1, 0, 2, 0], patience=0)
    figure = gamecli.figure(results, kind="section", section="x1", variables=["x2", "x3"])
    close(np.hypot(*drawn(figure, "flow").T), np.full(47, 2), 1e-3)


def test_a_simplex_has_its_corners_and_a_map_its_dots():
    results = run("rps_with_ties", "mirror", start=[1, 0, 0, 1 / 3, 1 / 3, 1 / 3], iterations=2)
    first, second = gamecli.figure(results, kind="simplex").axes
    close([first.lines[0].get_xydata()[0], second.lines[0].get_xydata()[0]], [[0, 1], [0, 0]])
    results = run(HENON, "iterate", start=[0, 0], iterations=50, patience=0)
    for kind in ("trajectories", "series"):
        assert gamecli.figure(results, kind=kind).axes[0].lines[0].get_linestyle() == "None"


def test_a_basin_map_tells_twenty_attractors_apart():
    game = minmax("-cos(x) + cos(y)")
    results = sweep(game, alpha=0.5, start={"grid": 40, "range": [[-15, 15], [-9, 15]]})
    legend = gamecli.figure(results, kind="basins").legends[0]
    named = [(t.get_text(), h) for t, h in zip(legend.texts, legend.legend_handles, strict=True)]
    named = [(text, handle.get_facecolor()) for text, handle in named if "converged" in text]
    assert len({text for text, _ in named}) == len({colour for _, colour in named}) == 20
    assert "20: converged, to (12.6, 12.6)" in dict(named)


def test_maps_of_periods_and_exponents():
    axes = {"a": [0.2, 0.6, 1, 1.4], "iterations": [1000, 2000]}
    results = sweep(HENON, "iterate", start=[0, 0], sweep=axes, lyapunov=True)
    legend = gamecli.figure(results, kind="phase", colour="period").legends[0]
    assert [t.get_text() for t in legend.texts] == ["period 2", "period 4", "converged", "chaotic"]
    (mesh,) = gamecli.figure(results, kind="exponents").axes[0].collections
    assert np.sign(mesh.get_array()).tolist() == [[-1, -1, -1, 1]] * 2
    assert cli("plot", results.directory, "--kind", "exponents", "--axes", "a").exit_code == 0
