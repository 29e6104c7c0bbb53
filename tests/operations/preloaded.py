"""Loads what a run would load on first use, so that each process forked from this one need not."""

import adbc_driver_sqlite.dbapi  # noqa: F401
import apprise
import psycopg  # noqa: F401

import inspector.reports.dashboard  # noqa: F401
import tests.operations.victim  # noqa: F401

# The first address that Apprise parses loads all of its plugins. Nothing is sent.
apprise.Apprise.instantiate("json://127.0.0.1")
