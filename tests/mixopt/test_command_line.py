import errno
import json
import multiprocessing
import os
import subprocess
import sys

import pandas as pd
import pytest
from cases import EXAMPLES, concrete, solve
from checker import faults

from mixopt import MixoptError
from mixopt.cli.app import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds the concrete example as p.toml, with a quick model."""
    monkeypatch.chdir(tmp_path)
    text = (EXAMPLES / "concrete.toml").read_text().replace('unit = "MPa"', 'unit = "MPa", model = "xgboost"')
    (tmp_path / "p.toml").write_text(text)
    (tmp_path / "concrete.csv").write_bytes((EXAMPLES / "concrete.csv").read_bytes())

    def run(line):
        monkeypatch.setattr(sys, "argv", ["mixopt", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def python(code, **variables):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_solve_then_predict_and_batch(run, tmp_path):
    status, out, err = run("solve p.toml --out o --evaluations 5000")
    mixes = pd.read_csv("o/mixes.csv")
    assert status == 0 and "error on unseen mixes" in out and "Workability" in err
    assert f"*{mixes['recommended'].idxmax()}" in out
    assert not faults(tmp_path / "p.toml", mixes)

    assert run("fit p.toml --out m.zip")[0] == 0
    predicted = pd.DataFrame(json.loads(run("predict p.toml o/mixes.csv --models m.zip --json")[1]))
    assert predicted["strength_low"].tolist() == pytest.approx(mixes["strength_low"].tolist())
    assert predicted["compliant"].all()

    sheet = json.loads(run("batch o --mix 2 --size 30L --json")[1])
    assert sheet[0]["weigh"] == pytest.approx(0.03 * mixes["cement"][2])


def test_examples_are_listed_and_copied_without_overwriting(run, tmp_path):
    assert all(path.stem in run("example")[1] for path in EXAMPLES.glob("*.toml"))
    assert run("example ternary")[0] == run("check ternary.toml")[0] == 0
    (tmp_path / "ternary.csv").write_text("my results")
    assert run("example ternary")[0] == 2 and (tmp_path / "ternary.csv").read_text() == "my results"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve", "--example"),
        ("solve absent.toml", "absent.toml: No such file"),
        ("solve concrete.csv", "concrete.csv"),
        ("solve --example concret", "did you mean 'concrete'"),
        ("solve p.toml --algorithm simplex", "search.algorithm"),
        ("solve p.toml --time-limit -1", "time_limit"),
        ("solve p.toml --models p.toml", "cannot be read as mixopt models"),
        ("solve p.toml --evaluations 1 --out p.toml", "cannot be written"),
        ("fit p.toml --out concrete.csv", "would be overwritten"),
        ("predict p.toml concrete.csv --out concrete.csv", "would be overwritten"),
        ("batch p.toml", "cannot be read as a mixopt result"),
    ],
)
def test_bad_input_exits_with_2(run, line, cause):
    status, out, err = run(line)
    assert (status, out) == (2, "") and cause in err


def test_a_conflict_exits_with_3(run, shared):
    status, out, err = run(f"solve {shared}/problems/ratios-unreachable.toml --json")
    assert status == 3 and "The nearest mix" in err
    assert "1.28 <= Ca / Si <= 1.32" in json.loads(out)["limits"]


@pytest.mark.parametrize(
    "failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()], ids=repr
)
def test_a_full_disk_or_ctrl_c_leaves_earlier_results_whole(run, tmp_path, monkeypatch, failure):
    run("solve p.toml --out o --evaluations 1000")
    before, calls = {path: path.read_bytes() for path in (tmp_path / "o").iterdir()}, []

    def fail_on_the_last_file(descriptor):
        calls.append(descriptor)
        if len(calls) == len(before):
            raise failure

    monkeypatch.setattr(os, "fsync", fail_on_the_last_file)
    assert run("solve p.toml --out o --evaluations 3000")[0] == (2 if isinstance(failure, OSError) else 130)
    assert {path: path.read_bytes() for path in (tmp_path / "o").iterdir()} == before


LOADED = """
import sys
from mixopt.cli.app import main
sys.argv = ["mixopt", *{!r}.split()]
try:
    main()
except SystemExit as stop:
    assert not stop.code
print('\\n', *sys.modules)
"""


def test_heavy_libraries_load_only_when_needed(run):
    assert not {"numpy", "pandas", "numba", "pydantic"} & set(
        python(LOADED.format("--help")).splitlines()[-1].split()
    )
    run("fit p.toml")
    loaded = set(python(LOADED.format("solve p.toml --evaluations 1000")).splitlines()[-1].split())
    assert (
        "numba" in loaded
        and not {"sklearn", "xgboost", "statsmodels", "optuna", "plotly", "scipy.stats"} & loaded
    )


def test_a_seed_gives_the_same_mixes_in_a_new_process_with_any_thread_count(tmp_path):
    code = """
import mixopt, pandas
problem = mixopt.example("concrete")
models = mixopt.fit(problem, pandas.read_csv(problem.data.file).iloc[::4], seed=4)
for problem.search.algorithm in ("anneal", "nsga2", "nsga3", "smsemoa"):
    print(mixopt.solve(problem, models, seed=4, evaluations=1200).mixes.to_csv())
"""
    counts = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "PYTHONHASHSEED")
    first, second = (python(code, MIXOPT_CACHE=str(tmp_path / n), **dict.fromkeys(counts, n)) for n in "14")
    assert first == second and first.count("\n") > 20


def test_kernels_run_where_nothing_can_be_written():
    code = """
import tempfile, mixopt
def refuse(*args, **options):
    raise PermissionError
tempfile.TemporaryFile = refuse  # how numba tries a folder for its cache
mix = dict(fly_ash=1, slag=3, waterglass=1, naoh_solution=1, water=1)
print(mixopt.describe(mixopt.example("oxide-ratios"), mix).binder[0])
from mixopt.problems.formulas import program
print(program._run.stats.cache_path)
"""
    assert python(code).split() == ["4.0", "None"]


def cheapest(seed):
    return solve(concrete(), seed=seed, evaluations=1000).mixes["cement"].tolist()


@pytest.mark.skipif(sys.platform != "linux", reason="fork is Linux's way")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_trains_and_solves_after_its_parent_has():
    cheapest(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(cheapest, [11]).get(timeout=120) == cheapest(11)


def test_the_api_refuses_a_path_for_a_problem():
    import mixopt

    with pytest.raises(MixoptError, match=r"mixopt\.load"):
        mixopt.solve("p.toml")
