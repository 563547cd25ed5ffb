"""How wide proved basins are, and that the check refuses those just past the truth."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import sympy
from flint import arb, arb_mat, fmpz_mpoly_ctx
from scipy.linalg import solve_discrete_lyapunov

from gamecli import deadline
from gamecli.algorithms.formal_steps import formal_step_of
from gamecli.certificates.needs import passes
from gamecli.certificates.on_games.basins import Basin, check_basin
from gamecli.certificates.on_games.points import Point
from gamecli.certificates.on_games.rest import RestState
from gamecli.certificates.on_games.stretch import signs, taylor_models
from gamecli.certificates.on_games.stretch.taylor import TaylorStretchProof
from gamecli.config import load
from gamecli.exact.balls import ball_of_fraction
from gamecli.formulas import parse
from gamecli.programs.ir.nodes import symbol
from gamecli.proofs.basins.search import find_basin
from gamecli.proofs.basins.smooth import SmoothSearch

REACH = 6.0
BETA = 0.3


def rest_of(game, rule, alpha, point):
    algorithm = {"name": rule, "beta": BETA} if rule == "momentum" else rule
    (cell,) = load({"game": game, "algorithm": algorithm, "alpha": alpha}, "verify").cells
    certified = Point.certified(cell.game, [str(x) for x in point])
    return RestState(certified, formal_step_of(cell.game, cell.algorithm))


class Dynamics:
    """A rule on a zero-sum game, written from its definition. States are offsets, in columns."""

    def __init__(self, loss, names, rule, alpha, point):
        half = len(names) // 2
        self.game = {"players": [names[:half], names[half:]], "minmax": loss}
        self.rest = rest_of(self.game, rule, alpha, point)
        self.rule, self.alpha, self.size = rule, alpha, len(names)
        self.has_memory = rule in ("omd", "momentum")
        self.point = np.array([[float(x)] for x in point])
        variables = sympy.symbols(names)
        gradient = [sympy.diff(sympy.sympify(loss), variable) for variable in variables]
        self.field = sympy.lambdify(variables, gradient[:half] + [-g for g in gradient[half:]])

    def xi(self, z):
        return np.array(self.field(*(self.point + z)))

    def first_state(self, z):
        memory = {"omd": [self.xi(z)], "momentum": [0 * z]}.get(self.rule, [])
        return np.vstack([z, *memory])

    def step(self, state):
        z, memory = state[: self.size], state[self.size :]
        move = -self.alpha * self.xi(z)
        if self.rule == "omd":
            return np.vstack([z + 2 * move + self.alpha * memory, self.xi(z)])
        if self.rule == "momentum":
            return np.vstack([z + BETA * memory + move, BETA * memory + move])
        return z + move if self.rule == "gd" else z - self.alpha * self.xi(z + move)

    def step_of_iterates(self, iterates):
        """Step the iterate, and under a rule with memory the previous iterate too."""
        if not self.has_memory:
            return self.step(iterates)
        z, previous = np.split(iterates, 2)
        memory = self.xi(previous) if self.rule == "omd" else z - previous
        return np.vstack([self.step(np.vstack([z, memory]))[: self.size], z])


def unit_columns(random, size, count):
    columns = random.standard_normal((size, count))
    return columns / np.linalg.norm(columns, axis=0)


def plain_radius(dynamics):
    """Return the radius of starts on which Lyapunov's form falls, by marching along many rays."""
    copies = 2 if dynamics.has_memory else 1
    size = copies * dynamics.size
    jacobian = dynamics.step_of_iterates(1e-20j * np.eye(size)).imag / 1e-20
    root = np.linalg.cholesky(solve_discrete_lyapunov(jacobian.T, np.eye(size))).T
    widest_start = np.linalg.norm(root @ np.vstack([np.eye(dynamics.size)] * copies), 2)
    ends = unit_columns(np.random.default_rng(0), size, 5000)
    ends /= np.linalg.norm(root @ ends, axis=0)
    for radius in np.geomspace(1e-3, REACH, 400):
        scale = radius * widest_start
        if np.linalg.norm(root @ dynamics.step_of_iterates(scale * ends), axis=0).max() >= scale:
            return radius
    return REACH


def assert_samples_obey(basin, dynamics):
    random = np.random.default_rng(1)
    factor, reach = np.array(basin.factor), math.sqrt(basin.level)
    starts = basin.radius * unit_columns(random, dynamics.size, 20_000)
    assert np.linalg.norm(factor @ dynamics.first_state(starts), axis=0).max() <= reach
    lengths = reach * random.uniform(0.01, 1.5, 100_000).clip(max=1)
    states = np.linalg.solve(factor, lengths * unit_columns(random, len(factor), len(lengths)))
    assert (np.linalg.norm(factor @ dynamics.step(states), axis=0) <= basin.rate * lengths).all()


def random_dynamics(size, rule, kind):
    """Return a rule on a strongly monotone quadratic game with random terms of higher order."""
    random = np.random.default_rng([size, *rule.encode(), *kind.encode()])
    names = [f"z{i}" for i in range(size)]
    signs = [1 if i < size // 2 else -1 for i in range(size)]
    terms = [
        f"{sign * random.uniform(0.4, 1):.2f}*{x}**2" for sign, x in zip(signs, names, strict=True)
    ]
    for x, y in itertools.product(names[: size // 2], names[size // 2 :]):
        terms.append(f"{random.uniform(-1, 1):.2f}*{x}*{y}")
    for x in names:
        y, z = random.choice(names, 2)
        shape = f"{x}*{y}*{z}" if kind == "polynomial" else f"(1 - cos({x} + {y}))*sin({z})"
        terms.append(f"{random.choice([-1, 1]) * random.uniform(0.5, 1):.2f}*{shape}")
    return Dynamics(" + ".join(f"({term})" for term in terms), names, rule, 0.1, [0] * size)


def test_omd_on_f5_reaches_a_fifth():
    loss = "x**2 + 3*sin(x)*sin(y) - 4*y**2 - 10*sin(y)"
    x, y = sympy.symbols("x y")
    gradient = [sympy.diff(sympy.sympify(loss), variable) for variable in (x, y)]
    point = sympy.nsolve(gradient, (x, y), (0.74, -0.74), prec=60)
    dynamics = Dynamics(loss, ["x", "y"], "omd", 0.05, list(point))
    basin = find_basin(dynamics.rest, REACH)
    assert plain_radius(dynamics) == pytest.approx(0.14, rel=0.1)
    assert basin.radius >= 0.2
    assert_samples_obey(basin, dynamics)
    check_basin(basin, dynamics.rest)


@pytest.mark.parametrize(
    ("size", "rule", "kind"),
    [
        *itertools.product([2], ["gd", "eg", "omd", "momentum"], ["polynomial", "waves"]),
        (3, "omd", "polynomial"),
        (3, "gd", "waves"),
        (4, "eg", "polynomial"),
        (4, "momentum", "waves"),
        (6, "gd", "polynomial"),
    ],
)
def test_random_games_keep_up_with_the_plain_method(size, rule, kind):
    dynamics = random_dynamics(size, rule, kind)
    basin = find_basin(dynamics.rest, REACH)
    assert basin.radius >= 0.8 * plain_radius(dynamics)
    assert_samples_obey(basin, dynamics)
    check_basin(basin, dynamics.rest)


def test_a_search_that_runs_out_of_time_keeps_its_first_basin(monkeypatch):
    def run_out(*_):
        raise deadline.OutOfTime

    monkeypatch.setattr(SmoothSearch, "basins", run_out)
    dynamics = random_dynamics(2, "omd", "polynomial")
    check_basin(find_basin(dynamics.rest, REACH), dynamics.rest)


def round_basin(size, rate, radius):
    return Basin(np.eye(size).tolist(), rate, (1.0001 * radius) ** 2, radius)


def descent(loss, size):
    """Return gd at the rate 0.1 on one loss of x0, x1 and so on, which every player shares."""
    game = {"players": [f"x{i}" for i in range(size)], "losses": [loss] * size}
    return rest_of(game, "gd", 0.1, [0] * size)


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_a_cubic_is_proved_up_to_its_limit_and_no_further(size):
    # Along the diagonal, where it is worst, a step multiplies x by 0.9 + 0.1 sqrt(size) |x|.
    squares = " + ".join(f"x{i}^2" for i in range(size))
    total = " + ".join(f"x{i}" for i in range(size))
    rest = descent(f"({squares})/2 - ({squares})*({total})/3", size)
    limit = 0.5 / math.sqrt(size)
    assert passes(check_basin, round_basin(size, 0.95, 0.95 * limit), rest, most_boxes=0)
    assert not passes(check_basin, round_basin(size, 0.95, 1.002 * limit), rest, most_boxes=500)
    assert not passes(check_basin, round_basin(size, 0.9498, limit), rest, most_boxes=500)


def test_a_linear_variable_is_taken_at_its_worst():
    # The step is (0.9 x, 0.9 y + 0.1 x^2), which is linear in y.
    game = {"players": ["x", "y"], "losses": ["x^2/2", "y^2/2 - x^2*y"]}
    rest = rest_of(game, "gd", 0.1, [0, 0])
    # At the radius r and the sine s, the squared stretch is 0.81 + 0.18 r s c^2 + 0.01 r^2 c^4.
    sines = np.linspace(0, 1, 10_001)
    rate = math.sqrt((0.81 + 0.18 * sines * (1 - sines**2) + 0.01 * (1 - sines**2) ** 2).max())
    assert passes(check_basin, round_basin(2, rate, 0.98), rest, most_boxes=0)
    assert not passes(check_basin, round_basin(2, rate, 1.002), rest, most_boxes=500)


def test_a_term_beyond_every_degree_still_counts():
    # A step multiplies x0 by 0.9 + 0.1 x0^30.
    rest = descent("(x0^2 + x1^2 + x2^2 + x3^2)/2 - x0^32/32", 4)
    limit = 0.5 ** (1 / 30)
    assert passes(check_basin, round_basin(4, 0.95, 0.98 * limit), rest, most_boxes=0)
    assert not passes(check_basin, round_basin(4, 0.95, 1.002 * limit), rest, most_boxes=500)


def test_a_wide_basin_is_proved_past_the_poles_of_its_expansion():
    # A step multiplies each x by 1 - 0.1 atan(x)/x, and the series of atan ends at 1.
    game = {"players": ["x", "y"], "losses": [f"{x}*atan({x}) - log(1 + {x}^2)/2" for x in "xy"]}
    rest = rest_of(game, "gd", 0.1, [0, 0])
    rate = 1 - 0.1 * math.atan(5) / 5
    assert passes(check_basin, round_basin(2, rate, 4.8), rest, most_boxes=0)
    assert not passes(check_basin, round_basin(2, rate, 5.01), rest, most_boxes=500)


def test_starts_must_lie_in_the_level_set():
    dynamics = random_dynamics(2, "omd", "waves")
    basin = find_basin(dynamics.rest, REACH)
    starts = unit_columns(np.random.default_rng(0), 2, 2000)
    radius = basin.radius
    while (
        np.linalg.norm(basin.factor @ dynamics.first_state(radius * starts), axis=0).max() ** 2
        <= basin.level
    ):
        radius *= 1.002
    assert not passes(check_basin, replace(basin, radius=radius), dynamics.rest, most_boxes=500)


@pytest.mark.parametrize(
    "formula",
    [
        *(f"{name}(x*y + y)" for name in taylor_models.SERIES_FUNCTIONS),
        "x/(x + y^2)",
        "(x - y)^7",
        "x^y",
        "x^(3/2)*pi",
        "sin(x + cos(3*y))*exp(x)",
    ],
)
def test_an_expansion_holds_its_function(formula):
    variables = [symbol("x"), symbol("y")]
    node = parse(formula, dict(zip("xy", variables, strict=True)))
    centre, axes = [arb(0.75), arb(0.5)], arb_mat([[0.125, 0.0625], [0, 0.125]])
    taylor = TaylorStretchProof([node], variables, centre, 1)
    algebra = taylor_models.TaylorArithmetic(2, 3)
    (terms,) = taylor._output_terms
    expansion = algebra.linear_combination(
        [*map(ball_of_fraction, terms.values())], taylor._expand_terms(algebra, list(terms), axes)
    )
    assert expansion.error < 0.1
    for v in unit_columns(np.random.default_rng(0), 2, 40).T * 0.999:
        point = arb_mat([[x] for x in centre]) + axes * arb_mat(v[:, None].tolist())
        value, _ = taylor._enclose_with_jacobian(point.entries())
        change = sum(
            c * arb(v[0]) ** i * arb(v[1]) ** j / taylor_models.FIXED_POINT_SCALE
            for part in expansion.parts.values()
            for (i, j), c in part.terms()
        )
        assert abs(value[0, 0] - expansion.constant - change) <= expansion.error


def test_bisection_finds_a_small_dip_inside_the_ball():
    # This is |v|^2 (|v - p|^2 + shift) times 10^6, where p = (0.3, -0.2, 0.1).
    x, y, z = fmpz_mpoly_ctx.get(("v", 3), "lex").gens()
    square = (x * x + y * y + z * z) * taylor_models.FIXED_POINT_SCALE

    def is_shown(shift):
        parts = {
            2: square * (140_000 + shift),
            3: square * (-600_000 * x + 400_000 * y - 200_000 * z),
            4: square * (x * x + y * y + z * z) * 10**6,
        }
        return passes(signs.check_nonnegative, parts, 3, signs.CellBudget(100_000))

    assert is_shown(1000)
    assert not is_shown(-1)
