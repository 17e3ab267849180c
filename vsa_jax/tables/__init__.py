"""Users' files in, examples out. Imports no JAX."""
