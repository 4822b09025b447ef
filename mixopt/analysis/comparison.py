"""Which model predicts a problem's responses best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mixopt.data.dataset import LABORATORY, Dataset
from mixopt.data.loading import read_results
from mixopt.data.reader import Source
from mixopt.errors import ArgumentError, Place, ProblemError, did_you_mean
from mixopt.files import cache_folder
from mixopt.fitting.inputs import ModelInputs
from mixopt.fitting.training import check_seed
from mixopt.notes import Note
from mixopt.outputs import Comparison
from mixopt.problems.problem import Problem, snapshot
from mixopt.results.comparison import MIXES, ROWS, STUDIES
from mixopt.results.terms import dimensions_of
from mixopt.surrogates.catalogue import MODELS, make_estimator
from mixopt.surrogates.cross_validation import CrossValidation, cross_validate
from mixopt.surrogates.folds import Fold, group_folds
from mixopt.surrogates.parallel import run_all
from mixopt.surrogates.samples import Samples
from mixopt.surrogates.tuning.nested import resuming, storage_folder
from mixopt.surrogates.tuning.space import TUNABLE

_METRICS = ["r", "r2", "mse", "mae", "mape", "performance_index", "sep", "chi_square", "fit_seconds"]


@dataclass(frozen=True, eq=False)
class _Entry:
    response: str
    model: str
    tuner: str | None
    settings: dict[str, Any]
    samples: Samples

    @property
    def label(self) -> dict[str, str]:
        return {"response": self.response, "model": self.model}


def compare(
    problem: Problem,
    data: Source | None = None,
    *,
    models: Sequence[str] | None = None,
    tuner: str | None = None,
    seed: int = 0,
) -> Comparison:
    """Cross-validate `models`, by default all, on the same folds for each response.

    `tuner` tunes, inside each fold, every model that has something to tune. A response's own model keeps the
    `settings` and `tuner` that the problem gives it. `data` replaces the problem's table.
    """
    check_seed(seed)
    names = _checked_names(models, tuner)
    problem = snapshot(problem)
    if not problem.responses:
        raise ProblemError(
            "there is nothing to compare: the problem has no [responses]", Place(key="responses")
        )
    dataset = read_results(problem, data)
    notes = list(dataset.notes)
    entries: list[_Entry] = []
    jobs: dict[tuple[_Entry, str], list[Fold]] = {}
    for response in problem.responses:
        inputs = ModelInputs(problem, dataset, response)
        rivals, splits = [_entry(inputs, name, tuner) for name in names], _splits(inputs.dataset, seed)
        if problem.table.group and STUDIES not in splits:
            text = f"{response}: every result has the same {problem.table.group}, so none can be left out"
            notes.append(Note(text, "one-laboratory"))
        entries += rivals
        jobs |= {(entry, split): folds for entry in rivals for split, folds in splits.items()}
    with resuming(cache_folder() / "tuning"):
        tuned = [entry for entry in entries if entry.tuner]
        validating: list[Any] = [partial(_validate, entry, folds, seed) for (entry, _), folds in jobs.items()]
        searching: list[Any] = [partial(_history, entry, seed, storage_folder()) for entry in tuned]
        done = run_all(lambda job: job(), [*validating, *searching])
    outcomes = dict(zip(jobs, done[: len(jobs)], strict=True))
    scores = _scores(outcomes)
    return Comparison(
        _leaderboard(scores, entries),
        scores,
        _predictions(dataset, outcomes),
        _stack(done[len(jobs) :], ["tuner", "trial", "error", "best", "fits", "pruned", "rehearsed"]),
        tuple(notes),
        problem,
        dimensions_of(problem),
    )


def _checked_names(models: Sequence[str] | None, tuner: str | None) -> list[str]:
    names = list(dict.fromkeys(MODELS if models is None else [models] if isinstance(models, str) else models))
    if not names:
        raise ArgumentError(f"name at least one model; choose from {', '.join(MODELS)}")
    for name in names:
        if name not in MODELS:
            raise ArgumentError(f"there is no model '{name}'{did_you_mean(str(name), MODELS)}")
        make_estimator(name, 0)  # imports its library once, before any thread needs it
    if tuner is not None:
        from mixopt.surrogates.tuning.search import TUNERS

        if tuner not in TUNERS:
            raise ArgumentError(f"there is no tuner '{tuner}'{did_you_mean(str(tuner), TUNERS)}")
        if not set(names) & set(TUNABLE):
            raise ArgumentError(f"none of these models has settings to tune; these do: {', '.join(TUNABLE)}")
    return names


def _entry(inputs: ModelInputs, model: str, tuner: str | None) -> _Entry:
    stated = inputs.problem.responses[inputs.response]
    own = model == stated.model
    tuner = (tuner if model in TUNABLE else None) or (stated.tuner if own else None)
    return _Entry(
        inputs.response,
        model,
        tuner,
        dict(stated.settings) if own else {},
        replace(inputs.samples(model), laboratories=None, own=None),
    )


def _splits(dataset: Dataset, seed: int) -> dict[str, list[Fold]]:
    mixes, studies = dataset.mixes, dataset.labels.get(LABORATORY)
    by_mix = group_folds(mixes, seed)
    splits = {MIXES: by_mix, ROWS: group_folds(np.arange(len(mixes)), seed, len(by_mix))}
    if studies is not None and len(set(studies)) > 1:
        # A mix that two studies share is unseen only if both copies stay out of training.
        splits[STUDIES] = [
            (seen[~np.isin(mixes[seen], mixes[unseen])], unseen)
            for seen, unseen in group_folds(pd.factorize(studies)[0], seed)
        ]
    return splits


def _validate(entry: _Entry, folds: list[Fold], seed: int) -> CrossValidation | str:
    """The validation, or the reason why there is none."""
    try:
        return cross_validate(entry.samples, folds, entry.model, seed, entry.settings, entry.tuner)
    except (ValueError, TypeError) as error:
        return str(error)


def _history(entry: _Entry, seed: int, storage: Any) -> pd.DataFrame | None:
    from mixopt.surrogates.tuning.search import tune

    try:
        search = tune(entry.samples, entry.model, str(entry.tuner), seed, entry.settings, storage=storage)
    except (ValueError, TypeError):  # the leaderboard gives the reason
        return None
    return pd.DataFrame({**entry.label, "tuner": entry.tuner, **search.history})


def _scores(outcomes: dict[tuple[_Entry, str], CrossValidation | str]) -> pd.DataFrame:
    rows = [
        {**entry.label, "split": split, **({"reason": found} if isinstance(found, str) else found.scores())}
        for (entry, split), found in outcomes.items()
    ]
    columns = ["response", "model", "split", "rmse", "rmse_spread", *_METRICS, "reason"]
    scores = pd.DataFrame(rows, columns=columns)
    return scores.assign(reason=[row.get("reason", "") for row in rows])


def _leaderboard(scores: pd.DataFrame, entries: list[_Entry]) -> pd.DataFrame:
    others = [split for split in (ROWS, STUDIES) if (scores["split"] == split).any()]
    rows = []
    for entry in entries:
        own = scores[(scores["response"] == entry.response) & (scores["model"] == entry.model)]
        own = own.set_index("split")
        failed = [f"on {split.replace('_', ' ')}: {why}" for split, why in own["reason"].items() if why]
        rows.append({
            **entry.label,
            "tuner": entry.tuner or "",
            **own.loc[MIXES, ["rmse", "rmse_spread"]],
            **{f"rmse_{split}": own["rmse"].get(split, np.nan) for split in others},
            **own.loc[MIXES, _METRICS],
            "reason": own["reason"][MIXES] or "; ".join(failed),
        })  # fmt: skip
    by_response = pd.DataFrame(rows).groupby("response", sort=False)
    return pd.concat([part.sort_values("rmse", kind="stable") for _, part in by_response], ignore_index=True)


def _predictions(dataset: Dataset, outcomes: dict[tuple[_Entry, str], CrossValidation | str]) -> pd.DataFrame:
    parts = [
        pd.DataFrame({
            **entry.label,
            "split": split,
            "row": dataset.rows[dataset.measured(entry.response)],
            "mix": entry.samples.groups,
            "fold": found.fold,
            "measured": found.measured,
            "predicted": found.predicted,
        })
        for (entry, split), found in outcomes.items()
        if isinstance(found, CrossValidation)
    ]  # fmt: skip
    return _stack(parts, ["split", "row", "mix", "fold", "measured", "predicted"])


def _stack(parts: Sequence[pd.DataFrame | None], columns: list[str]) -> pd.DataFrame:
    """The parts in one table, which has these columns even if there is no part."""
    if found := [part for part in parts if part is not None]:
        return pd.concat(found, ignore_index=True)
    return pd.DataFrame(columns=["response", "model", *columns])
