"""Fixtures for tests that drive the page in Chromium. `conftest.py` makes them available."""

import shutil
from contextlib import contextmanager

import pytest
from headless import start_chromium
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait
from served import serving

import askwho

PHONE, DESKTOP = 390, 1200
MARKUP = "<img src=x onerror=\"document.title='broken'\">"
_FIND_SHOWN = """return [...document.querySelectorAll(arguments[0])]
    .filter((element) => element.checkVisibility() && element.innerText.includes(arguments[1]))"""


class Page:
    """The page of a running service. `driver` is Selenium's, and `service` is an HTTP client."""

    def __init__(self, driver, service):
        self.driver, self.service = driver, service

    def open(self, address="", width=PHONE):
        """Load the page afresh at an address such as `#people?id=27`."""
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.get("about:blank")
        self.driver.get(f"{self.service.base_url}/{address}")

    def until(self, condition, message=""):
        return WebDriverWait(self.driver, 15, 0.05).until(lambda _: condition(), message)

    def all(self, selector, text=""):
        """Return the visible elements that match and contain a text, without waiting."""
        return self.driver.execute_script(_FIND_SHOWN, selector, text)

    def shown(self, selector, text=""):
        """Wait for a visible element that contains a text, and check that nothing scrolls sideways."""
        found = self.until(lambda: self.all(selector, text), f"no {selector} with {text!r}")
        assert self.driver.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        return found[0]

    def gone(self, selector, text=""):
        self.until(lambda: not self.all(selector, text), f"still a {selector} with {text!r}")

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()


@contextmanager
def chromium():
    """Start a headless Chromium, and quit it on exit."""
    try:
        started = start_chromium()
    except FileNotFoundError as error:
        pytest.skip(str(error))
    with started:
        yield started


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="session")
def saved_beer(shared_data, tmp_path_factory):
    dump = shared_data / "formats" / "stackexchange" / "beer.stackexchange.com.7z"
    askwho.Router.fit(askwho.read(dump)).save(folder := tmp_path_factory.mktemp("saved") / "beer.index")
    return folder


@pytest.fixture(scope="module", params=["saved", "saved_beer"], ids=["simulated", "beer"])
def community_folder(request, tmp_path_factory):
    """A copy of each community's index, which the tests of one file share."""
    return shutil.copytree(request.getfixturevalue(request.param), tmp_path_factory.mktemp("page") / "index")


@pytest.fixture(scope="module")
def community_service(community_folder):
    with serving(community_folder, "--no-retraining") as service:
        yield service


@pytest.fixture
def page(browser, community_service):
    """The page on each community. The test fails if a script throws or breaks the security policy."""
    browser.get_log("browser")
    yield Page(browser, community_service)
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []
