"""Debian's kernels under QEMU."""
import platform

from support.harness import ROOT, need, need_program, run

GUEST = ROOT / "tests" / "guest"


def need_guest(series):
    need(platform.machine() == "x86_64", "the guest runs this machine's programs on x86-64")
    for program in "qemu-system-x86_64", "busybox", "cpio", "apt-get":
        need_program(program)
    fetched = run(GUEST / "fetch-kernel", series, status=None, timeout=600)
    need(fetched.returncode == 0, f"no guest kernel: {fetched.stderr}")


class Guest:
    """What a script of tests/guest/ left."""

    def __init__(self, folder):
        self.folder = folder

    def text(self, name):
        return (self.folder / name).read_text()

    def log(self, scene, status=0):
        log = self.text(f"{scene}.log")
        assert int(self.text(f"{scene}.status")) == status, log
        return log

    def trace(self, scene, extension="tmk"):
        self.log(scene)
        return self.folder / f"{scene}.{extension}"

    def state(self, name):
        return self.text(f"{name}.state").splitlines()
