//! Taking a webhook's own secrets out of its text, and leaving every other byte as it came.

use std::ops::Range;

use crate::SourceName;

/// What stands in the place of a secret.
pub const MASK: &str = "***";

/// How the name of a field that holds a secret ends, in lower case.
const SECRET_NAMES: [&str; 12] = [
    "secret",
    "token",
    "password",
    "passkey",
    "api_key",
    "apikey",
    "secret_key",
    "secret_hash",
    "authorization_code",
    "authorizationcode",
    "access_code",
    "securitycredential",
];

/// `text` without the values of its secret fields, in JSON, a form or a URL, and without the token in `source`'s own URL.
pub fn secrets(text: &str, source: &SourceName) -> String {
    replace(text, places_of_secrets(text, source), |_| MASK)
}

fn places_of_secrets(text: &str, source: &SourceName) -> Vec<Range<usize>> {
    let lower = text.to_ascii_lowercase();
    let mut places = Vec::new();
    for name in SECRET_NAMES {
        places.extend(values_after_each(&lower, name, |end| value_after(&lower, end)));
    }
    for slash in ["/", "\\/", "%2f"] {
        let path = format!("webhooks{slash}{source}{slash}");
        places.extend(values_after_each(&lower, &path, |end| Some(bare_value(&lower, end))));
    }
    places
}

/// The value that `value_at` finds after each `marker` in `text`.
///
/// A marker inside the value before it is passed over. That value is masked whole, and searching its rest again for each
/// marker would take a time that grows with the square of its length.
fn values_after_each(
    text: &str,
    marker: &str,
    value_at: impl Fn(usize) -> Option<Range<usize>>,
) -> Vec<Range<usize>> {
    let mut values: Vec<Range<usize>> = Vec::new();
    for (at, _) in text.match_indices(marker) {
        let end = at + marker.len();
        if values.last().is_none_or(|value| end >= value.end) {
            values.extend(value_at(end));
        }
    }
    values
}

/// `text` with each of `spans`, which may overlap, replaced by what `with` gives for its start.
pub fn replace(text: &str, mut spans: Vec<Range<usize>>, with: impl Fn(usize) -> &'static str) -> String {
    spans.sort_by_key(|span| span.start);
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for span in spans.into_iter().filter(|span| !span.is_empty()) {
        if span.start >= copied {
            result += &text[copied..span.start];
            result += with(span.start);
        }
        copied = copied.max(span.end);
    }
    result + &text[copied..]
}

/// Where the value is, if a field's name ends at `end`.
fn value_after(text: &str, end: usize) -> Option<Range<usize>> {
    let rest = &text[end..];
    if let Some(sign) = ["=", "%3d", "]=", "%5d="].into_iter().find(|sign| rest.starts_with(sign)) {
        return Some(bare_value(text, end + sign.len()));
    }
    // JSON can stand inside a JSON string, where its quotes are escaped.
    let quote = ["\"", "\\\""].into_iter().find(|quote| rest.starts_with(quote))?;
    let value = rest[quote.len()..].trim_start().strip_prefix(':')?.trim_start().strip_prefix(quote)?;
    let is_end = |&at: &usize| (at - value[..at].trim_end_matches('\\').len()) % 2 == 0;
    let length = value.match_indices(quote).map(|(at, _)| at).find(is_end).unwrap_or(value.len());
    let start = text.len() - value.len();
    Some(start..start + length)
}

/// A value in a form or a URL, which has no quotes of its own.
fn bare_value(text: &str, start: usize) -> Range<usize> {
    let value =
        text[start..].split(|c: char| c.is_whitespace() || c == '&' || c == '"').next().unwrap_or_default();
    start..start + value.trim_end_matches('\\').len()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_secret_is_masked_wherever_a_provider_puts_it() {
        for (sent, kept) in [
            (r#"{"client_secret" : "pi_1_secret_x", "a":1.50}"#, r#"{"client_secret" : "***", "a":1.50}"#),
            (
                r#"{"authorization":{"authorization_code":"AUTH_\"é\\"}}"#,
                r#"{"authorization":{"authorization_code":"***"}}"#,
            ),
            (
                r#"{"url":"https://a.example/?x_client_secret=s&b=1"}"#,
                r#"{"url":"https://a.example/?x_client_secret=***&b=1"}"#,
            ),
            (r#"{"meta":"{\"PayToken\":\"t\",\"b\":1}"}"#, r#"{"meta":"{\"PayToken\":\"***\",\"b\":1}"}"#),
            ("id=7&card%5Btoken%5D=flw-t1&b=1", "id=7&card%5Btoken%5D=***&b=1"),
            (
                r#"{"back":"https:\/\/a.example\/webhooks\/momo\/t\/7"}"#,
                r#"{"back":"https:\/\/a.example\/webhooks\/momo\/***"}"#,
            ),
            (r#"{"notif_token":"cut sho"#, r#"{"notif_token":"***"#),
        ] {
            assert_eq!(super::secrets(sent, &"momo".parse().unwrap()), kept);
        }
    }

    #[test]
    fn a_repeated_name_does_not_make_the_rest_of_the_body_be_searched_again() {
        for (piece, kept) in [
            ("token=", "token=***"),
            ("secret%3D", "secret%3D***"),
            ("password]=", "password]=***"),
            ("webhooks/momo/", "webhooks/momo/***"),
        ] {
            let (body, source) = (piece.repeat(1000), "momo".parse().unwrap());
            let searched: usize =
                super::places_of_secrets(&body, &source).iter().map(|place| place.len()).sum();
            assert_eq!(searched, piece.len() * 999, "{piece}");
            assert_eq!(super::secrets(&body, &source), kept);
        }
    }

    #[test]
    fn nothing_else_is_touched() {
        let body =
            r#"{"client_secret":null,"tokenization_method":"apple_pay","note":"a token", "Ɛ":"İ secret"}"#;
        assert_eq!(super::secrets(body, &"momo".parse().unwrap()), body);
    }
}
