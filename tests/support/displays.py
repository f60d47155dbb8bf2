"""Headless X and Wayland servers, on Unix sockets only. Each yields its clients' environment."""
import contextlib
import tempfile
from pathlib import Path

from support.harness import need_program
from support.processes import started, wait_until
from support.software_gpu import SOFTWARE


@contextlib.contextmanager
def xvfb():
    with started(need_program("Xvfb"), "-nolisten", "tcp", "-noreset", "-displayfd", 1,
                 "-screen", 0, "320x240x24") as server:
        number = server.stdout.readline().strip()
        assert number, server.stderr.read()
        yield {**SOFTWARE, "DISPLAY": f":{number}"}


@contextlib.contextmanager
def weston():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        with started("env", f"XDG_RUNTIME_DIR={folder}", need_program("weston"), "--no-config",
                     "--backend=headless-backend.so", "--use-pixman", "--socket=wayland",
                     f"--log={folder}/log") as server:
            wait_until(lambda: Path(folder, "wayland").exists() or server.poll() is not None)
            assert server.poll() is None, Path(folder, "log").read_text()
            yield {**SOFTWARE, "XDG_RUNTIME_DIR": folder, "WAYLAND_DISPLAY": "wayland"}
