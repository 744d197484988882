"""docs/openapi.yaml, and checks of values against it."""

import json
import re
import subprocess

import jsonschema
import yaml

from harness.processes import ROOT, TOOLS, environment
from harness.web import request

PATH = ROOT / "docs/openapi.yaml"
DOCUMENT = yaml.safe_load(PATH.read_text())
SCHEMAS = DOCUMENT["components"]["schemas"]
OPERATIONS = {
    operation["operationId"]: {**operation, "method": method.upper(), "path": path}
    for path, item in DOCUMENT["paths"].items()
    for method, operation in item.items()
}
CLIENTS = ROOT / "tests/clients"

FORMATS = jsonschema.FormatChecker([])


@FORMATS.checks("date-time")
def is_time(value):
    return not isinstance(value, str) or re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", value)


def resolved(part):
    """What a schema, a response or a parameter refers to."""
    if "$ref" not in part:
        return part
    *_, kind, name = part["$ref"].split("/")
    return resolved(DOCUMENT["components"][kind][name])


def flattened(schema):
    """`schema` with the fields of its `allOf` as its own."""
    schema = dict(resolved(schema))
    for part in map(flattened, schema.pop("allOf", [])):
        schema["type"] = part["type"]
        schema["properties"] = {**schema.get("properties", {}), **part["properties"]}
        schema["required"] = [*schema.get("required", []), *part["required"]]
    return schema


def closed(schema):
    """`schema` with no room for a field that it does not name. The document leaves room, for later versions."""
    schema = flattened(schema)
    if "properties" in schema:
        schema["properties"] = {name: closed(field) for name, field in schema["properties"].items()}
        schema["additionalProperties"] = False
    if "items" in schema:
        schema["items"] = closed(schema["items"])
    if "oneOf" in schema:
        schema["oneOf"] = [closed(choice) for choice in schema["oneOf"]]
    return schema


def check(value, schema):
    """`value` fits `schema`, and has nothing that the document lacks."""
    jsonschema.Draft202012Validator(closed(schema), format_checker=FORMATS).validate(value)


def body_schema(part):
    """The schema of a request body or a response."""
    return resolved(part)["content"]["application/json"]["schema"]


def check_keys(value, name):
    """`value` fits the schema `name`, which requires every one of its fields."""
    check(value, SCHEMAS[name])
    assert sorted(value) == sorted(flattened(SCHEMAS[name])["required"])


def tell_simulator(project, source, **order):
    url = f"http://127.0.0.1:{project.provider_port}/{source}/_simulator"
    assert request("POST", url, json.dumps(order))[0] == 204


def simulated_starts(project, source):
    """Every prompt and page that `source` has been asked for."""
    return json.loads(request("GET", f"http://127.0.0.1:{project.provider_port}/{source}/_simulator/starts")[1])


def run_tool(folder, *command, **env):
    """Runs in `folder` one of the tools that `tests/install openapi node` installs."""
    env = environment(REDOCLY_TELEMETRY="off", REDOCLY_SUPPRESS_UPDATE_NOTICE="true", NO_COLOR="1", **env)
    env["PATH"] = f"{TOOLS}/openapi/bin:{CLIENTS}/node_modules/.bin:{env['PATH']}"
    return subprocess.run([*map(str, command)], cwd=folder, env=env, capture_output=True, text=True, timeout=600)


def output_of(folder, *command, **env):
    """What such a tool prints. It must succeed."""
    done = run_tool(folder, *command, **env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
