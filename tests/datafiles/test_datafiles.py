"""Data files as people save them."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from helpers import cli_json, close, game_of, refusal, write

import gamecli
from gamecli.datafiles import Choice, DataFiles

TABLE = [[1.5, -2, 30], [4, 0.25, 6], [7, 8, 1e-3]]
CLEAN = "âge,b,c\n1.5,-2,30\n4,0.25,6\n7,8,1e-3\n"
BARE = CLEAN.partition("\n")[2]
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
    "a row made a comment": CLEAN.replace("\n4", "\n#9,9,9\n4"),
    "full width": CLEAN.replace("1.5", "１．５"),
    "quoted": "\n".join(",".join(f'"{c}"' for c in row.split(",")) for row in CLEAN.split()),
    "utf-16": CLEAN.encode("utf-16"),
    "row labels": "".join(
        f"{n},{row}\n" for n, row in zip(["", *"012"], CLEAN.split(), strict=True)
    ),
}


def read(content, name="table.csv", **choice):
    if content is not None:
        write(content, name)
    return DataFiles()[Choice(name, **choice)].array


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
        ("t.libsvm", "1 0:2\n", {"key": "features"}, "line 1: LIBSVM's indices count from 1"),
        ("t.nfg", 'NFG 1 R "" {"a" "b"} {2 1}\n1 2 3', {}, "line 2: expected a payoff"),
    ],
)
def test_refusals_name_the_place(name, content, more, words):
    game = {"players": ["x"], "data": {"D": {"file": write(content, name), **more}}, "field": ["x"]}
    message = refusal("run", write({"game": game, "algorithm": "gd"}))
    assert name in message
    assert words in message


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
