"""Does what `askwho index` does, and times the fit within it: timed_index.py SECONDS_FILE SOURCE DIR"""

import sys
import time
from importlib import import_module
from pathlib import Path

import askwho

if __name__ == "__main__":
    seconds_file, source, folder = sys.argv[1:]
    posts = askwho.read(source)
    # The command pays for these imports. A library's later calls do not.
    for module in ("askwho.router", "scipy.optimize"):
        import_module(module)
    start = time.perf_counter()
    router = askwho.Router.fit(posts)
    Path(seconds_file).write_text(str(time.perf_counter() - start))
    router.save(folder)
