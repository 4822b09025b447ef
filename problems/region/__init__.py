"""The feasible region: the polytope of the linear limits, and points inside it."""
