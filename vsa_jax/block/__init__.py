"""The neurosymbolic block: it reads hidden states, solves, and writes. It knows no model."""
