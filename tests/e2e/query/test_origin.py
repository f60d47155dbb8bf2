"""A capture knows where and when it was made, and keeps its tags."""
import os
import re
import time
from datetime import datetime
from pathlib import Path

import pytest

from support.harness import FIXTURES, need_program, run, tracemark, tracemark_json
from support.processes import started
from support.record import record, record_game

STALLS = FIXTURES / "stalls.dat"


def build_id_of(name):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", need_program(name)).stdout)[1]


def recorded_at(path):
    text = tracemark_json("info", path)["recorded_at"]
    return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z").timestamp()


def test_a_recording_knows_its_origin(tmp_path):
    before = time.time()
    path, _ = record(tmp_path, ["--fast", "--tag", "commit=4f2a", "--tag", "flags=-DA=1"], "true",
                     env={"TZ": "XYZ-9"})
    facts = tracemark_json("info", path)
    assert before - 2 <= recorded_at(path) <= time.time()
    assert (facts["host"], facts["build_id"]) == (os.uname().nodename, build_id_of("true"))
    assert facts["tags"] == {"commit": "4f2a", "flags": "-DA=1"}
    cpuinfo = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^(?:model name|CPU part)\s*: (.*\S)", cpuinfo, re.M)
    assert facts["cpu_model"].endswith(model[1])
    lines = tracemark("info", path).stdout.splitlines()
    assert {f"host      {facts['host']}", "tag       commit=4f2a"} <= set(lines)


def test_attaching_takes_the_build_id_of_the_process(tmp_path):
    with started("sleep", "60") as process:
        tracemark("record", "-p", process.pid, "--duration", "20ms", "-o", tmp_path / "p.tmk")
    assert tracemark_json("info", tmp_path / "p.tmk")["build_id"] == build_id_of("sleep")


def test_a_script_has_no_build_id(tmp_path, save):
    script = save("#!/bin/sh\n")
    script.chmod(0o755)
    path, _ = record(tmp_path, ["--fast"], script)
    assert tracemark_json("info", path)["build_id"] is None


def test_a_snapshot_has_the_tags_and_the_time_at_which_it_was_saved(home):
    with record_game("--flight", "5s", "--trigger", "frame>500ms", "--tag", "a=b") as game:
        time.sleep(1.1)
        ordered = time.time()
        game.order("s")
        game.expect_message("saved trace.tmk")
        game.finish("q")
    assert recorded_at("trace.tmk") >= int(ordered)
    assert tracemark_json("info", "trace.tmk")["tags"] == {"a": "b"}


def test_convert_replaces_tags_and_invents_no_origin(tmp_path):
    first, second, both = (tmp_path / f"{name}.tmk" for name in "abc")
    tracemark("convert", STALLS, "--tag", "a=1", "--tag", "b=1", "-o", first)
    tracemark("convert", first, "--tag", "b=2", "--tag", "c=2", "-o", second)
    tracemark("convert", first, second, "-o", both)
    facts = tracemark_json("info", second)
    assert facts["tags"] == {"a": "1", "b": "2", "c": "2"}
    assert [facts[key] for key in ("host", "recorded_at", "cpu_model", "build_id")] == [None] * 4
    assert tracemark_json("info", both)["tags"] == {"a": "1", "b": "1", "c": "2"}


@pytest.mark.parametrize("command, operand", [("convert", STALLS), ("record", "true")])
@pytest.mark.parametrize("tag, output, cause", [
    ("a", "x.tmk", "KEY=VALUE"), ("=b", "x.tmk", "KEY=VALUE"), ("a=", "x.tmk", "KEY=VALUE"),
    ("a=b", "x.dat", "no place for --tag")])
def test_a_tag_that_would_be_lost_is_refused(command, operand, tag, output, cause, tmp_path):
    result = tracemark(command, "--tag", tag, "-o", output, operand, cwd=tmp_path, status=2)
    assert cause in result.stderr
