"""Builds the programs that the tests record, and finds lines in their sources."""
import functools
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

from release import pins
from support.harness import BUILD, ROOT, SANITIZE, run

EXAMPLES = ROOT / "examples"
PROGRAMS = ROOT / "tests" / "programs"


class Library(NamedTuple):
    """A build of the static library, and how to compile a program that links it."""
    path: Path
    sanitize: str = ""
    cc: str = "cc"


LIBRARY = Library(BUILD / "libtracemark.a", SANITIZE)
# For programs that get the hooks preloaded, which a sanitizer's runtime does not allow.
PLAIN_LIBRARY = Library(BUILD / ("plain" if SANITIZE else "") / "libtracemark.a")


def compile_program(source, output, *flags, library=LIBRARY):
    """Builds a file, or C given as a string. A file's program may go into a folder, as with cp."""
    if isinstance(source, str):
        Path(f"{output}.c").write_text(source)
        source = Path(f"{output}.c")
    elif output.is_dir():
        output /= source.stem
    sanitizers = [f"-fsanitize={library.sanitize}"] if library.sanitize else []
    run(library.cc, "-O1", "-g", "-D_GNU_SOURCE", *sanitizers, "-I", ROOT, "-I", ROOT / "include",
        source, library.path, *flags, "-pthread", "-o", output)
    return output


@functools.cache
def shared_folder():
    """Lasts as long as the tests, and is open to every user."""
    folder = tempfile.TemporaryDirectory(dir="/tmp")
    os.chmod(folder.name, 0o755)
    return folder


@functools.cache
def program(name):
    """One of tests/programs/, built once for all tests."""
    return compile_program(PROGRAMS / f"{name}.c", Path(shared_folder().name))


def build_library(sanitize="", cc="cc", flags=(), hooks=()):
    """The static library once more, with another sanitizer, compiler or flags.

    The hooks that are named are built beside it.
    """
    path = Path(tempfile.mkdtemp(dir=shared_folder().name)) / "libtracemark.a"
    run("make", "-s", "-C", ROOT, f"O={path.parent}", f"CFLAGS=-O1 {' '.join(flags)}", "WERROR=1",
        f"SANITIZE={sanitize}", f"CC={cc}", path,
        *(path.with_name(f"libtracemark-{name}.so") for name in hooks), env={"MAKEFLAGS": ""})
    return Library(path, sanitize, cc)


@functools.cache
def released_library(release):
    return pins.build_library(release, Path(tempfile.mkdtemp(dir=shared_folder().name)))


def line_of(source, text):
    """The number of the one line of source that holds text."""
    [number] = [n for n, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return number


def frame(function, source, text):
    """A frame of a call stack as reports show it."""
    return f"{function} ({source}:{line_of(source, text)})"
