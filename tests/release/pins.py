"""How a release's promises are read from a build, for tests/release/pin and for the tests alike."""
import csv
import io
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
RELEASES = sorted(path.parent for path in HERE.glob("*/interface.txt"))

# These keys hold sentences for people, which may be reworded.
PROSE = {"notes", "warnings", "sentence", "sentences"}


def output(*argv, **options):
    return subprocess.run([str(word) for word in argv], check=True, text=True,
                          stdout=subprocess.PIPE, **options).stdout


def make(tree, *arguments):
    output("make", "-s", "-j2", "-C", tree, "SANITIZE=", *arguments,
           env={**os.environ, "MAKEFLAGS": ""})


def install(tree, build, folder):
    """Installs from a copy of the build, which stays as it is. Returns the prefix."""
    shutil.copytree(build, folder / "build", symlinks=True, ignore=shutil.ignore_patterns("tests"))
    make(tree, f"O={folder}/build", "PREFIX=/usr/local", f"DESTDIR={folder}", "install")
    return folder / "usr/local"


def build_library(release, folder):
    """Unpacks and builds a release's library. Returns its headers and its static library."""
    output("tar", "-C", folder, "-xf", release / "library.tar.xz")
    make(folder, "O=build", "WERROR=", "CFLAGS=-O1", "build/libtracemark.a")
    return folder / "include", folder / "build/libtracemark.a"


def build_program(source, program, headers, *libraries):
    """Its debug information names no folder. The guest needs the libgcc that backtrace() loads."""
    output("cc", "-g", "-D_GNU_SOURCE", f"-ffile-prefix-map={source.parent}=.",
           f"-ffile-prefix-map={headers}=include", "-I", headers, source.name, *libraries,
           "-pthread", "-Wl,--no-as-needed", "-lgcc_s", "-o", program, cwd=source.parent,
           env={**os.environ, "PWD": str(source.parent)})
    return program


def build_workload(program, headers, *libraries):
    return build_program(HERE / "workload.c", program, headers, "-finstrument-functions",
                         *libraries)


def is_public(name):
    return name.lower().startswith(("tracemark", "gpuvis")) and not name.endswith(("_", "_H"))


def macros(clang):
    for name, parameters, body in re.findall(r"^#define (\w+)(\(.*?\))? ?(.*)",
                                             output(*clang, "-E", "-dM"), re.M):
        if is_public(name):
            number = f" {body}" if body[:1].isdigit() else ""
            yield f"macro {name}{re.sub(r'[A-Za-z_0-9]+', '_', parameters)}{number}"


def type_of(node):
    """In the source's words, whatever clang's version and target call them."""
    spelling = node["type"]["qualType"].replace("_Bool", "bool")
    return re.sub(r"struct __va_list(_tag \*)?", "va_list", spelling)


def describe_declaration(node):
    kind, name, members = node["kind"], node.get("name", ""), node.get("inner", [])
    if not is_public(name):
        return
    if kind in ("FunctionDecl", "VarDecl", "TypedefDecl"):
        yield f"{kind.removesuffix('Decl').lower()} {name}: {type_of(node)}"
    for index, member in enumerate(members):
        if member["kind"] == "FieldDecl" and name != "tracemark_vk":  # a handle: only ours look in
            yield f"member {name}.{member['name']}: #{index}, {type_of(member)}"
        elif member["kind"] == "EnumConstantDecl":
            value = re.search(r'"value": "(.*?)"', json.dumps(member))
            yield f"enum {name}.{member['name']}: {value[1] if value else index}"


def declarations(clang):
    tree = json.loads(output(*clang, "-fsyntax-only", "-Xclang", "-ast-dump=json"))
    for node in tree["inner"]:
        yield from describe_declaration(node)


def header_interface(include):
    """What each header gives, beyond what <tracemark.h> does. A part of another is not included."""
    def names(header):
        clang = ["clang", "-I", include, "-include", header, "-x", "c", "/dev/null"]
        return {*macros(clang), *declarations(clang),
                *(f"disabled {line}" for line in macros([*clang, "-DTRACEMARK_DISABLE"]))}

    common = names("tracemark.h")
    yield from (f"<tracemark.h> {line}" for line in common)
    for path in include.glob("tracemark/*.h"):
        if not path.stem.endswith("_impl"):
            header = path.relative_to(include)
            yield from (f"<{header}> {line}" for line in names(header) - common)


def library_interface(lib):
    for path in lib.glob("*.so"):
        for line in output("nm", "-D", "--defined-only", path).splitlines():
            yield f"{path.name} exports {line.split()[-1].replace('@@', '@')}"
        for soname in re.findall(r"SONAME +(\S+)", output("objdump", "-p", path)):
            yield f"{path.name} soname {soname}"
    for target in re.findall(r"add_library\((\S+)",
                             (lib / "cmake/tracemark/tracemark-config.cmake").read_text()):
        yield f"cmake target {target}"
    for flag in output("pkg-config", "--libs-only-l", "tracemark",
                       env={**os.environ, "PKG_CONFIG_PATH": str(lib / "pkgconfig")}).split():
        yield f"pkg-config tracemark {flag}"


def interface(prefix):
    """A line for each thing of an installed tracemark that a program or a package can rely on."""
    files = [path.relative_to(prefix) for path in prefix.rglob("*") if not path.is_dir()]
    return {*(f"file {path}" for path in files if "doc" not in path.parts),
            *header_interface(prefix / "include"), *library_interface(prefix / "lib")}


def run_query(command, build, release, folder):
    """Runs a shell command beside the release's captures. Returns its status and parsed output."""
    for capture in (release / "captures").iterdir():
        if not (folder / capture.name).exists():
            shutil.copy(capture, folder)
    result = subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=folder, timeout=120,
                            env={**os.environ, "PATH": f"{build}:{os.environ['PATH']}"},
                            stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8",
                            errors="replace")
    answer = {"status": result.returncode}
    if result.stdout.startswith("{"):
        answer["json"] = json.loads(result.stdout)
    elif "--format csv" in command:
        answer["csv"] = list(csv.DictReader(io.StringIO(result.stdout)))
    elif result.stdout:
        answer["lines"] = result.stdout.splitlines()
    return answer, result.stderr


def differences(released, current, where=""):
    """Yields what was removed or changed. An object may have gained keys."""
    if type(released) is not type(current):
        yield f"{where}: was {released!r}, is {current!r}"
    elif where.rpartition(".")[2] in PROSE:
        if released and not current:
            yield f"{where}: was {released!r}, is empty"
    elif isinstance(released, dict):
        for key, value in released.items():
            if key in current:
                yield from differences(value, current[key], f"{where}.{key}")
            else:
                yield f"{where}.{key}: is gone"
        if where.startswith(".csv") and [key for key in current if key in released] != [*released]:
            yield f"{where}: the columns were {[*released]}, are {[*current]}"
    elif isinstance(released, list):
        if len(released) != len(current):
            yield f"{where}: had {len(released)} items, has {len(current)}"
        for index, pair in enumerate(zip(released, current)):
            yield from differences(*pair, f"{where}[{index}]")
    elif released != current:
        yield f"{where}: was {released!r}, is {current!r}"
