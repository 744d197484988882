"""The pay page's first page in `sika dev`: its weight, and its speed on a small ledger and on a large one."""

import asyncio
import socket
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

from bench import ledger, pay_page_usage, pay_page_waiting
from bench.attempt_writes import Figure, own_project
from bench.load import SECONDS, at_a_steady_rate, p50_and_p99, read_message
from bench.pay_page_shop import SIX_WAYS, new_page
from harness.browser import chromium
from harness.checkout import open_page
from harness.local_aws import LocalAws
from harness.project import Project
from harness.web import Server

MOST_BYTES, MOST_MS = 15_000, 20
# What the template lets through.
RATE = 50
FEW_ORDERS, MANY_PAYMENTS = 200, 100_000


def get(path: str, language: str = "en") -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: sika\r\nAccept-Language: {language}\r\nConnection: close\r\n\r\n".encode()


def whole_answer(project: Project, asked: bytes) -> bytes:
    with socket.create_connection(("127.0.0.1", urlsplit(project.url).port)) as connection:
        connection.sendall(asked)
        return connection.makefile("rb").read()


def weight(project: Project, what: str, ways: list[str], name: str, description: str) -> Figure:
    open_page(project, ways, name)
    project.dev()
    path = new_page(project, "weighed", description=description)
    answers = [whole_answer(project, get(path, language)) for language in ("en", "fr")]
    assert [answer.count(b'name="source"') for answer in answers] == [len(ways)] * 2
    with chromium() as browser:
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request))
        page.goto(project.url + path, wait_until="networkidle")
    size = max(map(len, answers))
    measured = f"{len(requests)} request(s), {size:,} bytes with the headers, not compressed"
    return f"The first page, {what}", measured, "one request, under 15 KB", len(requests) == 1 and size < MOST_BYTES


def speed(project: Project, what: str, paths: list[str]) -> Figure:
    async def look(number: int, due: float) -> float:
        """Timed from when it was due, so that a stall counts against every page that it holds up."""
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(project.url).port)
        writer.write(get(paths[number % len(paths)]))
        head, body = await read_message(reader)
        writer.close()
        assert b"<form" in body, head
        return time.perf_counter() - due

    p50, p99 = p50_and_p99(asyncio.run(at_a_steady_rate(RATE, look)))
    figure = f"The first page of {len(paths):,} orders at {RATE} a second, {what}"
    return figure, f"p50 {p50:.1f} ms, p99 {p99:.1f} ms", f"p99 within {MOST_MS} ms", p99 <= MOST_MS


def speeds(project: Project) -> Iterator[Figure]:
    project.configure(extra='[checkout]\nname = "Awa Cosmetics"\nsources = ["momo"]\n')
    project.simulate()
    originals, aws = ledger.models(project), LocalAws(project)
    with Server(lambda *_: (200, b""), project.shop_port):
        paths = [new_page(project, f"open-{number}") for number in range(FEW_ORDERS)]
        yield speed(project, "in a new ledger", paths)
        paths += [new_page(project, f"open-{number}") for number in range(FEW_ORDERS, RATE * SECONDS)]
        for start in range(0, MANY_PAYMENTS, 10):
            puts = [put for number in range(start, start + 10) for put in ledger.copies(originals, number)]
            aws.call("dynamodb", "BatchWriteItem", RequestItems={"payments": puts})
        yield speed(project, f"among {MANY_PAYMENTS:,} payments", paths)


def figures(project: Project) -> Iterator[Figure]:
    # No character takes more bytes in HTML than a quotation mark.
    for terms in [
        ("with 2 ways", ["momo", "paystack"], "Awa Cosmetics", "Shea butter, 500 g"),
        ("with 6 ways, and the longest name and description", SIX_WAYS, '"' * 80, '"' * 120),
    ]:
        with own_project(project) as own:
            yield weight(own, *terms)
    for part in (speeds, pay_page_waiting.figures, pay_page_usage.figures):
        with own_project(project) as own:
            yield from part(own)
