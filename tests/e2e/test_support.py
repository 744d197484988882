"""The webhook log, erasing a payer, and the books of a month, against `sika dev`."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor

import scenarios

from harness.local_aws import LocalAws
from harness.processes import until
from harness.project import SECRETS
from harness.web import rabbit_body, rabbit_headers, stripe_body, stripe_headers


def table(project):
    return LocalAws(project).call("dynamodb", "Scan", TableName="payments")["Items"]


def test_the_log_has_each_body_as_it_came_without_secrets_and_newest_first(project, inbox):
    project.simulate()
    project.dev()
    secret = SECRETS["SIKA_STRIPE_WEBHOOK_SECRET"]
    sale = stripe_body("pi_1", "Ɛ-1", 100).replace(b'"status"', b'"client_secret" : "pi_1_secret_x",\r\n"status"')
    bodies = [sale, b'{"type":"payout.paid","livemode":false,"data":{"object":{}}}', b"\xff" * 256 * 1024]
    for count, body in enumerate(bodies, 1):
        assert project.post("stripe", body, stripe_headers(secret, body)) == 200
        until(lambda count=count: len(scenarios.logged(project)) == count)
    assert project.post(f"momo/{SECRETS['SIKA_WAVE_WEBHOOK_SECRET']}", b"forged", {}) == 401
    until(lambda: len(scenarios.logged(project)) == 4)

    refused, unreadable, ignored, recorded = scenarios.logged(project)
    assert list(recorded) == ["source", "received_at", "outcome", "reason", "transaction_id", "body"]
    masked = sale.decode().replace("pi_1_secret_x", "***")
    assert [recorded[key] for key in ("outcome", "reason", "transaction_id", "body")] == [
        "recorded",
        None,
        "pi_1",
        masked,
    ]
    assert [ignored[key] for key in ("outcome", "transaction_id", "body")] == ["ignored", None, bodies[1].decode()]
    assert (unreadable["outcome"], set(unreadable["body"])) == ("unreadable", {"\ufffd"})
    assert [refused[key] for key in ("source", "reason", "body")] == ["momo", "the token is wrong or missing", None]
    assert scenarios.logged(project, "--source", "stripe", "--outcome", "ignored") == [ignored]
    assert project.sika("show", "pi_1", "--raw") == masked.replace("\r", "") + "\n"

    # A provider can repeat the URL that it calls, or the token alone.
    token, momo = SECRETS["SIKA_MOMO_WEBHOOK_SECRET"], project.send("momo", "--simulated").split()[1]
    (project.folder / "echo.json").write_text(json.dumps({"status": "SUCCESSFUL", "note": f"via {token}"}))
    project.send("momo", "--id", momo, "--file", "echo.json")
    until(lambda: "via ***" in project.sika("show", momo, "--raw"))
    assert not [secret for secret in [*SECRETS.values(), "pi_1_secret"] if secret in json.dumps(table(project))]


def test_each_copy_is_logged_and_a_flood_of_forgeries_leaves_a_sample(project, inbox):
    project.dev()
    body = rabbit_body(1)
    with ThreadPoolExecutor(16) as pool:
        forged = pool.map(lambda n: project.post("rabbit", body, rabbit_headers(f"guess-{n}", body)), range(300))
        assert set(forged) == {401}
    project.send("wave", "--copies", 20)
    until(lambda: len(scenarios.logged(project, "--outcome", "recorded")) >= 20)
    # One a minute, and a busy machine can take that long.
    assert 1 <= len(until(lambda: scenarios.logged(project, "--outcome", "refused"))) <= 3


def test_after_forget_the_payer_is_in_no_item_webhook_or_event(project, inbox):
    project.configure(SIKA_PAYSTACK_API_KEY=SECRETS["SIKA_PAYSTACK_WEBHOOK_SECRET"])
    project.simulate()
    project.dev()
    scenarios.forget_a_payer(project, lambda: table(project))
    first, *_, again = [event for event in inbox.events() if event["type"] == "payment.approved"]
    assert (again["id"], again["data"]["payer"]) == (first["id"], {"phone": None, "email": None, "name": None})
    assert "one phone number" in project.run("forget", "Ama", status=2).stderr


def test_a_month_is_exported_and_reconciled_in_the_shop_s_time_zone(project, inbox):
    project.configure(sources={"rabbit": "webrabbit"}, SIKA_RABBIT_API_KEY="wr_test_key")
    project.set('timezone = "Africa/Nairobi"')
    project.simulate()
    project.dev()
    for number, at in enumerate(["05-31T20:59:59", "05-31T21:00:00", "06-30T20:59:59", "06-30T21:00:00"]):
        project.post_rabbit(number, amount=f"{10**number}", fee_amount=0.25, settled_at=f"2026-{at}Z")
    until(lambda: len(inbox.deliveries) == 4)

    summary = "source,currency,payments,collected,returned,fees,net\nrabbit,GHS,2,110.00,0.00,0.50,109.50\n"
    assert project.sika("export", "--summary", "--month", "2026-06") == summary
    assert project.sika("export", "--summary", "--from", "2026-06-01", "--to", "2026-07-01") == summary
    rows = csv.DictReader(io.StringIO(project.sika("export", "--date", "2026-06-01")))
    assert [(row["time"], row["net"]) for row in rows] == [("2026-06-01T00:00:00.000+03:00", "9.75"), ("", "9.75")]
    assert project.payments(f"{1:012}")[0]["settled_at"] == "2026-05-31T21:00:00.000Z"
    assert "What happened (Africa/Nairobi)" in project.sika("show", f"{1:012}")

    project.play("rabbit", "approve", f"{8:012}", created_at="2026-06-15T00:00:00Z")
    lines = project.sika("reconcile", "--month", "2026-06", "--json", status=1).splitlines()
    found = sorted((int(line["transaction_id"]), line["kind"]) for line in map(json.loads, lines))
    assert found == [(1, "extra"), (2, "extra"), (8, "missing")]
    for options, words in [
        ([], "say which days"),
        (["--from", "2026-06-01"], "both --from and --to"),
        (["--month", "2026-13"], "write a month like"),
        (["--from", "2026-06-02", "--to", "2026-06-01"], "--from must be before --to"),
    ]:
        for command in ("export", "reconcile"):
            assert words in project.run(command, *options, status=2).stderr


def test_an_export_names_the_approved_payment_that_it_has_no_amount_for(project, inbox):
    keys = {f"SIKA_AIRTEL_{name}": "a-long-secret-for-tests" for name in ("API_USER", "API_KEY", "WEBHOOK_SECRET")}
    project.configure(sources={"airtel": "airtel-money"}, extra='country = "UG"\ncurrency = "UGX"\n', **keys)
    project.simulate()
    project.dev()
    project.send("airtel", "--simulated", "--id", "unregistered")
    until(lambda: project.payments("--attention"))
    assert "airtel/unregistered is approved, but its amount" in project.run("export", "--date", "today").stderr
