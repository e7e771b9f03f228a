"""What a search hands back: one winner or an ensemble, with their final fits."""

from sklearn_pge.selection.base import Selected, Selection
from sklearn_pge.selection.ensemble import Ensemble
from sklearn_pge.selection.winner import Winner

__all__ = ["Ensemble", "Selected", "Selection", "Winner"]
