"""Writes trace.dat files of any layout, from trace-cmd's manual pages and not from our reader."""
import struct
import zlib
from pathlib import Path

PRINT, SWITCH, WAKING = 5, 300, 301
MARKER_IP = 0xc0100000
DATE, CPU_STATS, BUFFER, CLOCK, OFFSET, CPU_COUNT, TIME_SHIFT, TSC2NSEC = 1, 2, 3, 4, 7, 8, 12, 14
STRINGS, HEADERS, BUFFER_TEXT = 15, 16, 22
PADDING, TIME_EXTEND, TIME_STAMP = 29, 30, 31
UNCOUNTED = -1

SWITCH_PRINT = (
    '"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s ==> next_comm=%s next_pid=%d '
    'next_prio=%d", REC->prev_comm, REC->prev_pid, REC->prev_prio, REC->prev_state ? '
    '__print_flags(REC->prev_state, "|", { 1, "S" }, { 2, "D" }) : "R", REC->next_comm, '
    'REC->next_pid, REC->next_prio')


class TraceDat:
    """Add events in time order for each CPU, then save(). Times are in the clock's unit."""

    def __init__(self, threads, *, big_endian=False, long_size=8, page_size=4096, realtime=False,
                 clock="mono"):
        self.names = {0: "swapper", **threads}
        self.order = ">" if big_endian else "<"
        self.long = "Q" if long_size == 8 else "I"
        self.long_size, self.page_size, self.clock = long_size, page_size, clock
        self.options = []
        self.pages = {}  # by buffer and CPU: [time of the page, time of its end, lost, entries]
        self.types = {}
        self.common = [("unsigned short common_type", "H"), ("unsigned char common_flags", "B"),
                       ("unsigned char common_preempt_count", "B"), ("int common_pid", "i")]
        if realtime:
            self.common += [("unsigned short common_migrate_disable", "H"),
                            ("unsigned short common_preempt_lazy_count", "H")]
        self.define(PRINT, "ftrace", "print",
                    [("unsigned long ip", self.long), ("char buf[]", "0s")],
                    '"%ps: %s", (void *)REC->ip, REC->buf')
        self.define(SWITCH, "sched", "sched_switch",
                    [("char prev_comm[16]", "16s"), ("pid_t prev_pid", "i"), ("int prev_prio", "i"),
                     ("long prev_state", self.long.lower()), ("char next_comm[16]", "16s"),
                     ("pid_t next_pid", "i"), ("int next_prio", "i")], SWITCH_PRINT)
        self.define(WAKING, "sched", "sched_waking",
                    [("char comm[16]", "16s"), ("pid_t pid", "i"), ("int prio", "i"),
                     ("int target_cpu", "i")],
                    '"comm=%s pid=%d prio=%d target_cpu=%03d", REC->comm, REC->pid, REC->prio, '
                    'REC->target_cpu')

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def define(self, number, system, name, fields, print_format):
        """fields are pairs of a C declaration and a struct code; they are aligned as in C."""
        layout, text = "", f"name: {name}\nID: {number}\nformat:\n"
        for index, (declaration, code) in enumerate(self.common + fields):
            size = struct.calcsize("<" + code)
            if not code.endswith("s"):
                layout += "x" * (-struct.calcsize("<" + layout) % min(size, self.long_size))
            text += "\n" * (index == len(self.common))
            text += (f"\tfield:{declaration};\toffset:{struct.calcsize('<' + layout)};"
                     f"\tsize:{size};\tsigned:{int(code in 'bhiq')};\n")
            layout += code
        self.types[number] = (system, f"{text}\nprint fmt: {print_format}\n".encode(), layout)

    def record(self, number, tid, *values, tail=b""):
        common = [number, 0, 0, tid] + [0] * (len(self.common) - 4)
        data = self.pack(self.types[number][2], *common, *values) + tail
        return data + bytes(-len(data) % 4)

    def entry(self, kind, delta):
        return self.pack("I", kind << 27 | delta if self.order == ">" else delta << 5 | kind)

    def new_page(self, time, cpu=0, buffer="", lost=0):
        self.pages.setdefault((buffer, cpu), []).append([time, time, lost, b""])

    def add_entry(self, time, entry, cpu=0, buffer=""):
        page = self.pages[buffer, cpu][-1]
        page[1], page[3] = time, page[3] + entry

    def add(self, time, data, cpu=0, buffer=""):
        pages = self.pages.get((buffer, cpu))
        if not pages or len(pages[-1][3]) + len(data) + 40 > self.page_size:
            self.new_page(time, cpu, buffer)
        delta, entry = time - self.pages[buffer, cpu][-1][1], b""
        if delta >> 27:
            entry = self.entry(TIME_EXTEND, delta % 2**27) + self.pack("I", delta >> 27)
            delta = 0
        if len(data) > 112:
            entry += self.entry(0, delta) + self.pack("I", len(data) + 4)
        else:
            entry += self.entry(len(data) // 4, delta)
        self.add_entry(time, entry + data, cpu, buffer)

    def marker(self, time, tid, text, **place):
        data = self.record(PRINT, tid, MARKER_IP, b"", tail=text.encode() + b"\n\0")
        self.add(time, data, **place)

    def switch(self, time, prev, state, following, **place):
        self.add(time, self.record(SWITCH, prev, self.names[prev].encode(), prev, 120,
                                   "RSD".index(state), self.names[following].encode(), following,
                                   120), **place)

    def wake(self, time, waker, tid, **place):
        self.add(time, self.record(WAKING, waker, self.names[tid].encode(), tid, 120, 0), **place)

    def page_bytes(self, time, _, lost, entries):
        commit = len(entries) | bool(lost) << 31 | (lost > 0) << 30
        page = self.pack("Q" + self.long, time, commit) + entries
        return (page + self.pack(self.long, max(lost, 0))).ljust(self.page_size, b"\0")

    def cpu_data(self, buffer, cpu):
        return b"".join(self.page_bytes(*page) for page in self.pages.get((buffer, cpu), []))

    def blob(self, data, size="Q"):
        return self.pack(size, len(data)) + data

    def option(self, number, data):
        return self.pack("H", number) + self.blob(data, "I")

    def formats(self, system):
        texts = [text for owner, text, _ in self.types.values() if owner == system]
        return self.pack("I", len(texts)) + b"".join(map(self.blob, texts))

    def parts(self):
        start = 8 + self.long_size
        header_page = (
            "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
            f"\tfield: local_t commit;\toffset:8;\tsize:{self.long_size};\tsigned:1;\n"
            "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
            f"\tfield: char data;\toffset:{start};\tsize:{self.page_size - start};\tsigned:1;\n")
        names = "".join(f"{tid} {name}\n" for tid, name in self.names.items() if tid)
        systems = sorted({system for system, _, _ in self.types.values()} - {"ftrace"})
        return [
            b"header_page\0" + self.blob(header_page.encode()) + b"header_event\0" + self.blob(b""),
            self.formats("ftrace"),
            self.pack("I", len(systems)) +
            b"".join(system.encode() + b"\0" + self.formats(system) for system in systems),
            self.blob(b"%x t tracing_mark_write\n%x T _etext\n" % (MARKER_IP, MARKER_IP + 64), "I"),
            self.blob(b"", "I"),
            self.blob(names.encode()),
        ]

    def start(self, version):
        return (b"\x17\x08\x44tracing%d\0" % version +
                self.pack("BBI", self.order == ">", self.long_size, self.page_size))

    def cpu_count(self):
        return max((cpu for _, cpu in self.pages), default=0) + 1

    def buffers(self):
        return sorted({""} | {buffer for buffer, _ in self.pages})

    def align(self, offset):
        return offset + -offset % self.page_size

    def v6_headers(self, sizes, hole=0):
        """sizes has the bytes of each buffer and CPU; their data follows in that order."""
        clock = self.blob(f"local [{self.clock}]\n".encode())
        head = self.start(6) + b"".join(self.parts()) + self.pack("I", self.cpu_count())
        head += b"options  \0" + self.option(CLOCK, f"[{self.clock}]\n\0".encode())
        head += b"".join(self.option(*option) for option in self.options)
        instances = [name.encode() + b"\0" for name in self.buffers()[1:]]
        table = len(head) + sum(14 + len(name) for name in instances) + 2
        table_size = 10 + 16 * self.cpu_count() + len(clock)
        for index, name in enumerate(instances, 1):
            head += self.option(BUFFER, self.pack("Q", table + index * table_size) + name)
        head += b"\0\0"
        offset = end = self.align(table + table_size * len(self.buffers()))
        for buffer in self.buffers():
            head += b"flyrecord\0"
            for cpu in range(self.cpu_count()):
                head += self.pack("QQ", offset + hole, sizes[buffer, cpu])
                offset += sizes[buffer, cpu]
            head += clock
        return head.ljust(end, b"\0")

    def save(self, path, version=6, compression="none", hole=0):
        """compression is "none" or "zlib"; hole leaves a gap before the events of version 6."""
        if version == 7:
            Path(path).write_bytes(self.v7(compression))
            return path
        data = {(buffer, cpu): self.cpu_data(buffer, cpu)
                for buffer in self.buffers() for cpu in range(self.cpu_count())}
        with open(path, "wb") as out:
            out.write(self.v6_headers({key: len(value) for key, value in data.items()}, hole))
            out.seek(hole, 1)
            out.write(b"".join(data.values()))
        return path

    def packed(self, data):
        small = zlib.compress(data)
        return self.pack("II", len(small), len(data)) + small

    def section(self, number, data, compression="none"):
        if compression != "none":
            data = self.packed(data)
        return self.pack("HHIQ", number, compression != "none", 0, len(data)) + data

    def v7_buffer(self, buffer, at, compression):
        """Returns the section that starts at offset at, and its option."""
        body, cpus = b"", []
        for cpu in sorted(cpu for name, cpu in self.pages if name == buffer):
            data = self.cpu_data(buffer, cpu)
            body = body.ljust(self.align(at + 16 + len(body)) - at - 16, b"\0")
            offset = at + 16 + len(body)
            if compression != "none":
                step = 2 * self.page_size
                chunks = [self.packed(data[i:i + step]) for i in range(0, len(data), step)]
                body += self.pack("I", len(chunks))
                data = b"".join(chunks)
            cpus.append(self.pack("IQQ", cpu, offset, len(data)))
            body += data
        return (self.pack("HHIQ", BUFFER, compression != "none", 0, len(body)) + body,
                self.option(BUFFER, self.pack("Q", at) + f"{buffer}\0{self.clock}\0".encode() +
                            self.pack("II", self.page_size, len(cpus)) + b"".join(cpus)))

    def v7(self, compression):
        head = self.start(7) + compression.encode() + b"\0" + b"1\0"
        at, body = len(head) + 8, b""
        options = self.option(CPU_COUNT, self.pack("I", self.cpu_count()))
        options += b"".join(self.option(*option) for option in self.options)
        for number, part in enumerate(self.parts(), HEADERS):
            options += self.option(number, self.pack("Q", at + len(body)))
            body += self.section(number, part, compression)
        for buffer in self.buffers():
            section, option = self.v7_buffer(buffer, at + len(body), compression)
            body, options = body + section, options + option
        return (head + self.pack("Q", at + len(body)) + body +
                self.section(0, options + self.option(0, bytes(8))) + self.section(STRINGS, b"x\0"))


class LatencyDat(TraceDat):
    """What "trace-cmd record -p wakeup" saves: the kernel's text in place of records."""

    def __init__(self, text):
        super().__init__({})
        self.text = text

    def v7_buffer(self, buffer, at, compression):
        body = self.text
        if compression != "none":
            chunks = [self.packed(body[i:i + 1000]) for i in range(0, len(body), 1000)]
            body = self.pack("I", len(chunks)) + b"".join(chunks)
        return (self.pack("HHIQ", BUFFER_TEXT, compression != "none", 0, len(body)) + body,
                self.option(BUFFER_TEXT, self.pack("Q", at) + f"\0{self.clock}\0".encode()))

    def file(self, version, compression="none"):
        if version == 7:
            return self.v7(compression)
        return (self.start(6) + b"".join(self.parts()) + self.pack("I", 1) + b"latency  \0" +
                self.text)
