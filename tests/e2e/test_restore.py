"""A data folder that goes back to an earlier copy."""

import shutil

import pytest

from harness.processes import until


class Backup:
    """A copy of the data folder, made while `sika dev` is stopped."""

    def __init__(self, project, dev):
        self.project, self.data, self.copy = project, project.folder / ".sika", project.folder / "backup"
        dev.kill()
        shutil.copytree(self.data, self.copy)
        self.dev = project.dev()

    def restore(self):
        self.dev.kill()
        shutil.rmtree(self.data)
        shutil.copytree(self.copy, self.data)
        self.project.dev()


def pay(project, transaction_id):
    project.send("generic", "--id", transaction_id, "--reference", "order-1", "--amount", 100)
    until(lambda: "event 1 accepted" in project.sika("show", "--order", "order-1"))


@pytest.mark.parametrize("language", ["python", "node", "php"])
def test_an_order_that_another_payment_covers_after_a_restore_ships_once(project, language):
    dev = project.dev()
    project.shop(language)
    project.check_out(language, "order-1", "100", "GHS")
    backup = Backup(project, dev)
    pay(project, "first")
    assert project.shipped() == ["order-1"]

    backup.restore()
    assert "unpaid" in project.sika("orders")
    pay(project, "second")
    assert project.shipped() == ["order-1"]


def test_reconcile_names_the_orders_that_still_wait_where_a_source_has_no_list(project, inbox):
    project.configure(sources={"momo": "mtn-momo", "generic": "generic"})
    project.simulate()
    dev = project.dev()
    for reference in ("order-1", "order-2"):
        order = {"reference": reference, "amount": "100", "currency": "GHS"}
        assert project.api("POST", body=order, under="orders")[0] == 201
    pay(project, "first")
    backup = Backup(project, dev)
    project.send("momo", "--simulated", "--reference", "order-2", "--amount", 100)
    until(lambda: "order.paid" in project.sika("show", "--order", "order-2"))

    backup.restore()
    report = project.sika("reconcile", "--from", "yesterday", "--to", "2999-01-01", "--source", "momo")
    assert "waiting    order-2  unpaid, GHS 100.00 due" in report
    assert "order-1" not in report
    assert "waiting" not in project.sika("reconcile", "--month", "2026-01")
