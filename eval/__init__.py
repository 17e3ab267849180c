"""Scoring a trained block against the unaided model."""
