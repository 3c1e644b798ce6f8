"""Recognises the words that exports write in place of an author, such as `[deleted]` and `Anonymous`."""

import re

import polars as pl

_ACCOUNT = "(?:user|account|member|author|customer)"
_GONE = "(?:deleted|removed|deactivated|former|redacted|anonymi[sz]ed)"
_DELETED = re.compile(
    rf"{_GONE}(?: ?{_ACCOUNT})?|{_ACCOUNT} ?{_GONE}|deleted ?user ?[0-9a-f]{{4,}}"
    r"|gelöscht(?:er (?:benutzer|nutzer))?|ehemaliges mitglied|(?:utilisateur|compte) supprimé"
    r"|(?:usuario|utente) eliminat?d?o|usuário (?:excluído|removido)"
)
_ANONYMOUS = re.compile(
    rf"(?:anonymous|anon|guest|unknown|unregistered)(?: ?{_ACCOUNT})?|anonymous coward|no (?:author|name)"
    r"|n/a|anonym|anonyme|an[oóô]nimo|anoniem|gast|invité|invitado|unbekannt|аноним|гость|匿名(?:用户)?"
)
# Forum software files all guests' posts under one of these ids.
_GUEST_IDS = ("-1", "0", "1")
_NUMBERED = r"(?:^|:)(?:u|user)?[0-9]{2,}$"


def telling_names(*columns: pl.Series) -> list[str]:
    """Return each column's distinct ids or names, except numbers such as `42` and `user42`.

    Those are most of a large site's ids, and none of them is a placeholder or a bot's name.
    """
    filled = [column.unique().drop_nulls() for column in columns if column.count()]
    return [name for names in filled for name in names.filter(~names.str.contains(_NUMBERED)).to_list()]


def by_placeholders(authors: pl.Series, names: pl.Series) -> pl.Series:
    """Mark the rows whose author stands for nobody.

    Args:
        authors: The authors' ids, which may have a site's prefix.
        names: Their display names, row by row.

    Returns:
        True where the id is a placeholder, the name is that of a deleted account, or a guest's name has the
        id that guests share. A member with an id of their own may call themselves Anonymous.
    """
    deleted, anonymous, guest_ids = [], [], []
    for value in telling_names(authors, names):
        bare = value.rpartition(":")[2]
        if bare in _GUEST_IDS:
            guest_ids.append(value)
        elif not bare.isdecimal():
            words = re.sub(r"[\s_-]+", " ", bare.lower()).strip(" []()<>*")
            if _DELETED.fullmatch(words):
                deleted.append(value)
            elif _ANONYMOUS.fullmatch(words):
                anonymous.append(value)
    if not deleted and not anonymous:
        return pl.Series([False]).new_from_index(0, len(authors))
    is_guest = authors.is_in(guest_ids) & names.is_in(anonymous)
    marked = authors.is_in(deleted + anonymous) | names.is_in(deleted) | is_guest
    return marked.fill_null(False) & authors.is_not_null()
