import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from inspector.core.resources import resource
from inspector.history import schema
from inspector.history.database import migrate, open_history
from tests.plant import simulate


@pytest.fixture(params=["sqlite", "postgresql"])
def history_url(request):
    return "sqlite:///history.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.mark.parametrize("migrated", [True, False])
def test_migrated_or_new_a_history_has_the_tables_that_the_code_expects(plant, history_url, migrated):
    plant.load(simulate(), history=history_url)
    if migrated:
        with plant.engine(history_url).begin() as connection:
            migrate(connection)
    plant.run()
    with open_history(plant.config) as history, history.writing() as connection:
        migrate(connection)
        assert MigrationContext.configure(connection).get_current_revision() == schema.REVISION
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    assert ScriptDirectory(str(resource("migrations"))).get_current_head() == schema.REVISION


def test_a_history_from_a_newer_release_is_refused_untouched(plant, history_url):
    plant.load(simulate(), history=history_url).run()
    plant.sql("UPDATE alembic_version SET version_num = '9999'", history_url)
    assert "newer release" in plant.load(simulate(days=5)).run(expect=1).stderr
    assert "newer release" in plant.cli("metrics", expect=1).stderr
    assert plant.sql("SELECT count(*) FROM days", history_url) == [(3,)]


def test_a_history_that_cannot_be_made_leaves_nothing_behind(plant, history_url):
    plant.sql("CREATE TABLE events (theirs TEXT)", history_url)
    assert "events" in plant.load(simulate(), history=history_url).run(expect=1).stderr
    with pytest.raises(Exception, match="days"):
        plant.sql("SELECT * FROM days", history_url)


def test_the_plain_table_holds_the_figures_of_the_command_after_late_truth_too(plant, history_url):
    rows = simulate(lines=("A", "B"), audit=0.3)
    plant.load(rows, history=history_url).run()
    plant.load(rows.assign(truth=rows["truth"].mask(rows.index < 150, rows["actual"]))).run()
    fields = ("line", "shift", "units", "fn", "recall", "recall_low", "roc_auc")
    table = plant.sql(f"SELECT {', '.join(fields)} FROM shift_metrics ORDER BY line, starts_at", history_url)
    for stored, listed in zip(table, plant.metrics(), strict=True):
        assert tuple(stored) == pytest.approx(tuple(listed[name] for name in fields))


def test_reading_commands_do_not_create_a_history(plant):
    assert "inspector run" in plant.load(simulate()).cli("metrics", expect=1).stderr
    assert not (plant.folder / "history.db").exists()


def test_the_source_is_never_written_to(plant):
    source = plant.load(simulate()).folder / "plant.db"
    before = source.read_bytes()
    plant.run()
    assert "`history`" in plant.configure(history="sqlite:///plant.db").run(expect=2).stderr
    assert source.read_bytes() == before
