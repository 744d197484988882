"""How the command line reaches AWS: its credentials, its proxy, its patience, and which secrets it reads."""

import hashlib
import json
import socket
import threading
from contextlib import suppress

import pytest

from harness.local_aws import LocalAws
from harness.processes import FUNCTIONS, until
from harness.project import SECRETS
from harness.web import Server

ON_AWS = ["--stack", "sika-dev"]


class Aws:
    """The project's `sika dev`, behind an address that takes any credentials and notes what it is asked."""

    def __init__(self, project):
        self.local, self.parameters, self.keys, self.throttles = LocalAws(project), set(), set(), 0
        self.format_1 = None

    def answer(self, method, path, headers, body):
        self.keys.add(headers["Authorization"].split("Credential=")[1].split("/")[0])
        if self.throttles:
            self.throttles -= 1
            return 400, b'{"__type":"ThrottlingException"}'
        if b"Action=GetCallerIdentity" in body:
            return 403, b"<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>"
        if "SSM" in headers["X-Amz-Target"]:
            name = json.loads(body)["Name"].removeprefix("/sika/sika-dev/")
            self.parameters.add(name)
            if self.format_1 and name in self.format_1:
                return 200, json.dumps({"Parameter": {"Value": self.format_1[name]}}).encode()
            if self.format_1 and name != "resources":
                return 400, b'{"__type":"ParameterNotFound"}'
        return self.local.relay(headers["X-Amz-Target"], body)


@pytest.fixture
def aws(project, inbox):
    project.configure(SIKA_RABBIT_API_KEY="rabbit-key-for-tests")
    project.dev()
    project.post_rabbit(1)
    until(lambda: "delivered" in project.sika("list"))
    aws = Aws(project)
    with Server(aws.answer) as server:
        project.env["AWS_ENDPOINT_URL"] = server.url
        yield aws


def test_each_command_reads_only_the_secrets_that_it_needs(project, aws):
    payment, today = f"{1:012}", ["--date", "today"]
    needs = {
        "v2/support": [
            *[["list"], ["show", payment], ["show", payment, "--raw"], ["orders"], ["webhooks"], ["export", *today]],
            *[["redeliver", payment], ["dismiss", payment], ["redrive"], ["assign", payment, "--order", "1"]],
            ["record-refund", payment, "--refund-id", "1", "--amount", "1"],
            *[["cancel", "1"], ["reopen", "1"], ["void", payment]],
            ["record-payment", "cash-1", "--source", "by-hand", "--amount", "1", "--currency", "GHS"],
        ],
        "v2/processor": [["refresh", payment], ["reconcile", *today], ["forget", "ama@example.com"]],
        "v2/ingest": [["send", "rabbit"]],
    }
    for parameter, commands in needs.items():
        for command in commands:
            aws.parameters.clear()
            project.run(*command, *ON_AWS, status=None)
            assert aws.parameters == {"resources", parameter}, command

    support = aws.local.call("ssm", "GetParameter", Name="/sika/sika-dev/v2/support")["Parameter"]["Value"]
    assert json.loads(support)["secrets"] == {}
    assert not [secret for secret in [*SECRETS.values(), "rabbit-key"] if secret in support]


def test_a_history_has_the_login_name_where_aws_does_not_say_who_is_calling(project, aws):
    project.run("record-payment", "cash-1", "--source=by-hand", "--amount=1", "--currency=GHS", *ON_AWS, USER="awa")
    assert json.loads(project.sika("show", "cash-1", "--json"))["history"][0]["by"] == "awa"


def test_a_stack_of_format_1_is_sent_to_the_deploy_that_moves_its_settings(project, aws):
    settings = {
        name: json.loads(aws.local.call("ssm", "GetParameter", Name=f"/sika/sika-dev/v2/{name}")["Parameter"]["Value"])
        for name in FUNCTIONS
    }
    aws.format_1 = {
        name: json.dumps({"config": saved["config"], "secrets": saved["secrets"]}) for name, saved in settings.items()
    }
    for command in (["list"], ["send", "rabbit"]):
        assert "run `sika deploy`" in project.run(*command, *ON_AWS, status=2).stderr


def test_a_profile_made_by_aws_login_works(project, aws):
    session = "arn:aws:iam::123456789012:user/ama"
    (project.folder / "config").write_text(f"[profile me]\nlogin_session = {session}\n")
    keys = {"accessKeyId": "FROMLOGIN", "secretAccessKey": "s", "sessionToken": "t", "accountId": "123456789012"}
    token = {"accessToken": {**keys, "expiresAt": "2099-01-01T00:00:00Z"}, "tokenType": "aws_sigv4"}
    token |= {"refreshToken": "r", "idToken": "i", "clientId": "c", "dpopKey": "k"}
    (project.folder / f"{hashlib.sha256(session.encode()).hexdigest()}.json").write_text(json.dumps(token))
    del project.env["AWS_ACCESS_KEY_ID"], project.env["AWS_SECRET_ACCESS_KEY"]
    profile = {"AWS_PROFILE": "me", "AWS_CONFIG_FILE": "config", "AWS_LOGIN_CACHE_DIRECTORY": str(project.folder)}
    assert f"{1:012}" in project.run("list", *ON_AWS, **profile).stdout
    assert aws.keys == {"FROMLOGIN"}


def test_a_command_outlasts_more_throttling_than_three_quick_tries(project, aws):
    aws.throttles = 3
    assert f"{1:012}" in project.run("list", *ON_AWS).stdout
    assert aws.throttles == 0


class Listener(socket.socket):
    """Notes how each connection begins, and refuses it as a proxy would."""

    def __init__(self):
        super().__init__()
        self.bind(("127.0.0.1", 0))
        self.listen()
        self.port, self.heard = self.getsockname()[1], []
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with suppress(OSError):
            while True:
                with self.accept()[0] as connection:
                    self.heard.append(connection.recv(4096))
                    connection.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")


@pytest.mark.parametrize(
    ("host", "no_proxy", "is_proxied"),
    [
        # This address reaches the same listener, but does not count as loopback.
        ("0.0.0.0", "", True),
        ("0.0.0.0", "example.com, 0.0.0.0", False),
        ("0.0.0.0", "*", False),
        ("127.0.0.1", "", False),
        ("localhost", "example.com", False),
    ],
)
def test_calls_to_aws_go_through_https_proxy_but_for_no_proxy_and_loopback(project, host, no_proxy, is_proxied):
    with Listener() as proxy, Listener() as aws:
        env = {"https_proxy": f"me:p%40ss@127.0.0.1:{proxy.port}", "NO_PROXY": no_proxy, "no_proxy": ""}
        error = project.run("list", *ON_AWS, status=2, AWS_ENDPOINT_URL=f"https://{host}:{aws.port}", **env).stderr
        assert (bool(proxy.heard), bool(aws.heard)) == (is_proxied, not is_proxied)
        assert "p%40ss" not in error
        if is_proxied:
            assert proxy.heard[0].startswith(f"CONNECT {host}:{aws.port} ".encode())
            assert b"Basic bWU6cEBzcw==" in proxy.heard[0]


def test_calls_to_the_shop_go_through_https_proxy_and_the_local_system_is_reached_directly(project):
    with Listener() as proxy, Listener() as shop:
        config = project.folder / "sika.toml"
        # As above, this address is the listener's.
        config.write_text(
            config.read_text().replace(f"http://127.0.0.1:{project.shop_port}", f"https://0.0.0.0:{shop.port}")
        )
        everything = dict.fromkeys(["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"], f"http://127.0.0.1:{proxy.port}")
        project.env |= {**everything, "NO_PROXY": "", "no_proxy": ""}
        project.dev()
        project.send("rabbit")
        until(lambda: "failing" in project.sika("list"))
        assert {request.split()[1] for request in proxy.heard} == {f"0.0.0.0:{shop.port}".encode()}
        assert shop.heard == []


def test_a_proxy_that_cannot_be_used_is_named_and_not_shown(project):
    error = project.run("list", *ON_AWS, status=2, HTTPS_PROXY="socks5://me:hunter2@127.0.0.1:9").stderr
    assert "HTTPS_PROXY must be an address" in error
    assert "hunter2" not in error
