"""The fuzzed parsers and their seeds. As a program, fuzzes them: see scripts/fuzz."""
import gzip
import io
import lzma
import os
import random
import struct
import sys
import zipfile
import zlib
from pathlib import Path

from support import synthetic_perfetto as perfetto
from support.harness import BUILD, FIXTURES, ROOT, run, tracemark
from support.synthetic_dat import LatencyDat
from support.synthetic_perf import SCRIPT, small_recording

SEEDS = ROOT / "tests" / "fuzz" / "seeds"

# The program in tests/fuzz/ for each parser, and the input format that it is kept to.
PARSERS = {
    **{name: ("capture", name) for name in ("trace-dat", "tmk", "ftrace-text", "systrace",
                                            "callgrind", "android-method", "chrome-json",
                                            "perfetto", "perf-data", "perf-script")},
    **{source.stem: (source.stem, "") for source in sorted((ROOT / "tests/fuzz").glob("*.c"))
       if source.stem != "capture"},
}


def short_text():
    """Two frames of the stalls recording."""
    lines = (FIXTURES / "stalls.txt").read_bytes().splitlines(keepends=True)
    return b"".join(lines[:12] + lines[250:350])


def converted(text, to):
    return tracemark("convert", "-", "--to", to, "-o", "-", input=text, text=False).stdout


def bare_chunks(tmk):
    chunks, offset = b"", 12
    while offset < len(tmk):
        kind, size = struct.unpack_from("<II", tmk, offset)
        stored = tmk[offset + 16:offset + 16 + size]
        plain = run("zstd", "-dc", input=stored, text=False).stdout if size else b""
        chunks += struct.pack("<BH", kind, len(plain)) + plain
        offset += 16 + size
    return chunks


def packed(data):
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("notes"), "It stutters.")
        archive.writestr(zipfile.ZipInfo("trace"), data)
    return [gzip.compress(data, mtime=0), lzma.compress(data, preset=0), zipped.getvalue()]


def unwind_place():
    """The frame is at register 7 plus 8, by an expression, and the return address below it."""
    return struct.pack("<BB BBHIQ BBBBI BBHIq QQQ", 1, 0, 2, 0, 0, 1, 0, 16, 0, 0, 1, 1,
                       1, 16, 0, 0, -8, 0x77, 8, 0)


def atrace_through_adb(text):
    return (b"TRACE:\n" + zlib.compress(text)).replace(b"\n", b"\r\n")


def latency_dats():
    dat = LatencyDat((FIXTURES / "latency-wakeup_rt.txt").read_bytes())
    return [dat.file(6), dat.file(7), dat.file(7, "zlib")]


def tmk_files():
    return [converted(short_text(), "tmk"), *map(Path.read_bytes, sorted(FIXTURES.glob("*.tmk")))]


def perfetto_traces():
    traces = [perfetto.trace(*packets) for packets in (
        perfetto.system_packets(frames=4), perfetto.sdk_packets(), perfetto.sample_packets(),
        perfetto.gpu_packets(), perfetto.generic_packets(), perfetto.legacy_packets(),
        perfetto.overflow_packets())]
    return [*traces, perfetto.deflated(traces[1]), perfetto.zstd_packed(traces[1]),
            converted(short_text(), "perfetto")]


GENERATED = {
    "trace-dat": lambda: [converted(short_text(), "trace-dat"), *latency_dats()],
    "tmk": tmk_files,
    "tmk_chunks": lambda: map(bare_chunks, tmk_files()),
    "ftrace-text": lambda: [short_text(), *packed(short_text()), atrace_through_adb(short_text()),
                            *map(Path.read_bytes, sorted(FIXTURES.glob("latency-*.txt")))],
    "systrace": lambda: [b'<!DOCTYPE html><html><script class="trace-data" '
                         b'type="application/text">\n' + short_text() + b"</script></html>\n"],
    "callgrind": lambda: [converted(short_text(), "callgrind")],
    "perf-data": lambda: [small_recording().file(), small_recording().pipe(),
                          small_recording(big_endian=True).file(), small_recording().pipe(83)],
    "unwind_place": lambda: [unwind_place()],
    "perf-script": lambda: [SCRIPT.encode()],
    "unwind": lambda: [random.Random(seed).randbytes(1024) for seed in range(8)],
    "chrome-json": lambda: [converted(short_text(), "chrome")],
    "perfetto": perfetto_traces,
}


def write_seeds(parser, folder):
    """The generated seeds, and the kept ones, among them each input that once found a fault."""
    seeds = [*GENERATED.get(parser, list)(),
             *map(Path.read_bytes, sorted((SEEDS / parser).glob("*")))]
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)
    return [folder / f"seed-{number}" for number in range(len(seeds))]


def run_target(build, parser, *args, **options):
    program, format_name = PARSERS[parser]
    return run(build / "tests" / "fuzz" / program, *args,
               env={"FUZZ_FORMAT": format_name} if format_name else {}, **options)


def fuzz(parser, seconds):
    build = BUILD.with_name("build-fuzz")
    corpus = build / "corpus" / parser
    write_seeds(parser, corpus)
    result = run_target(build, parser, corpus, f"-max_total_time={seconds}", "-timeout=10",
                        "-max_len=32768", "-entropic=0", "-malloc_limit_mb=512",
                        f"-artifact_prefix={build}/{parser}-", status=None, timeout=None)
    lines = result.stderr.splitlines()
    print(f"{parser}: " + "\n".join(lines[-60:] if result.returncode else lines[-1:]), flush=True)
    return result.returncode == 0


if __name__ == "__main__":
    SECONDS = int(os.environ.get("FUZZ_SECONDS", 300))
    sys.exit(not all([fuzz(parser, SECONDS) for parser in sys.argv[1:] or PARSERS]))
