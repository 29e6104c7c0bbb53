"""Takes back the nightly reports that a run with its clock ahead drew, so that each is drawn and sent in its time."""

from contextlib import suppress

from inspector.config import Config
from inspector.core.errors import InspectorError
from inspector.delivery.compose import about_report
from inspector.history import nightly_log
from inspector.history.database import History
from inspector.history.notices import delete_notices_about
from inspector.text.paths import nightly_path

_FOLDER = "withdrawn"


def withdraw_premature_reports(history: History, config: Config) -> None:
    """Moves them aside. They are not deleted: on an idle line, a clock set back looks like one that had been ahead."""
    with history.reading() as connection:
        days = nightly_log.premature_days(connection)
    if not days:
        return
    aside = config.report_folder / _FOLDER
    try:
        aside.mkdir(parents=True, exist_ok=True)
        for day in days:
            report = config.report_folder / nightly_path(day)
            with suppress(FileNotFoundError):
                report.replace(aside / report.name)
    except OSError as error:
        raise InspectorError(
            f"Cannot write to {aside}: {error.strerror}. Check `reports.folder` and its permissions."
        ) from None
    with history.writing() as connection:
        delete_notices_about(connection, [about_report(day) for day in days])
        nightly_log.forget_premature(connection)
