"""One account at a provider has one source, and keeps its name."""

import json

import pytest

from harness import reopening
from harness.processes import until

GHANA, UGANDA = 'environment = "mtnghana"', 'environment = "mtnuganda"'
AIRTEL = 'country = "CD"\ncurrency = "CDF"'
SETTINGS = {
    "webrabbit": "",
    "mtn-momo": GHANA,
    "wave": "",
    "paystack": "",
    "stripe": "",
    "hubtel": 'account = "11"',
    "flutterwave": "",
    "flutterwave-v4": "",
    "pawapay": "",
    "orange-money": "",
    "airtel-money": AIRTEL,
}


def source(provider, setting="", **secrets):
    return provider, setting, secrets


def configure(project, **sources):
    """Each source has secrets of its own, but for those that it is given."""
    sections, variables = "", {}
    for name, (provider, setting, secrets) in sources.items():
        address = f"http://127.0.0.1:{project.provider_port}/{name}"
        sections += f'[sources.{name}]\nprovider = "{provider}"\nbase_url = "{address}"\n{setting}\n'
        if provider == "flutterwave-v4":
            sections += f'token_url = "{address}/token"\n'
        own = ["WEBHOOK_SECRET", "API_KEY", "API_USER", "SUBSCRIPTION_KEY", "PASSKEY"]
        values = {suffix: f"{name}-{suffix[:5]}" for suffix in own} | secrets
        variables |= {f"SIKA_{name.upper()}_{suffix}": value for suffix, value in values.items()}
    project.configure("test", {}, sections, **variables)


def refusal(project):
    """Why `sika dev` does not start. It must not, and `doctor` must fail for the same reason."""
    dev = project.start("refused", project.binary, "dev", "--port", 0)
    until(lambda: dev.popen.poll() is not None or "status API" in dev.output())
    assert dev.popen.poll() == 2, dev.output()
    reason = dev.output().removeprefix("sika: ").strip()
    assert f"FAIL  {reason}\n" in project.sika("doctor", status=1)
    return reason


def take_a_payment(project, name, transaction_id="000000000001"):
    dev = project.dev()
    project.register(name, transaction_id, "order-1", amount="50", currency="KES")
    dev.kill()


@pytest.mark.parametrize("provider", SETTINGS)
def test_two_sources_with_one_api_key_are_refused_and_both_are_named(project, provider):
    same = source(provider, SETTINGS[provider], API_KEY="hunter2")
    configure(project, first=same, second=same)
    assert refusal(project) == (
        "sources.first and sources.second have the same API key (SIKA_SECOND_API_KEY), "
        "so one payment would count twice; keep one of them"
    )
    assert "sources.first and sources.second" in project.run("deploy", "--dry-run", status=2).stderr


def test_paystack_s_key_is_the_same_key_when_it_is_given_only_to_check_webhooks(project):
    only_webhooks = source("paystack", API_KEY="", WEBHOOK_SECRET="newer,hunter2")
    configure(project, first=source("paystack", API_KEY="hunter2"), second=only_webhooks)
    assert refusal(project).startswith("sources.first and sources.second have the same API key")


def test_two_gateways_may_share_a_signing_secret_and_doctor_warns_of_it(project, inbox):
    same = source("generic", WEBHOOK_SECRET="whsec_c2hhcmVk")
    configure(project, first=same, second=same)
    project.dev()
    assert "warn  first and second have the same signing secret" in project.sika("doctor", status=None)


def test_one_key_may_serve_sources_whose_payments_a_setting_keeps_apart(project):
    pairs = [
        ("mpesa", 'shortcode = "600100"', 'shortcode = "600200"'),
        ("mtn-momo", GHANA, UGANDA),
        ("hubtel", 'account = "11"', 'account = "12"'),
        ("orange-money", 'environment = "cm"', 'environment = "ml"'),
        ("airtel-money", AIRTEL, 'country = "CD"\ncurrency = "USD"'),
    ]
    sources = {
        f"s{number}{side}": source(provider, setting, API_KEY="key", API_USER="user")
        for number, (provider, *settings) in enumerate(pairs)
        for side, setting in enumerate(settings)
    }
    configure(project, **sources)
    assert "s41" in project.dev().output()


def test_a_country_that_only_reads_phone_numbers_keeps_no_payments_apart(project):
    first, second = (source("wave", f'country = "{country}"', API_KEY="key") for country in ("SN", "CI"))
    configure(project, first=first, second=second)
    assert "the same API key" in refusal(project)


@pytest.mark.parametrize(
    ("kept", "sign"),
    [
        (source("paystack", API_KEY="hunter2"), "SIKA_NEW_API_KEY"),
        (source("webrabbit", API_KEY="", WEBHOOK_SECRET="hunter2"), "SIKA_NEW_WEBHOOK_SECRET"),
        (source("hubtel", 'account = "11"', API_USER="hunter2"), "SIKA_NEW_API_USER"),
        (source("mpesa", 'shortcode = "600100"'), "shortcode"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_a_source_with_payments_cannot_be_renamed(project, kept, sign):
    configure(project, old=kept)
    take_a_payment(project, "old", "ws_CO_1" if sign == "shortcode" else "000000000001")
    assert "hunter2" not in (project.folder / ".sika/settings.json").read_text()
    configure(project, new=kept)
    assert refusal(project) == (
        f"sources.new has the {sign} that old had, and this ledger holds that account's payments under the name old, "
        "so they would count twice; call the source old again, or give another folder with --data"
    )
    configure(project, old=kept)
    project.dev()
    configure(project, new=kept)
    assert "call the source old again" in project.sika("doctor", status=1)


def test_an_account_is_known_by_its_earlier_and_later_keys_after_its_source_is_removed(project):
    configure(project, old=source("paystack", API_KEY="first"))
    take_a_payment(project, "old")
    for sources in [{"old": source("paystack", API_KEY="second")}, {"other": source("paystack")}]:
        configure(project, **sources)
        project.dev().kill()
    for name, key in [("new", "first"), ("new", "second"), ("other", "second")]:
        configure(project, **{name: source("paystack", API_KEY=key)})
        assert "call the source old again" in refusal(project)


def test_a_source_can_be_renamed_until_it_has_a_payment(project):
    account = source("paystack", API_KEY="key")
    configure(project, typo=account)
    project.dev().kill()
    configure(project, shop=account)
    take_a_payment(project, "shop")
    configure(project, typo=account)
    assert "call the source shop again" in refusal(project)


def test_a_shortcode_can_go_to_a_new_source_for_the_other_kind_of_payments(project):
    configure(project, pushes=source("mpesa", 'shortcode = "600100"', API_KEY="key"))
    take_a_payment(project, "pushes", "ws_CO_1")
    configure(project, paybill=source("mpesa", 'shortcode = "600100"\npayments = "c2b"', API_KEY="key"))
    assert "paybill" in project.dev().output()


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_rename_in_an_upgrade_is_refused_although_no_fingerprint_was_kept(project, version):
    reopening.restore(project, version)
    config, secrets = project.folder / "sika.toml", project.folder / ".env"
    before = config.read_text()
    secrets.write_text(secrets.read_text() + "SIKA_CARDS_WEBHOOK_SECRET=whsec_of-another-stripe-account\n")
    renamed = before.replace("[sources.stripe]", "[sources.cards]")
    config.write_text(renamed)
    assert refusal(project).startswith("sources.cards may be stripe under a new name")

    for text in (before, renamed):
        config.write_text(text)
        project.dev().kill()
    assert "cards" in json.loads((project.folder / ".sika/settings.json").read_text())["history"]
