"""Stations, defects that were passed on a retest, and what each shift of a day has lost."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

COUNTS = ("units", "rejected", "verified", "tp", "fp", "fn", "tn", "audited")
FIGURES = (
    *("recall", "precision", "specificity", "fpr", "accuracy", "f1", "g_mean", "balanced_accuracy", "mcc", "kappa"),
    *("roc_auc", "average_precision", "reject_rate", "estimated_escapes", "escape_ppm"),
    *(f"{rate}_{end}" for rate in ("recall", "precision", "fpr", "roc_auc") for end in ("low", "high")),
)


def upgrade() -> None:
    for table, name, default in (
        ("escapes", "station", ""),
        ("escapes", "passed_on", "first"),
        ("escapes", "caught_by", ""),
        ("set_aside", "station", ""),
    ):
        op.add_column(table, sa.Column(name, sa.Text, nullable=False, server_default=default))
    op.add_column("alerts", sa.Column("station", sa.Text))
    op.add_column("days", sa.Column("losses", sa.JSON))
    op.create_table(
        "station_metrics",
        sa.Column("day", sa.Date, primary_key=True),
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("line", "station", "shift")),
        *(sa.Column(name, sa.DateTime(timezone=True), nullable=False) for name in ("starts_at", "settles_at")),
        sa.Column("status", sa.Text, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in COUNTS),
        *(sa.Column(name, sa.Double) for name in FIGURES),
    )
