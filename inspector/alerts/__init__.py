"""The life of the stored alerts: opened and ended by findings, acknowledged by users."""
