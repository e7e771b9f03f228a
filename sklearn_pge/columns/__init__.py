"""Detect the type of each column, and parse its values.

`save_standalone` and `to_python` copy this package. So it imports nothing else of ours, no two of
its modules define the same name, and it uses no `functools.cache`, which pickles by reference.
"""

from sklearn_pge.columns.reader import ColumnReader

__all__ = ["ColumnReader"]
