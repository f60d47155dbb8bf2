"""scripts/deps, with stand-ins for Debian's commands."""
import os

import pytest

from support.harness import ROOT, run

pytestmark = pytest.mark.once


@pytest.mark.parametrize("absent, stopped", [
    ("redis-server|postgresql*", ["redis-server", "postgresql"]),
    ("postgresql", []),  # somebody's own server, without the metapackage
    ("golang-go", [])])
def test_no_server_that_it_installs_is_left_running(tmp_path, absent, stopped):
    scripts = {"dpkg-query": f"case $4 in {absent}) ;; *) echo installed;; esac",
               "sudo": 'exec env "$@"', "apt-get": "", "npm": "", "geckodriver": "",
               "invoke-rc.d": 'echo "$3 $2"', "update-rc.d": 'echo "$2 $1"'}
    for name, body in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    result = run(ROOT / "scripts/deps", "test", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert result.stdout.splitlines()[1:] == \
        [f"{verb} {server}" for server in stopped for verb in ("stop", "disable")]
