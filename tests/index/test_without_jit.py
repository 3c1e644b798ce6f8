import json
import os
import subprocess
import sys

import pytest

import askwho
from askwho.sources.simulated import simulate

QUESTION = "My bread dough will not rise <b>at all</b> &#x41; &amp; café 日本語"
PROGRAM = f"""
import json
import askwho
from askwho.sources.simulated import simulate

router = askwho.Router.fit(askwho.read(simulate(questions=60)))
print(json.dumps([(person.id, person.score) for person in router.ask({QUESTION!r})]))
"""


def test_plain_python_gives_the_list_that_compiled_code_gives():
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", PROGRAM]
    found = json.loads(subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}))
    expected = askwho.Router.fit(askwho.read(simulate(questions=60))).ask(QUESTION)
    assert found and found == [[person.id, pytest.approx(person.score, abs=1e-3)] for person in expected]
