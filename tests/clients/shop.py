"""Uses the generated client as a shop would: python shop.py URL KEY"""

import sys

from sika_client import AuthenticatedClient, models
from sika_client.api.attempts import list_attempts, retrieve_attempt, start_attempt
from sika_client.api.orders import cancel_order, register_order, retrieve_order
from sika_client.api.payments import record_payment, record_refund

sika = AuthenticatedClient(base_url=sys.argv[1], token=sys.argv[2], raise_on_unexpected_status=True)

registration = models.OrderRegistration(reference="order/1", amount="100.00", currency="GHS", metadata={"cart": 12})
registered = register_order.sync(client=sika, body=registration)
assert isinstance(registered, models.Order), registered
print(registered.status, registered.due_minor)

cash = models.PaymentRecording(source="by-hand", amount_minor=10000, currency="GHS", reference="order/1")
recorded = record_payment.sync("cash-1", client=sika, body=cash, sika_actor="Awa")
assert isinstance(recorded, models.Payment), recorded
print(recorded.status, recorded.balance_minor)

refund = models.RefundRecording(source="by-hand", transaction_id="cash-1", refund_id="return-1", amount="20.00")
refunded = record_refund.sync(client=sika, body=refund)
assert isinstance(refunded, models.Payment), refunded
print(refunded.status, refunded.balance_minor)

order = retrieve_order.sync("order/1", client=sika)
assert isinstance(order, models.Order), order
# An answer has the fields that an older event can lack.
refunded_minor: int = order.refunded_minor
print(order.status, refunded_minor)

error = cancel_order.sync("none", client=sika)
assert isinstance(error, models.OrderNotFoundError), error
print(error.error, error.reference)

register_order.sync(client=sika, body=models.OrderRegistration(reference="order/2", amount="25.00", currency="GHS"))
wish = models.AttemptRequest(reference="order/2", source="momo", phone="024 000 0001")
for _ in range(2):
    started = start_attempt.sync_detailed(client=sika, body=wish, idempotency_key="try-1")
    assert isinstance(started.parsed, models.Attempt), started
    attempt_id = started.parsed.id
    print(started.status_code.value, started.parsed.status, started.parsed.action.type_)

refused = start_attempt.sync_detailed(client=sika, body=wish, idempotency_key="try-2")
assert isinstance(refused.parsed, models.AttemptOpenError), refused
if int(refused.headers["Retry-After"]) > 0:
    print(f"{refused.parsed.error}, with Retry-After")

attempt = retrieve_attempt.sync(attempt_id, client=sika)
assert isinstance(attempt, models.Attempt), attempt
print(attempt.status, attempt.amount_minor)

attempts = list_attempts.sync(client=sika, reference="order/2")
assert isinstance(attempts, models.AttemptPage), attempts
print(len(attempts.items), "listed")
