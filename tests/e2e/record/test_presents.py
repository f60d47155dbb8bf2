"""record --frames: Debian's programs on headless servers, and each way to reach a present."""
import os
import re
import shutil
import signal
import sys
import sysconfig
from collections import Counter

import pytest

from support import displays
from support.harness import BUILD, TRACEMARK, need, need_program, run, tracemark
from support.processes import TIMEOUT_S, finish
from support.programs import PLAIN_LIBRARY, PROGRAMS, build_library, compile_program
from support.record import record, start_recorder, transports
from support.reports import counts, rows
from support.software_gpu import LAVAPIPE, SOFTWARE

FRAMES = ["--frames", "--fast", "--no-sample"]
MULTIARCH = sysconfig.get_config_var("MULTIARCH")
BITS_32 = ["-m32", "-idirafter", f"/usr/include/{MULTIARCH}"]


@pytest.fixture(scope="module")
def x11():
    with displays.xvfb() as environment:
        yield environment


@pytest.fixture(scope="module")
def wayland():
    with displays.weston() as environment:
        yield environment


@pytest.fixture(scope="module")
def presents(tmp_path_factory):
    need(os.path.exists("/usr/include/EGL/egl.h"), "EGL's headers are not installed")
    return compile_program(PROGRAMS / "presents.c", tmp_path_factory.mktemp("presents"),
                           library=PLAIN_LIBRARY)


def build(source, output, *flags):
    run("cc", "-O2", "-D_GNU_SOURCE", "-x", "c", "-", *flags, "-o", output, input=source)
    return output


def build_shared(source, output, *flags):
    return build(source, output, "-shared", "-fPIC", *flags)


def frames_by_set(path):
    return Counter(row["set"] for row in rows(path, "frames"))


def assert_presents(path, function, count):
    """The first present begins the first frame."""
    assert counts(path) == {function: (count, 0)}
    assert frames_by_set(path) == {"present": count - 1}


# glxgears never stops, so this ends it at its first report, which is due after five seconds of a
# clock that goes by the swaps. It is also an overlay, as MangoHud is.
OVERLAY = r"""
#include <dlfcn.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

static int swaps;

int gettimeofday(struct timeval *now, void *zone)
{
    *now = (struct timeval){ 1 + swaps / 10, swaps % 10 * 100000 };
    return 0;
}

void glXSwapBuffers(void *display, unsigned long window)
{
    swaps++;
    ((typeof(glXSwapBuffers) *)dlsym(RTLD_NEXT, "glXSwapBuffers"))(display, window);
}

int fflush(FILE *file)
{
    int ret = ((typeof(fflush) *)dlsym(RTLD_NEXT, "fflush"))(file);

    if (file == stdout && swaps) {
        dprintf(1, "the overlay saw %d\n", swaps);
        _exit(0);
    }
    return ret;
}
"""


def test_glxgears_has_the_frames_that_it_reports(x11, tmp_path):
    overlay = build_shared(OVERLAY, tmp_path / "overlay.so")
    path, result = record(tmp_path, FRAMES, "sh", "-c", 'LD_PRELOAD=$LD_PRELOAD:$0 exec "$@"',
                          overlay, need_program(f"glxgears.{MULTIARCH}"), env=x11)
    reported = int(re.search(r"(\d+) frames in", result.stdout)[1])
    assert 50 <= reported <= 52
    assert_presents(path, "glXSwapBuffers", reported)
    assert f"the overlay saw {reported}\n" in result.stdout


def record_glmark2(tmp_path, environment):
    return record(tmp_path, FRAMES, need_program("glmark2"), "--size", "64x64", "--frame-end",
                  "swap", "-b", "clear:nframes=40:duration=600", env=environment)[0]


def test_glmark2_has_the_frames_that_it_was_asked_for(x11, tmp_path):
    assert_presents(record_glmark2(tmp_path, x11), "glXSwapBuffers", 40)


def test_opengl_on_top_of_vulkan_has_each_frame_once(x11, tmp_path):
    need(LAVAPIPE.exists() and os.path.exists(f"/usr/lib/{MULTIARCH}/dri/zink_dri.so"),
         "lavapipe or Zink is not installed")
    path = record_glmark2(tmp_path, {**x11, "GALLIUM_DRIVER": "zink",
                                     "MESA_LOADER_DRIVER_OVERRIDE": "zink"})
    assert set(counts(path)) == {"glXSwapBuffers", "vkQueuePresentKHR"}
    assert frames_by_set(path) == {"present": 39}


@pytest.mark.parametrize("program, server", [("vkcube", "x11"), ("vkcube-wayland", "wayland")])
def test_vkcube_has_the_frames_that_it_was_asked_for(program, server, request, tmp_path):
    need(LAVAPIPE.exists(), "lavapipe is not installed")
    path, _ = record(tmp_path, FRAMES, need_program(program), "--c", 20, "--width", 64,
                     "--height", 64, env=request.getfixturevalue(server))
    assert_presents(path, "vkQueuePresentKHR", 20)


def record_until_attached(path, program, environment, attaches):
    """Interrupts a Wayland client. Returns how many buffers it says that it has attached."""
    def is_attach(line):
        return bool(re.search(r"-> wl_surface@\d+\.attach\(wl_buffer", line))

    script = f'echo $$; exec timeout --foreground {TIMEOUT_S} "$0"'
    with start_recorder(path, *FRAMES, "--", "sh", "-c", script, program,
                        env={**os.environ, **environment, "WAYLAND_DEBUG": "client"}) as recorder:
        pid, seen = int(recorder.stdout.readline()), 0
        for line in recorder.stderr:
            seen += is_attach(line)
            if seen == attaches and is_attach(line):
                os.kill(pid, signal.SIGINT)
        finish(recorder)
    assert seen >= attaches
    return seen


@pytest.mark.parametrize("program, function", [
    ("weston-simple-shm", "wl_surface_commit"),
    ("weston-simple-egl", "eglSwapBuffers"),  # the commit inside it is no second present
])
def test_wayland_client_has_a_present_for_each_buffer(program, function, wayland, tmp_path):
    path = tmp_path / "trace.tmk"
    attached = record_until_attached(path, need_program(program), wayland, 10)
    assert_presents(path, function, attached)


# As a binding does, it finds libwayland with dlsym(). Only three of its commits show a buffer.
WAYLAND_BINDING = """
import os
from ctypes import CDLL, CFUNCTYPE, addressof, c_char, c_char_p, c_uint, c_void_p as P

wl = CDLL("libwayland-client.so.0")
wl.wl_display_connect.restype = wl.wl_proxy_marshal_flags.restype = P

def create(proxy, opcode, kind, *arguments):
    interface = P(addressof(c_char.in_dll(wl, f"wl_{kind}_interface")))
    return P(wl.wl_proxy_marshal_flags(proxy, opcode, interface, 1, 0, *arguments))

def bind(kind):
    return create(registry, 0, kind, names[f"wl_{kind}"], f"wl_{kind}".encode(), 1, None)

display, names = P(wl.wl_display_connect(None)), {}
registry = create(display, 1, "registry", None)
on_global = CFUNCTYPE(None, P, P, c_uint, c_char_p, c_uint)
listener = (on_global * 2)(on_global(lambda *event: names.update({event[3].decode(): event[2]})))
wl.wl_proxy_add_listener(registry, listener, None)
wl.wl_display_roundtrip(display)
memory = os.memfd_create("pixels")
os.ftruncate(memory, 64)
buffer = create(create(bind("shm"), 0, "shm_pool", None, memory, 64), 0, "buffer",
                None, 0, 4, 4, 16, 0)
surface = create(bind("compositor"), 0, "surface", None)
for send in (lambda opcode, *words: wl.wl_proxy_marshal(surface, opcode, *words),
             lambda opcode, *words: wl.wl_proxy_marshal_array(surface, opcode, (P * 3)(*words)),
             lambda opcode, *words: wl.wl_proxy_marshal_array_flags(surface, opcode, None, 1, 0,
                                                                    (P * 3)(*words))):
    for attached in buffer, None:
        send(1, attached, 0, 0)
        send(6)
        send(6)
assert wl.wl_display_roundtrip(display) >= 0
"""


def test_each_way_to_send_a_wayland_request(wayland, tmp_path):
    path, _ = record(tmp_path, FRAMES, sys.executable, "-c", WAYLAND_BINDING, env=wayland)
    assert_presents(path, "wl_surface_commit", 3)


def record_scenario(tmp_path, presents, *arguments, options=FRAMES):
    return record(tmp_path, options, presents, *arguments, env=SOFTWARE)[0]


@transports
def test_present_found_with_dlsym(presents, transport, tmp_path):
    path, result = record(tmp_path, ["--frames", *transport], presents, "dlsym", env=SOFTWARE)
    assert_presents(path, "eglSwapBuffers", 10)
    assert "saw no present" not in result.stderr


@pytest.mark.parametrize("scenario", ["get-proc-address", "global"])
def test_present_found_by_another_lookup(presents, scenario, tmp_path):
    assert_presents(record_scenario(tmp_path, presents, scenario), "eglSwapBuffers", 10)


@pytest.mark.parametrize("flag", ["-O0", "-O2"], ids=["call", "tail-call"])
def test_present_in_a_private_plugin_that_links_egl(presents, flag, tmp_path):
    plugin = build_shared("#include <EGL/egl.h>\n"
                          "unsigned plugin_swap(void *d, void *s) { return eglSwapBuffers(d, s); }",
                          tmp_path / "plugin.so", flag, "-lEGL")
    assert_presents(record_scenario(tmp_path, presents, "plugin", plugin), "eglSwapBuffers", 10)


def test_egl_on_top_of_another_presents_once(presents, tmp_path):
    own = build_shared("""
        #include <dlfcn.h>
        unsigned eglSwapBuffers(void *display, void *surface)
        {
            typeof(eglSwapBuffers) *swap = dlsym(dlopen("libEGL.so.1", RTLD_NOW), __func__);
            return swap(display, surface);
        }""", tmp_path / "own.so")
    assert_presents(record_scenario(tmp_path, presents, "own-egl", own), "eglSwapBuffers", 10)


@pytest.mark.parametrize("scenario, frames", [
    ("two-windows", {"present": 9, "present 2": 9}),
    ("two-threads", {"present": 18}),
    ("own-marks", {"present": 9, None: 9}),
    ("failure", {}),
])
def test_each_loop_keeps_its_own_frames(presents, scenario, frames, tmp_path):
    assert frames_by_set(record_scenario(tmp_path, presents, scenario)) == frames


def test_it_works_beside_the_other_hooks(presents, tmp_path):
    path = record_scenario(tmp_path, presents, "dlsym", options=[*FRAMES, "--allocs", "--locks"])
    assert_presents(path, "eglSwapBuffers", 10)


LOOKUPS = r"""
#include <dlfcn.h>
#include <stdio.h>

void show(void *handle, const char *name)
{
    void *found = dlsym(handle, name);
    int has_error = dlerror() != NULL;
    Dl_info info = { "nothing" };

    dladdr(found, &info);
    printf("%s: %s, error %d\n", name, info.dli_fname, has_error);
}

int main(int argc, char **argv)
{
    void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), *handles[] = {
        RTLD_DEFAULT, RTLD_NEXT, dlopen(NULL, RTLD_NOW), plugin };
    typeof(show) *show_from_plugin = dlsym(plugin, "show");

    for (int i = 0; i < 4; i++) {
        show(handles[i], "eglSwapBuffers");
        show(handles[i], "cos");
        show_from_plugin(handles[i], "glXGetProcAddress");
        show_from_plugin(handles[i], "cos");
        show_from_plugin(handles[i], "show");
    }
    return 0;
}
"""


@pytest.mark.parametrize("flags", [
    None,
    pytest.param(["-O0"], marks=pytest.mark.once),
    pytest.param(BITS_32, marks=pytest.mark.once),
], ids=["built", "unoptimised", "32-bit"])
def test_lookups_give_what_they_give_without_the_hooks(flags, tmp_path):
    need(flags != BITS_32 or os.path.exists("/usr/lib32/libc.so"), "no 32-bit libc")
    beside = build_library(flags=flags, hooks=["frames"]) if flags else PLAIN_LIBRARY
    plugin = build_shared(LOOKUPS, tmp_path / "plugin.so", *flags or [], "-Wl,--no-as-needed",
                          "-lm")
    program = build(LOOKUPS, tmp_path / "lookups", *flags or [])
    plain = run(program, plugin).stdout
    assert "cos: nothing, error 1" in plain and "libm.so.6, error 0" in plain
    hooks = beside.path.with_name("libtracemark-frames.so")
    hooked = run(program, plugin, env={"LD_PRELOAD": str(hooks)})
    assert (hooked.stdout, hooked.stderr) == (plain, "")


RELOADS = r"""
#include <dlfcn.h>
#include <stddef.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
    for (int i = 0; i < 10; i++) {
        void *plugin = dlopen(argv[1], RTLD_NOW);
        int (*swap)(void *, void *) = dlsym(plugin, argv[2]);
        Dl_info egl;

        dladdr(dlsym(plugin, "eglGetError"), &egl);
        swap(NULL, argv);
        dlclose(plugin);
        /* It must be gone, and cannot come back to the same place. */
        if (mmap(egl.dli_fbase, 1 << 14, PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
            return 1;
    }
    return 0;
}
"""


@pytest.mark.parametrize("function", ["eglSwapBuffers", "plugin_swap"])
def test_library_that_is_unloaded_and_loaded_again(function, tmp_path):
    plugin = build_shared("""
        int eglGetError(void) { return 0; }
        int eglSwapBuffers(void *display, void *surface) { return 1; }
        int plugin_swap(void *display, void *surface) { return eglSwapBuffers(display, surface); }
        """, tmp_path / "plugin.so")
    path, _ = record(tmp_path, FRAMES, build(RELOADS, tmp_path / "reloads"), plugin, function)
    assert_presents(path, "eglSwapBuffers", 10)


def test_each_private_plugin_calls_the_library_that_it_links(tmp_path):
    plugins = []
    for n in 1, 2:
        egl = build_shared(f"int eglSwapBuffers(void *d, void *s) {{ return {n}; }}",
                           tmp_path / f"egl{n}.so")
        plugins.append(build_shared("int eglSwapBuffers(void *, void *);\n"
                                    "int draw(void) { return 10 * eglSwapBuffers(0, draw); }",
                                    tmp_path / f"plugin{n}.so", "-x", "none", egl))
    script = "import ctypes, sys; print(*(ctypes.CDLL(path).draw() for path in sys.argv[1:] * 2))"
    path, result = record(tmp_path, FRAMES, sys.executable, "-c", script, *plugins)
    assert result.stdout == "10 20 10 20\n"
    assert frames_by_set(path) == {"present": 1, "present 2": 1}


@pytest.mark.parametrize("before, kept", [("", "/usr/local/share:/usr/share"), ("/a:/b", "/a:/b")])
def test_the_programs_data_folders_stay_first(before, kept, tmp_path):
    _, result = record(tmp_path, FRAMES, "printenv", "XDG_DATA_DIRS", env={"XDG_DATA_DIRS": before})
    assert re.fullmatch(f"{kept}:[^:]*/tracemark-frames\n", result.stdout)


def hint_of(path):
    return tracemark("explain", path, status=None).stderr.split("hint: ")[-1]


def test_program_without_presents_is_named_as_such(tmp_path):
    path, result = record(tmp_path, FRAMES, "true")
    assert "--frames saw no present" in result.stderr
    assert "--probe" in hint_of(path) and "--frames" not in hint_of(path)


def test_hint_for_a_program_that_draws_is_frames(x11, tmp_path):
    path, _ = record(tmp_path, [], need_program("glmark2"), "--size", "64x64", "-b",
                     "clear:duration=0.3", env=x11)
    assert "record again with --frames" in hint_of(path) and "--probe" not in hint_of(path)


def test_hint_for_a_program_that_only_computes_is_probe(tmp_path):
    path, _ = record(tmp_path, [], "sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done")
    assert "--probe FUNCTION" in hint_of(path) and "--frames" not in hint_of(path)


def test_running_program_is_refused(tmp_path):
    result = tracemark("record", "--frames", "-p", os.getpid(), status=None, cwd=tmp_path)
    assert result.returncode and "--frames" in result.stderr and "command" in result.stderr


def test_missing_layer_is_named(tmp_path):
    for file in TRACEMARK, BUILD / "libtracemark-frames.so":
        shutil.copy(file, tmp_path)
    result = run("./tracemark", "record", *FRAMES, "--", "true", status=125, cwd=tmp_path)
    assert "needs its Vulkan layer" in result.stderr and "tracemark.json" in result.stderr
