"""The docs' examples run, page by page.

A block whose first line is `# name.ext` is saved as that file, and other Python is executed. In a
console block each `$` command must succeed. If lines follow it, they are its whole output, but for
any lines that a line of three dots stands for.
"""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from helpers import ROOT, cli

from gamecli import limits
from gamecli.algorithms import built_in
from gamecli.cli.plot import plot
from gamecli.config.entries.figures import FigureOptions
from gamecli.games import catalogue_names

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def run_console(block):
    for example in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *expected = example.splitlines()
        program, *arguments = shlex.split(command, comments=True)
        result = cli(*arguments)
        assert (program, result.exit_code) == ("gamecli", 0), result.output
        assert not expected or is_shown_as(result.stdout, expected), result.stdout


def is_shown_as(output, lines):
    """Whether the lines are the output, apart from spacing and from what "..." leaves out."""
    parts = (r"(.*\n)*" if x == "..." else re.escape(" ".join(x.split())) + r"\n" for x in lines)
    printed = "".join(" ".join(line.split()) + "\n" for line in output.splitlines())
    return re.fullmatch("".join(parts), printed) is not None


def test_an_example_is_compared_whole():
    output = "a  b\neg proved at 0.952742\nc\n"
    assert is_shown_as(output, ["a b", "eg proved at 0.952742", "c"])
    assert is_shown_as(output, ["...", "eg proved at 0.952742", "..."])
    assert not is_shown_as(output, ["a b", "eg proved at 0.95", "c"])
    assert not is_shown_as(output, ["a b", "eg proved at 0.952742"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page):
    text, namespace = page.read_text("utf-8"), {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if saved := re.match(r"# (\w+\.\w+)\n", block):
            Path(saved[1]).write_text(block, "utf-8")
        elif language == "python":
            exec(block, namespace)
        elif language == "console" and page.name != "gallery.md":  # scripts/gallery runs those
            run_console(block)
    for link in re.findall(r"\]\(([\w./-]+)[)#]", text):
        assert (page.parent / link).exists(), link


def test_the_manual_covers_the_product():
    for limit in vars(limits).values():
        if isinstance(limit, limits.Limit):
            assert (
                f"| {limit.description} | {limit.maximum:,} |".lower()
                in text_of("limits.md").lower()
            )
    assert runpy.run_path(ROOT / "scripts" / "algorithms.py")["page"]() == text_of("algorithms.md")
    assert all(rule.equations and re.search(r"\d{4}", rule.citation) for rule in built_in().rules)
    named = [name for name in catalogue_names() if not re.fullmatch(r"f\d+", name)]
    assert all(f"`{name}`" in text_of("games.md") for name in named)
    for option in FigureOptions.model_fields:
        assert f"`{option}`" in text_of("figures.md")
        assert option in [parameter.name for parameter in plot.params]
