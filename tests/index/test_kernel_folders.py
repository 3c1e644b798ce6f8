import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")

MODULE = """
from askwho._util.jit import kernel

@kernel
def double(number):
    return 2 * number

print(double(21), len(double.stats.cache_hits))
"""
COMPILED, LOADED = "42 0\n", "42 1\n"


@pytest.fixture
def tmp_path():
    """A folder like /tmp. Other users cannot reach pytest's own, which makes everything in it private."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o1777)
        yield Path(folder)


@pytest.fixture
def run(tmp_path):
    """Runs a kernel whose `__pycache__` and home are files, so that not even root can write there."""
    (tmp_path / "module.py").write_text(MODULE)
    (tmp_path / "__pycache__").touch()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))}
    environment |= {"HOME": os.devnull, "TMPDIR": str(tmp_path)}
    command = [sys.executable, tmp_path / "module.py"]
    return lambda: subprocess.check_output(command, env=environment, text=True)


def test_without_a_writable_install_or_home_code_is_kept_privately(run, tmp_path):
    assert [run(), run()] == [COMPILED, LOADED]
    (folder,) = tmp_path.glob("askwho-compiled-*")
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    assert run() == COMPILED
    if os.geteuid() == 0:
        folder.chmod(0o700)
        os.chown(folder, 65534, 65534)
        assert run() == COMPILED
