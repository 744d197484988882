//! Reading a visit: its token, its language, its cookie and its form.

use cookie::{Cookie, SameSite};
use http::{HeaderMap, Request, header};
use sika_core::{
    pay_link::{BACK, FOLDER},
    text,
};
use sika_engine::{
    checkout::{Browser, Checkout, Form},
    ports::Clock,
};
use sika_settings::Language;

const COOKIE: &str = "sika_pay";
const COOKIE_DIGITS: usize = 32;
/// As long as a provider's page stays open.
const COOKIE_LIFE: cookie::time::Duration = cookie::time::Duration::DAY;
const MAX_FORM_BYTES: usize = 8 * 1024;

/// What the query of an address asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View {
    /// The link as it was handed out.
    Plain,
    /// To wait for any attempt that is open.
    Wait,
    /// The form, although an attempt is open.
    Again,
    /// Only a word that changes when the waiting page does.
    State,
    /// A provider has sent the payer back.
    Back,
}

impl View {
    fn read(query: &str) -> Self {
        match query {
            _ if query.starts_with(BACK) => Self::Back,
            _ => [Self::Wait, Self::Again, Self::State]
                .into_iter()
                .find(|view| view.address()[1..] == *query)
                .unwrap_or(Self::Plain),
        }
    }

    /// Its address, from any other view of the same order.
    pub fn address(self) -> &'static str {
        match self {
            Self::Plain => "?",
            Self::Wait => "?wait",
            Self::Again => "?again",
            Self::State => "?state",
            Self::Back => "?back",
        }
    }
}

/// One request.
pub(crate) struct Visit {
    pub token: String,
    pub view: View,
    pub language: Language,
    pub browser: Browser,
    is_https: bool,
}

impl Visit {
    pub fn read<B>(request: &Request<B>, checkout: &Checkout<'_>, clock: &dyn Clock) -> Self {
        let (uri, headers) = (request.uri(), request.headers());
        // A link that ends a sentence is often taken with its full stop or its bracket.
        let token =
            uri.path().strip_prefix(FOLDER).unwrap_or_default().trim_end_matches(['.', ',', ')', '!', '/']);
        Self {
            token: token.to_owned(),
            view: View::read(uri.query().unwrap_or_default()),
            language: language(headers).unwrap_or(checkout.settings().language),
            browser: cookie_in(headers).map_or_else(|| Browser::New(clock.secret()), Browser::Known),
            is_https: headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https"),
        }
    }

    /// The address of `view` of the order that has `token`.
    pub fn address_of(&self, token: &str, view: View) -> String {
        if token == self.token { view.address().to_owned() } else { format!("./{token}{}", view.address()) }
    }

    /// The cookie to set, if the browser has none. With no path, it is sent only to the pay pages.
    pub fn cookie(&self) -> Option<String> {
        let Browser::New(value) = &self.browser else { return None };
        let cookie =
            Cookie::build((COOKIE, value)).http_only(true).same_site(SameSite::Lax).max_age(COOKIE_LIFE);
        Some(cookie.secure(self.is_https).to_string())
    }
}

/// The first of the page's languages that the browser asks for.
fn language(headers: &HeaderMap) -> Option<Language> {
    let wanted = accept_language::parse_with_quality(headers.get(header::ACCEPT_LANGUAGE)?.to_str().ok()?);
    let mut acceptable = wanted.iter().filter(|(_, quality)| *quality > 0.0);
    acceptable.find_map(|(tag, _)| text::variant(&tag.split('-').next()?.to_ascii_lowercase()).ok())
}

fn cookie_in(headers: &HeaderMap) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    let own =
        cookies.find(|cookie| cookie.name() == COOKIE && text::is_hex(cookie.value(), COOKIE_DIGITS))?;
    Some(own.value().to_owned())
}

/// The form in `body`, unless that is too large. Any other field, such as an amount or a return address, is passed over.
pub(crate) fn form(body: &[u8]) -> Option<Form> {
    let field = |name: &str| {
        let (_, typed) = url::form_urlencoded::parse(body).find(|(key, _)| key == name)?;
        Some(text::as_meant(&typed)).filter(|typed| !typed.is_empty())
    };
    (body.len() <= MAX_FORM_BYTES).then(|| Form {
        turn: field("turn"),
        source: field("source"),
        phone: field("phone"),
        network: field("network"),
        email: field("email"),
    })
}
