//! `sika deploy --dry-run`: what would change. Secrets appear only by their names.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use aws_config::SdkConfig;
use serde_json::{Value, json};
use sika_settings::{Role, Saved, Settings};
use url::{Position, Url};

use super::{
    artifacts::{Artifacts, released_zip},
    code::{Function, read_zip},
    plan::Plan,
    survey::{Origin, Survey},
};

type Values = BTreeMap<String, String>;

pub async fn everything(
    sdk: &SdkConfig,
    name: &str,
    new: &Settings,
    survey: &Survey,
    plan: &Plan,
) -> Result<()> {
    match (&survey.stack, &survey.wreck) {
        (Some(_), _) if survey.is_upgrade() => {
            say!("The stack {name} would be upgraded to this version. Its queues would wait meanwhile.");
        }
        (Some(_), _) => say!("The stack {name} would be brought up to date with the template."),
        (None, Some(_)) => {
            say!("The stack {name} failed to be created. It would be deleted, and created again.")
        }
        (None, None) => say!("The stack {name} would be created."),
    }
    let mut parameters = changes(&plan.before.0, &plan.after.0, Some);
    // What this one brings about is listed under the table.
    parameters.retain(|line| !line.contains(" FirstDeploy"));
    section("Parameters", &parameters);
    section("Code", &code(sdk, name, new, survey, plan).await?);
    section("Table", &table(survey));
    settings(survey.saved.as_ref(), new);
    say!("\nThis was a dry run, so nothing has changed.");
    Ok(())
}

fn section(title: &str, lines: &[String]) {
    say!("\n{title}:{}", if lines.is_empty() { " no change" } else { "" });
    for line in lines {
        say!("  {line}");
    }
}

async fn code(
    sdk: &SdkConfig,
    stack: &str,
    settings: &Settings,
    survey: &Survey,
    plan: &Plan,
) -> Result<Vec<String>> {
    let release = match &plan.artifacts {
        Artifacts::Release(release) => release,
        Artifacts::Checkout(folder) => {
            return Ok(vec![format!("built from {}, and replaced where it differs", folder.display())]);
        }
    };
    let mut lines = Vec::new();
    let had_page = plan.before.has_pay_page();
    if had_page && !plan.after.has_pay_page() {
        lines.push(format!("remove {}", Function::new(sdk, stack, Role::Checkout).name));
    }
    for &role in settings.functions() {
        let function = Function::new(sdk, stack, role);
        let zip = read_zip(&released_zip(release, plan.after.get("Architecture"), role))?;
        if survey.stack.is_none() || (role == Role::Checkout && !had_page) {
            lines.push(format!("add {}", function.name));
        } else if !function.runs(&zip).await? {
            lines.push(format!("replace {}", function.name));
        }
    }
    Ok(lines)
}

fn table(survey: &Survey) -> Vec<String> {
    let first = match survey.origin {
        Origin::New => Some(format!("create {}", survey.table.name)),
        Origin::TakenOver => Some(format!("take over {}", survey.table.name)),
        Origin::InUse => None,
    };
    first.into_iter().chain(survey.lacks.iter().map(|lack| format!("add {lack}"))).collect()
}

pub fn settings(saved: Option<&Saved>, new: &Settings) {
    let (old_config, old_secrets) =
        saved.map(|saved| (flat(&json!(saved.config)), saved.secrets.0.clone())).unwrap_or_default();
    section("Settings", &changes(&old_config, &flat(&json!(new.config)), without_path));
    section("Secrets", &changes(&old_secrets, &new.variables().0, |_| None));
}

/// A line for each difference, with as much of the values as is `shown`.
fn changes(old: &Values, new: &Values, shown: fn(String) -> Option<String>) -> Vec<String> {
    let get = |values: &Values, name: &str| values.get(name).filter(|value| !value.is_empty()).cloned();
    let names: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let line = |name: &String| match (get(old, name), get(new, name)) {
        (None, Some(new)) => {
            Some(shown(new).map_or(format!("add {name}"), |new| format!("add {name} = {new}")))
        }
        (Some(_), None) => Some(format!("remove {name}")),
        (Some(old), Some(new)) if old != new => Some(match shown(old).zip(shown(new)) {
            Some((old, new)) if old != new => format!("change {name} from {old} to {new}"),
            _ => format!("change {name}"),
        }),
        _ => None,
    };
    names.into_iter().filter_map(line).collect()
}

/// Some shops keep a token in their URL.
fn without_path(value: String) -> Option<String> {
    Some(match Url::parse(&value) {
        Ok(url) if url.has_host() && &url[Position::BeforePath..] != "/" => {
            format!("{}/...", &url[..Position::BeforePath])
        }
        _ => value,
    })
}

/// Each setting by its dotted name.
fn flat(value: &Value) -> Values {
    match value {
        Value::Null => Values::new(),
        Value::String(text) => Values::from([(String::new(), text.clone())]),
        Value::Object(fields) => {
            let inside = fields.iter().flat_map(|(name, field)| {
                flat(field).into_iter().map(move |(rest, value)| {
                    (if rest.is_empty() { name.clone() } else { format!("{name}.{rest}") }, value)
                })
            });
            inside.collect()
        }
        other => Values::from([(String::new(), other.to_string())]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_are_named_and_a_url_s_path_is_not_shown() {
        let old = json!({ "days": 400, "gone": true, "shop": { "url": "https://shop.test/hook?token=one" } });
        let new = json!({ "days": 30, "zone": "UTC", "shop": { "url": "https://shop.test/hook?token=two" } });
        assert_eq!(
            changes(&flat(&old), &flat(&new), without_path),
            ["change days from 400 to 30", "remove gone", "change shop.url", "add zone = UTC"]
        );
        assert_eq!(changes(&Values::new(), &flat(&new), |_| None), ["add days", "add shop.url", "add zone"]);
    }
}
