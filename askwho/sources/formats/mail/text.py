"""Extracts the words that a mail's sender wrote, without quotes, signature, list footer or addresses."""

import re
from email.message import Message
from itertools import groupby, pairwise

from askwho.sources.formats.mail.addresses import without_addresses
from askwho.sources.formats.mail.charsets import Decoder
from askwho.sources.formats.quotes import without_attributions, without_elements

MAX_FOOTER_LINES = 12

# Some mail programs put initials before the mark, or quote with a bar.
_QUOTED = re.compile(r"\s*>|\s{2,}\w{1,12}>|\|(?: |$)|\s*\[\[alternative HTML version deleted")
# In any language, a line before a quote that has a year and a time and ends in a colon introduces it.
_DATED_ATTRIBUTION = re.compile(r"(?=.*\b(?:19|20)\d\d)(?=.*\d[:.]\d\d).{,200}[:\uff1a]\s*$")
_FROM = "From|Von|De|Da|Van|Fra|Från|Frá|Od|Lähettäjä|Feladó|Kimden|От|Від|Από|发件人|寄件者|差出人|보낸 사람"
_SENT = (
    "Sent|Date|Gesendet|Datum|Envoyé|Enviad[oa](?: el| em)?|Fecha|Data|Inviato|Verzonden|Sendt|Dato|Skickat"
    "|Wysłano|Odesláno|Lähetetty|Elküldve|Küldve|Gönderildi|Tarih|Отправлено|Дата|Надіслано|Στάλθηκε"
    "|发送时间|日期|寄件日期|送信日時|보낸 날짜"
)
_ORIGINAL = (
    "original message|ursprüngliche nachricht|original-?nachricht|message d['\u2019]origine|message original"
    "|mensaje original|mensagem original|messaggio originale|oorspronkelijk bericht|oprindelig meddelelse"
    "|opprinnelig melding|ursprungligt meddelande|alkuperäinen viesti|wiadomość oryginalna|původní zpráva"
    "|исходное сообщение|原始邮件|邮件原件|元のメッセージ"
)
_COLON = r"[ \xa0]?[:\uff1a]"
_END_OF_OWN_WORDS = re.compile(
    rf"^(?:-- |[ \t]*-{{2,}} ?(?i:{_ORIGINAL}) ?-+|-----BEGIN PGP SIGNATURE-----"
    rf"|\*?(?:{_FROM}){_COLON}.*\n(?:.*\n){{0,2}}\*?(?:{_SENT}){_COLON}.*)[ \t]*$",
    re.MULTILINE,
)
# Outlook's quoted headers in any other language: four or more labelled lines, with an address and a time.
_QUOTED_HEADERS = re.compile(
    rf"^\*?[^\W\d][\w ]{{,20}}{_COLON}.{{1,200}}[<\[].{{1,80}}(?:@| \w\w ).{{1,80}}[>\]] ?\n"
    rf".{{1,20}}{_COLON}.{{,60}}\d:\d\d.{{,20}}\n(?:.{{1,20}}{_COLON}.*\n){{2}}",
    re.MULTILINE,
)
# Some programs drop the space from the signature's mark. After a colon, it is a rule above pasted text.
_BARE_SIGNATURE = re.compile(r"(?<=[^:\n])\n\n+--\n(?=[A-Z])")
_HTML_QUOTE = re.compile(r"<div [^<>]{,200}(?:divRplyFwdMsg|border-top: ?solid #(?:E1E1E1|B5C4DF))", re.I)
# What pipermail leaves of an attachment, in any language, and what phones add.
_NOTICE = re.compile(
    r"^-{8,} ?\w[\w ]{2,40} ?-{8,}\n(?:.+\n){1,6}?(?i:url) ?: <?http.*$|^-+ next part -+$"
    r"|^Sent from my .{1,30}$",
    re.MULTILINE,
)
_RULE = re.compile(r"_{20,}|-{20,}|--")
_FOOTER = re.compile(
    r"mailing[ -]?list|/listinfo|to unsubscribe|unsubscribe,? (?:e-?mail|send)|-leave\b|you received this"
    r"|this (?:e-?mail|message|electronic).{,80}(?:confidential|intended)",
    re.IGNORECASE,
)
_SUBJECT_PREFIX = re.compile(
    r"\s*(?:(?P<reply>re|aw|sv|antw|odp|ynt|ответ|回复|回覆|答复)(?:\[\d+\])? ?[:\uff1a]|fwd? ?:"
    r"|\[(?P<tag>[^][]{1,40})\])",
    re.IGNORECASE,
)


def own_words(message: Message, decoder: Decoder, at: str | None = None) -> str:
    """Return the sender's own text from all of a mail's parts. `at` is the archive's word for @."""
    # A list may wrap the whole mail in another, which then has no text but the list's footer.
    for with_enclosed in False, True:
        texts = []
        for is_html, parts in groupby(_parts(message, decoder, with_enclosed), key=lambda part: part[0]):
            text = "\n".join(text for _, text in parts)
            texts.append(_html_without_quotes(text) if is_html else _without_quotes(text))
        if words := without_addresses("\n".join(texts), at).strip():
            return words
    return ""


def split_subject(subject: str, at: str | None = None) -> tuple[str, list[str], bool]:
    """Return a subject's title, the bracketed tags before it, and whether it is marked as a reply."""
    subject = without_addresses(subject, at)
    start, tags, is_reply = 0, [], False
    while prefix := _SUBJECT_PREFIX.match(subject, start):
        start, is_reply = prefix.end(), is_reply or bool(prefix["reply"])
        if prefix["tag"]:
            tags.append(prefix["tag"].lower())
    return " ".join(subject[start:].split()), list(dict.fromkeys(tags)), is_reply


def _parts(part: Message, decoder: Decoder, with_enclosed: bool) -> list[tuple[bool, str]]:
    """Return whether each text part is HTML, and its text. Of alternatives, plain text is preferred."""
    if part.get_content_disposition() == "attachment":
        return []
    children = part.get_payload() if part.is_multipart() else None
    if isinstance(children, list):
        if part.get_content_maintype() == "message" and not with_enclosed:
            return []
        found = [_parts(child, decoder, with_enclosed) for child in children if isinstance(child, Message)]
        if part.get_content_subtype() == "alternative":
            return min(filter(None, found), key=lambda texts: texts[0][0], default=[])
        return [text for texts in found for text in texts]
    # A multipart whose boundary is missing, as in pipermail's text files, is plain text.
    if (
        part.get_content_type() not in ("text/plain", "text/html")
        and part.get_content_maintype() != "multipart"
    ):
        return []
    payload = part.get_payload(decode=True)
    text = decoder.text(payload, part.get_content_charset()) if isinstance(payload, bytes) else ""
    return [(part.get_content_subtype() == "html", text.strip("\r\n"))] if text.strip() else []


def _html_without_quotes(html: str) -> str:
    return without_elements(_HTML_QUOTE.split(html, maxsplit=1)[0], "blockquote")


def _without_quotes(text: str) -> str:
    # An mbox escapes a line that begins with "From " so that it looks quoted.
    lines = f"\n{text}".replace("\n>From ", "\nFrom ")[1:].splitlines()
    filled = [number for number, line in enumerate(lines) if line.strip()]
    before_quote = {number for number, following in pairwise(filled) if lines[following].startswith(">")}
    lines = without_attributions(
        [line if line == "-- " else line.rstrip() for line in _unquoted(lines, before_quote)]
    )
    text = _NOTICE.sub("", "\n".join(lines)) + "\n"
    for end in _END_OF_OWN_WORDS, _QUOTED_HEADERS, _BARE_SIGNATURE:
        text = end.split(text, maxsplit=1)[0]
    return re.sub(r"\n\n\n+", "\n\n", "\n".join(_without_footers(text.split("\n"))))


def _unquoted(lines: list[str], before_quote: set[int]) -> list[str]:
    return [
        line
        for number, line in enumerate(lines)
        if not _QUOTED.match(line) and not (number in before_quote and _DATED_ATTRIBUTION.match(line))
    ]


def _without_footers(lines: list[str]) -> list[str]:
    """Remove the list footers and the signature at the end. Any other text below a rule is the sender's."""
    end = len(lines)
    # One such line marks a signature, but a pair encloses something.
    has_signature = lines.count("--") == 1
    for number in reversed(range(end)):
        if not _RULE.fullmatch(lines[number]):
            continue
        below = list(filter(None, lines[number + 1 : end]))
        is_signature = has_signature and lines[number] == "--"
        if len(below) > MAX_FOOTER_LINES or any(line.endswith("?") for line in below):
            break
        if below and not is_signature and not _FOOTER.search(" ".join(below[:4])):
            break
        end = number
    return lines[:end]
