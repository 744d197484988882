"""A stack gains a pay page and loses it again, in ministack with IAM enforced. The tests share it, and run in order."""

import json
import re
from datetime import datetime
from functools import partial
from http.cookiejar import CookieJar
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import BaseHandler, HTTPCookieProcessor, ProxyHandler, build_opener

import pytest
from botocore.exceptions import ClientError

from harness.checkout import MINOR, attempts_of, open_tills, place, secrets_of, starts, tell
from harness.items import unpacked
from harness.lambda_runtime import http_event
from harness.processes import BUILT_FUNCTIONS, until
from harness.project import SECRETS, Project
from harness.relay import Front
from harness.stack import Stack, pack_release
from harness.web import RecordingShop, Server, request

OFFERED, SOURCES = ["momo", "paystack"], ["momo", "paystack", "stripe"]
ALL_SECRETS = SECRETS | {name: value for source in SOURCES for name, value in secrets_of(source).items()}
ROUTE, LOG = "ANY /pay/{proxy+}", "/aws/lambda/sika-checkout"
PHONE = "024 055 7301"
# What every way of writing that number has.
PHONE_DIGITS = "240557301"


def configure(stack, has_page, has_front=True):
    project, config = stack.project, stack.project.folder / "sika.toml"
    open_tills(project, *SOURCES)
    without, _, defaults = config.read_text().partition("[checkout]")
    page = f'[checkout]\nname = "Awa Cosmetics"\nsources = {json.dumps(OFFERED)}{defaults}'
    config.write_text(without + page if has_page else without)
    if has_front:
        # The simulator must not call back to the stack's own address, which looks like a host on AWS.
        project.set(f'public_url = "{stack.front.url}"')


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    shop = RecordingShop()
    with Project(tmp_path_factory.mktemp("page")) as project, Server(shop.answer, project.shop_port):
        stack = Stack(project, concurrent_executions=10)
        stack.shop, stack.front = shop, project.enter_context(Front(project))
        configure(stack, has_page=False)
        project.simulate("--url", stack.front.url)
        stack.release = pack_release(project.folder / "release")
        stack.deploy("--release", stack.release, "--alarm-email", "oncall@example.com")
        place(project, "momo", "earlier")
        yield stack


class Payer(BaseHandler):
    """A browser that keeps cookies and follows redirects. It asks the emulator's gateway for Sika's pages."""

    handler_order = 0

    def __init__(self, stack):
        self.stack, self.cookies = stack, CookieJar()
        self.opener = build_opener(self, ProxyHandler({}), HTTPCookieProcessor(self.cookies))

    def http_request(self, asked):
        address = urlsplit(asked.full_url)
        if address.path.startswith("/pay/"):
            asked.full_url = f"{self.stack.project.url}{address.path}?{address.query}".removesuffix("?")
        assert asked.full_url.startswith("http://127.0.0.1:"), "tests call only loopback"
        return asked

    https_request = http_request

    def go(self, url, **form):
        try:
            answer = self.opener.open(url, urlencode(form).encode() or None, timeout=120)
        except HTTPError as refusal:
            answer = refusal
        with answer:
            self.url, self.status, self.headers = answer.url, answer.status, answer.headers
            self.text = answer.read().decode()
        return self.text

    def post(self, **form):
        return self.go(self.url, turn=re.search(r'name="turn" value="(.+?)"', self.text)[1], **form)


def pay_url(stack, reference):
    status, order = stack.project.api("GET", f"/{reference}", under="orders")
    assert status == 200, order
    return order["pay_url"]


def orders_shown(stack, **credentials):
    lines = stack.project.run("orders", "--json", *stack.project.target, **credentials).stdout.splitlines()
    return {order["reference"]: order["pay_url"] for order in map(json.loads, lines)}


def parts_of_the_page(stack):
    routes = stack.client("apigatewayv2").get_routes(ApiId=stack.gateway)["Items"]
    names = {
        "function": list(stack.code()),
        "role": [role["RoleName"] for role in stack.client("iam").list_roles()["Roles"]],
        "log group": [group["logGroupName"] for group in stack.client("logs").describe_log_groups()["logGroups"]],
        "route": [route["RouteKey"] for route in routes],
        "throttle": list(stack.throttles()),
    }
    return {part for part, found in names.items() if re.search("checkout|/pay/", " ".join(found), re.IGNORECASE)}


def own_settings(stack):
    return stack.parameters("/sika/sika/v2", ["checkout"])["checkout"]


def check_has_no_page(stack, path):
    assert parts_of_the_page(stack) == set()
    status, answer = request("GET", stack.project.url + path)
    assert (status, json.loads(answer)["error"]) == (404, "not_found")
    assert pay_url(stack, "earlier") is None
    assert orders_shown(stack)["earlier"] is None
    saved = json.loads(own_settings(stack))
    assert [name for name in ("secrets", "callback_tokens", "ledger_key", "link_key") if saved.get(name)] == []
    assert [name for name, secret in ALL_SECRETS.items() if secret in own_settings(stack)] == []


def test_a_stack_without_checkout_has_no_page_and_makes_no_link(stack):
    check_has_no_page(stack, "/pay/anything")
    refusal = stack.project.run("link", "--amount", 80, "--currency", "GHS", *stack.project.target, status=2).stderr
    assert ("[checkout]" in refusal, list(orders_shown(stack))) == (True, ["earlier"])


def test_settings_alone_bring_no_page_and_a_dry_run_names_what_a_deploy_would_add(stack):
    before = stack.state()
    configure(stack, has_page=True)
    assert "PayPage=true" in stack.project.run("deploy", "--settings-only", status=2).stderr
    preview = stack.project.run("deploy", "--dry-run", "--release", stack.release).stdout
    for line in ["change PayPage from false to true", "Code:\n  add sika-checkout\n\n", "add checkout.name = Awa"]:
        assert line in preview
    assert stack.state() == before


def test_a_deploy_adds_the_page_and_gives_an_earlier_order_its_pay_url(stack):
    output = stack.deploy("--release", stack.release)
    assert "ok    the function sika-checkout answers" in output
    assert "the pay page takes only 3 calls a second" in output
    assert parts_of_the_page(stack) == {"function", "role", "log group", "route", "throttle"}
    stack.restart()
    url = pay_url(stack, "earlier")
    assert re.fullmatch(rf"{stack.front.url}/pay/[\w-]+", url)

    payer = Payer(stack)
    assert "Awa Cosmetics" in payer.go(url)
    assert (payer.status, re.findall(r'name="source" value="(\w+)"', payer.text)) == (200, OFFERED)
    assert (payer.headers["Cache-Control"], payer.headers.get_content_type()) == ("no-store", "text/html")
    assert ("This link does not work" in payer.go(f"{url}A"), payer.status) == (True, 404)


def test_the_route_has_a_throttle_of_its_own_which_a_small_account_caps(stack):
    parameters = stack.describe()[1]
    assert (parameters["PayRateLimit"], parameters["PayRateCap"]) == ("50", "3")
    assert stack.throttles()[ROUTE] == (3, 3)
    assert stack.throttles()["ANY /webhooks/{proxy+}"] == (int(parameters["WebhookRateLimit"]),) * 2


def check_paid(stack, reference, payer):
    (event,) = until(lambda: stack.shop.events("order", reference))
    order = event["data"]
    assert (event["type"], order["paid_minor"]) == ("order.paid", MINOR)
    assert order["pay_url"] == pay_url(stack, reference)
    assert "Paid. Thank you!" in payer.go(order["pay_url"])
    assert f'href="http://127.0.0.1:{stack.project.shop_port}/thanks"' in payer.text


def test_an_order_is_paid_by_a_prompt_that_only_its_own_browser_is_told_of(stack):
    url, payer = pay_url(stack, "earlier"), Payer(stack)
    tell(stack.project, "momo", payer="never_answers")
    payer.go(url)
    (cookie,) = payer.cookies
    assert "Check your phone" in payer.post(source="momo", phone=PHONE)
    assert payer.url == f"{stack.project.url}{urlsplit(url).path}?wait"
    assert "A payment is under way" in Payer(stack).go(url)
    # The emulator passes cookies on as a header. AWS moves them to a list.
    event = http_event(urlsplit(url).path, method="GET") | {"cookies": ["a=b", f"{cookie.name}={cookie.value}"]}
    answer = stack.client("lambda").invoke(FunctionName="sika-checkout", Payload=json.dumps(event))
    assert "Check your phone" in json.load(answer["Payload"])["body"]

    tell(stack.project, "momo", payer="pays")
    stack.front.wait_for("/webhooks/momo/.+")
    check_paid(stack, "earlier", payer)
    (prompt,) = starts(stack.project, "momo")
    assert PHONE_DIGITS in prompt["phone"]


def test_an_order_is_paid_by_a_redirect_and_the_payer_s_return_asks_the_provider(stack):
    project, payer = stack.project, Payer(stack)
    place(project, "paystack", "redirected")
    url = pay_url(stack, "redirected")
    tell(project, "paystack", callbacks=False)
    # With no webhook and no processor, only the page's function can learn of the payment.
    with stack.without("processor"):
        payer.go(url)
        payer.post(source="paystack")
        assert payer.url.startswith(f"http://127.0.0.1:{project.provider_port}/paystack/")
        payer.go(payer.url, choice="pays")
        assert payer.url == f"{project.url}{urlsplit(url).path}?wait"
        assert [attempt["status"] for attempt in attempts_of(project, "redirected")] == ["paid"]
    check_paid(stack, "redirected", payer)


def test_the_count_of_a_phone_s_prompts_expires_and_holds_no_number(stack):
    (item,) = [unpacked(item) for item in stack.all_items() if item["transactionId"]["S"].startswith("#prompts/")]
    (prompted_at,) = json.loads(item["record"]["S"]).values()
    assert 3599 <= int(item["expiresAt"]["N"]) - datetime.fromisoformat(prompted_at).timestamp() < 2 * 3600
    assert PHONE_DIGITS not in json.dumps(item)


def test_the_function_s_settings_hold_only_the_api_credentials_of_the_offered_sources(stack):
    momo = {f"SIKA_MOMO_{name}" for name in ("API_USER", "API_KEY", "SUBSCRIPTION_KEY")}
    settings = own_settings(stack)
    assert set(json.loads(settings)["secrets"]) == {*momo, "SIKA_PAYSTACK_API_KEY"}
    # Paystack signs its webhooks with the API key.
    paystack = {"SIKA_PAYSTACK_API_KEY", "SIKA_PAYSTACK_WEBHOOK_SECRET"}
    assert {name for name, secret in ALL_SECRETS.items() if secret in settings} == momo | paystack
    assert set(json.loads(settings)["callback_tokens"]) <= set(OFFERED)


def refusal_of(call, **arguments):
    try:
        call(**arguments)
    except ClientError as error:
        return error.response["Error"]["Code"].removesuffix("Exception")
    return None


def test_its_role_can_list_nothing_delete_nothing_and_read_no_other_function_s_settings(stack):
    credentials = stack.credentials_like("checkout")
    table, ssm = stack.client("dynamodb", credentials), stack.client("ssm", credentials)
    on_table = partial(refusal_of, TableName="sika-payments")
    key = {"transactionId": {"S": "#order/earlier"}, "source": {"S": "#"}}
    assert on_table(table.get_item, Key=key) is None
    assert on_table(table.scan) == on_table(table.delete_item, Key=key) == "AccessDenied"

    def query(index):
        names, values = {"#key": index["KeySchema"][0]["AttributeName"]}, {":key": {"S": "any"}}
        asked = {"ExpressionAttributeNames": names, "ExpressionAttributeValues": values}
        return on_table(table.query, IndexName=index["IndexName"], KeyConditionExpression="#key = :key", **asked)

    (described,) = stack.state()["tables"]
    queries = {index["IndexName"]: query(index) for index in described["GlobalSecondaryIndexes"]}
    assert queries["created"] == queries["payer"] == "AccessDenied"
    assert [name for name in sorted(queries) if queries[name] != "AccessDenied"] == ["providerReference", "reference"]

    for name in [*BUILT_FUNCTIONS, "support"]:
        refusal = refusal_of(ssm.get_parameter, Name=f"/sika/sika/v2/{name}", WithDecryption=True)
        assert refusal == (None if name == "checkout" else "AccessDenied"), name


def test_an_operator_makes_a_link_and_runs_doctor_and_support_sees_the_same_pay_urls(stack):
    project = stack.project
    (_, operator), (_, support) = stack.person("awa", "Operator"), stack.person("kofi", "Support")
    link = ["link", "--amount", 80, "--currency", "GHS", "--description", "Candles", *project.target]
    assert "are not allowed" in project.run(*link, status=2, **support).stderr
    url = project.run(*link, **operator).stdout.strip()
    assert "Candles" in Payer(stack).go(url)

    shown = orders_shown(stack, **support)
    assert (len(shown), url in shown.values()) == (3, True)
    assert shown == {reference: pay_url(stack, reference) for reference in shown}

    report = project.run("doctor", *project.target, **operator).stdout
    assert "ok    the function sika-checkout answers" in report
    assert "warn  the account allows 10 concurrent executions, and the pay page takes only 3 calls a second" in report


def test_no_role_was_refused_anything_and_no_log_has_a_token_or_a_number(stack):
    (attempt,) = attempts_of(stack.project, "earlier")
    until(lambda: attempt["id"] in stack.log_of(LOG), what=lambda: stack.log_of(LOG))
    assert [name for name in BUILT_FUNCTIONS if "AccessDenied" in stack.log_of(f"/aws/lambda/sika-{name}")] == []
    tokens, logs = [url.rpartition("/")[2] for url in orders_shown(stack).values()], stack.logs()
    assert [text for text in [*tokens, PHONE, PHONE_DIGITS] if text in logs] == []


def test_without_a_public_url_a_pay_url_is_at_the_stack_s_own_address(stack):
    path = urlsplit(pay_url(stack, "earlier")).path
    configure(stack, has_page=True, has_front=False)
    stack.project.run("deploy", "--settings-only")
    address = stack.client("apigatewayv2").get_api(ApiId=stack.gateway)["ApiEndpoint"]
    assert orders_shown(stack)["earlier"] == address + path


def test_a_deploy_without_checkout_takes_the_page_away(stack):
    path = urlsplit(pay_url(stack, "earlier")).path
    configure(stack, has_page=False)
    preview = stack.project.run("deploy", "--dry-run", "--release", stack.release).stdout
    assert "Code:\n  remove sika-checkout\n\n" in preview
    assert "pay page" not in stack.deploy("--release", stack.release)
    stack.restart()
    check_has_no_page(stack, path)
