"""What a mix is: materials, chemistry, formulas, standards and the feasible region."""
