"""The random forest engine."""
