"""Rules, phrasings, data sets and prompts. Imports neither JAX nor torch."""
