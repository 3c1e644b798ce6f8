"""A transactional outbox: delivers queued notifications at least once, with exponential backoff.

An attempt is recorded before it is made. So after a crash the notification is still queued, and is known to
be in doubt: the channel is asked whether it arrived before it is sent again.
"""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

from askwho._util.progress import logger
from askwho._util.time import DAY, HOUR
from askwho.dispatch.channel_settings import ChannelSettings, saved_channel
from askwho.dispatch.composing import Composer, Wording
from askwho.dispatch.dispatcher import Dispatcher
from askwho.errors import InputError
from askwho.sources.remote.channel import Channel, DeliveryError, Message
from askwho.sources.remote.webhook import WebhookChannel
from askwho.store.database import BusyError, StoreError
from askwho.store.own_posts import add_own_account
from askwho.store.queues import Notification

GIVE_UP_AFTER = 3 * DAY
MAX_BACKOFF = HOUR
# Until then, nothing is sent, because the platform has asked for a pause.
_PAUSED_UNTIL = "channel_paused_until"

# The notifications that go in one message.
Group = list[Notification]


class _NoChannel(Channel):
    """Stands in for the channel in the preview of a folder that has none."""

    name = "none"

    def send(self, message: Message) -> None:
        raise DeliveryError("no channel is configured")


class _Route(NamedTuple):
    settings: ChannelSettings
    channel: Channel
    wording: Wording


class Outbox:
    """Sends the dispatcher's queued notifications. Without a channel, they stay queued.

    Args:
        dispatcher: Its `notify` URL, if it has one, takes the place of the folder's channel.
        channel: A channel to use instead of either.
        environment: Where secrets come from. The default is this process's environment.

    Attributes:
        outcomes: Counts the notifications by how each attempt ended: "sent", "failed" (to be retried),
            "abandoned" (failed for the last time) or "withdrawn" (no longer needed).
        recheck: If set, it is awaited with the ids of the questions just before their notifications go, to
            bring them up to date. If it raises an `InputError`, the attempt counts as failed.

    Raises:
        InputError: A secret that the channel needs is missing.
    """

    def __init__(
        self,
        dispatcher: Dispatcher,
        channel: Channel | None = None,
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        self.dispatcher, self.live, self.notifications = dispatcher, dispatcher.live, dispatcher.notifications
        self.outcomes: Counter[str] = Counter()
        self.recheck: Callable[[list[str]], Awaitable[None]] | None = None
        self._composer, self._environment, config = Composer(dispatcher), environment, dispatcher.config
        if channel is None and config.notify:
            channel = WebhookChannel(config.notify, {"ASKWHO_NOTIFY_SECRET": config.notify_secret or ""})
        self._given_channel = channel
        self._route: _Route | None = None
        self._introduced: Channel | None = None
        self._follow_settings()

    @property
    def channel(self) -> Channel | None:
        return self._route and self._route.channel

    def close(self) -> None:
        if self._route:
            self._route.channel.close()

    def _follow_settings(self) -> _Route | None:
        """Return the channel to use now, since `askwho channel` may change it while a service runs."""
        settings, given = saved_channel(self.live.facts), self._given_channel
        if given and not (settings and settings.name == given.name):
            settings = ChannelSettings(given.name)
        if settings != (self._route and self._route.settings):
            if not given:
                self.close()
            self._route = None
            if settings:
                self._route = self._route_for(settings, given or settings.open(self._environment))
        return self._route

    def _route_for(self, settings: ChannelSettings, channel: Channel) -> _Route:
        return _Route(
            settings, channel, Wording(self.live.directory.path, settings, channel, self._environment)
        )

    def preview(self) -> list[Message]:
        """Return the messages that `send_due` would send now, and change nothing.

        Without a channel, they are the messages in plain text.
        """
        route = self._follow_settings() or self._route_for(ChannelSettings("none"), _NoChannel("", {}))
        now = time.time()
        return [
            self._message(group, needed, route, now)
            for group in self._due(route, now)
            if (needed := [each for each in group if self._composer.is_needed(each, now)])
        ]

    def send_due(self) -> None:
        """Make one attempt at every notification that is due, and return when that is done."""
        asyncio.run(self.deliver())

    async def deliver(self) -> None:
        """Do what `send_due` does, within an event loop. Only the channel's calls leave its thread."""
        with self.live.without_waiting():
            try:
                if not self.notifications.due(time.time(), 1):
                    return
            except BusyError:
                return
        # The operating system releases the lock of a process that dies, so no claim has to time out.
        with self.live.directory.locked(wait=False, name="outbox") as is_free:
            while is_free and (route := self._follow_settings()) and (due := self._due(route, time.time())):
                at_once = route.channel.concurrent_sends
                for start in range(0, len(due), at_once):
                    if self._is_paused(time.time()) or self._follow_settings() is not route:
                        return
                    async with asyncio.TaskGroup() as tasks:
                        for group in due[start : start + at_once]:
                            tasks.create_task(self._process(group, route))
                # Those that failed just now wait for the next call, however long this one takes.
                tried = {each.id for group in due for each in group}
                if any(each.id in tried for each in self.notifications.due(time.time())):
                    return

    def _is_paused(self, now: float) -> bool:
        return bool(now < self.live.facts.state(_PAUSED_UNTIL, 0))

    def _due(self, route: _Route, now: float) -> list[Group]:
        """Return what is due, grouped into messages. A digest that has been tried keeps its members."""
        if self._is_paused(now):
            return []
        hour, groups = route.settings.digest_hour, dict[object, Group]()
        for queued in self.notifications.due(now):
            if queued.message or hour is None or queued.person is None:
                groups.setdefault(queued.message or queued.id, []).append(queued)
            elif queued.created_at / 1000 < now - (now - hour * HOUR) % DAY:
                groups.setdefault(("digest", queued.person), []).append(queued)
        return list(groups.values())

    def _message(self, group: Group, needed: Group, route: _Route, now: float) -> Message:
        is_digest = len(needed) > 1 or route.settings.digest_hour is not None
        return self._composer.message(_message_id(group), needed, is_digest, route.wording, now)

    async def _process(self, group: Group, route: _Route) -> None:
        try:
            await self._attempt(group, route)
        except DeliveryError as error:
            self._record_failure(group, error)
        except StoreError:
            raise
        except InputError as error:
            self._record_failure(group, DeliveryError(str(error)))
        except Exception as error:
            # It must be postponed too, or it would stay at the head of the queue and block the others.
            logger.exception("A notification could not be made.")
            self._record_failure(group, DeliveryError(f"an internal error ({type(error).__name__})"))

    async def _attempt(self, group: Group, route: _Route) -> None:
        """Send one message and take its notifications out of the queue, or raise the reason why not."""
        channel = route.channel
        if self._introduced is not channel:
            if account := await asyncio.to_thread(channel.own_account):
                add_own_account(self.live.facts, group[0].question, account)
            self._introduced = channel
        if self.recheck:
            await self.recheck([each.question for each in group])
        with self.live.writing():
            now = time.time()
            # `forget` may have taken some out since they were listed.
            queued = [each for each in group if each.id in self.notifications]
            needed = [each for each in queued if self._composer.is_needed(each, now)]
            self._finish([each for each in queued if each not in needed], "withdrawn", channel)
            for each in needed:
                self.notifications.begin_attempt(each.id, _message_id(group))
        if not needed:
            return
        message = self._message(group, needed, route, now)
        is_in_doubt = group[0].message is not None
        if not (is_in_doubt and await asyncio.to_thread(channel.was_delivered, message)):
            await asyncio.to_thread(channel.send, message)
        self._finish(needed, "sent", channel)

    def _finish(self, group: Group, outcome: str, channel: Channel) -> None:
        with self.live.database.transaction():
            for each in group:
                self.notifications.finish(each, outcome, channel.name, time.time())
        self.outcomes.update(outcome for _ in group)

    def _record_failure(self, group: Group, error: DeliveryError) -> None:
        logger.warning("A notification was not delivered: %s", error)
        now = time.time()
        pause = max(min(2 ** group[0].attempts, MAX_BACKOFF), error.retry_after or 0)
        with self.live.writing():
            if error.retry_after:
                self.live.facts.set_state(_PAUSED_UNTIL, now + min(error.retry_after, DAY))
            for each in group:
                if each.id not in self.notifications:
                    continue
                self.notifications.retry(each.id, now + pause, str(error))
                is_last = error.is_final or now >= each.created_at / 1000 + GIVE_UP_AFTER
                self.outcomes["abandoned" if is_last else "failed"] += 1
                if is_last:
                    self.notifications.abandon(each.id, now)
                    if each.person is not None:
                        self.dispatcher.release(each.question, each.person, now, error.is_final)


def _message_id(group: Group) -> str:
    return group[0].message or group[0].id
