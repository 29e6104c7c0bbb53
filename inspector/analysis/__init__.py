"""Reads the history and works out figures, in three steps that each narrow the one before.

`Snapshot` is the whole history. `SliceTallies` is one slice of it, weighted by whole shifts. `SubjectTallies` splits a
slice by subject, such as line, and gives each subject's figures as typed values.
"""
