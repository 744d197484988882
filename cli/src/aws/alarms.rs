//! A stack's alarms, and who gets them.

use anyhow::Result;
use aws_config::SdkConfig;
use aws_sdk_cloudwatch::types::MetricAlarm;
use aws_sdk_sns::types::Subscription;
use sika_aws::Error;

/// Each is named `<stack>-<name>`. A prefix would also find the alarms of a stack with a longer name.
const NAMES: [&str; 7] = [
    "inbox-dead-letters",
    "old-backlog",
    "deliveries-failing",
    "provider-trouble",
    "missing-tick",
    "refused-signatures",
    "server-errors",
];

pub fn names(stack: &str) -> Vec<String> {
    NAMES.map(|name| format!("{stack}-{name}")).into()
}

/// Those of `stack`'s alarms that exist.
pub async fn read(sdk: &SdkConfig, stack: &str) -> Result<Vec<MetricAlarm>> {
    let call = aws_sdk_cloudwatch::Client::new(sdk).describe_alarms().set_alarm_names(Some(names(stack)));
    let output = call.send().await.map_err(|error| Error::during("reading the alarms", &error))?;
    Ok(output.metric_alarms.unwrap_or_default())
}

/// The topic that `alarms` go to.
pub fn topic(alarms: &[MetricAlarm]) -> Option<&str> {
    alarms.iter().flat_map(MetricAlarm::alarm_actions).map(String::as_str).find(|arn| arn.contains(":sns:"))
}

pub async fn subscriptions(sdk: &SdkConfig, topic: &str) -> Result<Vec<Subscription>> {
    let call = aws_sdk_sns::Client::new(sdk).list_subscriptions_by_topic().topic_arn(topic);
    let listed = call.into_paginator().items().send().try_collect().await;
    Ok(listed.map_err(|error| Error::during(&format!("reading who subscribes to {topic}"), &error))?)
}

/// In place of an ARN, SNS says `PendingConfirmation` or `Deleted`.
pub fn is_confirmed(subscription: &Subscription) -> bool {
    subscription.subscription_arn().is_some_and(|arn| arn.starts_with("arn:"))
}

/// Lets each of `stack`'s alarms notify. A first deploy starts with one silent.
pub async fn enable(sdk: &SdkConfig, stack: &str) -> Result<()> {
    let call =
        aws_sdk_cloudwatch::Client::new(sdk).enable_alarm_actions().set_alarm_names(Some(names(stack)));
    call.send().await.map_err(|error| Error::during("enabling the alarms", &error))?;
    Ok(())
}

/// Has AWS mail `address` a new link, unless it has followed one. SNS forgets a link after 48 hours, and
/// CloudFormation does not notice.
pub async fn invite(sdk: &SdkConfig, topic: &str, address: &str) -> Result<()> {
    let is_theirs =
        |found: &Subscription| found.endpoint().is_some_and(|to| to.eq_ignore_ascii_case(address));
    if !subscriptions(sdk, topic).await?.iter().any(|found| is_theirs(found) && is_confirmed(found)) {
        let call =
            aws_sdk_sns::Client::new(sdk).subscribe().topic_arn(topic).protocol("email").endpoint(address);
        call.send().await.map_err(|error| Error::during(&format!("subscribing {address}"), &error))?;
        say!("AWS has mailed {address} a link. No alarm reaches that address until the link is followed.");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_names_are_those_of_the_template() {
        let lines = include_str!("../../../infra/template.yaml").lines();
        let names = lines.filter_map(|line| line.trim().strip_prefix("AlarmName: !Sub ${AWS::StackName}-"));
        assert_eq!(names.collect::<Vec<_>>(), super::NAMES);
    }
}
