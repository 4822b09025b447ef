from mixopt.benchmarks.harness import Settings
from mixopt.benchmarks.suites import prediction


def test_both_sides_of_the_race_predict_the_same_values():
    table = prediction.run(Settings(quick=True)).tables["prediction"]
    assert table["model"][0].startswith("800 boosted trees")
    assert table["largest difference, MPa"][0] < 1e-9
    assert (table["largest difference, MPa"] < 1e-3).all()
