"""Sums of decision trees."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.jit import kernel
from mixopt.surrogates.predictors.base import Nodes, Predictor, checked_rows
from mixopt.surrogates.predictors.tree_sweep import MAX_LEAVES, Sweep
from mixopt.surrogates.predictors.tree_walk import Walk

SWEEP_UP_TO = 128  # leaves in the average tree: a sweep's work grows with the leaves, a walk's with the depth


@dataclass(frozen=True, eq=False)
class TreeEnsemble(
    Predictor, tag="tree_ensemble", state="feature threshold left right value roots offset inputs"
):
    """`offset` plus one leaf's value from each tree. A row goes left where `x[feature] <= threshold`."""

    feature: Ints  # (nodes,); -1 at a leaf
    threshold: Floats
    left: Ints  # positions in these arrays, always after the parent's; unused at a leaf
    right: Ints
    value: Floats  # used at leaves only; learning rates and averaging are already applied
    roots: Ints  # (trees,), rising; a tree's nodes lie between its root and the next
    offset: float
    inputs: int

    def __post_init__(self) -> None:
        # The kernels check no index, and these arrays may come from a file.
        by_node = self.threshold, self.left, self.right, self.value
        sized = self.inputs > 0 and all(array.shape == (len(self.feature),) for array in by_node)
        if not (sized and _well_formed(self.feature, self.left, self.right, self.roots, self.inputs)):
            raise ValueError("the nodes do not form trees")

    def predict(self, X: Floats) -> Floats:
        return self._layout.predict(checked_rows(X, self.inputs))

    @property
    def cost(self) -> float:
        return self._layout.cost

    def within(self, lower: Floats, upper: Floats) -> "TreeEnsemble":
        box = np.array([lower, upper], dtype=np.float64)
        if box.shape != (2, self.inputs):
            raise ValueError(f"expected bounds for {self.inputs} inputs")
        pruned: Any = tuple(np.empty_like(array) for array in self._nodes)
        size, trees, constant = _prune(self._nodes, box, pruned)
        feature, threshold, left, right, value = (array[:size] for array in pruned[:5])
        roots, offset = pruned[5][:trees], self.offset + constant
        return TreeEnsemble(feature, threshold, left, right, value, roots, offset, self.inputs)

    @property
    def _nodes(self) -> Nodes:
        return self.feature, self.threshold, self.left, self.right, self.value, self.roots

    @cached_property
    def _layout(self) -> Sweep | Walk:
        leaves = (np.diff(self.roots, append=len(self.feature)) + 1) // 2
        shallow = leaves.max(initial=0) <= MAX_LEAVES and leaves.sum() <= SWEEP_UP_TO * len(leaves)
        return Sweep(self._nodes, self.offset, leaves) if shallow else Walk(self._nodes, self.offset)


@kernel
def _well_formed(feature: Ints, left: Ints, right: Ints, roots: Ints, inputs: int) -> bool:
    parents = np.zeros(len(feature), np.int64)
    end = len(feature)
    for tree in range(len(roots) - 1, -1, -1):
        if not 0 <= roots[tree] < end:
            return False
        for node in range(roots[tree], end):
            if feature[node] < 0:
                continue
            if feature[node] >= inputs or not (node < left[node] < end and node < right[node] < end):
                return False
            parents[left[node]] += 1
            parents[right[node]] += 1
            if parents[left[node]] > 1 or parents[right[node]] > 1:
                return False
        end = roots[tree]
    return end == 0


@kernel
def _prune(nodes: Nodes, box: Floats, pruned: Nodes) -> tuple[int, int, float]:
    """Copy the splits that the box leaves open. Returns nodes, trees and the sum of the lone leaves."""
    feature, threshold, left, right, value, roots = nodes
    new_feature, new_threshold, new_left, new_right, new_value, new_roots = pruned
    size = trees = 0
    constant = 0.0
    for root in roots:
        start = at = size
        new_left[at] = root  # until a node is copied, this holds where it comes from
        size += 1
        while at < size:
            node = new_left[at]
            while feature[node] >= 0:
                if box[1, feature[node]] <= threshold[node]:
                    node = left[node]
                elif box[0, feature[node]] > threshold[node]:
                    node = right[node]
                else:
                    break
            new_feature[at], new_threshold[at], new_value[at] = feature[node], threshold[node], value[node]
            new_left[at] = new_right[at] = -1
            if feature[node] >= 0:
                new_left[at], new_right[at] = size, size + 1
                new_left[size], new_left[size + 1] = left[node], right[node]
                size += 2
            at += 1
        if size == start + 1:
            constant += new_value[start]
            size = start
        else:
            new_roots[trees] = start
            trees += 1
    return size, trees, constant
