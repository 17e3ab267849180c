"""Strict parsers of copied operands: each understands all of a text in one way, or declines."""
