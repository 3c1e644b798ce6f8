"""A simulated community for the demo and for tests. No post or member in it is real."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl

from askwho.errors import InputError

EXAMPLE_QUESTIONS: list[tuple[str, list[str]]] = [
    ("Why is my sourdough loaf so dense?", ["baking", "sourdough"]),
    ("My bike's disc brakes squeal in the rain", ["cycling", "brakes"]),
    ("The wifi signal keeps dropping upstairs", ["computers", "wifi"]),
]

# subject -> topic -> problems; a question is tagged with its subject and its topic.
_PROBLEMS = {
    "baking": {
        "sourdough": ["a dense sourdough loaf", "a sluggish sourdough starter", "sticky sourdough dough"],
        "cakes": ["a sunken sponge cake", "curdled cake batter", "runny icing on a cake"],
        "pastry": ["a soggy pastry base", "butter leaking from puff pastry", "pastry that shrinks"],
    },
    "cycling": {
        "brakes": ["squealing disc brakes", "a spongy brake lever", "brake pads rubbing on the rim"],
        "gears": ["a chain that skips gears", "a noisy rear derailleur", "slow gear shifts on my bike"],
        "tyres": ["repeated tyre punctures", "a leaking tyre valve", "cracks in a bike tyre"],
    },
    "gardening": {
        "tomatoes": ["yellow tomato leaves", "tomatoes that split", "blight on tomato plants"],
        "lawns": ["moss in the lawn", "bare patches of grass", "a waterlogged lawn"],
        "compost": ["a smelly compost heap", "flies in the compost bin", "compost that stays cold"],
    },
    "computers": {
        "wifi": ["a wifi signal that keeps dropping", "slow wifi upstairs", "a router that restarts"],
        "laptops": ["an overheating laptop", "a laptop battery that drains", "a flickering laptop screen"],
        "backups": ["a failed backup", "a full backup disk", "missing files after a restore"],
    },
    "home-repair": {
        "plumbing": ["a dripping tap", "a blocked sink drain", "knocking water pipes"],
        "painting": ["peeling ceiling paint", "roller marks on a painted wall", "paint that stays tacky"],
        "heating": ["a cold radiator", "falling boiler pressure", "a thermostat that reads too high"],
    },
    "photography": {
        "focus": ["blurry portraits", "autofocus that hunts", "soft corners with a zoom lens"],
        "exposure": ["overexposed skies", "grainy night photos", "harsh flash shadows"],
        "printing": ["photo prints that look dark", "a colour cast in prints", "fading photo prints"],
    },
    "pets": {
        "dogs": ["a dog pulling on the lead", "a puppy chewing shoes", "a dog barking at night"],
        "cats": ["a cat scratching the sofa", "a kitten hiding all day", "matted cat fur"],
        "aquariums": ["cloudy aquarium water", "algae in a fish tank", "a clogged aquarium filter"],
    },
    "music": {
        "guitar": ["buzzing guitar strings", "a guitar going out of tune", "muffled barre chords"],
        "piano": ["a sticking piano key", "uneven piano scales", "a creaking sustain pedal"],
        "recording": ["hum in a recording", "microphone clipping", "echo on recorded vocals"],
    },
}
_TOPICS = [(subject, topic) for subject, topics in _PROBLEMS.items() for topic in topics]
_TITLES = [
    "How do I deal with {}?",
    "What causes {}?",
    "How can I prevent {}?",
    "Should I worry about {}?",
    "Is there a simple remedy for {}?",
    "What should I try first for {}?",
]
_BODIES = [
    "I am new to this, and since last week I have had trouble with {}.",
    "This is the third time that I have run into {}. The usual advice did not help.",
    "I would like to understand {} before I spend any money.",
    "Last year it was {1}, and now it is {0}. Could the two be related?",
]
_ANSWERS = [
    "I have dealt with {} before. Change one thing at a time and note what happens.",
    "There are a few common reasons for {}. Rule out the cheapest one first.",
    "In my experience {} is rarely serious. Start with what changed most recently.",
]

_START = datetime(2023, 1, 1, tzinfo=UTC)
_DAYS = 540
_SCHEMA: dict[str, Any] = {
    "id": pl.String,
    "parent_id": pl.String,
    "author": pl.String,
    "day": pl.Float64,
    "title": pl.String,
    "body": pl.String,
    "tags": pl.List(pl.String),
    "score": pl.Int64,
    "accepted": pl.Boolean,
}


class _Members:
    """The hidden traits that decide who answers. Each array has an entry per member. Times are in days."""

    def __init__(self, count: int, random: np.random.Generator) -> None:
        self.count = count
        self.activity = random.permutation(np.arange(1, count + 1) ** -0.9)
        self.skill = random.gamma(3, 1, count)
        subjects = random.dirichlet(np.full(len(_PROBLEMS), 0.12), count)
        subject_of_topic = [list(_PROBLEMS).index(subject) for subject, _ in _TOPICS]
        self.interest = subjects[:, subject_of_topic] * random.gamma(2, 0.5, (count, len(_TOPICS))) + 0.003
        self.joins = random.uniform(-0.5, 0.95, count) * _DAYS
        self.leaves = np.maximum(self.joins, 0) + 30 + random.exponential(0.8 * _DAYS, count)
        self.usual_time = random.random(count)
        self.bursts = np.where(random.random((_DAYS // 14 + 1, count)) < 0.25, 4.0, 1.0)
        self.contacts = [{int(other) for other in random.integers(count, size=2)} for _ in range(count)]

    def presence(self, day: float) -> np.ndarray:
        # Never quite zero, so that even a tiny community has somebody to draw.
        return ((self.joins <= day) & (day < self.leaves)) + 1e-9

    def readiness(self, day: float, topic: int, asker: int) -> np.ndarray:
        """Return each member's weight for being drawn to answer this question, with shape (members,)."""
        awake = np.exp(np.cos(2 * np.pi * (day - self.usual_time)))
        weights = self.presence(day) * self.activity * self.interest[:, topic] * awake
        weights *= self.bursts[int(day // 14)]
        weights[list(self.contacts[asker])] *= 3
        weights[asker] = 0
        return weights


def simulate(questions: int = 1500, seed: int = 0) -> pl.DataFrame:
    """Generate eighteen months of a question-and-answer community.

    Args:
        questions: The number of questions.
        seed: The random seed. The same seed gives the same table.

    Returns:
        The questions and their answers as a posts table, in time order.
    """
    if questions < 1:
        raise InputError(f"cannot simulate {questions} questions: ask for 1 or more")
    random = np.random.default_rng(seed)
    members = _Members(max(12, questions // 5), random)

    def draw(weights: np.ndarray, count: int) -> list[int]:
        # The first to finish an exponential race are a weighted sample without replacement.
        return np.argsort(-weights / random.exponential(size=len(weights)))[:count].tolist()

    def fill(templates: list[str], *problems: str) -> str:
        return templates[random.integers(len(templates))].format(*problems)

    rows: list[tuple[Any, ...]] = []
    for day in np.sort(random.uniform(0, _DAYS, questions)).tolist():
        [asker] = draw(members.presence(day), 1)
        [topic] = draw(members.interest[asker] + 0.03, 1)
        subject, tag = _TOPICS[topic]
        problem, other, _ = random.permutation(_PROBLEMS[subject][tag]).tolist()
        question = str(len(rows) + 1)
        title, body = fill(_TITLES, problem), fill(_BODIES, problem, other)
        rows.append(
            (question, None, str(asker + 1), day, title, body, [subject, tag], random.poisson(2), None)
        )
        if random.random() < 0.12:
            continue
        answerers = draw(members.readiness(day, topic, asker), min(1 + random.poisson(0.7), 5))
        scores = random.poisson(members.skill[answerers]) - (random.random(len(answerers)) < 0.1)
        best = answerers[scores.argmax()] if random.random() < 0.6 else None
        for person, score in zip(answerers, scores.tolist(), strict=True):
            members.contacts[asker].add(person)
            answered = day + 0.002 + random.lognormal(-2.8, 1.2)
            body = fill(_ANSWERS, problem)
            post = str(len(rows) + 1)
            rows.append((post, question, str(person + 1), answered, None, body, None, score, person == best))

    created_at = pl.lit(_START) + pl.duration(seconds=(pl.col("day") * 86_400).cast(pl.Int64))
    return (
        pl.DataFrame(rows, schema=_SCHEMA, orient="row")
        .with_columns(
            day=created_at.dt.cast_time_unit("ms"), author_name="member-" + pl.col("author").str.zfill(3)
        )
        .rename({"day": "created_at"})
        .sort("created_at", maintain_order=True)
    )
