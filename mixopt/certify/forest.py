"""Tree ensembles over boxes: the kernel that bounds them, trims the boxes and splits them."""

from collections.abc import Sequence

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.jit import kernel
from mixopt.surrogates.predictors.trees import TreeEnsemble

MAX_LEVELS = 64
MAX_CELLS = 4  # after this many, the caller gets to raise its demands
SLACK = 1e-9  # given to every row, so that rounding errors never cut a point off


class Forest:
    """Ensembles on the same columns. Their thresholds cut each column into slots, numbered across all columns."""

    def __init__(self, ensembles: Sequence[TreeEnsemble], steps: Floats) -> None:
        shifts = np.cumsum([0, *(len(each.feature) for each in ensembles)])

        def joined(name: str, dtype: type, shifted: bool = False) -> np.ndarray:
            parts = [getattr(each, name) + shifted * shifts[k] for k, each in enumerate(ensembles)]
            return np.concatenate([np.empty(0), *parts]).astype(dtype)

        column, threshold = joined("feature", np.int64), joined("threshold", float)
        slot, starts = np.zeros(len(column), np.int64), [0]
        begins: list = []
        ends: list = []
        for j, step in enumerate(steps):
            own = column == j
            cuts, rank = np.unique(on_steps(threshold[own], step), return_inverse=True)
            slot[own] = starts[-1] + rank
            begins += [[-np.inf], on_steps(cuts + 1.5 * step, step) if step else np.nextafter(cuts, np.inf)]
            ends += [cuts, [np.inf]]
            starts.append(starts[-1] + len(cuts) + 1)
        children = joined("left", np.int64, True), joined("right", np.int64, True)
        self._arrays = (
            np.column_stack([column, slot, *children]).astype(np.int32),
            joined("value", float),
            joined("roots", np.int32, True),
            np.cumsum([0, *(len(each.roots) for each in ensembles)]),
            np.array([each.offset for each in ensembles], dtype=float),
            np.array([np.concatenate(begins), np.concatenate(ends)]),
            np.array(starts),
        )

    def explore(
        self, box: Floats, A: Floats, b: Floats, needs: Floats, is_goal: bool, budget: int
    ) -> tuple[Floats, Floats, np.ndarray, int]:
        """Search the box, (2, columns), depth first for points with A @ x <= b where each ensemble reaches its need.

        Returns the boxes that may still hold such points, a bound on the first ensemble in each, whether each is
        a cell, and the boxes visited, about `budget` at most. All over a cell the needs are met, and with
        `is_goal` the first ensemble is constant.
        """
        room = MAX_LEVELS + MAX_CELLS + 2
        boxes, bounds, cells = np.empty((room, *box.shape)), np.empty(room), np.zeros(room, dtype=bool)
        count, visited = _explore(*self._arrays, box, A, b, needs, is_goal, budget, boxes, bounds, cells)
        return boxes[:count], bounds[:count], cells[:count], visited


def on_steps(values: Floats, step: float) -> Floats:
    """The greatest multiples of the step that are not above the values, as the very floats that a mix holds."""
    if not step:
        return values
    count = np.rint(values / step)
    return np.round((count - (np.round(count * step, 10) > values)) * step, 10)


@kernel
def _tighten(box: Floats, A: Floats, b: Floats) -> bool:
    """Shrink the box to what each row allows. False if nothing is left."""
    for _ in range(3):
        shrunk = False
        for i in range(A.shape[0]):
            room = b[i] + SLACK
            for j in range(A.shape[1]):
                room -= A[i, j] * (box[0, j] if A[i, j] > 0 else box[1, j])
            if room < 0:
                return False
            for j in range(A.shape[1]):
                if abs(A[i, j]) * (box[1, j] - box[0, j]) > room:
                    shrunk = True
                    if A[i, j] > 0:
                        box[1, j] = box[0, j] + room / A[i, j]
                    else:
                        box[0, j] = box[1, j] + room / A[i, j]
        if not shrunk:
            break
    return True


@kernel(inline="always")
def _slot_of(value: float, ends: Floats, low: int, high: int) -> int:
    while low < high:
        middle = (low + high) // 2
        if value <= ends[middle]:
            high = middle
        else:
            low = middle + 1
    return low


@kernel(inline="always")
def _descend(nodes: Ints, span: Ints, node: int) -> int:
    """The first leaf, or split that cuts the box, at or below the node."""
    while nodes[node, 0] >= 0:
        if span[1, nodes[node, 0]] <= nodes[node, 1]:
            node = nodes[node, 2]
        elif span[0, nodes[node, 0]] > nodes[node, 1]:
            node = nodes[node, 3]
        else:
            break
    return node


@kernel
def _profile(
    nodes: Ints,
    value: Floats,
    span: Ints,
    trees: Ints,
    still_open: Ints,
    rises: Floats,
    blame: Floats,
    stack: Ints,
) -> tuple[int, float, float, float]:
    """Bound each tree by a step at its first split that cuts the box, from the best leaf on either side.

    The steps of one column add up in `rises` and mostly cancel, which the trees' best leaves alone never would.
    `blame` gathers at each split how much the bound would gain from deciding it. Returns the count of trees that
    the box leaves open, the sum of the others, and of the open ones the steps' left sides and the worst leaves.
    """
    count, settled, base, floor = 0, 0.0, 0.0, 0.0
    for t in range(len(trees)):
        root = _descend(nodes, span, trees[t])
        if nodes[root, 0] < 0:
            settled += value[root]
            continue
        still_open[count] = root
        count += 1
        rise, worst, cut = 0.0, np.inf, nodes[root, 1]
        for side in range(2):
            child = _descend(nodes, span, nodes[root, 2 + side])
            most = least = value[child]
            if nodes[child, 0] >= 0:
                most, least, depth = -np.inf, np.inf, 2
                stack[0], stack[1] = nodes[child, 2], nodes[child, 3]
                while depth:
                    depth -= 1
                    node = _descend(nodes, span, stack[depth])
                    if nodes[node, 0] < 0:
                        most, least = max(most, value[node]), min(least, value[node])
                    else:
                        stack[depth], stack[depth + 1] = nodes[node, 2], nodes[node, 3]
                        depth += 2
                blame[cut] += most - least
                blame[nodes[child, 1]] += most - least
            worst, rise = min(worst, least), most - rise
            base += most if side == 0 else 0.0
        floor += worst
        rises[cut] += rise
        blame[cut] += 0.05 * abs(rise) + 1e-100
    return count, settled, base, floor


@kernel
def _explore(
    nodes: Ints,
    value: Floats,
    roots: Ints,
    first_tree: Ints,
    offsets: Floats,
    edges: Floats,
    starts: Ints,
    start: Floats,
    A: Floats,
    b: Floats,
    needs: Floats,
    is_goal: bool,
    budget: int,
    boxes: Floats,
    bounds: Floats,
    cells: np.ndarray,
) -> tuple[int, int]:
    columns, ensembles, room = start.shape[1], len(needs), len(bounds)
    # Each level of the search keeps the trees that are still open there, and the sum of the others.
    trees = np.empty((MAX_LEVELS + 2, len(roots)), np.int32)
    counts, sums = np.empty((MAX_LEVELS + 2, ensembles), np.int64), np.empty((MAX_LEVELS + 2, ensembles))
    for t in range(len(roots)):
        trees[0, t] = roots[t]
    for k in range(ensembles):
        counts[0, k], sums[0, k] = first_tree[k + 1] - first_tree[k], offsets[k]
    heights, blames = np.empty((ensembles, starts[-1])), np.empty((ensembles, starts[-1]))
    span, kept = np.empty((2, columns), np.int64), np.empty((2, columns), np.int64)
    peaks, levels = np.empty((ensembles, columns)), np.empty(room, np.int64)
    stack, ends = np.empty(len(value) + 2, np.int32), edges[1]

    # Waiting boxes fill `boxes` from the front, and cells from the back.
    for j in range(columns):
        boxes[0, 0, j], boxes[0, 1, j] = start[0, j], start[1, j]
    bounds[0], levels[0], waiting, found, visited = np.inf, 0, 1, 0, 0
    while waiting and visited < budget and found < MAX_CELLS and levels[waiting - 1] < MAX_LEVELS:
        waiting -= 1
        visited += 1
        box, level = boxes[waiting], levels[waiting]
        alive = _tighten(box, A, b)
        for j in range(columns):
            for end in range(2):
                span[end, j] = kept[end, j] = _slot_of(box[end, j], ends, starts[j], starts[j + 1] - 1)
        chosen, tightest = -1, np.inf
        for k in range(ensembles):
            if not alive:
                break
            height, blame, first = heights[k], blames[k], first_tree[k]
            for j in range(columns):
                for s in range(span[0, j], span[1, j] + 1):
                    height[s] = blame[s] = 0.0
            own = trees[level, first : first + counts[level, k]]
            count, settled, bound, floor = _profile(
                nodes, value, span, own, trees[level + 1, first:], height, blame, stack
            )
            counts[level + 1, k], sums[level + 1, k] = count, sums[level, k] + settled
            bound, floor = bound + sums[level + 1, k], floor + sums[level + 1, k]
            for j in range(columns):
                reached = peak = 0.0
                for s in range(span[0, j], span[1, j] + 1):
                    peak = max(peak, reached)
                    height[s], reached = reached, reached + height[s]
                peaks[k, j] = peak
                bound += peak
            spare = bound - needs[k]
            alive = spare >= 0
            if k == 0:
                bounds[waiting] = min(bounds[waiting], bound)
            for j in range(columns):  # slots that lie too far below their column's peak cannot reach the need
                while kept[0, j] <= kept[1, j] and peaks[k, j] - height[kept[0, j]] > spare:
                    kept[0, j] += 1
                while kept[0, j] <= kept[1, j] and peaks[k, j] - height[kept[1, j]] > spare:
                    kept[1, j] -= 1
                alive &= kept[0, j] <= kept[1, j]
            if count and (floor < needs[k] or (is_goal and k == 0)):
                share = min(spare / (bound - floor + 1e-100), 2.0)
                if share < tightest:
                    chosen, tightest = k, share
        if not alive:
            continue
        for j in range(columns):
            box[0, j], box[1, j] = max(box[0, j], edges[0, kept[0, j]]), min(box[1, j], ends[kept[1, j]])
            alive &= box[0, j] <= box[1, j]
        if not alive:
            continue

        column, most = -1, 0.0
        for j in range(columns if chosen >= 0 else 0):
            total = 0.0
            for s in range(kept[0, j], kept[1, j]):
                total += blames[chosen, s]
            if total > most:
                column, most = j, total
        levels[waiting] = level + 1
        if chosen >= 0 and column < 0:  # trimming has decided every split: look again
            waiting += 1
            continue
        found += chosen < 0
        copy = room - found if chosen < 0 else waiting + 1
        bounds[copy], levels[copy] = bounds[waiting], level + 1
        for j in range(columns):
            boxes[copy, 0, j], boxes[copy, 1, j] = box[0, j], box[1, j]
        if chosen < 0:
            continue
        cut, total = kept[0, column], blames[chosen, kept[0, column]]
        while total < most / 2:
            cut += 1
            total += blames[chosen, cut]
        peak_is_left = False
        for s in range(kept[0, column], cut + 1):
            peak_is_left |= heights[chosen, s] == peaks[chosen, column]
        boxes[waiting + peak_is_left, 1, column] = ends[cut]
        boxes[copy - peak_is_left, 0, column] = edges[0, cut + 1]
        waiting += 2

    for i in range(found):
        source = room - found + i
        bounds[waiting + i], cells[waiting + i] = bounds[source], True
        for j in range(columns):
            boxes[waiting + i, 0, j], boxes[waiting + i, 1, j] = boxes[source, 0, j], boxes[source, 1, j]
    return waiting + found, visited
