"""Data files as people save them."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import scipy.io
import scipy.sparse
from helpers import cli_json, close, game_of, refusal, write

import gamecli
from gamecli import limits
from gamecli.datafiles.files import DataFiles
from gamecli.datafiles.spec import ArraySpec
from gamecli.datafiles.tables import body
from gamecli.errors import Notice

TABLE = [[1.5, -2, 30], [4, 0.25, 6], [7, 8, 1e-3]]
CLEAN = "âge,b,c\n1.5,-2,30\n4,0.25,6\n7,8,1e-3\n"
BARE = CLEAN.partition("\n")[2]
MARKET = "%%MatrixMarket matrix coordinate {}\n2 2 2\n"
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces": " " + CLEAN.replace(",", "   "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "padded": CLEAN.replace(",", " , "),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Trial 2, March 2024\n\n" + CLEAN,
    "padded title": "Patients,,\n" + CLEAN,
    "comment": "# " + CLEAN,
    "a row made a comment": CLEAN.replace("\n4", "\n# 9,9,9\n4"),
    "full width": CLEAN.replace("1.5", "１．５"),
    "quoted": "\n".join(",".join(f'"{c}"' for c in row.split(",")) for row in CLEAN.split()),
    "a space after each comma": CLEAN.replace(",", ", "),
    "fortran": CLEAN.replace("1e-3", "1.0D-03"),
    "old mac": CLEAN.replace("\n", "\r"),
    "units": CLEAN.replace("c\n", "c\n(yr),(kg),(m)\n"),
    "groups": "person,,result\n" + CLEAN,
    "sep": "sep=;\n" + CLEAN.replace(",", ";"),
    "details": "Exported,2024\nBy,the clinic\n\n" + CLEAN,
    "a delimiter after each row": CLEAN.replace("\n", ",\n"),
    "a quote in a comment": CLEAN.replace("\n4", '\n# the "new scale\n4'),
    "r": '"âge" "b" "c"\n"1" 1.5 -2 30\n"2" 4 0.25 6\n"3" 7 8 1e-3\n',
    "row labels": "".join(
        f"{n},{row}\n" for n, row in zip(["", *"012"], CLEAN.split(), strict=True)
    ),
}


def read(content, name="table.csv", **choice):
    if content is not None:
        write(content, name)
    return DataFiles()[ArraySpec(name, **choice)].array


@pytest.mark.parametrize("form", SAVED)
def test_a_table_however_it_was_saved(form):
    close(read(SAVED[form]), TABLE)
    close(read(SAVED[form], columns=("c", "âge")), np.array(TABLE)[:, [2, 0]])
    close(read(SAVED[form], columns="b"), [-2, 0.25, 8])


def test_tables_with_no_header_or_one_column():
    for text in (
        BARE,
        "\ufeff" + BARE,
        BARE.replace(",", ";").replace(".", ","),
        "Payoffs\n" + BARE,
    ):
        close(read(text), TABLE)
    close(read(BARE, columns="2"), [30, 6, 1e-3])
    close(read("weight\n1.5\n2\n"), [1.5, 2])
    close(read("weight\n1,5\n2\n-0,25\n"), [1.5, 2, -0.25])
    close(read("name,x\nann,1\nbo,2\n", columns="x"), [1, 2])


def test_binary_files_and_libsvm():
    whole = np.array([[200, 0], [0, 100]], np.uint8)
    np.save("a.npy", whole)
    np.savez("a.npz", A=whole, b=[1, 2])
    scipy.io.savemat(
        "a.mat", {"A": whole, "b": [[1], [2]], "S": scipy.sparse.csc_array(whole * 1.0)}
    )
    for name, key in (("a.npy", None), ("a.npz", "A"), ("a.mat", "A"), ("a.mat", "S")):
        close(read(None, name, key=key) * 2, [[400, 0], [0, 200]])
    close(read(None, "a.mat", key="b"), [1, 2])
    text = "+1 1:0.5 3:2 # first\r\n\r\n-1 2:7\r\n"
    close(read(text, "a1a", key="features"), [[0.5, 0, 2], [0, 7, 0]])
    close(read(text, "a1a", key="labels"), [1, -1])


@pytest.mark.parametrize(
    ("name", "content", "more", "words"),
    [
        ("t.csv", "a,b\n1,2\n3,\n", {}, "line 3, column 'b': a value is missing"),
        ("t.csv", "a,b\n1,NA\n3,4\n", {}, "line 2, column 'b': a value is missing"),
        ("t.csv", "1,2\n3,4,5\n6,7\n", {}, "line 2: found 3 values"),
        ("t.csv", "1,2,3\n4,5,6\n7,8\n", {}, "line 3: found 2 values"),
        ("t.csv", "a,b\n1,x\n2,y\n", {}, "line 2, column 'b'"),
        ("t.csv", "a\tb\n1,234\t5\n2,345\t6\n", {}, "decimals or thousands"),
        ("t.csv", CLEAN, {"columns": "d"}, "column 'd'"),
        ("t.csv", "weight\n1,5\n2,5\n", {}, "line 1 may head one column with decimal commas"),
        ("t.csv", "a,b\n1,#DIV/0!\n3,4\n", {}, "line 2, column 'b'"),
        ("t.csv", "a,b\n1,2\n#N/A,4\n5,6\n", {}, "line 3, column 'a': a value is missing"),
        ("t.csv", "#DIV/0!,2\n3,4\n5,6\n", {}, "line 1, column 0: a value is missing"),
        ("t.csv", "a\nNA\n1\n2\n", {}, "line 2, column 'a': a value is missing"),
        ("t.csv", "a,b\nnan,nan\n1,2\n", {}, "line 2, column 'a': a value is missing"),
        ("t.csv", "", {}, "no numbers"),
        ("t.npy", pickle.dumps([1]), {}, "pickle"),
        ("t.mat", "text", {}, "not a MATLAB file"),
        (
            "t.svm",
            "1 1:2\n1 0:2\n",
            {"key": "features", "first_index": 1},
            "line 2: it has the index 0",
        ),
        ("t.svm", "1 1:2\n\n1 3:2 3:1\n", {"key": "features"}, "line 3: an index comes twice"),
        (
            "t.svm",
            "1 1:2 9:1\n",
            {"key": "features", "width": 5},
            "line 1: it needs a `width` of 9",
        ),
        ("a1a", "1 1:2 9:1\n", {}, "takes `key: features`"),
        ("t.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 5\n", {}, "no whole"),
        ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "damaged"),
        ("t.mtx", MARKET.format("real general") + "1 1 1.5D+02\n2 1 1\n", {}, "line 3: expected 3"),
        ("t.mtx", MARKET.format("integer general") + "1 1 1\n2 1 1.5\n", {}, "line 4: expected 3"),
        ("t.mtx", MARKET.format("real symmetric") + "1 2 3\n2 1 3\n", {}, "an entry twice"),
        ("t.csv", "name,a,b\nAnn,19\nBo,11,44\nCy,3,84\n", {"columns": 1}, "line 2: found 2"),
        ("t.csv", "Ann,19\nBo,11,44\nCy,3,84\n", {"columns": 1}, "line 1: found 2"),
        ("t.csv", "New York 19 5\nOhio 11 44\nUtah 3 84\n", {"columns": 1}, "line 1: found 4"),
        ("t.csv", "Ann,\nBo,3\nCy,4\n", {"columns": 1}, "line 1, column 1: a value is missing"),
        ("t.csv", "name,a\nAnn,pending\nBo,3\nCy,4\n", {"columns": 1}, "line 2, column 'a'"),
        ("t.csv", "x\n-1/2\n3\n4\n", {"columns": "x"}, "line 2, column 'x'"),
        ("t.xlsx", CLEAN, {}, "not an .xlsx workbook"),
        ("t.csv", 'a,b,c\n1,2,"5 in\n3,4,x\n5,6,7"\n', {"columns": "a"}, "line 2: a quote"),
        ("t.csv", "a,b,c\n1,2,x\n3,y\n5,6,z\n", {"columns": "a"}, "line 3: found 2 values"),
        ("t.csv", "a,b\n1,5,2,5\n3,5,4,5\n", {}, "decimals take a point"),
        ("t.csv", 'a\n1\n""\n2\n', {}, "line 3, column 'a': a value is missing"),
        ("t.csv", "a;b\n1.5;2\n3,5;4\n", {}, "line 3, column 'a': 3,5 has another `decimal`"),
        ("t.nfg", 'NFG 1 R "" {"a" "b"} {2 1}\n1 2 3', {}, "line 2: expected a payoff"),
    ],
)
def test_refusals_name_the_place(name, content, more, words):
    game = {"players": ["x"], "data": {"D": {"file": write(content, name), **more}}, "field": ["x"]}
    message = refusal("run", write({"game": game, "algorithm": "gd"}))
    assert name in message
    assert words in message


@pytest.mark.parametrize(
    ("content", "asked", "settled", "expected"),
    [
        ("2019,2020\n1.5,2\n3,4\n", {}, {"header": True}, [[1.5, 2], [3, 4]]),
        ("name,2019,2020\nann,5,6\nbo,7,8\n", {"columns": "1"}, {"header": True}, [5, 7]),
        ("g,4,6,8\na,1,1,0\nb,0,2,7\n", {"columns": "3"}, {"header": True}, [0, 7]),
        ("10,20\n0.5,0.25\n", {}, {"header": False}, [[10, 20], [0.5, 0.25]]),
        ("0,1,2\n3,4,5\n", {}, {"header": False}, [[0, 1, 2], [3, 4, 5]]),
        ("1/2,1/4\n1,2\n3,4\n", {}, {"header": True}, [[1, 2], [3, 4]]),
        ("x\n1 5\n2 7\n", {}, {"header": True}, [5, 7]),
        ("3 2\n1 2 3\n4 5 6\n", {}, {"skip": 1}, [[1, 2, 3], [4, 5, 6]]),
        ("9,9\na,b\n1,2\n3,4\n", {"columns": "b"}, {"skip": 1}, [2, 4]),
        ("a;b\n1.234;5\n", {}, {"decimal": ","}, [1234, 5]),
        ('x,tags\n1.234,"3,7"\n', {"columns": "x"}, {"decimal": "."}, [1.234]),
        ("a;b\n1,234;5\n", {}, {"decimal": ","}, [1.234, 5]),
        ("id,a\n#1,5\n2,6\n", {"columns": "a"}, {"comments": False}, [5, 6]),
        ("id,a\n#1,5\n2,6\n3,7\n", {"columns": "a"}, {"comments": True}, [6, 7]),
        ("run 1,5\nrun 2,6\n", {"columns": "1"}, {"delimiter": ","}, [5, 6]),
        (CLEAN.encode("utf-16"), {}, {"encoding": "utf-16"}, TABLE),
        (CLEAN.encode("cp1252"), {}, {"encoding": "cp1252"}, TABLE),
    ],
)
def test_two_readings_are_refused_with_the_key_that_settles_them(content, asked, settled, expected):
    with pytest.raises(gamecli.InputError, match=f"`{next(iter(settled))}"):
        read(content, **asked)
    close(read(content, **asked, **settled), expected)


@pytest.mark.parametrize(
    ("content", "asked", "expected"),
    [
        ("0,1\n1,0\n", {}, [[0, 1], [1, 0]]),
        ("0\n1\n1\n0\n", {}, [0, 1, 1, 0]),
        ("1, 2\n3, 4\n", {}, [[1, 2], [3, 4]]),
        ("39, State-gov, 77516\n50, Private, 83\n", {"columns": "2"}, [77516, 83]),
        (",,v\n0,0,1.5\n0,1,2\n", {}, [1.5, 2]),
        ("1,2,3\n4,5,6\n", {}, [[1, 2, 3], [4, 5, 6]]),
        (",0,1\n0,1.5,2\n1,3,4\n", {}, [[1.5, 2], [3, 4]]),
        ('"1" 1.5 2\n"2" 3 4\n', {}, [[1.5, 2], [3, 4]]),
        ("n;share\n1,234;0.5\n", {"columns": "n"}, [1234]),
        ("n;share\n1.234;0,5\n", {"columns": "n"}, [1234]),
        ('a,note\n1,"two\nlines"\n2,"#3"\n', {"columns": "a"}, [1, 2]),
        (
            "id,ticket,fare\n1,A 17,7\n2,PC 9,8\n3,113,9\n4,373,6\n",
            {"columns": "fare"},
            [7, 8, 9, 6],
        ),
    ],
)
def test_one_reading_needs_no_key(content, asked, expected):
    close(read(content, **asked), expected)


def test_a_row_of_formulas_that_were_never_computed():
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2], ["=1+1", "=2+2"], [5, 6]):
        book.active.append(row)
    book.save("t.xlsx")
    with pytest.raises(gamecli.InputError, match="line 3, column 'a': '=1"):
        read(None, "t.xlsx")


def test_a_note_accounts_for_each_line():
    text = "dropped\nTrial 2\n,a,b\n# new scale\n0,1,2\n\n1,3,4\n"
    with pytest.warns(Notice) as notes:
        read(text, skip=1, width=9)
    assert [str(note.message) for note in notes] == [
        "read table.csv: 2 rows and 2 columns; the header is line 3; left out: the first 1 line, "
        "the text in line 2, 1 comment, 1 blank line, 1 column of row names; "
        "in this format, nothing is changed by `width`"
    ]


def test_a_compressed_file_that_expands_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "DATA_BYTES", limits.Limit("bytes", 1000))
    close(read(gzip.compress(b"7\n" * 500), "t.csv.gz"), [7] * 500)
    with pytest.raises(gamecli.InputError, match="expands past"):
        read(gzip.compress(b"7\n" * 501), "t.csv.gz")


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("3,x\n", "line 802: found 2 values"),
        ("3,4,5,x\n", "line 802: found 4 values"),
        ("NA,4,x\n", "line 802, column 'a'"),
        ("inf,4,x\n", "line 802, column 'a'"),
        ('3,4,"x\n5,6,y"\n', "line 802: a quote"),
    ],
)
def test_a_fault_far_down_a_long_table(row, words, monkeypatch):
    monkeypatch.setattr(body, "PANDAS_THRESHOLD_BYTES", 0)
    with pytest.raises(gamecli.InputError, match=words):
        read("a,b,c\n" + "1.5,2,x\n" * 800 + row + "1,2,x\n", columns="a")


def test_an_array_of_objects_is_never_unpickled():
    class Trap:
        def __reduce__(self):
            return Path("sprung").touch, ()

    np.save("t.npy", np.array([Trap()]), allow_pickle=True)
    with pytest.raises(gamecli.InputError, match="pickle"):
        read(None, "t.npy")
    assert not Path("sprung").exists()


@pytest.mark.parametrize(
    "text",
    [
        'NFG 1 R "A {title}" { "Ann" "B\\"o" } { 2 3 }\n\n1 7 4 10 2 8 5 11 3 9 6 25/2\n',
        'NFG 1 D "" {"" ""} {{"u" "d"} {"l" "m" "r"}} "two\nlines"\r\n'
        '{{"" 6, 12.5} {"a" 1, 7} {"" 4 10} {"" 2 8} {"" 5 11} {"" 3 9}} 2 3 4 5 6 1',
    ],
)
def test_gambits_two_forms(text):
    game = game_of({"payoffs": write(text, "game.nfg")})
    pure = [[*np.eye(2)[i], *np.eye(3)[j]] for i in range(2) for j in range(3)]
    close(-game.evaluate(game.losses, pure).T, [[1, 2, 3, 4, 5, 6], [7, 8, 9, 10, 11, 12.5]])


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_results_follow_the_data_and_outlive_it(command):
    Path("project").mkdir()
    game = {
        "players": ["x"],
        "shapes": {"x": 3},
        "data": {"D": "d.csv"},
        "losses": ["sum((x - D[0])^2)"],
    }
    config = write(
        {"game": game, "algorithm": "gd", "alpha": 0.2, "iterations": 99}, "project/c.yaml"
    )
    folders = []
    for text in (CLEAN, CLEAN, CLEAN.replace("30", "31")):
        write(text, "project/d.csv")
        folders.append(cli_json(command, config, "--no-figures")["directory"])
    assert folders[0] == folders[1] != folders[2]
    Path("project/d.csv").unlink()
    (stored,) = gamecli.load(folders[0]).games.values()
    close(stored.evaluate(stored.xi, [0, 0, 0]), [-3, 4, -60])
    assert cli_json("plot", folders[2])["figures"]
