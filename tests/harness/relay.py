"""Standing between Sika and a simulated provider, to watch their calls or to disturb them."""

import re
from collections.abc import Callable
from email.message import Message
from functools import partial

from harness.processes import until
from harness.project import Project
from harness.web import Server, request

Answer = tuple[int, bytes]
# How the path of each provider's call for a prompt ends, and of Paystack's for a page.
START_PATHS = (
    "/collect/momo",
    "/requesttopay",
    "/processrequest",
    "/payments/",
    "/deposits",
    "/direct-charges",
    "/transaction/initialize",
)


def forward(base: str, method: str, path: str, headers: Message, body: bytes) -> Answer:
    kept = {name: value for name, value in headers.items() if name.lower() != "host"}
    status, answer = request(method, base + path, body or None, kept)
    return status, answer


def intercept_starts(project: Project, handle: Callable[[bytes, Callable[[], Answer]], Answer]) -> None:
    """Each call that starts a payment goes to `handle(body, pass_on)`, and all others straight to the simulator.

    The simulator must be running already, since this changes the addresses in the settings.
    """
    simulator = f"http://127.0.0.1:{project.provider_port}"

    def answer(method: str, path: str, headers: Message, body: bytes) -> Answer:
        pass_on = partial(forward, simulator, method, path, headers, body)
        return handle(body, pass_on) if method == "POST" and path.endswith(START_PATHS) else pass_on()

    relay, config = project.enter_context(Server(answer)), project.folder / "sika.toml"
    config.write_text(config.read_text().replace(f"{simulator}/", f"{relay.url}/"))


class Front(Server):
    """A public address for Sika. It notes each webhook's path, and the status that Sika has given it."""

    def __init__(self, project: Project) -> None:
        super().__init__(self.answer)
        self.project = project
        self.webhooks: list[tuple[str, int]] = []

    def answer(self, method: str, path: str, headers: Message, body: bytes) -> Answer:
        answer = forward(str(self.project.url), method, path, headers, body)
        self.webhooks.append((path, answer[0]))
        return answer

    def wait_for(self, form: str) -> re.Match[str]:
        """The match of the first path of this form at which Sika accepts a webhook."""

        def accepted() -> list[re.Match[str]]:
            return [match for path, status in self.webhooks if status == 200 and (match := re.fullmatch(form, path))]

        matches: list[re.Match[str]] = until(accepted, what=lambda: f"no {form} among {self.webhooks}")
        return matches[0]
