"""Figures that the views are built from."""
