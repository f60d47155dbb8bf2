"""record --functions, and the symbols that it shares with call stacks."""
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.ftrace import need_ftrace
from support.harness import need, need_program, run, tracemark
from support.programs import EXAMPLES, PLAIN_LIBRARY, PROGRAMS, compile_program, line_of
from support.record import record, transports
from support.reports import blocks, rows, view

SOURCE = PROGRAMS / "calls.c"
INSTRUMENT = ["-g", "-finstrument-functions"]


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    return compile_program(SOURCE, tmp_path_factory.mktemp("calls"), *INSTRUMENT, "-ldl",
                           library=PLAIN_LIBRARY)


def counts(path):
    return {name: row["count"] for name, row in blocks(path).items()}


def paths(path):
    return {"/".join(row["path"]): row["count"] for row in rows(path, "tree")}


def compile_text(text, output, *flags, cc="cc", language="c"):
    run(cc, *INSTRUMENT, "-x", language, "-", *flags, "-o", output, input=text)
    return output


@transports
def test_calls_are_counted_in_threads_signal_handlers_and_children(calls, tmp_path, transport):
    path, _ = record(tmp_path, [*transport, "--functions"], calls, "counts")
    assert counts(path) == {"main": 1, "fib": 177, "with_macro": 1, "marked": 1, "worker": 5,
                            "run_everywhere": 1, "on_signal": 1, "leaf": 52}
    assert paths(path)["main/with_macro/marked/leaf"] == 1
    assert paths(path)["main/run_everywhere/on_signal/leaf"] == 1


@pytest.mark.parametrize("cc, flags", [("gcc", ["-O2", "-pie", "-fPIE"]), ("gcc", ["-no-pie"]),
                                       ("clang", ["-O2"])])
def test_a_program_without_the_library_reads_the_same_once_it_is_deleted(tmp_path, cc, flags):
    source, program = EXAMPLES / "functions.c", tmp_path / "functions"
    run(need_program(cc), *INSTRUMENT, *flags, source, "-o", program)
    path, result = record(tmp_path, ["--fast", "--functions"], program)
    program.unlink()
    assert result.stdout == "168 primes below 1000\n"
    assert counts(path) == {"main": 1, "count_primes": 1, "is_prime": 998, "divides": 5287}
    [span] = rows(path, "spans", "--block", "count_primes")
    assert span["file"].endswith("examples/functions.c")
    assert span["line"] == line_of(source, "static int count_primes") + 1


def test_cpp_names_are_demangled_and_exceptions_unwind(tmp_path):
    program = compile_text("""
        namespace geo {
        template <class T> struct Shape { T area(int side) const { throw side; } };
        }
        static void after() {}
        int main() { try { geo::Shape<double>().area(1); } catch (int) {} after(); }
        """, tmp_path / "shapes", cc=need_program("g++"), language="c++")
    path, _ = record(tmp_path, ["--fast", "--functions"], program)
    assert paths(path) == {"main": 1, "main/geo::Shape<double>::area": 1, "main/after": 1}


@transports
def test_plugins_loaded_at_one_address_by_relative_paths_keep_their_names(calls, tmp_path,
                                                                          transport):
    (tmp_path / "tmp").mkdir()  # the program goes there between dlopen() and the first call
    for name in ("alpha", "omega"):
        compile_text(f"static void {name}(void) {{}} void run(void) {{ {name}(); }}",
                     tmp_path / f"{name}.so", "-shared", "-fPIC")
    path, _ = record(tmp_path, [*transport, "--functions"], calls, "plugins", "./alpha.so",
                     "./omega.so", "./alpha.so", cwd=tmp_path)
    assert counts(path) == {"main": 1, "run_plugins": 1, "run": 3, "alpha": 2, "omega": 1}


def test_programs_that_exit_before_their_markers_are_read_get_names(tmp_path):
    for name in ("first", "second"):
        compile_text(f"static void {name}(void) {{}} int main(void) {{ {name}(); }}",
                     tmp_path / name)
    path, _ = record(tmp_path, ["--fast", "--functions"], "sh", "-c", "./first; ./second; ./first",
                     cwd=tmp_path)
    assert counts(path) == {"main": 3, "first": 2, "second": 1}


@pytest.mark.once
def test_calls_and_blocks_in_a_pid_namespace_stay_on_one_thread(tmp_path):
    """They come from two copies of the library, each of which fills several chunks."""
    need_ftrace()
    source = """
        #include <pthread.h>
        #include <tracemark.h>
        void call(void) { TRACEMARK_BLOCK("block"); }
        void *work(void *unused) { for (int i = 0; i < 3000; i++) call(); return unused; }
        int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); }
    """
    both = compile_program(source, tmp_path / "both", *INSTRUMENT, library=PLAIN_LIBRARY)
    path, _ = record(tmp_path, ["--fast", "--no-sample", "--functions"], "unshare", "--pid",
                     "--fork", both)
    assert counts(path) == {"main": 1, "work": 1, "call": 3000, "block": 3000}
    assert len({row["tid"] for row in rows(path, "spans", "--block", "call")}) == 1


def test_depth_limit(calls, tmp_path):
    path, _ = record(tmp_path, ["--fast", "--functions", "--function-depth", "3"], calls, "nap")
    assert paths(path) == {"main": 1, "main/fib": 1, "main/fib/fib": 2, "main/nap": 1,
                           "main/nap/leaf": 1}


@transports
def test_duration_limit(calls, tmp_path, transport):
    path, _ = record(tmp_path, [*transport, "--functions", "--min-duration", "290ms"], calls, "nap")
    assert paths(path) == {"main": 1, "main/nap": 1}
    assert blocks(path)["nap"]["total_ns"] >= 300_000_000


@transports
@pytest.mark.parametrize("patterns, kept", [("!fib", {"main": 1}), ("f*", {"fib": 20 * 177}),
                                            ("ma?n, fib,!*b", {"main": 1})])
def test_name_limit(calls, tmp_path, transport, patterns, kept):
    path, _ = record(tmp_path, [*transport, "--functions", "--function-filter", patterns], calls,
                     "repeat")
    assert counts(path) == kept
    assert not any(row["incomplete"] for row in blocks(path).values())


def test_longjmp_leaves_calls_unfinished_and_the_depth_right(calls, tmp_path):
    path, _ = record(tmp_path, ["--fast", "--functions", "--function-depth", "3"], calls, "jump")
    found = blocks(path)
    assert (found["thrower"]["count"], found["thrower"]["incomplete"]) == (0, 100)
    assert found["catcher"]["count"] == 100
    assert paths(path)["main/leaf"] == 1


def test_recursion_beyond_the_nesting_limit_is_left_out(calls, tmp_path):
    path, _ = record(tmp_path, ["--fast", "--functions"], calls, "deep")
    assert counts(path) == {"main": 1, "descend": 3999, "leaf": 1}


def test_a_stripped_program_gives_addresses_that_addr2line_resolves(tmp_path):
    program = compile_text("int main(void) {}", tmp_path / "whole")
    run("strip", program, "-o", tmp_path / "bare")
    path, _ = record(tmp_path, ["--fast", "--functions"], tmp_path / "bare")
    [name] = counts(path)
    assert name.startswith("bare+0x")
    assert run("addr2line", "-f", "-e", program, name.split("+")[1]).stdout.startswith("main\n")


def test_a_program_that_is_not_instrumented_gets_advice(tmp_path):
    path, result = record(tmp_path, ["--fast", "--functions"], "true")
    assert "-finstrument-functions" in result.stderr
    assert "-finstrument-functions" in str(view(path, "blocks"))


@pytest.mark.parametrize("option", ["--functions", "--allocs", "--locks"])
def test_hooks_are_refused_for_a_running_program(tmp_path, option):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as running:
        result = tracemark("record", "-o", tmp_path / "x.tmk", option, "-p", running.pid,
                           status=None)
    assert result.returncode and option in result.stderr


# Claims that a file is loaded, give or take a number of bytes, and calls a function in it.
CLAIM = r"""
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include "lib/instrument/instrument.h"

int main(int argc, char **argv)
{
    struct stat file = { 0 };

    stat(argv[1], &file);
    uint64_t object[] = { 7, file.st_size + atoi(argv[3]), timespec_to_ns(&file.st_mtim) };
    uint64_t location = tracemark_location(7, strtoul(argv[2], NULL, 16));

    tracemark_probe(TRACEMARK_EXT_OBJECT, NULL, object, 3, argv[1], strlen(argv[1]));
    tracemark_probe_word(TRACEMARK_EXT_CALL, location);
    tracemark_probe_word(TRACEMARK_EXT_RETURN, location);
}
"""


@pytest.fixture(scope="module")
def public():
    """A folder that any user can enter, with the claiming program and a library."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        compile_program(CLAIM, folder / "claim").chmod(0o755)
        compile_text("void private_name(void) {}", folder / "lib.so", "-shared", "-fPIC")
        yield folder


def claim(public, tmp_path, file, *options, size_error=0):
    [address] = [line.split()[0] for line in run("nm", public / "lib.so").stdout.splitlines()
                 if line.endswith(" private_name")]
    path, result = record(tmp_path, ["--fast", *options], public / "claim", file, address,
                          size_error, cwd="/")
    [name] = counts(path)
    return name, result.stderr


def test_root_reads_only_the_files_that_the_programs_user_can(public, tmp_path):
    need(os.geteuid() == 0, "running a program as another user needs root")
    library = Path(shutil.copy(public / "lib.so", public / "roots.so"))
    library.chmod(0o644)
    assert claim(public, tmp_path, library, "--user", "nobody")[0] == "private_name"
    library.chmod(0o600)
    name, messages = claim(public, tmp_path, library, "--user", "nobody")
    assert name.startswith("roots.so+0x") and "Permission denied" in messages


def test_a_file_that_changed_since_it_was_loaded_gives_no_wrong_names(public, tmp_path):
    name, messages = claim(public, tmp_path, public / "lib.so", size_error=1)
    assert name.startswith("lib.so+0x") and "changed after it was loaded" in messages


@pytest.mark.parametrize("kind", ["fifo", "text", "cut", "missing"])
def test_a_file_that_holds_no_symbols_costs_only_names(public, tmp_path, kind):
    file = tmp_path / kind
    if kind == "fifo":
        os.mkfifo(file)
    elif kind != "missing":
        file.write_bytes(b"words" if kind == "text" else (public / "lib.so").read_bytes()[:300])
    assert claim(public, tmp_path, file)[0].startswith(f"{kind}+0x")


@transports
def test_fibers_get_a_warning(calls, tmp_path, transport):
    fibers = compile_program(PROGRAMS / "fibers.c", tmp_path, *INSTRUMENT, library=PLAIN_LIBRARY)
    for command, warns in ([fibers, "one_thread"], True), ([calls, "counts"], False):
        path, _ = record(tmp_path, [*transport, "--functions", "--min-duration", "50us"], *command)
        assert ("does not follow fibers" in tracemark("report", path).stderr) == warns
