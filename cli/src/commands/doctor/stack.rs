//! What only a stack on AWS has: triggers, a table's settings, a role, and an account's limits.

use anyhow::{Context, Result};

use super::{Finding, fail, ok, warn};
use crate::{
    aws::{
        account::{Executions, Route},
        addresses::{self, Egress},
        parameters::Parameters,
        table::{Lack, Table},
        triggers,
    },
    failure::explain,
    system::target::Target,
};

pub(super) async fn check_triggers(target: &Target) -> Result<Vec<Finding>> {
    let unfed = triggers::unfed(&target.sdk, &target.deployment.resources.stack).await?;
    if unfed.is_empty() {
        return Ok(vec![ok("both queues feed their functions")]);
    }
    let finding = |function| {
        fail(
            format!("{function} gets nothing from its queue, because its trigger is off"),
            "if an upgrade is under way, wait; else run `sika deploy`",
        )
    };
    Ok(unfed.into_iter().map(finding).collect())
}

pub(super) async fn check_table(target: &Target) -> Result<Vec<Finding>> {
    let table = Table::new(&target.sdk, &target.deployment.resources.table);
    let lacks = table.inspect().await?.with_context(|| format!("{} does not exist", table.name))?;
    if lacks.is_empty() {
        return Ok(vec![ok("the table has its indexes, expiry, backups and deletion protection")]);
    }
    let finding = |lack| {
        let what = format!("the table {} lacks {lack}", table.name);
        let fix = "run `sika deploy`; for a stack made by another tool, see docs/platform.md";
        if matches!(lack, Lack::Index(_)) { fail(what, fix) } else { warn(what, fix) }
    };
    Ok(lacks.into_iter().map(finding).collect())
}

/// Whether a stack with these `parameters` fits its settings and its account.
pub(super) async fn check_parameters(target: &Target, parameters: &Parameters) -> Result<Vec<Finding>> {
    let (settings, mut findings) = (target.engine.settings(), Vec::new());
    if let Err(error) = addresses::check_fixed_address(settings, Egress::of(parameters)) {
        findings.push(fail(explain(&error), "correct it, then run `sika deploy`"));
    }
    if let Some(arn) =
        settings.destination_arn().filter(|arn| arn.to_string() != parameters.get("DestinationArn"))
    {
        findings.push(fail(
            format!("the dispatcher may not send to {arn}"),
            "run `sika deploy`, or update the stack with that as DestinationArn",
        ));
    }
    if settings.config.pay_page().is_some() && !parameters.has_pay_page() {
        findings.push(fail(
            "the stack has no pay page, so every pay_url leads nowhere",
            "run `sika deploy`, or update the stack with PayPage=true",
        ));
    }
    let executions = Executions::read(&target.sdk).await?;
    findings.extend(Route::of(parameters).iter().map(|&route| check_room(executions, route, parameters)));
    Ok(findings)
}

fn check_room(executions: Executions, route: Route, parameters: &Parameters) -> Finding {
    let (allows, name) = (format!("the account allows {} concurrent executions", executions.0), route.name);
    match (executions.rate_cap(route, parameters), parameters.number(route.cap)) {
        (Err(error), _) => fail(allows, explain(&error)),
        (Ok(None), 0) => ok(format!("{allows}, which is enough for {name}")),
        (Ok(Some(room)), cap) if cap == 0 || cap > room => warn(
            format!("{allows}, and {name} can take them all from webhooks"),
            format!("run `sika deploy`, or update the stack with {}={room}", route.cap),
        ),
        (Ok(_), cap) => warn(
            format!("{allows}, and {name} takes only {cap} calls a second"),
            "ask AWS to raise Lambda's limit to 1000, then run `sika deploy`",
        ),
    }
}
