"""What the commands that put an order or a payment right print and refuse, against `sika dev`."""

import csv
import io
import json

import pytest
from scenarios import pay, place_order, shown_order

from harness.processes import until

CASH = "record-payment cash-1 --source by-hand --currency GHS"


class Operator:
    """Awa, who types each command as one line."""

    def __init__(self, project):
        self.project = project
        project.env["USER"] = "awa"

    def says(self, line):
        return self.project.sika(*line.split()).splitlines()

    def json(self, line):
        return json.loads(self.project.sika(*line.split(), "--json"))

    def refusal(self, line):
        done = self.project.run(*line.split(), status=2)
        assert done.stdout == ""
        return done.stderr

    def acts(self, subject):
        """What a history says that she did."""
        notes = self.json(f"show {subject}")["history"]
        return [note["text"].removesuffix(" (by awa)") for note in notes if note["by"] == "awa"]


@pytest.fixture
def awa(project, inbox):
    """Her shop is three hours ahead of UTC. It has the orders `open` and `shipped`, which the payment `card` paid."""
    project.set('timezone = "Africa/Nairobi"')
    project.dev()
    for reference in ("open", "shipped"):
        place_order(project, reference, "100")
    pay(project, "card", "shipped", 10000)
    until(lambda: shown_order(project, "shipped")["status"] == "paid")
    return Operator(project)


def test_cancel_and_reopen(awa):
    assert [awa.says("cancel open") for _ in range(2)] == [["The order open is cancelled: GHS 0.00 of GHS 100.00."]] * 2
    awa.says(f"{CASH} --amount 40 --order open")
    assert awa.says("cancel open") == [
        "The order open is cancelled: GHS 40.00 of GHS 100.00.",
        "It needs attention: it is cancelled, and holds GHS 40.00 of GHS 100.00.",
    ]
    order = awa.json("cancel open")
    assert (order["status"], order["paid_minor"], order["due_minor"]) == ("cancelled", 4000, 0)

    assert "has been paid, so it can neither be cancelled nor expire" in awa.refusal("cancel shipped")
    assert "that time has passed" in awa.refusal("reopen open --expires-at yesterday")
    assert "write 2026-10-05" in awa.refusal("reopen open --expires-at soon")
    for command in ("cancel", "reopen"):
        assert 'no order is registered with the reference "nope"' in awa.refusal(f"{command} nope")

    assert awa.says("reopen open --expires-at 2999-01-01T18:00") == [
        "The order open is underpaid: GHS 40.00 of GHS 100.00.",
        "It expires at 2999-01-01 18:00:00.",
        "It needs attention: paid GHS 40.00 of GHS 100.00, so GHS 60.00 is missing.",
    ]
    order = awa.json("reopen open --expires-at 2999-01-01T18:00")
    assert (order["status"], order["expires_at"]) == ("underpaid", "2999-01-01T15:00:00.000Z")
    assert awa.acts("--order open") == ["cancelled", "reopened until 2999-01-01T15:00:00Z"]
    assert "cancelled (by awa)" in "\n".join(awa.says("show --order open"))


def test_only_force_takes_a_payment_from_an_order_that_has_shipped(awa):
    assert 'the order "shipped" was paid, and would not be covered' in awa.refusal("assign card --order open")
    assert 'no order is registered with the reference "nope"' in awa.refusal("assign card --order nope --force")
    assert awa.json("show --order shipped")["status"] == "paid"

    moved = "generic/card belongs to the order open, which is paid: GHS 100.00 of GHS 100.00."
    assert awa.says("assign card --order open --force") == [moved]
    order = awa.json("assign card --order open --force")
    assert (order["reference"], order["status"]) == ("open", "paid")
    assert awa.acts("card") == [
        "not assigned to open: its order was paid, and needs it",
        "assigned to the order open, from shipped",
    ]

    left = awa.json("show --order shipped")
    assert [event["type"] for event in left["events"]] == ["order.paid", "order.refunded"]
    assert ["generic/card was moved away" in concern["detail"] for concern in left["concerns"]] == [True]


def test_record_payment_and_void(awa):
    record = f"{CASH} --amount 100 --order open --at 2026-10-05T14:30 --note till"
    paid = "The order open is paid: GHS 100.00 of GHS 100.00."
    assert awa.says(record) == ["The payment by-hand/cash-1 of GHS 100.00 is recorded.", paid]
    assert awa.says(record) == ["The payment by-hand/cash-1 of GHS 100.00 was recorded already.", paid]
    payment = awa.json(record)
    assert (payment["status"], payment["settled_at"]) == ("approved", "2026-10-05T11:30:00.000Z")

    other = "record-payment cash-2 --currency GHS --source"
    for line, cause in {
        f"{CASH} --amount 90 --order open": "amount differs from the earlier recording",
        f"{other} by-hand --amount 0": "--amount",
        f"{other} by-hand --amount 5 --order nope": 'no order is registered with the reference "nope"',
        f"{other} by-hand --amount 5 --at 2999-01-01": "that time is in the future",
        f"{other} nope --amount 5": 'no source is named "nope"',
        "record-payment card --source generic --currency GHS --amount 5": "has confirmed, which is GHS 100.00",
        "void card": "the provider has reported this payment",
        "void cash-2": "no payment has the id cash-2",
    }.items():
        assert cause in awa.refusal(line), line

    void = [
        "The recording is void. The balance of by-hand/cash-1 is GHS 0.00.",
        "The order open is refunded: GHS 0.00 of GHS 100.00.",
    ]
    assert [awa.says("void cash-1 --note counterfeit") for _ in range(2)] == [void] * 2
    payment = awa.json("void cash-1")
    assert (payment["status"], payment["correction"]["previously_reported_status"]) == ("failed", "approved")
    assert awa.acts("cash-1") == ["recorded GHS 100.00 as paid for the order open: till", "voided: counterfeit"]


def test_a_refund_is_booked_at_its_own_time_and_can_be_voided(awa):
    def booked():
        rows = csv.DictReader(io.StringIO("\n".join(awa.says("export --date 2026-10-06"))))
        return [(row["time"], row["amount"]) for row in rows if row["kind"] == "refund"]

    awa.says(f"{CASH} --amount 100 --order open --at 2026-10-05T14:30")
    refund = "record-refund cash-1 --refund-id r-1 --amount 5 --at"
    assert "that time is in the future" in awa.refusal(f"{refund} 2999-01-01")
    balance = "The balance of by-hand/cash-1 is GHS"
    assert awa.says(f"{refund} 2026-10-06T01:00") == [f"The refund r-1 of GHS 5.00 is recorded. {balance} 95.00."]
    assert awa.json(f"{refund} 2026-10-06T01:00")["refunded_minor"] == 500
    assert booked() == [("2026-10-06T01:00:00.000+03:00", "-5.00")]

    assert 'no refund with the refund_id "r-2"' in awa.refusal("void cash-1 --refund-id r-2")
    void = [f"The refund r-1 is void. {balance} 100.00.", "The order open is paid: GHS 100.00 of GHS 100.00."]
    assert [awa.says("void cash-1 --refund-id r-1") for _ in range(2)] == [void] * 2
    assert awa.acts("cash-1")[1:] == ["recorded the refund r-1 of GHS 5.00", "voided the refund r-1"]
