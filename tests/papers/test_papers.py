"""The claims, the report, and that the checks can fail."""

import dataclasses
import inspect
import json
import re
from pathlib import Path

import pytest
import yaml
from helpers import DATA, TEN, cli, cli_json, close, refusal

import gamecli
from gamecli.algorithms import built_in
from gamecli.certificates.on_games import traps
from gamecli.documents import read_text
from gamecli.errors import InputError
from gamecli.experiments import Resources
from gamecli.games import definition, reading
from gamecli.papers import measurements, report, scope, verdicts
from gamecli.papers.reproduction import Reproduction

# Blow-ups in the million standard normal starts of seed 0, from a separate implementation.
BLOW_UPS = {
    "gd": 279,
    "agd": 286,
    "eg": 5400,
    "omd": 3156,
    "sga": 46506,
    "co": 11286,
    "cgd": 219,
    "la": 288,
    "lola": 299,
    "sos": 299,
}


def check_a_million_starts_on_the_market(results):
    cells = {cell["algorithm"]: cell for cell in results.summary}
    assert {name: cell["counts"]["diverged"] for name, cell in cells.items()} == BLOW_UPS
    for cell in cells.values():
        assert [a["outcome"] for a in cell["attractors"]].count("cycle") == 1
        assert cell["counts"]["undecided"] == 0
    spurious = [a for a in cells["eg"]["attractors"] if a["outcome"] == "converged"]
    assert (len(spurious), sum(a["count"] for a in spurious)) == (4, 32)
    for attractor in spurious:
        assert attractor["critical"] is False
        close(sorted(map(abs, attractor["limit"])), [3.172651, 3.188205], 1e-6)


@pytest.mark.slow
def test_reproduce_makes_the_whole_page():
    summary = cli_json("reproduce", "--jobs", 2)
    claims = {claim["id"]: claim for claim in summary["claims"]}
    reference = json.loads((DATA / "letcher-verdicts.json").read_text())
    assert len(reference["holds"] + reference["erratum"]) == 127
    for verdict in ("holds", "erratum"):
        assert {claims[name]["verdict"] for name in reference[verdict]} == {verdict}
    errata = ["f2-gda", "f2-omd", "f2-keswani", "f2-minmax", "f8-keswani-steps", "f11-keswani"]
    assert [
        n for n, c in claims.items() if n.startswith("gupta") and c["verdict"] == "erratum"
    ] == [f"gupta-{n}" for n in errata]
    traps = [
        f"beyond-trap-{game}-{name}"
        for game in ("market", "market-sigma", "zero-sum")
        for name in TEN
    ]
    assert {(claims[name]["verdict"], claims[name]["method"]) for name in traps} == {
        ("holds", "interval")
    }
    for claim in claims.values():
        assert claim["printed"] and claim["found"]
        assert (claim["verdict"] == "erratum") == bool(claim["witness"]) == bool(claim["theorem"])

    page = Path(summary["page"])
    text = page.read_text("utf-8")
    links = re.findall(r'(?:src|href)="([^"#]+)"', text)
    assert len(summary["figures"]) == text.count("<img") == 17
    assert all((page.parent / link).is_file() for link in links)
    assert all(name in text for name in claims)
    assert "46,506" in text and "gamecli run gupta-f8" in text

    assert text.count("refuted (trapped)") == 10 and "from every start within" in text
    check_a_million_starts_on_the_market(gamecli.load(page.parent / "letcher-market-shares"))

    # A second call keeps what is stored, and the page keeps the parts that it did not ask for.
    stored = [page.with_name("claims.json"), page.parent / "gupta-f3" / "trajectories.npz"]
    times = [path.stat().st_mtime_ns for path in stored]
    assert cli("reproduce", "--only", "gupta-f3,verify").stdout.endswith(f"Open {page}\n")
    assert ([path.stat().st_mtime_ns for path in stored], page.read_text("utf-8")) == (times, text)


def test_selecting():
    assert [
        c["id"] for c in cli_json("verify", "--only", "d-xi", "--only", "c-ex2*")["claims"]
    ] == ["c-ex2-h", "c-ex2-max-s", "c-ex2-max-hd", "d-xi"]
    assert "did you mean" in refusal("verify", "--only", "d-uniqe")
    assert "did you mean 'gupta'" in refusal("reproduce", "--only", "gupt")


def test_the_page_escapes_text():
    claim = dict.fromkeys(
        ("id", "method", "printed", "found", "witness", "theorem", "recorded"), "<b>x</b>"
    )
    report.write(
        Reproduction(Path(), Resources(), force=False, with_figures=False),
        {},
        [claim | {"verdict": "erratum"}],
    )
    text = Path("index.html").read_text("utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in text and "<b>x</b>" not in text


@pytest.fixture
def fresh_caches():
    caches = (reading.catalogue_game, scope.default_cell, measurements._measure_cached)
    [cache.cache_clear() for cache in caches]
    yield
    [cache.cache_clear() for cache in caches]


def off_record(pattern):
    result = cli("verify", "--only", pattern, "--json")
    wrong = {c["id"] for c in json.loads(result.stdout)["claims"] if c["verdict"] != c["recorded"]}
    assert result.exit_code == bool(wrong)
    return wrong


@pytest.mark.parametrize(
    ("game", "old", "new", "caught"),
    [
        (
            "market",
            "- x^2/2 + x*y",
            "- x^2/2 - x*y",
            {"d-xi", "d-market", "d-unique", "d-hessian", "d-step3"},
        ),
        ("market_sigma", "y^2 - 3*x^2", "y^2 + 3*x^2", {"e-xi-inside", "e-hessian", "e-unique"}),
        ("zero_sum", "+ x^4/4", "- x^4/4", {"f-xi", "f-gd-radial", "f-weakly-coercive"}),
    ],
)
def test_a_flipped_sign_in_a_game_is_caught(monkeypatch, fresh_caches, game, old, new, caught):
    text = (Path(definition.__file__).with_name("catalogue") / f"{game}.yaml").read_text()
    real, flipped = definition.catalogue_entry, read_text(text.replace(old, new), game)
    monkeypatch.setattr(
        definition, "catalogue_entry", lambda name: flipped if name == game else real(name)
    )
    assert off_record(",".join(caught)) == caught


@pytest.mark.parametrize(
    ("name", "caught"),
    [("lola", "f-lola-jacobian"), ("eg", "f-eg-jacobian"), ("gd", "beyond-trap-zero-sum-gd")],
)
def test_a_flipped_sign_in_a_rule_is_caught(monkeypatch, fresh_caches, name, caught):
    real = built_in()[name]

    def flipped(game, z, alpha, **options):
        return real.function(game, z, -alpha, **options)

    flipped.__signature__ = inspect.signature(real.function)
    monkeypatch.setattr(
        built_in().__class__,
        "__getitem__",
        lambda self, key: dataclasses.replace(real, function=flipped),
    )
    assert off_record(caught) == {caught}


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ({"check": "xi1 == y - x + x^3"}, "holds"),
        ({"check": "xi1 > 0"}, "erratum"),
        ({"check": "xi1 > 0", "correction": "xi1 < 0"}, "unchecked"),
        ({"check": {"on": {"x": [0, 1]}, "that": "x < 2", "witness": {"x": 3}}}, "holds"),
        (
            {"check": {"on": {"x": [0, 1]}, "that": "sin(x) < 2*x + 0.1", "witness": {"x": -3}}},
            "unchecked",
        ),
        ({"counterexample": "xi1 > 0"}, "unchecked"),
        ({"check": {"roots": {"of": "x^3 - x", "count": 1}}}, "erratum"),
        (
            {"check": {"on": {"y": [-1, 1]}, "apart": {"of": ["xi1", "xi2"], "eliminate": "x"}}},
            "unchecked",
        ),
        ({"check": {"zeros": {"of": ["xi1", "xi2"], "box": [-2, 2], "count": 2}}}, "erratum"),
        ({"runs": {"config": "gupta-f8", "algorithm": "gd"}, "check": "converged == 1"}, "erratum"),
    ],
)
def test_the_verdict_comes_from_the_checks_not_the_record(claim, verdict):
    assert verdict_on(claim) == verdict


@pytest.mark.parametrize(
    ("game", "old", "new"),
    [
        ("f1", "4*x*y", "4.1*x*y"),
        ("f6", "10*x*y", "9*x*y"),
        ("f10", "0.2*x*y", "0.21*x*y"),
        ("f3", "0.1*y^4", "0.11*y^4"),
    ],
)
def test_a_changed_function_of_guptas_is_caught(monkeypatch, fresh_caches, game, old, new):
    text = (Path(definition.__file__).with_name("catalogue") / f"{game}.yaml").read_text()
    changed = read_text(text.replace(old, new), game)
    monkeypatch.setattr("gamecli.config.entries.games.catalogue_entry", lambda name: changed)
    assert off_record(f"gupta-{game}-gda") == {f"gupta-{game}-gda"}


@pytest.mark.parametrize(("old", "new"), [("xi @ xi, 1)", "xi @ xi / 2, 1)"), ("b**2", "b")])
def test_a_changed_p_in_sos_is_caught(monkeypatch, fresh_caches, old, new):
    real, changed = built_in()["sos"], {}
    exec(inspect.getsource(inspect.getmodule(real.function)).replace(old, new), changed)
    monkeypatch.setattr(built_in().__class__, "__getitem__", lambda self, key: changed["sos"])
    assert off_record("f-sos") == {"f-sos"}


def test_a_prover_that_accepts_any_trap_is_caught(monkeypatch):
    monkeypatch.setattr(traps, "certify", lambda *arguments: True)
    assert off_record("beyond-trap-market-gd") == {"beyond-trap-market-gd"}


def verdict_on(claim):
    claims = {"symbols": ["alpha"], "game": "zero_sum", "claims": {"mine": claim}}
    Path("claims.yaml").write_text(yaml.safe_dump(claims))
    return verdicts.verdict_on(*verdicts.read_claims(Path()))["verdict"]


@pytest.mark.parametrize(
    ("check", "verdict"),
    [
        ({"spectrum": {"of": [[1, 2], [2, 1]], "part": "H", "min": 1}}, "erratum"),
        ({"alike": {"part": "H_d", "shares": "quadratic form", "up_to": 2}}, "erratum"),
        ({"algorithm": "gd", "trap": {"inner": 0.5, "outer": 1.2}}, "unchecked"),
        (
            {
                "runs": {"config": "gupta-f3", "algorithm": "gd", "target": [30, 0]},
                "that": "turns > 0.9",
            },
            "erratum",
        ),
    ],
)
def test_each_checker_refuses_what_is_false(check, verdict):
    assert verdict_on({"check": check}) == verdict


@pytest.mark.parametrize(
    "check",
    [
        {"spectrum": {"of": [[1, 0], [0, 1]], "part": "H", "maximum": 5}},
        {"spectrum": {"of": [[1, 0], [0, 1]], "part": "H"}},
        {"roots": {"of": "x", "count": 1, "positiv": True}},
        {"zeros": {"of": ["xi1", "xi2"], "box": [-2, 2], "count": 1, "near": 3}},
        {"apart": {"of": ["xi1", "xi2"], "eliminate": "x", "count": 3}},
        {"algorithm": "gd", "trap": {"inner": 0.5, "outer": 1.75, "rate": 3}},
        {"that": "x == x", "roots": {"of": "x", "count": 2}},
    ],
)
def test_a_check_that_is_not_understood_is_refused(check):
    with pytest.raises(InputError):
        verdict_on({"check": check})
