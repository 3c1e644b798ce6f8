from datetime import UTC, datetime

import pytest
from threads import FIVE_THREADS, answer, hour, question

import askwho
from askwho.assignment.backlog import open_questions
from askwho.index.analysis.remarks import is_remark
from askwho.index.build import build_index
from askwho.index.corpus.event_log import ANSWERED, live_events

REMARKS = """
+1 | +100 | <p>+1, same here</p> | same here | Me too
Same problem on 3.2, any news? | thanks! | Thanks, Ann!
bump | BUMP!! | any update? | Following | 👍 | ❤️ | :+1: | ???
@ann any updates on this? | +1 for this feature
I&#39;m having the same issue | <p><img src="/smile.png" title=":smile:" class="emoji" alt=":smile:"></p>
Danke! | Ich habe das gleiche Problem | Gibt es Neuigkeiten? | Bei mir auch
¡Muchas gracias! | Tengo el mismo problema | ¿Alguna novedad? | Yo tambien
Merci beaucoup ! | J’ai le même problème | Moi aussi | Des nouvelles ?
Obrigado! | Estou com o mesmo problema | Alguma novidade? | Eu também
Спасибо! | У меня такая же проблема | Есть новости? | ап
谢谢！ | 同问 | 我也遇到了同样的问题 | 请问有进展吗？ | 顶
ありがとうございます！ | 同じ問題が発生しています | 私もです | 進捗はありますか？
"""
ANSWERS = """
Use lme4. | Yes, since 3.2 | Swap the ring. | No | 42 | -1 | lme4
https://example.org/thanks | dim(m) <- NULL
i + 1 | == | && | <pre><code>thanks</code></pre> | `+1` | <p><img src="/screenshot.png"></p> | <p> </p>
Bump the version. | Try the following | It is up. | It is the same.
Thanks to gravity. | Thanks, fixed in 3.2
Same here. Swap the ring. | Same problem, see #12 | I had the same problem until I rebooted | :nohlsearch
Danke, nimm lme4. | Cambia la junta. | Oui, depuis la 3.2 | Замените кольцо. | 升级到 3.2 | 再起動してください
Vaihda tiiviste.
"""


def cases(text):
    return [case for line in text.strip().splitlines() for case in line.split(" | ")]


@pytest.mark.parametrize("body", cases(REMARKS))
def test_a_remark_is_recognised(body):
    assert is_remark(body)


@pytest.mark.parametrize("body", [*cases(ANSWERS), None, "", "Thanks! " + "The ring leaks. " * 40])
def test_a_short_or_unknown_answer_stays_an_answer(body):
    assert not is_remark(body)


def index_with(*posts):
    return build_index(askwho.read([*FIVE_THREADS, *posts]))


def answer_ids(index):
    return index.history.ids.take(index.history.posts.array["id"][live_events(index.events, ANSWERED)["row"]])


def open_ids(index):
    return [question.id for question in open_questions(index)]


def test_a_remark_leaves_the_question_open_and_its_author_unlisted():
    index = index_with(answer("plus", "q5", "fan", 10, body="+1, same here"))
    assert open_ids(index) == ["q5"]
    assert "fan" not in index.history.people.take(index.person_of)


def test_a_later_answer_by_the_author_of_a_remark_counts():
    index = index_with(
        answer("plus", "q5", "fan", 10, body="+1"), answer("real", "q5", "fan", 11, body="Yes, it is.")
    )
    assert open_ids(index) == [] and answer_ids(index)[-2:] == ["r5", "real"]


def test_an_edit_turns_a_remark_into_an_answer_and_back():
    router = askwho.Router.fit(FIVE_THREADS)
    for hours, (body, still_open) in enumerate([("+1", ["q5"]), ("Yes, it is.", []), ("bump", ["q5"])], 11):
        router.update([answer("r", "q5", "fan", 10, body=body, updated_at=hour(hours))])
        assert open_ids(router.index) == still_open


@pytest.mark.parametrize(("author", "body"), [("b", "It is."), (None, "It is."), ("fan", "Thanks!")])
def test_an_accepted_reply_settles_a_question_until_that_is_undone(author, body):
    router = askwho.Router.fit(FIVE_THREADS)
    reply = answer("r", "q5", author, 10, body=body)
    steps = [({}, ["q5"]), ({"accepted": True}, []), ({"accepted": False}, ["q5"]), ({"accepted": True}, [])]
    for hours, (fields, still_open) in enumerate([*steps, ({"deleted_at": hour(20)}, ["q5"])], 11):
        router.update([reply | fields | {"updated_at": hour(hours)}])
        assert open_ids(router.index) == still_open


def test_a_community_whose_only_answer_is_short_has_somebody_to_ask():
    router = askwho.Router.fit(
        [question("q", "a", 0, "Is cider gluten free?"), answer("r", "q", "b", 1, body="Yes")]
    )
    assert router.ask("cider").ids == ["b"]


@pytest.mark.parametrize("candidates", [None, 3])
def test_the_truth_of_an_evaluation_still_counts_a_remark(candidates):
    posts = [*FIVE_THREADS, question("q6", "c", 30, "Flat cider"), answer("plus", "q6", "fan", 31, body="+1")]
    result = askwho.evaluate(posts, "recent", cut=datetime(2024, 1, 2, tzinfo=UTC), candidates=candidates)
    assert result.tests.answerers == [{"fan": None}]
    run = result.runs["recent"]
    listed = [run.people[place] for place in run.lists[0] if place >= 0]
    assert (listed[-1] == "fan") == bool(candidates) and "fan" not in listed[:-1]
