"""The one decoding loop, its samplers, and a host joined with a block."""
