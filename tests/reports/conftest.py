from contextlib import ExitStack
from functools import cache

import pytest

from tests.plant import Plant
from tests.reports.plants import PLANTS


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """Gives one of PLANTS with its pages drawn. Tests must leave it as it is."""

    @cache
    def plant_named(name):
        rows, settings = PLANTS[name]
        plant = Plant(tmp_path_factory.mktemp("plant")).load(rows(), **settings)
        plant.run(report=True)
        plant.cli("report", "--out", plant.folder / "reports" / "slice.html")
        return plant

    return plant_named


def watched_tab(context, faults):
    tab = context.new_page()
    tab.on("request", lambda request: faults.append(request.url))
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("pageerror", lambda error: faults.append(error.message))
    tab.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    return tab


@pytest.fixture(scope="module")
def shared_tab(browser):
    """A tab and what it has asked for or logged. Opening a tab costs more than loading a page in it."""
    context, faults = browser.new_context(), []
    yield watched_tab(context, faults), faults
    context.close()


@pytest.fixture
def visit(browser, shared_tab):
    """Opens a page from disk, in place of the last. The test fails if any asks for another file, or logs an error."""
    (tab, faults), opened = shared_tab, []
    faults.clear()
    tab.set_viewport_size({"width": 1280, "height": 720})
    with ExitStack() as contexts:

        def open_page(path, now=None):
            page = tab
            if now:
                # A clock that has been set stays so for the whole context.
                page = watched_tab(contexts.enter_context(browser.new_context()), faults)
                page.clock.set_fixed_time(now)
            opened.append(path.as_uri())
            page.goto(opened[-1])
            return page

        yield open_page
    assert faults == opened
