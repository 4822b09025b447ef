"""The layout for deep trees: many rows descend one tree together, so that their memory loads overlap."""

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.jit import kernel
from mixopt.surrogates.predictors.base import Nodes

BLOCK = 256  # rows
_NODE = np.dtype([("threshold", np.float64), ("feature", np.uint32), ("left", np.uint32)])


class Walk:
    """Sixteen bytes a node. Siblings are adjacent, and a leaf has left == 0 and its value as threshold."""

    def __init__(self, nodes: Nodes, offset: float) -> None:
        self.table, self.roots, self.offset = np.zeros(len(nodes[0]), _NODE), nodes[-1], float(offset)
        _pack(nodes, self.table)
        depth = np.log2(len(self.table) / max(len(self.roots), 1) + 1)
        self.cost = 0.01 + 0.0008 * len(self.roots) * float(depth)

    def predict(self, X: Floats) -> Floats:
        out = np.full(len(X), self.offset)
        _walk(X.reshape(-1), X.shape[1], self.table, self.roots, out)
        return out


@kernel
def _pack(nodes: Nodes, table: np.ndarray) -> None:
    feature, threshold, left, right, value, roots = nodes
    source = np.empty(len(feature), np.int64)
    for root in roots:
        source[root] = at = root
        size = root + 1
        while at < size:
            node = source[at]
            if feature[node] < 0:
                table[at].threshold = value[node]
            else:
                table[at].threshold, table[at].feature, table[at].left = threshold[node], feature[node], size
                source[size], source[size + 1] = left[node], right[node]
                size += 2
            at += 1


@kernel
def _walk(X: Floats, inputs: int, table: np.ndarray, roots: Ints, out: Floats) -> None:
    # Unsigned indices spare numba's test for negative ones.
    u = np.uint64
    at = np.empty(BLOCK, np.uint64)
    rows = np.empty(BLOCK, np.uint64)
    leaf = np.empty(BLOCK)
    for start in range(0, len(out), BLOCK):
        count = min(BLOCK, len(out) - start)
        block = X[start * inputs :]
        for root in roots:
            for i in range(count):
                at[i], rows[i] = root, i
            moving = u(count)
            while moving:
                kept = u(0)
                for j in range(moving):
                    row, node = rows[j], table[at[j]]
                    left, threshold = node.left, node.threshold
                    leaf[row] = threshold
                    at[kept] = left + u(block[row * u(inputs) + node.feature] > threshold)
                    rows[kept] = row
                    kept += u(left != 0)  # rows at a leaf drop out, without a branch
                moving = kept
            for i in range(count):
                out[u(start + i)] += leaf[i]
