"""Fixtures for the end-to-end tests, which run real programs with the built library preloaded."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_DIR", ROOT / "build")).resolve()
sys.path.insert(0, str(BUILD / "tests"))  # For profile_pb2.
pytest.register_assert_rewrite("harness")

from harness.sandbox import NOBODY, TIMEOUT_S, Installation, Sandbox  # noqa: E402

# Test programs inherit the mask, and expect it to be empty whatever started pytest.
signal.pthread_sigmask(signal.SIG_SETMASK, [])


@pytest.fixture(scope="session")
def installation():
    """A copy of what was built, where every user can read it."""
    folder = Path(tempfile.mkdtemp(prefix="libprof-tests-"))
    folder.chmod(0o755)
    for name in ["libprof.so", "prof"]:
        shutil.copy(BUILD / name, folder)
    for group in ["tests/programs", "tests/hosts", "tests/trees", "examples"]:
        for path in (BUILD / group).iterdir():
            if path.is_file() and os.access(path, os.X_OK):
                shutil.copy(path, folder)
    installed = Installation(folder)
    yield installed
    # The collector of a program that a sandbox killed makes its folder again, for its last files.
    for left_over in installed.sandbox_folders:
        shutil.rmtree(left_over, ignore_errors=True)
    shutil.rmtree(folder)


@pytest.fixture
def box(installation):
    """An empty folder, and a way to run profiled programs in it as the tests' own user."""
    with Sandbox(installation) as sandbox:
        yield sandbox


@pytest.fixture
def unprivileged_box(installation):
    with Sandbox(installation, NOBODY if os.geteuid() == 0 else None) as sandbox:
        yield sandbox


@pytest.fixture(params=["root", "unprivileged"])
def each_users_box(request):
    if request.param == "root" and os.geteuid() != 0:
        pytest.skip("needs root")
    return request.getfixturevalue("box" if request.param == "root" else "unprivileged_box")


@pytest.fixture
def prof(installation):
    def run(*arguments, check=True, **options):
        return subprocess.run(
            [installation.prof, *map(str, arguments)],
            capture_output=True, text=True, timeout=TIMEOUT_S, check=check, **options,
        )

    return run


@pytest.fixture
def report(prof):
    """Runs one of prof's reports, and gives its JSON."""
    return lambda *arguments, **options: json.loads(prof(*arguments, "--json", **options).stdout)


@pytest.fixture
def refusal(prof):
    """Runs a command of prof that must fail, and gives its one line of complaint."""

    def run(*arguments, status=1, **options):
        result = prof(*arguments, check=False, **options)
        assert (result.returncode, result.stdout) == (status, "")
        assert result.stderr.startswith("prof: ") and result.stderr.count("\n") == 1
        return result.stderr

    return run
