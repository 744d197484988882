"""Prints a line for each event in a file: python handler.py FILE"""

import json
import sys
from pathlib import Path
from typing import get_args

from sika_client import models

# This generator makes a class for each type of event, and nothing for their union.
Event = (
    models.OrderPaidEvent
    | models.OrderUnderpaidEvent
    | models.OrderOverpaidEvent
    | models.OrderRefundedEvent
    | models.OrderUpdatedEvent
    | models.OrderCancelledEvent
    | models.OrderExpiredEvent
    | models.OrderPaidLateEvent
    | models.PaymentApprovedEvent
    | models.PaymentFailedEvent
    | models.PaymentMismatchedEvent
    | models.PaymentRefundedEvent
    | models.PaymentDisputedEvent
    | models.PaymentReversedEvent
    | models.PaymentCorrectedEvent
    | models.PaymentUnresolvedEvent
    | models.PaymentUpdatedEvent
    | models.SikaTestEvent
)
CLASSES: dict[str, type[Event]] = {kind.__name__: kind for kind in get_args(Event)}


def read(body: str) -> Event:
    fields = json.loads(body)
    name = fields["type"].title().replace(".", "").replace("_", "")
    return CLASSES[f"{name}Event"].from_dict(fields)


def held(event: Event) -> int | None:
    return event.data.paid_minor if isinstance(event.data, models.EventOrder) else event.data.balance_minor


for event in map(read, Path(sys.argv[1]).read_text().splitlines()):
    assert not event.additional_keys + event.data.additional_keys, event
    print(json.dumps([event.id, event.type_, held(event)]))
