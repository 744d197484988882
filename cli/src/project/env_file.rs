//! Sika's lines of a `.env` file.
//!
//! The dotenv crates are not used because they expand `$` inside a secret, refuse `old, new`, and quote the
//! whole line, secret included, in their errors.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

/// The `SIKA_` variables in `text`. Other programs' lines are left alone, and the last of a name wins.
pub fn parse(text: &str) -> Result<BTreeMap<String, String>> {
    let mut variables = BTreeMap::new();
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut lines = text.split(['\n', '\r']).zip(1..).peekable();
    while let Some((line, number)) = lines.next() {
        // A secret pasted with its newline leaves the closing quote on the next line.
        let closing =
            lines.next_if(|(next, _)| matches!(next.trim(), "\"" | "'")).map_or("", |(quote, _)| quote);
        let line = format!("{line}{closing}");
        let line = line.trim().trim_start_matches("export ").trim_start();
        if !line.to_ascii_uppercase().starts_with("SIKA_") {
            continue;
        }
        let assignment = line.split_once('=').map(|(name, value)| (name.trim(), value));
        let Some((name, value)) =
            assignment.filter(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
        else {
            bail!("line {number} is not NAME=value");
        };
        let value = match value.trim().chars().next() {
            Some(quote @ ('"' | '\'')) => match value.trim()[1..].split_once(quote) {
                Some((inside, rest)) if rest.trim().is_empty() || rest.trim().starts_with('#') => {
                    if quote == '"' { inside.replace("\\n", "\n") } else { inside.to_owned() }
                }
                _ => bail!("line {number}: the quotes of {name} must go round its whole value, on one line"),
            },
            Some('“' | '”' | '‘' | '’') => {
                bail!("line {number}: {name} has curly quotes; use plain ones, or none")
            }
            _ => value.replace('\t', " ").split(" #").next().unwrap_or_default().to_owned(),
        };
        variables.insert(name.to_ascii_uppercase(), value.trim().to_owned());
    }
    Ok(variables)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_value_survives_the_ways_people_type_it() {
        for line in [
            "SIKA_A=p$ss#1=, b",
            "\u{feff}SIKA_A=p$ss#1=, b\r\n",
            "export SIKA_A = \"p$ss#1=, b\\n\"  # rotated",
            "OTHER=\"unclosed\n# SIKA_A=no\nSIKA_A=old\n  SIKA_A='p$ss#1=, b'\n",
            "SIKA_A=p$ss#1=, b\t# note",
            "SIKA_A=\"p$ss#1=, b\n\"\n",
        ] {
            assert_eq!(parse(line).unwrap()["SIKA_A"], "p$ss#1=, b", "{line}");
        }
        assert_eq!(parse("SIKA_A=   # paste it here").unwrap()["SIKA_A"], "");
    }

    #[test]
    fn an_error_names_the_line_and_never_the_secret() {
        for line in ["SIKA_A hunter2", "SIKA_A: hunter2==", "SIKA_A=\"hunter2", "SIKA_A=“hunter2”"] {
            let error = parse(&format!("\n{line}")).unwrap_err().to_string();
            assert!(error.starts_with("line 2") && !error.contains("hunter2"), "{error}");
        }
    }
}
