"""The commands that query an index: ask, run, assignments, experts and person."""

import time
from dataclasses import asdict
from typing import TYPE_CHECKING

from askwho.cli.options import (
    METHODS,
    Commands,
    Options,
    add_cluster,
    add_command,
    add_first_wait,
    add_holdout,
    add_index,
    add_json,
    add_limits,
    add_policy,
    limits_of,
    positive,
)
from askwho.cli.printing import print_answerers, print_json, print_note, print_table
from askwho.errors import InputError

if TYPE_CHECKING:
    from askwho import Router

_ASSIGNMENT_COLUMNS = ("assigned_at", "question_id", "person", "name", "title", "url")


def add_commands(commands: Commands) -> None:
    ask_parser = parser = add_command(commands, "ask", ask)
    add_index(parser)
    parser.add_argument("title", metavar="TITLE", help="the question")
    parser.add_argument("--body", metavar="TEXT", help="its text: HTML, Markdown or plain")
    parser.add_argument("--tags", metavar="a,b", help="its tags")
    parser.add_argument("--asker", metavar="PERSON", help="who asks; they are never suggested")
    parser.add_argument("--at", metavar="TIME", help="when it is asked (default: now)")
    parser.add_argument("-k", type=positive, default=10, metavar="N", help="how many people (default: 10)")
    add_json(parser)

    run_parser = parser = add_command(commands, "run", run)
    add_index(parser)
    parser.add_argument("questions", nargs="?", metavar="QUESTIONS", help="any source, or a TREC topic file")
    parser.add_argument("--open", action="store_true", help="route the index's recent unanswered questions")
    parser.add_argument("--days", type=positive, default=30, metavar="N", help="how recent (default: 30)")
    parser.add_argument("--out", required=True, metavar="FILE", help=".csv, .jsonl, or else a TREC run")
    parser.add_argument(
        "-k", "--depth", type=positive, metavar="N", help="people a question (default: 10; TREC runs 1000)"
    )
    parser.add_argument("--at", metavar="TIME", help="the time to rank and count caps at (default: now)")
    add_limits(parser)
    add_policy(parser.add_argument_group("who may be asked, with --assign"))
    add_first_wait(parser)
    add_holdout(parser)
    add_cluster(parser)

    for parser in (ask_parser, run_parser):
        parser.add_argument("--method", metavar="M", help=METHODS)
        parser.add_argument(
            "--only", action="append", metavar="a,b", help="choose among these people: ids or names"
        )
        parser.add_argument(
            "--exclude", action="append", metavar="a,b", help="never suggest these people: ids or names"
        )

    parser = add_command(commands, "assignments", assignments)
    add_index(parser)
    parser.add_argument("--since", metavar="TIME", help="only those made from this date or time on")
    parser.add_argument("--out", metavar="FILE", help="write them to a .csv, .jsonl or .parquet file")
    add_json(parser)

    parser = add_command(commands, "experts", experts)
    add_index(parser)
    parser.add_argument("topic", nargs="?", metavar="TOPIC", help="a tag, some words or a longer text")
    parser.add_argument("-k", type=positive, default=10, metavar="N", help="how many people (default: 10)")
    add_json(parser)

    parser = add_command(commands, "person", person)
    add_index(parser)
    parser.add_argument("id", metavar="PERSON", help="their id, name, login or mail address")
    add_json(parser)


def _people(router: "Router", values: list[str] | None) -> list[str] | None:
    """Return one text for each person in an option's values, or None if the option is absent."""
    return None if values is None else [text for value in values for text in router.people.split(value)]


def ask(options: Options) -> None:
    """Say who should be asked a question, and why."""
    from askwho import Router

    router = Router.load(options.index)
    answerers = router.ask(
        options.title,
        body=options.body,
        tags=options.tags,
        asker=options.asker,
        at=options.at,
        k=options.k,
        method=options.method,
        only=_people(router, options.only),
        exclude=_people(router, options.exclude),
    )
    if options.json:
        print_json(answerers.as_json())
    else:
        print_answerers(answerers)
    print_note(answerers.note)


def run(options: Options) -> None:
    """Route many questions, into a TREC run, CSV or JSON Lines."""
    from askwho import Router
    from askwho.assignment.backlog import open_questions, past_first_wait, without_held
    from askwho.assignment.limits import Preferences
    from askwho.batch_search.assignment_files import write_assignments
    from askwho.batch_search.lists import questions_from, route_to_file
    from askwho.dispatch.settings import DispatchSettings
    from askwho.retrieval.query import current_time
    from askwho.retrieval.results import age_note
    from askwho.sources import parse_moment
    from askwho.store.connection import saved_routing

    if options.open == (options.questions is not None):
        raise InputError("give a file of questions or --open, and not both")
    if options.holdout is not None and options.assign is None:
        raise InputError("--holdout needs --assign N, the people for each question")
    if options.first_wait is not None and not (options.open and options.assign):
        raise InputError("--first-wait needs --open and --assign N")
    router = Router.load(options.index)
    saved = saved_routing(router.cached.facts)
    limits = limits_of(options, saved)
    only, exclude = _people(router, options.only), _people(router, options.exclude)
    at = current_time(router.index) if options.at is None else parse_moment(options.at).timestamp()
    if options.open:
        questions = open_questions(router.index, options.days, at)
        if limits is None:
            questions = without_held(questions, router.cached.facts)
        else:
            hours = saved.get("first_wait", 0) if options.first_wait is None else options.first_wait
            checked, now = DispatchSettings(first_wait=hours), time.time() if options.at is None else at
            questions = past_first_wait(questions, router.cached.facts, checked.first_wait, now)
    else:
        questions = questions_from(router, options.questions, at)
    if questions:
        print_note(age_note(router.index.clock, questions[-1].query(router.index).time))
    method = router.method(options.method)
    if limits is None:
        route_to_file(router, questions, options.out, options.depth, options.method, only, exclude)
        print(f"Wrote the lists for {len(questions):,} questions to {options.out}")
        return
    limits = limits.with_people(dict.fromkeys(router.people.resolve_all(exclude), Preferences(opt_out=True)))
    with router.assigning(
        options.index, questions, limits, options.method, options.at, only, options.holdout
    ) as assigned:
        questions = [question for question in questions if question.id in assigned]
        write_assignments(options.out, questions, assigned, method.name, router.cached.facts)
    if sizes := [len(people) for people in assigned.values() if people]:
        print(f"Wrote {sum(sizes):,} new assignments, for {len(sizes):,} questions, to {options.out}")
    else:
        print("There are 0 new assignments.")


def assignments(options: Options) -> None:
    """List who has been assigned which question."""
    from askwho.sources import parse_moment
    from askwho.store.assignments import Assignments
    from askwho.store.directory import Directory
    from askwho.store.migrations import open_facts

    since = None if options.since is None else parse_moment(options.since).timestamp()
    rows = Assignments(open_facts(Directory(options.index))).listing(since)
    if options.out:
        import polars as pl

        from askwho.sources import write_table

        schema = dict.fromkeys(_ASSIGNMENT_COLUMNS, pl.String) | {"passed": pl.Boolean}
        write_table(pl.DataFrame(rows, schema), options.out)
        print(f"Wrote {len(rows):,} assignments to {options.out}")
    elif options.json:
        print_json(rows)
    elif rows:
        cells = [
            [row[name] or "" for name in _ASSIGNMENT_COLUMNS] + ["passed" if row["passed"] else ""]
            for row in rows
        ]
        print_table([[*_ASSIGNMENT_COLUMNS, ""], *cells])
    else:
        print("Nothing has been assigned.")


def experts(options: Options) -> None:
    """List who knows a topic, and the topics that rest on one person or on nobody active."""
    from askwho import Router

    router = Router.load(options.index)
    found = None if options.topic is None else router.experts(options.topic, options.k)
    coverage = router.coverage()
    thin = coverage.thin
    if found is not None:
        print_note(found.note)
    if options.json:
        people = {} if found is None else found.as_json()
        judged = {"topics_judged": coverage.judged, "topics_as_of": coverage.as_of}
        print_json({**people, "thin_topics": [asdict(topic) for topic in thin], **judged})
        return
    if found is not None:
        print_answerers(found, passages=True)
        print()
    shown = thin if found is None else thin[:5]
    print(coverage.summary)
    if thin:
        print("Topics with thin cover, in the whole community:")
    print_table(
        [
            [
                f"  {cover.topic}",
                f"{cover.questions} questions in a year",
                "nobody active" if cover.name is None else f"rests on {cover.name} ({cover.share:.0%})",
            ]
            for cover in shown
        ]
    )
    if len(shown) < len(thin):
        print(f"  and {len(thin) - len(shown)} more: leave out the topic to see all")


def person(options: Options) -> None:
    """Show one person's topics and activity."""
    from askwho import Router

    found = Router.load(options.index).person(options.id)
    if options.json:
        print_json(asdict(found))
        return
    rows = [
        ["person", f"{found.name} (id {found.id})"],
        ["posts", f"{found.answers:,} answers, {found.questions:,} questions"],
        ["documents", f"{found.documents:,}" if found.documents else ""],
        ["last active", f"{found.last_active:%Y-%m-%d}" if found.last_active else ""],
        ["tags", ", ".join(found.tags)],
        ["words", ", ".join(found.words)],
        ["similar people", ", ".join(found.similar_people)],
        *(["" if place else "last answered", title] for place, title in enumerate(found.latest_answers)),
        *(["" if place else "last wrote", title] for place, title in enumerate(found.latest_documents)),
    ]
    print_table([row for row in rows if row[1]])
