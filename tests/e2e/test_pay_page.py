"""Paying on the pay page, on a phone and on a laptop, with and without JavaScript, in English and in French."""

import pytest
from playwright.sync_api import expect

from harness.expiry import expire, from_now
from harness.pay_page import EMAIL, NAME, Shop, in_full, new_phone, payers, plain
from harness.processes import until

BROWSERS = {
    "phone-fr": (360, "fr-SN", True),
    "laptop-en": (1280, "en-GH", True),
    "phone-en-no-script": (360, "en-KE", False),
    "laptop-fr-no-script": (1280, "fr-CI", False),
}
PROMPTED = ("Check your phone", "Regardez votre téléphone")
PAID = ("Paid. Thank you!", "Paiement reçu")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Shop(tmp_path_factory.mktemp("shop")) as shop:
        yield shop.open()


@pytest.fixture
def new_payer(shop, browser, tmp_path):
    shop.reset()
    with payers(browser, tmp_path) as new_payer:
        yield new_payer


@pytest.fixture(params=BROWSERS.values(), ids=BROWSERS)
def payer(new_payer, request):
    return new_payer(*request.param)


def test_a_mistaken_number_is_kept_and_the_right_one_is_prompted_and_pays(shop, payer):
    order, phone = shop.order(expires_at=from_now(86_400)), new_phone()
    assert len(payer.open(order["pay_url"]).body()) < 15_000
    expect(payer.page.get_by_role("banner")).to_contain_text(NAME)
    payer.sees("Shea butter, 500 g", "Shea butter, 500 g")
    ways = payer.words(("MTN MoMo", "Mobile money", "Card or"), ("MTN MoMo", "Mobile money", "Carte ou"))
    expect(payer.page.locator("label.way")).to_contain_text(ways)
    payer.check("form")
    assert [request.url for request in payer.requests] == [order["pay_url"]]

    assert payer.pay("momo", phone="024 00").status == 400
    payer.sees("That is not a mobile number", "Ce numéro de mobile ne peut pas payer")
    expect(payer.page.get_by_role("textbox")).to_have_value("024 00")
    payer.check("mistaken-number")
    assert shop.starts() == []

    payer.pay("momo", phone=phone)
    payer.sees(*PROMPTED)
    payer.check("prompted")
    shop.tell("momo", payer="pays")
    payer.sees(*PAID)
    payer.check("receipt")
    assert [(start["phone"], start["money"]["minor"]) for start in shop.starts()] == [(in_full(phone), 125_050)]
    assert shop.read(order)["status"] == "paid"


def test_the_return_from_a_provider_s_page_leads_to_the_receipt_with_no_webhook(shop, payer):
    order = shop.order(return_url=f"{shop.site}/orders/7?a=1&b=2")
    shop.tell("paystack", callbacks=False)
    payer.open(order["pay_url"])
    assert payer.pay("paystack", email="awa@").status == 400
    expect(payer.page.get_by_role("textbox")).to_have_value("awa@")
    payer.check("mistaken-email")

    payer.pay("paystack", email=EMAIL)
    assert [start["page"] for start in shop.starts()] == [payer.page.url]
    payer.press("Pay")
    # With no waiting: a later poll would find the payment too.
    assert [attempt["status"] for attempt in shop.attempts(order)] == ["paid"]
    payer.sees(*PAID)
    payer.page.get_by_role("link", name=payer.words("Back to the shop", "Retour à la boutique")).click()
    expect(payer.page).to_have_url(order["return_url"])


def test_a_payer_who_left_a_provider_s_page_can_go_on_with_it(shop, payer):
    order = shop.order()
    shop.tell("paystack", callbacks=False)
    payer.open(order["pay_url"])
    page = payer.pay("paystack", email=EMAIL).url
    go_on = payer.page.get_by_role("link", name=payer.words("Continue the payment", "Continuer le paiement"))
    payer.open(order["pay_url"])
    expect(go_on).to_have_attribute("href", page)
    payer.check("page-left-open")

    payer.open(f"{order['pay_url']}?back")
    payer.sees("not confirmed yet", "pas encore confirmé")
    payer.check("not-confirmed")
    go_on.click()
    payer.press("Pay")
    # The provider was asked a moment ago, and must be asked again.
    assert [attempt["status"] for attempt in shop.attempts(order)] == ["paid"]


def test_a_payer_whose_wallet_is_empty_is_told_so_and_pays_with_another(shop, payer):
    payer.open(shop.order()["pay_url"])
    payer.pay("momo", phone=(phone := new_phone()))
    payer.sees(*PROMPTED)
    shop.tell("momo", payer="has_no_money")
    payer.sees("There is not enough money", "Le solde est insuffisant")
    expect(payer.page.get_by_role("textbox")).to_have_value(phone if payer.has_script else "")
    payer.check("no-money")

    shop.tell("rabbit", payer="pays")
    payer.pay("rabbit", phone=new_phone())
    payer.sees(*PAID)
    assert [(start["source"], start["choice"]) for start in shop.starts()] == [
        ("momo", "has_no_money"),
        ("rabbit", "pays"),
    ]


def test_a_provider_that_is_down_is_named_and_another_way_is_chosen(shop, payer):
    shop.tell("paystack", fault={"status": 503})
    payer.open(shop.order()["pay_url"])
    payer.pay("paystack", email=EMAIL)
    payer.sees("Card or mobile money is not available", "Carte ou mobile money : indisponible")
    expect(payer.page.get_by_role("radio", checked=True)).to_have_value("momo")
    payer.check("provider-down")

    payer.pay("momo", phone=new_phone())
    payer.sees(*PROMPTED)


def test_a_wallet_that_does_not_answer_is_waited_for_because_it_may_have_prompted(shop, new_payer):
    payer = new_payer()
    shop.tell("momo", fault={"lost_answer_as": 503})
    payer.open(shop.order()["pay_url"])
    payer.pay("momo", phone=new_phone())
    payer.sees("MTN MoMo is not answering")
    expect(payer.page.locator("form")).to_have_count(0)
    payer.check("not-answering")

    shop.tell("momo", fault=None, payer="pays")
    payer.sees(PAID[0])
    assert shop.started() == [("momo", 125_050)]


def test_after_a_first_part_the_page_asks_for_the_rest(shop, payer):
    order = shop.order()
    shop.pay_in_cash(order, "1000")
    payer.open(order["pay_url"])
    payer.sees(f"Still to pay {payer.money(250.5)}", f"Reste à payer {payer.money(250.5)}")
    expect(payer.page.get_by_role("definition")).to_have_text([payer.money(1250.5), payer.money(1000)])
    expect(payer.page.get_by_role("button")).to_contain_text(payer.money(250.5))
    payer.check("part-paid")

    shop.tell("momo", payer="pays")
    payer.pay("momo", phone=new_phone())
    payer.sees(*PAID)
    expect(payer.page.get_by_role("definition").nth(1)).to_have_text(payer.money(1250.5))
    assert shop.started() == [("momo", 25_050)]


@pytest.fixture(scope="module")
def closed(shop):
    """The address of an order in each state that takes no money, and one of no order."""
    orders = {state: shop.order() for state in ("paid", "expired", "cancelled")}
    shop.pay_in_cash(orders["paid"], "1250.50")
    expire(shop, orders["expired"]["reference"])
    shop.sika("cancel", orders["cancelled"]["reference"])
    until(lambda: all(shop.read(order)["status"] == state for state, order in orders.items()))
    return {state: order["pay_url"] for state, order in orders.items()} | {"not-found": f"{shop.url}/pay/nothing"}


def test_a_closed_or_unknown_order_says_so_and_has_no_form(closed, payer):
    for state, status, *words in [
        ("paid", 200, *PAID),
        ("expired", 200, "This link has expired", "Ce lien a expiré"),
        ("cancelled", 200, "This order is cancelled", "Cette commande est annulée"),
        ("not-found", 404, "This link does not work", "Ce lien ne fonctionne pas"),
    ]:
        assert payer.open(closed[state]).status == status
        payer.sees(*words)
        expect(payer.page.locator("form, input, button")).to_have_count(0)
        payer.check(state)


@pytest.mark.parametrize("locale", ["en", "fr"])
def test_amounts_are_written_as_chromium_writes_them(shop, new_payer, locale):
    payer = new_payer(locale=locale)
    for currency, amount in [("GHS", "0.05"), ("GHS", "1250.5"), ("KES", "999"), ("XOF", "2500"), ("XAF", "12345678")]:
        payer.open(shop.order(amount=amount, currency=currency)["pay_url"])
        assert plain(payer.page.inner_text(".sum b")) == payer.money(float(amount), currency)
    payer.check("large-amount")


@pytest.mark.parametrize(
    ("plant", "found"),
    [
        ("document.querySelector('[for=phone]').remove()", "'label'"),
        ("document.querySelector('h1').style.width = '400px'", "<html"),
        ("document.querySelector('h1').setAttribute('style', 'color: red')", "Content Security Policy"),
    ],
    ids=["no-label", "too-wide", "against-the-policy"],
)
def test_the_checks_of_every_page_find_a_planted_fault(shop, new_payer, plant, found):
    payer = new_payer()
    payer.open(shop.order()["pay_url"])
    payer.page.evaluate(plant)
    with pytest.raises(AssertionError, match=found):
        payer.check("planted")
