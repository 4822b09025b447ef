"""Which inputs and polynomial terms a table can tell apart."""

from collections import Counter
from itertools import combinations_with_replacement, islice

import numpy as np

from mixopt.surrogates.arrays import Floats, Ints, varies
from mixopt.surrogates.estimators.compiled import standardise

MAX_TERMS = 1000
NEARLY_CONSTANT = 1e-3  # variance of a unit-length blend of standardised inputs: a spread of 3%
ALIASED = 1e-3  # share of a term's length that earlier terms leave unexplained; less is rounding


def free_inputs(X: Floats) -> Ints:
    """Inputs that vary, less one from each set whose weighted sum is constant or nearly so.

    This is the slack-variable form of a mixture model. The input left out is the one that the others
    explain best; between equals, such as the levels of a category, it is the last.
    """
    varying = kept = np.flatnonzero(varies(X))
    scores = standardise(X)[0]
    correlation = scores.T @ scores / len(X)
    while len(kept) > 1:
        variances, blends = np.linalg.eigh(correlation[np.ix_(kept, kept)])
        if variances[0] > NEARLY_CONSTANT:
            break
        share = (blends[:, variances <= NEARLY_CONSTANT] ** 2).sum(axis=1)
        kept = np.delete(kept, np.flatnonzero(share > share.max() - 1e-9)[-1])
    runs = distinct_runs(X)
    if len(kept) < len(varying) and len(kept) >= runs - 1:  # the shortage of runs alone ties the inputs
        raise ValueError(f"{runs} distinct runs are too few for {len(varying)} inputs; use fewer inputs")
    return kept


def distinct_runs(X: Floats) -> int:
    return len(np.unique(X, axis=0))


def candidate_terms(X: Floats, inputs: Ints, degree: int) -> Ints:
    """Products of the inputs, lowest degree first, as `Polynomial.factors`.

    An input with k levels has no power above k - 1, and levels of one category are never multiplied.
    """
    levels = {i: len(np.unique(X[:, i])) for i in inputs}
    on = {i: X[:, i] == X[:, i].max() for i in inputs if levels[i] == 2}
    exclusive = {(i, j) for i in on for j in on if not (on[i] & on[j]).any()}
    possible = (
        term + (-1,) * (degree - size)
        for size in range(degree + 1)
        for term in combinations_with_replacement(inputs, size)
        if all(power < levels[i] for i, power in Counter(term).items())
        and not any((i, j) in exclusive for i in term for j in term)
    )
    terms = np.array(list(islice(possible, MAX_TERMS + 1)), dtype=np.int64)
    advice = "use a lower degree, fewer inputs or another model" if degree > 1 else "use fewer inputs"
    surface = f"a surface of degree {degree} in {len(inputs)} inputs"
    if len(terms) > MAX_TERMS:
        raise ValueError(f"{surface} has more than {MAX_TERMS} terms; {advice}")
    # Testing the same few recipes at many ages adds rows, but none that separate the recipes' own terms.
    for aside in (None, *inputs):
        needed = len(terms) if aside is None else int((terms != aside).all(axis=1).sum())
        runs = distinct_runs(X[:, inputs[inputs != aside]]) if needed > 1 else 1
        if runs < needed:
            where = "" if aside is None else f" without input {aside + 1}"
            raise ValueError(
                f"too few runs: {surface} has {needed} terms{where}, and there are {runs} distinct runs "
                f"to fit them; {advice}"
            )
    return terms


def estimable(design: Floats) -> Ints:
    """The columns that are not combinations of earlier ones."""
    columns = np.transpose(np.linalg.qr(design, mode="r"))  # the same angles in fewer dimensions
    basis = np.empty_like(columns)
    kept: list[int] = []
    for number, column in enumerate(columns):
        earlier, rest = basis[: len(kept)], column
        for _ in range(2):  # the second pass removes the first one's rounding error
            rest = rest - (earlier @ rest) @ earlier
        if np.linalg.norm(rest) > ALIASED * np.sqrt(len(design)):  # coded terms are of order 1
            basis[len(kept)] = rest / np.linalg.norm(rest)
            kept.append(number)
    return np.array(kept, dtype=np.int64)
