"""The commands for the person on call, against `sika dev`."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta

import scenarios
from test_signatures import fixture, sign

from harness.processes import until
from harness.web import Server


def test_list_show_doctor_redeliver_and_export(project):
    project.dev()
    scenarios.shop_outage(project, project.shop())


def test_redrive(project):
    project.dev()
    scenarios.dead_letter(project)


def test_a_refund_by_the_shop_is_recorded_once(project):
    project.dev()
    project.shop()
    project.simulate()
    scenarios.refunds_by_the_shop(project)


def test_redeliver_by_time_range(project, inbox):
    project.dev()
    for number in (1, 2):
        project.post_rabbit(number)
        until(lambda number=number: project.sika("list").count("delivered") == number)
    assert "1 event(s) of 1 payment(s)" in project.sika("redeliver", "--from", project.payments()[0]["created_at"])
    until(lambda: len(inbox.deliveries) == 3)
    assert inbox.deliveries[2][1] == inbox.deliveries[1][1]
    assert "say what to send again" in project.run("redeliver", status=2).stderr


def test_reconcile_finds_what_is_missing_different_and_extra_and_applies_the_provider_s_word(project, inbox):
    project.configure(SIKA_RABBIT_API_KEY="wr_test_key")
    project.simulate()
    project.dev()
    # Yesterday, so that no sweep finds them first.
    day = (datetime.now(UTC) - timedelta(days=1)).date().isoformat()
    agreed, missing, wrong, extra = (f"{number:012}" for number in (1, 2, 3, 4))
    for transaction_id, minor in [(agreed, 4250), (missing, 1000), (wrong, 425)]:
        project.play("rabbit", "approve", transaction_id, minor, f"{day}T12:00:00Z")
    for transaction_id in (agreed, wrong, extra):
        project.post_rabbit(int(transaction_id), settled_at=f"{day}T12:00:01Z")
    until(lambda: len(inbox.deliveries) == 3)

    def differences(*options):
        lines = project.sika(
            "reconcile", "--date", day, "--source", "rabbit", "--json", *options, status=1
        ).splitlines()
        return sorted((line["transaction_id"], line["kind"], line["applied"]) for line in map(json.loads, lines))

    found = [(missing, "missing", False), (wrong, "different", False), (extra, "extra", False)]
    assert differences() == differences("--apply", "--dry-run") == found
    assert "ledger: approved, GHS 42.50, balance GHS 42.50; provider: approved, GHS 4.25" in project.sika(
        "reconcile", "--date", day, status=1
    )
    assert differences("--apply") == [(missing, "missing", True), (wrong, "different", True), (extra, "extra", False)]
    until(lambda: len(inbox.deliveries) == 5)
    latest = sorted(
        (event["data"]["transaction_id"], event["type"], event["data"]["balance_minor"]) for event in inbox.events()[3:]
    )
    assert latest == [(missing, "payment.approved", 1000), (wrong, "payment.updated", 425)]

    project.play("rabbit", "approve", extra, 4250, f"{day}T12:00:00Z")
    assert "rabbit: 4 compared, 0 differ" in project.sika("reconcile", "--date", day)


def test_export_puts_each_movement_on_its_own_day_as_text_with_totals(project, inbox):
    project.dev()
    sale = fixture("stripe").replace(b"basket-77", b'=HYPERLINK(1),\\"x\\"')
    project.post("stripe", sale, sign("stripe", sale))
    until(lambda: inbox.deliveries)
    project.send(
        "stripe",
        "--id",
        "pi_7Qd2",
        "--amount",
        "75.50",
        "--currency",
        "USD",
        "--outcome",
        "refunded",
        "--refund",
        "20",
    )
    project.send("wave", "--amount", "7500")
    project.post_rabbit(42, fee_amount=6.38)
    project.post_rabbit(43, status="failed")
    until(lambda: len(inbox.deliveries) == 5)

    def export(day):
        return list(csv.DictReader(io.StringIO(project.sika("export", "--date", day))))

    today = export("today")
    assert sorted((row["kind"], row["currency"], row["amount"], row["fee"]) for row in today) == [
        ("payment", "GHS", "42.50", "6.38"),
        ("payment", "XOF", "7500", ""),
        ("refund", "USD", "-20.00", ""),
        ("total", "GHS", "42.50", "6.38"),
        ("total", "USD", "-20.00", "0.00"),
        ("total", "XOF", "7500", ""),
    ]
    assert [(row["transaction_id"], row["payer_phone"]) for row in today if row["source"] == "rabbit"] == [
        ("'000000000042", "'+233240000001")
    ]
    assert [(row["kind"], row["reference"], row["amount"]) for row in export("2026-10-05")] == [
        ("payment", '\'=HYPERLINK(1),"x"', "75.50"),
        ("total", "", "75.50"),
    ]


def test_send_and_the_simulator_know_every_provider(project, inbox):
    sources = {"rabbit": "webrabbit", "momo": "mtn-momo"} | {
        name: name for name in ["wave", "paystack", "stripe", "generic", "flutterwave", "hubtel"]
    }
    keys = {
        f"SIKA_{name}": "key"
        for name in [
            "HUBTEL_API_USER",
            "HUBTEL_API_KEY",
            "HUBTEL_WEBHOOK_SECRET",
            "FLUTTERWAVE_API_KEY",
            "FLUTTERWAVE_WEBHOOK_SECRET",
        ]
    }
    project.configure(sources=sources, extra="account = 2010001\n", **keys)
    project.simulate()
    project.dev()
    for name in sources:
        project.send(name, "--simulated", "--copies", 2)
    until(lambda: len(inbox.deliveries) == 8)
    assert {(event["type"], event["data"]["provider"]) for event in inbox.events()} == {
        ("payment.approved", kind) for kind in sources.values()
    }


def test_a_source_s_lookups_go_through_its_proxy(project, inbox):
    seen = []

    def proxy(method, path, headers, body):
        seen.append((path, headers["Proxy-Authorization"]))
        return 403, b""

    with Server(proxy) as server:
        secrets = {"SIKA_HUBTEL_API_USER": "u", "SIKA_HUBTEL_API_KEY": "k", "SIKA_HUBTEL_PROXY_AUTH": "me:p@ss%41"}
        project.configure(sources={"hubtel": "hubtel"}, extra=f'account = "7"\nproxy = "{server.url}"\n', **secrets)
        assert "fixed IP address" in project.sika("doctor", status=1)
    lookup = f"http://127.0.0.1:{project.provider_port}/hubtel/transactions/7/status?clientReference=pay-0"
    assert seen == [(lookup, "Basic bWU6cEBzcyU0MQ==")]


def test_a_redirect_from_the_shop_is_not_followed(project):
    paths = []

    def shop(method, path, headers, body):
        paths.append(path)
        return 307, b"moved", {"Location": "/elsewhere"}

    with Server(shop, project.shop_port):
        project.dev()
        project.post_rabbit(1)
        until(lambda: len(paths) >= 2)
    assert set(paths) == {"/hooks"}
    assert "event 1 failed: HTTP 307 moved" in project.sika("show", f"{1:012}")


def test_the_region_comes_from_the_environment_or_the_profile(project):
    del project.env["AWS_REGION"], project.env["AWS_DEFAULT_REGION"]
    assert "no AWS region is set" in project.run("list", "--stack", "sika", status=2).stderr
    (project.folder / "aws").write_text("[default]\nregion = af-south-1\n")
    with Server(lambda *_: (400, b'{"__type":"ParameterNotFound"}')) as ssm:
        options = {"AWS_CONFIG_FILE": str(project.folder / "aws"), "AWS_ENDPOINT_URL": ssm.url}
        assert "named sika in af-south-1" in project.run("list", "--stack", "sika", status=2, **options).stderr


def test_a_blank_search_is_refused_and_lists_nothing(project):
    project.dev()
    project.register("generic", "t", "order-1")
    for blank in [[""], [" "], ["--reference", ""], ["--provider-reference", " "], ["--phone", ""], ["--source", ""]]:
        assert project.sika("list", *blank, status=2) == ""
    assert len(project.payments("--reference", " order-1 ")) == 1
