"""Generates the nightly captures of a rack of devices, and reads the manual's questions of them.

Each night has one commit. From BAD_COMMIT on, "physics" takes longer and runs more instructions.
On BAD_HOST alone, "save" waits for the disk. Everywhere, "draw" is slow now and then.
"""
import datetime
import random
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.harness import ROOT, tracemark
from support.synthetic import MS, START, US, TextTrace, profile
from support.synthetic_tmk import END, STRING, chunk, definition, tmk, varints

PAGE = ROOT / "docs" / "query.md"
HOSTS = [f"rack-{number}" for number in range(5)]
BAD_HOST = HOSTS[3]
BAD_NIGHT = 2
FRAMES = 30
MAIN = 10
META = 10
ODD_NAME = "it's \"odd\"'); --\n\\u0000 \udcff"
ODD_TEXT = ODD_NAME.replace("\udcff", "\ufffd")


def commit_of(night):
    return f"{random.Random(night).getrandbits(28):07x}"


def date_of(night):
    return (datetime.date(2026, 3, 1) + datetime.timedelta(night)).isoformat()


BAD_COMMIT = commit_of(BAD_NIGHT)


def origin_file(path, **origin):
    """A .tmk file without events, to be merged with others."""
    body = b""
    for index, (key, value) in enumerate(origin.items()):
        for text in f"origin.{key}", value:
            body += definition(STRING, text.encode("utf-8", "surrogateescape"))
        body += definition(META, varints(2 * index + 1, 2 * index + 2))
    path.write_bytes(tmk(chunk(END), definitions=body))
    return path


def timeline(path, night, host):
    chance = random.Random(f"{night} {host}")
    trace = TextTrace({MAIN: "main"})
    trace.switch(START - MS, 0, "R", MAIN)
    now = START
    for frame in range(FRAMES):
        stalls = host == BAD_HOST and frame in (7, 19)
        spikes = frame == 12 and chance.random() < 0.3
        trace.begin(now, MAIN, "frame")
        for name, length in (("physics", (3 if night >= BAD_NIGHT else 2) * MS),
                             ("draw", (25 if spikes else 5) * MS),
                             ("save", (41 if stalls else 1) * MS)):
            length += chance.randrange(100 * US)
            trace.block(now, now + length, MAIN, name)
            now += length
        if stalls:
            trace.switch(now - 40 * MS - 20 * US, MAIN, "D", 0)
            trace.wake(now - 20 * US, 0, MAIN, irq=True)
            trace.switch(now - 10 * US, 0, "R", MAIN)
        trace.end(now, MAIN)
    return trace.save(path)


def capture(folder, night, host):
    path = folder / f"{date_of(night)}-{host}.tmk"
    instructions = (1_300_000 if night >= BAD_NIGHT else 1_000_000) + 100 * (night % 7)
    with tempfile.TemporaryDirectory() as name:
        parts = Path(name)
        tracemark("convert", "-o", path, "--tag", f"commit={commit_of(night)}",
                  "--tag", f"note={ODD_NAME}",
                  origin_file(parts / "origin", time=f"{date_of(night)}T02:00:00Z", host=host,
                              cpu=f"Model {'AB'[HOSTS.index(host) % 2]}"),
                  timeline(parts / "timeline", night, host),
                  profile(parts / "profile", {"step_world": (instructions, 500)}))
    return path


def generate(folder, count):
    """The paths of that many captures, night after night."""
    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda index: capture(folder, index // len(HOSTS),
                                                   HOSTS[index % len(HOSTS)]), range(count)))


def questions():
    """The manual's worked questions by heading, each as its query and the answer that is shown."""
    found = re.findall(r"^### ([^\n]*)\n[^#]*?^```sql\n(.*?)^```\n\n```text\n(.*?)^```",
                       PAGE.read_text(), re.M | re.S)
    return {heading: (sql, shown) for heading, sql, shown in found}


def check_planted_faults_are_found(answers):
    """answers has the rows of each question, in the manual's order."""
    nights, causes, devices, commits = answers
    assert [row["night"] for row in nights if row["p99_ns"] < 2.5 * MS] == \
        [date_of(night) for night in range(BAD_NIGHT)]
    assert len(nights) > BAD_NIGHT
    assert [(row["kind"], row["block"]) for row in causes] == [("io", "save"), ("code", "draw")]
    assert [row["host"] for row in devices if row["stalls"]] == [devices[0]["host"]] == [BAD_HOST]
    assert [row["revision"] for row in commits] == [BAD_COMMIT]
