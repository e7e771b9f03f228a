"""Store each fold as it finishes, and resume a search from what is stored."""

from sklearn_pge.checkpoint.identity import Call
from sklearn_pge.checkpoint.journal import CheckpointError
from sklearn_pge.checkpoint.opening import open_journal
from sklearn_pge.checkpoint.resume import Checkpoint

__all__ = ["Call", "Checkpoint", "CheckpointError", "open_journal"]
