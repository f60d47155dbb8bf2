"""What make says when a package that the command needs is missing or too old."""
import re
from pathlib import Path

import pytest

from support.harness import ROOT, run

pytestmark = pytest.mark.once
LEAST = re.search(r"LIBTRACEFS_LEAST := (\S+)", (ROOT / "mk/cmd.mk").read_text())[1]


def make(directory, *args, **options):
    return run("make", "-s", "-C", ROOT, f"O={directory}/build", *args, **options)


def refusal(directory, *args, **options):
    """The one line with which make stops, before it has compiled anything."""
    [line] = make(directory, directory / "build/tracemark", *args, status=2,
                  **options).stderr.splitlines()
    assert not list(directory.glob("build/obj/cmd/**/*.o"))
    return line


@pytest.fixture
def packages(tmp_path):
    """A folder of links to the machine's .pc files."""
    folder = tmp_path / "pkgconfig"
    folder.mkdir()
    places = run("pkg-config", "--variable=pc_path", "pkg-config").stdout.strip().split(":")
    for file in (file for place in places for file in Path(place).glob("*.pc")):
        if not (folder / file.name).exists():
            (folder / file.name).symlink_to(file)
    return folder


def only(folder):
    return {"PKG_CONFIG_LIBDIR": str(folder), "PKG_CONFIG_PATH": ""}


def set_libtracefs_version(packages, version):
    file = packages / "libtracefs.pc"
    text = re.sub(r"(?m)^Version:.*", f"Version: {version}", file.read_text())
    file.unlink()
    file.write_text(text)


def test_every_missing_package_is_named(tmp_path, packages):
    (packages / "libtracefs.pc").unlink()
    (packages / "yajl.pc").unlink()
    line = refusal(tmp_path, env=only(packages))
    assert "needs the development files of: libtracefs yajl." in line and "scripts/deps" in line


def test_missing_header_names_its_package(tmp_path):
    assert "files of: libiberty xxHash libpfm4." in refusal(tmp_path, "CPPFLAGS=-nostdinc")


def test_missing_pkg_config_is_named(tmp_path):
    assert "needs no-pkg-config." in refusal(tmp_path, "PKG_CONFIG=no-pkg-config")


def test_old_libtracefs_is_refused_with_both_versions(tmp_path, packages):
    set_libtracefs_version(packages, "1.5.0")
    line = refusal(tmp_path, env=only(packages))
    assert f"needs libtracefs {LEAST} or later, and found 1.5.0" in line


@pytest.mark.parametrize("version", [LEAST, "1.100.0"])
def test_the_least_libtracefs_and_later_ones_are_taken(tmp_path, packages, version):
    set_libtracefs_version(packages, version)
    target = tmp_path / "build/obj/cmd/base/vec.o"
    make(tmp_path, target, env=only(packages))
    assert target.exists()


def test_the_library_and_cleaning_need_no_package(tmp_path):
    assert not make(tmp_path, "lib", "CFLAGS=-O0", env=only(tmp_path)).stderr
    assert (tmp_path / "build/libtracemark.a").exists()
    assert not make(tmp_path, "clean", env=only(tmp_path)).stderr
    assert not (tmp_path / "build").exists()
