"""Generates Perfetto traces. A message is a dictionary by field number, and a list repeats."""
import struct
import zlib

from support.harness import need_program, run
from support.synthetic import MS, START, US
from support.synthetic_tmk import varints

REALTIME, MONOTONIC, MONOTONIC_RAW, BOOTTIME, INCREMENTAL = 1, 3, 5, 6, 64
BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
CLEARED, NEEDS_STATE = 1, 2
RUNNABLE, SLEEPING, UNINTERRUPTIBLE = 0, 1, 2


class Fixed64(int):
    pass


def varint(number):
    return varints(number & 2**64 - 1)


def field(number, value):
    if isinstance(value, list):
        return b"".join(field(number, each) for each in value)
    if isinstance(value, (float, Fixed64)):
        return varint(number << 3 | 1) + struct.pack("<d" if isinstance(value, float) else "<Q",
                                                     value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = encode(value) if isinstance(value, dict) else value
    data = data.encode() if isinstance(data, str) else data
    return varint(number << 3 | 2) + varint(len(data)) + data


def encode(message):
    return b"".join(field(number, value) for number, value in message.items() if value is not None)


def trace(*packets):
    """Each is on sequence 1 unless it says otherwise."""
    return field(1, [{10: 1, **packet} for packet in packets])


def deflated(data):
    return field(1, {50: zlib.compress(data)})


def zstd_packed(data):
    return field(1, {133: run(need_program("zstd"), input=data, text=False).stdout})


def system_info(release="6.1.0"):
    return {45: {1: {1: "Linux", 3: release, 4: "aarch64"}}}


def process_tree(processes, threads, ns=START):
    """Names by pid, and a name and a pid by tid."""
    return {8: ns, 2: {1: [{1: pid, 3: name} for pid, name in processes.items()],
                       2: [{1: tid, 2: name, 3: pid} for tid, (name, pid) in threads.items()]}}


def snapshot(times, primary=None):
    return {6: {1: [{1: clock, 2: ns} for clock, ns in times.items()], 2: primary}}


def thread_track(uuid, pid, tid, name=None):
    return {60: {1: uuid, 4: {1: pid, 2: tid, 5: name}}}


def process_track(uuid, pid, name):
    return {60: {1: uuid, 3: {1: pid, 6: name}}}


def track(uuid, name, parent=None, counter=None):
    return {60: {1: uuid, 2: name, 5: parent, 8: counter}}


def event(ns, kind, uuid=None, name=None, fields={}, packet={}):
    return {8: ns, 11: {9: kind, 11: uuid, 23: name, **fields}, **packet}


def slice_of(start_ns, end_ns, uuid, name, fields={}):
    return [event(start_ns, BEGIN, uuid, name, fields), event(end_ns, END, uuid)]


def interned(*texts):
    return [{1: iid, 2: text} for iid, text in enumerate(texts, 1)]


def kernel_event(ns, tid, number, fields):
    return {1: ns, 2: tid, number: fields}


def marker(ns, tid, text):
    return kernel_event(ns, tid, 3, {2: text + "\n"})


def switch(ns, prev, state, following):
    return kernel_event(ns, prev, 4, {1: f"t{prev}", 2: prev, 3: 120, 4: state,
                                      5: f"t{following}", 6: following, 7: 120})


def packed(numbers):
    return b"".join(map(varint, numbers))


def deltas(rows):
    times = [row[0] for row in rows]
    return packed(time - before for time, before in zip(times, [0, *times]))


def compact(switches, wakings=()):
    """Switches are (ns, state, next tid), and wakings (ns, tid, common flags)."""
    tids = sorted({tid for _, _, tid in switches} | {tid for _, tid, _ in wakings})
    return {5: [f"t{tid}" for tid in tids],
            1: deltas(switches), 2: packed(state for _, state, _ in switches),
            3: packed(tid for _, _, tid in switches), 4: packed(120 for _ in switches),
            6: packed(tids.index(tid) for _, _, tid in switches),
            7: deltas(wakings), 8: packed(tid for _, tid, _ in wakings),
            9: packed(0 for _ in wakings), 10: packed(120 for _ in wakings),
            11: packed(tids.index(tid) for _, tid, _ in wakings),
            12: packed(flags for _, _, flags in wakings)}


def bundle(cpu, events=(), sched=None, fields={}):
    return {10: 2, 1: {1: cpu, 2: list(events), 4: sched, **fields}}


def surface_frame(cookie, token, pid, start_ns, end_ns, jank=1, layer="main"):
    """What was expected of it, in 16 ms, and what happened."""
    def frame(number, cookie, end_ns, more):
        return [{8: start_ns, 76: {number: {1: cookie, 2: token, 3: token + 1, 4: pid, 5: layer,
                                            **more}}},
                {8: end_ns, 76: {5: {1: cookie}}}]
    return frame(3, cookie, start_ns + 16 * MS, {}) + frame(4, cookie + 1, end_ns, {9: jank})


def system_packets(frames=12, slow=7):
    """Thread 10 draws a frame every 50 ms. In the slow one it waits 30 ms for thread 20."""
    packets = [snapshot({BOOTTIME: START, MONOTONIC: START - 400 * MS}, BOOTTIME), system_info(),
               process_tree({10: "app", 20: "server"}, {11: ("t11", 10)}),
               bundle(0, sched=compact([(START - MS, SLEEPING, 0)])),
               bundle(1, sched=compact([(START - MS, SLEEPING, 0)]))]
    for index in range(frames):
        start = START + index * 50 * MS
        wait = (30 if index == slow else 1) * MS
        end = start + wait + 4 * MS
        packets += [
            bundle(1, [marker(start + 2 * MS + US, 20, "B|20|query"),
                       marker(start + 2 * MS + wait - 2 * US, 20, "E|20")],
                   compact([(start + 2 * MS, RUNNABLE, 20), (start + 3 * MS + wait, SLEEPING, 0)],
                           [(start + 2 * MS + wait - US, 10, 0)])),
            bundle(0, [marker(start + MS, 10, "B|10|draw"), marker(end - MS, 10, "E|10"),
                       marker(end - MS + US, 10, f"C|10|sprites|{index}")],
                   compact([(start, RUNNABLE, 10), (start + 2 * MS, SLEEPING, 0),
                            (start + 2 * MS + wait, RUNNABLE, 10), (end, SLEEPING, 0)],
                           [(start - US, 10, 0x08), (start + 2 * MS - US, 20, 0)])),
            *surface_frame(2 * index, 500 + index, 10, start, end, 64 if index == slow else 1)]
    return packets


def sdk_packets():
    """As the SDK writes: interned names, a default track, and microseconds since the last event."""
    def on_sequence(*packets):
        return [{10: 3, 13: NEEDS_STATE, **packet} for packet in packets]

    def restart(mono_ns, *names):
        clocks = [{1: MONOTONIC, 2: mono_ns}, {1: INCREMENTAL, 2: mono_ns // US, 3: 1, 4: US}]
        return {10: 3, 13: CLEARED, 6: {1: clocks}, 12: {2: interned(*names)},
                59: {58: INCREMENTAL, 11: {11: 31}}}

    return [
        snapshot({BOOTTIME: START, MONOTONIC: START - 400 * MS}, BOOTTIME),
        restart(700 * MS, "update", "physics"),
        process_track(30, 30, "game"), thread_track(31, 30, 31, "simulation thread"),
        track(32, "requests", 30), track(33, "bytes", 30, {4: 1024, 5: 1}),
        *on_sequence(
            event(1000, BEGIN, fields={10: 1, 47: Fixed64(7)}),
            event(500, BEGIN, fields={10: 2, 4: [{10: "bodies", 4: 12}]}),
            event(2000, END),
            event(100, BEGIN, 32, "load", {48: Fixed64(7)}),
            event(100, BEGIN, 32, "parse"),
            event(300, END, 32),
            event(0, COUNTER, 33, fields={30: 2}),
            event(1000, END, fields={31: [33], 12: [3]})),
        restart(800 * MS, "saved"),
        *on_sequence(event(10, INSTANT, fields={10: 1}), event(90, END, 32)),
    ]


def legacy_packets():
    """As Chrome wrote before there were tracks, with the phases of its JSON."""
    def legacy(delta_us, phase, name, more={}, fields={}):
        return {11: {1: delta_us, 23: name, 22: "cat", 6: {2: ord(phase), **more}, **fields}}

    return [
        {13: CLEARED, 44: {1: 5, 2: 6, 5: "renderer", 6: 1000}},
        legacy(1, "X", "whole", {3: 20}), legacy(1, "B", "inner"), legacy(5, "E", None),
        legacy(1, "b", "fetch", {6: 1}), legacy(1, "b", "fetch", {6: 2}),
        legacy(1, "e", "fetch", {6: 1}), legacy(90, "e", "fetch", {6: 2}),
        legacy(1, "I", "elsewhere", {19: 8}),
        legacy(1, "C", "heap", fields={4: [{10: "used", 4: 3}, {10: "free", 5: 0.5}]})]


def sample_packets(timebase={2: 100}):
    """Three samples in solve() and one in the kernel, all called from main()."""
    stacks = {5: interned("main", "_ZN7physics5solveEi", "clear_page"),
              17: interned("system", "libgame.so", "kernel"),
              19: [{1: 1, 7: [1, 2]}, {1: 2, 7: [3]}],
              6: [{1: 1, 2: 1, 3: 1, 4: 16}, {1: 2, 2: 2, 3: 1, 4: 32}, {1: 3, 2: 3, 3: 2, 4: 48}],
              7: [{1: 1, 2: [1, 2]}, {1: 2, 2: [1, 3]}]}
    return [{10: 4, 13: CLEARED, 12: stacks, 59: {12: {1: timebase}}},
            *({10: 4, 13: NEEDS_STATE, 8: START + i * 10 * MS, 66: {1: 2, 2: 40, 3: 41, 4: stack}}
              for i, stack in enumerate([1, 1, 2, 1]))]


def gpu_packets():
    """A job of the kernel's scheduler, a render stage, and counters."""
    job = {1: "gfx", 4: "card0", 5: 9, 6: 1}
    return [bundle(3, [kernel_event(START, 50, 593, job), kernel_event(START + MS, 51, 594, job),
                       kernel_event(START + 4 * MS, 0, 592, {1: 9, 2: 1}),
                       kernel_event(START + 5 * MS, 0, 332, {1: 0, 2: 700_000})]),
            {10: 5, 13: CLEARED, 12: {23: {1: 8, 2: 50}, 24: interned("queue 0", "binning")}},
            {10: 5, 8: START + MS, 53: {1: 1, 2: 2 * MS, 5: 8, 13: 1, 14: 2}},
            {10: 5, 8: START, 52: {1: {1: {1: 4, 2: "fragments"}}, 2: {1: 4, 2: 900}}}]


def generic_packets():
    """Events that Perfetto has no number for, in its older form and its newer."""
    older = {1: "my_event", 2: [{1: "what", 3: "a b"}, {1: "delta", 4: -3}, {1: "size", 5: 9}]}
    described = {1: 65536, 3: "mine",
                 2: {1: "described", 2: [{1: "label", 3: 1, 5: 9}, {1: "count", 3: 2, 5: 3}]}}
    return [bundle(4, [kernel_event(START, 60, 327, older),
                       kernel_event(START + MS, 60, 65536, {1: "x", 2: -7})],
                   fields={11: described})]


def overflow_packets():
    """A full buffer, CPUs that start late or have a gap, and counters of one name."""
    return [{35: {1: {3: 1, 18: 1}}}, *surface_frame(1, 9, 10, START, START + MS, layer="a.b/c"),
            bundle(0, [switch(START, 0, RUNNABLE, 7)], fields={10: START - MS}),
            bundle(1, [switch(START + MS, 0, RUNNABLE, 8)], fields={3: 1}),
            {**bundle(0, [switch(START + 2 * MS, 7, SLEEPING, 0)]), 42: 1},
            track(1, "queue", counter={}), track(2, "queue", 1, {}),
            event(START, COUNTER, 1, fields={30: 1}),
            event(START + MS, COUNTER, 2, fields={30: 2}, packet={42: 1})]


def write_long_trace(path, rounds, pack=bytes):
    """Each round is 10 ms and 10,000 events: four CPUs' switches, wake-ups and markers, and a
    thread's track events. Only the readings of clocks differ, so it is written quickly."""
    def cpu_events(cpu):
        starts, tid = range(0, 10 * MS, 25 * US), 100 + cpu
        return encode(bundle(
            cpu, [marker(ns + US * edge, tid, ["", f"B|{tid}|work", f"E|{tid}"][edge])
                  for ns in starts for edge in (1, 2)],
            compact([each for ns in starts for each in [(ns, 0, tid), (ns + 9 * US, SLEEPING, 0)]],
                    [(ns + 20 * US, tid, 0x08) for ns in starts]))[1])

    cpus = [cpu_events(cpu) for cpu in range(4)]
    slices = trace(*[event(5, BEGIN, fields={10: 1}), event(5, END)] * 1000)
    with open(path, "wb") as out:
        out.write(trace(system_info(), thread_track(1, 7, 7, "game")))
        for ns in range(START, START + rounds * 10 * MS, 10 * MS):
            clocks = [{1: BOOTTIME, 2: ns}, {1: INCREMENTAL, 2: 0, 3: 1, 4: US}]
            out.write(pack(trace(*({10: 2, 1: cpu + encode({5: 2, 6: 0, 7: ns})} for cpu in cpus),
                                 {13: CLEARED, 6: {1: clocks}, 12: {2: interned("step")},
                                  59: {58: INCREMENTAL, 11: {11: 1}}}) + slices))
    return path


def write_requests(path, count):
    """Each has a track of its own, as has a slow one that lasts for the second half. A request's
    uuid is its time, and all have varints of one length, so it is written quickly."""
    first = 2**35
    pieces = trace(track(first, None, 1), *slice_of(first, first, first, "request")).split(
        varint(first))
    with open(path, "wb") as out:
        out.write(trace(process_track(1, 5, "server")))
        for index in range(count):
            if index == count // 2:
                out.write(trace(track(2, None, 1), event(first + index, BEGIN, 2, "slow")))
            out.write(varint(first + index).join(pieces))
        out.write(trace(event(first + count, END, 2)))
    return path
