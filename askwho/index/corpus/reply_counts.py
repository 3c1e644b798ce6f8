"""Explains why an index counts fewer answers than its source has replies."""

import numpy as np

from askwho.index.corpus.batch import COMMENT, COMMENT_PREFIX, POSTS_A_BATCH, REPLY
from askwho.index.corpus.event_log import LIVE_QUESTION, NO_ANSWER
from askwho.index.corpus.history import History
from askwho.index.structures.string_pool import ABSENT


def count_replies(history: History) -> tuple[int, dict[str, int]]:
    """Return the number of answers, and the number of other live replies by the first reason that applies."""
    posts = history.posts.array
    is_reply = posts["live"] & (posts["kind"] == REPLY)
    # A remark has the kind of a comment. Only the id tells the two apart.
    comments = np.flatnonzero(posts["live"] & (posts["kind"] == COMMENT))
    for start in range(0, len(comments), POSTS_A_BATCH):
        rows = comments[start : start + POSTS_A_BATCH]
        is_reply[rows] = [not id.startswith(COMMENT_PREFIX) for id in history.ids.take(posts["id"][rows])]

    authors = posts["author"][is_reply]
    questions = history.links.array[posts["thread"][is_reply], LIVE_QUESTION]
    reasons = {
        "to a missing or deleted question": questions == ABSENT,
        "without an author": authors == ABSENT,
        "by the asker": authors == posts["author"][questions],
        "dated before the question": posts["time"][is_reply] < posts["time"][questions],
        'only a remark such as "+1"': posts["kind"][is_reply] == COMMENT,
        "by someone who had already answered": posts["order"][is_reply] == NO_ANSWER,
    }
    remaining = np.ones(len(authors), bool)
    counts = {}
    for reason, applies in reasons.items():
        counts[reason] = int((remaining & applies).sum())
        remaining &= ~applies
    return int(remaining.sum()), counts


def explain_answer_count(history: History, replies_read: int) -> str | None:
    """Describe in one line how the replies read became the index's answers, or return None if all did."""
    answers, others = count_replies(history)
    surplus = answers + sum(others.values()) - replies_read
    others = {"deleted or dated too late": max(-surplus, 0), **others}
    if surplus <= 0 and answers == replies_read:
        return None
    held = f" and {surplus:,} already held" if surplus > 0 else ""
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in others.items() if count)
    return f"Replies: {replies_read:,} read{held}, {answers:,} counted as answers." + (
        f" Not counted: {reasons}." if reasons else ""
    )
