"""Recognises bot accounts by their names, so that they are never suggested."""

import re

# Services with a person's name (Claude, Travis, Jules) are left to their platform's own bot mark.
_SERVICES = re.compile(
    r"system|discobot|automoderator|mailer-daemon|mail delivery (?:sub)?system|postmaster|no-?reply"
    r"|github-actions|github-advanced-security|dependabot(?:-preview)?|renovate|greenkeeper(?:io)?|mergify"
    r"|codecov(?:-io|-commenter)?|coveralls|netlify|vercel|sonar(?:qube)?cloud|coderabbitai|claassistant"
    r"|allcontributors|azure-pipelines|bors|googlebot|msftbot|drahtbot|rustbot|rfcbot|gopherbot|ansibot"
    r"|stalebot|buildbot|pytorch(?:merge)?bot|elasticmachine|amplabjenkins|sparkqa|asfgit"
    r"|dosubot|copilot-swe-agent|copilot-pull-request-reviewer|gemini-code-assist|chatgpt-codex-connector"
    r"|devin-ai-integration|google-labs-jules|pre-commit-ci|codspeed-hq|gitguardian|imgbot|meeseeksmachine",
    re.IGNORECASE,
)
# "bot" must be a word of its own, unlike Talbot's. After a space it may be a surname, as in the Netherlands.
_BOT_WORD = re.compile(r"(?i:\[bot\]$|(?:^|[-_])(?:ro)?bot$|^bot[-_]|[-_]bot[-_])|^\S*[a-z]Bot$")
# GitHub apps whose names could be a person's on another site. gh and GraphQL leave out their "[bot]".
_GITHUB_APPS = re.compile(
    r"app/.+|stale|lock|no-response|welcome|request-info|support|probot|copilot|cursor|linear|sentry(?:-io)?"
    r"|snyk-io|sourcery-ai|sweep-ai|greptile-apps|ellipsis-dev|kapa-ai|gitpod-io|codesandbox(?:-ci)?"
    r"|bolt-new-by-stackblitz|google-cla|cla-assistant|linux-foundation-easycla|socket-security|kodiakhq"
    r"|issue-label|release-drafter|sonarqubecloud|deepsource-io|graphite-app|microsoft-github-policy-service"
    r"|dotnet-policy-service|openshift-ci|gitcoinbot|issuehunt-oss|allstar-app|autofix-ci|pkg-pr-new",
    re.IGNORECASE,
)


def is_github_app(login: str) -> bool:
    """Return whether a login is a well-known GitHub app's, for exports that do not mark bots."""
    return bool(_GITHUB_APPS.fullmatch(login))


def is_bot(name: str) -> bool:
    name = name.strip()
    return bool(_SERVICES.fullmatch(name) or _BOT_WORD.search(name))
