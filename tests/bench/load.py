"""Acknowledgement under load in `sika dev`, with a slow shop."""

import asyncio
import json
import resource
import time

from harness.project import SECRETS
from harness.web import rabbit_body, rabbit_headers

RATE, SECONDS, SHOP_TAKES = 200, 60, 6


async def read_message(reader):
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    return head, await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))


async def run(project):
    delivered = []

    async def shop(reader, writer):
        _, body = await read_message(reader)
        await asyncio.sleep(SHOP_TAKES)
        delivered.append(json.loads(body)["id"])
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")
        writer.close()

    async def post(number, due):
        """Timed from when it was due, so that a stall counts against every webhook that it holds up."""
        body = rabbit_body(number)
        headers = {
            **rabbit_headers(SECRETS["SIKA_RABBIT_WEBHOOK_SECRET"], body),
            "Host": "sika",
            "Content-Length": len(body),
        }
        reader, writer = await asyncio.open_connection("127.0.0.1", int(project.url.rsplit(":", 1)[1]))
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        writer.write(f"POST /webhooks/rabbit HTTP/1.1\r\n{lines}\r\n".encode() + body)
        head, _ = await read_message(reader)
        writer.close()
        assert head.startswith(b"http/1.1 200"), head
        return time.perf_counter() - due

    async with await asyncio.start_server(shop, "127.0.0.1", project.shop_port, backlog=2048):
        began, posts = time.perf_counter(), []
        for number in range(RATE * SECONDS):
            await asyncio.sleep(max(0, began + number / RATE - time.perf_counter()))
            posts.append(asyncio.create_task(post(number, began + number / RATE)))
        waits = sorted(await asyncio.gather(*posts))
        while len(set(delivered)) < len(posts) and time.perf_counter() < began + SECONDS * 5:
            await asyncio.sleep(0.2)
    return waits, delivered


def acknowledgements(project):
    # Enough deliveries at once to keep up, which is the harder case for acknowledging.
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    project.dev("--max-deliveries", 2000)
    waits, delivered = asyncio.run(run(project))
    p50, p99 = (waits[len(waits) * percent // 100] * 1000 for percent in (50, 99))
    lost, repeated = len(waits) - len(set(delivered)), len(delivered) - len(set(delivered))
    measured = f"p50 {p50:.1f} ms, p99 {p99:.1f} ms, {lost} of {len(waits)} lost, {repeated} repeated"
    yield f"Acknowledgement at {RATE} a second", measured, "p99 under 100 ms, none lost", p99 < 100 and lost == 0
