"""Starting programs, and waiting for what they do."""

import os
import random
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
FUNCTIONS = ["ingest", "processor", "dispatcher", "api"]
# With the function that only a stack with a pay page has.
BUILT_FUNCTIONS = [*FUNCTIONS, "checkout"]
UNUSED_PORTS = iter(random.sample(range(12_000, 32_000), 20_000))


def environment(**extra):
    """The caller's environment without its Sika, AWS and proxy settings, so that nothing real can be reached."""
    foreign = ("SIKA_", "AWS_", "SAM_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
    return {
        **{name: value for name, value in os.environ.items() if not name.upper().startswith(foreign)},
        "PATH": f"{TOOLS}/test/bin:{os.environ['PATH']}:{TOOLS}/sam/bin",
        "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "SAM_CLI_TELEMETRY": "0",
        "RUST_BACKTRACE": "0",
        **extra,
    }


def free_port():
    """A port below those that the system gives to outgoing connections, so that none takes it before it is used."""
    for port in UNUSED_PORTS:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("no free port is left")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def until(condition, seconds=60, what=None):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(what() if what else f"still false after {seconds} s")
        time.sleep(0.05)
    return value


def peak_megabytes(pid):
    """The most memory that a process has held, or None once it has ended."""
    _, found, rest = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")
    return int(rest.split()[0]) / 1024 if found else None


class Process:
    """A program in the background, with all its output in one file."""

    def __init__(self, command, log, cwd=None, env=None, stdin=subprocess.DEVNULL):
        self.log = Path(log)
        with self.log.open("ab") as out:
            self.start = out.tell()
            self.popen = subprocess.Popen(
                [str(part) for part in command],
                cwd=cwd,
                env=env or environment(),
                stdin=stdin,
                stdout=out,
                stderr=out,
                start_new_session=True,
            )

    def output(self):
        return self.log.read_bytes()[self.start :].decode(errors="replace")

    def wait_for(self, text, seconds=60):
        until(lambda: text in self.output() or self.popen.poll() is not None, seconds, self.output)
        assert text in self.output(), self.output()
        return self

    def kill(self):
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()
