"""Proxy trees: a low-fidelity stand-in for a library's tree ensemble, grown only to be scored.

A library spends most of a small fit on checks, sorting and bookkeeping. This grows trees by the same rules
from inputs sorted once, and keeps nothing but the held-out error. Its random draws are its own, so it differs
from the library as one seed differs from another. No prediction that a user sees comes from here.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mixopt.surrogates.arrays import Floats
from mixopt.surrogates.folds import Fold
from mixopt.surrogates.jit import kernel

_TREE = {"n_estimators", "max_depth", "max_features", "min_samples_leaf", "min_samples_split"}
_BOOSTING = {"learning_rate", "subsample"}
_UNDERSTOOD = {
    "gradient_boosting": _TREE | _BOOSTING,
    "random_forest": _TREE,
    "extra_trees": _TREE,
    "xgboost": {"n_estimators", "max_depth", "colsample_bynode", "min_child_weight"} | _BOOSTING,
}
ENSEMBLES = tuple(_UNDERSTOOD)
FORESTS = ("random_forest", "extra_trees")
LONGEST_STEP = 0.08  # of the learning rate, when one tree stands for several
LONGEST_STRIDE = 6
SETTLED = 0.002  # a tree's output, as a share of the error

_index = np.uint64


class Rules(NamedTuple):
    """How an ensemble grows."""

    trees: int
    depth: int
    features: int  # tried at each node
    leaf: int  # fewest rows
    split: int  # fewest rows of a node that splits
    rate: float  # of boosting; 0 for a forest
    share: float  # of the rows given to each tree
    bootstrap: bool
    random_cuts: bool
    ridge: float  # the penalty on leaf values
    cut_below: float  # how far a threshold lies under the next value, as a share of the gap


def has_proxy(model: str, settings: dict[str, Any]) -> bool:
    """Whether the rules cover this model with these departures from the catalogue's defaults."""
    numeric = all(isinstance(value, int | float) for value in settings.values())
    return model in _UNDERSTOOD and numeric and set(settings) <= _UNDERSTOOD[model]


def proxy_errors(model: str, given: dict[str, Any], X: Floats, y: Floats, fold: Fold, seed: int) -> Floats:
    """Mean absolute and mean squared held-out error after each tree, shape (2, trees).

    `given` holds all of the library estimator's parameters.
    """
    seen, unseen = fold
    rows = np.r_[seen, unseen]
    columns = np.ascontiguousarray(X[rows].T, dtype=np.float32).astype(np.float64)  # as the libraries round
    order = np.argsort(columns[:, : len(seen)], axis=1, kind="stable").astype(np.uint32)
    target = (y[rows] - y[seen].mean()).astype(np.float64)
    rules = _rules(model, given, len(seen), len(columns))
    # Slow boosting follows nearly the same path in fewer, longer steps.
    stride = min(max(int(LONGEST_STEP / rules.rate), 1), LONGEST_STRIDE) if rules.rate else 1
    strided = rules._replace(trees=math.ceil(rules.trees / stride), rate=rules.rate * stride)
    errors = _held_out_errors(columns, order, target, strided, np.random.default_rng([seed, unseen[0]]))
    return np.repeat(errors, stride, axis=1)[:, : rules.trees]


def _rules(model: str, given: dict[str, Any], rows: int, inputs: int) -> Rules:
    def count(name: str) -> int:  # scikit-learn reads a float as a share of the rows
        return math.ceil(given[name] * rows) if isinstance(given[name], float) else given[name]

    xgboost = model == "xgboost"
    if xgboost:
        features, leaf, split = float(given["colsample_bynode"]), math.ceil(given["min_child_weight"] or 1), 2
    else:
        features, leaf, split = given["max_features"], count("min_samples_leaf"), count("min_samples_split")
    return Rules(
        trees=given["n_estimators"],
        depth=given["max_depth"] or rows,
        features=max(1, int(features * inputs)) if isinstance(features, float) else features,
        leaf=max(leaf, 1),
        split=max(split, 2 * leaf, 2),
        rate=float(given.get("learning_rate", 0)),
        share=float(given.get("subsample", 1)),
        bootstrap=model == "random_forest",
        random_cuts=model == "extra_trees",
        ridge=float(xgboost),
        cut_below=0.999 if xgboost else 0.5,
    )


@kernel
def _held_out_errors(columns: Any, order: Any, target: Any, rules: Rules, rng: Any) -> Any:
    """`columns` is (inputs, rows) with the training rows first, and `order` sorts those rows by each input."""
    inputs, seen = order.shape
    rows = len(target)
    errors = np.zeros((2, rules.trees))
    total = np.zeros(rows)
    weight = np.zeros(rows)
    pull = np.zeros(rows)  # weight times residual
    output = np.zeros(rows)
    # Nodes own a stretch of each list: one sorted list per input, and one of the rows that only pass through.
    lists = np.empty((2, inputs + 1, rows + 1), np.uint32)
    stack = np.empty((seen + 2, 5), np.int64)
    features = np.arange(inputs)
    goes_left = np.zeros(rows, np.uint8)
    still = 0
    for tree in range(rules.trees):
        _draw_rows(weight, seen, rules, rng)
        inside = 0
        for feature in range(inputs):
            inside = 0
            for row in order[feature]:
                lists[0, feature, inside] = row
                inside += weight[row] > 0
        outside = 0
        for row in range(rows):
            pull[row] = weight[row] * (target[row] - rules.rate * total[row])
            lists[0, inputs, outside] = row
            outside += weight[row] == 0
        _push(stack, 0, 0, inside, 0, outside, 0)
        _grow(columns, (lists, stack, features, goes_left, weight, pull, output), rules, rng)
        for row in range(rows):
            total[row] += output[row]
        scale = rules.rate if rules.rate else 1 / (tree + 1)
        moved = 0.0
        for row in range(seen, rows):
            miss = scale * total[row] - target[row]
            errors[0, tree] += abs(miss) / (rows - seen)
            errors[1, tree] += miss * miss / (rows - seen)
            moved += abs(output[row]) / (rows - seen)
        still = still + 1 if rules.rate and moved < SETTLED * errors[0, tree] else 0
        if still == 5:  # deep trees soon fit their rows exactly, and the rest have nothing to add
            for later in range(tree, rules.trees):
                errors[0, later], errors[1, later] = errors[0, tree], errors[1, tree]
            break
    return errors


@kernel(inline="always")
def _draw_rows(weight: Any, seen: int, rules: Rules, rng: Any) -> None:
    wanted = max(1, int(rules.share * seen))
    for row in range(seen):
        drawn = not rules.bootstrap and (wanted == seen - row or rng.random() * (seen - row) < wanted)
        weight[row] = drawn
        wanted -= drawn
    for _ in range(seen if rules.bootstrap else 0):
        weight[int(rng.random() * seen)] += 1


@kernel(inline="always")
def _push(stack: Any, top: int, start: int, end: int, first: int, last: int, depth: int) -> None:
    stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3], stack[top, 4] = start, end, first, last, depth


@kernel
def _grow(columns: Any, workspace: Any, rules: Rules, rng: Any) -> None:
    """One tree, depth first, from the root on the stack. Every row's leaf value goes to `output`.

    It is one function with unsigned indices, because calls and sign checks would cost as much as the work.
    """
    lists, stack, features, goes_left, weight, pull, output = workspace
    inputs = len(features)
    top = 1
    while top:
        top -= 1
        start, end, first, last = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
        depth = stack[top, 4]
        side = _index(depth & 1)  # a node reads one copy of the lists and writes its children to the other
        mass = total = squares = 0.0
        for i in range(_index(start), _index(end)):
            row = lists[side, 0, i]
            mass += weight[row]
            total += pull[row]
            squares += pull[row] * pull[row] / weight[row]
        best, chosen, cut = total * total / (mass + rules.ridge), -1, 0.0
        middle: Any = 0
        splits = depth < rules.depth and end - start >= rules.split and squares - best > 1e-12 * squares
        varied = False
        for tried in range(inputs if splits else 0):
            if tried >= rules.features and varied:
                break
            other = tried + int(rng.random() * (inputs - tried))
            features[other], features[tried] = features[tried], features[other]
            feature = _index(features[tried])
            below = columns[feature, lists[side, feature, start]]
            highest = columns[feature, lists[side, feature, end - 1]]
            if below == highest:
                continue
            varied = True
            drawn = below + rng.random() * (highest - below) if rules.random_cuts else 0.0
            left_mass = left = 0.0
            earliest = _index(start + rules.leaf)
            for i in range(_index(start), _index(end - rules.leaf + 1)):
                row = lists[side, feature, i]
                value = columns[feature, row]
                a, b = left_mass + rules.ridge, mass - left_mass + rules.ridge
                gain = left * left * b + (total - left) * (total - left) * a
                allowed = (below <= drawn) & (drawn < value) if rules.random_cuts else value > below
                if gain * (allowed & (i >= earliest)) > best * a * b:
                    best, chosen, middle = gain / (a * b), features[tried], np.int64(i)
                    cut = drawn if rules.random_cuts else value - rules.cut_below * (value - below)
                left_mass += weight[row]
                left += pull[row]
                below = value
        if chosen < 0:
            value = total / (mass + rules.ridge)
            for i in range(_index(start), _index(end)):
                output[lists[side, 0, i]] = value
            for i in range(_index(first), _index(last)):
                output[lists[side, inputs, i]] = value
            continue
        for i in range(_index(start), _index(end)):
            goes_left[lists[side, chosen, i]] = i < _index(middle)
        passed = first
        for i in range(_index(first), _index(last)):
            row = lists[side, inputs, i]
            goes_left[row] = columns[chosen, row] <= cut
            passed += goes_left[row]
        leaves = depth + 1 == rules.depth or max(middle - start, end - middle) < rules.split
        for which in range(inputs + 1):
            if leaves and 0 < which < inputs:
                continue
            to_left, to_right, stop = (start, middle, end) if which < inputs else (first, passed, last)
            for i in range(_index(to_left), _index(stop)):  # keeps the order, with no branch to mispredict
                row = lists[side, which, i]
                goes = np.int64(goes_left[row])
                lists[side ^ _index(1), which, _index(to_right + goes * (to_left - to_right))] = row
                to_left += goes
                to_right += 1 - goes
        _push(stack, top, middle, end, passed, last, depth + 1)
        _push(stack, top + 1, start, middle, first, passed, depth + 1)
        top += 2
