"""Finds the files that ship with the package."""

from pathlib import Path


def resource(name: str) -> Path:
    """A wheel holds templates, migrations and the example config inside the package; a checkout, beside it."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).exists() else package.parent / name
