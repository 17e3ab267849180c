"""The tables of the README and the manual, made from the files in docs/results."""
