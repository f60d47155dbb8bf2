"""The public header and the library's binary interface."""
import re

import pytest

from support.harness import BUILD, FIXTURES, ROOT, SANITIZE, need_program, run
from support.programs import PROGRAMS
from support.record import record, transports
from support.reports import counts, rows

pytestmark = pytest.mark.once

WHOLE_API = PROGRAMS / "whole_api.c"
STRICT = ["-Wall", "-Wextra", "-Wshadow", "-Wpedantic", "-Wformat=2", "-Wconversion", "-Wundef",
          "-Werror", "-I", ROOT / "include"]
COMPILERS = {"gcc": ["gcc", "-std=c11", "-Wdeclaration-after-statement"],
             "clang": ["clang", "-std=c11"],
             "g++": ["g++", "-std=c++17", "-x", "c++"],
             "clang++": ["clang++", "-std=c++17", "-x", "c++"]}
SHARED = ["-L", BUILD, "-ltracemark", f"-Wl,-rpath,{BUILD}",
          *([f"-fsanitize={SANITIZE}"] if SANITIZE else [])]


def compile_with(compiler, *arguments, **options):
    need_program(compiler)
    return run(*COMPILERS[compiler], *STRICT, *arguments, **options)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_whole_api_builds_without_a_warning_and_is_idle_alone(compiler, tmp_path):
    """Shadowing, stray semicolons, a format with no arguments, two blocks in one scope."""
    compile_with(compiler, "-O2", WHOLE_API, *SHARED, "-o", tmp_path / "api")
    result = run(tmp_path / "api", env={"TRACEMARK": "off"})
    assert (result.stdout, result.stderr) == ("0 0 0\n", "")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_disabled_markers_leave_nothing(compiler, tmp_path):
    compile_with(compiler, "-O0", "-DTRACEMARK_DISABLE", WHOLE_API, "-o", tmp_path / "api")
    assert run(tmp_path / "api").stdout == "0 0 0\n"
    assert "tracemark" not in run("nm", tmp_path / "api").stdout
    assert b"with stack" not in (tmp_path / "api").read_bytes()


@pytest.mark.parametrize("switch", ["-DENABLED", "-DTRACEMARK_DISABLE"])
@pytest.mark.parametrize("statement, complaint", [
    ('TRACEMARK_BLOCKF("%s", 1)', "format"),
    ('TRACEMARK_BEGINF("%d")', "format"),
    ('TRACEMARK_MESSAGE("%d", name)', "format"),
    ("TRACEMARK_BLOCK(name)", "expected"),
    ("TRACEMARK_MESSAGE(name)", "expected"),
    ("TRACEMARK_COUNTER(name, 1)", "expected"),
])
def test_bad_formats_and_names_that_are_not_literals_do_not_compile(statement, complaint, switch):
    source = f"#include <tracemark.h>\nvoid f(const char *name) {{ {statement}; (void)name; }}"
    result = compile_with("gcc", switch, "-fsyntax-only", "-x", "c", "-", input=source, status=1)
    assert re.search(f"error: .*{complaint}", result.stderr)


@pytest.mark.parametrize("compiler, flags", [("gcc", ["-Wjump-misses-init"]), ("clang", [])])
def test_jump_past_a_block_can_be_caught(compiler, flags):
    source = '#include <tracemark.h>\nvoid f(void) { goto in; TRACEMARK_BLOCK("b"); in:; }'
    result = compile_with(compiler, *flags, "-fsyntax-only", "-x", "c", "-", input=source, status=1)
    assert "jump" in result.stderr


def check_syntax(compiler, source, *flags, **options):
    language = [] if "++" in compiler else ["-x", "c"]
    return compile_with(compiler, *flags, "-fsyntax-only", *language, "-", input=source + "\n",
                        **options)


@pytest.mark.parametrize("switch", ["-DENABLED", "-DTRACEMARK_DISABLE",
                                    "-DGPUVIS_TRACE_UTILS_DISABLE"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_declarations_may_follow_a_scoped_block(compiler, switch):
    check_syntax(compiler, """
        #include <tracemark/gpuvis.h>
        static int only_marked(void) { return 1; }
        int f(void) {
            TRACEMARK_FUNC(); TRACEMARK_BLOCK("a"); TRACEMARK_BLOCKF("%d", only_marked());
            TRACEMARK_FUNC_STACK(); TRACEMARK_BLOCK_STACK("b"); TRACEMARK_BLOCKF_STACK("%d", 2);
            GPUVIS_TRACE_BLOCK("c"); GPUVIS_TRACE_BLOCKF("%d", 3);
            int i = 0;
            return i;
        }""", switch, "-Wdeclaration-after-statement")


@pytest.mark.parametrize("switch", ["-DENABLED", "-DTRACEMARK_DISABLE"])
def test_program_with_its_own_boolean_has_a_switch(switch):
    source = """
        #include <tracemark/gpuvis.h>
        typedef enum { false, true } bool;
        bool f(void *p) {
            TRACEMARK_ALLOC(p, 1); TRACEMARK_ALLOC_STACK(p, 1); tracemark_set_enabled(true);
            return tracemark_enabled() && tracemark_is_enabled() ? true : false;
        }"""
    check_syntax("gcc", source, switch, "-DTRACEMARK_NO_STDBOOL")
    check_syntax("gcc", source, switch, status=1)
    check_syntax("gcc", "#include <tracemark.h>\nbool relied_on = true;", switch)
    check_syntax("g++", "#include <tracemark.h>\nbool f() { return tracemark_enabled(); }", switch,
                 "-DTRACEMARK_NO_STDBOOL")


@pytest.mark.parametrize("switch", ["-DENABLED", "-DGPUVIS_TRACE_UTILS_DISABLE"])
def test_gpuvis_format_attribute_checks_a_wrapper(switch):
    source = """
        #include <tracemark/gpuvis.h>
        void say(const char *format, ...) GPUVIS_ATTR_PRINTF(1, 2);
        void f(void) { say("%d", ARGUMENT); }"""
    check_syntax("gcc", source, switch, "-DARGUMENT=1")
    assert "format" in check_syntax("gcc", source, switch, "-DARGUMENT=1.0", status=1).stderr


@transports
def test_whole_api_is_recorded_through_the_shared_library(transport, tmp_path):
    compile_with("gcc", WHOLE_API, *SHARED, "-o", tmp_path / "api")
    path, result = record(tmp_path, transport, tmp_path / "api")
    assert result.stdout == "1 1 6\n"
    assert counts(path) == {"blocks": (2, 0), "plain %d": (4, 0), **dict.fromkeys(
        ["block", "no arguments", "mesh %s %d", "with stack", "with stack %d", "begin", "begin %d",
         "request"], (1, 0))}
    assert len(rows(path, "allocations")) == 1


@transports
def test_exception_ends_the_blocks_that_it_leaves(transport, tmp_path):
    compile_with("g++", "-", *SHARED, "-o", tmp_path / "throws", input="""
        #include <tracemark.h>
        template <int N> inline void fail() { TRACEMARK_FUNC(); throw N; }
        int main() {
            try { [] { TRACEMARK_BLOCK("lambda"); fail<1>(); }(); } catch (int) {}
        }""")
    path, _ = record(tmp_path, transport, tmp_path / "throws")
    assert counts(path) == {"lambda": (1, 0), "fail": (1, 0)}


def test_exported_symbols_are_those_promised():
    """A symbol may be added to the list, under a new version, but never taken from it."""
    lines = run("nm", "-D", "--defined-only", BUILD / "libtracemark.so").stdout.splitlines()
    exported = {line.split()[-1] for line in lines if " A " not in line}
    assert exported == set((FIXTURES / "exported-symbols.list").read_text().split())


def test_static_library_defines_no_name_of_the_programs():
    lines = run("nm", "-gA", "--defined-only", BUILD / "libtracemark.a").stdout.splitlines()
    assert lines and not [line for line in lines if "tracemark_" not in line.split()[-1]]


def test_shared_library_needs_libc_alone():
    dynamic = run("readelf", "-d", BUILD / "libtracemark.so").stdout
    assert re.findall(r"\((NEEDED|SONAME)\).*\[(.*)\]", dynamic) == [
        ("NEEDED", "libc.so.6"), ("SONAME", "libtracemark.so.0")]
