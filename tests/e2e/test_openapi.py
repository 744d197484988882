"""The status API against its OpenAPI document."""

import re

import jsonschema
import yaml

from harness.processes import ROOT, until
from harness.project import SECRETS

DOCUMENT = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())
LIST, ONE, REFUNDS = "/v1/transactions", "/v1/transactions/{transaction_id}", "/v1/refunds"


def test_every_documented_answer_is_given_in_its_documented_shape(project):
    project.configure(SIKA_RABBIT_API_KEY="wr_test_key")
    project.dev()
    project.send("rabbit", "--id", f"{1:012}", "--outcome", "corrected")
    project.send("generic", "--id", "paid")
    project.send("stripe", "--id", "pi_1")
    project.send("stripe", "--id", "pi_1", "--outcome", "disputed")
    until(lambda: len(project.payments()) == 3)
    refund = {"source": "generic", "transaction_id": "paid", "refund_id": "r", "amount": "5"}
    new = {"source": "generic", "transaction_id": "t", "amount": "5", "currency": "GHS", "metadata": {"a": 1}}
    write, read = SECRETS["SIKA_WRITE_KEYS"], SECRETS["SIKA_READ_KEYS"]
    calls = [
        ("post", LIST, "", new, write),
        ("post", LIST, "", new, write),
        ("post", LIST, "", {**new, "source": "wave"}, write),
        ("post", LIST, "", {**new, "amount": "6"}, write),
        ("post", LIST, "", {**new, "amount": "six"}, write),
        ("post", LIST, "", {**new, "metadata": "m" * 40_000}, write),
        ("post", LIST, "", new, read),
        ("post", LIST, "", new, "wrong"),
        *[("get", LIST, query, None, read) for query in ["", "?limit=1", "?x=1", "?source=rabbit&idempotency_key=k"]],
        ("get", LIST, "", None, "wrong"),
        *[("get", ONE, path, None, read) for path in [f"/{1:012}", "/t", "/t?source=wave", "/t?x=1", "/none"]],
        ("get", ONE, "/t", None, "wrong"),
        *[("post", REFUNDS, "", refund, key) for key in [write, write, read, "wrong"]],
        *[
            ("post", REFUNDS, "", {**refund, **change}, write)
            for change in [{"amount": "6"}, {"amount": "0"}, {"transaction_id": "none"}, {"amount": "1" * 40_000}]
        ],
    ]
    seen = set()
    for method, route, path, body, key in calls:
        status, answer = project.api(method.upper(), path, body, key, under=route.split("/")[2])
        response = DOCUMENT["paths"][route][method]["responses"][str(status)]
        response = (
            DOCUMENT["components"]["responses"][response["$ref"].split("/")[-1]] if "$ref" in response else response
        )
        jsonschema.validate(
            answer, {**response["content"]["application/json"]["schema"], "components": DOCUMENT["components"]}
        )
        seen.add((route, method, str(status)))

    routes = DOCUMENT["paths"].items()
    documented = {
        (route, method, status) for route, item in routes for method in item for status in item[method]["responses"]
    }
    assert seen == {answer for answer in documented if answer[2] != "503"}

    # Nothing is served that the document lacks.
    schemas = DOCUMENT["components"]["schemas"]
    assert (
        list(project.api("GET", f"/{1:012}")[1])
        == schemas["Payment"]["required"]
        == list(schemas["Payment"]["properties"])
    )
    for under, schema in [("transactions", "Registration"), ("refunds", "Refund")]:
        fields = re.findall(r"\w+", project.api("POST", body={"x": 1}, under=under)[1]["message"].split("use")[1])
        assert fields == list(schemas[schema]["properties"])
    parameters = re.findall(r"\w+", project.api("GET", "?x=1")[1]["message"].split("use")[1])
    assert parameters == [parameter["name"] for parameter in DOCUMENT["paths"][LIST]["get"]["parameters"]]
