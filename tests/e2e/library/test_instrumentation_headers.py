"""Names, the stacks of blocks, gpuvis's interface, and the headers in tracemark/."""
import subprocess
from pathlib import Path

import pytest

from support.harness import ROOT, need, need_program, run, tracemark
from support.programs import EXAMPLES, PROGRAMS, compile_program, frame, line_of
from support.record import record, transports
from support.reports import blocks, rows

NAMES = EXAMPLES / "names.c"
LONG_NAME = "main loop and asset loader"
STRICT = ["-O2", "-Wall", "-Wextra", "-Wshadow", "-Wpedantic", "-Wformat=2", "-Werror"]


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    return compile_program(NAMES, tmp_path_factory.mktemp("names"))


@pytest.mark.once
@pytest.mark.parametrize("switch", ["NONE", "TRACEMARK_DISABLE", "GPUVIS_TRACE_UTILS_DISABLE"])
@pytest.mark.parametrize("compiler, language", [("gcc", "c11"), ("clang", "c11"),
                                                ("g++", "c++17"), ("clang++", "c++17")])
def test_every_macro_builds_without_a_warning_and_compiles_away(tmp_path, compiler, language,
                                                                switch):
    need(Path("/usr/include/vulkan").exists(), "Vulkan's headers are not installed")
    run(need_program(compiler), f"-std={language}", "-x", language[:-2], *STRICT, f"-D{switch}",
        "-I", ROOT / "include", "-c", PROGRAMS / "instrumentation_macros.c",
        "-o", tmp_path / "macros.o")
    needed = run("nm", "--undefined-only", tmp_path / "macros.o").stdout
    assert ("tracemark_" in needed) == (switch != "TRACEMARK_DISABLE")
    assert ("gpuvis" in needed) == (switch == "NONE")


@pytest.mark.once
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_declarations_may_follow_a_disabled_gpu_zone(compiler):
    run(need_program(compiler), *STRICT, "-Wdeclaration-after-statement", "-DTRACEMARK_DISABLE",
        "-I", ROOT / "include", "-fsyntax-only", "-x", "c", "-", input="""
        #include <tracemark/opengl.h>
        #include <tracemark/vulkan.h>
        int f(struct tracemark_gl *gl, struct tracemark_vk *vk, void *commands) {
            TRACEMARK_GL_ZONE(gl, "a"); TRACEMARK_GL_ZONE_STACK(gl, "b");
            TRACEMARK_VK_ZONE(vk, commands, "c"); TRACEMARK_VK_ZONE_STACK(vk, commands, "d");
            int i = 0;
            return i;
        }\n""")


@transports
def test_thread_names_frame_labels_annotations_and_stacks(names, tmp_path, transport):
    path, _ = record(tmp_path, transport, names)
    assert [row["label"] for row in rows(path, "frames")] == ["menu", "level 1"]
    font, terrain = sorted(rows(path, "spans", "--block", "load_asset"),
                           key=lambda span: span["start_ns"])
    assert (font["thread"], font["annotations"].strip()) == (LONG_NAME, "from font.ttf")
    assert (font["file"], font["line"]) == (str(NAMES), line_of(NAMES, "FUNC_STACK"))
    assert terrain["stack"][:3] == [frame("load_asset", NAMES, "FUNC_STACK"),
                                    frame("start_level", NAMES, "terrain.png"),
                                    frame("main", NAMES, "start_level(1)")]
    assert font["stack"][1] == frame("open_menu", NAMES, "font.ttf")


def test_a_name_chosen_while_idle_is_known_after_attaching(tmp_path):
    program = compile_program("""
        #include <stdio.h>
        #include <tracemark.h>
        #include <unistd.h>
        int main(void)
        {
            TRACEMARK_THREAD_NAME("chosen long before anybody %s", "listened");
            puts("ready");
            fflush(stdout);
            while (!tracemark_enabled())
                usleep(1000);
            TRACEMARK_BLOCK_STACK("after");
        }""", tmp_path / "idle")
    with subprocess.Popen([program], stdout=subprocess.PIPE) as running:
        try:
            running.stdout.readline()
            tracemark("record", "-o", tmp_path / "trace.tmk", "-p", running.pid)
        finally:
            running.kill()
    [span] = rows(tmp_path / "trace.tmk", "spans", "--block", "after")
    assert span["thread"] == "chosen long before anybody listened"
    assert span["stack"][0].startswith("main (")


@transports
def test_a_stack_goes_with_its_own_block_when_short_ones_are_left_out(tmp_path, transport):
    program = compile_program("""
        #include <tracemark.h>
        #include <unistd.h>
        int main(void)
        {
            { TRACEMARK_BLOCK_STACK("short"); }
            { TRACEMARK_BLOCK("plain"); usleep(200000); }
            { TRACEMARK_BLOCK_STACK("long"); usleep(200000); }
        }""", tmp_path / "stacks")
    path, _ = record(tmp_path, [*transport, "--min-duration", "190ms"], program)
    assert {span["name"]: bool(span["stack"]) for span in rows(path, "spans", "--block", "*")} == \
        {"plain": False, "long": True}


@transports
def test_code_written_for_gpuvis(tmp_path, transport):
    path, _ = record(tmp_path, transport, compile_program(EXAMPLES / "gpuvis.c", tmp_path))
    found = blocks(path)
    for name in ("present", "draw", "sprites of frame %u", "expected scan-out"):
        assert (found[name]["count"], found[name]["incomplete"]) == (3, 0)
    assert found["expected scan-out"]["complete_ns"] == 3 * 1_500_000
    assert found["present"]["complete_ns"] >= 3 * 5_000_000
    texts = [span["text"] for span in rows(path, "spans", "--block", "*")]
    assert "sprites of frame 2" in texts
    bursts = [int(text.split("calls:")[1]) for text in texts if text.startswith("draw_sprite")]
    assert sum(bursts) == 150 and len(bursts) >= 3
    assert [row["text"] for row in rows(path, "messages")] == ["started with 50 sprites"]


def test_hot_calls_are_sent_when_a_thread_or_the_program_ends_and_only_once(tmp_path):
    program = compile_program("""
        #include <pthread.h>
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <tracemark/gpuvis.h>
        #include <unistd.h>
        static void *hot(void *unused) { GPUVIS_COUNT_HOT_FUNC_CALLS(); return unused; }
        int main(void)
        {
            pthread_t thread;
            pthread_create(&thread, NULL, hot, NULL);
            pthread_join(thread, NULL);
            hot(NULL);
            if (fork() == 0)
                exit(0);
            wait(NULL);
        }""", tmp_path / "hot")
    path, _ = record(tmp_path, ["--fast"], program)
    assert [span["text"] for span in rows(path, "spans", "--block", "hot")] == ["hot calls:1"] * 2
