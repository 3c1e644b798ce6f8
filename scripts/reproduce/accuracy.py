"""Measures every method on the real communities, and prints the tables of docs/results.md."""

import json
import time

from communities import cut_and_posts, markdown, parser

import askwho
from askwho.retrieval.methods.registry import NAMES

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--protocol", choices=("replay", "frozen"), default="replay")
    arguments.add_argument("--methods", default=",".join(NAMES))
    arguments.add_argument(
        "--validation", action="store_true", help="measure before the test cut, for tuning"
    )
    arguments.add_argument("--json", help="keep every metric in this file")
    options = arguments.parse_args()
    replay = options.protocol == "replay"
    results = {}
    for name in options.only:
        cut, posts = cut_and_posts(options.folder, name, options.validation)
        started = time.perf_counter()
        evaluation = askwho.evaluate(
            posts,
            options.methods,
            cut=cut,
            protocol=options.protocol,
            ablation=not replay,
            limits=askwho.Limits(per_question=3, daily_cap=3) if replay else None,
        )
        results[name] = evaluation.metrics
        print(f"{name}, {time.perf_counter() - started:.0f} s\n{evaluation.table()}\n", flush=True)
    for metric in ("mrr", "hit@10", "capped_hit" if replay else "overload@10"):
        columns = {
            name: {method: row[metric] for method, row in rows.items()} for name, rows in results.items()
        }
        print(markdown(metric, columns))
    if options.json:
        with open(options.json, "w") as file:
            json.dump(results, file, indent=1)
