"""Measures methods on the real communities, and prints the tables of docs/results.md."""

import json
import time

from communities import CUTS, SMALL, cut_and_posts, markdown, parser

import askwho
from askwho.retrieval.methods.registry import NAMES

if __name__ == "__main__":
    arguments = parser(__doc__)
    add = arguments.add_argument
    add("--protocol", choices=("replay", "frozen"), default="replay")
    add("--methods", default=",".join(NAMES))
    add("--after", type=float, metavar="HOURS", help="waiting questions, with each model trained once")
    add("--small", action="store_true", help="the small communities, in a folder of exports")
    add("--validation", action="store_true", help="measure before the test cut, for tuning")
    add("--json", help="keep every metric in this file")
    options = arguments.parse_args()
    is_capped = options.protocol == "replay" and options.after is None
    results = {}
    for name in SMALL if options.small and options.only == tuple(CUTS) else options.only:
        cut, posts = cut_and_posts(options.folder, name, options.validation)
        started = time.perf_counter()
        evaluation = askwho.evaluate(
            posts,
            options.methods,
            cut=cut,
            last_edit=True,
            protocol=options.protocol,
            after=options.after,
            retraining=options.after is None,
            ablation=options.protocol == "frozen" and "qrec" in options.methods,
            limits=askwho.Limits(per_question=3, daily_cap=3) if is_capped else None,
        )
        results[name] = evaluation.metrics
        print(f"{name}, {time.perf_counter() - started:.0f} s\n{evaluation.table()}\n", flush=True)
    for metric in ("mrr", "hit@10", "capped_hit" if is_capped else "overload@10"):
        columns = {
            name: {method: row[metric] for method, row in rows.items()} for name, rows in results.items()
        }
        print(markdown(metric, columns))
    if options.json:
        with open(options.json, "w") as file:
            json.dump(results, file, indent=1)
