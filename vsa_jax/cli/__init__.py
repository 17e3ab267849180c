"""`python -m vsa_jax ask`, `serve` and `export`, and what all the commands share."""
