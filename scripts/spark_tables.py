# SPDX-License-Identifier: MIT
"""Has Spark's executors run tracemark over a folder of captures, and writes the tables as Parquet.

Run it with spark-submit. Both folders must be on storage that all executors share.
"""
import argparse
import functools
import json
import math
import subprocess
import sys
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql.types import StructType

CAPTURES_PER_TASK = 100


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captures", type=Path, help="the folder of captures")
    parser.add_argument("output", type=Path, help="where tables/ and parquet/ go")
    parser.add_argument("--pattern", default="*.tmk", help="which files, at any depth")
    parser.add_argument("--table", action="append", default=[], help="write only this; repeatable")
    parser.add_argument("--tracemark", default="tracemark", help="the command, on the executors")
    parser.add_argument("--option", action="append", default=[],
                        help="one more for convert, as in --option=--over=16.6ms; repeatable")
    return parser.parse_args()


def convert(command: list[str], paths: list[str]) -> str:
    """Runs on an executor. Returns what went wrong, or nothing."""
    result = subprocess.run([*command, "--", *paths], capture_output=True, text=True,
                            errors="replace")
    if result.returncode < 0:
        raise RuntimeError(f"tracemark was killed by signal {-result.returncode}")
    return result.stderr if result.returncode else ""


def add_captures(spark: SparkSession, command: list[str], paths: list[str]) -> list[str]:
    """Returns the failures. Adding a capture twice changes nothing, so Spark may retry a task."""
    context = spark.sparkContext
    tasks = min(len(paths),
                max(context.defaultParallelism, math.ceil(len(paths) / CAPTURES_PER_TASK)))
    shares = context.parallelize([paths[first::tasks] for first in range(tasks)], tasks)
    return [text for text in shares.map(functools.partial(convert, command)).collect() if text]


def write_parquet(spark: SparkSession, table: Path, output: Path) -> None:
    schema = StructType.fromJson(json.loads((table / "_schema.json").read_text()))
    rows = spark.read.json(f"file://{table}", schema, mode="FAILFAST")
    rows.write.parquet(f"file://{output}", mode="overwrite", compression="zstd")


def main() -> int:
    arguments = parse_arguments()
    paths = sorted(str(path) for path in arguments.captures.resolve().rglob(arguments.pattern)
                   if path.is_file())
    if not paths:
        sys.exit(f"{arguments.captures} has no file that matches {arguments.pattern}")
    output = arguments.output.resolve()
    output.mkdir(parents=True, exist_ok=True)
    command = [arguments.tracemark, "convert", "--to=tables", "--jobs=1",
               f"--output={output}/tables", *(f"--table={name}" for name in arguments.table),
               *arguments.option]

    # A table is many small files, which Spark would otherwise give a task for every 32.
    spark = (SparkSession.builder.appName("tracemark tables")
             .config("spark.sql.files.openCostInBytes", 256 << 10).getOrCreate())
    failures = add_captures(spark, command, paths)
    sys.stderr.writelines(failures)
    for schema in sorted(output.glob("tables/*/_schema.json")):
        table = schema.parent
        if not arguments.table or table.name in ["captures", *arguments.table]:
            write_parquet(spark, table, output / "parquet" / table.name)
    spark.stop()
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
