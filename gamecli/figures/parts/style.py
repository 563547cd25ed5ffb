"""Colours and type. The palettes are Okabe and Ito's and Paul Tol's, for colour-blind readers."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style

from gamecli.errors import InputError, unknown
from gamecli.labels import LOOKS

OUTCOME_COLOURS = {outcome.name: look.colour for outcome, look in LOOKS.items()}
SCORE_COLOURS = {"solved": OUTCOME_COLOURS["converged"], "elsewhere": "#F0E442", **OUTCOME_COLOURS}
# For further attractors, or for periods. No twenty colours suit every reader, so maps number them.
FURTHER_COLOURS = (
    *("#F0E442", "#CC79A7", "#332288", "#88CCEE", "#999933", "#FFAA44", "#7744DD", "#99EE88"),
    *("#663300", "#00E0D0", "#EE2299", "#225522", "#FFCCCC", "#AA99FF", "#BB8855", "#2244FF"),
    *("#44BB00", "#FF2233", "#557788"),
)
# For the variables of one run, or the first few runs.
SERIES_COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#332288",
    "#56B4E9",
    "#882255",
)

_RULES_BY_COLOUR = {
    "#0072B2": ("gd", "flow"),
    "#56B4E9": ("agd", "momentum"),
    "#009E73": ("eg", "adam"),
    "#D55E00": ("omd", "ridge"),
    "#CC79A7": ("sga", "fbf"),
    "#E69F00": ("co", "past_eg"),
    "#332288": ("cgd", "mirror"),
    "#999933": ("la", "eg_adaptive"),
    "#882255": ("lola", "optimistic_adam"),
    "#44AA99": ("sos", "hgd"),
    "#AA4499": ("keswani", "lss"),
    "#117733": ("lookahead_minmax", "stackelberg"),
}
_RULE_COLOURS = {rule: colour for colour, rules in _RULES_BY_COLOUR.items() for rule in rules}
# For the other rules, in the order that tells them apart best.
_SPARE = (
    "#D55E00",
    "#332288",
    "#E69F00",
    "#CC79A7",
    "#0072B2",
    "#009E73",
    "#882255",
    "#56B4E9",
    "#999933",
    "#AA4499",
    "#44AA99",
    "#117733",
)

_DEFAULTS = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.linewidth": 0.6,
    "axes.formatter.limits": (-4, 6),
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "savefig.dpi": 150,
    "agg.path.chunksize": 10_000,
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "gamecli",
}
# A style may not hand text to LaTeX or evaluate a cycler: a config never runs code.
_IGNORED = ("text.usetex", "text.parse_math", "axes.prop_cycle", "backend")


def line_styles(algorithms: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """Each label's colour, which is its rule's. Labels that share a colour differ in dashes."""
    colours = {rule: _RULE_COLOURS[rule] for rule in algorithms.values() if rule in _RULE_COLOURS}
    used, styles = Counter[str](), {}
    for label, rule in algorithms.items():
        colour = colours.setdefault(rule, min(_SPARE, key=list(colours.values()).count))
        dash, dots = divmod(used[colour] - 1, 4)
        pattern = (0, (4 + 3 * dash, 1.5, *(1, 1.5) * dots)) if used[colour] else "-"
        styles[label] = {"color": colour, "linestyle": pattern}
        used[colour] += 1
    return styles


def rc_parameters(style: str | None) -> dict[Any, Any]:
    """Ours, under a matplotlib style given by name or as a file."""
    own: Mapping[Any, Any] = {}
    if style in matplotlib.style.library:
        own = matplotlib.style.library[style]
    elif style not in (None, "default"):
        own = _read_style(Path(style))
    chosen = {key: value for key, value in own.items() if key not in _IGNORED}
    plain = {k: v for k, v in matplotlib.rcParamsDefault.items() if k not in _IGNORED[2:]}
    return plain | _DEFAULTS | chosen


def _read_style(path: Path) -> Mapping[Any, Any]:
    if not path.is_file():
        names = [name for name in matplotlib.style.available if not name.startswith("_")]
        raise InputError(
            f"there is no file {str(path)!r}, and {unknown('style', str(path), names)}"
        )
    style = matplotlib.RcParams()
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        # As in matplotlib, # starts a comment except between double quotes.
        key, colon, value = re.sub(r'("[^"]*")|#.*', r"\1", line).partition(":")
        try:
            if colon and key.strip() not in _IGNORED:
                style[key.strip()] = value.strip().strip('"')  # type: ignore[index]
        except (KeyError, ValueError):
            raise InputError(f"{path}:{number}: matplotlib rejects this line; correct it") from None
    return style
