from mixopt.benchmarks.harness import Settings
from mixopt.benchmarks.suites import models, tuners


def test_the_models_suite_scores_each_model():
    rmse = models.run(Settings(quick=True)).tables["rmse"].set_index("model")["concrete"]
    assert rmse.index.tolist() == list(models.QUICK_MODELS)
    assert 4 < rmse["xgboost"] < rmse["linear"] < 16.7  # the table's standard deviation


def test_the_tuners_suite_sets_every_tuner_beside_the_stock_run():
    findings = tuners.run(Settings(quick=True))
    summary = findings.tables["against stock optuna"].set_index("tuner")
    assert summary.index.tolist() == ["bayes", "bayes", "stock"]
    assert summary.loc["stock", ["excess_pct", "speed_up"]].tolist() == [0, 1]
    assert (
        findings.tables["equal fits and equal time"][["bas", "bayes", "tpe", "random"]].notna().all(axis=None)
    )
    assert all(len(figure.data) == 4 * 2 + 1 for figure in findings.figures.values())
