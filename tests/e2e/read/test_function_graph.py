"""function_graph's text. The fixture is from Debian's 6.12 kernel in QEMU."""
import pytest

from support.harness import FIXTURES, tracemark
from support.reports import blocks, counts, info, paths, pick, rows
from support.synthetic import US
from support.text_variants import each_variant

FIXTURE = FIXTURES / "function-graph.txt"

PLAIN = b"""\
 0)               |  vfs_read() {
 0)   2.000 us    |    rw_verify_area();
 0) + 30.000 us   |    ext4_file_read_iter [ext4]();
 0) + 40.000 us   |  }
"""

REPORTED = b"""\
cpus=1
  cat-90    [000]   100.000000: funcgraph_entry:                   |  vfs_read() {
  cat-90    [000]   100.000001: funcgraph_entry:        2.000 us   |    rw_verify_area();
  cat-90    [000]   100.000005: funcgraph_entry:      + 30.000 us  |    ext4_file_read_iter();
  cat-90    [000]   100.000040: funcgraph_exit:       + 40.000 us  |  }
"""

WITH_VALUES = b"""\
 0)               |  vfs_read(file=0xffff8881, count=0x40) { /* <-ksys_read+0x5f/0xe0 */
 0)   2.000 us    |    rw_verify_area(); /* = 0x0 */
 0)   ==========> |
 0) + 30.000 us   |    ext4_file_read_iter(); /* ret=-22 */
 0)   <========== |
 0) + 40.000 us   |  } /* vfs_read = 0x40 */
"""


def timed(*lines):
    """Each line is its time in us, its duration, and its call with the indentation."""
    return "".join(f"  1.{at:06} |  0)  cat-90  | {took:13} |  {call}\n"
                   for at, took, call in lines)


@each_variant
@pytest.mark.parametrize("text", [PLAIN, REPORTED, WITH_VALUES], ids=["plain", "report", "values"])
def test_calls_are_nested_blocks(save, text, variant):
    path = save(variant(text))
    assert pick(rows(path), "name", "total_ns", "self_ns") == [
        ("vfs_read", 40 * US, 8 * US), ("ext4_file_read_iter", 30 * US, 30 * US),
        ("rw_verify_area", 2 * US, 2 * US)]
    assert "could not be read" not in str(info(path)["warnings"])


def test_what_is_made_up_or_left_out_is_said(save):
    facts = info(save(PLAIN + b" 0)               |  /* B|1|a */\n"))
    assert "funcgraph-abstime" in str(facts["warnings"]) and "funcgraph-proc" in str(facts["notes"])
    assert "left out 1 markers" in str(facts["warnings"])
    assert not info(save(REPORTED))["warnings"]


def test_a_call_ends_on_another_cpu_in_a_thread_that_a_later_switch_names(save):
    path = save("""\
 0)               |  do_nanosleep() {
 1)   1.000 us    |  kfree();
 ------------------------------------------
 1)     ls-7      =>    cat-90
 ------------------------------------------

 1) # 5000.123 us |  }
 ------------------------------------------
 0)    cat-90     =>    <idle>-0
 ------------------------------------------

 0)   3.000 us    |  tick_nohz_idle_enter();
""")
    assert sorted(pick(rows(path, "spans", "--block", "*"), "text", "tid", "duration_ns")) == [
        ("do_nanosleep", 90, 5_000_123), ("kfree", 7, US)]
    assert "idle CPUs" in str(info(path)["notes"]) and "made up" not in str(info(path)["notes"])


def test_calls_shorter_than_the_times_resolution_keep_their_durations(save):
    path = save(timed((1, "", "a() {"), (1, "0.400 us", "  b();"), (1, "0.400 us", "  b();"),
                      (2, "0.400 us", "  b();"), (2, "1.500 us", "}")))
    assert pick(rows(path), "name", "total_ns", "self_ns") == [("a", 1500, 300), ("b", 1200, 1200)]


def test_the_calls_that_write_a_marker_end_at_it(save):
    path = save(timed(
        (10, "", "vfs_write() {"), (11, "", "  /* B|90|load */"), (12, "1.000 us", "  fsnotify();"),
        (14, "4.000 us", "}"), (20, "5.000 us", "vfs_read();"),
        (30, "", "vfs_write() {"), (31, "", "  /* E|90 */"), (34, "4.000 us", "}")))
    assert paths(path) == {"vfs_write", "load", "load/vfs_read", "load/vfs_write"}
    assert counts(path) == {"load": (1, 0), "vfs_read": (1, 0), "vfs_write": (0, 2)}
    assert blocks(path)["load"]["total_ns"] == 20 * US


def test_a_lost_entry_or_exit_spoils_only_its_own_call(save):
    path = save(timed((1, "9.000 us", "} /* early */"), (10, "", "a() {"), (11, "", "  b() {"),
                      (20, "1.000 us", "  c();"), (25, "2.000 us", "  } /* d */"),
                      (30, "20.000 us", "}")))
    assert counts(path) == {"a": (1, 0), "b": (0, 1), "c": (1, 0)}
    assert paths(path) == {"a", "a/b", "a/c"}


def test_a_call_across_lost_events_is_partial(save):
    """The gap may hold its exit and the next call's entry. CPU 1 has lost nothing."""
    other = timed((11, "", "b() {"), (901, "890.000 us", "}")).replace("0)  cat-90", "1)  ls-7")
    entry, end = other.splitlines(keepends=True)
    path = save(timed((10, "", "a() {")) + entry + "CPU:0 [LOST 2 EVENTS]\n" +
                timed((900, "5.000 us", "}")) + end + timed((910, "3.000 us", "a();")))
    assert counts(path) == {"a": (1, 1), "b": (1, 0)}
    assert blocks(path)["a"]["max_ns"] == 3 * US


@pytest.mark.parametrize("line", [" 0)   2.0 ms  |  a();", " 0)           |  a();", " 0)   |  a("])
def test_a_damaged_line_is_quoted(save, line):
    assert "line 5" in str(info(save(PLAIN.decode() + line + "\n"))["warnings"])


def test_text_that_is_cut_keeps_the_calls_before_the_cut(save):
    text = FIXTURE.read_bytes()
    cut = save(text[:text.rindex(b"read_zero(") + 4])
    assert counts(cut)["read_zero"] == (2, 0) and counts(cut)["load"] == (0, 1)
    assert info(cut)["truncated"]


@pytest.mark.parametrize("extension", ["tmk", "dat", "txt"])
def test_blocks_survive_a_conversion(tmp_path, extension):
    copy = tmp_path / f"copy.{extension}"
    tracemark(*(["report", "--view", "events"] if extension == "txt" else ["convert"]), FIXTURE,
              "-o", copy)
    assert "load/vfs_read/read_zero" in paths(FIXTURE)
    assert pick(rows(copy, "tree"), "path", "total_ns") == \
        pick(rows(FIXTURE, "tree"), "path", "total_ns")


@pytest.mark.parametrize("extension", ["tmk", "dat"])
@pytest.mark.parametrize("cut, kept", [
    ("--pid 160", ("load", "nap", "vfs_read")), ("--since @14.92", ("nap",)),
    ("--until @14.92", ("load", "nap/do_nanosleep", "vfs_read"))])
def test_a_cut_has_each_call_once(tmp_path, cut, kept, extension):
    def calls(path):
        return {"/".join(row["path"]): (row["count"], row["incomplete"], row["total_ns"])
                for row in rows(path, "tree")}

    tracemark("convert", FIXTURE, *cut.split(), "-o", copy := tmp_path / f"cut.{extension}")
    assert calls(copy) == {path: figures for path, figures in calls(FIXTURE).items()
                           if path.startswith(kept) or path == "nap"}
