"""The view "Ask" in a browser, with its routes."""

from datetime import UTC, datetime

import pytest
from browser import MARKUP
from selenium.webdriver import ActionChains, Keys

# Holds back the replies to requests that mention "slow", until `release` is called.
HOLD_BACK = """const original = fetch, gate = new Promise((resolve) => (window.release = resolve));
window.held = 0;
window.fetch = async (url, options) => {
  const reply = await original(url, options);
  if ((url + options.body).includes("slow")) { held++; await gate; }
  return reply;
};"""


def names(page, card):
    page.shown(f"#{card} li")
    return [link.text for link in page.all(f"#{card} .line > a")]


def experts(page, topic):
    return page.service.json("GET", f"/v1/experts?topic={topic}&k=8")["answerers"]


def retype(page, name, text):
    page.shown(f"[name={name}]").send_keys(Keys.CONTROL, "a", Keys.NULL, text, Keys.ENTER)


def post(page, id, **fields):
    row = {"id": id, "author": "visitor", "created_at": datetime.now(UTC).isoformat()} | fields
    return page.service.json("POST", "/v1/posts", row)


@pytest.fixture
def topic(page):
    return "stout" if "beer" in page.service.json("GET", "/v1/community")["name"] else "sourdough"


@pytest.fixture
def set_limits(page):
    changed = []

    def put(person, **limits):
        changed.append(f"/v1/limits/{person['id']}")
        page.service.json("PUT", changed[-1], limits)

    yield put
    for path in changed:
        page.service.json("PUT", path, {})


def test_both_lists_by_keyboard_without_the_asker_and_after_back(page, topic):
    page.open("#ask")
    page.shown("[name=q]")
    page.press(topic, Keys.ENTER)
    first = page.service.json("POST", "/v1/ask", {"title": topic})["answerers"][0]
    assert names(page, "answering")[0] == first["name"]
    assert names(page, "knowing") == [person["name"] for person in experts(page, topic)]
    page.shown("#knowing blockquote", experts(page, topic)[0]["evidence"][0]["posts"][0]["passage"][:20])

    page.press(Keys.TAB * 2, Keys.ENTER, Keys.TAB * 3, first["name"].lower())
    page.shown("[role=option]", f"id {first['id']}")
    page.press(Keys.DOWN, Keys.ENTER, Keys.ENTER)
    without_asker = names(page, "answering")
    assert first["name"] not in without_asker

    page.shown("#answering .line > a").send_keys(Keys.ENTER)
    page.shown("#people-view")
    page.driver.back()
    assert names(page, "answering") == without_asker
    assert page.shown(".more [role=combobox]").get_property("value") == first["name"]


def test_a_failed_or_overtaken_search_leaves_no_stale_list(page, topic):
    page.open(f"#ask?q={topic}")
    listed = names(page, "knowing")
    page.driver.execute_script("window.working = fetch; fetch = () => Promise.reject(new TypeError())")
    retype(page, "q", topic)
    for card in ("answering", "knowing"):
        page.shown(f"#{card} .problem", "askwho cannot be reached")
    assert not page.all(".rows li")
    page.driver.execute_script("fetch = working")
    page.shown("#knowing button", "Try again").click()
    assert names(page, "knowing") == listed

    page.driver.execute_script(HOLD_BACK)
    retype(page, "topic", f"slow {topic}")
    page.until(lambda: page.driver.execute_script("return held"))
    retype(page, "topic", "qwxzy")
    page.shown("#knowing .empty", "mentions 'qwxzy'")
    page.driver.execute_async_script("release(); setTimeout(arguments[0], 300)")
    assert not page.all("#knowing li")


def test_inviting_marks_and_undo(page, topic, set_limits):
    title = f"Zither {topic} {MARKUP}"
    post(page, "open/1", title=title, url="javascript:alert(1)", created_at="2020-01-01T00:00:00Z")
    chosen, away, leaver = experts(page, topic)[:3]
    set_limits(chosen, daily_cap=1)
    set_limits(away, away=[{"first": "2020-01-01"}])
    set_limits(leaver, opt_out=True)

    def asked():
        return [person["id"] for person in page.service.json("GET", "/v1/questions/open/1")["people"]]

    page.open("#ask")
    page.shown(".card > .picker input").send_keys("zither")
    page.shown("[role=option]", title).click()
    retype(page, "topic", topic)
    assert leaver["name"] not in names(page, "knowing")
    assert page.shown("#knowing .line", away["name"]).text.split("\n")[1:] == ["away"]

    invite = page.shown("#knowing .line", chosen["name"]).find_element("css selector", "button")
    ActionChains(page.driver).double_click(invite).perform()
    toast = page.shown(".toast", f"Invited {chosen['name']}")
    assert page.driver.execute_script(
        "return arguments[0].getBoundingClientRect().bottom < innerHeight", toast
    )
    assert "invited" in page.shown("#knowing .line", "full today: 1 of 1").text
    assert asked() == [chosen["id"]] and not page.all(".toast.bad")
    page.shown(".toast button", "Undo").click()
    page.gone("#knowing .line", "full today")
    assert asked() == []

    page.shown(".chosen [role=combobox]").send_keys(leaver["name"])
    page.shown("[role=option]")
    page.press(Keys.ESCAPE, Keys.ENTER)
    page.shown(".toast.bad", "Choose the person from the list")
    page.press(Keys.DOWN)
    page.shown("[role=option]", "opted out").click()
    page.press(Keys.ENTER)
    page.shown(".toast.bad", "because they have opted out")
    assert asked() == [] and not page.all("img, a[href^=javascript]")


def test_the_routes_refuse_bad_input_and_take_unknown_people(serve):
    with serve() as client:
        for query in ("experts", "experts?topic=qwxzy", "experts?topic=bread&k=0", "availability"):
            assert client.get(f"/v1/{query}").status_code == 422
        assert client.get("/v1/availability?person=a/b").json() == [
            {"id": "a/b", "today": 0, "daily_cap": 3, "away": False, "opted_out": False}
        ]
