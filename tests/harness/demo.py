"""One run of `sika demo`, which is slow, for all the tests that read it."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from harness.project import Project


class Demo(NamedTuple):
    output: str
    event_bodies: list[str]


@cache
def run_demo():
    with TemporaryDirectory() as folder, Project(Path(folder)) as project:
        output = project.run("demo", "--events", "events.jsonl").stdout
        return Demo(output, (project.folder / "events.jsonl").read_text().splitlines())
