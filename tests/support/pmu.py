"""Real CPUs for the mock PMU, tests/programs/fake_pmu.c.

The generic events are as in Linux 6.12's arch/x86/events and drivers/perf, and the native ones as
in its tools/perf/pmu-events. Each native event is the sum of the things that it counts.
"""
import functools
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

from support.harness import need, run
from support.programs import PROGRAMS, shared_folder

# What happens in one step on the first kind of core. No sum of some is another, or twice another.
STEP = {"Ir": 100003, "cycles": 70001, "Dr": 30011, "Dw": 20011, "I1mr": 1009, "D1mr": 3001,
        "D1mw": 701, "DLmr": 211, "DLmw": 47, "Bm": 503, "other": 9001}
# The second kind has this many times as much of everything.
SECOND_KIND = 3

# The type and the config of each generic event.
GENERIC = {"cycles": (0, 0), "Ir": (0, 1), "cache-misses": (0, 3), "Bm": (0, 5), "Dr": (3, 0),
           "Dw": (3, 0x100), "I1mr": (3, 0x10001), "D1mr": (3, 0x10000), "D1mw": (3, 0x10100),
           "DLmr": (3, 0x10002), "DLmw": (3, 0x10102)}


class Core(NamedTuple):
    name: str
    counters: int
    generic: dict
    native: dict
    fixed: tuple = ()
    model: str = ""  # caps/pmu_name
    listed: dict = {}
    type: int = 4
    takes_type_in_config: bool = True
    needs_no_guest: bool = False


class Cpu(NamedTuple):
    cores: list
    cpuinfo: str = ""


# An offcore event is its code and, here above bit 32, the request that the kernel selects for it.
READS, WRITES = 1 << 32, 2 << 32
INTEL_GENERIC = {"cycles": 0x3c, "Ir": 0xc0, "cache-misses": 0x412e, "Bm": 0xc5, "Dr": 0x81d0,
                 "Dw": 0x82d0, "DLmr": 0x1b7 | READS, "DLmw": 0x1b7 | WRITES}
INTEL_NATIVE = {0x3c: "cycles", 0xc0: "Ir", 0x412e: "DLmr DLmw other", 0xc5: "Bm", 0x81d0: "Dr",
                0x82d0: "Dw", 0x1b7 | READS: "DLmr", 0x1b7 | WRITES: "DLmw"}
BIG_NATIVE = {**INTEL_NATIVE, 0x151: "D1mr D1mw", 0xe124: "D1mr", 0xe224: "D1mw", 0xe424: "I1mr"}


def intel(name, model, counters, generic, native, **more):
    return Core(name, counters, {**INTEL_GENERIC, **generic}, {**INTEL_NATIVE, **native},
                ("Ir", "cycles"), model, **more)


def skylake(model="skylake", counters=4, code=0x283):
    return intel("cpu", model, counters, {"D1mr": 0x151, "I1mr": code},
                 {**BIG_NATIVE, code: "I1mr"})


def golden_cove(name, model, native=BIG_NATIVE):
    return intel(name, model, 8,
                 {"D1mr": 0xe124, "I1mr": 0xe424, "DLmr": 0x12a | READS, "DLmw": 0x12a | WRITES},
                 {**native, 0x12a | READS: "DLmr", 0x12a | WRITES: "DLmw"})


def atom(model, native={}, name="cpu_atom", counters=6):
    return intel(name, model, counters, {"I1mr": 0x280}, {0x280: "I1mr", **native},
                 type=4 if name == "cpu" else 10)


def zen(family, model, native):
    generic = {"cycles": 0x76, "Ir": 0xc0, "cache-misses": 0x964, "Bm": 0xc3, "Dr": 0x40,
               "I1mr": 0x81, "D1mr": 0xc860}
    common = {0x76: "cycles", 0xc0: "Ir", 0x964: "DLmr DLmw other", 0xc3: "Bm", 0x40: "Dr Dw",
              0xc860: "D1mr D1mw"}
    return Cpu([Core("cpu", 6, generic, {**common, **native})],
               f"processor\t: 0\nvendor_id\t: AuthenticAMD\ncpu family\t: {family}\n"
               f"model\t\t: {model}\nmodel name\t: AMD Ryzen\n")


ZEN_NATIVE = {0xa060: "D1mr", 0x4060: "D1mw", 0x1060: "I1mr", 0x129: "Dr", 0x229: "Dw"}

ARM_LISTED = {"l1i_cache_refill": 0x1, "l1d_cache_refill": 0x3, "l1d_cache": 0x4,
              "inst_retired": 0x8, "br_mis_pred": 0x10, "cpu_cycles": 0x11,
              "l2d_cache_refill": 0x17}
ARM_GENERIC = {"cycles": 0x11, "Ir": 0x8, "cache-misses": 0x3, "Bm": 0x10, "Dr": 0x4, "I1mr": 0x1,
               "D1mr": 0x3}
ARM_NATIVE = {0x1: "I1mr", 0x3: "D1mr D1mw", 0x4: "Dr Dw", 0x8: "Ir", 0x10: "Bm", 0x11: "cycles",
              0x17: "DLmr DLmw"}
ARM_SPLIT = {0x40: "Dr", 0x41: "Dw", 0x42: "D1mr", 0x43: "D1mw"}


def arm(name, generic={}, native={}, listed={}):
    return Core(name, 6, {**ARM_GENERIC, **generic}, {**ARM_NATIVE, **native}, ("cycles",),
                listed={**ARM_LISTED, **listed}, type=8)


def arm_with_l3(name, native):
    return arm(name, {"DLmr": 0x37}, {0x17: "DLmr DLmw other", 0x37: "DLmr", **native},
               {"ll_cache_miss_rd": 0x37})


A53 = arm("armv8_cortex_a53")
A72 = arm("armv8_cortex_a72", {"Dw": 0x41, "D1mw": 0x43}, {**ARM_SPLIT, 0x52: "DLmr", 0x53: "DLmw"})


def on_linux_6_1(*cores):
    return Cpu([core._replace(type=8 + n, takes_type_in_config=False)
                for n, core in enumerate(cores)])


def apple(name):
    return Core(name, 8, {"cycles": 0x2, "Ir": 0x8c}, {0x2: "cycles", 0x8c: "Ir"},
                ("Ir", "cycles"), listed={"cycles": 0x2, "instructions": 0x8c}, needs_no_guest=True)


CPUS = {
    "none": Cpu([]),
    "ivy bridge": Cpu([intel("cpu", "ivybridge", 4, {"D1mr": 0x151, "D1mw": 0x851, "I1mr": 0x280},
                             {0x151: "D1mr D1mw", 0x851: "other", 0x280: "I1mr", 0x324: "D1mr",
                              0xc24: "D1mw"})]),
    "haswell": Cpu([skylake("haswell", 8, 0x280)]),
    "skylake": Cpu([skylake()]),
    "sapphire rapids": Cpu([golden_cove("cpu", "sapphire_rapids")]),
    "goldmont": Cpu([atom("goldmont", {0x8d1: "D1mr"}, "cpu", 4)]),
    "tremont": Cpu([atom("Tremont", {0x8d1: "D1mr"}, "cpu", 4)]),
    "alder lake": Cpu([golden_cove("cpu_core", "alderlake_hybrid"), atom("alderlake_hybrid")]),
    "meteor lake": Cpu([golden_cove("cpu_core", "meteorlake_hybrid"),
                        atom("meteorlake_hybrid", {0x40d1: "D1mr"}, counters=8)]),
    "a later intel": Cpu([golden_cove("cpu", "unheard_of", {**BIG_NATIVE, 0xe224: "other"})]),
    "zen 1": zen(23, 8, {**ZEN_NATIVE, 0x81: "I1mr"}),
    "zen 2": zen(23, 113, {**ZEN_NATIVE, 0x81: "I1mr", 0x5843: "DLmr DLmw"}),
    "zen 3": zen(25, 33, {**ZEN_NATIVE, 0x5c43: "DLmr DLmw"}),
    "zen 5": zen(26, 68, {**ZEN_NATIVE, 0x5c43: "DLmr DLmw"}),
    "a later zen": zen(27, 1, {0x5c43: "other", 0xa060: "other"}),
    "raspberry pi 3": Cpu([A53]),
    "raspberry pi 4": Cpu([A72]),
    "raspberry pi 5": Cpu([arm_with_l3("armv8_cortex_a76", ARM_SPLIT)]),
    "an arm server": Cpu([arm_with_l3("armv8_pmuv3_0", {})]),
    "big.LITTLE": on_linux_6_1(A72, A53),
    "apple m1": on_linux_6_1(apple("apple_firestorm_pmu"), apple("apple_icestorm_pmu")),
}


def need_perf_events():
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    need(paranoid <= 2 or os.geteuid() == 0, "perf events are not allowed")


@functools.cache
def library():
    path = Path(shared_folder().name) / "fake_pmu.so"
    run("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-ftls-model=initial-exec",
        PROGRAMS / "fake_pmu.c", "-o", path)
    return path


def sysfs_files(cpu, number, core):
    yield "type", core.type
    if len(cpu.cores) > 1 or core.name != "cpu":
        yield "cpus", number
    if core.model:
        yield "caps/pmu_name", core.model
    for name, code in core.listed.items():
        yield f"events/{name}", f"event={code:#06x}"


def table(number, core, step, busy):
    yield (f"kind {core.type} {core.counters} {busy} {core.takes_type_in_config:d} "
           f"{core.needs_no_guest:d}")
    for (kind, config), code in [*((GENERIC[name], code) for name, code in core.generic.items()),
                                 *(((core.type, code), code) for code in core.native)]:
        counts = core.native.get(code, "")
        yield (f"event {number} {kind} {config} {sum(step[name] for name in counts.split())} "
               f"{counts in core.fixed:d}")


def fake_pmu(cpu, rdpmc=False, busy=(0, 0), step_on_read=None):
    """The environment for one of CPUS, or for a Cpu. It has no description of its caches.

    busy is how many counters of each kind of core something else holds. step_on_read is what every
    core counts from one reading to the next, for a program that knows nothing of the mock.
    """
    cpu = CPUS[cpu] if isinstance(cpu, str) else cpu
    files, lines = {"proc/cpuinfo": cpu.cpuinfo}, []
    for number, core in enumerate(cpu.cores):
        step = step_on_read or {name: count * SECOND_KIND ** number for name, count in STEP.items()}
        lines += table(number, core, step, busy[number])
        files.update((f"sys/bus/event_source/devices/{core.name}/{name}", text)
                     for name, text in sysfs_files(cpu, number, core))
    root = Path(tempfile.mkdtemp(dir=shared_folder().name))
    root.chmod(0o755)
    for name, text in {**files, "events": "\n".join(lines)}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return {"LD_PRELOAD": str(library()), "FAKE_PMU": str(root),
            **({"FAKE_PMU_RDPMC": "1"} if rdpmc else {}),
            **({"FAKE_PMU_STEP_ON_READ": "1"} if step_on_read else {})}
