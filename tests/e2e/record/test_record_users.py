"""The recorder among users: a real sudo, accounts that exist only in the test's own mounts."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support.ftrace import MOUNT_TRACEFS, in_namespace
from support.harness import need_program, run
from support.processes import as_user
from support.record import transports
from support.reports import blocks

pytestmark = pytest.mark.usefixtures("home")

PLAYER, STRANGER, VIDEO = 61001, 61002, 61044
ACCOUNTS = {
    "passwd": f"root:x:0:0::/root:/bin/sh\nplayer:x:{PLAYER}:{PLAYER}::/home/player:/bin/sh\n",
    "group": f"root:x:0:\nplayer:x:{PLAYER}:\nvideo:x:{VIDEO}:player\n",
    "shadow": "root:*:19000::::::\nplayer:*:19000::::::\n",
    "sudoers": "Defaults !fqdn, !syslog, env_reset, secure_path=/usr/bin:/bin\n"
               "player ALL=(ALL) NOPASSWD:SETENV: ALL\n",
}


def as_player(script, setup=":", **options):
    """Runs a script as an ordinary user who may use sudo."""
    need_program("sudo")
    Path("etc").mkdir(exist_ok=True)
    for name, text in ACCOUNTS.items():
        Path("etc", name).write_text(text)
        Path("etc", name).chmod(0o440 if name == "sudoers" else 0o644)
    Path("script").write_text(script)
    return in_namespace("for file in etc/*; do mount --bind $file /$file; done;"
                        f"mount -t tmpfs none /run; {setup};"
                        f"setpriv --reuid {PLAYER} --regid {PLAYER} --init-groups sh -e script",
                        env={"HOME": "/home/player"}, **options)


def owner_and_mode(path):
    status = Path(path).lstat()
    return status.st_uid, status.st_gid, status.st_mode & 0o7777


@transports
def test_under_sudo_only_the_recorder_is_root(transport):
    """Kernel data wants sudo, but the program has to run as its normal user."""
    output = as_player(
        "export WAYLAND_DISPLAY=wayland-7 LD_LIBRARY_PATH=/opt/game PATH=/opt/bin:$PATH LEVEL=1\n"
        f"sudo LEVEL=2 ./tracemark record {' '.join(transport)} -- "
        "sh -c 'cat /proc/self/status; env; ls -l /proc/self/fd; ./recorded work 3'").stdout
    assert f"Uid:\t{PLAYER}\t{PLAYER}\t{PLAYER}\t{PLAYER}\n" in output
    assert f"Gid:\t{PLAYER}\t{PLAYER}\t{PLAYER}\t{PLAYER}\n" in output
    assert f"Groups:\t{PLAYER} {VIDEO} \n" in output and "CapPrm:\t0000000000000000" in output
    for variable in ("HOME=/home/player\n", "USER=player\n", "WAYLAND_DISPLAY=wayland-7\n",
                     "LD_LIBRARY_PATH=/opt/game\n", "PATH=/opt/bin:", "LEVEL=2\n"):
        assert f"\n{variable}" in output
    assert not re.search(r"-> .*(tracing|tracemark|\.tmk)", output), "a descriptor leaked"
    assert owner_and_mode("trace.tmk") == (PLAYER, PLAYER, 0o600)
    work = blocks("trace.tmk")["work"]
    assert work["count"] == 3 and work["blocked_ns"] > 0


@pytest.mark.parametrize("variable", [f"PKEXEC_UID={PLAYER}", "DOAS_USER=player"])
def test_other_ways_to_be_root_name_the_user_too(variable):
    result = as_player(f"sudo env -i {variable} ./tracemark record -- id -u")
    assert result.stdout == f"{PLAYER}\n" and owner_and_mode("trace.tmk")[0] == PLAYER


def test_user_option_keeps_root_for_the_program_alone():
    assert as_player("sudo ./tracemark record --user root -- id -u").stdout == "0\n"
    assert owner_and_mode("trace.tmk")[0] == PLAYER


@pytest.mark.parametrize("options", ["-o closed/x.tmk", "-o closed/x.dat",
                                     "-o closed/x.tmk --flight 1s"])
def test_under_sudo_output_goes_only_where_the_user_may_write(options):
    Path("closed").mkdir(0o755)
    result = as_player(f"sudo ./tracemark record {options} -- touch ran", status=125)
    assert f"cannot write {options.split()[1]}: Permission denied" in result.stderr
    assert "with the rights of player" in result.stderr
    assert not os.listdir("closed") and not Path("ran").exists()


@pytest.mark.parametrize("name, options", [("x.tmk", ""), ("x.dat", ""), ("x.tmk", "--flight 1s")])
def test_planted_link_is_replaced_and_not_followed(name, options):
    Path("precious").write_text("mine")
    os.chown("precious", PLAYER, PLAYER)
    Path(name).symlink_to("precious")
    os.lchown(name, STRANGER, STRANGER)
    as_player(f"sudo ./tracemark record -o {name} {options} -- ./recorded work 1")
    assert Path("precious").read_text() == "mine"
    assert owner_and_mode(name) == (PLAYER, PLAYER, 0o600)


def test_links_left_in_the_shared_directory_are_not_followed():
    Path("kept").mkdir()
    Path("kept/file").touch()
    output = as_player("sudo ./tracemark record -- sh -c 'shared=${TRACEMARK_RECORDER%/*};"
                       "echo $shared; mkdir $shared/deep; ln -s $PWD/kept $shared/deep/link;"
                       "! mv $shared $shared.moved'").stdout
    assert Path("kept/file").exists() and not Path(output.strip()).parent.exists()


def test_cleaning_up_removes_only_what_the_user_could():
    Path("mine/roots").mkdir(parents=True)
    Path("mine/roots/file").touch()
    os.chown("mine", PLAYER, PLAYER)
    output = as_player("sudo ./tracemark record -- sh -c 'shared=${TRACEMARK_RECORDER%/*};"
                       "echo $shared; mv mine $shared'").stdout
    shared = Path(output.strip())
    assert (shared / "mine/roots/file").exists() and os.listdir(shared) == ["mine"]
    shutil.rmtree(shared.parent)


@transports
def test_another_user_cannot_learn_where_markers_are_sent(transport):
    """Or they could listen there once the recorder has gone, and a daemon would talk to them."""
    script = (f"echo $TRACEMARK_RECORDER; {as_user(STRANGER)} sh -c "
              "'cat /proc/net/unix; ls -R ${TRACEMARK_RECORDER%/*/*} || :'")
    path, public = run("./tracemark", "record", *transport, "--", "sh", "-c",
                       script).stdout.split("\n", 1)
    secret = re.fullmatch(r".*/\w+-([0-9a-f]{16})", path)[1]
    assert str(Path(path).parent) in public and secret not in public


def test_another_user_cannot_add_markers():
    run("./tracemark", "record", "--", "sh", "-c",
        f"./recorded work 2; {as_user(STRANGER)} ./recorded work 5")
    assert blocks("trace.tmk")["work"]["count"] == 2


@pytest.mark.parametrize("setup", [MOUNT_TRACEFS, "umount -a -l -t tracefs,debugfs"],
                         ids=["closed", "unmounted"])
def test_ordinary_user_falls_back_to_shared_memory(setup):
    messages = as_player("./tracemark record -- ./recorded family", setup).stderr
    assert "scheduler data is missing" in messages and "sudo" in messages
    work = blocks("trace.tmk")["work"]
    assert (work["count"], work["running_ns"]) == (7, None)
    assert re.search(r"FAIL .*\n +fix: +use sudo",
                     as_player("./tracemark doctor", setup, status=1).stdout)


def test_ordinary_user_cannot_attach_to_another():
    result = as_player(f"./tracemark record -p {os.getpid()}", status=125)
    assert "belongs to another user" in result.stderr


def test_recorder_started_with_sudo_answers_to_its_user():
    name = f"--name users-{os.getpid()}"
    as_player(f"sudo ./tracemark start {name} --duration 60s\n"
              f"./tracemark snapshot {name}\n"
              f"./tracemark snapshot {name} -o mine.tmk\n"
              f"if ./tracemark snapshot {name} -o etc/x.tmk; then exit 1; fi\n"
              f"./tracemark stop {name}\n")
    assert owner_and_mode("trace.tmk") == owner_and_mode("mine.tmk") == (PLAYER, PLAYER, 0o600)
