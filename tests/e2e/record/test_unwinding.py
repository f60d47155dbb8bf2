"""The frames of samples: every kind of code gets its names, and bad input harms nothing."""
import os
import platform
import random
import re
import signal
import struct
import subprocess

import pytest

from support.harness import need, need_program, run, tracemark
from support.processes import finish, wait_until
from support.programs import PROGRAMS, compile_program, frame, program
from support.record import record, start_recorder
from support.stacks import samples, waits

SOURCE = PROGRAMS / "sampled.c"
ENOUGH = 20  # of the 60 that each scenario takes

PLUGIN = """
__attribute__((noipa)) static void hidden(void (*call)(void)) { call(); __asm__ volatile(""); }
void run(void (*call)(void)) { hidden(call); __asm__ volatile(""); }
"""


def build_plugin(folder, name="plugin.so", source=PLUGIN, *flags):
    (folder / "plugin.c").write_text(source)
    run("cc", "-O2", "-g", "-shared", "-fPIC", *flags, folder / "plugin.c", "-o", folder / name)
    return folder / name


def plugin_frames(folder, *command):
    return recorded_plugin_frames(record(folder, [], *command)[0])


def recorded_plugin_frames(path):
    """What the last sample in the plugin has between the program's two functions."""
    stack = samples(path, "compute", "call_back", "plugin", "main")[-1]
    return stack.frames[stack.functions.index("call_back") + 1:stack.functions.index("plugin")]


@pytest.mark.parametrize("flags", [["-O2", "-fomit-frame-pointer"], ["-O0"], ["-O2", "-no-pie"],
                                   ["-O2", "-fno-asynchronous-unwind-tables"]], ids=str)
def test_a_leaf_has_its_line_and_each_caller_the_line_of_its_call(tmp_path, flags):
    path, _ = record(tmp_path, [], compile_program(SOURCE, tmp_path, *flags), "work")
    expected = [frame("mix", SOURCE, "the hot line"), frame("compute", SOURCE, "/* in compute */"),
                frame("work", SOURCE, "compute(60); /* in work"),
                frame("alone", SOURCE, "in alone")]
    exact = [stack for stack in samples(path) if stack.frames[:4] == expected]
    assert len(exact) >= ENOUGH and all(stack.functions[-1] == "_start" for stack in exact)
    [wait] = waits(path, "do_nanosleep", "nap", "alone", "main")
    assert frame("work", SOURCE, "nap(30)") in wait.frames


def test_stacks_pass_through_signals_libc_the_vdso_and_the_kernel(tmp_path):
    path, _ = record(tmp_path, [], program("sampled"), "detours")
    for inner in "on_signal", "by_value", "read_clock":
        assert len(samples(path, inner, "detours", "main")) >= ENOUGH, inner
    assert any("[vdso]" in stack.frames[0] for stack in samples(path, "read_clock", "main"))
    faults = samples(path, "handle_mm_fault", "touch_pages", "main")
    assert any(frame("touch_pages", SOURCE, "the first touch") in stack.frames for stack in faults)


def test_the_wait_for_a_spawned_child_has_the_programs_line(tmp_path):
    """glibc's clone() and clone3() have no unwind table where they wait."""
    path, _ = record(tmp_path, [], program("sampled"), "spawn")
    cloning = [wait for wait in waits(path, "kernel_clone") if wait.thread == "sampled"]
    assert cloning and all(frame("spawn", SOURCE, "/* in spawn */") in wait.frames
                           for wait in cloning)


def test_cpp_names_are_demangled_also_when_inlined(tmp_path):
    (tmp_path / "plugin.cc").write_text("""
        namespace game {
        template <int N> struct World {
            [[gnu::always_inline]] void step(void (*call)()) { call(); asm volatile(""); }
            [[gnu::noipa]] void update(void (*call)()) { step(call); }
        };
        }
        extern "C" void run(void (*call)()) { game::World<3>().update(call); asm volatile(""); }""")
    run(need_program("g++"), "-O2", "-g", "-shared", "-fPIC", "plugin.cc", "-o", "plugin.so",
        cwd=tmp_path)
    frames = plugin_frames(tmp_path, program("sampled"), "plugin", tmp_path / "plugin.so")
    assert [each.split()[0] for each in frames] == \
        ["game::World<3>::step", "game::World<3>::update", "run"]


def test_a_name_keeps_its_dots_and_loses_the_suffix_of_a_clone(tmp_path):
    source = 'static void hidden(void (*)(void)) __asm__("main.worker.func1.isra.0");' + PLUGIN
    plugin = build_plugin(tmp_path, "plugin.so", source, "-g0")
    assert plugin_frames(tmp_path, program("sampled"), "plugin", plugin)[0] == \
        "main.worker.func1 (plugin.so)"


@pytest.mark.parametrize("symbol", ["_RNvNtCs5FxD4tM6viY_4game5world4step",
                                    "_ZN4game5world4step17h0123456789abcdefE"])
def test_rust_names_are_demangled(tmp_path, symbol):
    source = f'static void hidden(void (*)(void)) __asm__("{symbol}");' + PLUGIN
    plugin = build_plugin(tmp_path, "plugin.so", source, "-g0")
    assert plugin_frames(tmp_path, program("sampled"), "plugin", plugin)[0] == \
        "game::world::step (plugin.so)"


def test_a_library_that_takes_anothers_place_has_its_own_names(tmp_path):
    first = build_plugin(tmp_path, "first.so")
    second = build_plugin(tmp_path, "second.so", PLUGIN.replace("hidden", "secret"))
    path, _ = record(tmp_path, [], program("sampled"), "plugin", first, second)
    before, after = samples(path, "hidden", "run"), samples(path, "secret", "run")
    assert min(len(before), len(after)) >= ENOUGH and before[-1].time_ns < after[0].time_ns


def test_a_stripped_function_is_named_by_its_start_until_a_debug_file_is_there(tmp_path):
    plugin = build_plugin(tmp_path)
    start = int(re.search(r"(\w+) t hidden", run("nm", plugin).stdout)[1], 16)
    run("objcopy", "--only-keep-debug", plugin, tmp_path / "plugin.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=plugin.debug", plugin, cwd=tmp_path)
    command = [program("sampled"), "plugin", plugin]
    assert plugin_frames(tmp_path, *command)[0] == f"hidden ({tmp_path}/plugin.c:2)"
    (tmp_path / "plugin.debug").unlink()
    assert plugin_frames(tmp_path, *command) == [f"plugin.so+{start:#x}", "run (plugin.so)"]


def test_a_file_that_only_the_program_can_see_is_found(tmp_path):
    """It stays until its input ends, since its files are out of reach once it has gone."""
    source = PLUGIN + "int getchar(void); __attribute__((destructor)) void stay(void) {getchar();}"
    plugin, inside = build_plugin(tmp_path, "plugin.so", source), tmp_path / "inside"
    path = tmp_path / "trace.tmk"
    inside.mkdir()
    script = f"""mount -t tmpfs none {inside} && cp {plugin} {inside} &&
                 echo ready && {program("sampled")} plugin {inside}/plugin.so"""
    with start_recorder(path, "--", "unshare", "-m", "sh", "-c", script) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        wait_until(lambda: samples(path, "call_back"))
        finish(recorder)
    assert recorded_plugin_frames(path)[0] == f"hidden ({tmp_path}/plugin.c:2)"


def test_generated_code_is_named_from_its_perf_map(tmp_path):
    need(platform.machine() == "x86_64", "the program generates x86-64 code")
    path, result = record(tmp_path, [], program("sampled"), "jit")
    os.unlink(result.stdout.strip())
    assert len(samples(path, "compute", "call_back", "script:hot loop", "jit", "main")) >= ENOUGH


def test_a_corrupt_stack_is_cut_short_and_nothing_of_it_is_stored(tmp_path):
    path, result = record(tmp_path, [], program("sampled"), "corrupt")
    assert len(samples(path, "mix", "compute", "corrupt")) >= ENOUGH
    assert len(waits(path, "nap", "corrupt")) == 4 and "failed" not in result.stderr
    assert "5ec2e75ec2e" not in tracemark("report", path, "--view", "events").stdout


def sections(path):
    """The offset and size of each, by name."""
    listing = subprocess.check_output(["readelf", "-SW", path], text=True)
    return {name: (int(offset, 16), int(size, 16)) for name, offset, size in
            re.findall(r"\] (\S+) +\w+ +\w+ (\w+) (\w+)", listing)}


def test_damaged_files_cost_only_their_own_frames(tmp_path):
    plugin = build_plugin(tmp_path, "plugin.so", PLUGIN, "-Wl,--build-id=none")
    places = sections(plugin)
    places["headers"] = struct.unpack_from("<Q", plugin.read_bytes(), 40)[0], 64 * len(places)
    chance, damaged = random.Random(12), []
    for name in (".eh_frame", ".eh_frame_hdr", ".debug_info", ".debug_line", ".symtab", "headers"):
        for density in 0.05, 1:
            content, (offset, size) = bytearray(plugin.read_bytes()), places[name]
            for index in chance.sample(range(size), max(1, int(size * density))):
                content[offset + index] = chance.randrange(256)
            damaged.append(tmp_path / f"damaged{len(damaged)}.so")
            damaged[-1].write_bytes(content)
    path, _ = record(tmp_path, [], program("sampled"), "plugin", *damaged, plugin)
    ran = samples(path, "compute", "call_back")
    assert len(ran) >= ENOUGH * len(damaged) and ran[-1].has("hidden", "run", "plugin", "main")


@pytest.mark.parametrize("reader", ["tracemark-stack", "tracemark-syms"])
def test_a_file_that_is_truncated_after_its_use_costs_only_its_own_frames(tmp_path, reader):
    """The reader has the file open, and is held back until cp would have emptied it."""
    copy, path = compile_program(SOURCE, tmp_path, "-O0"), tmp_path / "trace.tmk"
    script = f"{copy} obey; echo done; read line; {program('sampled')} work"
    with start_recorder(path, "--", "sh", "-c", script) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        wait_until(lambda: waits(path, "wait_for_input"))
        pid = int(run("pgrep", "-P", recorder.pid, "-x", "tracemark-stack").stdout)
        if reader == "tracemark-syms":
            pid = int(run("pgrep", "-P", pid, "-x", reader).stdout)
        os.kill(pid, signal.SIGSTOP)
        print(file=recorder.stdin, flush=True)
        assert recorder.stdout.readline() == "done\n"
        os.truncate(copy, 0)
        os.kill(pid, signal.SIGCONT)
        assert "failed" not in finish(recorder)
    assert len(samples(path, "compute", "work", "alone", "main")) >= ENOUGH
