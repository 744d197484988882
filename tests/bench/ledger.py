"""`sika list`, `sika export` and the console on a large ledger."""

import http.client
import json
import re
import subprocess
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from harness.items import record_text, unpacked, with_record
from harness.local_aws import LocalAws
from harness.processes import peak_megabytes, until
from harness.web import Server

# The ids that are copied: a plain payment, which has an order, and a short one, which has a concern.
PLAIN, SHORT = 999_999_999_999, 999_999_999_998
SECONDS_APART = 25
TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
PAGES = [
    "/",
    "/attention",
    "/attention?page=40",
    "/payments",
    "/payments?status=mismatched",
    "/payments?status=reversed&source=wave",
    "/search?q=024+000+0001",
    "/search?q=ORDER-000000054320",
    "/search?q=nobody@example.com",
    "/payment?source=rabbit&transaction_id=000000054320",
    "/orders",
    "/orders?status=refunded",
    "/order?reference=order-000000054320",
    "/sales",
    "/sales?by=week",
    "/sales?by=month",
    "/webhooks",
    "/webhooks?source=wave",
]


def stream(project, *arguments):
    """Seconds to the first 50 lines, seconds in all, the count of lines, and the peak megabytes."""
    began, peak = time.perf_counter(), 0
    with subprocess.Popen(
        [project.binary, *arguments], cwd=project.folder, env=project.env, stdout=subprocess.PIPE
    ) as sika:
        for count, _ in enumerate(sika.stdout, 1):
            if count == 50:
                first = time.perf_counter() - began
            if count % 500 == 0:
                peak = peak_megabytes(sika.pid) or peak
    assert sika.returncode == 0
    return first, time.perf_counter() - began, count, peak


def models(project):
    """The items of two real payments, by their ids: the payment, its logged webhook and any order."""
    project.dev()
    with Server(lambda *_: (200, b""), project.shop_port):
        order = {"reference": f"order-{PLAIN}", "amount": "42.50", "currency": "GHS"}
        assert project.api("POST", body=order, under="orders")[0] == 201
        for model, amount in [(PLAIN, "42.50"), (SHORT, "50")]:
            project.register("rabbit", str(model), f"order-{model}", amount=amount, currency="GHS")
            project.post_rabbit(model, fee_amount=0.85)
        until(lambda: (project.sika("list") + project.sika("orders")).count("delivered") == 3)
    items = LocalAws(project).call("dynamodb", "Scan", TableName="payments")["Items"]
    return {
        model: [unpacked(item) for item in items if str(model) in item["transactionId"]["S"]]
        for model in (PLAIN, SHORT)
    }


def copies(originals, number):
    """Payment `number`, made that many times 25 seconds ago. One in 50 is short, and one in 10 has an order."""
    model, seconds = SHORT if number % 50 == 1 else PLAIN, number * SECONDS_APART

    def earlier(found):
        at = datetime.fromisoformat(found[0]) - timedelta(seconds=seconds)
        return at.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    for original in originals[model]:
        item = json.loads(TIME.sub(earlier, json.dumps(original)).replace(str(model), f"{number:012}"))
        # An order's recounts would all be overdue.
        item = {name: value for name, value in item.items() if not name.startswith("lookup")}
        if "body" in item:
            place = item["createdAt"]["N"]
            item = json.loads(json.dumps(item).replace(place, str(int(place) - seconds * 10**9)))
        else:
            for name in {"createdAt", "collectedAt", "attentionAt"} & set(item):
                item[name] = {"N": str(int(item[name]["N"]) - seconds * 1000)}
            item = with_record(item, record_text(item))
        if number % 10 == 0 or not item["transactionId"]["S"].startswith("#order/"):
            yield {"PutRequest": {"Item": item}}


def streaming(project):
    originals, aws, results = models(project), LocalAws(project), {}
    today = datetime.now(UTC).date()
    export = ["export", "--from", str(today - timedelta(days=30)), "--to", str(today + timedelta(days=1))]
    for first, size in [(0, 10_000), (10_000, 100_000)]:
        for start in range(first, size, 10):
            puts = [put for number in range(start, start + 10) for put in copies(originals, number)]
            aws.call("dynamodb", "BatchWriteItem", RequestItems={"payments": puts})
        results[size] = {"list": stream(project, "list"), "export": stream(project, *export)}
    for command, (first, whole, lines, peak) in results[100_000].items():
        assert lines > 100_000
        small_peak = results[10_000][command][3]
        measured = f"first page in {first * 1000:.0f} ms, all in {whole:.0f} s, "
        measured += f"{peak:.1f} MB against {small_peak:.1f} MB at 10,000"
        is_met = first < 1 and peak / small_peak <= 1.2
        yield f"sika {command} on a month of 100,000 payments", measured, "under 1 s, flat memory", is_met
    yield from console(project)
    began = time.perf_counter()
    project.sika("forget", "nobody@example.com")
    print(f"        sika forget read that table in {time.perf_counter() - began:.0f} s")


def console(project):
    address = urlsplit(project.console())
    connection, slowest = http.client.HTTPConnection(address.netloc), dict.fromkeys(PAGES, 0)
    connection.request("GET", f"{address.path}?{address.query}")
    welcome = connection.getresponse()
    cookie = {"Cookie": welcome.getheader("Set-Cookie").partition(";")[0]}
    welcome.read()

    def load(path):
        began = time.perf_counter()
        connection.request("GET", address.path + path.removeprefix("/"), headers=cookie)
        answer = connection.getresponse()
        text = answer.read().decode()
        assert answer.status == 200, (path, text)
        slowest[path] = max(slowest[path], time.perf_counter() - began)
        return text

    began = time.perf_counter()
    until(lambda: "still counting" not in load("/sales"), 600)
    print(f"        The console's sales of that month were added up in {time.perf_counter() - began:.0f} s")
    assert "<span>100002</span>" in load("/sales"), "the total has every payment"
    # The later rounds run beside the counts that the first one starts.
    for path in PAGES * 3:
        load(path)
    assert "All (2001)" in until(lambda: "still counting" not in (text := load("/attention")) and text, 600)
    for path, seconds in slowest.items():
        print(f"        {seconds * 1000:5.0f} ms  {path}")
    path = max(slowest, key=slowest.get)
    measured = f"{slowest[path] * 1000:.0f} ms, for {path}"
    yield f"The slowest of {len(PAGES)} console pages on 100,000 payments", measured, "under 1 s", slowest[path] < 1
