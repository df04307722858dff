"""From a formula and a data frame to the numbers that the solver needs."""
