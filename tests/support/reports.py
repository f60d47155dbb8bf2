"""Reads a capture back: through tracemark's reports, or through other tools' readers."""
import csv
import io
import json
import os
import re

import pytest

from support.harness import need_program, run, tracemark, tracemark_json


def view(path, name, *options):
    return tracemark_json("report", path, "--view", name, *options)


def rows(path, view="blocks", *args):
    return tracemark_json("report", path, "--view", view, *args)["rows"]


def by_name(path, name, *options):
    return {row["name"]: row for row in view(path, name, *options)["rows"]}


def blocks(path, *args):
    return {row["name"]: row for row in rows(path, "blocks", *args)}


def info(path):
    return tracemark_json("info", path)


def counts(path):
    """(complete, incomplete) by the name of the block."""
    return {row["name"]: (row["count"], row["incomplete"]) for row in rows(path)}


def paths(path):
    return {"/".join(row["path"]) for row in rows(path, "tree")}


def messages(path):
    return [row["text"] for row in rows(path, "messages")]


def text_report(*args, columns=80, command="report"):
    return tracemark(command, *args, env={"COLUMNS": str(columns)}).stdout


def csv_rows(*args, command="report"):
    output = tracemark(command, *args, "--format", "csv", text=False).stdout
    return list(csv.DictReader(io.StringIO(output.decode(), newline="")))


def data_of(page):
    """What an HTML report embeds."""
    found = re.search(r'<script id="data" type="application/json">(.*?)</script>',
                      page.read_text(), re.DOTALL)
    return json.loads(found[1])


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def annotate(path, *options):
    """The figures that callgrind_annotate gives for each function."""
    result = run(need_program("callgrind_annotate"), "--threshold=100", "--show-percs=no",
                 "--auto=no", *options, path)
    assert not result.stderr
    events = re.search(r"Events shown: +(.*)", result.stdout)[1].split()
    table = result.stdout.split("file:function")[1]
    return {name: dict(zip(events, (int(n.replace(",", "").replace(".", "0"))
                                    for n in numbers.split())))
            for numbers, name in re.findall(r"^([\d,. ]+)  [^:\n]*:(.*)$", table, re.M)}


def perfetto_query(path, sql):
    """Asks Perfetto's own reader; returns the rows as dictionaries of strings."""
    processor = os.environ.get("TRACE_PROCESSOR")
    if not processor:
        pytest.skip("TRACE_PROCESSOR is not set")
    return list(csv.DictReader(io.StringIO(run(processor, "-Q", sql, path).stdout.lstrip())))
