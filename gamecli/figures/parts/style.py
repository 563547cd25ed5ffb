"""Colours, dashes and matplotlib's settings.

The palettes are Okabe and Ito's and Paul Tol's, which suit colour-blind readers.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import matplotlib
import matplotlib.style

from gamecli.errors import InputError, unknown_name_message
from gamecli.labels import OUTCOME_STYLES, Outcome

# Keyword arguments for a matplotlib artist, such as its colour and width. Their types vary.
Style: TypeAlias = dict[str, Any]
# Values of `matplotlib.rcParams`. The keys are strings, but matplotlib types them as literals.
RcParameters: TypeAlias = dict[Any, Any]

# The colour of each outcome, by its name, in the order that legends have them.
OUTCOME_COLOURS = {outcome.name: look.colour for outcome, look in OUTCOME_STYLES.items()}
# The colours of a scorecard, which splits the runs that converged into "solved" and "elsewhere".
SCORE_COLOURS = {
    "solved": OUTCOME_COLOURS[Outcome.converged.name],
    "elsewhere": "#F0E442",
    **OUTCOME_COLOURS,
}
# The colours of further attractors with the same outcome, or of periods. No twenty colours suit
# every reader, so basin maps also number their attractors.
EXTRA_COLOURS = (
    *("#F0E442", "#CC79A7", "#332288", "#88CCEE", "#999933", "#FFAA44", "#7744DD", "#99EE88"),
    *("#663300", "#00E0D0", "#EE2299", "#225522", "#FFCCCC", "#AA99FF", "#BB8855", "#2244FF"),
    *("#44BB00", "#FF2233", "#557788"),
)
# The colours of the variables of one run, of the first few runs, or of Lyapunov exponents.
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

SMALLEST_FONT = 7  # in points; journals take no less

# The common rules, and their usual colours.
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
# The colours of the other rules, in the order that tells them apart best.
_SPARE_COLOURS = (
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

# The lengths of dashes and gaps, in line widths.
_DASHES = ((4, 1.5), (1, 1.2), (5, 1.3, 1, 1.3), (2.2, 2.8), (3, 1.2, 1, 1.2, 1, 1.2))

# The settings in which gamecli's figures differ from matplotlib's defaults.
_GAMECLI_PARAMETERS = {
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
    "legend.handlelength": 2.6,
    "lines.linewidth": 1.2,
    "savefig.dpi": 150,
    "agg.path.chunksize": 10_000,
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "gamecli",
}
# The settings in which a figure no wider than a journal's column differs again.
_COLUMN_PARAMETERS = {
    "figure.titlesize": 9,
    "axes.titlesize": 7.5,
    "axes.titlepad": 4,
    "axes.labelsize": 8,
    "axes.labelpad": 2,
    "xtick.labelsize": SMALLEST_FONT,
    "ytick.labelsize": SMALLEST_FONT,
    "legend.fontsize": SMALLEST_FONT,
    "legend.labelspacing": 0.35,
}
_WIDEST_COLUMN = 4  # in inches
# The settings that keep whatever value they have, and are not even reset to their defaults.
_UNTOUCHED_KEYS = ("axes.prop_cycle", "backend")
# A style may not hand text to LaTeX or evaluate a cycler, because a config never runs code.
_KEYS_IGNORED_IN_STYLES = ("text.usetex", "text.parse_math", *_UNTOUCHED_KEYS)


def line_styles(algorithms: Mapping[str, str]) -> dict[str, Style]:
    """Return the colour and dashes of each algorithm's lines, by the algorithm's label.

    `algorithms` maps each label to the name of its update rule, such as "gd". A common rule has a
    usual colour. Each other algorithm takes the spare colour that is least used. All differ in
    their dashes too, so that a print in grey tells them apart.
    """
    # Two common rules share each colour. If both are here, the first of the pair keeps it.
    rules = set(algorithms.values())
    usual_colours = {
        min(rules.intersection(pair), key=pair.index): colour
        for colour, pair in _RULES_BY_COLOUR.items()
        if rules.intersection(pair)
    }
    taken = list(usual_colours.values())
    styles = {}
    for number, (label, rule) in enumerate(algorithms.items()):
        colour = usual_colours.get(rule) or min(_SPARE_COLOURS, key=taken.count)
        if rule not in usual_colours:
            taken.append(colour)
        styles[label] = {"color": colour, "linestyle": dash_pattern(number)}
    return styles


def dash_pattern(number: int) -> str | tuple[int, tuple[float, ...]]:
    """Return matplotlib's `linestyle` for the line of this number, from 0, in a legend.

    The first line is solid, and the next few have the patterns that differ most. Later ones have a
    long dash that is followed by 0 to 3 dots, and each further four have a longer dash.
    """
    if number == 0:
        return "-"
    if number <= len(_DASHES):
        return 0, _DASHES[number - 1]
    lengthenings, dot_count = divmod(number - len(_DASHES) - 1, 4)
    return 0, (9 + 3 * lengthenings, 1.5) + (1, 1.5) * dot_count


def rc_parameters(style: str | None, width: float | None = None) -> RcParameters:
    """Return matplotlib's default settings, overridden by gamecli's and then by the user's style.

    `style` is the name of a matplotlib style or the path of a style file. Raise InputError if it is
    neither. `width` is the figure's in inches, if the user gave one.
    """
    style_parameters: RcParameters = {}
    if style in matplotlib.style.library:
        style_parameters = matplotlib.style.library[style]
    elif style not in (None, "default"):
        style_parameters = _read_style_file(Path(style))
    overrides = {
        key: value for key, value in style_parameters.items() if key not in _KEYS_IGNORED_IN_STYLES
    }
    defaults = {
        key: value
        for key, value in matplotlib.rcParamsDefault.items()
        if key not in _UNTOUCHED_KEYS
    }
    is_narrow = width is not None and width <= _WIDEST_COLUMN
    return defaults | _GAMECLI_PARAMETERS | (_COLUMN_PARAMETERS if is_narrow else {}) | overrides


def _read_style_file(path: Path) -> RcParameters:
    """Return the settings in a .mplstyle file, without evaluating any that could run code.

    Raise InputError if there is no such file, or if matplotlib rejects one of its lines.
    """
    if not path.is_file():
        names = [name for name in matplotlib.style.available if not name.startswith("_")]
        raise InputError(
            f"there is no file {str(path)!r}, and {unknown_name_message('style', str(path), names)}"
        )
    parameters: RcParameters = matplotlib.RcParams()  # It validates each value as it is set.
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        # As in matplotlib, # starts a comment except between double quotes.
        uncommented = re.sub(r'("[^"]*")|#.*', r"\1", line)
        key, colon, value = uncommented.partition(":")
        if not colon or key.strip() in _KEYS_IGNORED_IN_STYLES:
            continue
        try:
            parameters[key.strip()] = value.strip().strip('"')
        except (KeyError, ValueError):
            raise InputError(f"{path}:{number}: matplotlib rejects this line; correct it") from None
    return parameters
