"""Which of the addresses in users' posts may become links."""


def web_link(url: str | None) -> str | None:
    return url if url and url.lower().startswith(("http://", "https://")) else None
