"""The channels that a folder can be set to, by name. A channel's module is imported only when it is used."""

from pkgutil import resolve_name

from askwho.errors import InputError
from askwho.sources.remote.channel import Channel

# Each value is "module:class".
CHANNELS = {
    "webhook": "askwho.sources.remote.webhook:WebhookChannel",
    "email": "askwho.sources.formats.mail.channel:EmailChannel",
    "slack": "askwho.sources.formats.slack.channel:SlackChannel",
    "github-mention": "askwho.sources.formats.github.channels:GitHubMention",
    "github-assignee": "askwho.sources.formats.github.channels:GitHubAssignee",
    "discourse-message": "askwho.sources.formats.discourse.channels:DiscourseMessage",
    "discourse-whisper": "askwho.sources.formats.discourse.channels:DiscourseWhisper",
    "discourse-mention": "askwho.sources.formats.discourse.channels:DiscourseMention",
}


def channel_class(name: str) -> type[Channel]:
    """Return the channel with this name, or raise an `InputError` that lists the names."""
    if name not in CHANNELS:
        raise InputError(f"there is no channel {name!r}: use one of {', '.join(CHANNELS)}")
    found: type[Channel] = resolve_name(CHANNELS[name])
    return found
