"""The command and the installed files keep what each release promised: see tests/release/."""
import json
import os
import tempfile

import pytest

from release import pins
from support.harness import BUILD, ROOT, need, need_program, run, tracemark
from support.processes import NOBODY, as_user
from support.reports import by_name, rows

releases = pytest.mark.parametrize("release", pins.RELEASES, ids=lambda path: path.name)


@releases
@pytest.mark.once
def test_installed_interface_has_all_that_was_released(release, tmp_path):
    need_program("clang")
    released = (release / "interface.txt").read_text().splitlines()
    current = pins.interface(pins.install(ROOT, BUILD, tmp_path))
    assert [line for line in released if line not in current] == []


@releases
@pytest.mark.once
def test_every_released_option_is_taken(release, tmp_path):
    """--help ends the parsing, unless an option that took no value now takes that as one."""
    refused = [line for line in (release / "options.txt").read_text().splitlines()
               if tracemark(*line.split(), "--help", "--no-such-option", status=None,
                            cwd=tmp_path).returncode]
    assert refused == []


@pytest.mark.parametrize(
    "path", [path for release in pins.RELEASES for path in sorted(release.glob("reports/*.json"))],
    ids=lambda path: f"{path.parents[1].name}-{path.stem}")
def test_released_captures_give_the_released_reports(path, tmp_path):
    changes = []
    for command, released in json.loads(path.read_text()).items():
        current, messages = pins.run_query(command, BUILD, path.parents[1], tmp_path)
        if found := list(pins.differences(released, current)):
            changes += [f"$ {command}", *found[:10], messages]
    assert not changes, "\n".join(changes)


@pytest.mark.parametrize("current, changed", [
    ({"rows": [{"new": 0, "count": 1}], "notes": ["reworded"], "new": 0}, []),
    ({"rows": [{"count": 2}], "notes": ["a"]}, [".rows[0].count"]),
    ({"rows": [{"count": 1.0}], "notes": ["a"]}, [".rows[0].count"]),
    ({"rows": [{"count": True}], "notes": ["a"]}, [".rows[0].count"]),
    ({"rows": [{}], "notes": ["a"]}, [".rows[0].count"]),
    ({"rows": [], "notes": []}, [".rows", ".notes"]),
])
def test_only_new_keys_and_new_wording_are_let_through(current, changed):
    found = pins.differences({"rows": [{"count": 1}], "notes": ["a"]}, current)
    assert [line.split(":")[0] for line in found] == changed


@pytest.mark.parametrize("arguments, status", [
    (["--", "sh", "-c", "exit 42"], 42),
    (["--", "sh", "-c", "kill -TERM $$"], 128 + 15),
    (["--duration", "10ms", "--", "sleep", "600"], 0),
    (["-o", "absent/trace.tmk", "--", "true"], 125),
    (["--", "/dev/null"], 126),
    (["--", "./absent"], 127),
])
def test_exit_statuses_of_record(arguments, status, tmp_path):
    tracemark("record", *arguments, status=status, cwd=tmp_path)


@pytest.mark.parametrize("options, env", [
    (["--user", "nobody"], {}),
    ([], {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}),
    ([], {"PKEXEC_UID": str(NOBODY)}),
    ([], {"DOAS_USER": "nobody"}),
], ids=["option", "sudo", "pkexec", "doas"])
def test_each_way_to_name_the_commands_user(options, env):
    need(os.geteuid() == 0, "needs root")
    tracemark("record", "-o", "-", *options, "--", "sh", "-c", f"test $(id -u) = {NOBODY}",
              env=env, cwd="/")


def test_columns_variable_sets_the_width():
    def width(columns):
        text = tracemark("report", pins.RELEASES[0] / "captures/stalls.tmk",
                         env={"COLUMNS": str(columns)}).stdout
        return len(text.splitlines()[0])

    assert width(60) <= 60 < width(200)


def test_tmpdir_variable_says_where_the_recorders_folder_goes(tmp_path):
    with tempfile.TemporaryDirectory(dir="/tmp") as short_path:
        listing = tracemark("record", "--", "ls", short_path, env={"TMPDIR": short_path},
                            cwd=tmp_path).stdout
    assert listing.startswith("tracemark")


@pytest.mark.once
def test_valgrind_opts_variable_pins_a_simulated_cache(tmp_path):
    need_program("valgrind")
    # Valgrind's own command line is that of the shell, as its child reads it.
    words = tracemark("record", "--cache=sim", "--", "sh", "-c", "cat /proc/$$/cmdline; true",
                      env={"VALGRIND_OPTS": "--D1=16384,4,64"}, cwd=tmp_path).stdout.split("\0")
    assert [word for word in words if word.startswith("--D1")] == ["--D1=16384,4,64"]


def test_exit_statuses_of_doctor(home):
    run("./tracemark", "doctor")
    run(*as_user(NOBODY).split(), "./tracemark", "doctor", status=1)


def test_short_options_of_record_choose_kernel_events(home):
    tracemark("record", "-o", "out.tmk", "-b", 4096, "-e", "signal:signal_generate", "-f",
              "sig == 28", "--", "sh", "-c", "trap '' USR1; kill -USR1 $$; kill -WINCH $$")
    texts = [row["text"] for row in rows("out.tmk", "events", "--event-filter", "signal_generate")]
    assert texts and all("sig=28 " in text for text in texts)


def test_background_recorder_is_started_asked_and_stopped(home):
    name = f"release-{os.getpid()}"
    tracemark("start", "--name", name, "--flight", "100s", "--output", "last.tmk")
    try:
        run("./recorded", "work", 1)
        tracemark("snapshot", "--name", name, "--output", "asked.tmk")
    finally:
        tracemark("stop", "--name", name)
    assert "recorded" in by_name("asked.tmk", "threads")
