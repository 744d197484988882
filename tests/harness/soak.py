"""Long runs with real processes: functions killed at random, and a shop that hangs."""

import json
import queue
import random
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from harness.expiry import from_now
from harness.local_aws import LocalAws
from harness.pipeline import Pipeline, api_event, signed_event, webhook_event
from harness.processes import until
from harness.project import Project
from harness.web import Server, generic_body, rabbit_body, stripe_body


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


class Victim:
    """A function that is started again whenever it dies, and gets SIGKILL just before or after a random call to AWS.

    Counting calls, not time, puts every kill in the middle of some work, however fast the machine is.
    """

    def __init__(self, project, name, chance, most_calls, most_kills):
        self.project, self.aws, self.name = project, LocalAws(project), name
        self.fuses = (chance.randint(1, 2 * most_calls) for _ in range(most_kills))
        self.function, self.fuse, self.deaths, self.lock = None, 0, 0, threading.Lock()

    def kill(self):
        if self.function:
            self.function.process.popen.kill()

    def burn(self):
        """Whether this is the moment at which it dies."""
        with self.lock:
            self.fuse -= 1
            if is_time := self.fuse == 0:
                self.kill()
            return is_time

    def relay(self, method, path, headers, body):
        target = headers["X-Amz-Target"]
        if target.startswith("AmazonSSM"):
            return self.aws.relay(target, body)
        if self.burn():
            return 500, b""
        answer = self.aws.relay(target, body)
        self.burn()
        return answer

    def run(self, step, done):
        """`step(pipeline, function)` gives how much it had handled, or None if the function died."""
        with Server(self.relay) as proxy, Pipeline(self.project, proxy.url) as pipeline:
            while not done.is_set():
                with pipeline.launch(self.name) as self.function:
                    self.fuse, handled = next(self.fuses, 0), 0
                    while not done.is_set() and (handled := step(pipeline, self.function)) is not None:
                        done.wait(0 if handled else 0.05)
                    self.deaths += handled is None


class Crossfire(ExitStack):
    """Two victims of each function, which take requests and work through the queues until this is left.

    `answer` is the shop. `limits` has, for each function, the most calls that it survives and the most kills.
    `more` names a function once for each further victim of it.
    """

    def __init__(self, project, answer, chance, limits, more=()):
        super().__init__()
        project.set_delivery_timeout(2)
        project.dev()
        self.project, self.answer, self.done = project, answer, threading.Event()
        self.unsent = {"ingest": queue.SimpleQueue(), "api": queue.SimpleQueue()}
        names = [*limits, *limits, *more]
        self.victims = [Victim(project, name, random.Random(chance.random()), *limits[name]) for name in names]

    def __enter__(self):
        steps = {name: partial(self.send_one, unsent) for name, unsent in self.unsent.items()}
        steps["processor"] = lambda pipeline, function: pipeline.feed("in", function, visibility=3)
        steps["dispatcher"] = lambda pipeline, function: pipeline.feed("out", function, visibility=3)
        self.enter_context(Server(self.answer, self.project.shop_port))
        self.callback(self.cancel_unsent)
        pool = self.enter_context(ThreadPoolExecutor(len(self.victims)))
        self.workers = [pool.submit(victim.run, steps[victim.name], self.done) for victim in self.victims]
        self.callback(self.done.set)
        return self

    def request(self, name, make_event):
        """Has a request made, and again until it gets less than a 500. Gives the future of that answer.

        If `make_event` gives None, the request goes to the back of the queue.
        """
        answered = Future()
        if self.done.is_set():
            answered.cancel()
        else:
            self.unsent[name].put((make_event, answered))
        return answered

    def cancel_unsent(self):
        """After a failure, nobody is left waiting for an answer."""
        for unsent in self.unsent.values():
            while not unsent.empty():
                unsent.get()[1].cancel()

    @staticmethod
    def send_one(unsent, _, function):
        try:
            make_event, answered = unsent.get_nowait()
        except queue.Empty:
            return 0
        if (event := make_event()) is None:
            unsent.put((make_event, answered))
            return 1
        answer = function.invoke(event)
        if answer is None or answer["statusCode"] >= 500:
            unsent.put((make_event, answered))
        else:
            answered.set_result(answer)
        return answer and 1

    def kill(self, name: str, handling: str = "") -> int:
        """Kills that function's processes, or only those whose present event holds some text. Gives their number."""
        running = [victim for victim in self.victims if victim.name == name and victim.function]
        chosen = [victim for victim in running if handling in victim.function.in_hand]
        for victim in chosen:
            victim.kill()
        return len(chosen)

    def tick_until(self, condition, what, every=1):
        pipeline = Pipeline(self.project)

        def is_over():
            pipeline.tick()
            self.done.wait(every)
            return condition() or any(worker.done() for worker in self.workers)

        until(is_over, 300, what)

    def deaths(self):
        """How often each function died, once this has been left. It raises what any victim raised."""
        deaths = Counter()
        for victim, worker in zip(self.victims, self.workers, strict=True):
            worker.result()
            deaths[victim.name] += victim.deaths
        return deaths


def race_to_one_order(project, shop, reference, amount_minor, amounts, seed=1):
    """Pays `amounts` to one order from three sources, while two processes of each function are killed at random.

    Each request is made one to three times, and again until it succeeds. Nobody asks about the order, which could
    fix it. This ends when `shop` has been told of all the money, and gives how often each function died.
    """
    chance, requests = random.Random(seed), []

    def add(name, place, make_event, *arguments):
        for _ in range(chance.randint(1, 3)):
            requests.append((place + chance.randint(0, 10), name, partial(make_event, *arguments)))

    for number, minor in enumerate(amounts):
        source = ["generic", "stripe", "rabbit"][number % 3]
        if source == "rabbit":
            # Its webhooks carry no reference, so a payment joins the order when it is registered.
            body = rabbit_body(number, amount=f"{minor / 100:.2f}")
            registration = {"source": source, "transaction_id": f"{number:012}", "reference": reference}
            add("api", number, api_event, "/v1/transactions", registration)
        else:
            body = {"generic": generic_body, "stripe": stripe_body}[source](f"pi_{number}", reference, minor)
        add("ingest", number, signed_event, source, body)
    order = {"reference": reference, "amount_minor": amount_minor, "currency": "GHS"}
    add("api", len(amounts) // 3, api_event, "/v1/orders", order)

    def answer(method, path, headers, body):
        """The worst moment for a dispatcher to die: the shop has shipped, and Sika does not know it yet."""
        is_new = body not in shop.bodies
        reply = shop.answer(method, path, headers, body)
        if is_new and json.loads(body)["type"] == "order.paid":
            crossfire.kill("dispatcher")
        return reply

    def is_over():
        is_told = any(paid_minor >= sum(amounts) for _, paid_minor in shop.story(reference))
        return all(each.done() for each in answers) and is_told and "order.paid" in dict(shop.story(reference))

    # A dead dispatcher's lease takes 12 s to end.
    limits = {"ingest": (15, 100), "api": (15, 100), "processor": (60, 10), "dispatcher": (30, 1)}
    with Crossfire(project, answer, chance, limits) as crossfire:
        answers = [crossfire.request(*request) for _, *request in sorted(requests, key=lambda request: request[0])]
        crossfire.tick_until(is_over, lambda: f"never told of all {sum(amounts)}: {shop.story(reference)}")
    deaths = crossfire.deaths()
    for each in answers:
        assert each.result()["statusCode"] in (200, 201), each.result()
    return deaths


def race_against_expiry(project, answer, references, untold, seed=1):
    """Pays each order in full at about the time that it expires, while functions are killed at random.

    `answer` is the shop, and `untold()` gives the orders of whose money it has not heard. This ends when there are
    none. Nobody asks about an order, which could fix it. It gives how often each function died.
    """
    chance, seconds_to_pay = random.Random(seed), 3

    def register(reference):
        """Gives its expiry. Kills can hold a registration up until its time has passed, and then it needs another."""
        while True:
            ends, expires_at = time.time() + seconds_to_pay, from_now(seconds_to_pay)
            order = {"reference": reference, "amount_minor": 1000, "currency": "GHS", "expires_at": expires_at}
            reply = crossfire.request("api", partial(api_event, "/v1/orders", order)).result(120)
            if "that time has passed" not in reply["body"]:
                assert reply["statusCode"] in (200, 201), reply
                return ends

    def buy(reference, lateness, copies):
        crossfire.done.wait(register(reference) + lateness - time.time())
        webhook = partial(signed_event, "generic", generic_body(f"for-{reference}", reference, 1000))
        for answered in [crossfire.request("ingest", webhook) for _ in range(copies)]:
            assert answered.result(120)["statusCode"] == 200, answered.result()

    def is_over():
        for customer in filter(Future.done, customers):
            customer.result()
        return all(map(Future.done, customers)) and not untold()

    limits = {"ingest": (15, 100), "api": (60, 100), "processor": (200, 20), "dispatcher": (200, 2)}
    # Each customer waits for Sika's answers, so a busy machine gets fewer orders a second.
    with ThreadPoolExecutor(40) as pool, Crossfire(project, answer, chance, limits) as crossfire:
        crossfire.callback(pool.shutdown, wait=False, cancel_futures=True)
        # Sika counts an order within about a second after its time. Most pay near that, and a few clearly on each side.
        customers = [
            pool.submit(buy, reference, chance.triangular(-seconds_to_pay, 5, 1), chance.randint(1, 2))
            for reference in references
        ]
        crossfire.tick_until(is_over, lambda: f"never told of the money of {untold()[:20]}")
    return crossfire.deaths()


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
