"""pymoo's own algorithms on a problem whose age is fixed."""

import pytest
from cases import concrete, problem
from checker import faults
from pymoo.algorithms.moo.cmopso import CMOPSO
from pymoo.algorithms.soo.nonconvex.cmaes import CMAES
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.algorithms.soo.nonconvex.nelder import NelderMead
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.optimize import minimize

import mixopt


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("algorithm", [PSO, DE, CMAES, NelderMead, CMOPSO])
def test_a_fixed_condition_stays_fixed(algorithm):
    stated = concrete(limits=["strength >= 25"], maximize=["strength"] if algorithm is CMOPSO else [])
    posed = mixopt.to_pymoo(problem(stated))
    found = minimize(posed, algorithm(), ("n_gen", 6), seed=1)
    assert (found.X[..., posed.names.index("age")] == 28).all()
    assert not faults(stated, posed.mixes(found.X))
