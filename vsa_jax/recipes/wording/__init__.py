"""The phrasings and the noise that the recipes word their examples with."""
