//! Web and e-mail addresses that Sika is given.

use url::{Host, Url};

const MAX_URL_BYTES: usize = 2000;

/// Whether `url` points at this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Where a payer goes after paying, as the shop wrote it. A browser would drop or change a character that is refused here.
pub fn parse_return_url(text: &str) -> Result<String, String> {
    let is_safe = |url: Url| {
        let is_private = url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url));
        is_private && url.username().is_empty() && url.password().is_none()
    };
    let has_host = text.split_once(':').is_some_and(|(_, rest)| rest.starts_with("//"));
    if text.len() > MAX_URL_BYTES {
        Err(format!("over {MAX_URL_BYTES} bytes"))
    } else if text.contains(|c: char| c.is_whitespace() || c.is_control() || c == '\\') {
        Err("must hold no space, backslash or control character; percent-encode it".into())
    } else if has_host && Url::parse(text).is_ok_and(is_safe) {
        Ok(text.to_owned())
    } else {
        Err("must be an address that starts with https://, or with http:// on loopback, and holds no login"
            .into())
    }
}

/// An e-mail address, if `text` has the form of one.
pub fn parse_email(text: &str) -> Result<String, &'static str> {
    let is_host = |host: &str| {
        host.contains('.') && host.split('.').all(|label| !label.is_empty() && !label.contains('@'))
    };
    let has_form = text.split_once('@').is_some_and(|(name, host)| !name.is_empty() && is_host(host));
    let is_plain = text.len() <= 254 && !text.contains(|c: char| c.is_whitespace() || c.is_control());
    if has_form && is_plain { Ok(text.to_owned()) } else { Err("not an e-mail address") }
}
