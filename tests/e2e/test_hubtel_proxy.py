"""The proxy of docs/providers/hubtel.md, with the files that the page gives."""

import base64
import re
import socket
import socketserver
import threading

import pytest

from harness.pages import Page
from harness.processes import ROOT, free_port, is_listening, until

CHECKOUTS = "payproxyapi.hubtel.com"
HUBTEL = "api-txnstatus.hubtel.com"
CONFIG, FILTER = Page(ROOT / "docs/providers/hubtel.md").code("text")
PASSWORD = "0123456789abcdef" * 3
# These say how Debian runs the service, and nothing of what it allows.
OF_THE_SERVICE = r"(?m)^(User|Group|PidFile|Syslog) .*\n"


class Internet(socketserver.ThreadingTCPServer):
    """All that the proxy lets through comes here, so that no name is looked up. It echoes one line in a tunnel."""

    daemon_threads = True

    def __init__(self):
        self.requests = requests = []

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                requests.append(self.rfile.readline().decode().rpartition(" ")[0])
                while self.rfile.readline().strip():
                    pass
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                self.wfile.write(self.rfile.readline(100))

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()


@pytest.fixture
def internet():
    with Internet() as internet:
        yield internet
        internet.shutdown()


def start_proxy(project, internet, allowed=FILTER):
    port, config = free_port(), project.folder / "tinyproxy.conf"
    (project.folder / "filter").write_text(allowed)
    text = re.sub(OF_THE_SERVICE, "", CONFIG).replace("/etc/tinyproxy", str(project.folder))
    text = text.replace("Port 8888", f"Port {port}").replace("PASSWORD", PASSWORD)
    config.write_text(f"{text}Listen 127.0.0.1\nUpstream http 127.0.0.1:{internet.server_address[1]}\n")
    proxy = project.start("proxy", "tinyproxy", "-d", "-c", config)
    until(lambda: is_listening(port), what=proxy.output)
    return port


def ask(port, request, login=f"sika:{PASSWORD}"):
    """The proxy's status, and what comes back through a tunnel."""
    header = f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}\r\n" if login else ""
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection, connection.makefile("rb") as answer:
        connection.sendall(f"{request} HTTP/1.1\r\n{header}\r\n".encode())
        status = int(answer.readline().split()[1])
        if status != 200:
            return status, None
        while answer.readline().strip():
            pass
        connection.sendall(b"hello\n")
        return status, answer.readline()


def test_it_tunnels_to_hubtel_s_hosts_for_the_password_and_does_nothing_else(project, internet):
    assert f'= "https://{HUBTEL}/"' in (ROOT / "shared/providers/src/hubtel/mod.rs").read_text()
    port = start_proxy(project, internet)
    assert ask(port, f"CONNECT {HUBTEL}:443") == (200, b"hello\n")
    assert ask(port, f"CONNECT {HUBTEL}:443", login=None)[0] == 407
    assert ask(port, f"CONNECT {HUBTEL}:443", login="sika:guess")[0] in (401, 407)
    others = [
        "CONNECT shop.invalid:443",
        "CONNECT 127.0.0.1:443",
        f"CONNECT {HUBTEL}.invalid:443",
        f"CONNECT {HUBTEL}:25",
        f"GET http://{HUBTEL}:443",
        f"GET http://shop.invalid/{HUBTEL}:443",
    ]
    assert {request: ask(port, request)[0] for request in others} == dict.fromkeys(others, 403)
    assert ask(port, f"CONNECT {CHECKOUTS}:443") == (200, b"hello\n")
    assert internet.requests == [f"CONNECT {HUBTEL}:443", f"CONNECT {CHECKOUTS}:443"]


@pytest.mark.parametrize(("password", "tunnels"), [(PASSWORD, {"CONNECT 127.0.0.1:443"}), ("wrong", set())])
def test_sika_logs_in_to_it_and_asks_for_a_tunnel(project, internet, password, tunnels):
    # Sika is given a loopback address for Hubtel, so this proxy's one host is that.
    port = start_proxy(project, internet, FILTER.replace(HUBTEL.replace(".", r"\."), r"127\.0\.0\.1"))
    source = '[sources.hubtel]\nprovider = "hubtel"\naccount = "2010001"\nbase_url = "https://127.0.0.1"\n'
    keys = {"SIKA_HUBTEL_API_USER": "id", "SIKA_HUBTEL_API_KEY": "key", "SIKA_HUBTEL_PROXY_AUTH": f"sika:{password}"}
    project.configure(sources={}, extra=f'{source}proxy = "http://127.0.0.1:{port}"\n', **keys)
    project.run("doctor", status=1)
    assert set(internet.requests) == tunnels
