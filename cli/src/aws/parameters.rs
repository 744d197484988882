//! The template's parameters: those that the user gives, and those that follow from the rest.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};

/// Values by their parameters' names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parameters(pub BTreeMap<String, String>);

/// Those that `sika deploy` works out, and what decides each.
const WORKED_OUT: [(&str, &str); 8] = [
    ("Architecture", "--architecture"),
    ("DestinationArn", "the [destination] of the settings"),
    ("ExistingTable", "--table"),
    ("ExistingTableName", "--table"),
    ("ApiRateCap", "the account's limit of concurrent executions"),
    ("PayPage", "the [checkout] of the settings"),
    ("PayRateCap", "the account's limit of concurrent executions"),
    ("FirstDeploy", "whether the stack exists"),
];

impl Parameters {
    /// The parameters of Sika's own `template`, with their defaults. SAM passes over any other name in silence.
    pub fn defaults(template: &str) -> Self {
        let lines = template.lines().skip_while(|line| *line != "Parameters:").skip(1);
        let (mut defaults, mut name) = (Self::default(), "");
        for line in lines.take_while(|line| !line.starts_with(char::is_alphabetic)) {
            if let Some(value) = line.strip_prefix("    Default: ") {
                defaults.set(name, value.trim_matches('"'));
            } else if let Some(found) = line.strip_prefix("  ").and_then(|rest| rest.strip_suffix(':'))
                && found.chars().all(char::is_alphanumeric)
            {
                name = found;
                defaults.set(name, "");
            }
        }
        defaults
    }

    /// Empty if it is not set.
    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn number(&self, name: &str) -> u32 {
        self.get(name).parse().unwrap_or(0)
    }

    pub fn has_pay_page(&self) -> bool {
        self.get("PayPage") == "true"
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.0.insert(name.to_owned(), value.to_string());
    }

    /// These, with each value that `newer` has for one of them.
    pub fn with(&self, newer: &Self) -> Self {
        let pairs =
            self.0.iter().map(|(name, value)| (name.clone(), newer.0.get(name).unwrap_or(value).clone()));
        Self(pairs.collect())
    }

    /// What the user gave, checked against the template's parameters, which are `known`.
    pub fn given(pairs: &[(String, String)], alarm_email: Option<&str>, known: &Self) -> Result<Self> {
        let mut given = Self(pairs.iter().cloned().collect());
        if let Some(address) = alarm_email {
            ensure!(address.contains('@'), "--alarm-email: {address} is not an e-mail address");
            given.set("AlarmEmail", address);
        }
        for (name, value) in &given.0 {
            if let Some((_, decider)) = WORKED_OUT.iter().find(|(worked_out, _)| worked_out == name) {
                bail!("--parameter {name}: leave it out; it follows from {decider}");
            }
            if !known.0.contains_key(name) {
                let is_free = |name: &&str| WORKED_OUT.iter().all(|(worked_out, _)| worked_out != name);
                let names: Vec<&str> = known.0.keys().map(String::as_str).filter(is_free).collect();
                bail!("--parameter {name}: the template has no such parameter; use {}", names.join(", "));
            }
            // SAM would read these as the start of another parameter.
            let is_plain = !value.contains(|c: char| c.is_whitespace() || "\"'\\=".contains(c));
            ensure!(is_plain, "{name}: no spaces, quotes or =");
        }
        // Either takes the place of the other.
        match (given.get("AlarmEmail"), given.get("AlarmTopicArn")) {
            ("", "") => {}
            ("", _) => given.set("AlarmEmail", ""),
            (_, "") => given.set("AlarmTopicArn", ""),
            _ => bail!(
                "give --alarm-email or AlarmTopicArn, not both; subscribe the address to your own topic"
            ),
        }
        Ok(given)
    }

    /// Refuses a stack that would have these values and could not work.
    pub fn check(&self) -> Result<()> {
        let has = |name| !self.get(name).is_empty();
        ensure!(
            has("AlarmEmail") || has("AlarmTopicArn"),
            "a stack needs --alarm-email ADDRESS or --parameter AlarmTopicArn=ARN, \
             or nobody would be told when payments are stuck"
        );
        ensure!(
            has("SubnetIds") == has("SecurityGroupIds"),
            "SubnetIds and SecurityGroupIds need each other"
        );
        ensure!(!has("DomainName") || has("CertificateArn"), "DomainName needs CertificateArn");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn known() -> Parameters {
        Parameters::defaults(include_str!("../../../infra/template.yaml"))
    }

    fn given(pairs: &[(&str, &str)], alarm_email: Option<&str>) -> Result<Parameters> {
        let pairs: Vec<_> = pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Parameters::given(&pairs, alarm_email, &known())
    }

    #[test]
    fn the_template_s_parameters_and_their_defaults_are_read() {
        let known = known();
        assert_eq!((known.number("ApiRateLimit"), known.get("Dashboard")), (50, "false"));
        assert!(WORKED_OUT.iter().all(|(name, _)| known.0.contains_key(*name)));
        assert!(known.0.contains_key("AlarmEmail") && !known.0.contains_key("DomainNeedsCertificate"));
    }

    #[test]
    fn an_address_and_a_topic_replace_each_other() {
        let topic = given(&[("AlarmTopicArn", "arn:aws:sns:r:1:ops")], None).unwrap();
        let address = given(&[], Some("me@example.com")).unwrap();
        assert_eq!(known().with(&topic).with(&address), known().with(&address));
        assert_eq!(known().with(&address).with(&topic), known().with(&topic));
        assert!(known().with(&topic).check().is_ok() && known().check().is_err());
    }

    #[test]
    fn a_bad_parameter_is_named() {
        for (name, value, cause) in [
            ("Dashbord", "true", "no such parameter; use AlarmEmail"),
            ("Architecture", "arm64", "follows from --architecture"),
            ("DomainName", "a b", "DomainName: no spaces"),
            ("AlarmTopicArn", "arn:aws:sns:r:1:ops", "not both"),
        ] {
            let error = given(&[(name, value)], Some("me@example.com")).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
