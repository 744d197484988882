//! The login of a shop behind HTTP basic authentication.

use base64::{Engine, engine::general_purpose::STANDARD};
use sika_core::Secret;

/// `user:password`.
#[derive(Clone, Debug)]
pub struct Login(Secret);

impl Login {
    /// `None` unless `secret` has that form.
    pub(crate) fn new(secret: Secret) -> Option<Self> {
        let text = secret.expose();
        (text.contains(':') && text != ":" && !text.contains(char::is_control)).then_some(Self(secret))
    }

    /// The value of the `Authorization` header.
    pub fn header(&self) -> String {
        format!("Basic {}", self.encoded())
    }

    /// `text` without the login, in either of the forms in which a server can repeat it.
    pub fn hide_in(&self, text: &str) -> String {
        // Some services take a key as the user, with no password.
        let private = match self.0.expose().split_once(':').unwrap_or_default() {
            (user, "") => user,
            (_, password) => password,
        };
        text.replace(self.encoded().trim_end_matches('='), "***").replace(private, "***")
    }

    fn encoded(&self) -> String {
        STANDARD.encode(self.0.expose())
    }
}
