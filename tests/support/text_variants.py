"""A text file as it looks after passing through editors, terminals and other systems."""
import pytest

VARIANTS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "title": lambda data: b"Run of last Tuesday\n\n" + data,
    "prompt": lambda data: b"[me@box ~]$ cat capture\n" + data,
    "blank-lines": lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
    "no-last-newline": lambda data: data.rstrip(b"\n"),
}

each_variant = pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS.keys())
