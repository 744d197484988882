//! Calling a provider: what every module needs, and the ways a call can go wrong.

use async_trait::async_trait;
use base64::{Engine, engine::general_purpose::STANDARD};
use sika_core::{
    Secret, SourceName, Timestamp, TransactionId,
    json::{Object, Unreadable},
    text,
    wire::{Request, Response},
};

use crate::account::{Account, Credential};

/// Why a call gave no answer. None of these says anything about the payment.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    /// The call budget, or the provider's `Retry-After`, allows no call before this time.
    #[error("the call budget has no room before {until}")]
    Busy {
        /// That time.
        until: Timestamp,
        /// Whether the provider may have carried the request out, as it may behind a 503.
        may_have_acted: bool,
    },
    /// The request never left: no connection was made, or something that it needs could not be had.
    #[error("{0}")]
    NotSent(String),
    /// The credentials were refused. Only the operator can fix that.
    #[error("{0}")]
    Refused(String),
    /// A 404 that is not in the provider's own form, and so says nothing of any payment.
    #[error("the provider's address answered 404, but not as its API does; check sources.{0}.base_url")]
    WrongAddress(SourceName),
    /// A time-out, a connection that broke or an error status.
    #[error("{0}")]
    Unavailable(String),
    /// An answer of more than this many bytes. Asking for fewer rows may bring one that fits.
    #[error("the provider's answer is too large: it is over {} KiB", .0 / 1024)]
    TooLarge(usize),
    /// An answer that is not what the provider documents.
    #[error("the provider's answer is unreadable: {0}")]
    Unreadable(#[from] Unreadable),
    /// The provider cannot be asked about this one payment, for this reason.
    #[error("{0}")]
    CannotAsk(&'static str),
    /// The provider has no such call.
    #[error("this provider has no such call")]
    Unsupported,
}

impl CallError {
    /// The error for a call that was not carried out, and must wait `until` then.
    pub fn busy(until: Timestamp) -> Self {
        Self::Busy { until, may_have_acted: false }
    }

    /// Whether the provider may have carried out the request that ended in this way.
    pub fn may_have_acted(&self) -> bool {
        match self {
            Self::Busy { may_have_acted, .. } => *may_have_acted,
            Self::Unavailable(_) | Self::TooLarge(_) | Self::Unreadable(_) => true,
            Self::NotSent(_)
            | Self::Refused(_)
            | Self::WrongAddress(_)
            | Self::CannotAsk(_)
            | Self::Unsupported => false,
        }
    }

    /// The error of a call that had to come first, as that of the request which therefore never left.
    pub fn before_sending(self) -> Self {
        if self.may_have_acted() { Self::NotSent(self.to_string()) } else { self }
    }
}

/// Does the I/O for a provider module, within the source's call budget.
#[async_trait]
pub trait Caller: Send + Sync {
    /// The time, for signing requests.
    fn now(&self) -> Timestamp;

    /// Sends a request. Every status but 429 comes back as a response.
    async fn send(&self, request: Request) -> Result<Response, CallError>;

    /// The OAuth token that `request` fetches, from a cache unless that holds the `rejected` one.
    async fn token(&self, request: Request, rejected: Option<&Secret>) -> Result<Secret, CallError>;

    /// Holds back every function's calls, after an answer that means 429 under another status. It gives their end.
    async fn hold_off(&self) -> Timestamp;
}

/// One source's API.
pub struct Api<'a> {
    /// Whose.
    pub account: &'a Account,
    /// The way out.
    pub caller: &'a dyn Caller,
}

impl Api<'_> {
    /// A GET of the path made of `segments`. Each is encoded, so an id cannot change the path's shape.
    pub(crate) fn get(&self, segments: &[&str]) -> Request {
        let mut url = self.account.base_url.clone().expect("a provider with an API has an address");
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        Request::get(url).header("accept", "application/json")
    }

    pub(crate) fn credential(&self, credential: Credential) -> &str {
        self.account.credential(credential).map_or("", Secret::expose)
    }

    /// The `Authorization` value for the API user and key.
    pub(crate) fn basic(&self) -> String {
        let pair =
            format!("{}:{}", self.credential(Credential::ApiUser), self.credential(Credential::ApiKey));
        format!("Basic {}", STANDARD.encode(pair))
    }

    /// Sends `request` with the API key as its bearer token.
    pub(crate) async fn send_with_key(&self, request: Request) -> Result<Response, CallError> {
        let bearer = format!("Bearer {}", self.credential(Credential::ApiKey));
        self.caller.send(request.header("authorization", bearer)).await
    }

    /// Sends `request` with the OAuth token that `token_request` fetches, and once more with a newer one if the
    /// answer `is_rejection` of the token.
    pub(crate) async fn send_with_token(
        &self,
        request: Request,
        token_request: Request,
        is_rejection: fn(&Response) -> bool,
    ) -> Result<Response, CallError> {
        let response = self.try_with_token(request, token_request, is_rejection).await?;
        if is_rejection(&response) {
            let refused = self.refused(&response);
            return Err(CallError::Refused(format!(
                "{refused}, which do get a token, so their app may lack this API"
            )));
        }
        Ok(response)
    }

    /// The same, but a rejection of the newer token too comes back as a response. The credentials did get that token.
    pub(crate) async fn try_with_token(
        &self,
        request: Request,
        token_request: Request,
        is_rejection: fn(&Response) -> bool,
    ) -> Result<Response, CallError> {
        let mut rejected = None;
        loop {
            let token = self.caller.token(token_request.clone(), rejected.as_ref()).await?;
            let bearer = format!("Bearer {}", token.expose());
            let response = self.caller.send(request.clone().header("authorization", bearer)).await?;
            if !is_rejection(&response) || rejected.is_some() {
                return Ok(response);
            }
            rejected = Some(token);
        }
    }

    /// The JSON of a 2xx answer; any other status is an error.
    pub fn body<'r>(&self, response: &'r Response) -> Result<Object<'r>, CallError> {
        match response.status {
            200..300 if response.is_web_page() => Err(CallError::Unavailable(self.page_in_the_way(response))),
            200..300 => Ok(Object::parse(&response.body)?),
            401 | 403 => Err(self.refused(response)),
            404 => Err(CallError::WrongAddress(self.account.name.clone())),
            status => Err(CallError::Unavailable(format!("the provider answered {status}"))),
        }
    }

    /// Like [`Self::body`], but `None` for a 400 or 404 whose JSON `says_unknown` in the provider's own words.
    pub(crate) fn record<'r>(
        &self,
        response: &'r Response,
        says_unknown: impl FnOnce(&Object<'_>) -> bool,
    ) -> Result<Option<Object<'r>>, CallError> {
        if matches!(response.status, 400 | 404) && says_unknown(&error_body(response)) {
            return Ok(None);
        }
        self.body(response).map(Some)
    }

    /// The error for credentials that were refused, naming their variables.
    pub(crate) fn refused(&self, response: &Response) -> CallError {
        if response.status == 403 && response.is_web_page() {
            return CallError::Refused(self.page_in_the_way(response));
        }
        let names: Vec<String> =
            self.account.needs.iter().map(|credential| self.account.variable(credential.suffix())).collect();
        let status = response.status;
        CallError::Refused(format!(
            "the provider refused the credentials ({status}); check {}",
            names.join(", ")
        ))
    }

    /// A web page says nothing of the credentials: the call never reached the API.
    fn page_in_the_way(&self, response: &Response) -> String {
        let title =
            response.page_title().map(|title| format!(" ({})", text::quoted(&title))).unwrap_or_default();
        format!(
            "a firewall or a proxy answered {} with a web page{title}, in place of the provider's API; \
             check sources.{}.base_url, and that the provider lets this IP address in",
            response.status, self.account.name
        )
    }

    /// The error for a token call that was answered as `response` is, if that refuses the API user and key.
    pub fn refused_login(&self, response: &Response) -> Option<CallError> {
        // MTN says so with a 500.
        if error_body(response).word("error") == "login_failed" {
            let [user, key] =
                [Credential::ApiUser, Credential::ApiKey].map(|own| self.account.variable(own.suffix()));
            return Some(CallError::Refused(format!(
                "the provider refused the API user and key; check {user} and {key}"
            )));
        }
        // OAuth's answer to an unknown client can be 400 as well as 401.
        (response.status == 400).then(|| self.refused(response))
    }

    /// Refuses an answer from the other mode: a key for a sandbox must never approve a live order.
    pub(crate) fn check_mode(&self, flag: &str) -> Result<(), CallError> {
        if !self.account.mode.contradicts(flag) {
            return Ok(());
        }
        let (key, mode) = (self.account.variable(Credential::ApiKey.suffix()), self.account.mode);
        Err(CallError::Refused(format!("{key} is not a {mode} key, but mode is \"{mode}\"")))
    }
}

/// The provider's own spelling of the id that was `asked` about. It refuses an answer about another payment.
pub(crate) fn own_id(
    answer: &Object<'_>,
    field: &str,
    asked: &TransactionId,
) -> Result<TransactionId, Unreadable> {
    match answer.text(field) {
        None => Ok(asked.clone()),
        Some(id) if id.to_lowercase() == asked.as_str().to_lowercase() => answer.need_id(field),
        Some(_) => Err(answer.fault(field, "names another payment")),
    }
}

/// A UUID as the ledger keeps it, in lower case.
pub(crate) fn uuid_id(text: &str) -> Option<TransactionId> {
    text.trim().parse::<uuid::fmt::Hyphenated>().ok()?.to_string().parse().ok()
}

/// The usual way to reject a token.
pub(crate) fn is_unauthorised(response: &Response) -> bool {
    response.status == 401
}

/// The JSON of an error answer, or nothing.
pub(crate) fn error_body(response: &Response) -> Object<'_> {
    Object::parse(&response.body).unwrap_or_default()
}
