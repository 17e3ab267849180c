"""The neurosymbolic block: read (encoders), solve (gate) and write (decoder)."""
