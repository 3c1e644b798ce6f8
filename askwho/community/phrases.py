"""The sentence that states each feature to a moderator.

A phrase is a template or a pair of sentences. A template holds one of `{n}` (a count, with `{s}` for its
plural), `{x}` (a signed number or a mean), `{share}`, `{days}` and `{hours}`. A pair is for a value that
means nothing to a reader: its first sentence is for a value below the median, and its second for one above.
`YesNo` is for a feature that is 0 or 1.
"""

from typing import NamedTuple

from askwho.community.features.readability import PUNCTUATION


class YesNo(NamedTuple):
    no: str
    yes: str


class Relative(NamedTuple):
    below: str
    above: str


Phrase = str | YesNo | Relative


def _relative(sentence: str, below: str, above: str) -> Relative:
    return Relative(sentence.replace("{}", below), sentence.replace("{}", above))


def _has(what: str) -> YesNo:
    return YesNo(f"The post has no {what}", f"The post has {what}")


# Measures of a post's own text.
TEXT: dict[str, Phrase] = {
    **{name: f"The post has {{n}} {name[:-1]}{{s}}" for name in PUNCTUATION.values()},
    "ellipses": 'The post uses "..." {n} time{s}',
    "characters": "The post has {n} character{s} of prose",
    "words": "The post has {n} word{s} of prose",
    "sentences": "The post has {n} sentence{s}",
    "words a sentence": "Its sentences average {n} word{s}",
    "paragraphs": "The post has {n} paragraph{s}",
    "links": "The post has {n} link{s}",
    "question words": 'The post has {n} word{s} such as "how" or "why"',
    "profane words": "The post has {n} rude word{s}",
    "first-person words": 'The post has {n} word{s} such as "I" or "my"',
    "share of capitals": "{share} of its letters are capitals",
    "reading grade (ARI)": _relative("The writing is {} than usual", "simpler", "more complex"),
    "reading ease (Flesch)": _relative("The writing is {} than usual", "more complex", "simpler"),
    "is well formatted": YesNo(
        "The post is one paragraph that lacks an opening capital or closing punctuation",
        "The post is written in paragraphs or full sentences",
    ),
    "has LaTeX": _has("formulas"),
    "has code": _has("code"),
    "has numbers": _has("numbers in its prose"),
    "starts in lower case": YesNo("The post does not start in lower case", "The post starts in lower case"),
    "starts with a question word": YesNo(
        'The post does not start with a word such as "how" or "why"',
        'The post starts with a word such as "how" or "why"',
    ),
    "ends in a question mark": YesNo(
        "The post's last sentence ends without a question mark",
        "The post's last sentence ends in a question mark",
    ),
}

# A person's record when the prediction was made. `{who}` is the author, the asker or the listed person.
PERSON: dict[str, Phrase] = {
    "answers": "{who} had written {n} answer{s}",
    "questions": "{who} had asked {n} question{s}",
    "posts in the last week": "{who} had written {n} post{s} in the week before",
    "posts in the last quarter": "{who} had written {n} post{s} in the three months before",
    "days since first post": "{who} had been posting for {days}",
    "days since last post": "{who} had last posted {days} earlier",
    "account age in days": _relative("{who} had {} account than usual", "a newer", "an older"),
    "posts closed or deleted": "{who} had {n} post{s} closed or deleted",
    "reputation": _relative("{who} had earned {} reputation than usual", "less", "more"),
    "up-votes received": "{who} had received {n} up-vote{s}",
    "down-votes received": "{who} had received {n} down-vote{s}",
    "accepted answers": "{who} had {n} answer{s} accepted",
    "spam reports": "{who} had been reported for spam {n} time{s}",
    "warnings": "{who} had received {n} warning{s}",
    "grade": "{who} gave {x} as their school grade",
    "device is mobile": YesNo("{who} does not use a phone or tablet", "{who} uses a phone or tablet"),
    "answers in these tags": _relative("{who} had answered {} than usual on these topics", "less", "more"),
    "Z-score": "{who} wrote {share} of their posts as answers",
    "contacts": _relative("{who} had been in touch with {} people here than usual", "fewer", "more"),
    "clustering": _relative(
        "{who} had {} of a close circle, of people who know each other, than usual", "less", "more"
    ),
    "mean contacts of contacts": _relative(
        "{who} had {} contact than usual with well-connected members", "less", "more"
    ),
    "mean clustering of contacts": _relative(
        "{who} had {} contact than usual with close-knit groups", "less", "more"
    ),
    "neighbours of ego network": _relative(
        "{who} could reach {} people than usual through their contacts", "fewer", "more"
    ),
}

# Features that are stated through another. A smoothed share would be untrue of somebody with no history.
STATED_AS = {
    "share of answers": "answers",
    "share of posts closed or deleted": "posts closed or deleted",
    "score a post": "up-votes received",
    "share of posts above zero": "up-votes received",
    "share of down-votes": "down-votes received",
    "share of posts below zero": "down-votes received",
    "links in ego network": "contacts",
    "links out of ego network": "neighbours of ego network",
}

_SHARED: dict[str, Phrase] = {
    "tags": "The question has {n} tag{s}",
    "tags' share of the month's posts": _relative("Its topics were {} than usual", "quieter", "busier"),
    "hour of day (UTC)": _relative("It was posted {} in the day (UTC) than usual", "earlier", "later"),
    "rarity of its words": _relative("Its words are {} here than usual", "more common", "rarer"),
    "likeness to an earlier question": _relative(
        "It is {} like an earlier question than usual", "less", "more"
    ),
    "hours to answer": "They typically answered {hours} after the question",
    "questions for each answer": _relative("They asked {} than usual for each answer", "less", "more"),
    "answers' score": "Their answers had a total score of {x}",
}
_TITLE_LENGTH = "The title has {n} character{s}"

# Each task's own features. These come first, as tasks use some names in senses of their own.
_OWN: dict[str, dict[str, Phrase]] = {
    "answers": {
        "grade above the asker's": "The author's school grade minus the asker's is {x}",
        "reputation above the asker's": _relative(
            "Beside the asker, the author had {} reputation than usual", "less", "more"
        ),
        "likeness to the question": _relative(
            "It has {} wording in common with the question than usual", "less", "more"
        ),
        "hours since the question": "It came {hours} after the question",
        "words a minute since the question": _relative(
            "It came {} after the question than usual for its length", "later", "sooner"
        ),
        "is by the asker": YesNo("It is not by the asker", "The asker is replying to their own question"),
        "earlier answers": "The question already had {n} answer{s}",
        "earlier replies by the asker": "The asker had already written {n} answer{s} in this thread",
        "author's earlier replies here": "The author had already written {n} answer{s} in this thread",
        "days since the last answer": "It came {days} after the previous answer",
        "words in the question": _relative("The question is {} than usual", "shorter", "longer"),
        "question's score": "The question had a score of {x}",
        "question's down-votes": "The question had {n} down-vote{s}",
        "earlier answers' score": "The earlier answers had a total score of {x}",
        "earlier answers' down-votes": "The earlier answers had {n} down-vote{s}",
        "another answer is accepted": YesNo(
            "No answer had been accepted yet", "Another answer had already been accepted"
        ),
    },
    "moderation": {
        "unfamiliar words": _relative("It uses {} words that are new here than usual", "fewer", "more"),
        "title: characters": _TITLE_LENGTH,
        "title: share of capitals": "{share} of the title's letters are capitals",
        "title: ends in a question mark": YesNo(
            "The title does not end in a question mark", "The title ends in a question mark"
        ),
        "the likest earlier question was closed": YesNo(
            "No closed or deleted question is its closest match",
            "The most similar earlier question was closed or deleted",
        ),
    },
    "difficult": {
        "characters": _TITLE_LENGTH,
        "starts with a question word": YesNo(
            'The title does not start with a word such as "how" or "why"',
            'The title starts with a word such as "how" or "why"',
        ),
        "score": "It reached a score of {x} within two days",
        "comments": "It drew {n} comment{s} within two days",
        "answers": "It drew {n} answer{s} within two days",
        "down-votes": "It drew {n} down-vote{s} within two days",
        "favourites": "It was bookmarked {n} time{s} within two days",
        "answers' score": "Its answers reached a total score of {x} within two days",
        "answers by newcomers": "It drew {n} answer{s} from newcomers within two days",
        "answers in the first hours": "It drew {n} answer{s} within four hours",
        "hours to the first answer": "The first answer came after {hours}",
        "hours to the last answer": "The last answer of its first two days came after {hours}",
        "most answers by one of its answerers": "Its most practised answerer had written {n} answer{s}",
        "share of long answers": _relative("Its answers are {} even in length than usual", "less", "more"),
        **dict.fromkeys(
            ("share of answers with a high Z-score", "answerers with a high Z-score, for each answer"),
            _relative("It was answered {} than usual by people who mostly answer", "less", "more"),
        ),
        "is closed": YesNo("It was not closed within two days", "It was closed within two days"),
        "has an accepted answer": YesNo(
            "No answer was accepted within two days", "An answer was accepted within two days"
        ),
    },
    "struggling": {
        "answers seen": "This is judged on their first {n} answer{s}",
        "days from first to last answer": "Their first answers were spread over {days}",
        "days with an answer": "They wrote their first answers on {n} day{s}",
        "mean: characters": "Their first answers average {n} character{s} of prose",
        "mean: reading grade (ARI)": _relative("Their writing is {} than usual", "simpler", "more complex"),
        "mean: reading ease (Flesch)": _relative("Their writing is {} than usual", "more complex", "simpler"),
        "mean: is well formatted": "{share} of their first answers are in paragraphs or full sentences",
        "mean: has LaTeX": "{share} of their first answers have formulas",
        "words a minute since the question": _relative(
            "For their length, their answers came {} than usual", "later", "sooner"
        ),
        "share of answers badly received": "{share} of their first answers were badly received at first",
        "accepted answers": "They had {n} answer{s} accepted among their first",
        "earlier answers to their questions": "The number of answers before theirs averaged {x}",
    },
    "stars": {
        "posts": "They wrote {n} post{s} as a newcomer",
        "answers": "They wrote {n} answer{s} as a newcomer",
        "answers to other people": "They wrote {n} answer{s} to other people as a newcomer",
        "tags used": "Their first posts covered {n} tag{s}",
        "score": "Their first posts reached a total score of {x}",
        "answers' score": "Their first answers reached a total score of {x}",
        "mean score": "Their first posts had an average score of {x}",
        "best score": "Their best early post reached a score of {x}",
        "down-votes": "Their first posts drew {n} down-vote{s}",
        "mean comments": "The number of comments on their first posts averaged {x}",
        "mean favourites": "The number of bookmarks on their first posts averaged {x}",
        "mean characters": "Their first posts average {n} character{s} of prose",
        "their tags' share of the month's posts": _relative(
            "They posted on {} topics than usual", "quieter", "busier"
        ),
        "mean days between posts": "Their first posts came {days} apart on average",
        "days between the last two posts": "The last two of their first posts came {days} apart",
        **dict.fromkeys(
            ("spread of days between posts", "spread of days between later posts"),
            _relative("They posted {} regularly than usual", "more", "less"),
        ),
        "spread of scores": _relative("The scores of their posts varied {} than usual", "less", "more"),
        "later posts less earlier posts": _relative(
            "They kept up their early pace {} than usual", "less", "better"
        ),
        "days since the last post": "At the end of their start here, they had last posted {days} earlier",
        "days with a post": "They posted on {n} day{s} as a newcomer",
        "hours to the quickest answer": "Their quickest answer came {hours} after the question",
        "answers before theirs": "The number of answers before theirs averaged {x}",
        "answers in the threads they answered": _relative(
            "They answered in {} threads than usual", "quieter", "busier"
        ),
        "answers to their questions": "Their first questions drew {n} answer{s}",
        "most answers in a thread of theirs": "The busiest thread that they were in had {n} answer{s}",
        "score of the answers in their threads": _relative(
            "The answers in their threads scored {} than usual", "lower", "higher"
        ),
        "askers' earlier posts": _relative("They answered {} experienced members than usual", "less", "more"),
        "account age in days at first post": _relative(
            "They first posted {} after joining than usual", "sooner", "later"
        ),
        "share of posts starting in lower case": "{share} of their first posts start in lower case",
        "links a post": "The number of links in their first posts averaged {x}",
    },
    "experts": {
        "answers a day": _relative("They have answered {} often than usual", "less", "more"),
        "questions' score": "Their questions have a total score of {x}",
        "score a post": "Their posts have an average score of {x}",
        "share of down-votes": _relative("Their record of votes is {} than usual", "better", "weaker"),
        "commented questions for each commented answer": _relative(
            "Comments go to their questions, and not their answers, {} than usual", "less", "more"
        ),
        "rarity of their words": _relative("They use {} words than usual", "more common", "rarer"),
        "difficult questions answered": "They have answered {n} much-viewed question{s}",
        **{
            f"answers in the last {name}": f"They wrote {{n}} answer{{s}} in the last {span}"
            for name, span in (
                ("week", "week"),
                ("month", "month"),
                ("quarter", "three months"),
                ("year", "year"),
            )
        },
        "recent answers, weighted": _relative("They have answered {} than usual lately", "less", "more"),
        "recent accepted answers, weighted": _relative(
            "They have had {} answers accepted than usual lately", "fewer", "more"
        ),
        "recent first answers, weighted": _relative(
            "They have been first to answer {} often than usual lately", "less", "more"
        ),
        "share of sole answers": _relative("Theirs is the only answer {} often than usual", "less", "more"),
        "recent weeks with a post, weighted": _relative(
            "They have posted in {} recent weeks than usual", "fewer", "more"
        ),
    },
}
# The names of features that are jargon, as a chart shows them.
_PLAIN_NAMES = {
    "mean clustering of contacts": "contact with close-knit groups",
    "mean contacts of contacts": "contact with well-connected members",
    "clustering": "close circle",
    "links in ego network": "ties among contacts",
    "links out of ego network": "contacts' other ties",
    "neighbours of ego network": "reach through contacts",
    "with a high Z-score": "who mostly answer",
    "Z-score": "share of answers",
    " (ARI)": "",
    " (Flesch)": "",
}


def plain_name(feature: str) -> str:
    """Return a feature's name without jargon."""
    for jargon, plain in _PLAIN_NAMES.items():
        feature = feature.replace(jargon, plain)
    return feature


def phrase_of(task: str, feature: str) -> tuple[str, Phrase, str] | None:
    """Return the feature to state in place of this one, its phrase, and the value of `{who}`.

    The features that spaCy adds have no phrase, and give None.
    """
    if phrase := _OWN[task].get(feature) or _SHARED.get(feature) or TEXT.get(feature):
        return feature, phrase, ""
    for prefix, who in ("author's ", "The author"), ("asker's ", "The asker"), ("", "They"):
        name = feature.removeprefix(prefix)
        name = STATED_AS.get(name, name)
        if feature.startswith(prefix) and name in PERSON:
            return prefix + name, PERSON[name], who
    return None
