"""Fixtures that open the page of `prof report`, and ways to read what it shows."""

import pytest

from harness.browser import Browser


@pytest.fixture(scope="module")
def browser():
    with Browser() as one_for_all:
        yield one_for_all


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def report(browser, prof, out, tmp_path):
    """Opens the report of `out`. No page may throw an error, or ask for anything but itself."""
    path = tmp_path / "report.html"

    def open_report(*options, profile=out, fragment=""):
        prof("report", profile, *options, "-o", path)
        return browser.open(path, fragment)

    browser.errors(), browser.requests()
    yield open_report
    assert browser.errors() == []
    assert {url.partition("#")[0] for url in browser.requests()
            if not url.startswith(("data:", "about:"))} == {path.as_uri()}


def flats(page):
    return {row[-2]: row[0] for row in page.rows("#functions") if row[0] != "0"}


def tint(color):
    red, _, blue = color
    return "red" if red > blue + 20 else "blue" if blue > red + 20 else "grey"
