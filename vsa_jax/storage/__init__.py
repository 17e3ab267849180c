"""Run folders, caches, checkpoints and unfinished work."""
