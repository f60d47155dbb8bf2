"""Vulkan and OpenGL zones, on Mesa's software drivers, and a pretended GPU for the clock."""
from pathlib import Path

import pytest

from support.harness import need, run
from support.programs import EXAMPLES, PROGRAMS, compile_program, frame, program
from support.record import record, transports
from support.reports import blocks, info, rows, view
from support.software_gpu import SOFTWARE, vulkan_example

SLOTS = 4096


@pytest.fixture(scope="module")
def vulkan(tmp_path_factory):
    return vulkan_example(tmp_path_factory.mktemp("vulkan"))


@pytest.fixture(scope="module")
def opengl(tmp_path_factory):
    need(Path("/usr/include/EGL").exists(), "EGL is not installed")
    return compile_program(EXAMPLES / "opengl.c", tmp_path_factory.mktemp("opengl"), "-lEGL",
                           "-lGL")


@pytest.fixture(scope="module")
def pretended(tmp_path_factory):
    return compile_program(PROGRAMS / "gpu_clock.c", tmp_path_factory.mktemp("gpu_clock"))


def spans(path, name):
    return sorted(rows(path, "spans", "--block", name), key=lambda span: span["start_ns"])


def end_of(span):
    return span["start_ns"] + span["duration_ns"]


def assert_inside(path, inner, outer, count):
    zones, hosts = spans(path, inner), spans(path, outer)
    assert len(zones) == len(hosts) == count
    for zone, host in zip(zones, hosts):
        assert host["start_ns"] <= zone["start_ns"] <= end_of(zone) <= end_of(host)


@transports
def test_a_vulkan_zone_falls_between_its_submit_and_the_end_of_the_wait(vulkan, tmp_path,
                                                                        transport):
    path, _ = record(tmp_path, transport, vulkan, 20, env=SOFTWARE)
    assert_inside(path, "passes", "submit_and_wait", 20)
    assert_inside(path, "fill", "passes", 20)
    fill = spans(path, "fill")[0]
    assert fill["track"] == "Vulkan graphics" and fill["duration_ns"] > 0
    assert fill["stack"][0] == frame("record_passes", EXAMPLES / "vulkan.c", "ZONE_STACK")


@pytest.mark.alone
def test_vulkan_is_calibrated_without_the_extension(vulkan, tmp_path):
    """By a round trip to the queue, which a busy machine would make longer than a whole frame."""
    path, _ = record(tmp_path, ["--fast"], vulkan, 20, "plain", env=SOFTWARE)
    assert_inside(path, "fill", "submit_and_wait", 20)


@pytest.mark.once
def test_vulkan_is_calibrated_through_the_khr_extension(vulkan, tmp_path):
    khr = compile_program(EXAMPLES / "vulkan.c", tmp_path, PROGRAMS / "vulkan_khr.c",
                          "-Wl,--wrap=vkGetInstanceProcAddr", "-lvulkan")
    path, result = record(tmp_path, ["--fast"], khr, 3, env=SOFTWARE)
    assert "KHR" in result.stdout
    assert_inside(path, "fill", "submit_and_wait", 3)


@pytest.mark.once
def test_vulkan_queries_are_reset_and_used_again(vulkan, tmp_path):
    frames = SLOTS // 3 + 200
    path, _ = record(tmp_path, ["--fast"], vulkan, frames, env=SOFTWARE)
    assert_inside(path, "clear", "submit_and_wait", frames)


@pytest.mark.parametrize("transport, api", [([], []), (["--fast"], []), (["--fast"], ["es"])],
                         ids=["marker", "fast", "fast-es"])
def test_an_opengl_zone_falls_between_its_submit_and_the_end_of_the_wait(opengl, tmp_path,
                                                                         transport, api):
    path, _ = record(tmp_path, transport, opengl, 20, *api, env=SOFTWARE)
    assert_inside(path, "clear", "submit_and_wait", 20)
    zone = spans(path, "clear")[0]
    assert zone["track"] == "OpenGL main"
    assert zone["stack"][0] == frame("clear", EXAMPLES / "opengl.c", "ZONE_STACK")


@pytest.mark.once
def test_the_examples_run_while_nobody_records(vulkan, opengl):
    for example in (vulkan, opengl):
        assert run(example, env={**SOFTWARE, "TRACEMARK": "off"}).stdout == ""


@pytest.mark.parametrize("drift_ppm, stretch", [(200_000, 1), (0, 1.2)])
def test_a_slow_wrapping_drifting_counter_is_put_on_our_clock(pretended, tmp_path, drift_ppm,
                                                              stretch):
    path, result = record(tmp_path, ["--fast"], pretended, drift_ppm, 1)
    start_ns, end_ns = map(int, result.stdout.split())
    [zone] = spans(path, "work")
    assert zone["duration_ns"] == pytest.approx((end_ns - start_ns) * stretch, abs=200)
    assert stretch != 1 or zone["start_ns"] == pytest.approx(start_ns, abs=10_000)


def test_zones_that_find_no_free_query_are_reported(pretended, tmp_path):
    path, _ = record(tmp_path, ["--fast"], pretended, 0, SLOTS + 10)
    assert blocks(path)["work"]["count"] == SLOTS
    assert "GPU zones are missing" in str(view(path, "blocks"))
    assert info(path)["lost_events"] == 10


@transports
def test_zones_around_a_disjoint_event_are_counted_as_lost(tmp_path, transport):
    path, result = record(tmp_path, transport, program("gles_disjoint"))
    assert blocks(path).keys() == {"before", "after"}
    assert spans(path, "after")[0]["start_ns"] == pytest.approx(int(result.stdout), abs=30e9)
    assert info(path)["lost_events"] == 2 and "disjoint event" in str(info(path)["warnings"])


@transports
def test_the_recorder_counts_dropped_zones(tmp_path, transport):
    _, result = record(tmp_path, [*transport, "--strict"], program("gles_disjoint"), status=125)
    assert "lost 2 markers" in result.stderr and "disjoint event" in result.stderr
