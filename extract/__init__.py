"""The torch forward pass that fills a run's cache. Starts no JAX backend."""
