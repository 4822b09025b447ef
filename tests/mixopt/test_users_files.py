"""Outputs replace only our own files, and saved models keep to their table."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

import mixopt
from mixopt.cli.app import main

PROBLEM = """
minimize = ["cement"]
limits = ["strength >= 35"]
data = { file = "lab.csv" }
responses = { strength = { unit = "MPa", model = "linear" } }
[materials]
cement = { kind = "cement" }
water = { kind = "water" }
sand = { kind = "fine_aggregate" }
stone = { kind = "coarse_aggregate" }
"""
SOLVE = "solve p.toml --evaluations 500"
WRITERS = {
    "fit p.toml --out m.zip": "m.zip",
    "predict p.toml lab.csv --out x.csv": "x.csv",
    "predict p.toml lab.csv --out x.xlsx": "x.xlsx",
    f"{SOLVE} --out out": "out/mixes.csv",
    f"{SOLVE} --out out --xlsx": "out/mixes.xlsx",
    "compare p.toml --models linear --out out": "out/scores.csv",
    "explain p.toml --row 3 --out out": "out/strength-pair.csv",
}


def cells(name):
    return list(load_workbook(name, data_only=True).active.values)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    cement, water, sand = rng.uniform([280, 160, 740], [440, 195, 840], (30, 3)).T.round()
    stone = (2650 * (0.98 - cement / 3150 - water / 1000) - sand).round()
    strength = (26 * cement / water - 12 + rng.normal(0, 1, 30)).round(1)
    columns = {"cement": cement, "water": water, "sand": sand, "stone": stone, "strength": strength}
    pd.DataFrame(columns).to_csv("lab.csv", index=False)
    Path("p.toml").write_text(PROBLEM)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["mixopt", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().err

    return run


@pytest.mark.parametrize(("line", "name"), WRITERS.items())
def test_only_our_own_files_are_replaced(run, monkeypatch, tmp_path, line, name):
    path, mine = Path(name), b"cement,water,strength\n300,150,41\n"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(mine)
    status, error = run(line)
    assert (status, path.read_bytes(), list(Path("out").glob("*.html"))) == (2, mine, [])
    assert str(path) in error
    path.unlink()
    assert run(line)[0] == run(line)[0] == 0
    monkeypatch.setenv("MIXOPT_CACHE", str(tmp_path / "another machine"))
    assert run(line)[0] == 0
    path.write_bytes(edited := path.read_bytes() + b"cast on Monday\n")
    assert "has changed since" in run(line)[1]
    assert path.read_bytes() == edited


def test_files_of_the_first_release_are_replaced(run):
    for name in ("models.zip", "result.json"):
        shutil.copy(Path(__file__).parents[1] / "stored" / name, name)
    assert run("fit p.toml --out models.zip")[0] == run(f"{SOLVE} --out .")[0] == 0


def test_python_saves_keep_users_files(run):
    result = mixopt.solve(mixopt.load("p.toml"), evaluations=500)
    Path("report.html").write_text("<p>mine</p>")
    for save, place in ((result.save, "."), (result.models.save, "p.toml"), (result.models.save, "lab.csv")):
        with pytest.raises(mixopt.MixoptError, match=r"report\.html|p\.toml|lab\.csv"):
            save(place)
    assert not Path("mixes.csv").exists()


def test_earlier_outputs_go_and_users_files_stay(run):
    assert run(f"{SOLVE} --out . --xlsx")[0] == run(f"{SOLVE} --out .")[0] == 0
    assert not Path("mixes.xlsx").exists()
    shutil.copy("lab.csv", "mixes.xlsx")
    shutil.copy("lab.csv", "trial-mix.csv")
    assert run(f"{SOLVE} --out .")[0] == run("explain p.toml --row 3 --out .")[0] == 0
    assert Path("strength-mix.csv").exists()
    assert run("explain p.toml --out .")[0] == 0
    assert [Path(name).exists() for name in ("strength-mix.csv", "trial-mix.csv", "mixes.xlsx")] == [
        False,
        True,
        True,
    ]


def test_workbooks_are_real_and_text_stays_text(run):
    Path("d.toml").write_text(PROBLEM + '[conditions]\nsource = { choices = ["=1+1", "007"] }\n')
    text = Path("d.toml").read_text().replace('data = { file = "lab.csv" }', "")
    Path("d.toml").write_text(text.replace('" }\n', '", range = [150, 900] }\n'))
    assert run("design d.toml -n 8 --out plan.xlsx")[0] == 0
    header, *rows = cells("plan.xlsx")
    assert {row[header.index("source")] for row in rows} == {"=1+1", "007"}
    assert (
        run(SOLVE)[0]
        == run("batch mixopt-out --out b.xlsx")[0]
        == run("batch mixopt-out --out b.xlsx")[0]
        == 0
    )
    assert cells("b.xlsx")[1][0] == "cement"
    for line in ("batch mixopt-out --out b.xls", f"{SOLVE} --out x.xlsx", "fit p.toml --out x.xlsx"):
        assert run(line)[0] == 2


def test_models_stop_when_their_table_has_changed(run):
    problem, table = mixopt.load("p.toml"), pd.read_csv("lab.csv")
    models, of_a_frame = mixopt.fit(problem), mixopt.fit(problem, table[:20])
    models.save("m.zip")
    table[::-1].assign(remark="fine").to_csv("lab.csv", index=False)
    assert run(f"{SOLVE} --models m.zip")[0] == 0
    table.loc[4, "strength"] -= 1
    table.to_csv("lab.csv", index=False)
    status, error = run(f"{SOLVE} --models m.zip")
    assert status == 2 and "lab.csv, row 6" in error and "--allow-stale" in error
    status, error = run(f"{SOLVE} --models m.zip --allow-stale")
    assert status == 0 and error.count("has changed") == 1
    with pytest.raises(mixopt.MixoptError, match="has changed"):
        mixopt.describe(problem, table, models)
    for given in (models.allow_stale(), of_a_frame):
        assert len(mixopt.describe(problem, table, given)) == 30
    Path("lab.csv").unlink()
    assert run(f"{SOLVE} --models m.zip")[0] == 0


def test_an_edited_result_names_the_place(run):
    text = mixopt.solve(mixopt.load("p.toml"), evaluations=500).to_json()
    edits = {
        "mixes.0.cement": lambda result: result["mixes"][0].update(cement="a lot"),
        "mixes.0.water": lambda result: result["mixes"][0].pop("water"),
        "recommended": lambda result: result.update(recommended=7),
        "goals.0.column": lambda result: result.update(goals=[3]),
        "note_details": lambda result: result.update(note_details=[3]),
        "compliance": lambda result: result.update(compliance=None),
        "record": lambda result: result["record"].update(models=[]),
        "materials.sand.kind": lambda result: result["problem"]["materials"]["sand"].update(kind=1),
    }
    for place, edit in edits.items():
        edit(result := json.loads(text))
        Path("result.json").write_text(json.dumps(result))
        status, error = run("batch result.json")
        assert status == 2 and "result.json" in error and place in error
