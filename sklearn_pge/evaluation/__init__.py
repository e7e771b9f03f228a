"""Folds, shared steps, racing, worker processes and the checkpoint. Sees only Pipelines."""
