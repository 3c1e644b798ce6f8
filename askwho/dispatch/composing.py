"""Turns queued notifications into messages.

The text is looked up only on sending, so that the queue holds nothing that a deletion would have to erase.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from askwho._util.addresses import is_mail_address
from askwho._util.html import web_link
from askwho._util.text import shortened
from askwho.assignment.candidates import day_at
from askwho.dispatch.channel_settings import ChannelSettings
from askwho.dispatch.choices import PAUSE_DAYS
from askwho.dispatch.contacts_file import SLACK_ID
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.links import Choice, LinkSigner
from askwho.dispatch.templating import Link, OperatorText, Templates
from askwho.retrieval.base import slots_of
from askwho.retrieval.results import as_explanation
from askwho.sources.remote.channel import Channel, Message, Recipient
from askwho.store.contacts import Contacts
from askwho.store.queues import Notification
from askwho.store.rows import iso_time
from askwho.store.schema import NAMES
from askwho.store.sites import site_of_post, stored_sites

MAX_TOPICS_TO_MUTE = 3
_NO_ANSWER = "nobody who was asked has answered"


class Wording:
    """Words notifications for one channel, given their JSON form."""

    def __init__(
        self, folder: Path, settings: ChannelSettings, channel: Channel, environment: Mapping[str, str]
    ) -> None:
        self._templates, self._public_url = Templates(folder, channel), settings.public_url or ""
        self._signer = LinkSigner(environment) if self._public_url and not channel.is_public else None
        self._is_public = channel.is_public
        self._stop_advice = f"tell {settings.operator}" if settings.operator else channel.stop_advice

    def link(self, *choice: str) -> Link | None:
        """Return the signed link for a `Choice`, or None if these notifications carry no links."""
        return Link(self._signer.url(self._public_url, Choice(*choice))) if self._signer else None

    def render(self, data: Mapping[str, Any], tags: Mapping[str, Sequence[str]]) -> tuple[str, str]:
        """Return the subject and the body. `tags` has each question's tags by its id."""
        if data["event"] == "fallback":
            return self._templates.render("fallback.txt", {**data, "question": _shown(data["question"])})
        person = data["person"]["id"]
        questions = [
            _shown(question)
            | {
                "pass_url": self.link("pass", person, question["id"]),
                "topics": [
                    {"name": tag, "mute_url": self.link("mute", person, tag)}
                    for tag in tags[question["id"]][:MAX_TOPICS_TO_MUTE]
                ],
            }
            for question in data.get("questions")
            or [data["question"] | {"reasons": data["person"]["reasons"]}]
        ]
        values = {
            "person": data["person"],
            "question": questions[0],
            "questions": questions,
            "is_public": self._is_public,
            "pause_days": PAUSE_DAYS,
            "pause_url": self.link("pause", person),
            "stop_url": self.link("stop", person),
            "stop_advice": OperatorText(self._stop_advice),
        }
        return self._templates.render(f"{data['event']}.txt", values)

    def examples(self) -> list[tuple[str, str]]:
        """Render an assignment, a digest and a fallback notification about a made-up question."""
        question = {"id": "1", "title": "An example question", "url": "https://example.org/1"}
        person = {"id": "example", "name": "Example", "reasons": ["answered similar questions"]}
        asked = [person | {"sent_at": iso_time(0), "passed": False}]
        events = (
            {"event": "assignment", "question": question, "person": person},
            {"event": "digest", "questions": [question | {"reasons": person["reasons"]}], "person": person},
            {"event": "fallback", "question": question, "contact": "", "asked": asked, "reason": _NO_ANSWER},
        )
        return [self.render(data, {"1": ["example"]}) for data in events]


def _shown(question: Mapping[str, Any]) -> dict[str, Any]:
    url = question["url"]
    return {**question, "title": question["title"] or f"Question {question['id']}", "url": url and Link(url)}


class Composer:
    """Looks up what a notification says and whom it is for."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher, self.live = dispatcher, dispatcher.live

    def is_needed(self, queued: Notification, now: float) -> bool:
        """Whether the question is still open, and the person has not passed or become unavailable."""
        dispatcher = self.dispatcher
        if not dispatcher.is_open(queued.question):
            return False
        if queued.person is None:
            return bool(dispatcher.config.fallback)
        person = self._main_id(queued.person)
        if not self.live.router.site_accounts.can_see(person, queued.question):
            return False
        if any(
            sent.passed
            for sent in dispatcher.assignments.of_question(queued.question)
            if sent.person == person
        ):
            return False
        return person not in dispatcher.limits.unavailable(
            day_at(now), dispatcher.query(queued.question, now).tags()
        )

    def message(
        self, id: str, group: Sequence[Notification], is_digest: bool, wording: Wording, now: float
    ) -> Message:
        """Return the message for one notification, or the digest of several to the same person."""
        first = group[0]
        data = {"id": id, "created_at": iso_time(first.created_at), **self._content(group, is_digest, now)}
        tags = {each.question: (self.live.post(each.question) or {}).get("tags") or [] for each in group}
        site = site_of_post(first.question, stored_sites(self.live.facts))
        about = data.get("question")
        return Message(
            id,
            self._recipient(first, site.people_prefix if site else ""),
            *wording.render(data, tags),
            question=about and first.question.removeprefix(site.prefix if site else ""),
            question_url=about and about["url"],
            stop_url=first.person and wording.link("stop", self._main_id(first.person)),
            data=data,
        )

    def _main_id(self, person: str) -> str:
        return self.live.router.index.history.main_id(person)

    def _content(self, group: Sequence[Notification], is_digest: bool, now: float) -> dict[str, Any]:
        dispatcher, first = self.dispatcher, group[0]
        if first.person is None:
            return {
                "event": "fallback",
                "question": self._question(first.question),
                "contact": dispatcher.config.fallback,
                "asked": dispatcher.assignees(first.question),
                "reason": first.reason or _NO_ANSWER,
            }
        id = self._main_id(first.person)
        person = {"id": id, "name": dispatcher.name(id)}
        if is_digest:
            questions = [
                self._question(each.question) | {"reasons": self._reasons(each.question, id, now)}
                for each in group
            ]
            return {"event": "digest", "questions": questions, "person": person}
        return {
            "event": "assignment",
            "question": self._question(first.question),
            "person": person | {"reasons": self._reasons(first.question, id, now)},
        }

    def _question(self, id: str) -> dict[str, Any]:
        post = self.live.post(id) or {}
        title = post.get("title")
        return {"id": id, "title": title and shortened(title), "url": web_link(post.get("url"))}

    def _reasons(self, question: str, person: str, now: float) -> list[str]:
        router, query = self.live.router, self.dispatcher.query(question, now)
        explained = router.method().reasons(query, slots_of(router.index, [person]))
        return [as_explanation(reason).text for own in explained for reason in own]

    def _recipient(self, queued: Notification, people_prefix: str) -> Recipient:
        facts = self.live.facts
        if queued.person is None:
            # The fallback contact is given in the channel's own terms, and need not be in the community.
            contact = self.dispatcher.config.fallback or ""
            if is_mail_address(contact):
                return Recipient(address=contact)
            name = contact.removeprefix("@")
            return Recipient(login=name, slack_id=name if re.fullmatch(SLACK_ID, name) else None)
        account = self.live.router.site_accounts.account(queued.person, queued.question)
        named = facts.current(NAMES, [people_prefix + account] if account else [])
        login = next((row.name for row in named.values()), None)
        return Recipient(account, login, *Contacts(facts).of(queued.person))
