"""Checks on host names, URLs and e-mail addresses."""

import ipaddress
import re
from urllib.parse import urlsplit

from askwho._util.html import web_link


def is_loopback(host: str) -> bool:
    """Return whether a host name or IP address can be reached from this machine only."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def is_web_url(url: str) -> bool:
    """Return whether this is an HTTP or HTTPS address with a host, and a usable port if it has one."""
    try:
        return bool(web_link(url) and urlsplit(url).hostname and urlsplit(url).port != 0)
    except ValueError:
        return False


def is_mail_address(text: str) -> bool:
    """Return whether this is one bare e-mail address in ASCII, with no name and no quoting."""
    return bool(re.fullmatch(r"[\w.!#$%&'*+/=^`{|}~-]+@[\w-]+(\.[\w-]+)*", text, re.ASCII))
