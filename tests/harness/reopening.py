"""Opening the data folder that a fixture holds, and checking that nothing of it is lost."""

import json
import shutil
import sqlite3
from contextlib import closing

from harness.local_aws import LocalAws
from harness.processes import until
from harness.stored import (
    FIXTURES,
    QUEUED,
    RETIRED,
    WAITING,
    WAITING_ORDER,
    add_pay_page,
    configure,
    open_accounts,
    subject,
)


def read_lines(version, name):
    return (FIXTURES / version / "dev" / name).read_text().splitlines()


def restore(project, version):
    """Gives `project` the data folder that the fixtures of `version` were taken from, and gives its accounts."""
    # Only `sika dev` can make the table. One with a keyless source does nothing more after its first tick.
    project.configure(sources={"rabbit": "webrabbit"})
    dev, data = project.dev("--json-logs").wait_for('"Ticks":1'), project.folder / ".sika"
    aws = LocalAws(project)
    for item in aws.call("dynamodb", "Scan", TableName="payments")["Items"]:
        key = {name: item[name] for name in ("transactionId", "source")}
        aws.call("dynamodb", "DeleteItem", TableName="payments", Key=key)
    for line in read_lines(version, "table.jsonl"):
        aws.call("dynamodb", "PutItem", TableName="payments", Item=json.loads(line))
    dev.kill()
    for file in data.glob("queues.db*"):
        file.unlink()
    with closing(sqlite3.connect(data / "queues.db")) as queues:
        queues.executescript((FIXTURES / version / "dev/queues.sql").read_text())
    shutil.copy(FIXTURES / version / "dev/settings.json", data)
    accounts = () if version == "v1" else open_accounts(project)
    configure(project, *accounts)
    if version not in ("v1", "v2"):
        add_pay_page(project)
    return accounts


def open_concerns(project):
    """Each open concern, with the payment or the order that has it."""
    lines = project.sika("list", "--attention", "--json") + project.sika("orders", "--attention", "--json")
    return sorted(
        (needy.get("transaction_id") or f"order {needy['reference']}", concern["kind"])
        for needy in map(json.loads, lines.splitlines())
        for concern in needy["concerns"]
    )


def as_far_as(then, now):
    """`now` without the fields, at any depth, that have been added since `then`."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: as_far_as(then[name], value) for name, value in now.items() if name in then}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


def check_opens_whole(project, deliveries, payments, bodies, orders=()):
    """Starts `sika dev` on a folder that held `payments` and `orders`, and whose shop was sent the events `bodies`."""
    with closing(sqlite3.connect(project.folder / ".sika/queues.db")) as queues, queues:
        queues.execute("UPDATE messages SET ready_at = sent_at")
    # The first tick goes over every stored payment.
    project.dev("--json-logs").wait_for('"Ticks":1')
    waiting, queued = f"{WAITING:012}", f"{QUEUED:012}"
    until(lambda: all("delivered" in project.sika("list", owed) for owed in (waiting, queued)), 120)
    if orders:
        until(lambda: "event 1 accepted" in project.sika("show", "--order", WAITING_ORDER), 120)
    for order in orders:
        # A status call counts the order again.
        assert project.api("GET", f"/{order['reference']}", under="orders")[0] == 200

    def received():
        """Once a fixture is 72 hours old, polling ends for its pending payment, as it would without an upgrade."""
        return {body.decode() for _, body in deliveries if json.loads(body)["type"] != "payment.unresolved"}

    # Only the waiting events are sent, byte for byte, and the event of the webhook that was still in the queue.
    (new,) = received() - set(bodies)
    assert subject(new) == queued
    assert sorted(map(subject, received() - {new})) == [waiting, *([f"order {WAITING_ORDER}"] if orders else [])]
    now = {payment["transaction_id"]: payment for payment in project.payments()}
    assert len(now) == len(payments) + 1
    for payment in payments:
        assert as_far_as(payment, now[payment["transaction_id"]]) == payment
    for then, line in zip(orders, project.sika("orders", "--json").splitlines(), strict=True):
        assert as_far_as(then, json.loads(line)) == then
    assert "withheld" in project.sika("list", "--source", "wave")
    assert "SIKA_NOKEY_API_KEY" in project.sika("show", "flagged")
    assert json.loads(project.sika("redrive", "--dry-run", "--json"))["body"] == '{"type":'
    assert project.api("GET", f"/{RETIRED:012}?source=retired")[0] == 200

    # Every event that was ever made is still there, with its id and its bytes.
    deliveries.clear()
    project.sika("redeliver", "--from", "2020-01-01")
    expected = {*bodies, new}
    until(lambda: len(received()) >= len(expected))
    assert received() == expected
