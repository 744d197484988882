"""mypy must refuse each line that is marked as wrong, and no other."""

from sika_client import AuthenticatedClient, models
from sika_client.api.attempts import list_attempts, start_attempt
from sika_client.api.concerns import list_concerns
from sika_client.api.orders import register_order
from sika_client.api.payments import record_refund


def call(sika: AuthenticatedClient) -> None:
    order = models.OrderRegistration(reference="o", amount="5", currency="GHS")
    models.OrderRegistration(reference="o", amount="5")  # wrong
    models.OrderRegistration(reference="o", amount_minor="500", currency="GHS")  # wrong
    models.OrderRegistration(reference="o", ammount="5", currency="GHS")  # wrong
    models.RefundRecording(source="s", transaction_id="t", amount="5")  # wrong
    models.PaymentAssignment(reference="o", force="yes")  # wrong
    register_order.sync(client=sika, body=order)
    register_order.sync(client=sika, body={"reference": "o"})  # wrong
    record_refund.sync(client=sika, body=order)  # wrong
    list_concerns.sync(client=sika, kind="late")  # wrong
    wish = models.AttemptRequest(reference="o", source="s")
    models.AttemptRequest(reference="o", phone="0240000001")  # wrong
    start_attempt.sync(client=sika, body=wish, idempotency_key="k")
    start_attempt.sync(client=sika, body=wish)  # wrong
    list_attempts.sync(client=sika)  # wrong


def read(approved: models.PaymentApprovedEvent, paid: models.OrderPaidEvent) -> list[int]:
    return [
        paid.data.paid_minor,
        approved.data.paid_minor,  # wrong
        paid.data.refunded_minor,  # wrong
    ]


def attempts_of(payment: models.Payment, approved: models.PaymentApprovedEvent) -> list[str | None]:
    return [
        payment.attempt_id,
        approved.data.attempt_id,  # wrong
    ]
