"""Writes perf.data files, from perf's description of the format and not from our reader."""
from typing import NamedTuple

from support.harness import run
from support.synthetic_dat import SWITCH, WAKING, TraceDat

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES, REGISTERS, \
    STACK = (1 << bit for bit in range(14))
IDENTIFIER = 1 << 16
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CALLCHAIN
HARDWARE, SOFTWARE, TRACEPOINT = range(3)
IN_KERNEL, IN_USER = 1, 2
KERNEL_CONTEXT, USER_CONTEXT = 2**64 - 128, 2**64 - 512
KERNEL_TEXT = 0xffffffff80f00000  # no real kernel is there, so none lends its symbols
READ_GROUP_WITH_IDS = 12
MONOTONIC = 1


class Event(NamedTuple):
    id: int
    name: str
    type: int
    config: int
    fields: int
    read_format: int


def padded(data, size=8):
    return data + bytes(size - len(data) % size)


class PerfData:
    """Records go into the file in the order in which they are added."""

    def __init__(self, threads, *, big_endian=False, clock=None, architecture="x86_64"):
        self.kernel = TraceDat(threads, big_endian=big_endian)
        self.pack, self.big_endian, self.clock = self.kernel.pack, big_endian, clock
        self.events, self.records, self.build_ids = [], [], []
        self.period = 1  # that was asked for
        self.features = {4: self.string("6.1.0-test"), 6: self.string(architecture)}

    def event(self, name, kind=SOFTWARE, config=0, fields=USUAL, read_format=0):
        self.events.append(Event(100 + len(self.events), name, kind, config, fields, read_format))
        return self.events[-1]

    def scheduler_events(self):
        self.switches = self.event("sched:sched_switch", TRACEPOINT, SWITCH, USUAL | RAW)
        self.wakes = self.event("sched:sched_waking", TRACEPOINT, WAKING, USUAL | RAW)

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def select(self, event, parts):
        return b"".join(part for field, part in parts if event.fields & field)

    def side_record(self, kind, body, misc=0, ns=0, tid=0, cpu=0):
        event = self.events[0]
        self.records.append(self.record(kind, body + self.select(event, [
            (TID, self.pack("ii", tid, tid)), (TIME, self.pack("Q", ns)),
            (ID, self.pack("Q", event.id)), (STREAM_ID, bytes(8)), (CPU, self.pack("II", cpu, 0)),
            (IDENTIFIER, self.pack("Q", event.id))]), misc))

    def sample(self, event, ns, tid, user=(), kernel=(), period=1, cpu=0, raw=b"", counts=(),
               stack=b""):
        chain = [KERNEL_CONTEXT, *kernel] * bool(kernel) + [USER_CONTEXT, *user] * bool(user)
        raw += bytes(-(len(raw) + 4) % 8)
        ip = [*kernel, *user, 0][0]
        self.records.append(self.record(9, self.select(event, [
            (IDENTIFIER, self.pack("Q", event.id)), (IP, self.pack("Q", ip)),
            (TID, self.pack("ii", tid, tid)), (TIME, self.pack("Q", ns)), (ADDR, bytes(8)),
            (ID, self.pack("Q", event.id)), (STREAM_ID, bytes(8)), (CPU, self.pack("II", cpu, 0)),
            (PERIOD, self.pack("Q", period)),
            (READ, self.pack("Q", len(counts)) +
             b"".join(self.pack("QQ", count, member.id) for member, count in counts)),
            (CALLCHAIN, self.pack(f"Q{len(chain)}Q", len(chain), *chain)),
            (RAW, self.pack("I", len(raw)) + raw), (BRANCHES, self.pack("Q", 2) + bytes(48)),
            (REGISTERS, self.pack("4Q", 2, 0x7ffc0010, 0x7ffc0000, ip)),
            (STACK, self.pack("Q", len(stack)) +
             (stack + self.pack("Q", len(stack))) * bool(stack)),
        ]), IN_KERNEL if kernel else IN_USER))

    def switch(self, ns, prev, state, following, seen_as=None, **options):
        names = self.kernel.names
        raw = self.kernel.record(SWITCH, prev, names[prev].encode(), prev, 120, "RSD".index(state),
                                 names[following].encode(), following, 120)
        self.sample(self.switches, ns, prev if seen_as is None else seen_as, raw=raw, **options)

    def wake(self, ns, waker, tid, **options):
        raw = self.kernel.record(WAKING, waker, self.kernel.names[tid].encode(), tid, 120, 0)
        self.sample(self.wakes, ns, waker, raw=raw, **options)

    def switch_record(self, ns, tid, way, other=None, cpu=0):
        """way is "in", "out" or "preempt". Only a record of a whole CPU has the other thread."""
        body = b"" if other is None else self.pack("ii", other, other)
        self.side_record(14 if other is None else 15, body,
                         {"in": 0, "out": 1 << 13, "preempt": 3 << 13}[way], ns, tid, cpu)

    def comm(self, tid, name, ns=0, is_exec=False):
        self.side_record(3, self.pack("ii", tid, tid) + padded(name.encode()),
                         is_exec << 13, ns, tid)

    def fork(self, ns, parent, child):
        self.side_record(7, self.pack("iiiiQ", child, parent, child, parent, ns), 0, ns, parent)

    def exit(self, ns, tid):
        self.side_record(4, self.pack("iiiiQ", tid, 1, tid, 1, ns), 0, ns, tid)

    def lost(self, ns, count, cpu=0):
        self.side_record(2, self.pack("QQ", self.events[0].id, count), 0, ns, 0, cpu)

    def lost_in_all(self, count):
        self.side_record(13, self.pack("Q", count))

    def mmap(self, pid, start, path, ns=0, cpu=0, inode=0, size=0x10000):
        place = self.pack("iiQQQIIQQII", pid, pid, start, size, 0, 0, 0, inode, 0, 5, 2)
        self.side_record(10, place + padded(str(path).encode()), IN_USER, ns, pid, cpu)

    def map_kernel(self, build_id):
        self.side_record(1, self.pack("iiQQQ", -1, 0, KERNEL_TEXT, 1 << 24, KERNEL_TEXT) +
                         padded(b"[kernel.kallsyms]_text"), IN_KERNEL)
        self.build_id("[kernel.kallsyms]", build_id, IN_KERNEL)

    def build_id(self, path, build_id, mode=IN_USER):
        self.build_ids.append((self.pack("i", -1) + build_id.ljust(20, b"\0") +
                               bytes([len(build_id), 0, 0, 0]) + padded(str(path).encode(), 4),
                               mode | 1 << 15))

    def string(self, text):
        return self.kernel.blob(padded(text.encode(), 64), "I")

    def attr(self, event):
        bits = [18] + [25] * (self.clock is not None)  # sample_id_all, use_clockid
        flags = sum(1 << (63 - bit if self.big_endian else bit) for bit in bits)
        return self.pack("IIQQQQQ24xQQIi32x", event.type, 128, event.config, self.period,
                         event.fields, event.read_format, flags, 0, 0b111 << 6, 0, self.clock or 0)

    def event_names(self):
        return self.pack("II", len(self.events), 128) + b"".join(
            self.attr(event) + self.pack("I", 1) + self.string(event.name) +
            self.pack("Q", event.id) for event in self.events)

    def tracing_data(self):
        headers, ftrace, systems, _, printk, _ = self.kernel.parts()
        return (b"\x17\x08\x44tracing0.6\0" + self.pack("BBI", self.big_endian, 8, 4096) + headers +
                ftrace + systems + bytes(4) + printk + bytes(8))

    def has_tracepoints(self):
        return any(event.type == TRACEPOINT for event in self.events)

    def data(self, compressed):
        """compressed is the type of such records. They are cut anywhere, with others between."""
        plain = b"".join(self.records)
        if not compressed:
            return plain + self.record(68)
        packed = run("zstd", "-c", "-B1024", input=plain, text=False).stdout
        pieces = [packed[at:at + 100] for at in range(0, len(packed), 100)]
        return b"".join(self.record(compressed, piece if compressed == 81 else
                                    self.pack("Q", len(piece)) + padded(piece)) + self.record(68)
                        for piece in pieces)

    def magic(self):
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))

    def file(self, compressed=0):
        features = {**self.features, 12: self.event_names(),
                    2: b"".join(self.record(0, *entry) for entry in self.build_ids)}
        if self.has_tracepoints():
            features[1] = self.tracing_data()
        ids = b"".join(self.pack("Q", event.id) for event in self.events)
        attrs = b"".join(self.attr(event) + self.pack("QQ", 104 + 8 * index, 8)
                         for index, event in enumerate(self.events))
        data, start = self.data(compressed), 104 + len(ids) + len(attrs)
        bits, table, sections = sum(1 << number for number in features), b"", b""
        for _, section in sorted(features.items()):
            table += self.pack("QQ", start + len(data) + 16 * len(features) + len(sections),
                               len(section))
            sections += section
        header = self.pack("12Q", 104, 144, 104 + len(ids), len(attrs), start, len(data), 0, 0,
                           *(bits >> 64 * word & 2**64 - 1 for word in range(4)))
        return self.magic() + header + ids + attrs + data + table + sections

    def pipe(self, compressed=0):
        head = [self.record(64, self.attr(event) + self.pack("Q", event.id))
                for event in self.events]
        head += [self.record(80, self.pack("Q", number) + section)
                 for number, section in {**self.features, 12: self.event_names()}.items()]
        head += [self.record(67, *entry) for entry in self.build_ids]
        if self.has_tracepoints():
            formats = padded(self.tracing_data())
            head.append(self.record(66, self.pack("II", len(formats), 0)) + formats)
        return self.magic() + self.pack("Q", 16) + b"".join(head) + self.data(compressed)


MS = 1_000_000
START = 100_000 * MS
CODE = 0x400000


def small_recording(**options):
    """A bit of everything. Thread 50 runs for 3 ms, sleeps for 2, and waits 1 for the CPU."""
    data = PerfData({50: "game", 51: "loader"}, **options)
    clock = data.event("cpu-clock", fields=USUAL | REGISTERS | STACK)
    faults = data.event("page-faults", config=2)
    data.scheduler_events()
    data.map_kernel(b"kernel")
    data.comm(50, "game")
    data.mmap(50, CODE, "game")
    data.fork(START - MS, 50, 51)
    data.switch(START, 0, "R", 50)
    for ns in START + MS, START + 2 * MS:
        data.sample(clock, ns, 50, [CODE + 0x10, CODE + 0x21], period=MS, stack=bytes(64))
    data.sample(faults, START + 2 * MS + 1, 50, [CODE + 0x30], period=7)
    data.switch(START + 3 * MS, 50, "S", 51, user=[CODE + 0x40], kernel=[KERNEL_TEXT + 0x110])
    data.switch_record(START + 3 * MS + 1, 50, "out", 51)
    data.switch_record(START + 3 * MS + 2, 51, "in", 50)
    data.wake(START + 5 * MS, 51, 50)
    data.exit(START + 6 * MS - 1, 51)
    data.switch(START + 6 * MS, 51, "S", 50)
    return data


SCRIPT = """\
# ========
# os release : 6.1.0-test
# arch : x86_64
# cmdline : /usr/bin/perf record -g -k mono ./game
# event : name = cycles:P, , id = { 7 }, size = 128, use_clockid = 1, clockid = 1
# ========
#
         swapper     0 [000]   100.000000: sched:sched_switch: prev_comm=swapper/0 prev_pid=0 \
prev_prio=120 prev_state=R ==> next_comm=game next_pid=50 next_prio=120
game 49/50 [000]   100.001000:    3000000 cycles:P:
\t            115a mix+0x21 (inlined)
\t            115a compute+0x21 (/opt/my games (old)/game)
\t           27249 __libc_start_call_main+0x79 (/usr/lib/libc.so.6)

game 49/50 [000]   100.002000:    3000000 cycles:P:
\tffffffff816d5941 clear_page+0x1f1 ([kernel.kallsyms])
\t            1200 std::vector<int, std::allocator<int> >::resize+0x8 (/opt/my games (old)/game)
  stl_vector.h:1011
\t               0 [unknown] ([unknown])

game 49/50 [000]   100.002500:          7 page-faults:u:      555ab8ac0151 grow+0x18 (/opt/game)
game 49/50 [000]   100.003000: sched:sched_switch: game:50 [120] S ==> Web Content 2:51 [120]
\tffffffff823e9675 __schedule+0x6e5 ([kernel.kallsyms])
\tffffffff823e9f69 do_nanosleep+0x39 ([kernel.kallsyms])
\t            1300 nap+0x10 (/opt/my games (old)/game)

game 49/50 [000]   100.003001: PERF_RECORD_SWITCH_CPU_WIDE OUT          next pid/tid:    51/51
   Web Content 2 51/51 [000]   100.005000: sched:sched_waking: comm=game pid=50 prio=120 \
target_cpu=000
   Web Content 2 51/51 [000]   100.005500: PERF_RECORD_FORK(52:52):(51:51)
             :-1 -1/-1 [000]   100.006000: sched:sched_switch: Web Content 2:51 [120] X ==> \
game:50 [120]
game 49/50 [000]   100.007000:    3000000 cycles:P:
\t            115a compute+0x21 (/opt/my games (old)/game)
"""
