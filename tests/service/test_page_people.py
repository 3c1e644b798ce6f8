from datetime import UTC, datetime

import pytest
from browser import MARKUP
from selenium.webdriver import Keys

# Holds back the replies whose address contains a text, until `release()` is called.
HOLD_REPLIES = """const [text, fetchNow] = [arguments[0], fetch];
    const released = new Promise((resolve) => (window.release = resolve));
    window.fetch = async (address, options) => {
        const reply = await fetchNow(address, options);
        if (!address.includes(text)) return reply;
        window.isHeld = true;
        await released;
        setTimeout(() => (window.isDelivered = true), 100);
        return reply;
    }"""


@pytest.fixture
def people(page):
    """Two people who have answered. Their limits and the roster are cleared afterwards."""
    found = page.service.post("/v1/ask", json={"title": "yeast", "k": 2}).json()["answerers"]
    yield found
    for person in found:
        page.service.put(f"/v1/limits/{person['id']}", json={})
    page.service.put("/v1/roster", json=[])


def limits(page, person):
    return page.service.get(f"/v1/limits/{person['id']}").json()


def field(page, name):
    return page.shown(f"[name={name}]")


def click(page, selector, text=""):
    """Close the toasts, which may cover the control, and click it."""
    page.driver.execute_script("document.getElementById('toasts').replaceChildren()")
    page.shown(selector, text).click()


def pick(page, selector, person):
    page.shown(f"{selector} [role=combobox]").send_keys(person["name"].lower())
    page.shown("[role=option]", f"id {person['id']}").click()


def test_a_saved_cap_keeps_what_another_moderator_changed_meanwhile(page, people):
    person = people[0]
    page.open("#people")
    pick(page, "#people-view > .card", person)
    page.shown("#profile", person["name"])
    page.service.patch(f"/v1/limits/{person['id']}", json={"opt_out": True, "add_muted_tags": ["theirs"]})
    field(page, "muted_tags").send_keys("mine")
    field(page, "daily_cap").send_keys("2", Keys.ENTER)
    page.shown(".badge", "Never asked")
    expected = {"daily_cap": 2, "opt_out": True, "away": [], "muted_tags": ["mine", "theirs"]}
    assert limits(page, person) == expected
    assert field(page, "opt_out").is_selected()

    page.shown(".toast button", "Undo").click()
    page.gone(".toast")
    assert limits(page, person) == expected | {"daily_cap": None, "muted_tags": ["theirs"]}


def test_a_slow_reply_does_not_fill_the_next_persons_form(page, people):
    slow, other = people
    page.service.put(f"/v1/limits/{slow['id']}", json={"daily_cap": 7, "opt_out": True})
    page.open("#people")
    page.driver.execute_script(HOLD_REPLIES, f"limits/{slow['id']}")
    pick(page, "#people-view > .card", slow)
    page.until(lambda: page.driver.execute_script("return window.isHeld"))
    pick(page, "#people-view > .card", other)
    page.shown("#profile", other["name"])
    page.driver.execute_script("release()")
    page.until(lambda: page.driver.execute_script("return window.isDelivered"))
    assert len(page.all("#limits")) == 1
    assert field(page, "daily_cap").get_property("value") == ""
    assert not field(page, "opt_out").is_selected()


def test_away_days_are_said_to_be_utc_and_can_be_removed(page, people):
    person, today = people[0], str(datetime.now(UTC).date())
    page.open(f"#people?id={person['id']}")
    page.shown("label", "First day (UTC)")
    page.driver.execute_script("arguments[0].value = arguments[1]", field(page, "first"), today)
    click(page, "button", "Save limits")
    page.shown(".badge", "Away today")
    assert limits(page, person)["away"] == [{"first": today, "last": None}]

    theirs = {"first": "2099-01-01", "last": "2099-01-02"}
    page.service.patch(f"/v1/limits/{person['id']}", json={"add_away": [theirs]})
    click(page, "#absences button")
    page.shown("#absences", "2099-01-01 to 2099-01-02")
    assert limits(page, person)["away"] == [theirs]
    assert not page.all(".badge", "Away today")


def test_two_moderators_edits_of_the_roster_are_both_kept(page, people):
    person = people[0]

    def roster():
        return {line["person"]: line["topics"] for line in page.service.get("/v1/roster").json()}

    page.open("#people")
    page.shown("#roster", "Nobody is on the roster")
    page.service.patch("/v1/roster/people/new", json={"name": MARKUP, "add_topics": [MARKUP]})
    pick(page, "#roster-form", person)
    field(page, "topics").send_keys("wild yeast, rye", Keys.ENTER)
    page.shown("#roster a", MARKUP)
    assert roster() == {"new": [MARKUP], person["id"]: ["wild yeast", "rye"]}

    page.service.patch(f"/v1/roster/people/{person['id']}", json={"add_topics": ["cider"]})
    click(page, "#roster [aria-label^='Remove rye']")
    page.shown("#roster", "cider")
    assert roster()[person["id"]] == ["wild yeast", "cider"]

    click(page, "#roster li:last-child button", "Take off")
    page.gone("#roster", "cider")
    assert list(roster()) == ["new"]
    page.shown(".toast button", "Undo").click()
    page.shown("#roster", "cider")


def test_a_suggested_pair_is_merged_and_separated_again(page):
    for author in "twin-1", "twin-2":
        post = {"id": author, "author": author, "author_name": "Zofia Wrzesniak", "title": "Which yeast?"}
        page.service.post("/v1/posts", json=post | {"created_at": "2012-01-01T00:00:00Z"}).raise_for_status()
    page.open("#people?part=merging")
    page.shown("#suggested li")
    while not page.all("#suggested li", "twin-1"):
        count = len(page.all("#suggested li"))
        click(page, "#suggested button", "Show more")
        page.until(lambda count=count: len(page.all("#suggested li")) > count)
    assert "Why: the same name" in page.shown("#suggested li", "twin-1").text
    click(page, "#suggested [aria-label='Merge Zofia Wrzesniak and Zofia Wrzesniak']")
    page.shown(".notice", "being rebuilt")
    page.shown("#merged", "twin-2")
    page.gone("#suggested li", "twin-1")
    page.shown(".toast button", "Undo").click()
    page.shown("#merged", "No accounts have been merged")

    page.open("#people?id=twin-1")
    pick(page, "#merge-form", {"id": "twin-2", "name": "Zofia Wrzesniak"})
    click(page, "#merge-form button", "Merge")
    page.shown(".toast", "are now one person")
    click(page, "#merged button", "Separate")
    page.gone("#merged li")
    assert page.service.get("/v1/merges").json()["total"] == 0
