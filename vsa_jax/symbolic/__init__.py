"""Rules and expressions, their exact values, and how a value is written. Imports no JAX."""
