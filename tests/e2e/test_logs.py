"""What the functions' logs must not hold."""

import pytest

from harness.fakes.account import connect
from harness.fakes.mpesa import Stk
from harness.processes import until

PUSH = "ws_CO_05102026123000001700000001"


@pytest.mark.parametrize("options", [[], ["--json-logs"]], ids=["readable", "json"])
def test_no_line_holds_the_payer_s_number_from_the_end_of_a_push_s_id(project, inbox, options):
    daraja = project.enter_context(Stk("daraja"))
    connect(project, daraja)
    dev = project.dev(*options)
    daraja.sell(PUSH, 450, "order-1")
    project.register("daraja", PUSH, "order-1", amount="450", currency="KES")
    until(lambda: "delivered" in project.sika("list"))

    assert inbox.events()[-1]["data"]["transaction_id"] == PUSH
    assert ("700000001" in dev.output(), "ws_CO_05102026123000001***" in dev.output()) == (False, True)
