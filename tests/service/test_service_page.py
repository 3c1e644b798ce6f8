"""The page's frame: the token, errors and navigation. Also the page that describes the API."""

import shutil

import pytest
from browser import Page
from selenium.webdriver import Keys
from served import serving


@pytest.fixture(scope="module")
def guarded_page(browser, saved, tmp_path_factory):
    folder = shutil.copytree(saved, tmp_path_factory.mktemp("guarded") / "bakers")
    with serving(folder, "--no-retraining", ASKWHO_TOKEN="sesame") as service:
        yield Page(browser, service)


def test_a_wrong_token_keeps_the_form_open_and_the_right_one_resumes(guarded_page):
    page = guarded_page
    page.open("#ask?q=sourdough")
    page.shown("#token")
    page.press("\u201csesame\u201d", Keys.ENTER)
    page.shown("#token .problem", "curly quote")
    page.press("barley", Keys.ENTER)
    page.gone("#token .problem", "curly quote")
    page.shown("#token .problem", "not right")
    assert page.driver.execute_script("return sessionStorage.length") == 0
    page.press("sesame", Keys.ENTER)
    page.shown("#answering li")
    page.shown("#community", "bakers")
    assert not page.all("#token") and page.driver.title == "Ask · bakers · askwho"

    page.driver.refresh()
    page.shown("#answering li")


def test_the_api_page_sends_a_request_under_the_content_security_policy(guarded_page):
    browser, service = guarded_page.driver, guarded_page.service

    def found(selector, text=""):
        return guarded_page.until(lambda: guarded_page.all(selector, text), f"no {selector} with {text!r}")[0]

    browser.get("about:blank")
    browser.get_log("browser")
    browser.get(f"{service.base_url}/docs")
    found("button", "Authorize").send_keys(Keys.ENTER)
    found(".auth-container input").send_keys("sesame", Keys.ENTER)
    found("button", "Close").send_keys(Keys.ENTER)
    for label in ("/community", "Try it out", "Execute"):
        found("button", label).send_keys(Keys.ENTER)
    found(".live-responses-table .response .response-col_status", "200")
    assert browser.get_log("browser") == []
