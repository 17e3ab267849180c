"""Keeps the released import path of `Problem`."""
