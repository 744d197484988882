//! Whether the providers' webhooks get in.

use anyhow::Result;
use sika_core::{Mode, Secret, logged::Outcome, report::Ignored, time::Window};
use sika_engine::{
    Engine,
    operator::webhook_log::{LogFilter, Refused, Since},
    payments::REFUSALS_KEPT,
};
use sika_providers::{Credential, Source, WebhookSecret};
use sika_views::webhooks::describe_refused;

use super::{Finding, fail, ok, secrets::variable_of, warn};
use crate::{project::starter::MADE_UP, system::target::Target};

/// The secrets that cannot be the ones that the providers sign with.
pub(super) async fn check_secrets(engine: &Engine) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for source in engine.settings().sources.values().filter(|source| !source.webhook_secrets.is_empty()) {
        let variable = variable_of(source);
        let fix = format!("put the signing secret that {} gives you in {variable}", source.kind.name);
        let refusal =
            |why: &str| format!("{}: {variable} {why}, so the provider's webhooks are refused", source.name);
        if let Some(why) = is_wrong_key(source) {
            findings.push(fail(refusal(why), fix));
        } else if let Some(why) = is_made_up(engine, source).await? {
            let finding = if source.mode == Mode::Live { fail } else { warn };
            findings.push(finding(refusal(why), fix));
        }
    }
    Ok(findings)
}

/// Why none of its webhook secrets is the right key, if an API key shows that.
fn is_wrong_key(source: &Source) -> Option<&'static str> {
    let all = |test: &dyn Fn(&Secret) -> bool| source.webhook_secrets.iter().all(test);
    let key_starts = [source.kind.test_keys, source.kind.live_keys].concat();
    let is_a_key = |secret: &Secret| key_starts.iter().any(|start| secret.expose().starts_with(start));
    match (source.kind.webhook_secret, source.credential(Credential::ApiKey)) {
        (WebhookSecret::Issued, _) => all(&is_a_key).then_some("holds an API key"),
        (WebhookSecret::ApiKey, Some(key)) => all(&|secret| secret.expose() != key.expose())
            .then_some("differs from the API key, which is what signs"),
        (WebhookSecret::ApiKey, None) => {
            all(&|secret| source.is_key_of_other_mode(secret)).then_some("is a key of the other mode")
        }
        _ => None,
    }
}

/// Why none of its webhook secrets seems to come from the provider.
async fn is_made_up(engine: &Engine, source: &Source) -> Result<Option<&'static str>> {
    let is_from_init = |secret: &Secret| secret.expose().starts_with(MADE_UP);
    let why = if source.webhook_secrets.iter().all(is_from_init) {
        "was made up by `sika init`"
    } else if source.mode == Mode::Live
        && source.webhook_secrets.iter().all(|secret| !source.could_have_been_issued(secret))
    {
        "does not look like the provider's own, and may be one that `sika init` made up"
    } else {
        return Ok(None);
    };
    // A generic sender can be given any secret, and a look is only a look. A webhook that got in settles both.
    let is_certain = source.kind.webhook_secret == WebhookSecret::Issued
        && source.webhook_secrets.iter().all(is_from_init);
    let has_worked =
        !is_certain && engine.webhook_log().has_let_in(Some(&source.name), Window::ALWAYS).await?;
    Ok((!has_worked).then_some(why))
}

/// What the log says of the last days' webhooks.
pub(super) async fn check_log(target: &Target) -> Result<Vec<Finding>> {
    let engine = &target.engine;
    let mut findings: Vec<Finding> =
        engine.webhook_log().refused_lately().await?.iter().map(|refused| judge(target, refused)).collect();
    if findings.is_empty() {
        findings.push(ok("no webhook was refused in the last 3 days"));
    }
    if engine.settings().config.mode == Mode::Test {
        let window = Window::between(Some(engine.now() - REFUSALS_KEPT), None);
        let ignored = engine
            .webhook_log()
            .search(&LogFilter { source: None, outcomes: vec![Outcome::Ignored], window }, None, 100)
            .await?;
        let live =
            ignored.entries.iter().find(|entry| entry.reason.as_deref() == Some(Ignored::OtherMode.reason()));
        if let Some((entry, source)) = live.and_then(|entry| Some((entry, entry.key.source.as_ref()?))) {
            let what = format!(
                "{source}: a live webhook came at {}, and was ignored because mode is test",
                target.calendar.clock(entry.received_at)
            );
            findings
                .push(fail(what, "point the provider's live webhooks at a Sika that has mode = \"live\""));
        }
    }
    Ok(findings)
}

fn judge(target: &Target, refused: &Refused) -> Finding {
    let source =
        refused.latest.key.source.as_ref().and_then(|name| target.engine.settings().sources.get(name));
    let check = match source {
        Some(source) => format!("check that {} and the provider have the same secret", variable_of(source)),
        None => {
            "check each provider's webhook URL against those that `sika deploy` or `sika dev` prints".into()
        }
    };
    let what = describe_refused(refused, &target.calendar);
    match refused.since {
        Since::Nothing => {
            fail(what, format!("{check}, then have it send a webhook again. This passes once one gets in"))
        }
        Since::OneGotIn | Since::SecretChanged => warn(
            what,
            "if those were real, have the provider send them again, or run `sika reconcile --date D`",
        ),
    }
}
