"""From the released version to this one: a data folder, and a stack under load, whole and function by function."""

import json
import shutil
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from harness import reopening, stored
from harness.processes import FUNCTIONS, TARGET, until
from harness.project import Project
from harness.soak import StrictShop
from harness.stack import Stack, doomed_release, pack_release
from harness.web import Server

SENDERS = 3
PAYMENTS_IN_EACH_STEP = 30


class Shop(StrictShop):
    """Refuses every seventh payment's events until it is opened, so that some wait through the whole upgrade."""

    def __init__(self):
        super().__init__()
        self.is_open, self.bodies, self.accepted = False, {}, []

    def answer(self, method, path, headers, body):
        event_id = headers["webhook-id"]
        if self.bodies.setdefault(event_id, body) != body:
            self.faults.append(f"the body of {event_id} changed")
        if not self.is_open and int(json.loads(body)["data"]["transaction_id"]) % 7 == 0:
            return 503, b""
        self.accepted.append(event_id)
        return super().answer(method, path, headers, body)


class Traffic:
    """New payments without a pause. Half are registered first, each is sent twice, and every tenth is reversed.

    In test mode a simulated provider answers lookups and sweeps, and the webhooks of every tenth payment are lost.
    """

    def __init__(self, project, mode):
        self.project, self.mode = project, mode
        self.numbers, self.done, self.stop = count(), [], threading.Event()
        # Each webhook's status and span of time, and the spans in which ingest's code was replaced by hand.
        self.answers, self.replacements = [], []
        self.pool = ThreadPoolExecutor(SENDERS)
        self.senders = [self.pool.submit(self.send) for _ in range(SENDERS)]

    def happen(self, number, step):
        if self.mode == "test":
            self.project.play("rabbit", step, f"{number:012}", created_at=datetime.now(UTC).isoformat())

    def tell(self, number, status):
        if self.mode == "live" or number % 10 != 5:
            # A 502 may be the emulator's doing, which `check_answers` decides. Nothing else is sent again.
            for _ in range(2):
                sent_at = datetime.now(UTC)
                answer = self.project.post_rabbit(number, status=status, mode=self.mode, tries=1)
                self.answers.append((answer, sent_at, datetime.now(UTC)))
                if answer != 502:
                    break

    def reverse(self, number):
        self.happen(number, "reverse")
        self.tell(number, "reversed")

    def send(self):
        while not self.stop.is_set():
            number = next(self.numbers)
            if number % 2:
                body = {"source": "rabbit", "transaction_id": f"{number:012}", "reference": f"order-{number}"}
                until(lambda body=body: self.project.api("POST", body=body)[0] in (200, 201), 300)
            self.happen(number, "approve")
            # Earlier payments are named again too, so that each version meets what the other wrote.
            for paid in [number, number, self.done[len(self.done) // 2] if self.done else number]:
                self.tell(paid, "approved")
            if number % 10 == 0 and number >= 30:
                self.reverse(number - 30)
            self.done.append(number)

    def go_on(self):
        """Waits until one step's worth of payments has been sent."""
        goal = len(self.done) + PAYMENTS_IN_EACH_STEP
        until(lambda: len(self.done) >= goal or any(sender.done() for sender in self.senders), 600)

    def finish(self):
        """Ends every payment's story, and gives their number."""
        self.stop.set()
        for sender in self.senders:
            sender.result()
        payments = len(self.done)
        for number in range(max(0, payments - 30), payments):
            if number % 10 == 0:
                self.reverse(number)
        return payments


def replace_by_one_deploy(stack, old, new, traffic):
    """As the manual says. No old function may meet anything that it cannot read."""
    before = len(traffic.answers)
    assert "Upgrading sika" in stack.deploy("--release", new)
    assert len(traffic.answers) > before + PAYMENTS_IN_EACH_STEP, "there was no load"
    traffic.go_on()
    assert unread_by_old_functions(stack) == 0


def replace_after_a_rollback(stack, old, new, traffic):
    """The first try fails once every function has been replaced, and the old ones must then run on."""
    old_code = stack.code()
    doomed = doomed_release(new, after=[f"{name.title()}Function" for name in FUNCTIONS])
    stack.project.run("deploy", "--release", doomed, status=2)
    assert stack.describe()[0] == "UPDATE_ROLLBACK_COMPLETE"
    assert stack.code() == old_code
    traffic.go_on()
    stack.deploy("--release", new)
    traffic.go_on()


def check_answers(stack, traffic):
    """Fails on any refused webhook, and gives the number that the emulator cut off.

    Lambda lets a running invocation end when a function is replaced. ministack kills it, and answers 502. So a 502
    is excused if the webhook was under way at that very moment, and ministack says that the process died.
    """
    pages = stack.client("cloudformation").get_paginator("describe_stack_events").paginate(StackName="sika")
    events = pages.search("StackEvents[?LogicalResourceId == 'IngestFunction' && ResourceStatus == 'UPDATE_COMPLETE']")
    replacements = [(event["Timestamp"], event["Timestamp"]) for event in events] + traffic.replacements
    failed = [answer for answer in traffic.answers if answer[0] != 200]
    refused = [
        (status, str(sent_at), str(answered_at))
        for status, sent_at, answered_at in failed
        if status != 502 or not any(sent_at <= end and start <= answered_at for start, end in replacements)
    ]
    assert not refused, f"{len(refused)} of {len(traffic.answers)} webhooks were refused: {refused}, {replacements}"
    killed = stack.emulator.output().count("sika-ingest: Runtime exited before returning a response")
    assert len(failed) <= min(killed, SENDERS * len(replacements)), failed
    return len(failed)


def unread_by_old_functions(stack):
    """How often an old function met what a new one had written. Its message is then tried again."""
    return stack.emulator.output().count("format 3, but")


def replace_by_deploys(stack, old, new, traffic):
    """As another tool may do it: new settings and roles around old code, then the functions that write first."""
    mixed = shutil.copytree(old, old.with_name("mixed"))
    shutil.copy(new / "template.yaml", mixed)
    shutil.copy(new / "functions/x86_64/sika-checkout.zip", mixed / "functions/x86_64")
    for name in [None, "api", "processor", "ingest", "dispatcher"]:
        if name:
            shutil.copy(new / f"functions/x86_64/sika-{name}.zip", mixed / "functions/x86_64")
        stack.deploy("--release", mixed)
        traffic.go_on()


def replace_code_first(stack, old, new, traffic):
    """The new code arrives while the roles and settings are old, the dispatcher first. Then comes the deploy."""
    for name in ["dispatcher", "ingest", "processor", "api"]:
        code = (new / f"functions/x86_64/sika-{name}.zip").read_bytes()
        began = datetime.now(UTC)
        stack.client("lambda").update_function_code(FunctionName=f"sika-{name}", ZipFile=code)
        if name == "ingest":
            traffic.replacements.append((began, datetime.now(UTC)))
        traffic.go_on()
    stack.deploy("--release", new)
    traffic.go_on()


def configs(stack):
    """The settings that each function has. Both versions keep them in the same parameters."""
    parameters = stack.parameters(f"/sika/sika/{stored.SETTINGS_FOLDER}")
    return {name: json.loads(text)["config"] for name, text in parameters.items()}


def upgrade_stack(project, binaries, template, mode, replace):
    project.configure(mode, {"rabbit": "webrabbit"}, SIKA_RABBIT_API_KEY="wr_test_key" if mode == "test" else "")
    project.set_delivery_timeout(5)
    stack, shop = Stack(project), Shop()
    old, new = pack_release(project.folder / "old", binaries, template), pack_release(project.folder / "new")
    if mode == "test":
        project.simulate()
    project.use(binaries)
    stack.deploy("--release", old, "--alarm-email", "oncall@example.com")
    old_configs = configs(stack)
    with Server(shop.answer, project.shop_port):
        traffic = Traffic(project, mode)
        try:
            traffic.go_on()
            settled = until(lambda: delivered_events(project, shop, at_least=10), 300)
            project.use(TARGET / "debug")
            replace(stack, old, new, traffic)
        finally:
            payments = traffic.finish()
        cut_off = check_answers(stack, traffic)
        shop.is_open = True
        project.sika("redeliver", "--all")
        until(lambda: not shop.wrong(payments), 900, lambda: f"never delivered whole: {shop.wrong(payments)[:20]}")
        until(lambda: project.sika("list").count(" delivered ") == payments, 300)

    assert not shop.faults, shop.faults
    assert len(stack.items()) == payments
    assert [event_id for event_id in settled if shop.accepted.count(event_id) != settled[event_id]] == []
    assert configs(stack) == old_configs
    assert "0 dead letter(s)" in project.sika("redrive", "--dry-run")
    for payment in project.payments():
        number = int(payment["transaction_id"])
        expected = (0 if number % 10 == 0 else 4250, f"order-{number}" if number % 2 else None)
        assert (payment["balance_minor"], payment["reference"]) == expected, payment
    return (
        f"payments={payments} webhooks={len(traffic.answers)} events={len(shop.bodies)} refused=0 lost=0 doubled=0 "
        f"sent_anew=0 repeated_deliveries={shop.repeats} cut_off_by_the_emulator={cut_off} "
        f"unread_by_old_functions={unread_by_old_functions(stack)}"
    )


def delivered_events(project, shop, at_least):
    """How often the shop has had each event that Sika knows it accepted, once that is `at_least` payments' events."""
    delivered = [row.split()[-2] for row in project.sika("list").splitlines() if " delivered " in row]
    events = [shop.events[int(transaction_id)][0] for transaction_id in delivered]
    return len(events) >= at_least and {event["id"]: shop.accepted.count(event["id"]) for event in events}


def upgrade_data_folder(project, binaries):
    project.use(binaries)
    # The released version also gets the orders that this one adds up in another way.
    dev, shop = stored.fill_data_folder(project, "v3")
    payments, concerns, deliveries = project.payments(), reopening.open_concerns(project), []
    orders = [json.loads(line) for line in project.sika("orders", "--json").splitlines()]
    bodies = [*shop.bodies.values(), *shop.order_bodies.values()]
    dev.kill()

    def accept(method, path, headers, body):
        deliveries.append((headers, body))
        return 200, b""

    project.use(TARGET / "debug")
    with Server(accept, project.shop_port):
        reopening.check_opens_whole(project, deliveries, payments, bodies, orders)
    assert reopening.open_concerns(project) == concerns
    return f"payments={len(payments)} orders={len(orders)} events={len(bodies)} changed=0 sent_anew=0"


if __name__ == "__main__":
    binaries, template = (Path(argument).resolve() for argument in sys.argv[1:])
    for title, run, arguments in [
        ("A data folder", upgrade_data_folder, []),
        ("A live stack, by one deploy", upgrade_stack, [template, "live", replace_by_one_deploy]),
        ("A stack with lookups, by one deploy", upgrade_stack, [template, "test", replace_by_one_deploy]),
        ("A live stack, after a rollback", upgrade_stack, [template, "live", replace_after_a_rollback]),
        ("A live stack, settings first", upgrade_stack, [template, "live", replace_by_deploys]),
        ("A stack with lookups, settings first", upgrade_stack, [template, "test", replace_by_deploys]),
        ("A stack with lookups, code first", upgrade_stack, [template, "test", replace_code_first]),
    ]:
        with tempfile.TemporaryDirectory() as folder, Project(Path(folder)) as project:
            print(f"{title}: {run(project, binaries, *arguments)}", flush=True)
