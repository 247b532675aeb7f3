"""Which columns matter to a machine, and how. Nothing here trains: docs/methods.md has the method."""

from rhulsv.models.explaining.leading import leading_columns

__all__ = ["leading_columns"]
