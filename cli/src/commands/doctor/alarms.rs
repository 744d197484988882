//! Whether an alarm would reach anybody, and which have gone off.

use anyhow::Result;
use aws_config::SdkConfig;
use aws_sdk_cloudwatch::types::{MetricAlarm, StateValue};
use aws_sdk_sns::types::Subscription;

use super::{Finding, fail, ok, warn};
use crate::{aws::alarms, failure::explain};

pub(super) async fn check(sdk: &SdkConfig, stack: &str) -> Result<Vec<Finding>> {
    let found = alarms::read(sdk, stack).await?;
    let mut findings = Vec::new();
    for name in alarms::names(stack) {
        findings.extend(judge(&name, found.iter().find(|alarm| alarm.alarm_name() == Some(&name))));
    }
    if findings.is_empty() {
        findings.push(ok("no alarm has gone off"));
    }
    if let Some(topic) = alarms::topic(&found) {
        findings.push(match alarms::subscriptions(sdk, topic).await {
            Ok(subscriptions) => judge_readers(topic, &subscriptions),
            // A platform team's topic may be closed to others.
            Err(error) => warn(explain(&error), "ask the topic's owner whether it reaches a person"),
        });
    }
    Ok(findings)
}

fn judge(name: &str, alarm: Option<&MetricAlarm>) -> Option<Finding> {
    let Some(alarm) = alarm else {
        return Some(fail(format!("the alarm {name} does not exist"), "create it again from the template"));
    };
    if alarm.actions_enabled == Some(false) || alarm.alarm_actions().is_empty() {
        let fix = "run `sika deploy`, or update the stack with FirstDeploy=false";
        return Some(fail(format!("the alarm {name} notifies nobody"), fix));
    }
    (alarm.state_value == Some(StateValue::Alarm))
        .then(|| warn(format!("the alarm {name} has gone off"), "follow its entry in docs/runbook.md"))
}

fn judge_readers(topic: &str, subscriptions: &[Subscription]) -> Finding {
    let confirmed = subscriptions.iter().filter(|subscription| alarms::is_confirmed(subscription)).count();
    if confirmed > 0 {
        return ok(format!("the alarms reach {confirmed} subscriber(s)"));
    }
    fail(
        format!("the alarms reach nobody: {topic} has no confirmed subscriber"),
        "follow the link in AWS's e-mail; it lasts 48 hours, and `sika deploy` sends a new one",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subscription_counts_only_once_it_is_confirmed() {
        let judge =
            |arn: &str| judge_readers("topic", &[Subscription::builder().subscription_arn(arn).build()]);
        assert!(matches!(judge("arn:aws:sns:eu-west-1:111122223333:alarms:1"), Finding::Ok(_)));
        assert!(matches!(judge("PendingConfirmation"), Finding::Fail(..)));
        assert!(matches!(judge("Deleted"), Finding::Fail(..)));
    }
}
