"""The browsers, which are slow to start, and the pages that many of them open."""
from contextlib import closing

import pytest

from support.browser import Chromium, Firefox
from support.page import GAME, STALLS, write_page


@pytest.fixture(scope="session")
def chromium():
    with closing(Chromium()) as browser:
        yield browser


@pytest.fixture(scope="module")
def firefox():
    """Only one file uses it."""
    with closing(Firefox()) as browser:
        yield browser


@pytest.fixture
def browser(request):
    """Whatever a test does, the page must log nothing and fetch nothing but itself."""
    chosen = request.getfixturevalue(getattr(request, "param", "chromium"))
    yield chosen
    assert chosen.console() == []
    assert [url for url in chosen.requests() if "/page.html?" not in url] == []


@pytest.fixture(scope="session")
def stalls_page(tmp_path_factory):
    return write_page(tmp_path_factory.mktemp("stalls"), "report", STALLS)


@pytest.fixture(scope="session")
def game_page(tmp_path_factory):
    return write_page(tmp_path_factory.mktemp("game"), "report", GAME)
