"""Fixtures for every test."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.ftrace import need_ftrace
from support.harness import TRACEMARK
from support.programs import program


@pytest.fixture
def save(tmp_path):
    """Writes bytes or a string to a file, and returns its path."""
    def write(content, name="capture"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path
    return write


@pytest.fixture
def home(monkeypatch):
    """The current folder, open to every user, with ./recorded and ./tracemark in it."""
    need_ftrace()
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        os.chmod(name, 0o777)
        shutil.copy(program("recorded"), name)
        shutil.copy(TRACEMARK, name)
        monkeypatch.chdir(name)
        for variable in "SUDO_UID", "SUDO_GID", "SUDO_USER", "TMPDIR":
            monkeypatch.delenv(variable, raising=False)
        yield Path(name)
