import json
import threading
import time
from contextlib import ExitStack

import pytest

from harness.browser import Console, chromium
from harness.fakes.account import connect
from harness.processes import until
from harness.project import Project
from harness.web import Server


@pytest.fixture(autouse=True)
def _clear_of_midnight():
    """A test that asks for "today" must not begin on one UTC day and end on the next."""
    until(lambda: time.time() % 86_400 < 86_400 - 180, 200)


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path) as project:
        yield project


@pytest.fixture
def start(project):
    """Opens an account of one kind, as the only source of a running `sika dev`."""
    with ExitStack() as running:

        def start(kind, *options):
            account = running.enter_context(kind("till"))
            connect(project, account)
            account.dev = project.dev("--json-logs", *options)
            running.callback(account.dev.kill)
            return account

        yield start


class Inbox:
    """A shop that only writes down what it is sent. While `open` is clear, it keeps each delivery waiting."""

    def __init__(self):
        self.deliveries = []
        self.open = threading.Event()
        self.open.set()

    def answer(self, method, path, headers, body):
        if method == "POST":
            self.deliveries.append((dict(headers), body))
            self.open.wait(60)
        return 200, b"thanks"

    def events(self):
        return [json.loads(body) for _, body in self.deliveries]


@pytest.fixture
def inbox(project):
    inbox = Inbox()
    with Server(inbox.answer, project.shop_port):
        yield inbox
        inbox.open.set()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(params=[390, 1280])
def open_console(project, browser, request):
    """Gives a function that starts the console and opens it, on a phone's screen and on a laptop's."""
    with browser.new_context(viewport={"width": request.param, "height": 800}) as context:
        yield lambda: Console(project, context.new_page())


@pytest.fixture(params=["python", "node", "php"])
def language(request):
    """That of an example shop."""
    return request.param
