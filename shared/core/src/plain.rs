//! Libraries' error messages, in the words of the person who reads them.

use std::{error::Error, fmt::Display};

/// Why a value does not have the shape that is wanted, from serde's message for it.
pub fn shape_error(error: &impl Display) -> String {
    let message = error.to_string();
    let (found, expected) = message.rsplit_once(", expected ").unwrap_or((&message, ""));
    let choices = || expected.trim_start_matches("one of ").replace('`', "");
    if let Some(name) = found.strip_prefix("missing field ") {
        format!("{} is missing", name.trim_matches('`'))
    } else if let Some(word) = found.strip_prefix("unknown variant ") {
        format!("{} is not known; use {}", crate::text::quoted(word.trim_matches('`')), choices())
    } else if found.starts_with("unknown field ") {
        format!("there is no such setting; use {}", choices())
    } else if ["invalid type: ", "invalid value: ", "invalid length "]
        .iter()
        .any(|start| found.starts_with(start))
    {
        format!("must be {}", shape(expected))
    } else if found.starts_with("relative URL") {
        format!("must be {}", shape("URL"))
    } else {
        message
    }
}

fn shape(expected: &str) -> &str {
    match expected {
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number, with no sign and no quotes",
        "a boolean" => "true or false, with no quotes",
        "a sequence" => "a list in square brackets",
        _ if expected.contains("URL") => "an address in quotes that starts with https://",
        _ if expected == "a map" || expected.starts_with("struct ") => {
            "a table of settings, under a [heading]"
        }
        _ => "text in quotes",
    }
}

/// What the AWS SDK and the HTTP client call the layers that an error passes on its way up.
const LAYERS: [&str; 8] = [
    "dispatch failure",
    "service error",
    "other",
    "io error",
    "error sending request",
    "client error (Connect)",
    "tcp connect error",
    "dns error",
];

/// An error and its causes in one line, each said once.
pub fn with_causes(error: &dyn Error) -> String {
    let mut line = String::new();
    for cause in std::iter::successors(Some(error), |&error| error.source()) {
        let cause = without_number(&cause.to_string());
        let cause =
            cause.strip_prefix("unhandled error (").and_then(|code| code.strip_suffix(')')).unwrap_or(&cause);
        if !line.contains(cause.trim_end()) && !LAYERS.contains(&cause) {
            line += if line.is_empty() { "" } else { ": " };
            line += cause.trim_end();
        }
    }
    line
}

/// `message` without the operating system's number for the error.
pub fn without_number(message: &str) -> String {
    match message.split_once(" (os error ").and_then(|(before, rest)| Some((before, rest.split_once(')')?.1)))
    {
        Some((before, after)) => format!("{before}{after}"),
        None => message.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, thiserror::Error)]
    #[error("reading a file: {0}")]
    struct Outer(#[from] std::io::Error);

    #[test]
    fn a_cause_is_said_once_and_without_its_number() {
        let error = Outer(std::io::Error::other("No such file (os error 2)"));
        assert_eq!(with_causes(&error), "reading a file: No such file");
    }

    #[test]
    fn a_wrong_word_is_answered_with_the_right_ones() {
        assert_eq!(
            crate::text::variant::<crate::Mode>("prod").unwrap_err(),
            "\"prod\" is not known; use test or live"
        );
    }
}
