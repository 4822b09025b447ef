"""How far to trust a model: its predictions of mixes that it never saw, and their figures."""

from dataclasses import dataclass

import numpy as np

from mixopt.fitting.models import Models
from mixopt.report.charts import BLUE, Chart, axis, chart, guide, line, points, thinned
from mixopt.report.units import Scale
from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.calibrated import CalibratedSurrogate

LEVELS = np.array([0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99])
FAINT = {"opacity": 0.45}


@dataclass(frozen=True, eq=False)
class HeldOut:
    measured: Floats
    predicted: Floats
    coverage: Floats  # of the central interval at each of LEVELS
    above_lower_bound: float  # the share of results, at the problem's confidence


def held_out(models: Models) -> dict[str, HeldOut]:
    found = {}
    for name, model in models.items():
        if isinstance(surrogate := model.surrogate, CalibratedSurrogate):
            y, forecast = surrogate.samples.y, surrogate.validation().forecast
            inside = [
                (forecast.quantile(0.5 - p / 2) <= y) & (y <= forecast.quantile(0.5 + p / 2)) for p in LEVELS
            ]
            lower = forecast.quantile(1 - models.problem.confidence(name))
            found[name] = HeldOut(y, forecast.mean, np.mean(inside, axis=1), float((y >= lower).mean()))
    return found


def parity_chart(
    name: str, scale: Scale, measured: Floats, predicted: Floats, source: str = "a model", height: int = 320
) -> Chart:
    rows, remark = thinned(len(measured))
    x, y = scale(measured[rows]), scale(predicted[rows])
    ends = [min(x.min(), y.min()), max(x.max(), y.max())]
    return chart(
        f"Each result against its prediction by {source} that never saw its mix. The dashed line is equality.{remark}",
        [points(x, y, BLUE, _size(rows), FAINT), guide(ends, ends)],
        axis(scale.titled(f"Measured {name}")),
        axis(scale.titled(f"Predicted {name}")),
        height,
    )


def validation_charts(name: str, scale: Scale, found: HeldOut) -> dict[str, Chart]:
    rows, remark = thinned(len(found.measured))
    predicted = scale(found.predicted[rows])
    errors = scale(found.measured[rows]) - predicted
    percent = {"range": [0, 102], "dtick": 20}
    return {
        "parity": parity_chart(name, scale, found.measured, found.predicted),
        "coverage": chart(
            "How often the held-out results fell inside the model's intervals. Below the dashed line, the "
            "intervals are too narrow.",
            [guide([0, 100], [0, 100]), line(100 * LEVELS, 100 * found.coverage, mode="lines+markers")],
            axis("Stated chance of the interval (%)", **percent),
            axis("Results inside it (%)", **percent),
        ),
        "residuals": chart(
            f"Held-out errors. Points below the line measured less than was predicted.{remark}",
            [
                points(predicted, errors, BLUE, _size(rows), FAINT),
                guide([predicted.min(), predicted.max()], [0, 0]),
            ],
            axis(scale.titled(f"Predicted {name}")),
            axis(scale.titled("Measured \N{MINUS SIGN} predicted")),
        ),
    }


def _size(rows: np.ndarray) -> int:
    return 4 if len(rows) > 200 else 7
