"""Starts processes, as other users too, steers them and waits for them."""
import contextlib
import os
import select
import signal
import subprocess
import time

NOBODY = 65534
TIMEOUT_S = 60


def as_user(uid):
    return f"setpriv --reuid {uid} --regid {uid} --clear-groups"


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


@contextlib.contextmanager
def started(*argv, **options):
    """A process with pipes for its input and output, whose group does not outlive the test."""
    with subprocess.Popen([str(word) for word in argv], text=True, bufsize=1,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGCONT)
                os.killpg(process.pid, signal.SIGTERM)


def ask(process, blocks):
    """Has "marked obey" mark some blocks. Returns whether its markers are on."""
    print(blocks, file=process.stdin)
    answer = process.stdout.readline()
    assert answer in ("on\n", "off\n")
    return answer == "on\n"


def finish(process, status=0):
    """Ends its input, waits for it, and returns its messages."""
    _, errors = process.communicate(timeout=TIMEOUT_S)
    assert process.returncode == status, errors
    return errors


class Game:
    """tracemark with "./recorded game" under it, which takes its orders from the test."""

    def __init__(self, *argv):
        self.process = subprocess.Popen([str(word) for word in argv], bufsize=0,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.PIPE, start_new_session=True)
        self.pid = self.process.pid

    def __enter__(self):
        self.expect("ready")
        return self

    def __exit__(self, *failure):
        if self.process.poll() is None:
            self.process.terminate()
            self.process.wait(TIMEOUT_S)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        for pipe in self.process.stdin, self.process.stdout, self.process.stderr:
            pipe.close()

    def read_line(self, pipe):
        assert select.select([pipe], [], [], TIMEOUT_S)[0], "waited in vain"
        line = pipe.readline().decode()
        assert line, self.process.stderr.read().decode()
        return line

    def expect(self, words, pipe=None):
        """Returns the next line that holds words, from standard output unless told otherwise."""
        while words not in (line := self.read_line(pipe or self.process.stdout)):
            pass
        return line

    def expect_message(self, words):
        return self.expect(words, self.process.stderr)

    def order(self, letter):
        self.process.stdin.write(letter.encode())
        self.expect("done")

    def finish(self, letter="", status=0):
        """Waits for the end, and returns the rest of the messages."""
        self.output, messages = self.process.communicate(letter.encode(), TIMEOUT_S)
        assert self.process.returncode == status, messages.decode()
        return messages.decode()
