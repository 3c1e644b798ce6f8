"""SQLite moves rows between pages as they fill and empty, which could leave copies of replaced text."""

import re
from itertools import count
from random import Random

import pytest

from askwho.store.directory import Directory
from askwho.store.ingest import Incoming, update_facts
from askwho.store.schema import POSTS, Post

# From a fraction of a page to several overflow pages.
WORDS_IN_A_BODY = (1, 3, 10, 40, 150, 400, 450, 2000)


@pytest.mark.parametrize("seed", [0, 1])
def test_thousands_of_edits_and_deletions_leave_no_replaced_text(tmp_path, seed):
    random, clock, live = Random(seed), count(1), {}
    facts = Directory(tmp_path).connect(create=True)

    def new_version(id):
        now = next(clock)
        word = f"zq{now:06}x"
        body = f"{word} " * random.randint(1, random.choice(WORDS_IN_A_BODY))
        post = Post(id, None, "asker", 0, word, body, f'["{word}"]', updated_at=now)
        if id in live and random.random() < 0.3:
            del live[id]
            return post._replace(deleted_at=now)
        live[id] = word.encode()
        return post

    for batch in range(1, 201):
        ids = random.sample(range(500), random.choice((1, 5, 80)))
        with facts.database.transaction():
            update_facts(facts, Incoming({POSTS: [new_version(str(id)) for id in ids]}))
        if batch % 10 == 0:
            content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
            assert set(re.findall(rb"zq\d{6}x", content)) == set(live.values())
    assert next(clock) > 4000
