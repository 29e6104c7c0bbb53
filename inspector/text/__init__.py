"""Typed values in, words out: formats, labels, the messages of alerts, page paths and CSV."""
