"""What `sika doctor` says of the host that an Airtel source calls."""

import pytest

from harness.web import Server

KEYS = {"SIKA_AIRTEL_API_USER": "airtel-user-for-tests", "SIKA_AIRTEL_API_KEY": "airtel-key-for-tests"}


@pytest.mark.parametrize(
    ("country", "currency", "domain"), [("UG", "UGX", "airtel.ug"), ("KE", "KES", "airtelkenya.com")]
)
def test_a_source_whose_calls_fail_is_told_its_country_s_own_host(project, inbox, country, currency, domain):
    market = f'country = "{country}"\ncurrency = "{currency}"\n'
    project.configure(sources={"airtel": "airtel-money"}, extra=market, **KEYS)
    with Server(lambda *_: (404, b"{}"), project.provider_port):
        report = project.run("doctor", status=1).stdout
    assert f"reported to use openapiuat.{domain}, or openapi.{domain} when live" in report


def test_a_source_that_works_at_an_address_of_its_own_is_told_nothing(project, inbox):
    project.configure(sources={"airtel": "airtel-money"}, extra='country = "UG"\ncurrency = "UGX"\n', **KEYS)
    project.simulate()
    report = project.run("doctor", status=None).stdout
    assert ("accepts the credentials" in report, "airtel.ug" in report) == (True, False), report
