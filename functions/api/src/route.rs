//! Which call a request is.

use http::{Method, Request};
use percent_encoding::percent_decode_str;
use sika_core::{
    reply::{self, Reply},
    text,
};
use strum::VariantArray;

use crate::{
    access::Access, order_actions::OrderAction, payment_actions::PaymentAction, request::Parameters, retrieve,
};

/// What a caller asks for.
pub(crate) enum Call {
    Retrieve(String),
    List,
    Register,
    RecordRefund,
    OnPayment(String, PaymentAction),
    RetrieveOrder(String),
    ListOrders,
    RegisterOrder,
    OnOrder(String, OrderAction),
    Start,
    RetrieveAttempt(String),
    ListAttempts,
    ListConcerns,
}

impl Call {
    /// Which call `request` is, or the answer to a request that is none.
    pub fn of<B>(request: &Request<B>) -> Result<Self, Box<Reply>> {
        let (method, whole) = (request.method(), request.uri().path());
        let path = whole.trim_end_matches('/');
        if let Some(rest) = path.strip_prefix("/v1/transactions/") {
            return Self::about_one(method, rest, Self::Retrieve, Self::OnPayment);
        }
        if let Some(rest) = path.strip_prefix("/v1/orders/") {
            return Self::about_one(method, rest, Self::RetrieveOrder, Self::OnOrder);
        }
        if let Some(id) = path.strip_prefix("/v1/attempts/") {
            return match *method {
                Method::GET => Ok(Self::RetrieveAttempt(id.to_owned())),
                _ => Err(reply::wrong_method("GET").into()),
            };
        }
        // `/v1/transactions/$ID` with nothing in `$ID` must not list everyone's payments.
        let lacks_id =
            path != whole && Parameters::parse(request.uri().query(), &retrieve::PARAMETERS).is_ok();
        match (path, method) {
            ("/v1/transactions", &Method::GET) if lacks_id => Ok(Self::Retrieve(String::new())),
            ("/v1/transactions", &Method::GET) => Ok(Self::List),
            ("/v1/transactions", &Method::POST) => Ok(Self::Register),
            ("/v1/orders", &Method::GET) if lacks_id => Ok(Self::RetrieveOrder(String::new())),
            ("/v1/orders", &Method::GET) => Ok(Self::ListOrders),
            ("/v1/orders", &Method::POST) => Ok(Self::RegisterOrder),
            ("/v1/attempts", &Method::GET) => Ok(Self::ListAttempts),
            ("/v1/attempts", &Method::POST) => Ok(Self::Start),
            ("/v1/transactions" | "/v1/orders" | "/v1/attempts", _) => {
                Err(reply::wrong_method("GET, POST").into())
            }
            ("/v1/refunds", &Method::POST) => Ok(Self::RecordRefund),
            ("/v1/refunds", _) => Err(reply::wrong_method("POST").into()),
            ("/v1/concerns", &Method::GET) => Ok(Self::ListConcerns),
            ("/v1/concerns", _) => Err(reply::wrong_method("GET").into()),
            _ => Err(reply::no_such_path().into()),
        }
    }

    /// A name can hold a slash. So a GET takes all of `rest` for the name, and only a POST ends in an action.
    fn about_one<A: VariantArray + std::fmt::Display + Copy>(
        method: &Method,
        rest: &str,
        read: fn(String) -> Self,
        act: fn(String, A) -> Self,
    ) -> Result<Self, Box<Reply>> {
        let decoded = |name| percent_decode_str(name).decode_utf8_lossy().into_owned();
        let action = rest.rsplit_once('/').and_then(|(name, word)| Some((name, text::variant(word).ok()?)));
        match (method, action) {
            (&Method::GET, _) => Ok(read(decoded(rest))),
            (&Method::POST, Some((name, action))) => Ok(act(decoded(name), action)),
            (_, Some(_)) => Err(reply::wrong_method("GET, POST").into()),
            (_, None) => Err(reply::wrong_method("GET").into()),
        }
    }

    /// The least key that may make it.
    pub fn needs(&self) -> Access {
        match self {
            Self::Retrieve(_)
            | Self::List
            | Self::RetrieveOrder(_)
            | Self::ListOrders
            | Self::RetrieveAttempt(_)
            | Self::ListAttempts
            | Self::ListConcerns => Access::Read,
            Self::Register | Self::RecordRefund | Self::RegisterOrder | Self::Start => Access::Write,
            Self::OnPayment(..) => Access::Operator,
            Self::OnOrder(_, action) => action.needs(),
        }
    }
}
