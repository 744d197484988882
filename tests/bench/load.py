"""`sika dev` under load: acknowledgement with a slow shop, and the time until an order can ship."""

import asyncio
import json
import math
import resource
import time

from harness.pipeline import signed
from harness.project import SECRETS
from harness.web import generic_body, rabbit_body

RATE, SECONDS, SHOP_TAKES = 200, 60, 6
ORDER_RATE, PAYER_TAKES = 20, 1
ACCEPTED = b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"


async def read_message(reader):
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    return head, await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))


async def call(project, path, body, headers):
    """The status of the answer to a POST."""
    reader, writer = await asyncio.open_connection("127.0.0.1", int(project.url.rsplit(":", 1)[1]))
    headers = {**headers, "Host": "sika", "Content-Length": len(body)}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    writer.write(f"POST {path} HTTP/1.1\r\n{lines}\r\n".encode() + body)
    head, _ = await read_message(reader)
    writer.close()
    return int(head.split()[1])


async def call_until_served(*arguments):
    """Sends it again after a 503, so that an overload is measured as the delay that it is."""
    for _ in range(SECONDS):
        if (status := await call(*arguments)) != 503:
            break
        await asyncio.sleep(1)
    assert status in (200, 201), status


async def at_a_steady_rate(rate, job):
    """The results of `job(number, due)`, which starts `rate` times a second whether or not earlier ones have ended."""
    began, jobs = time.perf_counter(), []
    for number in range(rate * SECONDS):
        await asyncio.sleep(max(0, began + number / rate - time.perf_counter()))
        jobs.append(asyncio.create_task(job(number, began + number / rate)))
    return await asyncio.gather(*jobs)


async def wait_for_the_rest(is_done):
    deadline = time.perf_counter() + SECONDS * 4
    while not is_done() and time.perf_counter() < deadline:
        await asyncio.sleep(0.2)


def p50_and_p99(seconds):
    """In milliseconds."""
    return (sorted(seconds)[len(seconds) * percent // 100] * 1000 for percent in (50, 99))


async def run(project):
    delivered = []

    async def shop(reader, writer):
        _, body = await read_message(reader)
        await asyncio.sleep(SHOP_TAKES)
        delivered.append(json.loads(body)["id"])
        writer.write(ACCEPTED)
        writer.close()

    async def post(number, due):
        """Timed from when it was due, so that a stall counts against every webhook that it holds up."""
        body = rabbit_body(number)
        status = await call(project, "/webhooks/rabbit", body, signed("rabbit", body))
        assert status == 200, status
        return time.perf_counter() - due

    async with await asyncio.start_server(shop, "127.0.0.1", project.shop_port, backlog=2048):
        waits = await at_a_steady_rate(RATE, post)
        await wait_for_the_rest(lambda: len(set(delivered)) >= len(waits))
    return waits, delivered


def acknowledgements(project):
    # Enough deliveries at once to keep up, which is the harder case for acknowledging.
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    project.dev("--max-deliveries", 2000)
    waits, delivered = asyncio.run(run(project))
    p50, p99 = p50_and_p99(waits)
    lost, repeated = len(waits) - len(set(delivered)), len(delivered) - len(set(delivered))
    measured = f"p50 {p50:.1f} ms, p99 {p99:.1f} ms, {lost} of {len(waits)} lost, {repeated} repeated"
    yield f"Acknowledgement at {RATE} a second", measured, "p99 under 100 ms, none lost", p99 < 100 and lost == 0


async def run_orders(project):
    """How long each order's first `order.paid` took, and how many orders got a second one with another id."""
    arrivals, ids = {}, set()

    async def shop(reader, writer):
        event = json.loads((await read_message(reader))[1])
        if event["type"] == "order.paid":
            arrivals.setdefault(event["data"]["reference"], time.perf_counter())
            ids.add(event["id"])
        writer.write(ACCEPTED)
        writer.close()

    async def buy(number, due):
        """Gives the time at which the webhook was due, so that a stall counts against every order that it holds up."""
        reference, key = f"order-{number}", {"Authorization": f"Bearer {SECRETS['SIKA_WRITE_KEYS']}"}
        order = {"reference": reference, "amount_minor": 4250, "currency": "GHS"}
        await call_until_served(project, "/v1/orders", json.dumps(order).encode(), key)
        await asyncio.sleep(max(0, due + PAYER_TAKES - time.perf_counter()))
        body = generic_body(f"sale-{number}", reference, 4250)
        await call_until_served(project, "/webhooks/generic", body, signed("generic", body))
        return reference, due + PAYER_TAKES

    async with await asyncio.start_server(shop, "127.0.0.1", project.shop_port, backlog=2048):
        paid = await at_a_steady_rate(ORDER_RATE, buy)
        await wait_for_the_rest(lambda: len(arrivals) >= len(paid))
    return [arrivals.get(reference, math.inf) - due for reference, due in paid], len(ids) - len(arrivals)


def orders(project):
    project.dev()
    waits, doubled = asyncio.run(run_orders(project))
    (p50, p99), lost = p50_and_p99(waits), waits.count(math.inf)
    yield (
        f"Covering webhook to order.paid at {ORDER_RATE} orders a second",
        f"p50 {p50:.1f} ms, p99 {p99:.1f} ms, {lost} of {len(waits)} lost, {doubled} doubled",
        "p99 under 1 s, none lost or doubled",
        p99 < 1000 and lost == doubled == 0,
    )
