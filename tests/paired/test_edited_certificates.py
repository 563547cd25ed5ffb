"""With any one number or text edited, a certificate fails, or states another true thing."""

import copy
import functools
import json
import re
import tempfile
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import reader
from helpers import field, minmax, verified
from random_cases import pick

import gamecli
from gamecli.algorithms.naming import recognise_rule
from gamecli.certificates.check import verdicts

OVER_ALPHA = {"verify": {"over": {"alpha": [0.05, 0.3]}}, "region": [-3, 3], "alpha": 0.1}
RING = field("x0*r + x1", "x1*r - x0", let={"r": "x0^2 + x1^2 - 1"})
VERIFIED = [
    {"game": field("(x0 - 1)*(x0 - 2)", "x1"), "algorithm": "gd", **OVER_ALPHA},
    {"game": minmax("x^2 + x*y - y^2 + y", bounds={"y": [1, 2]}), "algorithm": "gd", **OVER_ALPHA},
    {"game": minmax("c*x^2 + x*y - y^2", parameters={"c": 0.5}), "algorithm": "omd", **OVER_ALPHA},
    {"game": RING, "algorithm": "gd", "alpha": 0.1, "region": [-2, 2]},
]
HEAVY_BALL = {"name": "momentum", "beta": "4/9", "alpha": "1/9"}
CHALLENGED = [
    {"algorithm": "eg", "alpha": 0.5, "classes": {"name": "strongly_monotone", "mu": 0.3}},
    {"algorithm": "omd", "alpha": 0.4, "classes": "monotone"},
    {"algorithm": "eg", "alpha": 0.5, "classes": {"name": "bilinear", "mu": 0.5}},
    {"algorithm": "gd", "alpha": 0.5, "classes": {"name": "strongly_monotone", "mu": 0.1}},
    {"algorithm": HEAVY_BALL, "classes": {"name": "strongly_convex", "mu": 1, "L": 25}},
]
WORDS = [
    *("add", "sub", "mul", "div", "z0", "z1", "m0", "xi", "loss", "projection", "x", "y"),
    *("gd", "eg", "setting alpha", "setting ratio", "proved", "refuted", "open", "cycles"),
    *("monotone", "cocoercive", "strongly_convex", "bilinear", "pierced square", "game.c"),
]
EDITS_A_SEED = 10


@functools.cache
def true_certificate(number):
    """A certificate, and the statements that it makes as it stands."""
    if number < len(VERIFIED):
        config = VERIFIED[number]
        certificate = verified(config, with_traps=config["game"] is RING)[1]
    else:
        folder = tempfile.mkdtemp(dir=".")
        gamecli.challenge(CHALLENGED[number - len(VERIFIED)], out=folder)
        certificate = json.loads(Path(folder, "certificate.json").read_text("utf-8"))
    found = list(verdicts(certificate, recognise_rule))
    assert found and all(verdict.holds for verdict in found)
    return certificate, found


def leaves(node, path=()):
    if not isinstance(node, dict | list):
        yield path
        return
    for key in node if isinstance(node, dict) else range(len(node)):
        yield from leaves(node[key], (*path, key))


def edited(value, rng):
    """Another value of the same kind: a nearby or a distant number, or other text."""
    factor = pick(rng, [-1, 0, 0.5, 0.9, 0.999, 1.001, 1.1, 2, 10])
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value + int(pick(rng, [-2, -1, 1, 2]))
    if not isinstance(value, str):
        return value * factor if value else 0.5
    if re.fullmatch(reader.NUMBER, value):
        return str(Fraction(value) * Fraction(str(factor)) or Fraction(1, 2))
    if len(value) > 8 and (signs := list(re.finditer(r"\d|[-+]", value))):
        sign = pick(rng, signs)
        other = {"+": "-", "-": "+"}.get(sign[0]) or str(rng.integers(1, 5))
        return value[: sign.start()] + other + value[sign.end() :]
    return pick(rng, WORDS)


@pytest.mark.seeds(18)
def test_an_edited_certificate_fails_or_stays_true(seed):
    rng = np.random.default_rng(seed)
    true, statements = true_certificate(seed % (len(VERIFIED) + len(CHALLENGED)))
    # Each kind of field is as likely as any other, however many numbers it has.
    fields = {}
    for path in leaves(true):
        fields.setdefault(tuple(key for key in path if isinstance(key, str)), []).append(path)
    for _ in range(EDITS_A_SEED):
        certificate = holder = copy.deepcopy(true)
        *parents, last = pick(rng, pick(rng, list(fields.values())))
        for key in parents:
            holder = holder[key]
        holder[last] = edited(holder[last], rng)
        for verdict in verdicts(certificate, recognise_rule):
            if verdict.holds and verdict not in statements:
                print(parents, last, holder[last], verdict)  # which pytest shows on a failure
                reader.assert_true(verdict, rng)


@pytest.mark.parametrize(
    ("number", "true", "false"),
    [
        (0, "(2, 0) is", "(2.5, 0) is"),
        (0, "basin of (2, 0)", "basin of (1, 0)"),
        (0, "continues (2, 0)", "continues (1, 0)"),
        (3, "of (0, 0)", "of (0.7, 0)"),
        (4, "mu = 0.3", "mu = 0.01"),
        (4, "at least 0.", "at least 1."),
        (7, "mu = 0.1", "mu = 0.5"),
    ],
)
def test_the_reader_accepts_true_statements_and_refuses_false_ones(number, true, false):
    _, statements = true_certificate(number)
    rng = np.random.default_rng(0)
    verdict = next(x for x in statements if true in " ".join([x.claim, *x.definitions]))
    reader.assert_true(verdict, rng)
    definitions = tuple(text.replace(true, false) for text in verdict.definitions)
    lie = verdict._replace(claim=verdict.claim.replace(true, false), definitions=definitions)
    with pytest.raises(AssertionError):
        reader.assert_true(lie, rng)
