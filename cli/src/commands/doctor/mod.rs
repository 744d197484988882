//! `sika doctor`: it fails whenever a real payment would not reach the shop, and says how to fix each cause.
//!
//! No check stops another, so one run names them all.

mod alarms;
mod backlog;
mod callbacks;
mod disk;
mod fit;
mod functions;
mod secrets;
mod shop;
mod sources;
mod stack;
mod webhooks;

use std::sync::Arc;

use anyhow::Result;
use aws_config::SdkConfig;
use futures::future::{join, join_all};
use sika_engine::Engine;
use sika_settings::Settings;

use crate::{
    aws::{addresses, stack::Stack},
    dev::{Backend, DataDir},
    failure::{Findings, explain},
    project::Project,
    system::{
        deployment::Deployment,
        target::{self, Target},
    },
};

/// What one check found, and if that is bad, how to fix it.
enum Finding {
    Ok(String),
    /// Payments reach the shop, but something deserves a look.
    Warn(String, String),
    /// A payment would not reach the shop, or that could not be checked.
    Fail(String, String),
}

fn ok(what: impl Into<String>) -> Finding {
    Finding::Ok(what.into())
}

fn warn(what: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding::Warn(what.into(), fix.into())
}

fn fail(what: impl Into<String>, fix: impl Into<String>) -> Finding {
    let what = what.into();
    // A check's own advice is for its usual causes, such as a wrong key. Any check can meet a full disk instead.
    let fix = if disk::is_cause_of(&what) { disk::MAKE_ROOM.into() } else { fix.into() };
    Finding::Fail(what, fix)
}

struct Report {
    failures: usize,
    /// What to do when a check cannot be made.
    fix_for_no_answer: &'static str,
}

impl Report {
    fn on_aws() -> Self {
        let fix = "check your connection, and that your AWS credentials have the stack's operator policy";
        Self { failures: 0, fix_for_no_answer: fix }
    }

    fn on_this_machine() -> Self {
        Self { failures: 0, fix_for_no_answer: "read what `sika dev` has printed, and restart it" }
    }

    fn add(&mut self, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            match finding {
                Finding::Ok(what) => say!("ok    {what}"),
                Finding::Warn(what, fix) => say!("warn  {what}\n      Fix: {fix}"),
                Finding::Fail(what, fix) => {
                    self.failures += 1;
                    say!("FAIL  {what}\n      Fix: {fix}");
                }
            }
        }
    }

    /// Adds the findings of a check of `subject`, or that it could not be made.
    fn add_checked(&mut self, subject: &str, checked: Result<Vec<Finding>>) {
        self.add(checked.unwrap_or_else(|error| {
            let what = format!("{subject} could not be checked: {}", explain(&error));
            vec![fail(what, self.fix_for_no_answer)]
        }));
    }
}

pub async fn run(project: &Project, args: target::Args) -> Result<()> {
    let mut report = if args.stack.is_some() { Report::on_aws() } else { Report::on_this_machine() };
    let data = project.data_dir(args.data.as_deref());
    if args.stack.is_none() && data.is_dir() {
        report.add(disk::check(&data));
    }
    let running = args.connect(project).await;
    let has_files = project.has_config() || (running.is_err() && args.stack.is_none());
    let local = has_files.then(|| check_files(&mut report, project, &args)).flatten();
    match running {
        Ok(target) => {
            let in_force = target.engine.settings();
            // Files of the other mode are for another ledger.
            if let Some(local) = local.as_ref().filter(|local| local.config.mode == in_force.config.mode) {
                report.add(fit::check_running(&target, local).await.map(|why| mistake(why, &args)));
            }
            let shared_keys = in_force.shared_keys().into_iter();
            report.add(shared_keys.map(|why| fail(why, format!("correct it, then {}", reload(&args)))));
            if local.is_some_and(|local| {
                local.config != in_force.config || local.variables() != in_force.variables()
            }) {
                let what = "the settings in force differ from the files here, and are the ones checked below";
                report.add([warn(what, reload(&args))]);
            }
            check_outside(&mut report, &target.engine).await;
            check_running(&mut report, &target).await;
            if args.stack.is_some() {
                check_stack(&mut report, &target).await;
            }
        }
        Err(error) => {
            let has_never_run = args.stack.is_none() && args.local_access(project)?.is_none();
            report.add([if has_never_run {
                warn(
                    "nothing has run here yet, so only the files, the providers and the shop are checked",
                    explain(&error),
                )
            } else {
                fail(
                    "Sika is not taking webhooks under these settings, or cannot be reached",
                    explain(&error),
                )
            }]);
            if let Some(settings) = local {
                if args.stack.is_none() && !has_never_run {
                    report.add(fit::check_stopped(&data, &settings).await.map(|why| mistake(why, &args)));
                }
                // Calls to a provider go through a budget, which needs a table to live in.
                let scratch = tempfile::tempdir()?;
                let ports = Backend::bare_ports(&DataDir::lock(scratch.path())?).await?;
                check_outside(&mut report, &Engine::new(ports, Arc::new(settings))).await;
            }
        }
    }
    if report.failures == 0 {
        say!("\nNo check failed.");
        return Ok(());
    }
    say!("\n{} check(s) failed. Until that is fixed, a payment may not reach your shop.", report.failures);
    Err(Findings.into())
}

fn reload(args: &target::Args) -> &'static str {
    if args.stack.is_some() { "run `sika deploy`" } else { "restart `sika dev`" }
}

/// Gives as much of the files' settings as is in order.
fn check_files(report: &mut Report, project: &Project, args: &target::Args) -> Option<Settings> {
    let (settings, problems) = match project.inspect() {
        Ok((settings, problems)) => (Some(settings), problems),
        Err(error) => (None, vec![explain(&error)]),
    };
    if problems.is_empty() {
        report.add([ok("the settings file and its secrets are valid")]);
    }
    report.add(problems.into_iter().map(|problem| mistake(problem, args)));
    settings
}

/// A problem in the files, for which the next start or deploy would refuse them.
fn mistake(problem: String, args: &target::Args) -> Finding {
    match args.stack {
        // A stack goes on with the settings that it has.
        Some(_) => warn(problem, "correct it before the next deploy"),
        None => fail(problem, format!("correct it, then {}", reload(args))),
    }
}

/// The checks that need only the settings.
async fn check_outside(report: &mut Report, engine: &Engine) {
    report.add(secrets::check(engine.settings()));
    let sources = engine.settings().sources.values();
    let (sources, shop) =
        join(join_all(sources.map(|source| sources::check(engine, source))), shop::check(engine)).await;
    report.add(sources.into_iter().flatten().chain(shop));
    report.add_checked("the webhook secrets", webhooks::check_secrets(engine).await);
}

/// The last step of a deploy: it calls the functions, and the URL.
pub async fn check_after_deploy(sdk: &SdkConfig, deployment: &Deployment, settings: &Settings) -> Result<()> {
    let mut report = Report::on_aws();
    report.add(functions::check(sdk, &deployment.resources.stack, settings).await);
    report.add([match functions::check_gateway(sdk, deployment).await {
        // A domain can be pointed at the stack only after the deploy that adds it.
        Finding::Fail(what, fix) if !deployment.resources.url.contains(".execute-api.") => warn(what, fix),
        finding => finding,
    }]);
    if report.failures == 0 {
        return Ok(());
    }
    say!("\nThe stack was deployed, but it does not work. Fix that, or deploy what you had before.");
    Err(Findings.into())
}

async fn check_stack(report: &mut Report, target: &Target) {
    let (sdk, name, settings) = (&target.sdk, &target.deployment.resources.stack, target.engine.settings());
    if let Err(error) = addresses::check_reachable(settings, sdk) {
        report.add([fail(explain(&error), "correct it, then run `sika deploy`")]);
    }
    report.add(functions::check(sdk, name, settings).await);
    report.add([functions::check_gateway(sdk, &target.deployment).await]);
    report.add_checked("the triggers", stack::check_triggers(target).await);
    report.add_checked("the table", stack::check_table(target).await);
    report.add_checked("the alarms", alarms::check(sdk, name).await);
    let parameters = async {
        match Stack::read(sdk, name).await? {
            Some(found) => stack::check_parameters(target, &found.parameters).await,
            None => Ok(vec![warn(
                format!("CloudFormation has no stack named {name}, so its parameters are not checked"),
                "compare what you built with the template",
            )]),
        }
    };
    report.add_checked("the stack's parameters", parameters.await);
}

async fn check_running(report: &mut Report, target: &Target) {
    let settings = target.engine.settings();
    let origin = settings.config.origin(&target.deployment.resources.url);
    report.add(settings.sources.values().filter_map(|source| sources::check_callback_url(source, origin)));
    report.add(shop::check_queue_or_bus(target).await);
    report.add_checked("the webhook log", webhooks::check_log(target).await);
    report.add_checked("the callbacks", callbacks::check(&target.engine).await);
    report.add_checked("the queues", backlog::check_queues(target).await);
    report.add_checked("the payments", backlog::check_ledger(target).await);
}
