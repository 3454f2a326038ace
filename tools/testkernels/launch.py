"""Writes a kernel and its launch in the form that package tests/sim/kernels reads."""
import json
import pathlib
import re


def write(folder, name, ptx, launch):
    lines = (re.sub(r"[ \t]+", " ", re.sub(r"//.*", "", line)).strip() for line in ptx.splitlines())
    folder = pathlib.Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.ptx").write_text("".join(line + "\n" for line in lines if line))
    members = []
    for key, value in launch.items():
        text = json.dumps(value)
        if key in ("tensors", "params"):
            text = "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"
        members.append(f' "{key}": {text}')
    (folder / f"{name}.json").write_text("{\n" + ",\n".join(members) + "\n}\n")
