"""SQL over many captures, and the same tables as a database and as a data set."""
import csv
import io
import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from support import fleet, synthetic_perf, synthetic_perfetto
from support.harness import FIXTURES, ROOT, TRACEMARK, need_program, run, tracemark, tracemark_json
from support.processes import wait_until
from support.synthetic import MS, frame_marks_trace

STALLS = FIXTURES / "stalls.dat"
RELEASED = ROOT / "tests/release/0.1.0/captures"


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    return fleet.generate(tmp_path_factory.mktemp("fleet"), 20)


def ask(sql, *args, **options):
    return tracemark_json("query", sql, *args, **options)["rows"]


def without_capture(rows):
    return [{key: value for key, value in row.items() if key != "capture"} for row in rows]


def data_set_rows(folder):
    lines = run(need_program("zstd"), "-dcq", *sorted(folder.glob("*.jsonl.zst")), text=False)
    return [json.loads(line) for line in lines.stdout.decode().split("\n")[:-1]]


def state_of(folder):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.rglob("*")}


def test_the_manuals_questions_print_what_is_shown_and_find_the_planted_faults(captures):
    questions = fleet.questions().values()
    for sql, shown in questions:
        assert tracemark("query", sql, *captures, env={"COLUMNS": "90"}).stdout == shown
    fleet.check_planted_faults_are_found([ask(sql, *captures) for sql, _ in questions])


def test_each_view_is_a_table_with_the_rows_of_its_report(save):
    names = [row["name"] for row in
             ask("SELECT name FROM sqlite_master WHERE type = 'table'", STALLS)]
    filters = ["--filters", save("*all\n+frame\n")]
    seen = set()
    for name in set(names) - {"captures", "causes"}:
        options = filters if name == "filters" else []
        for path in STALLS, RELEASED / "hooks.tmk", RELEASED / "callgrind.tmk":
            view = name.replace("_", "-")
            rows = tracemark_json("report", path, "--view", view, *options)["rows"]
            assert without_capture(ask(f'SELECT * FROM "{name}"', path, *options)) == rows, name
            if rows:
                seen.add(name)
                break
    assert seen >= {"blocks", "spans", "gpu_jobs", "events", "filters", "costs", "locks"}


def test_causes_are_explains_with_every_key():
    frames = tracemark_json("explain", STALLS, "--over", "20ms")["frames"]
    rows = ask("SELECT * FROM causes ORDER BY frame_duration_ns DESC, rowid", STALLS, "--over=20ms")
    assert len(frames) == 5
    assert without_capture(rows) == [
        {"frame": frame["index"], "frame_set": frame["set"], "frame_start_ns": frame["start_ns"],
         "frame_duration_ns": frame["duration_ns"], "frame_median_ns": frame["median_ns"],
         "is_main": cause is frame["causes"][0], **cause}
        for frame in frames for cause in frame["causes"]]


def test_every_slow_frame_has_its_cause_however_many(tmp_path):
    path = frame_marks_trace(tmp_path / "many.txt", [MS, MS, MS, 30 * MS] * 1500)
    assert ask("SELECT count(DISTINCT frame) AS frames, count(*) AS n FROM causes WHERE is_main",
               path, "--over", "10ms") == [{"frames": 1500, "n": 1500}]


def test_slow_frames_without_causes_are_counted_in_a_warning(tmp_path):
    path = frame_marks_trace(tmp_path / "slow.txt", [20 * MS] * 30 + [90 * MS])
    result = tracemark("query", "SELECT frame, warnings FROM causes JOIN captures USING (capture)",
                       path, "--over=10ms", "--format=json")
    (row,) = json.loads(result.stdout)["rows"]
    assert row["frame"] == 30
    assert "leaves out 30 of 31 slow frames" in row["warnings"][0] in result.stderr


def test_captures_has_what_info_says(captures):
    (row,) = without_capture(ask("SELECT * FROM captures", captures[0]))
    assert row.pop("path") == str(captures[0])
    assert row.items() <= tracemark_json("info", captures[0]).items()
    assert (row["host"], row["build_id"]) == ("rack-0", None)


def test_a_tag_with_a_dot_is_found_by_the_manuals_path(tmp_path):
    tracemark("convert", STALLS, "--tag", "git.commit=4f2a", "-o", tmp_path / "a.tmk")
    assert ask("""SELECT tags ->> '$."git.commit"' AS tag FROM captures""",
               tmp_path / "a.tmk") == [{"tag": "4f2a"}]


def test_perf_and_perfetto_files_are_captures_too(save):
    profile = synthetic_perf.small_recording()
    profile.features[3] = profile.string("rack-7")
    paths = [save(profile.file(), "perf.data"),
             save(synthetic_perfetto.trace(*synthetic_perfetto.system_packets()), "a.pftrace")]
    assert ask("SELECT format, host FROM captures", *paths) == \
        [{"format": "perf-data", "host": "rack-7"}, {"format": "perfetto", "host": None}]
    for view, path in zip(["functions", "spans"], paths):
        rows = tracemark_json("report", path, "--view", view)["rows"]
        assert rows and without_capture(ask(f"SELECT * FROM {view}", path)) == rows


def test_a_copy_is_a_capture_of_its_own():
    rows = ask("SELECT capture, count FROM blocks JOIN captures USING (capture) "
               "WHERE name = 'frame' ORDER BY capture", STALLS, STALLS)
    first = rows[0]["capture"]
    assert rows == [{"capture": first, "count": 120}, {"capture": f"{first}-2", "count": 120}]


def test_rows_keep_the_order_of_the_inputs_with_any_number_of_jobs(captures):
    for jobs in 1, 3, 50:
        rows = ask("SELECT path FROM captures", "-j", jobs, *captures)
        assert [row["path"] for row in rows] == list(map(str, captures))


@pytest.mark.parametrize("sql", ["SELECT count(*) AS n FROM BLOCKS",
                                 "SELECT count(*) AS n FROM captures JOIN blocks USING (capture)"])
def test_a_table_is_filled_though_no_column_of_it_is_named(sql):
    assert ask(sql, STALLS) == [{"n": 6}]


def test_a_table_that_is_not_named_is_not_filled():
    missing = ["--filters", "/nonexistent/filters"]
    assert ask("SELECT 'filters' AS word FROM captures", STALLS, *missing) == [{"word": "filters"}]
    assert missing[1] in tracemark("query", "SELECT * FROM filters", STALLS, *missing,
                                   status=1).stderr


def test_damaged_files_are_reported_and_skipped(captures, save, tmp_path):
    bad = [save(captures[0].read_bytes()[:-10], "cut"), save(b"\0\1\2" * 99, "junk"),
           tmp_path / "missing"]
    sql = "SELECT count(DISTINCT capture) AS n FROM spans"
    result = tracemark("query", sql, captures[1], *bad, captures[2], "--format=csv", status=1)
    assert result.stdout == "n\n2\n"
    assert re.findall(r"skipped (/[^:]*): ", result.stderr) == list(map(str, bad))
    assert ask("SELECT truncated FROM captures", bad[0], "--keep-truncated") == \
        [{"truncated": True}]

    tracemark("convert", *bad, captures[1], "--to", "tables", "-o", tmp_path / "set", status=1)
    assert len(list(tmp_path.glob("set/spans/*.zst"))) == 1
    earlier = save("earlier", "runs.sqlite")
    tracemark("convert", *bad, "-o", earlier, status=1)
    assert earlier.read_text() == "earlier" and not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("args, cause", [
    (["query", "SELEC 1"], 'near "SELEC"'),
    (["query", "SELECT * FROM block"], "the tables are captures, causes, "),
    (["query", "SELECT p98 FROM blocks"], "no such column: p98"),
    (["query", 'SELECT * FROM frames WHERE "indx" > 3'], "no such column: indx"),
    (["query", "SELECT * FROM blocks WHERE name = $block"], "$block has no value"),
    (["query", "SELECT 1; SELECT 2"], "one statement"),
    (["query", "DROP TABLE blocks"], "only reads"),
    (["query", ""], "one statement"),
    (["query", "SELECT * FROM filters"], "needs --filters"),
    (["convert", "-o", "x.sqlite", "--table", "block"], 'no table "block"'),
    (["convert", "-o", "x.sqlite", "--since", "1s"], "whole captures"),
    (["convert", "-o", "-", "--to", "sqlite"], "needs a regular file"),
    (["convert", "-o", "-", "--to", "tables"], "a folder"),
    (["convert", "-o", "x.tmk", "--table", "blocks"], "--table is for sqlite and tables")])
def test_misuse_names_its_cause(args, cause, tmp_path):
    assert cause in tracemark(*args, STALLS, status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_a_query_that_fails_late_leaves_no_output(tmp_path):
    result = tracemark("query", "SELECT json(name) FROM blocks", STALLS, "-o", tmp_path / "out",
                       status=1)
    assert "malformed JSON" in result.stderr and not list(tmp_path.iterdir())


def test_each_value_keeps_its_type():
    sql = "SELECT tags AS \"a\"\"b\" FROM captures UNION ALL VALUES (1), (2.5), (NULL), ('[x')"
    assert [row['a"b'] for row in ask(sql, STALLS)] == [{}, 1, 2.5, None, "[x"]
    assert tracemark("query", sql, STALLS, "--format=csv").stdout == '"a""b"\n{}\n1\n2.5\n\n[x\n'
    assert tracemark("query", sql, STALLS).stdout.split()[2:] == ["{}", "1", "2.5", "-", "[x"]


def test_columns_with_one_name_all_reach_json():
    sql = ("SELECT blocks.name, threads.name, 3 AS name FROM blocks JOIN threads USING (capture) "
           "WHERE blocks.name = 'draw' AND threads.name = 'render'")
    assert ask(sql, STALLS) == [{"name": "draw", "name:1": "render", "name:2": 3}]


def test_a_narrow_terminal_names_the_columns_left_out_and_an_option_that_query_has():
    result = tracemark("query", "SELECT name, min_ns, p50_ns, p99_ns, max_ns FROM blocks", STALLS,
                       env={"COLUMNS": "36"})
    assert "max_ns (select fewer, or use --format csv)" in " ".join(result.stdout.split())


def test_odd_names_stay_text_in_every_table(save, tmp_path):
    name = json.dumps(fleet.ODD_NAME + "\0.", ensure_ascii=False)
    events = [f'"ph": "M", "name": "thread_name", "args": {{"name": {name}}}',
              f'"ph": "i", "ts": 5, "name": {name}',
              f'"ph": "C", "ts": 5, "name": {name}, "args": {{"value": 1}}']
    for index in range(12):
        for block in '"frame"', name:
            events.append(f'"ph": "X", "name": {block}, "ts": {index * 100_000}, '
                          f'"dur": {90_000 if index == 5 else 1000}')
    text = "[" + ",".join(f'{{"pid": 1, "tid": 1, {event}}}' for event in events) + "]"
    path = save(text.encode("utf-8", "surrogateescape"), fleet.ODD_NAME)
    tracemark("convert", path, "-o", tmp_path / "all.sqlite")
    tracemark("convert", path, "--to", "tables", "-o", tmp_path / "set")
    expected = fleet.ODD_TEXT + "\ufffd."
    with closing(sqlite3.connect(tmp_path / "all.sqlite")) as database:
        for table, column in [("blocks", "name"), ("spans", "name"), ("tree", "name"),
                              ("callers", "name"), ("threads", "name"), ("messages", "text"),
                              ("counters", "name"), ("causes", "block"), ("captures", "path")]:
            sql = f"SELECT {column} FROM {table}"
            values = [row[column] for row in ask(sql, path)]
            assert (f"{tmp_path}/{fleet.ODD_TEXT}" if column == "path" else expected) in values
            assert [value for (value,) in database.execute(sql)] == values
            assert [row[column] for row in data_set_rows(tmp_path / "set" / table)] == values
    sql = "SELECT text FROM messages"
    assert list(csv.reader(io.StringIO(tracemark("query", sql, path, "--format=csv").stdout))) == \
        [["text"], [expected]]
    assert len(tracemark("query", sql, path).stdout.splitlines()) == 3


def test_a_saved_database_gives_the_same_answers(captures, tmp_path):
    tracemark("convert", *captures, "--to", "sqlite", "-o", tmp_path / "runs")
    with closing(sqlite3.connect(tmp_path / "runs")) as database:
        database.row_factory = sqlite3.Row
        for sql, _ in fleet.questions().values():
            assert list(map(dict, database.execute(sql))) == ask(sql, *captures)


def test_trying_to_add_to_a_database_does_not_replace_it(captures, tmp_path):
    path = tmp_path / "runs.sqlite"
    tracemark("convert", captures[0], "-o", path)
    before = path.read_bytes()
    result = tracemark("convert", path, captures[1], "-o", path, status=2)
    assert "both an input and the output" in result.stderr and path.read_bytes() == before


def test_a_data_set_has_the_rows_and_the_columns_of_its_schema(tmp_path):
    tracemark("convert", STALLS, "--to", "tables", "-o", tmp_path, "--tag", "a=b")
    assert data_set_rows(tmp_path / "captures")[0]["tags"] == {"a": "b"}
    assert data_set_rows(tmp_path / "events") == ask("SELECT * FROM events", STALLS)
    for table in tmp_path.iterdir():
        fields = json.loads((table / "_schema.json").read_text())["fields"]
        for row in data_set_rows(table)[:1]:
            assert list(row) == [field["name"] for field in fields]


def test_adding_a_capture_again_changes_nothing(captures, tmp_path):
    to_set = ["--to", "tables", "-o", tmp_path / "set"]
    tracemark("convert", *captures[:2], *to_set)
    before = state_of(tmp_path / "set")
    copy = shutil.copy(captures[0], tmp_path / "copy")
    assert "is there already" in tracemark("convert", copy, captures[1], *to_set).stderr
    assert state_of(tmp_path / "set") == before
    tracemark("convert", *captures[:3], *to_set)
    assert len(data_set_rows(tmp_path / "set/captures")) == 3


def test_a_killed_run_leaves_whole_files_and_the_next_completes_it(captures, tmp_path):
    arguments = ["convert", *captures, "--to", "tables", "--table", "spans", "-o", tmp_path]
    # The last input never ends, so the run cannot be over when it is killed.
    with subprocess.Popen([TRACEMARK, *arguments, "-"], stdin=subprocess.PIPE) as process:
        wait_until(lambda: any(tmp_path.glob("captures/*.zst")))
        process.kill()
    assert {path.suffix for path in tmp_path.glob("*/*")} == {".zst", ".json", ".sql"}
    assert len(data_set_rows(tmp_path / "spans")) % (4 * fleet.FRAMES) == 0
    tracemark(*arguments)
    assert len(data_set_rows(tmp_path / "spans")) == 4 * fleet.FRAMES * len(captures)


def test_a_file_that_cannot_be_finished_does_not_appear(tmp_path):
    result = run("prlimit", "--fsize=8192", "--core=0", TRACEMARK, "convert", STALLS,
                 "--to", "tables", "-o", tmp_path, status=1)
    assert "File size limit exceeded" in result.stderr
    assert not [*tmp_path.glob("*/.*"), *tmp_path.glob("events/*.zst"),
                *tmp_path.glob("captures/*.zst")]


def test_tables_are_as_private_as_their_inputs(save, tmp_path):
    path = save(STALLS.read_bytes())
    path.chmod(0o600)
    tracemark("convert", path, "-o", tmp_path / "runs.db")
    tracemark("convert", path, "--to", "tables", "--table", "blocks", "-o", tmp_path / "set")
    assert {file.stat().st_mode & 0o077 for file in tmp_path.rglob("*")} == {0}
