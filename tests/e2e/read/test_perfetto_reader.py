"""Perfetto's traces, generated so that the right answers are known."""
import pytest

from support.harness import need_program, run, tracemark, tracemark_json
from support.reports import blocks, by_name, counts, info, messages, pick, rows
from support.synthetic import TextTrace
from support.synthetic_perfetto import (
    BEGIN, BOOTTIME, CLEARED, COUNTER, END, INSTANT, MONOTONIC, MONOTONIC_RAW, MS, NEEDS_STATE,
    REALTIME, RUNNABLE, SLEEPING, START, UNINTERRUPTIBLE, US, bundle, compact, deflated, event,
    field, generic_packets, gpu_packets, interned, kernel_event, legacy_packets, marker,
    process_tree, sample_packets, sdk_packets, slice_of, snapshot, surface_frame, switch,
    system_info, system_packets, thread_track, trace, track, zstd_packed)

GAME = thread_track(1, 50, 50, "game")


def spans(path, *keys):
    return pick(rows(path, "spans", "--sort", "start"), "name", *keys)


def threads(path):
    return {row["tid"]: row for row in rows(path, "threads")}


def warning_with(path, words):
    [found] = [warning for warning in info(path)["warnings"] if words in warning]
    return found


def test_the_smallest_trace(save):
    path = save(field(1, [GAME, *({10: 1, **packet}
                                  for packet in slice_of(MS, 5 * MS, 1, "frame"))]))
    assert spans(path, "duration_ns", "tid", "thread") == [("frame", 4 * MS, 50, "game")]
    assert pick([info(path)], "format", "clock", "warnings") == [("perfetto", None, [])]


def test_compact_scheduling_gives_states_and_wakers(save):
    path = save(trace(*system_packets()))
    assert pick([threads(path)[10]], "name", "process", "running_ns", "switches") == [
        ("t10", "app", 12 * 4 * MS, 24)]
    assert pick([blocks(path)["draw"]], "count", "running_ns", "runnable_ns", "blocked_ns") == [
        (12, 12 * 2 * MS, 12 * US, 41 * MS - 12 * US)]
    facts = info(path)
    assert (facts["clock"], facts["kernel"]) == ("boot", "Linux 6.1.0 aarch64")
    assert facts["events_by_type"]["sched_switch"] == 2 + 12 * 6
    assert facts["warnings"] == []


def test_the_frame_timeline_gives_frames_that_explain_blames(save):
    path = save(trace(*system_packets()))
    frames = rows(path, "frames")
    assert [frame["duration_ns"] for frame in frames] == [5 * MS] * 7 + [34 * MS] + [5 * MS] * 4
    assert frames[7]["label"] == "frame for vsync 507, app deadline missed, layer main"
    [outlier] = tracemark_json("explain", path)["frames"]
    assert pick(outlier["causes"][:1], "kind", "other_tid") == [("thread", 20)]


def test_layers_of_one_frame_share_its_expectation(save):
    path = save(trace(*surface_frame(1, 9, 10, START, START + MS, layer="a"),
                      *surface_frame(3, 9, 10, START, START + MS, layer="b"),
                      *surface_frame(5, 10, 10, START + MS, START + 2 * MS)[:3]))
    assert counts(path) == {"frame": (2, 1), "expected frame": (2, 0)}


def test_explain_says_what_to_ask_of_perfetto(save):
    packets = system_packets()
    without_kernel = [packet for packet in packets if 1 not in packet]
    notes = tracemark("explain", save(trace(*without_kernel))).stdout
    assert "sched/sched_switch" in notes and "linux.perf" in notes and "doctor" not in notes
    assert "RenderThread" in notes
    for packet in packets:
        packet.get(1, {}).get(4, {}).pop(12, None)  # the flags of wake-ups
    assert "a newer Perfetto" in tracemark("explain", save(trace(*packets))).stdout


def test_a_frame_is_not_called_by_its_cookie(save):
    assert "(id " not in tracemark("explain", save(trace(*system_packets()))).stdout


@pytest.mark.parametrize("layer, tree, process, shown", [
    ("TX - org.game/org.game.Main#7", {}, "org.game", "org.game.Main#7"),
    ("TX - org.game/org.game.Main#7", process_tree({10: "org.game:ui"}, {}), "org.game:ui",
     "org.game.Main#7"),
    ("TX - Splash Screen org.game/x#8", {}, None, "Splash Screen org.game/x#8")])
def test_a_layer_names_a_process_that_nothing_else_does(save, layer, tree, process, shown):
    path = save(trace(tree, *surface_frame(1, 9, 10, START, START + MS, layer=layer)))
    assert threads(path)[10]["process"] == process
    assert pick(rows(path, "frames"), "label") == [(f"frame for vsync 9, layer {shown}",)]


def test_interning_incremental_clocks_and_tracks(save):
    path = save(trace(*sdk_packets()))
    assert spans(path, "start_ns", "duration_ns", "thread", "text") == [
        ("update", 1101 * MS, 4 * MS, "simulation thread", "update flow=7"),
        ("physics", 1101 * MS + 500 * US, 2 * MS, "simulation thread", "physics bodies=12"),
        ("load", 1103 * MS + 600 * US, 96 * MS + 500 * US, "simulation thread", "load ends_flow=7"),
        ("parse", 1103 * MS + 700 * US, 300 * US, "simulation thread", "parse")]
    assert messages(path) == ["saved"]
    assert pick(rows(path, "counters"), "name", "process", "min", "last") == [
        ("bytes", "game", 2048, 5120)]


def test_descriptors_and_snapshots_may_follow_their_events(save):
    mono = {58: MONOTONIC}
    path = save(trace(event(9 * MS, END, 1, packet=mono), event(5 * MS, BEGIN, 1, "a", {}, mono),
                      GAME, snapshot({MONOTONIC: 0, REALTIME: 70 * MS}),
                      snapshot({REALTIME: 80 * MS, BOOTTIME: START})))
    assert spans(path, "start_ns", "duration_ns", "tid") == [("a", START - 5 * MS, 4 * MS, 50)]


def test_a_suspend_moves_only_what_follows_it(save):
    path = save(trace(snapshot({MONOTONIC: 0, BOOTTIME: START}),
                      snapshot({MONOTONIC: 10 * MS, BOOTTIME: 5 * START}), GAME,
                      *(event(ns, INSTANT, 1, "tick", packet={58: MONOTONIC})
                        for ns in (9 * MS, 11 * MS))))
    assert pick(rows(path, "messages"), "time_ns") == [(START + 9 * MS,), (5 * START + MS,)]


@pytest.mark.parametrize("clock", [{5: 4}, {5: 2, 6: 3 * MS, 7: START + 3 * MS}])
def test_a_bundle_on_another_clock(save, clock):
    path = save(trace(snapshot({MONOTONIC_RAW: 0, BOOTTIME: START}),
                      bundle(0, [marker(MS, 7, "hello")], fields=clock)))
    assert pick(rows(path, "messages"), "time_ns", "text") == [(START + MS, "hello")]


def test_it_merges_with_a_capture_on_the_monotonic_clock(save, tmp_path):
    text = TextTrace({7: "other"})
    text.marker(5 * MS, 7, "trace_event_clock_sync: parent_ts=0.605")
    text.block(6 * MS, 7 * MS, 7, "from text")
    merged = rows(save(trace(*sdk_packets())), "spans", text.save(tmp_path / "text"))
    assert ("from text", START + 6 * MS) in pick(merged, "name", "start_ns")


def test_chromes_older_events(save):
    path = save(trace(*legacy_packets()))
    assert spans(path, "start_ns", "duration_ns", "tid") == [
        ("whole", 1001 * US, 20 * US, 6), ("inner", 1002 * US, 5 * US, 6),
        ("fetch", 1008 * US, 2 * US, 6), ("fetch", 1009 * US, 91 * US, 6)]
    assert pick(rows(path, "messages"), "text", "tid") == [("elsewhere", 8)]
    assert dict(pick(rows(path, "counters"), "name", "last")) == {"heap used": 3, "heap free": 0.5}


def test_sandboxed_processes_that_share_a_thread_id_stay_apart(save):
    path = save(trace(thread_track(1, 100, 2, "first"), thread_track(2, 200, 2, "second"),
                      *slice_of(MS, 3 * MS, 1, "a"), *slice_of(2 * MS, 6 * MS, 2, "b")))
    assert spans(path, "duration_ns", "thread") == [("a", 2 * MS, "first"), ("b", 4 * MS, "second")]


def test_annotations_and_the_source(save):
    nested = {10: "size", 11: [{10: "w", 3: 4}, {10: "list", 12: [{2: 1}, {7: 255}]}]}
    path = save(trace(
        {13: CLEARED, 12: {3: interned("file"), 29: interned("a.png"),
                           4: {1: 1, 2: "load.cc", 3: "Load", 4: 12}}}, GAME,
        event(MS, BEGIN, 1, "load", {34: 1, 4: [{1: 1, 17: 1}, nested]}),
        event(2 * MS, END, 1, fields={4: {10: "ratio", 5: 0.25}})))
    assert spans(path, "text", "annotations", "file", "line") == [
        ("load", "load file=a.png size={w=4 list=[true 0xff]}", "ratio=0.25", "load.cc", 12)]


def test_annotations_that_nest_without_end(save):
    deep = b""
    for _ in range(20_000):
        deep = field(12, deep)
    path = save(trace(GAME, event(MS, INSTANT, 1, "deep", {4: deep})))
    assert messages(path) == ["deep [...]"]


def test_tracks_without_a_thread_a_name_or_an_end_of_parents(save):
    path = save(trace(track(1, "a", parent=2), track(2, "b", parent=1),
                      *slice_of(MS, 2 * MS, 1, "circle"), *slice_of(MS, 4 * MS, 9, "undescribed")))
    assert sorted(spans(path, "duration_ns")) == [("circle", MS), ("undescribed", 3 * MS)]


def test_tracks_that_are_described_too_early_are_said_to_be(save):
    path = save(trace(GAME, *(track(uuid, None, 1) for uuid in range(2, 200_000)),
                      *slice_of(MS, 2 * MS, 2, "kept"),
                      *slice_of(MS, 3 * MS, 140_000, "forgotten")))
    assert sorted(spans(path, "duration_ns", "tid")) == [("forgotten", 2 * MS, -1),
                                                         ("kept", MS, 50)]
    assert warning_with(path, "too long before")


def test_instants_on_a_track_without_a_name_do_not_take_that_of_a_slice(save):
    path = save(trace(GAME, track(2, None, 1), event(MS, INSTANT, 2, "hello"),
                      *slice_of(2 * MS, 3 * MS, 2, "load"), event(4 * MS, INSTANT, 2, "hello")))
    assert pick(rows(path, "messages"), "track") == [(None,), (None,)]


def test_counters_of_one_name_stay_apart(save):
    tracks = [GAME, thread_track(2, 50, 51), track(3, "disk", 1), track(4, "other process")]
    parents = {11: 1, 12: 2, 13: 3, 14: 4}
    path = save(trace(*tracks, *(track(uuid, "queue", each, {}) for uuid, each in parents.items()),
                      *(event(MS, COUNTER, uuid, fields={30: uuid}) for uuid in parents)))
    assert dict(pick(rows(path, "counters"), "name", "last")) == {
        "queue (thread 50)": 11, "queue (thread 51)": 12, "queue (disk)": 13, "queue": 14}


def test_counters_stay_apart_when_their_parents_share_a_name_too(save):
    tracks = [GAME, thread_track(2, 50, 51), track(3, "disk", 1), track(4, "disk", 2),
              track(13, "queue", 3, {}), track(14, "queue", 4, {})]
    path = save(trace(*tracks, *(event(MS, COUNTER, uuid, fields={30: uuid}) for uuid in (13, 14))))
    assert dict(pick(rows(path, "counters"), "name", "last")) == {
        "queue (disk) (track 13)": 13, "queue (disk) (track 14)": 14}


def test_a_counter_without_a_value_is_not_zero(save):
    path = save(trace(track(1, "level", counter={}), event(MS, COUNTER, 1, fields={30: 5}),
                      event(2 * MS, COUNTER, 1)))
    assert pick(rows(path, "counters"), "samples", "min") == [(1, 5)]
    assert warning_with(path, "malformed")


def test_samples_feed_the_functions_view(save):
    functions = by_name(save(trace(*sample_packets())), "functions")
    assert {name: (row["samples"], row["running_ns"]) for name, row in functions.items()
            if name != "main"} == {"physics::solve": (3, 30 * MS), "clear_page": (1, 10 * MS)}
    assert functions["main"]["running_ns"] == 40 * MS


def test_symbols_that_were_appended_name_inlined_calls(save):
    lines = [{1: "dot", 2: "vec.h", 3: 3}, {1: "solve", 2: "solve.cc", 3: 40}]
    path = save(trace(*sample_packets(), {61: {1: "/system/libgame.so", 3: {1: 32, 2: lines}}}))
    functions = by_name(path, "functions")
    assert pick([functions["dot"], functions["solve"]], "file", "self_running_ns") == [
        ("vec.h", 30 * MS), ("solve.cc", 0)]


def test_samples_of_page_faults_are_not_taken_for_time(save):
    path = save(trace(*sample_packets({1: 100, 4: 2})))
    assert info(path)["samples"] == 0
    assert warning_with(path, "not by time").endswith(": 4")


def test_gpu_jobs_stages_and_counters(save):
    path = save(trace(*gpu_packets()))
    assert pick(rows(path, "gpu-jobs"), "ring", "submit_ns", "done_ns") == [
        ("gfx", START, START + 4 * MS)]
    assert spans(path, "duration_ns", "tid", "track") == [("binning", 2 * MS, 50, "queue 0")]
    assert dict(pick(rows(path, "counters"), "name", "last")) == {
        "GPU 0 fragments": 900, "GPU 0 frequency (kHz)": 700_000}


def test_kernel_events_print_filter_and_convert_like_any(save, tmp_path):
    symbols = {13: CLEARED, 12: {26: interned("msleep")}}
    events = [kernel_event(START, 7, 11, {1: 800_000, 2: 3}),
              kernel_event(START + US, 7, 18, {1: 8, 2: 1, 3: 0}), switch(START + 2 * US, 7, 2, 8),
              kernel_event(START + 3 * US, 8, 551, {1: 16, 2: 1, 3: 60, 4: 50, 5: 0})]
    path = save(trace({**bundle(0, events), **symbols}, *generic_packets()))
    lines = ["cpu_frequency: state=800000 cpu_id=3", "my_event: what=a b delta=-3 size=9",
             "sched_blocked_reason: pid=8 caller=msleep io_wait=0", "described: label=x count=-7"]
    shown = tracemark("report", path, "--view", "events").stdout
    assert all(line in shown for line in [*lines, "prev_state=D ==> next_comm=t8"]), shown
    assert "hrtimer_start: hrtimer=0x10 expires=60 softexpires=50 mode=0" in shown
    tracemark("convert", path, "-o", tmp_path / "out.dat")
    judged = " ".join(run(need_program("trace-cmd"), "report", tmp_path / "out.dat").stdout.split())
    assert all(line in judged for line in lines), judged


def test_a_drivers_own_marker_events(save):
    def mali(ns, letter, value=0):
        return kernel_event(ns, 7, 350, {1: "flush", 2: 7, 3: ord(letter), 4: value})

    path = save(trace(bundle(0, [mali(MS, "B"), mali(3 * MS, "E"), mali(4 * MS, "C", 5)])))
    assert spans(path, "duration_ns") == [("flush", 2 * MS)]
    assert pick(rows(path, "counters"), "name", "last") == [("flush", 5)]


@pytest.mark.parametrize("release, state, figure", [
    ("4.9.112", 0x1000, "runnable_ns"), ("5.10.1", 0x100, "runnable_ns"),
    ("5.10.1", 0x40, "blocked_ns"), ("4.4.0", UNINTERRUPTIBLE, "blocked_ns")])
def test_states_are_read_by_the_kernels_release(save, release, state, figure):
    events = [switch(START, 0, RUNNABLE, 7), switch(START + MS, 7, state, 0),
              switch(START + 4 * MS, 0, RUNNABLE, 7)]
    assert threads(save(trace(bundle(0, events), system_info(release))))[7][figure] == 3 * MS


@pytest.mark.parametrize("gap", [{1: {3: 1}}, {42: 1}], ids=["in the kernel", "in the buffer"])
def test_no_thread_is_charged_for_a_gap_in_compact_switches(save, gap):
    def switches(start, *tids):
        return compact([(start + i * MS, SLEEPING, tid) for i, tid in enumerate(tids)])

    later = bundle(0, sched=switches(START + 50 * MS, 0, 8, 0), fields=gap.get(1, {}))
    path = save(trace({**bundle(0, sched=switches(START, 0, 7, 0, 7)), 42: 1}, {**gap, **later}))
    assert {tid: row["running_ns"] for tid, row in threads(path).items()} == {7: MS, 8: MS}
    assert pick(info(path)["losses"], "cpu", "uncounted") == [(0, True)]


def cpu_0_wakes_thread_8():
    """It sleeps from 1 ms, is woken at 2 ms, and is next seen at 30 ms."""
    return [switch(START, 0, RUNNABLE, 8), switch(START + MS, 8, SLEEPING, 0),
            kernel_event(START + 2 * MS, 0, 20, {1: "t8", 2: 8, 3: 120, 5: 1}),
            switch(START + 30 * MS, 0, RUNNABLE, 8), switch(START + 31 * MS, 8, SLEEPING, 0)]


def buffer_stats(fields):
    return {35: {1: [{3: 0, 18: 0}, fields]}}


@pytest.mark.parametrize("fields, stats, is_whole", [
    ({10: START + 20 * MS}, {}, False), ({3: 1}, {}, False), ({}, {3: 5}, False),
    ({10: 0}, {}, True), ({}, {}, True)])
def test_no_thread_waits_for_a_cpu_whose_events_were_overwritten(save, fields, stats, is_whole):
    path = save(trace(bundle(0, cpu_0_wakes_thread_8(), fields={10: 0}),
                      bundle(1, [switch(START + 25 * MS, 0, RUNNABLE, 9)], fields=fields),
                      buffer_stats(stats)))
    assert pick([threads(path)[8]], "running_ns", "runnable_ns") == [
        (2 * MS, 28 * MS if is_whole else 0)]
    assert pick(info(path)["losses"], "cpu") == ([] if is_whole else [(1,)])


@pytest.mark.parametrize("rest, lost", [(trace(buffer_stats({18: 1})), None),
                                        (trace(GAME)[:-1], 0)], ids=["discarded", "cut"])
def test_no_thread_waits_for_a_cpu_whose_events_end_early(save, rest, lost):
    path = save(trace(bundle(1, [switch(START, 9, SLEEPING, 0)]),
                      bundle(0, cpu_0_wakes_thread_8())) + rest)
    assert pick([threads(path)[8]], "running_ns", "runnable_ns") == [(2 * MS, 0)]
    assert info(path)["lost_events"] == lost


@pytest.mark.parametrize("stats, words", [({3: 1}, "overwritten"), ({18: 1}, "discarded")])
def test_a_full_buffer_is_a_loss(save, stats, words):
    path = save(trace(GAME, *slice_of(MS, 2 * MS, 1, "a"), buffer_stats(stats)))
    assert "size_kb" in warning_with(path, words) and info(path)["lost_events"] is None


def test_no_thread_is_charged_for_a_damaged_bundle(save):
    def switches(*rows):
        sched = compact([(START + ms * MS, SLEEPING, tid) for ms, tid in rows])
        return trace(bundle(0, sched=sched))

    path = save(switches((0, 0), (1, 7), (2, 0), (3, 7)) + field(1, b"\x0a\x7f") +
                switches((50, 0), (51, 8), (52, 0)))
    assert {tid: row["running_ns"] for tid, row in threads(path).items()} == {7: MS, 8: MS}


def test_a_gap_in_track_events_lasts_until_the_next_that_can_be_read(save):
    path = save(trace(GAME, event(MS, INSTANT, 1, "a"),
                      event(2 * MS, INSTANT, 1, packet={13: NEEDS_STATE, 42: 1}),
                      event(9 * MS, INSTANT, 1, "b", packet={13: CLEARED})))
    assert pick([row for row in rows(path, "events") if row["event"] == "lost"],
                "time_ns", "tid", "text") == [(MS, 50, f"until_ns={9 * MS}")]


def test_events_whose_names_were_overwritten_are_left_out_with_a_warning(save):
    def tick(ns, more={}):
        return event(ns, INSTANT, 1, fields={10: 1}, packet={13: NEEDS_STATE, **more})

    def restart(name):
        return {13: CLEARED, 12: {2: interned(name)}}

    path = save(trace(GAME, tick(MS, {42: 1}), restart("first"), tick(2 * MS),
                      tick(3 * MS, {42: 1}), restart("second"), tick(4 * MS)))
    assert messages(path) == ["first", "second"]
    assert warning_with(path, "earlier ones").endswith(": 2")
    assert info(path)["lost_events"] is None


@pytest.mark.parametrize("packet, words", [
    (event(MS, INSTANT, 1, "a", packet={58: MONOTONIC}), "no snapshot"),
    (event(None, INSTANT, 1, "a"), "without a time"),
    (event(MS, INSTANT, 1, "a", packet={98: 2}), "other machines"),
    (bundle(0, sched={**compact([(MS, SLEEPING, 7)]), 3: b""}), "malformed"),
    ({8: MS, 52: {2: {1: 4}}}, "malformed"),
    ({1000: bytes(9 << 20)}, "limit of 8 MiB"),
    (bundle(0, [b""] * 2**20), "32 MiB in memory"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_is_left_out_is_said_and_the_rest_is_read(save, packet, words):
    path = save(trace(GAME, packet, event(2 * MS, INSTANT, 1, "kept")))
    assert messages(path) == ["kept"]
    assert warning_with(path, words).endswith(": 1")


def test_unknown_packets_and_events_are_counted(save):
    path = save(trace(GAME, {39: b"x"}, {1234: b""}, {1234: b""},
                      bundle(0, [kernel_event(MS, 7, 599, {})])))
    assert info(path)["events_by_type"] == {"track_descriptor": 1, "android_log": 1,
                                            "unknown_packet_1234": 2, "unknown_ftrace_event_599": 1}


def test_an_id_that_passes_to_another_process(save):
    events = [switch(START, 0, RUNNABLE, 80), switch(START + MS, 80, 0x10, 0),
              switch(START + 9 * MS, 0, RUNNABLE, 80), switch(START + 11 * MS, 80, SLEEPING, 0)]
    path = save(trace(bundle(0, events), process_tree({}, {80: ("t80", 70)}, START),
                      process_tree({}, {80: ("t80", 60)}, START + 10 * MS)))
    assert sorted(pick(rows(path, "threads"), "pid", "running_ns")) == [(60, 2 * MS), (70, MS)]


@pytest.mark.parametrize("pack", [deflated, zstd_packed])
def test_compressed_packets_read_like_plain_ones(save, pack):
    packets = system_packets(frames=400)
    plain = save(trace(*packets), "plain")
    mixed = save(pack(trace(*packets[:1500])) + trace(packets[1500]) + pack(trace(*packets[1501:])))
    assert info(mixed) == info(plain) and blocks(mixed) == blocks(plain)


def test_converting_to_tmk_changes_no_figure(save, tmp_path):
    path = save(trace(*system_packets(), *sdk_packets(), *sample_packets(), *gpu_packets()))
    tracemark("convert", path, "-o", tmp_path / "out.tmk")
    for view in "spans", "threads", "frames", "counters", "functions", "gpu-jobs":
        assert rows(tmp_path / "out.tmk", view) == rows(path, view) != []


@pytest.mark.parametrize("pack", [bytes, deflated, zstd_packed])
def test_a_cut_file_is_read_up_to_there(save, pack):
    data = pack(trace(*system_packets(frames=1500)))
    whole = counts(save(data))["draw"][0]
    path = save(data[:len(data) * 3 // 4 + 1])
    assert info(path)["truncated"] and warning_with(path, "cut short")
    assert whole // 2 < counts(path)["draw"][0] < whole


def test_a_file_cut_in_its_first_packet_is_refused(save):
    path = save(trace(*system_packets())[:12])
    assert "cut short" in tracemark("info", path, status=1).stderr


def test_a_damaged_packet_loses_only_itself(save):
    first = trace(GAME, *slice_of(MS, 2 * MS, 1, "before"))
    path = save(first + field(1, b"\x5a\x7f") + trace(*slice_of(3 * MS, 4 * MS, 1, "after")))
    assert set(blocks(path)) == {"before", "after"}
    assert warning_with(path, "damaged").endswith(f"1, the first at byte {len(first)}")


def test_text_that_starts_with_a_blank_line_is_still_text(save, tmp_path):
    text = TextTrace({7: "app"})
    text.block(MS, 2 * MS, 7, "a")
    assert info(save(b"\n" + text.save(tmp_path / "text").read_bytes()))["format"] == "ftrace-text"
