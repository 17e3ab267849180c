"""The neurosymbolic block, in NumPy: it reads states, solves, and writes. It knows no model."""
