"""From the text of goals, limits and model inputs to expressions and compiled programs."""
