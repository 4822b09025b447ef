"""Several tables and several laboratories, through the public calls. Every table here is synthetic."""

import numpy as np
import pandas as pd
import pytest

import mixopt
from mixopt.data.dataset import LABORATORY
from mixopt.data.loading import read_results

RNG = np.random.default_rng(0)
PASTE = {
    "basis": "mass",
    "maximize": ["strength"],
    "limits": ["binder == 100"],
    "materials": {
        "fly_ash": {"kind": "fly_ash"},
        "slag": {"kind": "slag"},
        "water": {"kind": "water", "range": [30, 50]},
    },
    "responses": {"strength": {}},
}
RATIOS = {"slag / binder": "slag share", "water / binder": "w/b"}


def paste_strength(share, ratio):
    return 70 + 30 * share - 100 * ratio


PAPERS = pd.DataFrame(
    {
        "paper": np.repeat(list("abcdef"), 8),
        "slag share": RNG.uniform(0, 1, 48),
        "w/b": RNG.uniform(0.3, 0.5, 48),
    }
)
PAPERS["strength"] = (
    paste_strength(PAPERS["slag share"], PAPERS["w/b"])
    + np.repeat([-9, -4, 0, 2, 5, 8], 8)
    + RNG.normal(0, 1, 48)
)
OWN = pd.DataFrame({"fly_ash": [80.0, 50, 30], "slag": [20.0, 50, 70], "water": [40.0, 35, 45]})
OWN["strength"] = paste_strength(OWN["slag"] / 100, OWN["water"] / 100) - 12
ASKED = pd.DataFrame({"fly_ash": [70.0, 40], "slag": [30.0, 60], "water": [35.0, 42]})


@pytest.fixture
def papers(tmp_path):
    PAPERS.to_csv(tmp_path / "papers.csv", index=False)
    OWN.to_csv(tmp_path / "mine.csv", index=False)
    return {"file": tmp_path / "papers.csv", "group": "paper", "columns": RATIOS}


def paste(data):
    return mixopt.Problem.model_validate(PASTE | {"data": data})


def test_weighed_mixes_join_ratios_in_one_table_or_in_two(papers, tmp_path):
    two = read_results(paste([papers, {"file": tmp_path / "mine.csv", "own": "mine"}]))
    one = read_results(paste(papers | {"own": "mine"}), pd.concat([PAPERS, OWN.assign(paper="mine")]))
    for dataset in (one, two):
        own = dataset.take(np.flatnonzero(dataset.labels[LABORATORY] == "mine"))
        assert own.columns["slag / binder"] == pytest.approx([0.2, 0.5, 0.7])
        assert own.columns["water"].tolist() == [40, 35, 45]
        assert len(dataset) == 51 and "water" not in dataset.columns
    assert two.rows[-1] == "4 of mine.csv"


def test_a_row_with_neither_amounts_nor_ratios_is_still_named(papers):
    table = pd.concat([PAPERS, OWN.assign(paper="mine", water=[40, np.nan, 45])], ignore_index=True)
    with pytest.raises(mixopt.MixoptError, match="row 49, column 'water'"):
        read_results(paste(papers), table)


def test_a_mistyped_own_label_is_refused(papers):
    with pytest.raises(mixopt.MixoptError, match="has the label 'A'; did you mean 'a'"):
        read_results(paste(papers | {"own": "A"}))


def test_literature_and_three_own_mixes_beat_the_literature_alone(papers, tmp_path):
    stated, truth = (
        paste([papers, {"own": "mine"}]),
        paste_strength(ASKED["slag"] / 100, ASKED["water"] / 100) - 12,
    )
    joined, alone = mixopt.fit(stated, OWN), mixopt.fit(paste(papers))
    assert (joined.predict(ASKED)["strength"] - truth).abs().max() < 3
    assert (alone.predict(ASKED)["strength"] - truth).abs().min() > 8
    assert joined.accuracy["rmse"].item() < 4 < alone.accuracy["rmse"].item()
    assert alone.accuracy["held_out"].item() == "laboratories"
    assert [note.code for note in alone.notes].count("new-laboratory") == 1
    joined.save(tmp_path / "models.zip")
    result = mixopt.solve(stated, mixopt.load_models(tmp_path / "models.zip"), evaluations=3000)
    result.save(tmp_path, xlsx=True)
    assert len(mixopt.load_result(tmp_path).problem.data) == 2
    assert mixopt.explain(stated, joined)["strength"].importance["input"].size == 2


CONCRETE = {
    "maximize": ["strength"],
    "minimize": ["co2"],
    "materials": {
        "cement": {"kind": "cement"},
        "water": {"kind": "water"},
        "sand": {"kind": "fine_aggregate"},
        "stone": {"kind": "coarse_aggregate"},
    },
    "responses": {"strength": {}},
}


def concretes(cement, water):
    return pd.DataFrame(
        {
            "cement": cement,
            "water": water,
            "sand": 2650 * (0.6 - cement / 3150 - water / 1000),
            "stone": 1007.0,
        }
    )


@pytest.mark.parametrize("response", [{}, {"prior": False}, {"model": "gradient_boosting"}])
def test_the_search_cannot_exploit_a_laboratorys_offset(response):
    rng = np.random.default_rng(1)
    lab, offsets = np.repeat(np.arange(12), 8), rng.permutation(np.linspace(-13, 13, 12))
    table = concretes(
        rng.uniform(320, 420, 12)[lab] + rng.normal(0, 4, 96),
        rng.uniform(165, 188, 12)[lab] + rng.normal(0, 2, 96),
    )
    table = table.assign(
        lab=lab, strength=90 - 100 * table["water"] / table["cement"] + offsets[lab] + rng.normal(0, 1, 96)
    )
    stated = mixopt.Problem.model_validate(
        CONCRETE | {"data": {"group": "lab"}, "responses": {"strength": response}}
    )
    models = mixopt.fit(stated, table)
    mixes = mixopt.solve(stated, models, evaluations=6000).mixes
    assert models.accuracy["rmse"].item() == pytest.approx(offsets.std(), rel=0.4)
    assert (mixes["strength_low"] < 90 - 100 * mixes["water"] / mixes["cement"] - 0.8 * offsets.std()).all()


def test_pure_noise_claims_no_gain(tmp_path):
    rng = np.random.default_rng(2)
    table = concretes(rng.uniform(310, 420, 40), rng.uniform(160, 190, 40)).assign(
        strength=rng.normal(42, 10, 40)
    )
    stated = mixopt.Problem.model_validate(CONCRETE)
    result = mixopt.solve(stated, mixopt.fit(stated, table), evaluations=6000)
    assert len(result.mixes) == 1 and result.reference is None
    assert [note.severity for note in result.notes if note.code == "no-skill"] == ["caution"]
