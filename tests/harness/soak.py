"""Long runs with real processes: functions killed at random, and a shop that hangs."""

import json
import queue
import random
import sys
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.pipeline import Pipeline, webhook_event
from harness.processes import until
from harness.project import Project
from harness.web import Server


class StrictShop:
    """Keeps each payment's events, and notes any that come out of order or changed."""

    def __init__(self):
        self.events, self.faults, self.repeats = defaultdict(list), [], 0
        self.awake, self.lock = threading.Event(), threading.Lock()
        self.awake.set()

    def answer(self, method, path, headers, body):
        if not self.awake.is_set():
            self.awake.wait(70)
            return 503, b""
        event = json.loads(body)
        with self.lock:
            known = self.events[int(event["data"]["transaction_id"])]
            if known and known[-1] == event:
                self.repeats += 1
            elif event["sequence"] == len(known) + 1:
                known.append(event)
            else:
                self.faults.append(event)
        return 200, b""

    def wrong(self, payments):
        """The payments whose story is not yet whole. Every tenth is reversed, which may overtake its approval."""
        approved, reversed_ = "payment.approved", "payment.reversed"
        stories = {number: [event["type"] for event in self.events.get(number, [])] for number in range(payments)}
        right = {True: ([approved, reversed_], [reversed_]), False: ([approved],)}
        return [number for number, story in stories.items() if story not in right[number % 10 == 0]]


def kill_at_random(project, payments, seed=1):
    """Each webhook is sent one to three times, and again until it gets a 200, while SIGKILL strikes twice a second."""
    chance, shop = random.Random(seed), StrictShop()
    posts = [(number, "approved") for number in range(payments) for _ in range(chance.randint(1, 3))]
    posts += [(number, "reversed") for number in range(0, payments, 10) for _ in range(2)]
    posts.sort(key=lambda post: post[0] + chance.randint(0, 200))
    unsent, running, done, kills = queue.SimpleQueue(), {}, threading.Event(), 0
    for post in posts:
        unsent.put(post)

    def send_one(function):
        try:
            number, status = unsent.get_nowait()
        except queue.Empty:
            return 0
        answer = function.invoke(webhook_event(number, status=status))
        if answer is None or answer["statusCode"] != 200:
            unsent.put((number, status))
        return answer and 1

    def keep_running(place, name, step):
        while not done.is_set():
            with pipeline.launch(name) as running[place]:
                while not done.is_set() and (handled := step(running[place])) is not None:
                    done.wait(0 if handled else 0.05)

    project.set_delivery_timeout(5)
    project.dev()
    with Server(shop.answer, project.shop_port), Pipeline(project) as pipeline, ThreadPoolExecutor(6) as pool:
        steps = {
            "ingest": send_one,
            "processor": lambda function: pipeline.feed("in", function, visibility=10),
            "dispatcher": lambda function: pipeline.feed("out", function, visibility=10),
        }
        workers = [pool.submit(keep_running, place, *step) for place, step in enumerate([*steps.items()] * 2)]
        try:
            until(lambda: len(running) == len(workers))
            while not unsent.empty() and not any(worker.done() for worker in workers):
                done.wait(0.5)
                running[chance.randrange(len(workers))].process.popen.kill()
                kills += 1

            def settled():
                pipeline.tick()
                done.wait(1)
                return not shop.wrong(payments)

            until(settled, 300, lambda: f"never delivered whole: {shop.wrong(payments)[:20]}")
        finally:
            done.set()
        for worker in workers:
            worker.result()
    assert not shop.faults
    assert len(project.payments()) == payments
    return (
        f"payments={payments} webhooks={len(posts)} kills={kills} repeated_deliveries={shop.repeats} lost=0 doubled=0"
    )


def hang_the_shop(project, seconds):
    """A payment a second, while every delivery hangs. Then the shop wakes, and nobody runs a command."""
    shop = StrictShop()
    shop.awake.clear()
    project.dev()
    with Server(shop.answer, project.shop_port):
        began = time.monotonic()
        for number in range(seconds):
            time.sleep(max(0, began + number - time.monotonic()))
            for status in ["approved", "reversed"] if number % 10 == 0 else ["approved"]:
                assert project.post_rabbit(number, status=status) == 200
                until(lambda n=number, s=status: project.api("GET", f"/{n:012}")[1].get("status") == s)
        behind = time.monotonic() - began - (seconds - 1)
        assert not shop.events
        shop.awake.set()
        until(lambda: not shop.wrong(seconds), 20 * 60)
        caught_up = time.monotonic() - began - seconds
    assert not shop.faults
    return f"payments={seconds} recording_behind_seconds={behind:.1f} caught_up_seconds={caught_up:.0f} lost=0"


if __name__ == "__main__":
    run, size = {"kills": (kill_at_random, 10_000), "hang": (hang_the_shop, 7200)}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder), "release") as project:
        print(run(project, int(sys.argv[2]) if sys.argv[2:] else size))
