//! Whether the shop takes an event.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use aws_config::timeout::TimeoutConfig;
use aws_sdk_lambda::primitives::Blob;
use sika_core::ledger::Verdict;
use sika_engine::Engine;
use sika_runtime::probe::{self, Tested};
use sika_settings::Destination;

use super::{Finding, fail, ok, warn};
use crate::{failure::explain, system::target::Target};

pub(super) async fn check(engine: &Engine) -> Option<Finding> {
    let settings = engine.settings();
    if !settings.config.destination.deliver {
        let what = "deliver = false: payments are recorded, and no event is sent to the shop";
        return Some(fail(what, "remove that line when the shop is ready"));
    }
    // A queue or a bus has no secret. If a URL has none, the check of the files has failed already.
    let shop = settings.destination().filter(|_| !settings.destination_secrets.is_empty())?;
    Some(match engine.deliveries().send_test_event(shop).await.verdict {
        Verdict::Accepted(_) => ok(format!("{shop} accepts a signed sika.test event")),
        verdict => {
            let answer = verdict.to_string();
            let what =
                format!("{shop} did not accept a signed sika.test event: {}", answer.trim_end_matches(':'));
            fail(what, remedy(&verdict))
        }
    })
}

/// What counts for a queue or a bus is the dispatcher's role, so the dispatcher sends the test event.
pub(super) async fn check_queue_or_bus(target: &Target) -> Option<Finding> {
    let destination = target.engine.settings().destination()?;
    let action = match destination {
        Destination::Url(_) => return None,
        Destination::Queue(_) => "sqs:SendMessage, and the use of its KMS key if it has one",
        Destination::Bus(_) => "events:PutEvents",
    };
    if target.is_local() {
        let what = format!("`sika dev` prints the events for {destination}, which is not checked");
        return Some(warn(what, "after a deploy, run `sika doctor --stack NAME`"));
    }
    let tested = test_through_dispatcher(target).await;
    Some(match tested.map(|tested| tested.filter(|tested| tested.destination == destination.to_string())) {
        Ok(Some(Tested { failure: None, .. })) => {
            ok(format!("{destination} accepts a sika.test event from the dispatcher"))
        }
        Ok(Some(Tested { failure: Some(why), .. })) => fail(
            format!("{destination} did not accept a sika.test event from the dispatcher: {why}"),
            format!(
                "check that it exists, and that it is the stack's DestinationArn; in another account, its own policy \
                 must allow the dispatcher's role {action}"
            ),
        ),
        Ok(None) => fail(
            format!("the dispatcher does not send to {destination} yet"),
            "new settings take a minute to reach it; run this again",
        ),
        Err(error) => fail(
            format!("{destination} could not be checked: {}", explain(&error)),
            "use credentials with the stack's operator policy, and read the dispatcher's log",
        ),
    })
}

async fn test_through_dispatcher(target: &Target) -> Result<Option<Tested>> {
    let name = format!("{}-dispatcher", target.deployment.resources.stack);
    // The dispatcher may wait for all of the destination's time-out, after a cold start.
    let allowed = target.engine.settings().delivery_timeout() + Duration::from_secs(15);
    let timeouts = TimeoutConfig::builder().operation_attempt_timeout(allowed).operation_timeout(allowed);
    let client =
        aws_sdk_lambda::Client::new(&target.sdk.to_builder().timeout_config(timeouts.build()).build());
    let output = client.invoke().function_name(&name).payload(Blob::new(probe::REQUEST)).send().await;
    let output = output.map_err(|error| sika_aws::Error::during(&format!("calling {name}"), &error))?;
    ensure!(output.function_error.is_none(), "{name} failed");
    serde_json::from_slice(output.payload().map_or(&[], Blob::as_ref))
        .with_context(|| format!("{name} gave an answer that this command cannot read"))
}

fn remedy(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Refused(300..400) => {
            "it redirects, perhaps to a login, and Sika follows no redirects; set destination.url to the final address, outside any login"
        }
        Verdict::Refused(400 | 401 | 403) => {
            "give the shop the same SIKA_DESTINATION_SECRET as Sika has, take this address out of any login or CSRF check \
             (for basic authentication, set SIKA_DESTINATION_AUTH), \
             and answer 2xx to an event type that the shop does not know"
        }
        Verdict::Refused(404 | 405 | 410) => "the shop takes no POST at that path; correct destination.url",
        Verdict::Refused(502..=504) => "start the application behind that server",
        Verdict::Accepted(_) | Verdict::Refused(_) | Verdict::TakenByAws | Verdict::RefusedByAws(_) => {
            "read the shop's log; its handler must have SIKA_DESTINATION_SECRET, and answer 2xx to an event type that it does not know"
        }
        Verdict::WebPage(_) => {
            "a login, a captcha or the wrong page is answering; correct destination.url, or let Sika past it"
        }
        Verdict::PhpError(_) => "the handler dies; read PHP's error log",
        Verdict::TimedOut(_) => "make the handler answer sooner, or raise destination.timeout_seconds",
        Verdict::Unreachable(_) => "start the shop, or correct destination.url",
    }
}
