"""Response surfaces and networks against printed results.

The mortar figures are from Li, Ho, Doh, Al Biajawi, Ma, Zhao and Liu, Buildings 15(5):733, 2025. The 8-18-1
weights are those printed in a study of a neural network for the strength of alkali-activated slag concrete.
"""

import numpy as np
import pytest

from mixopt.surrogates.catalogue import make_estimator
from mixopt.surrogates.explanation.sensitivity import connection_weights
from mixopt.surrogates.predictors.network import Network

# Steel slag and bottom ash, %; strength at 28 and 91 days; the networks' predictions of both.
RUNS = [
    [0.0, 0.0, 40.5, 46.0, 40.22, 45.99],
    [10.0, 0.0, 36.23, 48.0, 35.5, 48.48],
    [20.0, 0.0, 33.51, 46.47, 32.91, 45.96],
    [5.0, 5.0, 37.0, 46.5, 37.22, 46.52],
    [15.0, 5.0, 33.42, 42.5, 33.23, 42.18],
    [0.0, 10.0, 40.1, 48.05, 40.1, 48.16],
    [10.0, 10.0, 34.0, 42.0, 33.48, 41.65],
    [10.0, 10.0, 33.1, 41.0, 33.48, 41.65],
    [10.0, 10.0, 33.09, 41.0, 33.48, 41.65],
    [20.0, 10.0, 26.03, 31.21, 26.21, 31.91],
    [5.0, 15.0, 33.28, 41.32, 33.77, 41.33],
    [15.0, 15.0, 27.0, 35.5, 27.49, 36.04],
    [0.0, 20.0, 34.75, 42.5, 35.39, 42.56],
    [10.0, 20.0, 28.53, 36.14, 28.15, 36.19],
    [20.0, 20.0, 17.5, 25.5, 17.84, 25.77],
    [5.0, 0.0, 37.0, 49.5, 37.61, 48.93],
    [15.0, 0.0, 33.86, 47.48, 34.63, 48.08],
    [0.0, 5.0, 40.45, 46.9, 40.53, 44.31],
    [10.0, 5.0, 36.12, 46.0, 35.65, 45.93],
    [20.0, 5.0, 27.45, 33.06, 27.78, 33.41],
    [5.0, 10.0, 34.48, 45.8, 34.89, 45.9],
    [15.0, 10.0, 33.1, 38.9, 32.46, 37.58],
    [0.0, 15.0, 41.46, 49.94, 40.75, 49.68],
    [10.0, 15.0, 31.78, 41.0, 31.39, 40.74],
    [20.0, 15.0, 20.02, 26.58, 19.75, 26.4],
    [5.0, 20.0, 31.22, 38.79, 31.19, 38.78],
    [15.0, 20.0, 25.01, 34.8, 24.75, 34.81],
]
DESIGN, VALIDATION = np.split(np.array(RUNS), [15])

# Per hidden unit: two input weights, the bias and the output weight.
UNITS_28 = [
    [3.406467, 1.036207, -3.162054, -0.389848],
    [1.865839, -3.266022, -2.565921, -0.203334],
    [-0.915469, -5.15288, 2.650551, 0.28029],
    [-3.370223, 2.631419, -0.715249, 0.077058],
    [-0.274776, -4.361468, -2.19019, 0.265635],
    [5.534537, -2.099457, 5.049134, -0.2881],
]
UNITS_91 = [
    [0.458986, -0.671468, 0.724624, -1.349236],
    [-0.962446, -5.906356, 3.516505, 0.358537],
    [0.115735, -2.034227, -2.813185, 1.131827],
    [-3.825828, -6.036844, -0.680962, 0.322476],
    [2.44966, 0.624262, -2.559157, -0.449604],
    [4.579594, -2.347792, 1.811099, 0.242168],
]

# Per hidden unit: eight input weights and the output weight.
SLAG_NETWORK = [
    [-1.8511, 0.8766, -1.141, 0.9137, 2.46, -1.476, -0.7266, -3.0664, -0.9097],
    [-0.6448, 0.1432, 0.1632, -1.6898, 0.9515, 1.6783, 3.2782, -2.7635, 2.7061],
    [-1.6146, -0.3582, -1.5804, -0.6272, -1.2745, -0.9812, -0.7421, 1.7612, 0.6151],
    [0.1446, 3.5935, 0.7653, -0.4566, -0.8979, 1.3062, -2.2284, -0.7822, 0.0452],
    [-0.6419, -0.1221, -1.4158, 0.5753, -0.4139, -1.4396, -0.7465, 2.1107, -1.0167],
    [0.3351, -1.4531, 1.2932, -0.2918, -0.172, -1.0784, 1.7973, 1.5449, -0.7799],
    [3.0384, 1.6446, -0.7609, 0.26, 0.1781, 2.2642, -0.1741, -0.4512, 1.4077],
    [-1.324, -1.3103, -0.4978, 1.278, 2.3879, -0.1421, 0.7494, 1.1429, 0.8236],
    [-1.805, 1.95, -0.1177, -0.6343, -0.7684, 0.7537, -0.486, 1.0722, -1.3099],
    [2.4762, 2.9996, 0.0742, 3.8201, -3.2209, -0.822, -2.0616, 0.1564, -0.2059],
    [-2.0605, 0.1869, 2.0354, -1.2366, 0.7149, -4.0055, -1.1618, -3.8775, 0.2064],
    [-0.3204, 1.1023, 1.1954, -0.7342, -0.214, 1.582, 2.8409, -2.0052, -2.6165],
    [-2.3109, 0.0179, -0.4885, 1.6056, -1.0383, -1.1508, -1.6386, 1.5427, 1.5972],
    [-0.2757, -0.2649, -1.5025, 0.0528, 2.2245, -0.1155, -0.3543, -0.9056, -2.561],
    [1.5999, -4.4989, 0.0482, 0.2136, 3.0928, 1.6858, 1.7565, 2.8385, -0.6751],
    [1.1569, 1.2737, -0.6091, 1.098, 0.2416, 0.4434, -0.8414, -1.0749, -0.5621],
    [1.2311, 0.0584, -1.5809, -0.1763, 0.1173, 0.8585, -0.1815, -1.059, -1.3477],
    [0.0024, 1.314, 1.7374, 0.5, -0.0125, 0.4533, -0.8213, -0.0788, 0.7815],
]

SURFACES = {
    2: {
        "coded": [33.3294, -4.5533, -4.9467, -2.5729, -0.5076, -1.1926, -1.59, 0.975, -2.4817, 1.0967],
        "tests": [258.60, 0.5876, 0.6793],
        "fit": [0.9979, 0.9940, 0.9689],
        "precision": 62.14,
        "validation": [1.777, 1.390, 1.148],
    },
    3: {
        "coded": [41.5629, -5.1692, -6.0808, -4.2176, -1.9167, 0.5233, -0.1875, 4.2875, -3.2508, 0.1508],
        "tests": [123.48, 1.928, 0.3594],
        "fit": [0.9955, 0.9875, 0.9212],
        "precision": 38.02,
        "validation": [2.323, 1.942, 1.580],
    },
}
TERMS = ["1", "x1", "x2", "x1 * x2", "x1^2", "x2^2", "x1^2 * x2", "x1 * x2^2", "x1^3", "x2^3"]


def cubic(X, y):
    return make_estimator("cubic", 0).fit(X, y)


@pytest.mark.parametrize(("column", "expected"), SURFACES.items())
@pytest.mark.parametrize("with_cement", [False, True])
def test_cubic_surface_and_its_anova(column, expected, with_cement):
    def inputs(runs):  # cement makes the inputs sum to 100, which must change nothing
        return np.column_stack([runs[:, :2], 100 - runs[:, :2].sum(axis=1)][: 1 + with_cement])

    surface = cubic(inputs(DESIGN), DESIGN[:, column])
    anova = surface.anova()
    table, figures = anova.table.set_index("source"), anova.statistics
    coded = anova.coefficients.set_index("term").loc[TERMS, "coded"].tolist()
    assert coded == pytest.approx(expected["coded"], abs=1e-4)
    tests = [table.loc["model", "F"], *table.loc["lack of fit", ["F", "p"]]]
    assert tests == pytest.approx(expected["tests"], rel=3e-4)
    fit = [figures[name] for name in ("r2", "adjusted_r2", "predicted_r2")]
    assert fit == pytest.approx(expected["fit"], abs=1e-4)
    assert figures["adequate_precision"] == pytest.approx(expected["precision"], abs=0.01)
    assert anova.left_out == (("x3",) if with_cement else ())

    predicted = surface.predict(inputs(VALIDATION))
    error = predicted - VALIDATION[:, column]
    scores = [np.sqrt(np.mean(error**2)), np.abs(error).mean(), (error**2 / predicted).sum()]
    # These three are worked from the printed predictions, which are rounded.
    assert scores == pytest.approx(expected["validation"], abs=2e-3)


def test_optima_of_the_28_day_surface():
    grid = np.mgrid[0:201, 0:201].reshape(2, -1).T / 10
    strength = cubic(DESIGN[:, :2], DESIGN[:, 2]).predict(grid)
    assert strength.max() == pytest.approx(41.22, abs=0.005)
    assert grid[strength.argmax()].tolist() == [0, 3.8]
    assert grid[strength >= 35].sum(axis=1).max() == pytest.approx(19.6)


def test_the_cubic_keeps_every_term_when_any_one_mix_is_left_out():
    for mix in np.unique(DESIGN[:, :2], axis=0):
        rest = DESIGN[(DESIGN[:, :2] != mix).any(axis=1)]
        assert cubic(rest[:, :2], rest[:, 2]).anova().left_out == ()


@pytest.mark.parametrize(
    ("units", "bias", "low", "high", "column"),
    [(UNITS_28, 0.061474, 17.5, 41.46, 4), (UNITS_91, 1.440805, 25.5, 49.94, 5)],
)
def test_printed_networks_give_their_printed_predictions(units, bias, low, high, column):
    units, runs = np.array(units), np.array(RUNS)
    coded = Network((units[:, :2].T, units[:, 3:]), (units[:, 2], np.array([bias])), "tanh")
    network = coded.rescaled(np.full(2, 10.0), np.full(2, 10.0), (high + low) / 2, (high - low) / 2)
    assert network.predict(runs[:, :2]) == pytest.approx(runs[:, column], abs=0.0051)


def test_connection_weights_of_the_slag_network():
    units = np.array(SLAG_NETWORK)
    network = Network((units[:, :8].T, units[:, 8:]), (np.zeros(18), np.zeros(1)), "tanh")
    printed = [-11.0, -0.11, 26.5, -5.2, -35.6, 8.4, -5.1, 8.1]
    assert 100 * connection_weights(network) == pytest.approx(printed, abs=0.05)
