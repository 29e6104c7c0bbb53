"""Loads a slice of the history, weights it by whole shifts, and returns figures to commands, alerts and pages."""
