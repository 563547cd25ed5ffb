"""A random table, as a library writes it, reads back the same or is refused with a key."""

import csv
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gamecli import InputError
from gamecli.datafiles.files import DataFiles
from gamecli.datafiles.spec import ArraySpec
from gamecli.datafiles.tables import body

NAMES = ["age", "fare", "x1", "size (cm)", "Ω", "p-value", "b, c"]
TEXTS = ["A/5 17", "1138", "hall, east", 'the "new" one', "", "3.5 kg", "NA", "a;b"]


def random_numbers(rng):
    shape = rng.integers(2, 9), rng.integers(1, 6)
    numbers = rng.standard_normal(shape) * 10.0 ** rng.integers(-4, 7)
    match rng.integers(4):
        case 0:
            return numbers
        case 1:
            return numbers.round(rng.integers(1, 5))
        case 2:
            return rng.integers(1000, 999_999, shape) / 1000
    return rng.integers(-50, 5000, shape)


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def by_pandas(rng, numbers):
    """Each writer returns the file's name, the keys that choose, and those that settle."""
    delimiter, decimal = pick(rng, ",.", ";,", ";.", "\t.", "\t,", "|.", " .", ",,")
    style = pick(rng, "names", "names and text", "numbered", "years", "none")
    frame, asked = pd.DataFrame(numbers), {}
    if style.startswith("names"):
        frame.columns = rng.permutation(NAMES[: numbers.shape[1] + 3])[: numbers.shape[1]]
    if style == "years":
        frame.columns = range(2019, 2019 + numbers.shape[1])
    if style == "none" and numbers.shape[1] == 1:
        decimal = "."  # A column of 1,5 and 2,25 alone is two columns.
    if style == "names and text":
        texts = [text for text in TEXTS if text or delimiter != " "]
        asked = {"columns": tuple(frame.columns)}
        frame.insert(rng.integers(numbers.shape[1] + 1), "note", rng.choice(texts, len(frame)))
    has_index = style != "none" and delimiter != " " and pick(rng, True, False)
    frame.to_csv(
        "t.csv",
        sep=delimiter,
        decimal=decimal,
        index=has_index,
        header=style != "none",
        quoting=pick(rng, csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
        lineterminator=pick(rng, "\n", "\r\n"),
        encoding=pick(rng, "utf-8", "utf-8-sig"),
    )
    return "t.csv", asked, {"header": style != "none", "decimal": decimal, "delimiter": delimiter}


def by_numpy(rng, numbers):
    delimiter, names = pick(rng, " ", ",", "\t", ";", ", "), [*"abcde"][: numbers.shape[1]]
    np.savetxt(
        name := pick(rng, "t.txt", "t.txt.gz"),
        numbers,
        pick(rng, "%.18e", "%.17g", "%25.17g", "%s"),
        delimiter,
        header=pick(rng, "", delimiter.join(names), "run 3 of 2024\n" + " ".join(names)),
        footer=pick(rng, "", "the end"),
    )
    return name, {}, {"header": False, "decimal": ".", "delimiter": delimiter[0]}


def as_r_does(rng, numbers):
    """write.table, write.csv and write.csv2, which quote all names."""
    delimiter, decimal, corner = pick(rng, (" ", ".", []), (",", ".", ['""']), (";", ",", ['""']))
    has_row_names = pick(rng, True, False)
    rows = [corner * has_row_names + [f'"V{i + 1}"' for i in range(numbers.shape[1])]]
    for i, row in enumerate(numbers.tolist(), 1):
        rows.append([f'"{i}"'] * has_row_names + [repr(x).replace(".", decimal) for x in row])
    Path("t.csv").write_text("".join(delimiter.join(row) + "\n" for row in rows))
    return "t.csv", {}, {"header": True, "decimal": decimal, "delimiter": delimiter}


def by_openpyxl(rng, numbers):
    book, margin = openpyxl.Workbook(), [None] * rng.integers(3)
    has_header = pick(rng, True, False)
    for row in pick(rng, [], [["Results of trial 2"], []]) if has_header else []:
        book.active.append(margin + row)
    for row in [NAMES[: numbers.shape[1]]] * has_header + numbers.tolist():
        book.active.append(margin + row)
    book.create_sheet("empty")
    book.save("t.xlsx")
    return "t.xlsx", {}, {"header": has_header}


def read_with_the_keys_it_asks_for(name, asked, settling):
    try:
        return DataFiles()[ArraySpec(name, **asked)].array
    except InputError as refusal:
        named = set(re.findall(r"`(\w+)", str(refusal))) & settling.keys() - asked.keys()
        assert named, f"{refusal}\n{Path(name).read_bytes()[:600]}"
    return read_with_the_keys_it_asks_for(name, asked | {k: settling[k] for k in named}, settling)


@pytest.mark.seeds(4)
def test_a_table_reads_back_the_same_or_is_refused_with_its_key(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    for writer in [by_pandas] * 14 + [by_numpy] * 5 + [as_r_does] * 4 + [by_openpyxl] * 2:
        numbers = random_numbers(rng)
        name, asked, settling = writer(rng, numbers)
        for worth_pandas in (10**9, 0):
            monkeypatch.setattr(body, "PANDAS_THRESHOLD_BYTES", worth_pandas)
            found = read_with_the_keys_it_asks_for(name, asked, settling)
            # openpyxl writes 16 digits.
            np.testing.assert_allclose(
                found.squeeze(),
                numbers.squeeze(),
                1e-15 if writer is by_openpyxl else 0,
                err_msg=str(Path(name).read_bytes()[:600]),
            )
