"""SQLite, DuckDB, polars and a Spark cluster get the same rows. scripts/spark-cluster runs this.

usage: compare.py MASTER FOLDER COUNT
"""
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import duckdb
from pyspark.sql import SparkSession

from support import fleet
from support.console import code_blocks
from support.harness import FIXTURES, ROOT, TRACEMARK, tracemark, tracemark_json

TABLES = ["spans", "causes", "costs"]
ODD_TAGS = "SELECT DISTINCT tags ->> 'note' AS note FROM captures"


def with_maps(sql):
    return re.sub(r"(\w+) ->> ('\w+')", r"\1[\2]", sql)


def open_duckdb(tables):
    connection = duckdb.connect(config={"file_search_path": str(tables),
                                        "autoinstall_known_extensions": False})
    for view in tables.glob("*/_duckdb.sql"):
        connection.execute(view.read_text())
    return connection


def ask_duckdb(connection, sql):
    result = connection.sql(with_maps(sql))
    return [dict(zip(result.columns, row)) for row in result.fetchall()]


def read_with_polars(table):
    """By the manual's function."""
    names = {}
    exec(dict(code_blocks(fleet.PAGE))["python"], names)
    return names["read_table"](table)


def run_job(master, captures, output):
    """With one damaged capture, which must fail the job and cost nothing else."""
    damaged = captures / "damaged.tmk"
    damaged.write_bytes(next(captures.iterdir()).read_bytes()[:-40])
    result = subprocess.run([Path(os.environ["SPARK_HOME"], "bin/spark-submit"), "--master", master,
                             ROOT / "scripts/spark_tables.py", captures, output,
                             f"--tracemark={TRACEMARK}", *(f"--table={name}" for name in TABLES)],
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == 1 and f"skipped {damaged}" in result.stdout \
        and (output / "parquet/spans/_SUCCESS").exists(), result.stdout


def compare_questions(spark, paths, output):
    connection = open_duckdb(output / "tables")
    for table in (output / "parquet").iterdir():
        spark.read.parquet(str(table)).createTempView(table.name)
    answers = []
    for sql in [*(sql for sql, _ in fleet.questions().values()), ODD_TAGS]:
        rows = tracemark_json("query", sql, *paths)["rows"]
        assert ask_duckdb(connection, sql) == rows, sql
        assert [row.asDict() for row in spark.sql(with_maps(sql)).collect()] == rows, sql
        answers.append(rows)
    assert answers.pop() == [{"note": fleet.ODD_TEXT}]
    fleet.check_planted_faults_are_found(answers)
    print(f"{len(paths)} captures: SQLite, DuckDB and Spark give the same rows,",
          [len(rows) for rows in answers], "of them, and find both faults")


def compare_every_table(folder):
    """On real captures, whose larger tables take several zstd frames."""
    paths = [FIXTURES / "stalls.dat", *(ROOT / "tests/release/0.1.0/captures").glob("[ghs]*.tmk")]
    tracemark("convert", "--to", "tables", "-o", folder, *paths)
    connection = open_duckdb(folder)
    for table in folder.iterdir():
        rows = tracemark_json("query", f'SELECT * FROM "{table.name}"', *paths)["rows"]
        theirs = [json.loads(text) for (text,) in
                  connection.sql(f'SELECT to_json(t) FROM "{table.name}" t').fetchall()]
        by_capture = sorted(rows, key=lambda row: row["capture"])
        assert sorted(theirs, key=lambda row: row["capture"]) == by_capture, table.name
        frame = read_with_polars(table).drop("chain", "higher_costs", strict=False)
        assert sorted(frame.to_dicts(), key=lambda row: row["capture"]) == \
            [{key: row[key] for key in frame.columns} for row in by_capture], table.name
    connection.execute(f"COPY blocks TO '{folder}/blocks.parquet'")
    assert ask_duckdb(connection, f"FROM '{folder}/blocks.parquet' ORDER BY ALL") == \
        ask_duckdb(connection, "FROM blocks ORDER BY ALL")
    print("DuckDB and polars read every table")


def main():
    master, folder, count = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    paths = fleet.generate(folder / "captures", count)
    run_job(master, folder / "captures", folder / "output")
    with SparkSession.builder.master(master).getOrCreate() as spark:
        compare_questions(spark, paths, folder / "output")
    compare_every_table(folder / "fixtures")


if __name__ == "__main__":
    main()
