"""Fits a bridge, which carries a trained block over to another model."""
