"""Recognises other people's names for our columns, and which of our tables a header belongs to."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from askwho.errors import InputError
from askwho.sources.options import Columns
from askwho.sources.rows import Rows, column_key, excerpt
from askwho.sources.schema import POSTS_SCHEMA, SIDE_SCHEMAS

_PERSON = "author_id user_id owner_user_id owner_id member_id poster_id creator_id"
_NAME = "user_name display_name owner_display_name user_display_name author_login user_login"
_AUTHOR = (
    f"{_PERSON} user owner poster created_by posted_by asker answerer asked_by answered_by "
    f"{_NAME} author_name"
)
_CREATED = (
    "creation_date created_utc created created_on created_date date_created creation_time created_time "
    "posted_at posted_on post_date posted date_posted asked_at answered_at date_time timestamp date time"
)
_BODY = "text content message post_text body_text body_html body_markdown cooked raw selftext"

# Where a table has several of these names, our own is preferred, and then the earliest in the list.
_SYNONYMS: Mapping[str, Mapping[str, str]] = {
    "posts": {
        "id": "post_id answer_id reply_id comment_id message_id uid",
        "parent_id": "parent parent_post_id reply_to reply_to_id in_reply_to in_reply_to_id",
        "thread": "question_id thread_id topic_id discussion_id conversation_id ticket_id issue_id qid "
        "link_id",
        # A second id column, of which `id_columns.with_own_ids` decides the meaning.
        "reply_id": "answer_id comment_id message_id",
        "type": "post_type kind",
        "post_type_id": "",
        "post_number": "",
        "author": _AUTHOR,
        "author_name": _NAME,
        "created_at": _CREATED,
        "title": "subject question_title topic_title thread_title",
        "body": f"{_BODY} question_body answer_body question_text answer_text description "
        "answer reply question",
        "tags": "tag labels keywords categories category",
        "url": "link permalink",
        "score": "upvotes votes likes like_count points",
        "accepted": "is_accepted is_solution is_best_answer solution resolve",
        "accepted_id": "accepted_answer_id best_answer_id",
        "views": "view_count",
        "comments": "comment_count",
        "favorites": "favorite_count",
        "updated_at": "last_edit_date edited_at modified_at updated last_modified",
        "closed_at": "closed_date",
        "deleted_at": "deletion_date",
    },
    "people": {
        "id": f"{_PERSON} person_id author person user user_name",
        "name": f"display_name full_name {_NAME}",
        "about": "about_me bio description",
        "reputation": "karma",
        "joined_at": "joined join_date registered_at creation_date created_at",
        "warnings": "warning_count warnings_count",
        "grade": "grade_level",
        "device": "device_type client_type",
    },
    "votes": {"kind": "vote_type_id vote_type type", "created_at": _CREATED},
    "comments": {"id": "comment_id", "author": _AUTHOR, "created_at": _CREATED, "body": _BODY},
    "documents": {
        "id": "document_id doc_id paper_id page_id commit_id commit sha hash doi post_id uid key",
        "author": f"person_id person {_AUTHOR}",
        "author_name": f"{_NAME} full_name",
        "created_at": f"published_at published publication_date author_date {_CREATED}",
        "title": "subject headline",
        "body": f"{_BODY} abstract description summary skills expertise",
        "tags": "tag labels keywords categories category topics",
        "url": "link permalink",
    },
    "friendships": {
        "person": "person_id user_id user user_1 user_a source from",
        "friend": "friend_id user_2 user_b target to",
        "created_at": f"since {_CREATED}",
    },
}
_KEYS = {
    table: {
        ours: [column_key(name) for name in (ours, *_SYNONYMS.get(table, {}).get(ours, "").split())]
        for ours in SIDE_SCHEMAS.get(table, _SYNONYMS["posts"])
    }
    for table in ("posts", *SIDE_SCHEMAS)
}
_LINKS = {key for ours in ("parent_id", "thread", "post_type_id") for key in _KEYS["posts"][ours]}
_POST_KEYS = {"id", "parent_id", "thread", "reply_id"}
_SIDE_BY_WORD = {"users": "people", "members": "people", "friends": "friendships"} | {
    name: name for name in SIDE_SCHEMAS if name != "documents"
}


class TableNames:
    """Maps headers to our column names. The user's `--column` choices come before the known synonyms."""

    def __init__(self, columns: Columns) -> None:
        if unknown := [ours for ours in columns if ours not in _KEYS["posts"] or ours == "reply_id"]:
            raise InputError(
                f"{unknown[0]!r} is not a column of the posts table; write --column ours=theirs, "
                f"where ours is one of {', '.join(POSTS_SCHEMA)}, thread, type"
            )
        self.chosen = {
            ours: [theirs] if isinstance(theirs, str) else list(theirs) for ours, theirs in columns.items()
        }
        self._keys = {ours: list(map(column_key, names)) for ours, names in self.chosen.items()}

    def table_of(self, stem: str, header: Sequence[str]) -> str:
        """Return "posts", or the name of the side table that a table with this name and header holds."""
        keys = set(map(column_key, header))
        if stem.lower().endswith(".documents") and not keys & _LINKS:
            return "documents"
        if keys & {*_LINKS, *self._keys.get("parent_id", ()), "title"}:
            return "posts"
        if "votetypeid" in keys:
            return "votes"
        if {"reputation", "displayname"} <= keys and not keys & set(_KEYS["posts"]["body"]):
            return "people"
        return _SIDE_BY_WORD.get(re.split(r"[\W_]", stem.lower())[-1], "posts")

    def rename(self, stem: str, header: Sequence[str]) -> dict[str, str]:
        """Map each column of the header that we use to our name for it."""
        table = self.table_of(stem, header)
        return self._rename(table, self._keys if table == "posts" else {}, header)

    def rename_documents(self, header: Sequence[str]) -> dict[str, str]:
        """As `rename`, for a table that is known to hold documents."""
        return self._rename("documents", self._keys, header)

    def with_shared_columns(self, table: str, rows: Rows) -> Rows:
        """Copy each column that fills a second role, as in `--column id=ts --column created_at=ts`."""
        if not self._keys:
            return rows
        first_roles: dict[str, str] = {}
        copies = {}
        for ours, key in self._roles(table, self._keys, rows.header).items():
            first = first_roles.setdefault(key, ours)
            if first != ours and first in rows.frame.columns:
                copies[ours] = pl.col(first)
        return rows.with_frame(rows.frame.with_columns(**copies))

    def _rename(self, table: str, chosen: Mapping[str, list[str]], header: Sequence[str]) -> dict[str, str]:
        first_roles = {key: ours for ours, key in reversed(self._roles(table, chosen, header).items())}
        return {name: first_roles[key] for name in header if (key := column_key(name)) in first_roles}

    def _roles(self, table: str, chosen: Mapping[str, list[str]], header: Sequence[str]) -> dict[str, str]:
        """Map each of our columns to the key of the header's column that fills it.

        A column that the user chose may fill several roles, but only one of a post's id and its links.
        """
        present = set(map(column_key, header)) - {""}
        roles: dict[str, str] = {}

        def fill(ours: str, keys: Sequence[str], may_share: bool) -> None:
            taken = {key for role, key in roles.items() if not may_share or {role, ours} <= _POST_KEYS}
            if key := next((key for key in keys if key in present and key not in taken), None):
                roles.setdefault(ours, key)

        parents = chosen.get("parent_id", ())
        for ours in filter(chosen.__contains__, _KEYS[table]):
            # The questions' own id may also be the name that the answers' table has for the parent.
            keys = sorted(chosen[ours], key=parents.__contains__)
            fill(ours, keys, may_share=False)
            fill(ours, keys, may_share=True)
        chosen_keys = set(roles.values())
        for ours, keys in _KEYS[table].items():
            if chosen.get(ours) == [""] or (ours == "reply_id" and "id" in chosen):
                continue
            fill(ours, keys, may_share=False)
            if ours in ("author", "created_at"):
                fill(ours, [key for key in keys if key in chosen_keys], may_share=True)
            elif ours == "id" and keys[0] in chosen_keys:
                fill(ours, keys[:1], may_share=True)
        return roles

    def require_chosen(self, header: Sequence[str], source: str) -> None:
        """Raise an `InputError` if the user gave a column name that this header lacks."""
        keys = {"", *map(column_key, header)}
        if absent := [
            name for names in self.chosen.values() for name in names if column_key(name) not in keys
        ]:
            found = ", ".join(map(excerpt, header[:20]))
            raise InputError(f"{source}: no column {absent[0]!r}; give --column one of {found}")
