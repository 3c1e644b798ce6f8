"""Asks 30 specialist questions of three communities, and prints whom `experts` and `ask` put first.

A stranger is a person who never wrote a question's key terms, nor replied to a question that has them. This
is checked by regular expression on the raw text, so it does not depend on the index. The questions and their
key terms are model-labelled.
"""

import argparse
from pathlib import Path

import polars as pl

import askwho

SOURCES = {
    "beer": "stackexchange/beer.stackexchange.com.7z",
    "urho3d": "discourse/urho3d-topics.tar.xz",
    "github": "github/rest-backup.tar.xz",
}
# Each question with its key terms, as a regular expression of which any alternative counts.
QUESTIONS = {
    "beer": {
        "How does the nitrogen widget in a can work?": "nitro|widget",
        "Are there any good gluten-free beers for someone with coeliac disease?": "gluten|co?eliac",
        "What is the difference between a lambic and a gueuze?": "lambic|gu?euze",
        "Which breweries are allowed to call their beer Trappist?": "trappist",
        "Why does beer in green bottles get skunked?": r"skunk|light.?struck",
        "What flavours does Brettanomyces give a beer?": r"\bbrett",
        "Should sake be served warm or cold?": r"\bsak[eé]\b",
        "How is the IBU of a beer measured?": r"\bibus?\b|bitter\w* units",
        "Which Scotch whisky has the most peat?": "peat|scotch|islay",
        "How long should I decant an old red wine?": "decant",
    },
    "urho3d": {
        "How do I add off-mesh connections to a navigation mesh?": r"off.?mesh|nav\w* ?mesh",
        "My Emscripten build shows a black canvas in the browser": "emscripten|webgl",
        "How can I set up inverse kinematics for a character's feet?": r"inverse kinematic|\bik(solver)?\b",
        "The raycast vehicle flips over in sharp turns": "vehicle",
        "How do I expose my own C++ class to AngelScript?": r"angel.?script",
        "Shadow acne and peter panning with cascaded shadow maps": r"acne|peter.?pan|cascad|shadow.?map",
        "Blender exporter loses my armature's bone weights": r"armature|bone.?weight|blender.{0,20}export",
        "Client-side prediction with scene replication over the network": "prediction|replicat",
        "Gradle cannot find the NDK when building for Android": r"gradle|\bndk\b",
        "How do I load a TMX tile map made in Tiled?": r"\btmx|tile.?map",
    },
    "github": {
        "How do I send a vCard to a contact?": "v.?card",
        "How can I set the profile picture of my account?": r"profile.?(pic|photo|image)|avatar",
        "sendBroadcastMessage reaches only some of the recipients": "broadcast",
        "How do I add participants to a group chat?": r"participant|group.?chat|chat.?group",
        "Emoji arrive as question marks": "emoji|emoticon|smiley",
        "How do I get the last seen time of a number?": r"last.?seen",
        "Can the library be installed with Composer?": "composer|packagist",
        "How do I send a location with latitude and longitude?": r"latitude|longitude|send\w*.{0,8}location",
        "How is the RC4 key stream derived from the challenge?": r"rc4|key.?stream|challenge",
        "The thumbnail of a video that I upload is missing": r"thumb|video",
    },
}
PEOPLE_SHOWN = 3


def writers_on(posts: pl.DataFrame, key_terms: str) -> set[str]:
    """Return the people who wrote any of the key terms, or replied to a question that has one."""
    text = pl.concat_str("title", "body", pl.col("tags").list.join(" "), separator=" ", ignore_nulls=True)
    matching = posts.filter(text.str.contains(f"(?i){key_terms}"))["id"].implode()
    return set(posts.filter(pl.col("id").is_in(matching) | pl.col("parent_id").is_in(matching))["author"])


def show(command: str, people: list[askwho.Answerer], writers: set[str]) -> None:
    for person in people:
        print(f"  {command}: {person.name}{'' if person.id in writers else ' (STRANGER)'}")
        best = person.evidence[0]
        for post in best.posts[:1]:
            print(f"      {post.date} {post.title}\n      > {post.passage}")
        if not best.posts:
            print(f"      {best.text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds {', '.join(SOURCES.values())}")
    parser.add_argument("--only", nargs="+", choices=SOURCES, default=list(SOURCES))
    parser.add_argument("--commands", nargs="+", choices=("experts", "ask"), default=["experts", "ask"])
    parser.add_argument("--live", action="store_true", help="ask at the time of the last post, not now")
    options = parser.parse_args()
    listed = []
    for name in options.only:
        posts = askwho.read(options.folder / SOURCES[name])
        router = askwho.Router.fit(posts)
        for question, key_terms in QUESTIONS[name].items():
            print(f"\n{name}: {question}")
            writers = writers_on(posts, key_terms)
            for command in options.commands:
                at = {"at": posts["created_at"][-1]} if options.live and command == "ask" else {}
                people = list(getattr(router, command)(question, k=PEOPLE_SHOWN, **at))
                show(command, people, writers)
                listed += [(command, name, person.id not in writers) for person in people]
    table = pl.DataFrame(listed, ["command", "community", "stranger"], orient="row")
    print()
    for (command,), rows in table.group_by("command", maintain_order=True):
        for name, part in [*rows.group_by("community", maintain_order=True), (("all",), rows)]:
            strangers = part["stranger"].sum()
            print(f"{command}, {name[0]}: {strangers} of {len(part)} strangers ({strangers / len(part):.0%})")


if __name__ == "__main__":
    main()
