//! Whether Sika can learn of a source's payments, ask about them, and start them.

use sika_core::{Mode, ledger::RegistrationNeeds};
use sika_engine::Engine;
use sika_providers::{CallError, Credential, Source, UrlFit};
use sika_simulator::sample_id;

use super::{Finding, fail, ok, warn};

pub(super) async fn check(engine: &Engine, source: &Source) -> Vec<Finding> {
    let mut findings = check_settings(engine, source);
    let name = &source.name;
    if source.has_api() {
        let of_api = check_api(engine, source).await;
        let has_failed = of_api.iter().any(|finding| matches!(finding, Finding::Fail(..)));
        findings.extend(of_api);
        findings.extend(check_host(source, has_failed));
        findings.extend(check_starting(engine, source).filter(|_| !has_failed));
    } else if source.needs.is_empty() {
        findings.push(ok(format!("{name} takes webhooks only")));
    } else if source.is_signed() {
        let key = source.variable(Credential::ApiKey.suffix());
        findings.push(warn(
            format!("{name} makes no lookups, so a lost webhook is a lost payment"),
            format!("set {key}"),
        ));
    }
    findings
}

fn check_settings(engine: &Engine, source: &Source) -> Vec<Finding> {
    let (name, can_register) = (&source.name, !engine.settings().write_keys.is_empty());
    let mut findings = Vec::new();
    if let Some(start) = source.config.start_at.filter(|&start| start > engine.now()) {
        let what =
            format!("{name}: every approval is withheld until its start_at, {}", start.to_the_second());
        findings.push(fail(what, format!("correct sources.{name}.start_at, unless you mean to wait")));
    }
    if source.profile.registration_needs != RegistrationNeeds::Nothing && !can_register {
        let what = format!(
            "{name}: {} gives no amount, and the shop has no key to register one with",
            source.kind.name
        );
        findings.push(fail(what, "set SIKA_WRITE_KEYS, and register each payment"));
    }
    if source.webhook_secrets.is_empty() && !source.is_signed() {
        let fix = format!("set {} to take its callbacks", source.variable("WEBHOOK_SECRET"));
        findings.push(if can_register || !source.profile.lists.is_empty() {
            warn(format!("{name} is polled only"), fix)
        } else {
            fail(format!("{name} takes no callbacks, has no list, and no payment can be registered"), fix)
        });
    }
    findings
}

/// Only the settings are read, since trying it would charge somebody.
fn check_starting(engine: &Engine, source: &Source) -> Option<Finding> {
    let name = &source.name;
    let is_offered = engine.settings().config.offers(name);
    source.provider.starter().map(|_| match engine.attempts().obstacle_at(source) {
        None => ok(format!("{name} has what it needs to start payments")),
        Some(unfit) if is_offered => fail(format!("the pay page cannot offer {name}"), unfit.problem),
        Some(unfit) => {
            warn(format!("{name} takes only the payments that the shop starts itself"), unfit.problem)
        }
    })
}

/// Names the host that the source is reported to need, if it calls the provider's usual one or its calls fail.
fn check_host(source: &Source, has_failed: bool) -> Option<Finding> {
    let (name, called) = (&source.name, source.base_url.as_ref()?.host_str()?);
    let reported = source.provider.reported_host(source.mode).filter(|reported| reported != called)?;
    let is_usual = source.profile.base_url.strip_prefix("https://") == Some(called);
    let live = source.provider.reported_host(Mode::Live).filter(|live| *live != reported);
    let when_live = live.map(|live| format!(", or {live} when live")).unwrap_or_default();
    (is_usual || has_failed).then(|| {
        warn(
            format!("{name} calls {called}, but its country is reported to use {reported}{when_live}"),
            format!("if your developer portal shows that host, set sources.{name}.base_url = \"https://{reported}\""),
        )
    })
}

async fn check_api(engine: &Engine, source: &Source) -> Vec<Finding> {
    let name = &source.name;
    let Ok(unused_id) = sample_id(source, 0).parse() else { return Vec::new() };
    match engine.lookups().try_credentials(&source.key(unused_id)).await {
        Ok(()) => {}
        Err(CallError::Refused(why)) => return vec![fail(format!("{name}: lookups are refused"), why)],
        Err(CallError::Busy { .. }) => {
            return vec![fail(
                format!("{name}: the provider allows no more calls for now"),
                "run this again in a few minutes",
            )];
        }
        Err(error) => {
            let setting = if source.config.proxy.is_some() { "proxy" } else { "base_url" };
            return vec![fail(
                format!("{name}: {error}"),
                format!("check sources.{name}.{setting} and the provider's status page"),
            )];
        }
    }
    let mut findings = vec![ok(format!("{name}: {} accepts the credentials", source.kind.name))];
    for &list in source.profile.lists {
        if let Err(error) = engine.lookups().try_list(source, list).await {
            let what = format!(
                "{name}: its list of {} cannot be read, so Sika may miss a payment whose webhook is lost: {error}",
                list.name()
            );
            let fix = match error {
                CallError::Refused(_) => "let the API key read that list",
                CallError::TooLarge(_) => {
                    "send the provider less metadata with each payment, so that its rows are smaller"
                }
                _ => "check the provider's status page, and run this again",
            };
            findings.push(warn(what, fix));
        }
    }
    findings
}

pub(super) fn check_callback_url(source: &Source, origin: &str) -> Option<Finding> {
    let name = &source.name;
    match source.check_callback_url(origin) {
        UrlFit::Good => None,
        UrlFit::Tight(why) => {
            Some(warn(format!("{name}: its callback URL will not suit every payment"), why))
        }
        UrlFit::Refused(why) => {
            Some(fail(format!("{name}: the provider will not take its callback URL"), why))
        }
    }
}
