"""An installed tracemark serves a program outside the tree."""
import os
import re
import shutil

import pytest

from support import displays
from support.harness import BUILD, ROOT, need, need_program, run, tracemark
from support.programs import PROGRAMS
from support.reports import blocks
from support.software_gpu import LAVAPIPE

pytestmark = [pytest.mark.once, pytest.mark.alone]

PROGRAM = r"""
#include <stdlib.h>
#include <tracemark.h>

int main(void)
{
    TRACEMARK_BLOCK("outside");
    void *volatile memory = malloc(1234);
    free(memory);
    return 0;
}
"""


def make(build, *args):
    return run("make", "-s", "-j2", "-C", ROOT, f"O={build}", *args, timeout=600)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """A copy of the build, since another prefix means compiling a file or two again."""
    copy = tmp_path_factory.mktemp("install") / "build"
    shutil.copytree(BUILD, copy, symlinks=True, ignore=shutil.ignore_patterns("tests"))
    return copy


@pytest.fixture(scope="module")
def prefix(build):
    """Staged through DESTDIR and then moved into place, as a package would be."""
    prefix, stage = build.parent / "prefix", build.parent / "stage"
    make(build, "install", f"PREFIX={prefix}", f"DESTDIR={stage}")
    assert not prefix.exists()
    shutil.copytree(f"{stage}{prefix}", prefix, symlinks=True)
    return prefix


def assert_is_recorded(prefix, program, tmp_path):
    run(prefix / "bin/tracemark", "record", "--allocs", "-o", tmp_path / "t.tmk", "--", program,
        env={"LD_LIBRARY_PATH": str(prefix / "lib")})
    assert blocks(tmp_path / "t.tmk")["outside"]["count"] == 1


def test_a_program_built_with_pkg_config_is_recorded(prefix, tmp_path):
    (tmp_path / "app.c").write_text(PROGRAM)
    flags = run("pkg-config", "--cflags", "--libs", "tracemark",
                env={"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}).stdout.split()
    run("cc", "app.c", *flags, "-o", "app", cwd=tmp_path)
    assert "[libtracemark.so.0]" in run("readelf", "-d", tmp_path / "app").stdout
    assert_is_recorded(prefix, tmp_path / "app", tmp_path)


def test_code_for_tracy_builds_with_pkg_config_and_a_real_tracy_is_left_alone(prefix, tmp_path):
    flags = run("pkg-config", "--cflags", "--libs", "tracemark-tracy",
                env={"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}).stdout.split()
    run("g++", "-DTRACY_ENABLE", PROGRAMS / "tracy_api.cpp", *flags, "-o", tmp_path / "app")
    run(prefix / "bin/tracemark", "record", "--", "./app", cwd=tmp_path,
        env={"LD_LIBRARY_PATH": str(prefix / "lib")})
    assert blocks(tmp_path / "trace.tmk")["physics"]["count"] == 3
    assert [*prefix.glob("include/[Tt]racy*"), *prefix.glob("lib/pkgconfig/tracy*")] == []


def test_the_vulkan_layer_is_found(prefix, tmp_path):
    need(LAVAPIPE.exists(), "lavapipe is not installed")
    with displays.xvfb() as display:
        run(prefix / "bin/tracemark", "record", "--frames", "--no-sample", "--",
            need_program("vkcube"), "--c", 3, env=display, cwd=tmp_path)
    assert blocks(tmp_path / "trace.tmk")["vkQueuePresentKHR"]["count"] == 3


def test_each_cmake_target_builds_a_program(prefix, tmp_path):
    targets = ("tracemark", "static", "disabled")
    (tmp_path / "app.c").write_text(PROGRAM)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(app C)\n"
        "find_package(tracemark 0.1 REQUIRED)\n" +
        "".join(f"add_executable(app-{target} app.c)\n"
                f"target_link_libraries(app-{target} tracemark::{target})\n" for target in targets))
    run(need_program("cmake"), "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "out", cwd=tmp_path)
    assert_is_recorded(prefix, tmp_path / "out/app-tracemark", tmp_path)
    assert_is_recorded(prefix, tmp_path / "out/app-static", tmp_path)
    assert "tracemark" not in run("nm", tmp_path / "out/app-disabled").stdout


def test_every_command_has_a_manual_page_that_formats_cleanly(prefix):
    commands = re.findall(r"^  (\w+)  +\w", tracemark("--help").stdout, re.M)
    pages = ["man1/tracemark.1", "man3/tracemark.3",
             *(f"man1/tracemark-{command}.1" for command in commands)]
    for page in pages:
        result = run(need_program("man"), "--warnings", "-l", prefix / "share/man" / page)
        assert "EXAMPLE" in result.stdout and result.stderr == "", page


def test_bash_completes_commands_options_and_choices(prefix):
    def complete(*words):
        script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
                  '_tracemark "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"')
        return run("bash", "-c", script, prefix / "share/bash-completion/completions/tracemark",
                   "tracemark", *words).stdout.split()

    assert complete("exp") == ["explain"]
    assert complete("explain", "--frame-") == \
        ["--frame-block", "--frame-between", "--frame-wakeups", "--frame-set"]
    assert complete("explain", "--format", "") == ["text", "json"]


def test_zsh_completes_an_option(prefix, tmp_path):
    script = """
        zmodload zsh/zpty
        zpty shell zsh -f -i
        zpty -w shell "fpath=($1 \\$fpath); autoload compinit; compinit -u -D"
        zpty -w shell 'tracemark() { print -r "ran <$*>" }'
        zpty -w shell $'tracemark explain --frame-bl\\t'
        zpty -r shell output '*ran <explain*>*'
        print -r $output
    """
    output = run(need_program("zsh"), "-fc", script, "zsh", prefix / "share/zsh/site-functions",
                 timeout=30).stdout
    assert "ran <explain --frame-block" in output


def test_uninstall_leaves_no_file(build, prefix):
    stage = build.parent / "stage"
    make(build, "uninstall", f"PREFIX={prefix}", f"DESTDIR={stage}")
    assert [files for _, _, files in os.walk(stage) if files] == []
