"""The torch host: any decoder-only transformers model, reached through hooks on its layers."""
