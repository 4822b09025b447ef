"""The layout for shallow trees: every split is tested on 64 rows at once, one byte a row.

Each input is replaced by its rank among the thresholds on it, spread over as many byte columns as it needs. A
tree's leaves are numbered from the left, and a row's state is the leftmost leaf that it can still reach.
Splits come parents first; one that sends a row right moves its state past the split's left leaves.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mixopt.surrogates.arrays import Floats, Ints
from mixopt.surrogates.jit import kernel
from mixopt.surrogates.predictors.base import Nodes

LANES = 64  # rows
TEAM = 4  # trees that advance together, so that none waits for its own last comparison
MAX_LEAVES = 256
RANKS_PER_COLUMN = 255
# Leaf values come in tables of 16. A further table starts from the last leaf of the one before, and holds
# differences from it, so a row's value is the sum over tables at its leaf number clamped to each.
TABLE = 16


class Sweep:
    def __init__(self, nodes: Nodes, offset: float, leaves: Ints) -> None:
        features, thresholds, *_, roots = nodes
        self.offset = float(offset)
        place = np.zeros(len(features), np.int64)  # of each threshold, counted through all byte columns
        cuts, inputs, start, column = [np.empty(0)], [], 0, 0
        for feature in np.flatnonzero(np.bincount(features + 1)[1:]):
            splits = np.flatnonzero(features == feature)
            values, rank = np.unique(thresholds[splits], return_inverse=True)
            place[splits] = column * RANKS_PER_COLUMN + rank
            padded = np.full(1 << len(values).bit_length(), np.inf)
            padded[: len(values)] = values
            columns = -(-len(values) // RANKS_PER_COLUMN)
            cuts.append(padded)
            inputs.append((feature, start, len(padded), column, columns))
            start, column = start + len(padded), column + columns
        self.cuts, self.inputs = np.concatenate(cuts), np.array(inputs, np.int64).reshape(-1, 5)

        # Teams are trees of like size. The zeros that pad them are splits and leaves that change nothing.
        order = np.argsort(-leaves, kind="stable")
        self.sizes = np.maximum(leaves[order[::TEAM]] - 1, 1)  # splits in each team's largest tree
        self.columns = np.zeros((self.sizes.sum(), TEAM), np.uint32)
        self.splits = np.zeros((self.sizes.sum(), TEAM, 3), np.uint8)  # rank, first leaf, first on the right
        self.tables = np.zeros(((-(-self.sizes // (TABLE - 1))).sum(), TEAM, TABLE))
        _pack(nodes, roots[order], place, (self.sizes, self.columns, self.splits, self.tables))
        self._arrays = self.cuts, self.inputs, self.sizes, self.columns, self.splits, self.tables
        self._bytes = column * LANES
        self.cost = 0.04 + 0.000016 * self.columns.size

    def predict(self, X: Floats) -> Floats:
        out = np.empty(len(X))
        _sweep(X, self._arrays, self.offset, np.zeros(self._bytes, np.uint8), out)
        return out


@kernel
def _pack(nodes: Nodes, roots: Ints, place: Ints, packed: tuple[np.ndarray, ...]) -> None:
    sizes, columns, splits, tables = packed
    feature, _, left, right, value, _ = nodes
    waiting = np.empty((MAX_LEAVES, 2), np.int64)  # right children, with their parents' places in `splits`
    leaves = np.empty(MAX_LEAVES)
    first_split = first_table = 0
    for tree in range(len(roots)):
        node, member, split = roots[tree], tree % TEAM, first_split
        depth = count = 0
        while True:
            if feature[node] >= 0:
                columns[split, member] = place[node] // RANKS_PER_COLUMN * LANES
                splits[split, member, 0], splits[split, member, 1] = place[node] % RANKS_PER_COLUMN, count
                waiting[depth, 0], waiting[depth, 1] = right[node], split
                node, depth, split = left[node], depth + 1, split + 1
                continue
            leaves[count] = value[node]
            count += 1
            if depth == 0:
                break
            depth -= 1
            node = waiting[depth, 0]
            splits[waiting[depth, 1], member, 2] = count
        table = first_table
        for first in range(0, sizes[tree // TEAM], TABLE - 1):
            for slot in range(min(TABLE, count - first)):
                tables[table, member, slot] = leaves[first + slot] - (leaves[first] if first else 0.0)
            table += 1
        if member == TEAM - 1:
            first_split, first_table = first_split + sizes[tree // TEAM], table


@kernel
def _sweep(X: Floats, arrays: tuple[np.ndarray, ...], offset: float, ranks: np.ndarray, out: Floats) -> None:
    cuts, inputs, sizes, columns, splits, tables = arrays
    u = np.uint64  # unsigned indices spare numba's test for negative ones
    x, sums, found = np.zeros(LANES), np.empty(LANES), np.empty(LANES, np.uint64)
    for start in range(0, len(X), LANES):
        rows = min(LANES, len(X) - start)
        for i in range(len(inputs)):
            first = inputs[i, 1]
            for lane in range(rows):
                x[lane], found[lane] = X[u(start + lane), u(inputs[i, 0])], first
            step = u(inputs[i, 2] // 2)
            while step:  # binary searches side by side, without branches
                for lane in range(rows):
                    found[lane] += step * u(cuts[found[lane] + step - u(1)] < x[lane])
                step >>= u(1)
            for column in range(inputs[i, 4]):
                base, below = (inputs[i, 3] + column) * LANES, first + column * RANKS_PER_COLUMN
                for lane in range(rows):
                    ranks[u(base + lane)] = min(max(np.int64(found[lane]) - below, 0), RANKS_PER_COLUMN)
        _sum_trees(ranks, sizes, columns, splits, tables, sums)  # type: ignore[call-arg]
        for lane in range(rows):
            out[u(start + lane)] = offset + sums[lane]


_BYTE, _INT, _LONG, _DOUBLE = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.DoubleType()
_BYTES, _LONGS, _DOUBLES = ir.VectorType(_BYTE, LANES), ir.VectorType(_LONG, 8), ir.VectorType(_DOUBLE, 8)


@intrinsic
def _sum_trees(_: Any, ranks: Any, sizes: Any, columns: Any, splits: Any, tables: Any, sums: Any) -> Any:
    """Written as LLVM vector operations, since numba's loops would not keep the rows in registers.

    For each member of a team, it does this:

    for size in sizes:
        state = 0
        for column, (rank, first, right) in the next `size` splits:
            state = where((ranks[column] > rank) & (state == first), right, state)
        for table in the tree's tables:
            sums += table[minimum(state, 15)]
            state -= minimum(state, 15)
    """

    def generate(context: Any, b: Any, signature: Any, values: Any) -> Any:
        arrays = [context.make_array(t)(context, b, v) for t, v in zip(signature.args, values, strict=True)]
        ranks, sizes, columns, splits, tables, sums = (array.data for array in arrays)
        wide = "+avx512f" in context.codegen().magic_tuple()[2].split(",")
        totals = _RegisterSums(b, sums) if wide else _MemorySums(b, sums)
        next_split, next_table = cgutils.alloca_once_value(b, _LONG(0)), cgutils.alloca_once_value(b, tables)
        states = [cgutils.alloca_once(b, _BYTES) for _ in range(TEAM)]

        with cgutils.for_range(b, arrays[1].nitems) as team:
            size, begin = b.load(b.gep(sizes, [team.index])), b.load(next_split)
            b.store(b.add(begin, size), next_split)
            for state in states:
                b.store(_BYTES(None), state)
            with cgutils.for_range(b, b.load(next_split), start=begin) as step:
                for member, state in enumerate(states):
                    split = b.add(b.mul(step.index, _LONG(TEAM)), _LONG(member))
                    record = b.gep(splits, [b.mul(split, _LONG(3))])
                    rank, first, right = (_repeat(b, b.load(b.gep(record, [_LONG(k)]))) for k in range(3))
                    column = b.zext(b.load(b.gep(columns, [split])), _LONG)
                    above = b.icmp_unsigned(">", _load(b, ranks, column, _BYTES), rank)
                    moves = b.and_(above, b.icmp_unsigned("==", b.load(state), first))
                    b.store(b.select(moves, right, b.load(state)), state)
            with cgutils.for_range_slice(b, _LONG(0), size, _LONG(TABLE - 1)):
                for state in states:
                    leaf, last = b.load(state), _BYTES([TABLE - 1] * LANES)
                    slot = b.select(b.icmp_unsigned("<", leaf, last), leaf, last)
                    totals.add(b.load(next_table), slot)
                    b.store(b.sub(leaf, slot), state)
                    b.store(b.gep(b.load(next_table), [_LONG(TABLE)]), next_table)
        totals.finish()
        return context.get_dummy_value()

    return types.void(ranks, sizes, columns, splits, tables, sums), generate


class _MemorySums:
    """Leaf values looked up one row at a time, on any processor."""

    def __init__(self, b: Any, sums: Any) -> None:
        self.b, self.sums, self.slots = b, sums, cgutils.alloca_once(b, _BYTES)
        cgutils.memset(b, sums, _LONG(8 * LANES), 0)

    def add(self, table: Any, slots: Any) -> None:
        b = self.b
        b.store(slots, self.slots)
        with cgutils.for_range(b, _LONG(LANES // 8)) as group:
            for k in range(8):
                lane = b.add(b.mul(group.index, _LONG(8)), _LONG(k))
                slot, total = b.zext(_load(b, self.slots, lane, _BYTE), _LONG), b.gep(self.sums, [lane])
                b.store(b.fadd(b.load(total), b.load(b.gep(table, [slot]))), total)

    def finish(self) -> None:
        pass


class _RegisterSums:
    """The same sums, bit for bit, with AVX-512's lookup of eight rows in a table held in two registers."""

    def __init__(self, b: Any, sums: Any) -> None:
        self.b, self.sums = b, sums
        self.totals = [cgutils.alloca_once_value(b, _DOUBLES([0.0] * 8)) for _ in range(8)]
        kind = ir.FunctionType(_DOUBLES, [_DOUBLES, _LONGS, _DOUBLES])
        self.look_up = cgutils.get_or_insert_function(b.module, kind, "llvm.x86.avx512.vpermi2var.pd.512")

    def add(self, table: Any, slots: Any) -> None:
        b = self.b
        low, high = (_load(b, table, _LONG(at), _DOUBLES) for at in (0, 64))
        for k, total in enumerate(self.totals):
            # The lookup reads the low four bits of each 64, so this shift selects rows k, k + 8, ...
            index = b.lshr(b.bitcast(slots, _LONGS), _LONGS([8 * k] * 8))
            b.store(b.fadd(b.load(total), b.call(self.look_up, [low, index, high])), total)

    def finish(self) -> None:
        b = self.b
        for lane in range(LANES):
            total = b.extract_element(b.load(self.totals[lane % 8]), _INT(lane // 8))
            b.store(total, b.gep(self.sums, [_LONG(lane)]))


def _load(b: Any, pointer: Any, offset: Any, kind: Any) -> Any:
    """The value that starts `offset` bytes on, whatever its alignment."""
    address = b.gep(b.bitcast(pointer, _BYTE.as_pointer()), [offset])
    return b.load(b.bitcast(address, kind.as_pointer()), align=1)


def _repeat(b: Any, byte: Any) -> Any:
    one = b.insert_element(_BYTES(None), byte, _INT(0))
    return b.shuffle_vector(one, one, ir.VectorType(_INT, LANES)(None))
