"""Models that a block can sit in, and their files."""
