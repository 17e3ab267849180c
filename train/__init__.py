"""Fitting the encoder and decoder, and fine-tuning through the frozen model."""
