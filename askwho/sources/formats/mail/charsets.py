"""Decodes a mail's bytes and headers, whose stated character set may be missing, wrong or an alias."""

import re
from email.errors import HeaderParseError
from email.header import decode_header

GUESSED = "mails in an unstated or unknown encoding, read as Windows-1252"
DAMAGED = "mails with bytes that their encoding cannot hold, shown as U+FFFD"

# Labels that Python lacks, and those that mail programs use for a larger character set.
_ALIASES = {
    "iso-8859-1": "cp1252",
    "iso-8859-9": "cp1254",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc-kr": "cp949",
    "ks_c_5601-1987": "cp949",
    "shift_jis": "cp932",
    "sjis": "cp932",
    "windows-31j": "cp932",
    "iso-2022-jp": "iso2022_jp_ext",
    "unicode-1-1-utf-7": "utf-7",
    "mac-ce": "mac_latin2",
}
_ENCODED_WORDS = re.compile(r"(?:=\?[\w*.:-]+\?[bq]\?[ ->@-~]*\?=(?:\s+(?==\?))?)+", re.I | re.ASCII)
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")


class Decoder:
    """Decodes the parts of one mail. `problems` collects the reasons why its text may be garbled."""

    def __init__(self) -> None:
        self.problems: set[str] = set()

    def text(self, data: bytes, charset: str | None) -> str:
        """Decode bytes that are said to be in `charset`."""
        codec = _codec(charset) or ("iso2022_jp_ext" if b"\x1b$B" in data else "utf-8")
        # Text in another encoding is hardly ever valid UTF-8, whereas UTF-8 is often labelled as Latin-1.
        for each in ("utf-8", codec) if codec == "cp1252" else (codec, "utf-8"):
            try:
                return data.decode(each).encode().decode("utf-8-sig")
            except UnicodeError:
                continue
        is_guess = codec == "utf-8" and not _UTF8_SEQUENCE.search(data)
        self.problems.add(GUESSED if is_guess else DAMAGED)
        return data.decode("cp1252" if is_guess else codec, "replace").encode(errors="replace").decode()

    def header(self, value: str) -> str:
        """Decode the encoded words (RFC 2047) in a header."""
        return _ENCODED_WORDS.sub(self._words, value)

    def _words(self, match: re.Match[str]) -> str:
        try:
            return "".join(self.text(data, charset) for data, charset in decode_header(match[0]))
        except HeaderParseError:
            self.problems.add(DAMAGED)
            return "\N{REPLACEMENT CHARACTER}"


def _codec(charset: str | None) -> str | None:
    """Return Python's name for a character set, or None if the label says nothing of bytes over 127."""
    label = re.sub(r"^x-|(?<=8859-[68])-[ie]$|\*.*", "", (charset or "").lower().strip("\"' "))
    codec = _ALIASES.get(label) or re.sub(r"^(?:windows|win|dos|cp)-?(?=\d+$)", "cp", label)
    try:
        b"\xff".decode(codec, "replace")
    except (LookupError, ValueError):
        return None
    return None if codec in ("us-ascii", "ascii") else codec
