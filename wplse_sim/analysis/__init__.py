"""The work behind `wplse fit`: one data file in, coefficients, tests, fitted values and a figure out."""
