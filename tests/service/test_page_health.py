"""The view "Health", and the lists behind it."""

import time

from browser import DESKTOP, PHONE

import askwho
from askwho.service.health_lists import MAX_CHANGES

ROUTE = "/v1/community/health"


def lists_of(service):
    """Wait until no lists are being made, and return the findings by task."""
    deadline = time.time() + 180
    while (health := service.get(ROUTE).json())["making"]:
        assert time.time() < deadline
        time.sleep(0.2)
    assert not health["failed"]
    return {each["task"]: each["findings"] for each in health["lists"]}


def test_the_view_is_ready_at_once_and_fills_when_the_lists_are_made(page):
    page.open("#health")
    page.shown(".health-status", "being made")
    expert = lists_of(page.service)["experts"][0]
    page.shown(".health-status", "These lists are from")
    assert len(page.all(".card")) == 6
    assert expert["reasons"][0] in page.shown(".card", "Experts").text
    for width in PHONE, DESKTOP:
        page.open("#health", width)
        link = page.shown(".card a[href^='#people']", expert["name"])
    link.click()
    page.shown("#people-view", expert["name"])


def test_a_deleted_or_edited_post_leaves_the_kept_lists_at_once(community_service):
    service = community_service
    deleted, edited, kept = (finding["id"] for finding in lists_of(service)["answers"][:3])
    made_at = service.get(ROUTE).json()["made_at"]
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    for id, change in (deleted, {"deleted_at": now}), (edited, {"body": "Redacted.", "updated_at": now}):
        assert service.post("/v1/posts", json=service.get(f"/v1/posts/{id}").json() | change).is_success
    assert lists_of(service)["answers"][0]["id"] == kept
    assert service.get(ROUTE).json()["made_at"] == made_at


def test_the_old_lists_stay_while_many_changes_are_taken_in(community_service):
    service = community_service
    lists_of(service)
    before = service.get(ROUTE).json()
    for number in range(MAX_CHANGES):
        post = {"id": f"old{number}", "author": "new", "title": "Hops?", "created_at": "2015-01-01T00:00:00Z"}
        assert service.post("/v1/posts", json=post).is_success
    assert service.get(ROUTE).json() == before | {"making": True}


def test_forgetting_somebody_drops_the_lists_and_new_ones_come_one_by_one(
    community_service, community_folder
):
    askwho.forget(community_folder, lists_of(community_service)["experts"][0]["id"])
    health = community_service.get(ROUTE).json()
    assert (health["lists"], health["made_at"], health["making"]) == ([], None, True)
    deadline = time.time() + 180
    while not (health := community_service.get(ROUTE).json())["lists"]:
        assert time.time() < deadline
        time.sleep(0.01)
    assert (health["making"], health["made_at"]) == (True, None)
    assert health["lists"][0]["findings"] == lists_of(community_service)["answers"] != []
