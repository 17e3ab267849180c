"""The JAX host: a LLaMA's weights, forward pass and KV cache, on any mesh of devices."""
