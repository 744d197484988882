"""`sika dev` with one MTN source that is crowded or slow: the time from a customer's PIN to `order.paid`."""

import json
import math
import random
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import quote

from harness.project import SECRETS
from harness.web import Server

RATE, SECONDS, PAYER_TAKES, LOST_ONE_IN = 2.3, 240, 15, 10
USUAL_ANSWER, SLOW_ANSWER = 0.3, 2.2
GIVE_UP_AFTER = 180


class Checkout:
    """MTN and the shop, around one running Sika."""

    def __init__(self, project, answer_takes):
        self.project, self.answer_takes = project, answer_takes
        self.statuses, self.hanging, self.calls = {}, set(), []
        self.paid_at, self.shipped_at = {}, {}
        self.is_over = threading.Event()

    def mtn(self, method, path, *_):
        self.calls.append(time.perf_counter())
        payment = path.rsplit("/", 1)[1]
        status = self.statuses.get(payment)
        self.is_over.wait(GIVE_UP_AFTER if payment in self.hanging else self.answer_takes)
        if method == "POST":
            return 200, b'{"access_token":"token","expires_in":3600}'
        if status is None:
            return 404, b'{"code":"RESOURCE_NOT_FOUND"}'
        return 200, self.body(payment, status)

    def shop(self, _method, _path, _headers, body):
        event = json.loads(body)
        if event["type"] == "order.paid":
            self.shipped_at.setdefault(event["data"]["reference"], time.perf_counter())
        return 200, b""

    def body(self, payment, status):
        return json.dumps({"externalId": payment, "amount": "42.50", "currency": "GHS", "status": status}).encode()

    def begin(self):
        """Registers an order and its payment, which have the same name."""
        payment, money = str(uuid.uuid4()), {"amount_minor": 4250, "currency": "GHS"}
        self.statuses[payment] = "PENDING"
        assert self.project.api("POST", body={"reference": payment, **money}, under="orders")[0] == 201
        self.project.register("momo", payment, payment, **money)
        return payment

    def call_back(self, payment):
        token = quote(SECRETS["SIKA_MOMO_WEBHOOK_SECRET"])
        assert self.project.post(f"momo/{token}/{payment}", self.body(payment, "SUCCESSFUL"), {}) == 200

    def pay(self, payment, has_callback=True):
        self.statuses[payment], self.paid_at[payment] = "SUCCESSFUL", time.perf_counter()
        if has_callback:
            self.call_back(payment)

    def waits(self, payments):
        """How long each took to ship, shortest first."""
        deadline = time.perf_counter() + GIVE_UP_AFTER
        while any(payment not in self.shipped_at for payment in payments) and time.perf_counter() < deadline:
            time.sleep(0.1)
        return sorted(self.shipped_at.get(payment, math.inf) - self.paid_at[payment] for payment in payments)

    def most_calls_in_a_second(self):
        return max(sum(at <= other < at + 1 for other in self.calls) for at in self.calls)


@contextmanager
def checkout(project, answer_takes=USUAL_ANSWER):
    project.configure(sources={"momo": "mtn-momo"})
    world = Checkout(project, answer_takes)
    with Server(world.mtn, project.provider_port), Server(world.shop, project.shop_port):
        project.dev()
        try:
            yield world
        finally:
            world.is_over.set()


def percentile(ordered, percent):
    return ordered[math.ceil(len(ordered) * percent / 100) - 1]


def crowded(project):
    """Customers come at random, as they do in a shop."""
    chance, jobs = random.Random(1), {True: [], False: []}

    def buy(has_callback):
        payment = world.begin()
        time.sleep(PAYER_TAKES)
        world.pay(payment, has_callback)
        return payment

    with checkout(project) as world, ThreadPoolExecutor(200) as pool:
        for _ in range(round(RATE * SECONDS)):
            has_callback = chance.randrange(LOST_ONE_IN) > 0
            jobs[has_callback].append(pool.submit(buy, has_callback))
            time.sleep(chance.expovariate(RATE))
        told, lost = (world.waits([job.result() for job in jobs[kind]]) for kind in (True, False))
    where = f"at {RATE} MTN payments a second"
    p99, p95, most = percentile(told, 99), percentile(lost, 95), world.most_calls_in_a_second()
    measured = f"p50 {percentile(told, 50):.2f} s, p99 {p99:.2f} s of {len(told)}"
    yield f"Payment to order.paid {where}, with a callback", measured, "p99 under 1 s", p99 < 1
    measured = f"p50 {percentile(lost, 50):.1f} s, p95 {p95:.1f} s, slowest {lost[-1]:.1f} s of {len(lost)}"
    yield "The same, with the callback lost", measured, "p95 under 20 s", p95 < 20
    yield "Calls to MTN in its busiest second", most, "at most 10", most <= 10


def slowest_of(world, payments, has_callback=True):
    for payment in payments:
        world.pay(payment, has_callback)
    return world.waits(payments)[-1]


def slow(project):
    with checkout(project, SLOW_ANSWER) as world:
        pending = [world.begin() for _ in range(40)]
        time.sleep(PAYER_TAKES)
        slowest = slowest_of(world, pending[20:26])
    figure = f"The last of six who pay together, with 40 pending and answers that take {SLOW_ANSWER} s"
    yield figure, f"{slowest:.1f} s", "under 20 s", slowest < 20


def hanging(project):
    with checkout(project) as world:
        world.hanging.update(world.begin() for _ in range(15))
        waits = []
        for _ in range(10):
            time.sleep(3)
            waits.append(slowest_of(world, [world.begin()]))
    yield "The slowest of 10 callbacks while 15 ids hang", f"{max(waits):.1f} s", "under 10 s", max(waits) < 10


def flooded(project):
    with checkout(project) as world:
        told, lost = [world.begin() for _ in range(3)], [world.begin() for _ in range(3)]
        for _ in range(150):
            world.call_back(str(uuid.uuid4()))
        waits = [slowest_of(world, told), slowest_of(world, lost, has_callback=False)]
    figure = "The last of three registered payments behind 150 made-up callbacks, with a callback and with none"
    yield figure, f"{waits[0]:.1f} s and {waits[1]:.1f} s", "under 10 s", max(waits) < 10
