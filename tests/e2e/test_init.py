"""From `sika init` to a first event, for the providers whose keys the user must fill in."""

import re
import tomllib

import pytest

from harness.processes import until


@pytest.mark.parametrize(
    ("provider", "payments", "currency"),
    [
        ("mpesa", "stk", "KES"),
        ("mpesa", "c2b", "KES"),
        ("airtel-money", None, "UGX"),
        ("orange-money", None, "XOF"),
        ("pawapay", None, "UGX"),
        ("flutterwave-v4", None, "GHS"),
    ],
)
def test_the_first_settings_deliver_a_simulated_payment_once_the_keys_are_filled_in(
    project, inbox, provider, payments, currency
):
    config, env = project.folder / "sika.toml", project.folder / ".env"
    config.unlink()
    env.unlink()
    assert "Still to fill in: SIKA_" in project.sika("init", "--provider", provider)
    env.write_text(re.sub(r"(?m)^(\w+)=$", r"\1=key-for-tests-only", env.read_text()))
    text = config.read_text().replace("127.0.0.1:8000", f"127.0.0.1:{project.shop_port}")
    (name,) = tomllib.loads(text)["sources"]
    base = f"http://127.0.0.1:{project.provider_port}"
    text += f'base_url = "{base}"\n'
    if provider == "flutterwave-v4":
        text += f'token_url = "{base}/realms/flutterwave/protocol/openid-connect/token"\n'
    config.write_text(text.replace('payments = "stk"', f'payments = "{payments}"'))

    project.simulate()
    project.dev()
    transaction_id = project.send(name, "--simulated", "--amount", "250").split()[1]
    event = until(inbox.events)[0]
    payment = event["data"]
    assert (event["type"], payment["transaction_id"]) == ("payment.approved", transaction_id)
    assert (float(payment["amount"]), payment["currency"]) == (250, currency)
    report = project.sika("doctor")
    assert f"{name}: {provider} accepts the credentials" in report
    assert "warn" not in report


def test_init_makes_the_folder_that_the_settings_are_to_be_in(project):
    project.sika("--config", "new/shop/sika.toml", "init")
    assert sorted(path.name for path in (project.folder / "new/shop").iterdir()) == [".env", ".gitignore", "sika.toml"]


def test_init_leaves_a_place_for_orange_s_merchant_key_and_does_not_insist_on_it(project):
    for name in ("sika.toml", ".env"):
        (project.folder / name).unlink()
    said = project.sika("init", "--provider", "orange-money")
    assert "can start payments.\nSIKA_ORANGE_MERCHANT_KEY=\n" in (project.folder / ".env").read_text()
    assert ("SIKA_ORANGE_API_KEY" in said, "MERCHANT_KEY" in said) == (True, False)
