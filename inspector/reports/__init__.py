"""Figures in, charts and pages out."""
