"""The settings that a tuner may choose, and their places in the unit cube where it works."""

import math
from dataclasses import dataclass
from typing import Any

from mixopt.surrogates.arrays import Floats

Settings = dict[str, Any]


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`, both included. They are whole if both ends are `int`."""

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        if not (0 if self.log else -math.inf) < self.low <= self.high < math.inf:
            raise ValueError(f"{self} needs finite ends in order, and positive ones on a log scale")

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    @property
    def size(self) -> float:
        return self.high - self.low + 1 if self.whole else math.inf

    @property
    def _ends(self) -> tuple[float, float]:
        margin = 0.5 * self.whole  # gives the two ends as wide a share as their neighbours
        return self.low - margin, self.high + margin

    def value(self, place: float) -> Any:
        low, high = self._ends
        value = low * (high / low) ** place if self.log else low + (high - low) * place
        # Six digits, so that a setting prints exactly and does not depend on a machine's last bit.
        return min(max(round(value) if self.whole else float(f"{value:.6g}"), self.low), self.high)

    def place(self, value: Any) -> float:
        low, high, value = map(math.log if self.log else float, (*self._ends, value))
        return (value - low) / (high - low or 1)


@dataclass(frozen=True)
class Choice:
    """One of a few numbers or words."""

    options: tuple[Any, ...]

    def __post_init__(self) -> None:
        if not self.options:
            raise ValueError("a Choice needs at least one option")

    @property
    def size(self) -> float:
        return len(self.options)

    def value(self, place: float) -> Any:
        return self.options[min(int(place * len(self.options)), len(self.options) - 1)]

    def place(self, value: Any) -> float:
        return (self.options.index(value) + 0.5) / len(self.options)


Space = dict[str, Range | Choice]


def settings_at(space: Space, point: Floats) -> Settings:
    """The settings at a point of the unit cube."""
    return {name: axis.value(float(place)) for (name, axis), place in zip(space.items(), point, strict=True)}


def point_of(space: Space, settings: Settings) -> list[float]:
    """The inverse of `settings_at`."""
    return [axis.place(settings[name]) for name, axis in space.items()]


def identity(settings: Settings) -> tuple:
    """Equal for settings that give the same model."""
    same, leaf, split = dict(settings), settings.get("min_samples_leaf"), settings.get("min_samples_split")
    if isinstance(leaf, int) and isinstance(split, int):
        same["min_samples_split"] = max(split, 2 * leaf)  # smaller nodes cannot split
    return tuple(sorted(same.items()))


def default_space(model: str, tuner: str, inputs: int) -> Space:
    """The ranges searched unless others are given. Raises ValueError for a model with nothing to tune."""

    def tree(largest_node: int, fewest: int, most: int) -> Space:
        return {
            "max_depth": Range(1, 30, log=True),
            "max_features": Range(1, inputs),
            "min_samples_leaf": Range(1, largest_node, log=True),
            "min_samples_split": Range(2, largest_node),
            "n_estimators": Range(fewest, most),
        }

    if (model, tuner) == ("random_forest", "bas"):  # the published BAS-RF
        return {"min_samples_leaf": Range(1, 40, log=True), "n_estimators": Range(50, 200)}
    shares = tuple(min(round((n + 0.5) / inputs, 6), 1.0) for n in range(1, inputs + 1))
    rate = Range(0.005, 1.0, log=True)
    spaces: dict[str, Space] = {
        "gradient_boosting": {**tree(30, 200, 800), "learning_rate": rate},
        "random_forest": tree(40, 100, 500),
        "extra_trees": tree(40, 50, 500),
        "xgboost": {
            "max_depth": Range(1, 30, log=True),
            # XGBoost rounds this share of the inputs down.
            "colsample_bynode": Choice(shares),
            "min_child_weight": Range(1, 40, log=True),
            "n_estimators": Range(50, 500),
            "learning_rate": rate,
        },
        "ann": {"hidden": Range(1, 25), "decay": Range(0.001, 10.0, log=True)},
        "deep_network": {
            "width": Range(16, 96, log=True),
            "depth": Range(1, 4),
            "dropout": Range(0.0, 0.3),
            "learning_rate": Range(0.001, 0.03, log=True),
        },
        "knn": {
            "n_neighbors": Range(1, 30, log=True),
            "weights": Choice(("uniform", "distance")),
            "p": Choice((1, 2)),
        },
        "svr": {
            "C": Range(0.1, 300.0, log=True),
            "epsilon": Range(0.01, 0.5, log=True),
            "gamma": Range(0.01 / inputs, 10 / inputs, log=True),
        },
        "logistic": {"alpha": Range(1e-5, 1.0, log=True)},
    }
    if model not in spaces:
        raise ValueError(
            f"{model} has no settings to tune; drop the tuner or choose from {', '.join(spaces)}"
        )
    return spaces[model]


# Trials by default. Models with few settings need fewer, and networks cost the most.
TRIALS = {
    **dict.fromkeys(("gradient_boosting", "random_forest", "extra_trees", "xgboost"), 70),
    "ann": 25,
    "deep_network": 12,
    "knn": 40,
    "svr": 40,
    "logistic": 12,
}
TUNABLE = tuple(TRIALS)
