"""Adds the names that are new to public_surface.json, and never takes one away.

    python -m tests.public_surface

JSON keys are listed by hand, as jq writes their paths, since only those that programs need are promised.
A name such as `<hit>` stands for the keys of a row that several commands print.
"""

import json
import os
import sys
from pathlib import Path

FILE = Path(__file__).with_name("public_surface.json")
ADDING = "ADD_TO_PUBLIC_SURFACE"


def read():
    return json.loads(FILE.read_text(encoding="utf-8"))


def add(section, found):
    surface = read()
    for name, parts in found.items():
        listed = surface[section].setdefault(name, [])
        listed.extend(sorted(set(parts) - set(listed)))
    FILE.write_text(written(surface) + "\n", encoding="utf-8")


def promised_keys():
    """Each command's JSON paths, with the shared rows spelled out."""
    listed = read()["json"]

    def spelled_out(path):
        start, _, last = path.rpartition(".")
        return [start + key for key in listed[last]] if last.startswith("<") else [path]

    commands = {name: paths for name, paths in listed.items() if not name.startswith("<")}
    return {name: {key for path in paths for key in spelled_out(path)} for name, paths in commands.items()}


def written(value, indent="", key=""):
    """JSON with as many names on a line as fit."""
    inner = indent + "  "
    if isinstance(value, dict):
        members = (f"{inner}{json.dumps(key)}: {written(item, inner, key)}" for key, item in value.items())
        return "{\n" + ",\n".join(members) + f"\n{indent}}}"
    if len(f'{indent}"{key}": {json.dumps(value)},') <= 110:
        return json.dumps(value)
    lines = []
    for name in map(json.dumps, value):
        if lines and len(lines[-1]) + len(name) + 3 <= 110:
            lines[-1] += f", {name}"
        else:
            lines.append(inner + name)
    return "[\n" + ",\n".join(lines) + f"\n{indent}]"


if __name__ == "__main__":
    import pytest

    os.environ[ADDING] = "1"
    test = Path(__file__).with_name("test_public_surface.py")
    sys.exit(pytest.main(["-q", str(test), "-k", "api or flags or settings or (keys and before)"]))
