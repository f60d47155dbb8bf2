"""record --allocs, the allocator macros, and the views memory and allocations."""
import re

import pytest

from support.harness import need, need_program, run, tracemark
from support.programs import (EXAMPLES, PLAIN_LIBRARY, PROGRAMS, build_library, compile_program,
                              frame)
from support.record import record, transports
from support.reports import by_name, rows, view

SOURCE = PROGRAMS / "heap.c"

SQL = """
create table t(id integer primary key, word text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 5000)
    insert into t select i, printf('%x-%d', i * 2654435761 % 65536, i) from n;
create index by_word on t(word);
select substr(word, 1, 1), count(*), max(word) from t group by 1;
"""


@pytest.fixture(scope="module")
def heap(tmp_path_factory):
    return compile_program(SOURCE, tmp_path_factory.mktemp("heap"), "-fno-builtin", "-ldl",
                           library=PLAIN_LIBRARY)


def figures(row, *keys):
    return tuple(row[key] for key in keys)


def live(path, *options):
    return [(row["block"], row["bytes"]) for row in rows(path, "allocations", *options)
            if row["block"]]


@transports
def test_a_planted_leak_has_its_size_and_stack(heap, tmp_path, transport):
    path, _ = record(tmp_path, [*transport, "--allocs", "--stacks"], heap, "leak")
    [leak] = rows(path, "allocations", "--name", "leak")
    assert figures(leak, "bytes", "freed_ns", "heap") == (12345, None, "malloc")
    assert leak["stack"][:3] == [frame("inlined_leak", SOURCE, "malloc(12345)"),
                                 frame("leak", SOURCE, "\tinlined_leak();"),
                                 frame("main", SOURCE, "\t\tleak();")]
    assert leak["stack"][1] in tracemark("report", path, "--view", "allocations").stdout


@transports
def test_bytes_and_peaks_with_and_without_children(heap, tmp_path, transport):
    path, _ = record(tmp_path, [*transport, "--allocs"], heap, "peak")
    memory = by_name(path, "memory")
    keys = ("allocations", "bytes", "peak_bytes", "live_bytes")
    own = [f"self_{key}" for key in keys]
    assert figures(memory["outer"], *keys) == (4, 6500, 4500, 0)
    assert figures(memory["outer"], *own) == (2, 3000, 2000, 0)
    assert figures(memory["inner"], *keys) == figures(memory["inner"], *own) == (2, 3500, 3500, 0)


def test_what_was_live_at_a_time(heap, tmp_path):
    path, _ = record(tmp_path, ["--fast", "--allocs"], heap, "peak")
    [inner] = rows(path, "spans", "--block", "inner")

    def at(ns):
        return live(path, "--at", f"@{ns // 10**9}.{ns % 10**9:09}")

    assert at(inner["start_ns"]) == [("outer", 1000)]
    assert at(inner["start_ns"] + inner["duration_ns"]) == [("inner", 3000), ("outer", 1000)]
    assert live(path) == []


@pytest.mark.once
def test_the_whole_malloc_family_is_seen(heap, tmp_path):
    path, _ = record(tmp_path, ["--fast", "--allocs"], heap, "family")
    assert figures(by_name(path, "memory")["family"], "allocations", "bytes", "live_bytes") == \
        (10, 100 + 1 + 20 + 300 + 4000 + 50_000 + 640_000 + 7_000_000 + 80_000_000 + 900_000_000, 0)


def test_a_failed_realloc_keeps_its_allocation(heap, tmp_path):
    path, _ = record(tmp_path, ["--fast", "--allocs"], heap, "failures")
    assert figures(view(path, "memory"), "allocations", "frees", "live_bytes") == (1, 0, 777)
    [kept] = rows(path, "allocations")
    assert rows(path, "allocations", "--address", kept["address"]) == [kept]


@pytest.mark.once
def test_the_hooks_leave_a_pending_dlerror_alone(heap, tmp_path):
    path, _ = record(tmp_path, ["--fast", "--allocs", "--locks", "--stacks"], heap, "dlerror")
    assert view(path, "memory")["allocations"] > 0


@transports
def test_order_holds_when_another_thread_frees(heap, tmp_path, transport):
    path, _ = record(tmp_path, [*transport, "--allocs"], heap, "threads")
    produce = by_name(path, "memory")["produce"]
    assert figures(produce, "allocations", "live_bytes") == (3000, 0)
    assert produce["peak_bytes"] <= 3 * 2048
    assert "not seen" not in str(view(path, "memory"))


def test_leaks_are_summed_by_stack(heap, tmp_path):
    path, _ = record(tmp_path, ["--fast", "--allocs", "--stacks"], "sh", "-c",
                     '"$0" leak; "$0" leak', heap)
    [leaks] = rows(path, "allocations", "--name", "leak", "--group-by", "stack")
    assert figures(leaks, "count", "bytes", "address") == (2, 2 * 12345, None)
    assert leaks["stack"][0].startswith("inlined_leak (")


def test_a_pool_inside_a_malloc_and_the_history_of_their_address(heap, tmp_path):
    path, _ = record(tmp_path, ["--fast", "--allocs"], heap, "pool")
    assert live(path) == [("pool", 4096), ("pool", 32)]
    arena, item = rows(path, "allocations", "--name", "pool")
    assert arena["stack"] is None
    assert item["site"] == item["stack"][0] == frame("pool", SOURCE, "ALLOC_STACK")

    def history(offset):
        found = rows(path, "allocations", "--address", hex(int(item["address"], 16) + offset),
                     "--sort", "allocated_ns", "--name", "pool")
        return [figures(row, "heap", "bytes", "freed_block") for row in found]

    assert history(0) == [("malloc", 4096, None), ("custom", 16, "pool"), ("custom", 32, None)]
    assert history(16) == [("malloc", 4096, None), ("custom", 32, None)]
    assert history(4096) == []
    assert "zebra" in tracemark("report", path, "--view", "allocations", "--address", "zebra",
                                status=2).stderr


@transports
def test_a_child_has_its_own_heap_which_exec_empties(heap, tmp_path, transport):
    path, _ = record(tmp_path, [*transport, "--allocs"], heap, "exec")
    found = {row["bytes"]: row["pid"] for row in rows(path, "allocations")}
    assert 2222 not in found and found[1111] != found[12345]


@transports
def test_the_macros_need_no_option_and_make_a_counter(tmp_path, transport):
    program = compile_program(EXAMPLES / "memory.c", tmp_path, library=PLAIN_LIBRARY)
    path, _ = record(tmp_path, transport, program)
    assert figures(view(path, "memory"), "allocations", "frees", "peak_bytes") == (300, 300, 2400)
    assert figures(by_name(path, "counters")["custom allocator bytes in use"], "max", "last") == \
        (2400, 0)


@pytest.mark.once
def test_sqlite_runs_unchanged_and_agrees_with_valgrind(tmp_path):
    command = [need_program("sqlite3"), "-init", "/dev/null", ":memory:"]
    judged = run(need_program("valgrind"), "--undef-value-errors=no", *command, input=SQL)
    usage = re.search(r"([\d,]+) allocs, [\d,]+ frees, ([\d,]+) bytes", judged.stderr)
    path, result = record(tmp_path, ["--fast", "--allocs"], *command, input=SQL)
    assert result.stdout == judged.stdout != ""
    assert figures(view(path, "memory"), "allocations", "bytes") == \
        tuple(int(number.replace(",", "")) for number in usage.groups())


def test_a_statically_linked_program_gets_advice(tmp_path):
    run("cc", "-static", "-x", "c", "-", "-o", tmp_path / "static", input="int main(void) {}")
    result = tracemark("record", "-o", tmp_path / "x.tmk", "--allocs", "--", tmp_path / "static")
    assert "linked statically" in result.stderr


def assert_sees_every_operator(path):
    memory = by_name(path, "memory")
    keys = ("allocations", "bytes", "live_bytes")
    assert figures(memory["every_form"], *keys) == (12, 12 * 64, 0)
    assert figures(memory["leak_half"], *keys) == (10_000, 10_000_000, 5_000_000)


def build_operators(output, *flags, compiler="g++"):
    return compile_program(PROGRAMS / "operators.cpp", output, "-std=c++17", "-O0", "-w",
                           "-fsized-deallocation", *flags,
                           library=PLAIN_LIBRARY._replace(cc=need_program(compiler)))


@pytest.mark.once
@pytest.mark.parametrize("allocator", ["libc.so.6", "libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_new_and_delete_are_seen_once_under_any_allocator(allocator, tmp_path):
    need(run("cc", f"-print-file-name={allocator}").stdout.startswith("/"),
         f"{allocator} is not installed")
    built = build_operators(tmp_path, "-Wl,--no-as-needed", f"-l:{allocator}")
    path, _ = record(tmp_path, ["--fast", "--allocs", "--stacks"], built)
    assert_sees_every_operator(path)
    [leak] = rows(path, "allocations", "--name", "leak_half", "--group-by", "stack")
    assert frame("leak_half", PROGRAMS / "operators.cpp", "new(1000)") in leak["stack"][:2]


@pytest.mark.once
def test_stack_of_new_has_no_frame_of_hooks_built_without_tail_calls(tmp_path):
    hooks = build_library(flags=["-fno-optimize-sibling-calls"], hooks=["allocs"]).path.with_name(
        "libtracemark-allocs.so")
    path, _ = record(tmp_path, ["--fast", "--stacks"], "env", f"LD_PRELOAD={hooks}",
                     build_operators(tmp_path))
    [leak] = rows(path, "allocations", "--name", "leak_half", "--group-by", "stack")
    assert frame("leak_half", PROGRAMS / "operators.cpp", "new(1000)") in leak["stack"][:2]


@pytest.mark.once
def test_new_works_in_a_plugin_of_a_c_program(tmp_path):
    """No C++ library is there when the hooks start, and none is ever in their scope."""
    plugin = build_operators(tmp_path / "plugin.so", "-shared", "-fPIC")
    host = compile_program(f"""
        #include <dlfcn.h>
        int main(void) {{ ((void (*)(void))dlsym(dlopen("{plugin}", RTLD_NOW), "plugin"))(); }}""",
                           tmp_path / "host", library=PLAIN_LIBRARY)
    assert_sees_every_operator(record(tmp_path, ["--fast", "--allocs"], host)[0])


@pytest.mark.once
def test_plugin_of_a_c_program_keeps_its_own_operators(tmp_path):
    """At -O2, destroy() jumps to delete, which then seems to be called by the host."""
    (tmp_path / "pool.cpp").write_text("""
        #include <cstddef>
        static int slot, deleted;
        __attribute__((noinline)) void *operator new(size_t) { return &slot; }
        __attribute__((noinline)) void operator delete(void *) noexcept { deleted++; }
        extern "C" void *create() { return operator new(sizeof(slot)); }
        extern "C" void destroy(void *memory) { operator delete(memory); }
        extern "C" int was_pooled(void *memory) { return memory == &slot && deleted == 1; }""")
    run(need_program("g++"), "-O2", "-shared", "-fPIC", "pool.cpp", "-o", "pool.so", cwd=tmp_path)
    host = compile_program("""
        #include <dlfcn.h>
        int main(void) {
            void *pool = dlopen("./pool.so", RTLD_NOW);
            void *memory = ((void *(*)(void))dlsym(pool, "create"))();
            ((void (*)(void *))dlsym(pool, "destroy"))(memory);
            return !((int (*)(void *))dlsym(pool, "was_pooled"))(memory);
        }""", tmp_path / "host", library=PLAIN_LIBRARY)
    record(tmp_path, ["--fast", "--allocs"], host, cwd=tmp_path, status=0)


@pytest.mark.once
def test_failed_new_throws_when_a_c_program_calls_it(tmp_path):
    """The caller's object has no operator new to look up."""
    (tmp_path / "guard.cpp").write_text("""
        #include <new>
        extern "C" int throws(void (*call)(void *(*)(std::size_t))) {
            try { call(operator new); } catch (const std::bad_alloc &) { return 1; }
            return 0;
        }""")
    run(need_program("g++"), "-shared", "-fPIC", "guard.cpp", "-o", "guard.so", cwd=tmp_path)
    host = compile_program("""
        #include <dlfcn.h>
        #include <stdint.h>
        static void *volatile memory;
        static void ask_too_much(void *(*allocate)(size_t)) { memory = allocate(PTRDIFF_MAX); }
        int main(void) {
            int (*throws)(void *) = dlsym(dlopen("./guard.so", RTLD_NOW), "throws");
            return !throws(ask_too_much);
        }""", tmp_path / "host", "-fexceptions", library=PLAIN_LIBRARY)
    record(tmp_path, ["--fast", "--allocs"], host, cwd=tmp_path, status=0)


@pytest.mark.once
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_program_with_address_sanitizer_is_recorded(compiler, tmp_path):
    """gcc's runtime is a shared library, and clang's is part of the executable."""
    built = build_operators(tmp_path, "-fsanitize=address", "-DSANITIZED", compiler=compiler)
    path, _ = record(tmp_path, ["--fast", "--allocs", "--locks"], built,
                     env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert_sees_every_operator(path)
