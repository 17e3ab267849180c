"""Files on disk: models, run folders, caches and checkpoints. Only `checkpoint` needs JAX."""
