"""Small made-up communities for tests."""

from datetime import UTC, datetime, timedelta

START = datetime(2024, 1, 1, tzinfo=UTC)


def hour(hours):
    return START + timedelta(hours=hours)


def question(id, author, hours, title, **more):
    return {"id": id, "parent_id": None, "author": author, "created_at": hour(hours), "title": title, **more}


def answer(id, parent, author, hours, **more):
    return {"id": id, "parent_id": parent, "author": author, "created_at": hour(hours), **more}


FIVE_THREADS = [
    question("q1", "a", 0, "Why is my stout flat?", tags=["carbonation"]),
    answer("r1", "q1", "brewer", 1),
    question("q2", "b", 2, "Priming sugar for a flat ale", tags=["carbonation"]),
    answer("r2", "q2", "brewer", 3),
    question("q3", "a", 4, "Which wine suits fish?", tags=["wine"]),
    answer("r3", "q3", "vintner", 5),
    question("q4", "c", 6, "How long does red wine keep?", tags=["wine"]),
    answer("r4", "q4", "vintner", 7),
    answer("r5", "q4", "a", 8),
    question("q5", "b", 9, "Is cider gluten free?"),
]
