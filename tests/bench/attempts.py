"""Starting payments: the time that Sika adds to the provider's, and the functions' memory."""

import asyncio
import json
import time
from collections.abc import Callable, Iterator
from email.message import Message
from itertools import cycle, islice

from bench import attempt_writes
from bench.attempt_writes import SOURCES, Figure, own_project
from bench.load import at_a_steady_rate, call, p50_and_p99, wait_for_the_rest
from bench.open_providers import OpenProviders
from harness.checkout import TILLS, headers_for, open_tills, order_for, tell, wish_for
from harness.lambda_runtime import http_event
from harness.pipeline import Pipeline, api_event
from harness.processes import until
from harness.project import Project
from harness.relay import Answer, intercept_starts
from harness.web import RecordingShop, Server

RATE, ORDER_LEADS_BY = 20, 0.525
# Paystack's test account takes 100 calls a minute, and each of its payments needs several.
ATTEMPTS_FOR_MEMORY, SECONDS_A_ROUND = 30 * len(TILLS), 3


def orders_paid(shop: RecordingShop) -> int:
    return sum(b'"order.paid"' in body for body in set(shop.bodies))


def added_time(project: Project, source: str) -> Figure:
    """Payers pay, so Sika also polls, takes callbacks and delivers events all the while."""
    provider, shop = OpenProviders(project), RecordingShop()

    async def buy(number: int, due: float) -> float:
        """Timed from when it was due, so that a stall counts against every attempt that it holds up."""
        reference = f"timed{number}"
        order, wish = (json.dumps(body(source, reference)).encode() for body in (order_for, wish_for))
        assert await call(project, "/v1/orders", order, headers_for(reference)) == 201
        await asyncio.sleep(due + ORDER_LEADS_BY - time.perf_counter())
        assert await call(project, "/v1/attempts", wish, headers_for(reference)) == 201
        return time.perf_counter() - due - ORDER_LEADS_BY

    open_tills(project, source, setting="calls_per_second = 1000")
    with Server(provider.answer, project.provider_port), Server(shop.answer, project.shop_port):
        project.dev()
        # This fetches MTN's token, which is the provider's time too, and lasts an hour.
        project.sika("doctor")
        waits = asyncio.run(at_a_steady_rate(RATE, buy))
        asyncio.run(wait_for_the_rest(lambda: orders_paid(shop) >= len(provider.took)))
    p50, p99 = p50_and_p99([wait - provider.took.get(f"timed{number}", 0) for number, wait in enumerate(waits)])
    unpaid = len(waits) - orders_paid(shop)
    return (
        f"Time added to {SOURCES[source]}'s own, at {RATE} attempts a second",
        f"p50 {p50:.1f} ms, p99 {p99:.1f} ms, {unpaid} of {len(waits)} not paid",
        "p99 under 50 ms, all paid",
        p99 < 50 and unpaid == 0,
    )


def memory(project: Project) -> Figure:
    """One process of each function takes attempts at every provider to `order.paid`. MTN's answers are all lost."""
    shop = RecordingShop()
    webhooks: list[dict[str, object]] = []

    def take_webhook(method: str, path: str, headers: Message, body: bytes) -> Answer:
        webhooks.append(http_event(path, body, dict(headers), method))
        return 200, b""

    def provider(body: bytes, pass_on: Callable[[], Answer]) -> Answer:
        answer = pass_on()
        return (504, b"") if b"payerMessage" in body else answer

    def work() -> None:
        while webhooks:
            assert functions["ingest"].invoke(webhooks.pop(0))["statusCode"] == 200
        while pipeline.feed("in", functions["processor"]) + pipeline.feed("out", functions["dispatcher"]):
            pass

    def work_until(time_: float, paid: int = 0) -> None:
        def is_over() -> bool:
            work()
            return time.monotonic() >= time_ and orders_paid(shop) >= paid

        until(is_over, 300)

    open_tills(project, *TILLS)
    project.set(f'public_url = "{project.enter_context(Server(take_webhook)).url}"')
    project.simulate()
    intercept_starts(project, provider)
    for source in TILLS:
        tell(project, source, payer="pays")
    project.dev()
    with Server(shop.answer, project.shop_port), Pipeline(project) as pipeline:
        functions = {name: pipeline.start(name) for name in ("api", "processor", "ingest", "dispatcher")}
        for number, source in enumerate(islice(cycle(TILLS), ATTEMPTS_FOR_MEMORY)):
            reference = f"order-{number}"
            wish = json.dumps(wish_for(source, reference, number)).encode()
            for event in (
                api_event("/v1/orders", order_for(source, reference)),
                http_event("/v1/attempts", wish, headers_for(reference)),
            ):
                assert functions["api"].invoke(event)["statusCode"] == 201
            if number % len(TILLS) == 0:
                work_until(time.monotonic() + SECONDS_A_ROUND)
        pipeline.tick()
        work_until(0, ATTEMPTS_FOR_MEMORY)
        peaks = {name: function.peak_megabytes() for name, function in functions.items()}
    measured = ", ".join(f"{name} {peak:.1f} MB" for name, peak in peaks.items())
    return f"Peak memory over {ATTEMPTS_FOR_MEMORY:,} attempts", measured, "20 MB", max(peaks.values()) <= 20


def figures(project: Project) -> Iterator[Figure]:
    for source in ("momo", "paystack"):
        with own_project(project) as own:
            yield added_time(own, source)
    yield from attempt_writes.figures(project)
    yield memory(project)
