"""The results of `truth_from`, and the index of serials that they are joined by."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "results",
        sa.Column("part", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("packed", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "serials",
        sa.Column("day", sa.Date, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("lowest", "highest")),
        sa.Column("packed", sa.LargeBinary, nullable=False),
    )
