"""The rules: pure functions from a record of counts to findings."""
