import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait
from served import serving

FIND_SHOWN = """return [...document.querySelectorAll(arguments[0])]
    .find((element) => element.offsetParent && element.innerText.includes(arguments[1]))"""
MARKUP = "<img src=x onerror=\"document.title='broken'\">"


@pytest.fixture
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    off = "gpu", "quic", "background-networking", "component-update", "sync"
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in ["headless", "no-first-run", *(f"disable-{part}" for part in off), *["no-sandbox"] * is_root]:
        options.add_argument(f"--{flag}")
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": {"width": 360, "height": 740}})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


def test_the_page_by_keyboard_on_a_phone(browser, folder, new_question):
    def shown(selector, text=""):
        def matching(_):
            return browser.execute_script(FIND_SHOWN, selector, text)

        found = WebDriverWait(browser, 20, 0.05).until(matching, f"no {selector} with {text!r}")
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
        return found

    def press(*keys):
        ActionChains(browser).send_keys(*keys).perform()

    with serving(folder, "--no-retraining", ASKWHO_TOKEN="sesame") as service:
        service.headers["Authorization"] = "Bearer sesame"
        for id, url in (("safe", "https://forum.example/1"), ("unsafe", "javascript:alert(1)")):
            service.json("POST", "/v1/posts", new_question(id=id, title=f"Zither tuning {MARKUP}", url=url))
            service.json("POST", "/v1/posts", new_question(parent_id=id, author="a/b", author_name=MARKUP))
        service.json("POST", "/v1/posts", new_question(title=MARKUP, url="javascript:alert(1)"))

        browser.get(str(service.base_url))
        press("Zither tuning", Keys.ENTER)
        shown("#token")
        press("sesame", Keys.ENTER, Keys.ENTER)
        first = shown("#answerers > li", f"answered “Zither tuning {MARKUP}")
        links = [link.get_attribute("href") for link in first.find_elements("css selector", "li li a")]
        assert links == ["https://forum.example/1"]

        first.find_element("css selector", "a").send_keys(Keys.ENTER)
        shown("#person-name", MARKUP)
        press(Keys.TAB * 3, "7", Keys.TAB, "Cycling, pets", Keys.ENTER)
        shown("#saved", "Saved")
        limits = service.json("GET", "/v1/limits/a/b")
        assert (limits["daily_cap"], limits["muted_tags"]) == (7, ["cycling", "pets"])

        shown("nav a", "Open questions").send_keys(Keys.ENTER)
        shown("#question-list button", "Pass on").send_keys(Keys.ENTER)
        shown("#question-list", "passed")
        assert len(service.json("GET", "/v1/questions")["questions"][0]["people"]) == 4

        shown("nav a", "Load").send_keys(Keys.ENTER)
        shown("#loads", " of 3")
        shown("#topics table")
        assert browser.title == "askwho" and not browser.find_elements(
            "css selector", "img, a[href^=javascript]"
        )
        assert all("401" in entry["message"] for entry in browser.get_log("browser"))


def test_the_api_page_sends_a_request_under_the_content_security_policy(browser, folder):
    def shown(selector, text=""):
        return WebDriverWait(browser, 30, 0.05).until(
            lambda _: browser.execute_script(FIND_SHOWN, selector, text), f"no {selector} with {text!r}"
        )

    with serving(folder, "--no-retraining", ASKWHO_TOKEN="sesame") as service:
        browser.get(f"{service.base_url}/docs")
        shown("button", "Authorize").send_keys(Keys.ENTER)
        shown(".auth-container input").send_keys("sesame", Keys.ENTER)
        shown("button", "Close").send_keys(Keys.ENTER)
        for label in ("load", "Try it out", "Execute"):
            shown("button", label).send_keys(Keys.ENTER)
        shown(".live-responses-table .response .response-col_status", "200")
        assert browser.get_log("browser") == []
