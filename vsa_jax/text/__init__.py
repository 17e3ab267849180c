"""Messages, chat templates and tokens. Imports no JAX."""
