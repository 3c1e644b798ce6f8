"""The one wait for compiling after an install."""

import json
import os
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts" / "kernel_signatures.py"
NOTE = "Compiling for this machine"
# Calls the first kernel of a list of three, and says which of them then had to be compiled in this process.
PROGRAM = """
import json, logging, sys
from pathlib import Path
from askwho._util import precompile
logging.basicConfig(level=logging.WARNING)
logging.getLogger("askwho").setLevel(logging.INFO)
names = json.loads(sys.argv[1])
kernels = {name: precompile.listed_kernels()[name] for name in names}
precompile.listed_kernels = lambda: kernels
for name, (arguments, *_) in kernels.items():
    precompile.resolve_name(name).compile(tuple(map(precompile.type_of, arguments)))
print(json.dumps([bool(precompile.resolve_name(name).stats.cache_misses) for name in names]))
"""


def test_the_list_of_kernels_is_up_to_date():
    checked = subprocess.run([sys.executable, SCRIPT, "--check"], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr


def test_the_first_kernel_has_the_others_compiled_and_is_announced_once(tmp_path):
    pool = "askwho.index.structures.string_pool"
    names = [f"{pool}:digests", f"{pool}:_rehash", "askwho.index.views.passages:_mark_deleted"]
    (tmp_path / "kernels").mkdir(mode=0o700)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    first, second = (
        subprocess.run(
            [sys.executable, "-c", PROGRAM, json.dumps(names)],
            env=environment,
            capture_output=True,
            text=True,
        )
        for _ in range(2)
    )
    assert json.loads(first.stdout) == [True, False, False] and first.stderr.count(NOTE) == 1
    assert json.loads(second.stdout) == [False, False, False] and NOTE not in second.stderr
