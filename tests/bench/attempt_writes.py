"""The write units of an order that is paid by an attempt, beside one whose payment the shop starts and registers."""

import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from email.message import Message
from pathlib import Path
from urllib.parse import unquote

from bench.rig import Rig, due_time, rig
from harness.checkout import MINOR, TILLS, Json, headers_for, open_tills, order_for, tell, wish_for
from harness.items import record_text
from harness.lambda_runtime import http_event, sqs_event
from harness.pipeline import api_event
from harness.processes import FUNCTIONS, until
from harness.project import Project
from harness.relay import Answer
from harness.web import Server

# What is measured, its value, its target, and whether that is met.
Figure = tuple[str, object, str, bool]
SOURCES = {"momo": "MTN", "paystack": "Paystack", "stripe": "Stripe", "c2b": "a c2b push"}
MOST_MORE = 12
# Sika asks the provider while a payer takes their time. A life must end before the second tick of `sika dev`, whose
# work the meter would not see.
PAYER_TAKES = (0, 20)
REFERENCE, PAYMENT = (
    "ORDER1042",
    {"momo": "3f2b8c1e-9a47-4d05-b6e2-7c1d0a9e5f48", "stripe": "pi_1", "c2b": "UJ57QK2M4D"},
)


def own_project(project: Project) -> Project:
    """One with the same binaries, and a ledger of its own."""
    return Project(Path(tempfile.mkdtemp(dir=project.folder)), project.profile)


class Life:
    """One order at one source. The functions take every webhook and message when it is due, behind the meter."""

    functions = FUNCTIONS

    def __init__(self, project: Project, source: str) -> None:
        self.project, self.source = project, source
        self.used: Counter[str] = Counter()
        self.webhooks: list[Json] = []
        self.address = project.enter_context(Server(self.take_webhook)).url
        self.configure()
        project.set(f'public_url = "{self.address}"')
        project.simulate()
        tell(project, source, payer="never_answers")
        self.bench: Rig = project.enter_context(rig(project, self.functions))
        self.invoke("api", api_event("/v1/orders", order_for(source, REFERENCE)))

    def configure(self) -> None:
        open_tills(self.project, self.source)

    def take_webhook(self, method: str, path: str, headers: Message, body: bytes) -> Answer:
        self.webhooks.append(http_event(unquote(path), body, dict(headers), method))
        return 200, b"{}"

    def invoke(self, function: str, event: Json) -> None:
        self.used += self.bench.invoke(function, event)

    def work_until(self, condition: Callable[[], object]) -> None:
        def is_over() -> object:
            while self.webhooks:
                self.invoke("ingest", self.webhooks.pop(0))
            for queue, function in (("in", "processor"), ("out", "dispatcher")):
                if messages := self.bench.pipeline.aws.receive(queue, 1):
                    self.bench.pipeline.aws.delete(queue, messages)
                    self.invoke(function, sqs_event(messages))
                    return False
            return condition()

        until(is_over)

    def wait(self, seconds: float) -> None:
        ends = time.monotonic() + seconds
        self.work_until(lambda: time.monotonic() >= ends)

    def by_attempt(self, payer_takes: float) -> None:
        wish = json.dumps(wish_for(self.source, REFERENCE)).encode()
        self.invoke("api", http_event("/v1/attempts", wish, headers_for(REFERENCE)))
        self.wait(payer_takes)
        tell(self.project, self.source, payer="pays")

    def by_registration(self, payer_takes: float) -> None:
        """A c2b payment has no id until it is paid, so the shop can register it only then."""
        key, money = PAYMENT.get(self.source, REFERENCE), order_for(self.source, REFERENCE)
        registration = api_event("/v1/transactions", {"source": self.source, "transaction_id": key, **money})
        sale = ["send", self.source, "--simulated", "--id", key, "--url", self.address]
        sale += ["--amount", str(MINOR / 100), "--currency", TILLS[self.source].currency]
        if self.source != "c2b":
            self.project.sika(*sale, "--outcome", "pending", "--copies", 0)
            self.invoke("api", registration)
        self.wait(payer_takes)
        self.project.sika(*sale)
        if self.source == "c2b":
            self.invoke("api", registration)

    def is_paid(self) -> bool:
        """A status call could count the order, and the meter would not see it."""
        return bool(self.bench.item(f"#order/{REFERENCE}", "#")["status"]["S"] == "paid")

    def next_hint(self) -> Json | None:
        """For the earliest work of the next days. A hint that names the stored due time is acted on at once."""
        horizon = datetime.now(UTC) + timedelta(days=7)
        items = [item for item in self.bench.pipeline.aws.items() if "lookupDueAt" in item]
        for item in sorted(items, key=due_time)[:1]:
            key, due = item["transactionId"]["S"], due_time(item)
            if datetime.fromisoformat(due) > horizon:
                return None
            if key.startswith("#order/"):
                return {"kind": "count_order", "reference": REFERENCE, "due": due}
            if key.startswith("#attempt/"):
                due = json.loads(record_text(item))["due"]
                return {"format": 3, "kind": "follow_attempt", "attempt": key.removeprefix("#attempt/"), "due": due}
            return {"kind": "lookup", "source": self.source, "transaction_id": key, "due": due}
        return None

    def write_units(self) -> int:
        """Those up to `order.paid`, and those of the rechecks and recounts that are then still planned."""
        self.work_until(self.is_paid)
        for _ in range(20):
            self.wait(0)
            if (hint := self.next_hint()) is None:
                assert not [item for item in self.bench.pipeline.aws.items() if "delivery" in item], "all is delivered"
                return self.used["write units"]
            self.used += self.bench.ask(hint)
        raise AssertionError(f"the work never ends: {hint}")


def figures(project: Project) -> Iterator[Figure]:
    def measure(source: str, pay: Callable[[Life, float], None], payer_takes: float) -> int:
        with own_project(project) as own:
            life = Life(own, source)
            pay(life, payer_takes)
            return life.write_units()

    for source, name in SOURCES.items():
        for seconds in PAYER_TAKES:
            with ThreadPoolExecutor(2) as pool:
                lives = [pool.submit(measure, source, pay, seconds) for pay in (Life.by_attempt, Life.by_registration)]
            attempt, registered = (life.result() for life in lives)
            yield (
                f"Write units for an attempt at {name}, paid {f'after {seconds} s' if seconds else 'at once'}",
                f"{attempt}, which is {attempt - registered} more than a registered payment's {registered}",
                f"at most {MOST_MORE} more",
                attempt - registered <= MOST_MORE,
            )
