"""The rules: pure functions from a line's counts to findings."""
