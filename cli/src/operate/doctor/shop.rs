//! Whether the shop takes an event.

use sika_engine::{Engine, ports::HttpError, shop::Verdict};

use super::{Finding, fail, ok};

pub(super) async fn check(engine: &Engine) -> Option<Finding> {
    let settings = engine.settings();
    if !settings.config.destination.deliver {
        let what = "deliver = false: payments are recorded, and the shop hears of none";
        return Some(fail(what, "remove that line when the shop is ready"));
    }
    // Without these, the check of the files has failed already.
    let url = settings.destination().filter(|_| !settings.destination_secrets.is_empty())?;
    let shop = url.origin().ascii_serialization();
    Some(match engine.send_test_event(url).await {
        Verdict::Accepted(_) => ok(format!("the shop at {shop} accepts a signed sika.test event")),
        verdict => {
            let answer = verdict.to_string();
            let what = format!(
                "the shop at {shop} did not accept a signed sika.test event: {}",
                answer.trim_end_matches(':')
            );
            fail(what, remedy(&verdict))
        }
    })
}

fn remedy(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Refused(300..400) => {
            "it redirects, perhaps to a login, and Sika follows no redirects; set destination.url to the final address, outside any login"
        }
        Verdict::Refused(400 | 401 | 403) => {
            "give the shop the same SIKA_DESTINATION_SECRET as Sika has, take this address out of any login or CSRF check, \
             and answer 2xx to an event type that the shop does not know"
        }
        Verdict::Refused(404 | 405 | 410) => "the shop takes no POST at that path; correct destination.url",
        Verdict::Refused(502..=504) => "start the application behind that server",
        Verdict::Accepted(_) | Verdict::Refused(_) => {
            "read the shop's log; its handler must have SIKA_DESTINATION_SECRET, and answer 2xx to an event type that it does not know"
        }
        Verdict::WebPage(_) => {
            "a login, a captcha or the wrong page is answering; correct destination.url, or let Sika past it"
        }
        Verdict::PhpError(_) => "the handler dies; read PHP's error log",
        Verdict::Silent(HttpError::Timeout(_)) => {
            "make the handler answer sooner, or raise destination.timeout_seconds"
        }
        Verdict::Silent(_) => "start the shop, or correct destination.url",
    }
}
