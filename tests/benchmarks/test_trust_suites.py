"""The accuracy and trust suites."""

import numpy as np
import pandas as pd

from mixopt.benchmarks.harness import Settings
from mixopt.benchmarks.held_out import predict_folds
from mixopt.benchmarks.suites import accuracy, trust
from mixopt.benchmarks.tables import tidy_case


def test_picks_are_the_three_leanest_that_promise_the_target():
    mixes = pd.DataFrame(
        {
            "fold": [0, 0, 0, 0, 0, 1],
            "cement": [500, 100, 300, 200, 400, 50],
            "measured": [60, 45, 29, 35, 50, 9],
        }
    )
    picks = trust.pick_leanest(mixes, pd.Series([55, 20, 31, 30, 45, 10]), np.array([30, 50]))
    assert picks.sort_index().reset_index().to_numpy().tolist() == [
        [0, 0, 0, 200, True],
        [0, 0, 1, 300, False],
        [0, 0, 2, 400, True],
        [0, 1, 0, 500, True],
    ]


def test_quick_accuracy_scores_every_model_on_the_embedded_example():
    [row] = accuracy.run(Settings(quick=True)).tables["RMSE on unseen mixes"].to_dict("records")
    assert 0 < row["mixopt"] < 15
    assert 0 < row["extra trees"] < 15


def test_quick_trust_reports_coverage_and_three_rules():
    tables = trust.run(Settings(quick=True)).tables
    assert tables["Coverage"]["inside 90% interval, %"].item() > 75
    assert len(tables["Design backtest"]) == 3


def test_the_default_model_beats_the_best_peer_on_activated_binders(shared):
    case = tidy_case(shared / "data", "aab_binders")
    errors = predict_folds(case).frame["predicted"] - case.frame[case.response]
    assert np.sqrt(np.mean(errors**2)) < 9.37
