"""The speed benchmark: ours against plain torch, each pair checked to compute the same."""
