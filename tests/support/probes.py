"""For the tests of functions, memory, locks, stacks, names and GPU zones."""
import os
import platform
from pathlib import Path

import pytest

from support.harness import (BUILD, ROOT, SANITIZE, compile_program, need, run, tracemark,
                             tracemark_json)

EXAMPLES = ROOT / "examples"
PROGRAMS = ROOT / "tests" / "programs"

# For programs that get the hooks preloaded, which a sanitizer's runtime does not allow.
PLAIN_LIBRARY = BUILD / ("plain" if SANITIZE else "") / "libtracemark.a"

LAVAPIPE = Path(f"/usr/share/vulkan/icd.d/lvp_icd.{platform.machine()}.json")
SOFTWARE = {"VK_ICD_FILENAMES": str(LAVAPIPE), "LIBGL_ALWAYS_SOFTWARE": "1",
            "MESA_SHADER_CACHE_DISABLE": "true",
            "ASAN_OPTIONS": "detect_leaks=0"}  # Mesa keeps memory until the process ends

both_transports = pytest.mark.parametrize("transport", ["marker", "fast"])


def build(source, directory, *flags):
    return compile_program(source, directory / source.stem, *flags)


def build_for_hooks(source, directory, *flags):
    run("cc", "-O1", "-g", "-D_GNU_SOURCE", "-I", ROOT / "include", source, PLAIN_LIBRARY, *flags,
        "-pthread", "-o", directory / source.stem)
    return directory / source.stem


def build_vulkan(directory):
    need(LAVAPIPE.exists() and Path("/usr/include/vulkan").exists(), "lavapipe is not installed")
    return build(EXAMPLES / "vulkan.c", directory, "-lvulkan")


def record(directory, options, *command, transport="fast", **run_options):
    """Returns the file and the finished recorder."""
    path = directory / "trace.tmk"
    if transport == "marker":
        need(os.geteuid() == 0, "trace_marker needs root")
    flags = ["--fast"] if transport == "fast" else ["-b", "16384"]
    result = tracemark("record", "-o", path, *flags, *options, "--", *command, **run_options)
    return path, result


def view(path, name, *options):
    return tracemark_json("report", path, "--view", name, *options)


def by_name(path, name, *options):
    return {row["name"]: row for row in view(path, name, *options)["rows"]}


def line_of(source, text):
    """The number of the one line of source that holds text."""
    [number] = [n for n, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return number


def frame(function, source, text):
    """A frame of a call stack as reports show it."""
    return f"{function} ({source}:{line_of(source, text)})"
