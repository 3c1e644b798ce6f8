"""Recognises bot accounts by their names, so that they are never suggested."""

import re

# Services with a person's name (Claude, Travis, Jules) are left to their platform's own bot mark.
_SERVICES = re.compile(
    r"system|discobot|automoderator|mailer-daemon|mail delivery (?:sub)?system|postmaster|no-?reply"
    r"|github-actions|github-advanced-security|dependabot(?:-preview)?|renovate|greenkeeper(?:io)?|mergify"
    r"|codecov(?:-io|-commenter)?|coveralls|netlify|vercel|sonar(?:qube)?cloud|coderabbitai|claassistant"
    r"|allcontributors|azure-pipelines|bors|googlebot|msftbot|drahtbot|rustbot|rfcbot|gopherbot|ansibot"
    r"|stalebot|buildbot|pytorch(?:merge)?bot|elasticmachine|amplabjenkins|sparkqa|asfgit",
    re.IGNORECASE,
)
# "bot" must be a word of its own, unlike Talbot's. After a space it may be a surname, as in the Netherlands.
_BOT_WORD = re.compile(r"(?i:\[bot\]$|(?:^|[-_])(?:ro)?bot$|^bot[-_]|[-_]bot[-_])|^\S*[a-z]Bot$")


def is_bot(name: str) -> bool:
    name = name.strip()
    return bool(_SERVICES.fullmatch(name) or _BOT_WORD.search(name))
