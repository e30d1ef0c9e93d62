"""Circumgalactic absorbers: the Simba tables, a simulated stand-in, and spectra."""
