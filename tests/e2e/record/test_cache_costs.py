"""Recording costs: simulated, and counted in software. test_counters.py has the CPU's."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.harness import BUILD, TRACEMARK, need, need_program, run, tracemark
from support.processes import NOBODY
from support.programs import PROGRAMS, compile_program
from support.record import record, transports
from support.reports import blocks, info, perfetto_query, rows

# Sanitizers add costs of their own to a program, and do not run under valgrind.
exact = pytest.mark.once


@pytest.fixture(scope="module")
def folder():
    """One that another user can work in too."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        yield Path(name)


@pytest.fixture(scope="module")
def program(folder):
    return compile_program(PROGRAMS / "costs.c", folder / "costs")


@pytest.fixture(scope="module")
def simulated(folder, program):
    need_program("valgrind")
    tracemark("record", "--cache=sim", "-o", folder / "sim.tmk", "--", program)
    return folder / "sim.tmk"


@pytest.fixture
def record_costs(tmp_path):
    """Returns the recording and the recorder's messages. Costs need no ftrace."""
    def call(options, *command, **run_options):
        path, result = record(tmp_path, options, *command, allow_fallback=True, **run_options)
        return path, result.stderr
    return call


@pytest.fixture
def count(record_costs):
    def call(*args, **options):
        paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
        path, said = record_costs(*args, **options)
        need("not permitted" not in said and (paranoid <= 2 or os.geteuid() == 0),
             "perf events are not allowed")
        return path, said
    return call


def column(path, name, key="self_costs"):
    return {block: row[key][name] for block, row in blocks(path).items()}


def columns(path):
    return {entry["name"]: entry for entry in info(path)["cost_columns"]}


def assert_near(found, planted, slack):
    assert all(0 <= found[name] - value <= slack for name, value in planted.items()), found


@exact
def test_a_column_wise_walk_misses_sixteen_times_as_often(record_costs):
    need_program("valgrind")
    path, said = record_costs(["--cache=sim"], BUILD / "examples" / "matrix",
                              env={"VALGRIND_OPTS": "--D1=32768,8,64"})
    misses = column(path, "D1mr")
    assert misses["sum_columns"] / misses["sum_rows"] == pytest.approx(16, rel=0.01)
    assert "L3 cache" not in said


@exact
def test_simulated_costs_are_labelled_and_nest(simulated):
    """A block has self and inclusive misses, and each column says where it comes from."""
    assert_near(column(simulated, "D1mr"), {"scan": 30000, "inner": 0, "outer": 0}, 200)
    assert column(simulated, "D1mr", "costs")["outer"] == sum(column(simulated, "D1mr").values())
    assert {name: entry["source"] for name, entry in columns(simulated).items()}.items() >= \
        {"Ir": "simulated", "Bim": "simulated", "Bm": "derived", "CEst": "derived"}.items()
    assert "distorted" in info(simulated)["warnings"][0]


@exact
def test_a_marker_keeps_its_own_cost_out_of_the_block(simulated):
    assert column(simulated, "Ir")["empty %d"] / 20 < 300


@exact
@transports
def test_simulation_follows_threads_forks_and_execs(record_costs, program, transport):
    need_program("valgrind")
    path, _ = record_costs(["--cache=sim", *transport], program, "family")
    assert_near({row["path"][0]: row["costs"]["D1mr"] for row in rows(path, "tree")
                 if row["path"][-1] == "scan"},
                {"thread": 40000, "forked": 30000, "execed": 40000}, 200)


@exact
@pytest.mark.parametrize("how", ["no-ftrace", "sudo"])
def test_another_user_can_simulate(folder, program, how):
    need_program("valgrind")
    need(os.geteuid() == 0, "only root can become another user")
    command = shutil.copy(TRACEMARK, folder / f"tracemark-{how}")
    options = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if how == "no-ftrace" else \
        {"env": {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY), "SUDO_USER": "nobody"}}
    run(command, "record", "--cache=sim", "-o", f"{how}.tmk", "--", program, cwd=folder, **options)
    assert (folder / f"{how}.tmk").stat().st_uid == NOBODY
    assert_near(column(folder / f"{how}.tmk", "D1mr"), {"scan": 30000}, 200)


@exact
def test_simulated_costs_join_a_timed_run_exactly(record_costs, program, simulated):
    path, _ = record_costs([], program)
    joined, timed = blocks(path, "--costs", simulated), blocks(path)
    for name, row in blocks(simulated).items():
        assert joined[name] == {**timed[name], "costs": row["costs"],
                                "self_costs": row["self_costs"]}
    assert "distorted" not in tracemark("report", path, "--costs", simulated).stderr


@exact
def test_a_real_callgrind_profile_joins_by_function(record_costs, program, tmp_path):
    run(need_program("valgrind"), "--tool=callgrind", "--cache-sim=yes", "--LL=8388608,16,64",
        f"--callgrind-out-file={tmp_path}/out", program, env={"TRACEMARK": "off"})
    joined = blocks(record_costs([], program)[0], "--costs", tmp_path / "out")
    profile = {row["name"]: row for row in rows(tmp_path / "out", "costs")}
    for name in ("outer", "scan"):
        assert (joined[name]["self_costs"], joined[name]["costs"]) == \
            (profile[name]["self_costs"], profile[name]["costs"])


@exact
def test_costs_reach_diffs_budgets_and_exports(simulated, tmp_path):
    """A block's misses go wherever its time goes."""
    tracemark("report", simulated, "--budget", "scan:D1mr<31000")
    tracemark("report", simulated, "--budget", "scan:D1mr<100", status=3)
    assert "D1mr" in tracemark("diff", simulated, simulated, "--fail-over", "1%", "--format",
                               "json").stdout
    for name in ("t.json", "t.callgrind", "t.pftrace"):
        tracemark("convert", simulated, "-o", tmp_path / name)
    assert blocks(tmp_path / "t.json") == blocks(simulated)
    assert columns(tmp_path / "t.callgrind")["D1mr"]["source"] == "simulated"
    assert {row["name"]: row["costs"]["CEst"] for row in rows(tmp_path / "t.callgrind", "costs")
            }.items() >= column(simulated, "CEst", "costs").items()
    total, = perfetto_query(tmp_path / "t.pftrace", "select sum(extract_arg(arg_set_id, "
                            "'debug.D1mr')) as misses from slice where name = 'scan'")
    assert int(total["misses"]) == column(simulated, "D1mr")["scan"]


@exact
@transports
def test_software_events_count_each_blocks_page_faults(count, program, transport):
    path, _ = count(["--perf-events", "page-faults,task-clock", *transport], program)
    assert_near(column(path, "page-faults"), {"outer": 1000, "inner": 1500, "empty %d": 0}, 20)
    assert column(path, "task-clock")["outer"] > 0
    assert {entry["source"] for entry in columns(path).values()} == {"software"}


@exact
def test_counters_follow_threads_forks_and_execs_to_their_ends(count, program):
    path, _ = count(["--perf-events", "page-faults"], program, "family")
    assert_near(column(path, "page-faults"),
                {"parent": 0, "thread": 2800, "forked": 900, "execed": 600}, 100)


@exact
def test_two_copies_of_the_library_count_once(count, tmp_path):
    """The macros use the static one, and --functions preloads the shared one."""
    program = compile_program(PROGRAMS / "costs.c", tmp_path / "both", "-finstrument-functions")
    path, _ = count(["--perf-events", "page-faults", "--functions"], program)
    assert_near(column(path, "page-faults"), {"touch": 2500, "outer": 0, "inner": 0}, 20)


def test_ended_threads_close_their_counters(count, program):
    path, _ = count(["--perf-events", "page-faults,task-clock"], program, "leak")
    assert blocks(path)["brief"]["costs"]["task-clock"] > 0


@pytest.mark.parametrize("hard_limit", [256, 1024])
def test_a_reused_descriptor_is_neither_read_nor_closed(count, program, hard_limit):
    """A daemon closes every descriptor, and gets the same numbers for its own files."""
    path, _ = count(["--perf-events", "page-faults"], program, "replace", hard_limit)
    assert not blocks(path)["before"]["costs"]
    assert blocks(path)["after"]["costs"]["page-faults"] >= 800
    assert "some costs are missing" in info(path)["warnings"][0]


@pytest.mark.parametrize("options, env, cause", [
    (["--perf-events", "page-faults,bogus"], {}, 'no counter "bogus"'),
    (["--cache=sim", "--perf-events", "page-faults"], {}, "would count valgrind"),
    (["--cache=sim"], {"PATH": "/nonexistent"}, "apt install valgrind"),
], ids=["name", "both", "valgrind"])
def test_what_cannot_work_is_refused_before_the_launch(record_costs, options, env, cause):
    path, said = record_costs(options, "/bin/true", env=env, status=125)
    assert cause in said and not path.exists()


@exact
@pytest.mark.parametrize("name", ["copy.tmk", "copy.dat", "copy.json"])
def test_a_conversion_still_says_that_times_are_distorted(simulated, tmp_path, name):
    tracemark("convert", simulated, "-o", tmp_path / name)
    assert sum("distorted" in warning for warning in info(tmp_path / name)["warnings"]) == 1
