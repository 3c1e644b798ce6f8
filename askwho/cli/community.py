"""The command for community health."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from askwho._util.progress import logger
from askwho.cli.options import Commands, Options, add_command, add_json, add_sources, positive, posts_of
from askwho.cli.printing import harmless, print_json, print_table
from askwho.errors import InputError

if TYPE_CHECKING:
    from askwho.community import Findings, Model
    from askwho.sources import Posts

TASKS = {
    "answers": "answers likely to be deleted or voted down",
    "struggling": "people who keep answering badly",
    "stars": "newcomers likely to be among the best in a year",
    "difficult": "questions that many people will have",
    "experts": "who will give the best answers next",
    "moderation": "questions likely to be closed or deleted",
    "report": "all of these on one page",
}
_SETTINGS = ("answers", "share", "feedback", "top", "weeks", "posts", "size", "basis", "tag", "grammar")
_CONFIG = ("protocol", "classifier", "inputs", "optimiser", "vectors", "gold", "folds", "train_share", "seed")


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "community", community)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.description = "\n".join(
        [f"{community.__doc__}\n", *(f"  {name:11} {what}" for name, what in TASKS.items())]
    )
    parser.add_argument("task", choices=TASKS, metavar="TASK", help="one of the above")
    add_sources(parser, optional=True)
    add = parser.add_argument
    add("-k", type=positive, metavar="N", help="how many to list (default: 20, or 10 in the report)")
    add("--model", metavar="DIR", help="apply the model in this folder; if there is none, train and save it")
    add("--draft", metavar="FILE", help="judge this text, its first line the title; or a post as .json")
    add("--parent", metavar="ID", help="answers: the question that the draft answers")
    add("--out", metavar="DIR", help="where the report goes, or an evaluation's predictions and metrics")
    add_json(parser)

    add = parser.add_argument_group("task settings").add_argument
    add("--answers", type=positive, metavar="X", help="struggling: at least so many answers (default: 10)")
    add("--share", type=float, metavar="Y", help="struggling: this share of them bad (default: 0.7)")
    add("--no-feedback", dest="feedback", action="store_const", const=False, help="struggling: ignore votes")
    add("--top", type=float, metavar="PERCENT", help="stars: such as 1 (default: 10)")
    add("--weeks", type=positive, metavar="T", help="stars: judge by the first T weeks (default: 4)")
    add("--posts", type=positive, metavar="T", help="stars: judge by the first T posts instead")
    add("--size", type=float, metavar="SHARE", help="stars: use this share of the people")
    add("--basis", type=positive, metavar="N", help="the label: 1 or 2 for difficult, 1 to 4 for experts")
    add("--tag", help="difficult and experts: within this tag")
    add("--grammar", action="store_const", const=True, help="moderation: add spaCy's features")

    add = parser.add_argument_group("measuring").add_argument
    add("--evaluate", action="store_true", help="measure the task instead of listing")
    add("--protocol", choices=("forward", "paper"), help="default: forward, or paper with --grid")
    add("--grid", action="store_true", help="run every setting of the paper's tables")
    add("--classifier", metavar="NAME", help="default, logistic, svm, tree, forest, adaboost, mlp or lstm")
    add("--inputs", choices=("language", "vectors", "both"), help="the features, word vectors, or both")
    add("--optimiser", choices=("adam", "rmsprop"), help="for mlp and lstm (default: adam)")
    add("--vectors", metavar="FILE", help="word vectors in word2vec's format (default: trained on the posts)")
    add("--gold", metavar="FILE", help="a table of id and label to test against")
    add("--folds", type=positive, metavar="N", help="for the paper protocol (default: 10)")
    add("--train-share", type=float, metavar="SHARE", help="paper protocol: train on this share, unbalanced")
    add("--seed", type=int, metavar="N", help="for samples and classifiers (default: 0)")


def _given(options: Options, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _refuse(options: Options, why: str, *names: str) -> None:
    """Raise `InputError` if any of the named options was given. `why` completes the message."""
    for name in names:
        value = getattr(options, name)
        if name == "feedback" and value is not None:
            raise InputError(f"--no-feedback {why}")
        if value is not None and value is not False:
            raise InputError(f"--{name.replace('_', '-')} {why}")


def community(options: Options) -> None:
    """Find the posts and people that need a look."""
    if not options.sources and not options.model:
        raise InputError("name a SOURCE, such as a dump or a table of posts")
    if not (options.draft and options.task == "answers"):
        _refuse(options, "is for a --draft of the task answers", "parent")
    if options.task == "report":
        _refuse(
            options,
            "is for a single task, not the report",
            "evaluate",
            "grid",
            "model",
            "draft",
            "json",
            *_SETTINGS,
            *_CONFIG,
        )
        _report(options)
    elif options.evaluate:
        _refuse(options, "is for listing: leave it or --evaluate out", "model", "draft", "k")
        _evaluate(options)
    else:
        _refuse(options, "needs --evaluate", "grid", "out", *_CONFIG)
        _list(options)


def _report(options: Options) -> None:
    from askwho.community import report

    out = Path(options.out or "community.html")
    path = out if out.suffix.lower() in (".html", ".htm") else out / "report.html"
    report(posts_of(options), path, **_given(options, "k"))
    print(f"The report is {path}")


def _evaluate(options: Options) -> None:
    from askwho.community import evaluate, evaluate_grid
    from askwho.community.evaluation.config import task_and_config
    from askwho.eval.report.text import show

    chosen = _given(options, *_SETTINGS, *_CONFIG)
    # A wrong setting should not wait for a long read.
    task_and_config(options.task, {"protocol": "paper"} | chosen)
    if not options.grid:
        result = evaluate(options.task, posts_of(options), **chosen)
        if options.out:
            result.write(options.out)
        if options.json:
            print_json(result.figures)
        else:
            print("\n".join(map(harmless, repr(result).splitlines())))
        return
    _refuse(options, "keeps one setting's predictions: leave it or --grid out", "out")
    cells = evaluate_grid(options.task, posts_of(options), **chosen)
    if options.json:
        print_json([{"settings": settings, **result} for settings, result in cells])
        return
    baselines = list(dict.fromkeys(name for _, found in cells for name in found["rivals"]))
    rows = [
        [
            " ".join(f"{name}={value}" for name, value in settings.items()) or "default",
            f"{found['test_positives']:,}",
            *(show(found.get(measure)) for measure in ("accuracy", "f1", "auc")),
            *(show(found["rivals"].get(name, {}).get("auc")) for name in baselines),
        ]
        for settings, found in cells
    ]
    print_table(
        [["settings", "positives", "accuracy", "F1", "AUC", *(f"{name} AUC" for name in baselines)], *rows]
    )


def _saved_model(options: Options, posts: "Posts | None") -> "Model":
    """Load the model, having erased from its folder what the sources show to be deleted."""
    from askwho.community import Model
    from askwho.community.storage.deletions import erase_deleted, erase_deleted_in_index
    from askwho.reading import is_index
    from askwho.store.directory import Directory
    from askwho.store.migrations import open_facts

    if posts is not None:
        erase_deleted(options.model, posts)
    for index in filter(is_index, options.sources):
        erase_deleted_in_index(options.model, open_facts(Directory(index)))
    model = Model.load(options.model)
    if model.task.name != options.task:
        raise InputError(f"{options.model}: holds a model for {model.task.name}; name another folder")
    for name, value in _given(options, *_SETTINGS).items():
        if getattr(model.task, name) != value:
            raise InputError(
                f"{options.model}: was trained with {name}={getattr(model.task, name)}; name a new folder"
            )
    return model


def _link_to_indexes(options: Options) -> None:
    """Tell the indexes among the sources about the new model, so that `askwho forget` reaches it."""
    from askwho.persistence.forgetting import link_models
    from askwho.reading import is_index
    from askwho.store.directory import Directory

    for directory in map(Directory, filter(is_index, options.sources)):
        if directory.is_writable:
            link_models(directory, [options.model])


def _list(options: Options) -> None:
    from askwho.community import Findings, Model
    from askwho.community.drafts import read_draft
    from askwho.community.storage.directory import ModelDirectory, is_saved
    from askwho.community.tasks import make_task

    settings, draft = _given(options, *_SETTINGS), None
    if options.draft:
        draft = read_draft(Path(options.draft)) | ({"parent_id": options.parent} if options.parent else {})
    make_task(options.task, settings)
    posts = None
    if options.model and (is_saved(options.model) or not options.sources):
        posts = posts_of(options) if options.sources else None
        model = _saved_model(options, posts)
    else:
        if options.model:
            ModelDirectory(options.model).require_free()
        model = Model.fit(options.task, posts_of(options), **settings)
        if options.model:
            model.save(options.model)
            _link_to_indexes(options)
            logger.info("Saved the model in %s", options.model)
    if draft is not None:
        findings = Findings([model.knowing(posts).check(**draft)], model.label, model.notes, [])
    else:
        findings = model.findings(posts, **_given(options, "k"))
    if options.json:
        print_json({"task": options.task, **findings.as_json()})
    else:
        _print(findings, "Its chance of being" if options.draft else "Likely to be")


def _print(findings: "Findings", heading: str) -> None:
    print(f"{heading} {findings.label}:" if findings else f"None found that may be {findings.label}.")
    for rank, finding in enumerate(findings, 1):
        what = finding.name if finding.id in (finding.name, "draft") else f"{finding.name} (id {finding.id})"
        print(
            f"{rank:2}. {harmless(what)}"
            + ("" if finding.chance is None else f", {finding.chance:.1%} chance")
        )
        for line in filter(None, [*finding.reasons, finding.url]):
            print(f"      {harmless(line)}")
    for note in findings.notes:
        print(note)
    if findings.absent:
        logger.info("Absent from this source: %s.", ", ".join(findings.absent))
