"""What an earlier release stored must open whole, whatever has been upgraded since."""

from pathlib import Path

import pytest

import mixopt

STORED = Path(__file__).parents[1] / "stored"


def test_format_1_models_still_predict_their_stored_result():
    result, models = mixopt.load_result(STORED / "result.json"), mixopt.load_models(STORED / "models.zip")
    predicted = models.predict(result.mixes[result.problem.variables])
    assert predicted.to_numpy() == pytest.approx(result.mixes[predicted.columns].to_numpy(), rel=1e-5)
    again = mixopt.solve(mixopt.load(STORED / "problem.toml"), models)
    assert again.mixes["cement"].item() == pytest.approx(result.mixes["cement"].item(), abs=0.2)
