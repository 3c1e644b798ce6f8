"""The page's view of the backlog, in a browser."""

from datetime import UTC, datetime, timedelta

import pytest
from browser import MARKUP
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from served import serving

CARD = ".questions > li"


@pytest.fixture(scope="module")
def community_service(community_folder):
    policy = "--no-needs-evidence", "--active-days", 0, "--min-chance", 0, "--daily-cap", 50
    with serving(community_folder, "--no-retraining", *policy) as service:
        yield service


def add_question(page, id, days=3, **fields):
    created_at = (datetime.now(UTC) - timedelta(days)).isoformat()
    post = {"id": id, "title": f"Why is my {id} flat?", "author": f"asker of {id}", "created_at": created_at}
    page.service.post("/v1/posts", json=post | fields).raise_for_status()


def people_of(page, id):
    return page.service.get(f"/v1/questions/{id}").json()["people"]


def test_older_questions_stay_when_a_new_one_arrives(page):
    before = page.service.get("/v1/backlog?order=oldest").json()
    oldest = before["questions"][0]
    assert page.service.post("/v1/assignments", json={"question": oldest["id"]}).json()["assigned"]
    add_question(page, "fresh", days=0, title=MARKUP)
    page.open("#backlog?order=oldest")
    page.shown(".count", f"{before['total'] + 1} questions")
    assert "Assigned" in page.shown(CARD, oldest["title"]).text
    Select(page.shown("[name=age]")).select_by_value("day")
    page.shown(".count", "1 question")
    page.shown(CARD, MARKUP)


def test_search_filters_and_pages_survive_back(page):
    for number in range(27):
        add_question(page, f"zymurgy{number}", tags=["odd" if number % 2 else "even"])
    page.open("#backlog")
    page.shown("[name=q]").send_keys("zymurgy")
    page.shown(".count", "27 questions, page 1 of 2")
    page.shown("button", "Next page").send_keys(Keys.ENTER)
    page.shown(".count", "page 2 of 2")
    Select(page.shown("[name=topic]")).select_by_visible_text("odd (13)")
    page.shown(".count", "13 questions")
    Select(page.shown("[name=state]")).select_by_value("held")
    page.shown(".empty", "No question fits")
    page.driver.back()
    page.driver.back()
    page.shown(".count", "27 questions, page 2 of 2")
    assert len(page.all(CARD)) == 2


def test_a_double_click_assigns_once_and_can_be_undone(page):
    add_question(page, "gruit")
    page.open("#backlog?q=gruit+flat")
    assign = page.shown(f"{CARD} button", "Assign")
    ActionChains(page.driver).click(assign).pause(0.3).click().perform()
    page.shown(".toast", "Assigned to")
    assert "#backlog" in page.driver.current_url
    assert [each["passed"] for each in people_of(page, "gruit")] == [False] * 3
    page.shown(".toast button", "Undo").click()
    page.shown(".toast", "Taken back from")
    page.shown(f"{CARD} .badge", "Waiting")
    assert people_of(page, "gruit") == []


def test_a_pass_is_shown_and_undone_and_nobody_new_has_a_reason(page):
    add_question(page, "kvass", days=0)
    before = people_of(page, "kvass")
    page.open("#backlog?q=kvass+flat")
    page.shown(f"{CARD} button", "Pass").click()
    page.shown(f"{CARD} .badge", "passed")
    page.shown(".toast button", "Undo").click()
    page.shown(".toast", "has the question again")
    assert people_of(page, "kvass") == before
    page.shown(f"{CARD} button", "Assign").send_keys(Keys.ENTER)
    page.shown(".toast", "Nobody new was asked: it already has its full number of people")
    page.shown("summary", "History").send_keys(Keys.ENTER)
    page.shown("details li", "Assigned to 3 people")


def test_inviting_a_suggested_or_chosen_person(page):
    add_question(page, "sahti")
    first, second, *_ = page.service.get("/v1/suggestions?question=sahti").json()["answerers"]
    page.service.put(f"/v1/limits/{second['id']}", json={"opt_out": True})
    page.open("#backlog?q=sahti+flat")
    page.shown("button", "Invite somebody").click()
    page.shown(".invite input").send_keys(second["name"])
    page.shown("[role=option]", f"id {second['id']}").click()
    page.press(Keys.ENTER)
    page.shown(".toast.bad", "they have opted out")
    page.shown(".invite li button").send_keys(Keys.ENTER)
    page.shown(".toast", f"Invited {first['name']}")
    assert [each["id"] for each in people_of(page, "sahti")] == [first["id"]]
