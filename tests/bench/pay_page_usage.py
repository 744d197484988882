"""The pay page's own function: its calls to AWS and their price, its cold start and its memory."""

import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from statistics import median
from urllib.parse import urlencode, urlsplit

from bench.attempt_writes import Figure, Life, own_project
from bench.cost import price
from bench.functions import COLD_STARTS
from bench.meter import CACHED
from bench.pay_page_shop import SIX_WAYS, new_page, phone_of
from bench.rig import PROVIDER_SECONDS
from harness.checkout import EMAIL, Json, open_page, tell
from harness.lambda_runtime import http_event
from harness.pipeline import Pipeline, webhook_event
from harness.processes import BUILT_FUNCTIONS
from harness.project import Project
from harness.web import Server

PAYER_TAKES = 20
# What a waiting page asks for, and how many seconds apart.
LOOKS = {"with JavaScript": ("state", 2), "without JavaScript": ("wait", 2)}
COUNTED = ["gateway requests", "invocations", "read units", "write units", "sqs requests"]
PAYERS_FOR_MEMORY = 30 * len(SIX_WAYS)


class Tab:
    """Makes a browser's requests as the gateway's events."""

    def __init__(self, invoke: Callable[[Json], Json], path: str) -> None:
        self.invoke, self.path = invoke, path
        self.cookies: list[str] = []

    def send(self, method: str, query: str = "", body: str = "") -> Json:
        event = http_event(self.path, body.encode(), method=method, query=query)
        answer = self.invoke(event | {"cookies": self.cookies})
        self.cookies += [cookie.partition(";")[0] for cookie in answer.get("cookies", [])]
        return answer

    def get(self, query: str = "") -> str:
        return str(self.send("GET", query)["body"])

    def pay(self, form: str, source: str, payer: int) -> None:
        fields = {"turn": re.search(r'name="turn" value="(.+?)"', form)[1], "source": source}
        answer = self.send("POST", body=urlencode(fields | {"phone": phone_of(payer), "email": EMAIL}))
        assert answer["statusCode"] == 303, (source, answer["body"].partition("<main>")[2])


class PageLife(Life):
    """`requests` has what each request to the page has used."""

    functions = BUILT_FUNCTIONS

    def configure(self) -> None:
        self.requests: list[Counter[str]] = []
        open_page(self.project, [self.source])

    def visit(self, event: Json) -> Json:
        is_post = event["requestContext"]["http"]["method"] == "POST"
        self.requests.append(self.bench.invoke("checkout", event, PROVIDER_SECONDS * is_post))
        self.used += self.requests[-1]
        return dict(self.bench.last_answer)

    def by_page(self, query: str, seconds_apart: float) -> None:
        order = json.loads(self.bench.last_answer["body"])
        tab = Tab(self.visit, urlsplit(order["pay_url"]).path)
        tab.pay(tab.get(), self.source, 1)
        began = time.monotonic()
        assert "Check your phone" in tab.get("wait")
        for number in range(1, int(PAYER_TAKES / seconds_apart) + 1):
            self.wait(began + number * seconds_apart - time.monotonic())
            tab.get(query)
        self.wait(began + PAYER_TAKES - time.monotonic())
        tell(self.project, self.source, payer="pays")
        self.work_until(self.is_paid)
        if query == "state":
            tab.get(query)
        assert "Paid. Thank you!" in tab.get("wait")


def show(what: str, used: Counter[str]) -> None:
    units = ", ".join(f"{used[unit]:g} {unit}" for unit in COUNTED)
    print(f"        {what}: {units}; {price(used) * 1000:.4f} USD a thousand", flush=True)


def calls(project: Project) -> Iterator[Figure]:
    def live(look: tuple[str, float] | None) -> PageLife:
        with own_project(project) as own:
            life = PageLife(own, "momo")
            if look:
                life.by_page(*look)
            else:
                life.by_attempt(PAYER_TAKES)
            life.write_units()
            return life

    with ThreadPoolExecutor(3) as pool:
        by_api, *by_page = pool.map(live, [None, *LOOKS.values()])
    first = by_page[0].requests[0]
    table_calls = first["dynamodb calls"] + sum(first[name] for name in CACHED.values())
    measured = f"{table_calls} call(s), {first['reads']} item(s) read, {first['write units']} write units"
    is_met = (table_calls, first["reads"], first["write units"], first["sqs calls"]) == (1, 1, 0, 0)
    yield "Table calls for the first page", measured, "one read, no write", is_met
    looks = sum((used for life in by_page for used in life.requests[2:]), Counter[str]())
    measured = f"{looks['write units']} write units, {looks['messages']} messages"
    yield "Work that waiting pages cause", measured, "none", looks["write units"] == looks["messages"] == 0

    print(f"        One order, paid by an MTN prompt after {PAYER_TAKES} s")
    for what, used in zip(["The first page", "The post", "A look"], by_page[0].requests, strict=False):
        show(what, used)
    show("Its whole life, started by the API", by_api.used)
    for what, life in zip(LOOKS, by_page, strict=True):
        show(f"All its requests to the page, {what}", sum(life.requests, Counter[str]()))
        more = life.used.copy()
        more.subtract(by_api.used)
        show(f"What the page adds to that life, {what}", more)


def cold_start(project: Project, pipeline: Pipeline) -> None:
    events = {"checkout": http_event(new_page(project, "cold"), method="GET"), "ingest": webhook_event(1)}
    times: dict[str, list[float]] = {name: [] for name in events}
    for number in range(COLD_STARTS):
        for name in sorted(events, reverse=bool(number % 2)):
            with pipeline.launch(name, events[name]) as function:
                assert function.result()["statusCode"] == 200
                times[name].append((function.answered_at - function.started_at) * 1000)
    page, ingest = (median(times[name]) for name in events)
    print(
        f"        Process start to first page: {page:.1f} ms, and to ingest's first answer {ingest:.1f} ms", flush=True
    )


def memory(project: Project, pipeline: Pipeline) -> Figure:
    """Each payer opens the page, pays, comes back and waits."""
    function = pipeline.start("checkout")
    for payer, source in enumerate(islice(cycle(SIX_WAYS), PAYERS_FOR_MEMORY)):
        tab = Tab(function.invoke, new_page(project, f"order-{payer}"))
        tab.pay(tab.get(), source, payer)
        assert [tab.send("GET", query)["statusCode"] for query in ("back", "wait", "state")] == [303, 200, 200]
    peak = function.peak_megabytes()
    return f"The page's peak memory over {PAYERS_FOR_MEMORY} payers in 6 ways", f"{peak:.1f} MB", "20 MB", peak <= 20


def figures(project: Project) -> Iterator[Figure]:
    yield from calls(project)
    open_page(project, SIX_WAYS)
    sink = project.enter_context(Server(lambda *_: (200, b"{}")))
    project.set(f'public_url = "{sink.url}"')
    project.simulate()
    project.dev()
    with Pipeline(project) as pipeline:
        cold_start(project, pipeline)
        yield memory(project, pipeline)
