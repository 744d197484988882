"""Many copies of each request to start a payment, while the functions are killed at random."""

import json
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from email.message import Message
from functools import partial

from harness.checkout import TILLS, Json, headers_for, open_tills, order_for, starts, tell, wish_for
from harness.items import record_text
from harness.lambda_runtime import http_event
from harness.local_aws import LocalAws
from harness.project import Project
from harness.relay import Answer, intercept_starts
from harness.soak import Crossfire
from harness.web import RecordingShop, Server

SOURCES = [source for source, till in TILLS.items() if till.phone]
# Nothing makes a second request harmless at these, so Sika must never send one.
NEVER_REPEATED = ("rabbit", "stk", "c2b", "airtel")
# Sika sends a prompt again only so long after the first try.
REPEATS_END_AFTER = 40
# What becomes of a payer's first call to the provider. Each source has each fate.
FATES = UNANSWERED, SPARED, UNSENT = ("killed before the answer", "spared", "killed before the provider has it")
RACERS = 2


@dataclass
class Payer:
    """One order, one idempotency key and one phone number, and all that is seen of them."""

    source: str
    number: int
    fate: str
    answers: list[Future[Json]] = field(default_factory=list)
    copies_taken: int = 0
    calls: int = 0
    prompts: int = 0

    @property
    def reference(self) -> str:
        return f"order-{self.number}"

    @property
    def wish(self) -> Json:
        return wish_for(self.source, self.reference, self.number)

    @property
    def digits(self) -> str:
        """The end of the phone number, which is the same in every provider's form of it."""
        return str(self.wish["phone"][-9:])

    def request(self) -> Json | None:
        """A racer that is too late would keep its process waiting for a dead one, so it steps back."""
        self.copies_taken += 1
        if self.copies_taken <= RACERS and self.calls and self.fate != SPARED:
            return None
        return dict(http_event("/v1/attempts", json.dumps(self.wish).encode(), headers_for(self.reference)))

    def attempts(self) -> list[Json]:
        return [json.loads(answer.result()["body"]) for answer in self.answers]


class Storm:
    """Payers wait until Sika has followed up every call that was cut off, so that no callback spares it that."""

    def __init__(self, project: Project, keys: int, copies: int, seed: int = 1) -> None:
        self.project, self.copies, self.chance, self.shop = project, copies, random.Random(seed), RecordingShop()
        self.payers = [Payer(SOURCES[n % len(SOURCES)], n, FATES[n // len(SOURCES) % len(FATES)]) for n in range(keys)]
        self.cut_off: Counter[str] = Counter()
        self.deaths: Counter[str] = Counter()
        self.lock = threading.Lock()

    def run(self) -> None:
        project = self.project
        open_tills(project, *SOURCES)
        project.set(f'public_url = "{project.enter_context(Server(self.take_callback)).url}"')
        project.simulate()
        intercept_starts(project, self.strike)
        self.tell_payers("never_answers")
        limits = {"ingest": (15, 10), "api": (150, 20), "processor": (150, 3), "dispatcher": (1, 0)}
        with Crossfire(project, self.shop.answer, self.chance, limits, more=["api"] * 2) as self.crossfire:
            # This fetches the tokens. A process that died fetching one would hold its source up for 15 seconds.
            project.sika("doctor")
            for payer in self.payers:
                assert project.api("POST", body=order_for(payer.source, payer.reference), under="orders")[0] == 201
            self.send_copies()
            self.crossfire.tick_until(self.are_all_answered, lambda: "some copies were never answered", every=2)
            repeats_end = time.monotonic() + REPEATS_END_AFTER
            self.crossfire.tick_until(partial(self.is_followed_up, repeats_end), lambda: "an attempt is still sending")
            self.tell_payers("pays")
            self.crossfire.tick_until(self.is_all_told, lambda: f"never told of {self.untold()}")
        self.deaths = self.crossfire.deaths()
        self.read_books()

    def send_copies(self) -> None:
        """The first copies of a request race each other, and the others are shuffled.

        A copy waits up to ten seconds for a sender that has died. In this order, all those waits overlap.
        """
        first = [payer for payer in self.payers for _ in range(RACERS)]
        later = self.payers * (self.copies - RACERS)
        first.sort(key=lambda payer: payer.fate == SPARED)
        later.sort(key=lambda payer: (payer.fate != SPARED, self.chance.random()))
        for payer in first + later:
            payer.answers.append(self.crossfire.request("api", payer.request))

    def strike(self, body: bytes, pass_on: Callable[[], Answer]) -> Answer:
        """Kills each process that has a copy of the request, and so the one that is waiting for this answer."""
        (payer,) = [payer for payer in self.payers if f'{payer.digits}"'.encode() in body]
        with self.lock:
            payer.calls += 1
            fate = payer.fate if payer.calls == 1 else SPARED
        answer = (500, b"") if fate == UNSENT else pass_on()
        if fate != SPARED and self.crossfire.kill("api", handling=payer.wish["phone"]):
            with self.lock:
                self.cut_off[fate] += 1
        return answer

    def take_callback(self, method: str, path: str, headers: Message, body: bytes) -> Answer:
        """No callback is lost, so Sika can know of every prompt that is paid."""
        self.crossfire.request("ingest", partial(http_event, path, body, dict(headers), method))
        return 200, b""

    def tell_payers(self, choice: str) -> None:
        for source in SOURCES:
            tell(self.project, source, payer=choice)

    def read_books(self) -> None:
        prompts = Counter((source, each["phone"][-9:]) for source in SOURCES for each in starts(self.project, source))
        for payer in self.payers:
            payer.prompts = prompts.pop((payer.source, payer.digits), 0)
        assert not prompts, f"prompts that nobody asked for: {prompts}"

    def are_all_answered(self) -> bool:
        return all(answer.done() for payer in self.payers for answer in payer.answers)

    def is_followed_up(self, repeats_end: float) -> bool:
        """Whether no call is under way or unaccounted for, and no request can be sent again."""
        records = [record_text(item) for item in LocalAws(self.project).items() if "record" in item]
        # Airtel wants a payment left alone for its first three minutes.
        if any('"phase":"sending"' in text and '"source":"airtel"' not in text for text in records):
            return False
        self.read_books()
        is_settled = all(payer.prompts or payer.source in NEVER_REPEATED for payer in self.payers)
        return is_settled or time.monotonic() > repeats_end

    def untold(self) -> list[str]:
        self.read_books()
        return [payer.reference for payer in self.payers if payer.prompts and not self.shop.story(payer.reference)]

    def is_all_told(self) -> bool:
        """No second event can be waiting behind the first."""
        return not self.untold() and not any("delivery" in item for item in LocalAws(self.project).items())

    def unknown(self) -> list[Payer]:
        """Those of whose attempt some copy was told `unknown`."""
        return [payer for payer in self.payers if any(each["status"] == "unknown" for each in payer.attempts())]

    def figures(self) -> str:
        return (
            f"keys={len(self.payers)} copies={self.copies} prompts={sum(payer.prompts for payer in self.payers)} "
            f"deaths={dict(self.deaths)} start_calls_cut_off={dict(self.cut_off)} unknown={len(self.unknown())} "
            f"sent_again={sum(payer.calls > 1 for payer in self.payers)}"
        )
