import json
import re

import numpy as np
import pandas as pd
import pytest
from cases import EXAMPLES, PLAIN, YEH, concrete, problem, solve
from checker import faults
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.optimize import minimize

import mixopt
from mixopt import InfeasibleError, MixoptError
from mixopt.benchmarks.synthetic import synthetic_problem, synthetic_table
from mixopt.search.algorithms import Annealing
from mixopt.surrogates.catalogue import MODELS

ALGORITHMS = ["anneal", "NSGA-II", "nsga3", "SMS-EMOA"]
GOALS = {
    1: {"maximize": [], "minimize": ["co2"]},
    2: {},
    3: {"minimize": ["co2", "cost"]},
    4: {"minimize": ["co2", "cost", "water"]},
}


def test_the_checker_catches_broken_mixes():
    mixes = solve(concrete()).mixes
    assert not faults(concrete(), mixes)
    for change, fault in (
        ({"water": 400.0}, "water / binder"),
        ({"slag": 0.05}, "multiple"),
        ({"cement": 600.0}, "outside"),
    ):
        assert any(fault in line for line in faults(concrete(), mixes.assign(**change)))
    assert any(
        "m3" in line for line in faults(concrete(), mixes.assign(fine_aggregate=mixes.fine_aggregate + 5))
    )


@pytest.mark.parametrize("model", MODELS)
def test_every_model_gives_mixes_that_meet_every_limit(model):
    result = solve(concrete(model))
    assert not faults(concrete(model), result.mixes)
    assert len(result.mixes) >= 3 and result.mixes["strength_low"].is_monotonic_increasing


@pytest.mark.parametrize("goals", GOALS)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_keeps_every_kind_of_limit(algorithm, goals):
    limits = ["strength >= 30", "cement * water <= 60000", "slag + fly_ash == 120"]
    stated = concrete(limits=limits, search={"algorithm": algorithm}, **GOALS[goals])
    result = solve(stated, evaluations=600)
    assert not faults(stated, result.mixes)
    assert result.nearest.groupby("mix")["distance"].min().max() <= 1.001
    assert (len(result.mixes) == 1) == (goals == 1)
    assert solve(stated, evaluations=600).mixes.equals(result.mixes)


@pytest.mark.parametrize("algorithm", ["anneal", "nsga2"])
def test_equalities_hold_beside_a_category(algorithm):
    stated = synthetic_problem(7, "linear", stepped=True).to_dict() | {"search": {"algorithm": algorithm}}
    stated["conditions"]["curing"]["choices"] = ["air", "Steam at 60 C, for a long time"]
    stated["limits"].append("water / binder == 0.45")
    table = synthetic_table(7, 300).replace("steam", "steam at 60 c, for a long time ")
    mixes = solve(stated, mixopt.fit(problem(stated), table), evaluations=3000).mixes
    assert not faults(stated, mixes)
    assert mixes["curing"].mode().item() == "Steam at 60 C, for a long time"


def test_printed_predictions_are_those_of_the_printed_recipe(tmp_path):
    result = solve(concrete("gradient_boosting"))
    printed = pd.read_csv(result.save(tmp_path)[0])
    again = mixopt.fit(result.problem).predict(printed[result.problem.variables])
    assert again.to_numpy() == pytest.approx(printed[again.columns].to_numpy(), rel=1e-9)
    assert not printed[["slag", "fly_ash"]].map(lambda amount: 0 < amount < 0.3).any().any()


def test_no_mix_of_the_front_beats_another():
    losses = solve(concrete(**GOALS[3])).mixes[["strength_low", "co2", "cost"]].to_numpy() * [-1, 1, 1]
    assert (losses[:, None] <= losses[None]).all(axis=2).sum() == len(losses)


def test_the_search_stays_near_the_data_in_the_joint_sense():
    def farthest(mixes):
        recipes = YEH.iloc[:, :7].drop_duplicates()
        gaps = (mixes.iloc[:, :7].to_numpy()[:, None] - recipes.to_numpy()) / recipes.std().to_numpy()
        return np.linalg.norm(gaps, axis=2).min(axis=1).max()

    loose = solve(concrete("linear", search={"stay_near_data": False}))
    assert farthest(solve(concrete("linear")).mixes) < 1.2 < 1.7 < farthest(loose.mixes)
    assert any("extrapolations" in note for note in loose.notes)


def test_limits_far_from_every_tested_mix_are_refused():
    with pytest.raises(InfeasibleError, match="near the tested mixes") as raised:
        solve(concrete(limits=["superplasticizer >= 22", "water >= 215"]))
    assert raised.value.limits == ["stay_near_data = true"]


def test_a_target_out_of_reach_reports_the_best_value():
    with pytest.raises(InfeasibleError) as raised:
        solve(concrete(limits=["strength >= 150", "strength(age=7) >= 5"]))
    best = float(re.search(r"best found for strength >= 150: ([\d.]+)", str(raised.value))[1])
    assert raised.value.limits == ["strength >= 150"]
    assert best == pytest.approx(
        solve(concrete(minimize=[]), evaluations=None).mixes["strength_low"].item(), rel=0.02
    )


def test_a_band_narrower_than_the_uncertainty_names_the_confidence_that_admits_it():
    stated = concrete(limits=["38 <= strength <= 42"], **GOALS[1])
    with pytest.raises(InfeasibleError, match=r"best chance found of 38 <= strength <= 42 is \d+%") as raised:
        solve(stated)
    confidence = float(re.search(r"confidence = ([\d.]+) would", str(raised.value))[1])
    mix = solve(stated | {"search": {"confidence": confidence}}, evaluations=None).mixes.iloc[0]
    assert 0.5 < confidence < 0.9 and 38 <= mix.strength_low < mix.strength_high <= 42


def test_a_binding_limit_has_the_stated_chance_and_a_gain_when_relaxed():
    result = solve(concrete("quadratic", ["strength >= 45"], **GOALS[1]), evaluations=20_000)
    assert result.mixes["chance(strength >= 45)"].item() == pytest.approx(0.9, abs=0.005)
    gain = result.gains.set_index("limit").loc["strength >= 45", "gain"]
    eased = solve(concrete("quadratic", ["strength >= 42.75"], **GOALS[1]), evaluations=20_000)
    assert gain == pytest.approx(result.mixes.co2.item() - eased.mixes.co2.item(), rel=0.3)


def test_searched_conditions_and_other_ages():
    stated = concrete(
        limits=["strength >= 40", "strength(age=3) >= 10"],
        conditions={"age": [7, 90]},
        maximize=[],
        minimize=["cement", "age"],
    )
    mixes = solve(stated).mixes
    assert mixes["age"].between(7, 90).all() and (mixes["age"] % 1 == 0).all() and mixes["age"].nunique() > 1
    assert (mixes["strength_low"] >= 40).all() and (mixes["strength_age3_low"] >= 10).all()


def test_a_timed_search_replays_from_its_recorded_work():
    stated = problem(concrete())
    timed = mixopt.solve(stated, time_limit=0.05, seed=3)
    assert mixopt.solve(stated, evaluations=timed.evaluations, seed=3).mixes.equals(timed.mixes)


def test_a_result_file_opens_whole(tmp_path):
    result = solve(concrete(limits=["strength(age=7) >= 15"]), seed=5)
    result.save(tmp_path)
    stored, again = json.loads((tmp_path / "result.json").read_text()), mixopt.load_result(tmp_path)
    assert (stored["format"], stored["seed"], stored["record"]["versions"]["mixopt"]) == (
        1,
        5,
        mixopt.__version__,
    )
    assert again.problem == result.problem and again.mixes.equals(result.mixes)
    assert mixopt.solve(again.problem, seed=again.seed, evaluations=again.evaluations).mixes.equals(
        result.mixes
    )
    (tmp_path / "result.json").write_text(json.dumps(stored | {"format": 99}))
    with pytest.raises(MixoptError, match="later release"):
        mixopt.load_result(tmp_path)


@pytest.mark.parametrize("algorithm", [NSGA2(pop_size=40), Annealing(500)], ids=["stock", "ours"])
def test_pymoo_algorithms_need_no_setting_up(algorithm):
    stated = concrete(limits=["strength >= 25"])
    posed = mixopt.to_pymoo(problem(stated))
    found = minimize(posed, algorithm, ("n_gen", 5), seed=1)
    mixes = posed.mixes(found.X)
    assert not faults(stated, mixes)
    assert pytest.approx(np.column_stack([-mixes.strength_low, mixes.cement])) == found.F


def test_pymoo_sees_a_point_outside_the_polytope_as_infeasible():
    posed = mixopt.to_pymoo(problem(concrete(search=PLAIN)))
    inside = posed.sampling(posed, 50).get("X")
    assert (posed.evaluate(inside)[1] <= 0).all()
    assert (posed.evaluate(inside + np.eye(8)[3] * 5)[1].max(axis=1) > 0).all()


def test_every_mix_evaluated_meets_the_linear_limits():
    class Spy:
        seen = []  # noqa: RUF012

        def predict(self, X):
            self.seen.append(X.copy())
            return X[:, 0] / X[:, 3]

    for algorithm in ALGORITHMS[:2]:
        stated = concrete(search=PLAIN | {"algorithm": algorithm})
        solve(stated, {"strength": Spy()}, evaluations=1500)
    assert not faults(stated, pd.DataFrame(np.vstack(Spy.seen), columns=problem(stated).variables))


@pytest.mark.parametrize("name", ["concrete", "aci", "en206", "ternary", "oxide-ratios"])
def test_the_embedded_examples_solve(name):
    result = mixopt.solve(mixopt.example(name), evaluations=8000)
    described = mixopt.describe(result.problem, result.mixes[result.problem.variables])
    assert described["compliant"].all()
    if name == "concrete":
        assert not faults(EXAMPLES / "concrete.toml", result.mixes)
    if name == "ternary":
        assert result.mixes["cement"].item() == pytest.approx(80.4, abs=0.05)


@pytest.mark.parametrize("name", ["slag-concrete", "geopolymer", "waste-glass"])
def test_a_template_solves_once_its_table_is_filled_with_synthetic_results(name):
    template = mixopt.example(name)
    with pytest.raises(MixoptError, match="no rows"):
        mixopt.solve(template)
    table = mixopt.design(template, runs=40)
    first = table[next(name for name in template.materials if table[name].nunique() > 1)]
    synthetic = (
        1 + (first - first.min()) / np.ptp(first) + np.random.default_rng(0).normal(0, 0.02, len(table))
    )
    for response, stated in template.responses.items():
        table[response], stated.tuner = synthetic * (0.04 if response == "expansion" else 10), None
    result = mixopt.solve(template, mixopt.fit(template, table), evaluations=3000)
    assert result.compliance["met"].all()


@pytest.mark.parametrize("name", ["concrete", "ternary", "ratios-reachable"])
def test_the_reference_problems_run_as_they_are(shared, name):
    path = shared / "problems" / f"{name}.toml"
    assert not faults(path, mixopt.solve(mixopt.load(path)).mixes)


def test_the_race_reaches_its_best_known_front_on_every_seed():
    from mixopt.benchmarks.contest import hypervolume, losses_of
    from mixopt.benchmarks.race import REFERENCE, race_model, race_problem

    stated, models = race_problem(), {"strength": race_model()}
    volumes = [
        hypervolume(losses_of(mixopt.solve(stated, models, seed=seed)), REFERENCE) for seed in range(7)
    ]
    best = hypervolume(losses_of(mixopt.solve(stated, models, seed=7, evaluations=1_000_000)), REFERENCE)
    assert min(volumes) >= 0.995 * best
