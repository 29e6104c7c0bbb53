"""Our tables. A change here needs a migration; a test compares the two."""

from datetime import UTC, datetime

import sqlalchemy as sa

from inspector.core.fields import COUNTS, ESTIMATES, INTERVALS, RATES

# The newest migration. Knowing it saves loading Alembic when there is nothing to migrate.
REVISION = "0003"


class Instant(sa.TypeDecorator[datetime]):
    """An aware time, kept in UTC. SQLite would drop the offset without converting."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


metadata = sa.MetaData()

# Small facts that one run leaves for the next, such as the settings in force.
state = sa.Table(
    "state",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.JSON, nullable=False),
)

days = sa.Table(
    "days",
    metadata,
    sa.Column("day", sa.Date, primary_key=True),
    # What the source held when the day was stored.
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("labels", sa.BigInteger, nullable=False),
    sa.Column("first_time", Instant, nullable=False),
    sa.Column("last_time", Instant, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    # A digest of the settings that the day was cut with.
    sa.Column("settings", sa.Text, nullable=False),
    # What the source held when the day was last read.
    sa.Column("standing", sa.Text, nullable=False),
    sa.Column("source_rows", sa.BigInteger, nullable=False),
    sa.Column("source_labels", sa.BigInteger, nullable=False),
    sa.Column("read_at", Instant, nullable=False),
    # A digest of what the day's rows in shift_metrics were computed from.
    sa.Column("metrics_basis", sa.Text),
    # What the source has lost of each line, station and shift.
    sa.Column("losses", sa.JSON),
)

tallies = sa.Table(
    "tallies",
    metadata,
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("summary", sa.LargeBinary, nullable=False),
    sa.Column("counts", sa.LargeBinary, nullable=False),
)

scores = sa.Table(
    "scores",
    metadata,
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("line", sa.Text, primary_key=True),
    sa.Column("truth", sa.SmallInteger, primary_key=True),
    sa.Column("packed", sa.LargeBinary, nullable=False),
)

escapes = sa.Table(
    "escapes",
    metadata,
    sa.Column("day", sa.Date, nullable=False, index=True),
    sa.Column("time", Instant, nullable=False),
    *(
        sa.Column(name, sa.Text, nullable=False)
        for name in ("line", "shift", "batch", "unit", "model", "product", "defect_type", "truth_source")
    ),
    sa.Column("score", sa.Double),
    # The run that first saw this escape.
    sa.Column("confirmed_at", Instant, nullable=False),
    sa.Column("station", sa.Text, nullable=False, server_default=""),
    sa.Column("passed_on", sa.Text, nullable=False, server_default="first"),
    # Another station that rejected the unit.
    sa.Column("caught_by", sa.Text, nullable=False, server_default=""),
)

set_aside = sa.Table(
    "set_aside",
    metadata,
    sa.Column("day", sa.Date, index=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("line", "shift", "reason", "value")),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("station", sa.Text, nullable=False, server_default=""),
)

# The results of `truth_from`, a share of the serials in each part.
results = sa.Table(
    "results",
    metadata,
    sa.Column("part", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("packed", sa.LargeBinary, nullable=False),
)

# With `truth_from`: the inspections of each recent day, by a number that stands for the serial.
serials = sa.Table(
    "serials",
    metadata,
    sa.Column("day", sa.Date, primary_key=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("lowest", "highest")),
    sa.Column("packed", sa.LargeBinary, nullable=False),
)


def _metrics_table(name: str, *keys: str) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("day", sa.Date, primary_key=True),
        *(sa.Column(key, sa.Text, primary_key=True) for key in keys),
        sa.Column("starts_at", Instant, nullable=False),
        sa.Column("settles_at", Instant, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        *(sa.Column(count, sa.BigInteger, nullable=False) for count in (*COUNTS, "audited")),
        *(sa.Column(figure, sa.Double) for figure in (*RATES, *ESTIMATES, *INTERVALS)),
    )


# For Grafana and Power BI. We write them and never read them.
shift_metrics = _metrics_table("shift_metrics", "line", "shift")
station_metrics = _metrics_table("station_metrics", "line", "station", "shift")

alerts = sa.Table(
    "alerts",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("line", sa.Text),
    sa.Column("topic", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("onset", Instant, nullable=False),
    sa.Column("earliest_onset", Instant, nullable=False),
    sa.Column("detected", Instant, nullable=False),
    sa.Column("worsened", Instant),
    sa.Column("message", sa.Text, nullable=False),
    sa.Column("evidence", sa.JSON, nullable=False),
    # What was known when it opened. These never change.
    sa.Column("opened_at", Instant, nullable=False),
    sa.Column("first_message", sa.Text, nullable=False),
    sa.Column("first_evidence", sa.JSON, nullable=False),
    sa.Column("batches", sa.Integer),
    sa.Column("acknowledged_at", Instant),
    sa.Column("acknowledged_by", sa.Text),
    sa.Column("note", sa.Text),
    sa.Column("fixed_at", Instant),
    sa.Column("accepted_at", Instant),
    sa.Column("resolved", Instant),
    sa.Column("resolution", sa.Text),
    sa.Column("station", sa.Text),
)

# Who changed what, and when: alerts, acknowledgements, settings and rebuilds.
events = sa.Table(
    "events",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("at", Instant, nullable=False),
    sa.Column("who", sa.Text, nullable=False),
    sa.Column("what", sa.Text, nullable=False),
    sa.Column("alert_id", sa.Integer, index=True),
    sa.Column("before", sa.JSON),
    sa.Column("after", sa.JSON),
)

# What each channel has been told, and is still owed.
notices = sa.Table(
    "notices",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    # An alert's id, a nightly report's day, or the part of the job that failed.
    sa.Column("about", sa.Text, nullable=False),
    sa.Column("headline", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("created_at", Instant, nullable=False),
    sa.Column("sent_at", Instant),
    sa.Column("failed_tries", sa.Integer, nullable=False),
)

# One row for each run. What it did not get far enough to know is NULL.
runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("started_at", Instant, nullable=False),
    sa.Column("host", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("seconds", sa.Double),
    *(sa.Column(name, sa.BigInteger) for name in ("rows", "units", "days_read", "days_changed", "nightly_reports")),
    sa.Column("set_aside", sa.JSON),
    sa.Column("sent", sa.JSON),
    sa.Column("error", sa.Text),
)
