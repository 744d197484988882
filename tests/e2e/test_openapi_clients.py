"""Clients that are generated from the OpenAPI document, with the programs in tests/clients."""

import json
import re
import shutil

import pytest

from harness.demo import run_demo
from harness.every_event import every_event, older_event_bodies
from harness.openapi import (
    CLIENTS,
    DOCUMENT,
    OPERATIONS,
    PATH,
    SCHEMAS,
    check,
    output_of,
    run_tool,
    simulated_starts,
    tell_simulator,
)
from harness.project import SECRETS

SHOP_PRINTS = ["unpaid 10000", "approved 10000", "approved 8000", "refunded 2000", "order_not_found none"]
SHOP_PRINTS += [
    "201 waiting prompt",
    "200 waiting prompt",
    "attempt_open, with Retry-After",
    "waiting 2500",
    "1 listed",
]


@pytest.fixture(scope="module")
def bodies():
    """The demo's events, one or more of every type, and those that earlier versions stored."""
    assert sum('"order.paid"' in body for body in run_demo().event_bodies) >= 40
    assert {json.loads(body)["type"] for body in every_event()} == set(DOCUMENT["webhooks"])
    return [*run_demo().event_bodies, *every_event(), *older_event_bodies()]


def copy_programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")
    shutil.copytree(CLIENTS, folder, ignore=shutil.ignore_patterns("node_modules"), dirs_exist_ok=True)
    return folder


@pytest.fixture(scope="module")
def typescript(tmp_path_factory):
    folder = copy_programs(tmp_path_factory)
    (folder / "node_modules").symlink_to(CLIENTS / "node_modules")
    output_of(folder, "openapi-typescript", PATH, "--output", "sika.ts")
    return folder


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = copy_programs(tmp_path_factory)
    options = ["--path", PATH, "--output-path", "sika_client", "--meta", "none", "--fail-on-warning"]
    output_of(folder, "openapi-python-client", "generate", *options)
    return folder


def tsc(file):
    return ["tsc", "--strict", "--target", "es2022", "--module", "nodenext", "--types", "node", file]


def check_refuses_marked_lines(file, done, error):
    marked = {
        number for number, line in enumerate(file.read_text().splitlines(), 1) if re.search("(#|//) wrong$", line)
    }
    assert marked
    refused = {(name, int(number)) for name, number in re.findall(error, done.stdout, re.MULTILINE)}
    assert refused == {(file.name, number) for number in marked}, done.stdout + done.stderr


def check_calls_sika(project, folder, *program):
    project.set_source("momo", 'environment = "mtnghana"')
    project.simulate()
    project.dev()
    tell_simulator(project, "momo", payer="never_answers")
    assert output_of(folder, *program, project.url, SECRETS["SIKA_OPERATOR_KEYS"]).splitlines() == SHOP_PRINTS
    assert [start["phone"] for start in simulated_starts(project, "momo")] == ["233240000001"]


def check_has_read(output, bodies):
    assert [json.loads(line) for line in output.splitlines()] == [
        [event["id"], event["type"], event["data"].get("paid_minor", event["data"].get("balance_minor"))]
        for event in map(json.loads, bodies)
    ]


def test_the_demos_events_fit_the_document(bodies):
    for body in run_demo().event_bodies:
        check(json.loads(body), SCHEMAS["Event"])


def test_only_metadata_has_no_type_in_typescript(typescript):
    code = re.sub(r"(?s)/\*\*.*?\*/", "", (typescript / "sika.ts").read_text())
    # Any answer may have headers that the document does not name.
    code = re.sub(r"headers: \{[^{}]*\[name: string\]: unknown;", "", code)
    # An attempt's status can be the word "unknown".
    code = re.sub(r'"\w+"', '""', code)
    untyped = re.findall(r"(?m)^ *(.*(?:\b(?:unknown|any)\b|Record<string, never>).*)", code)
    assert [line for line in untyped if not line.startswith("export type $defs")] == ["Metadata: unknown;"]


def test_the_typescript_client_passes_tsc_and_calls_sika(project, typescript):
    output_of(typescript, *tsc("shop.ts"))
    check_calls_sika(project, typescript, "node", "shop.js")


def test_the_typescript_client_refuses_wrong_bodies(typescript):
    done = run_tool(typescript, *tsc("mistakes.ts"))
    check_refuses_marked_lines(typescript / "mistakes.ts", done, r"^(\S+)\((\d+),\d+\): error")


def test_the_typescript_client_reads_every_event(typescript, bodies):
    literals = ",\n".join(bodies)
    (typescript / "events.ts").write_text(
        'import type { components } from "./sika.js";\n'
        f'export const events: components["schemas"]["Event"][] = [\n{literals}\n];\n'
    )
    output_of(typescript, *tsc("handler.ts"))
    check_has_read(output_of(typescript, "node", "handler.js"), bodies)


def test_only_metadata_has_no_type_in_python(python):
    models = "".join(file.read_text() for file in python.glob("sika_client/models/*.py"))
    assert set(re.findall(r"(?m)^    (\w+): .*\bAny\b", models)) == {"metadata", "additional_properties"}
    calls = [file.read_text() for file in python.glob("sika_client/api/*/[a-z]*.py")]
    assert len(calls) == len(OPERATIONS)
    for call in calls:
        signature = re.search(r"(?s)\ndef sync\(.*?:\n +\"\"\"", call)[0]
        assert not re.search(r"\bAny\b", signature)


def test_the_python_client_passes_mypy_and_calls_sika(project, python):
    output_of(python, "mypy", "sika_client", "shop.py")
    check_calls_sika(project, python, "python", "shop.py")


def test_the_python_client_refuses_wrong_bodies(python):
    done = run_tool(python, "mypy", "mistakes.py")
    check_refuses_marked_lines(python / "mistakes.py", done, r"^(\S+):(\d+): error")


def test_the_python_client_reads_every_event(python, bodies):
    (python / "events.jsonl").write_text("\n".join(bodies))
    output_of(python, "mypy", "handler.py")
    check_has_read(output_of(python, "python", "handler.py", "events.jsonl"), bodies)
