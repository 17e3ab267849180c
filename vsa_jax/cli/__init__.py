"""`python -m vsa_jax ask` and `export`, and what all the commands share."""
