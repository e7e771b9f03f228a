"""Fit each step once in a fold, however many candidates have it."""
