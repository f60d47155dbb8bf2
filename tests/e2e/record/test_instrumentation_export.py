"""Every kind of instrumentation in one recording, as Perfetto's own reader sees its export."""
import pytest

from support.harness import run, tracemark
from support.programs import EXAMPLES, compile_program, frame
from support.record import record
from support.reports import blocks, by_name, perfetto_query, rows
from support.software_gpu import SOFTWARE, vulkan_example

# One query, since the reader takes seconds to start.
FACTS = """
select 'count ' || name as fact, count(*) as value from slice group by name
union all select 'time ' || name, sum(dur) from slice group by name
union all select 'track ' || s.name, t.name from slice s join track t on s.track_id = t.id
union all select 'peak ' || t.name, cast(max(value) as int)
    from counter c join process_counter_track t on c.track_id = t.id group by t.name
union all select s.name || ' ' || a.key, a.display_value from slice s join args a using (arg_set_id)
union all select 'thread ' || name, 1 from thread
union all select 'errors', count(*) from stats where severity = 'error' and value > 0
"""


@pytest.mark.once
def test_functions_memory_locks_stacks_zones_and_names_reach_perfetto(tmp_path):
    for name in ("memory", "locks", "names", "gpuvis"):
        compile_program(EXAMPLES / f"{name}.c", tmp_path)
    vulkan_example(tmp_path)
    run("cc", "-g", "-finstrument-functions", EXAMPLES / "functions.c",
        "-o", tmp_path / "functions")
    path, _ = record(tmp_path, ["--fast", "--functions", "--allocs", "--locks"], "sh", "-ec",
                     "./functions; ./memory; ./locks; ./names; ./gpuvis; ./vulkan", cwd=tmp_path,
                     env=SOFTWARE)
    tracemark("convert", path, "-o", tmp_path / "out.pftrace")
    facts = [(row["fact"], row["value"]) for row in perfetto_query(tmp_path / "out.pftrace", FACTS)]

    heap_peak = max(row["max"] for row in rows(path, "counters")
                    if row["name"] == "malloc bytes in use")
    for fact in [("errors", 0), ("count divides", 5287),
                 ("peak custom allocator bytes in use", 2400),
                 ("peak malloc bytes in use", heap_peak),
                 ("time wait for world_lock", by_name(path, "locks")["world_lock"]["wait_ns"]),
                 ("wait for world_lock debug.holder_block", "save_world"),
                 ("track fill", "Vulkan graphics"), ("time fill", blocks(path)["fill"]["total_ns"]),
                 ("time expected scan-out", 4_500_000), ("thread main loop and asset loader", 1),
                 ("load_asset debug.notes", "from font.ttf")]:
        assert (fact[0], str(fact[1])) in facts
    assert any("level 1" in name + value for name, value in facts)
    assert any(name == "load_asset debug.stack" and
               frame("open_menu", EXAMPLES / "names.c", "font.ttf") in value
               for name, value in facts)
