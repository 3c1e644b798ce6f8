"""Recognises the threads that someone starts to explain a subject: tutorials, how-tos and announcements.

Calling an asker an expert costs more than missing an author, so a post must pass every test. It is of some
length, has no question mark, says that it offers something, and mentions no trouble. The
phrases were written for this project, in the languages of `stock_phrases`, and match within words too.
"""

import re

MIN_BODY_LENGTH = 200
# Phrases are looked for in the title and in this many characters at each end of the body.
_END_LENGTH = 500

# A question mark that is followed by a letter or a digit is part of a link.
_QUESTION_MARK = re.compile(r"\?(?![A-Za-z0-9])")
_OTHER_QUESTION_MARKS = "？¿؟"


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(phrase.strip() for phrase in text.split(","))


_TITLE_OFFERS = _phrases("""
[tutorial], tutorial:, [howto], howto:, [how-to], how-to:, [guide], guide:, [tip], tip:, [ann], ann:,
announcing, announcement, [release], new extension:, new package:, new module:, [anleitung], anleitung:,
[tuto], [guía], [guia], руководство:, [教程], 【教程】, [分享], 【分享】
""")
_OFFERS = _phrases("""
like to share, want to share, wanted to share, i'd share, i would share, i'm sharing, i am sharing,
to announce, to present my, like to present, like to introduce, i have released, i've released,
i just released, we have released, we've released, in this tutorial i, in this tutorial we, in this guide,
this tutorial shows, this tutorial will, here is how to,
feel free to use, someone finds it useful, someone finds this useful, you find it useful, useful to someone,
useful for someone, hope this helps, hope it helps, feedback is welcome, contributions are welcome,
in dieser anleitung, euch vorstellen, mit euch teilen, en este tutorial, quiero compartir, les comparto,
dans ce tutoriel, je vous présente, je partage, neste tutorial, quero compartilhar, venho compartilhar,
хочу поделиться, представляю вам, в этой статье, 分享一个,
本教程, 本文介绍, 紹介します, 公開しました, 作ってみました
""")
_TROUBLES = _phrases("""
error, problem, crash, fail, not work, n't work, can't, cannot, unable, stuck, wrong, trying to, i need,
i want to know, help me, any help, please help, any idea, in advance, how can i, how do i, wondering,
fehler, hilfe, ayuda, no funciona, erreur, problème, aidez, erro, ajuda, ошибк, проблем, помогите, 报错,
错误, 请问, 求助, エラー, 教えて
""")


def is_explanation(title: str | None, body: str | None) -> bool:
    """Return whether the first post of a thread clearly explains or announces something, and asks nothing."""
    if not body or len(body) < MIN_BODY_LENGTH or _QUESTION_MARK.search(body):
        return False
    title = (title or "").lower()
    text = f"{title}\n{body[:_END_LENGTH]}\n{body[_END_LENGTH:][-_END_LENGTH:]}".lower()
    text = text.replace("’", "'").replace("&#39;", "'")
    asks = "?" in title or any(mark in title or mark in body for mark in _OTHER_QUESTION_MARKS)
    if asks or any(map(text.__contains__, _TROUBLES)):
        return False
    return any(map(title.__contains__, _TITLE_OFFERS)) or any(map(text.__contains__, _OFFERS))
