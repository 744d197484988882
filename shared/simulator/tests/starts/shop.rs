//! A shop that calls one simulated account.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use sika_core::{Mode, Secret, Timestamp, wire::Request};
use sika_providers::{Credential, Source};
use sika_simulator::{Account, Callback, Choice, Format};

pub struct Shop {
    pub account: Account,
    pub now: Timestamp,
}

impl Shop {
    /// An account of the format with this source name. Each of its credentials is `key`.
    pub fn at(name: &str) -> Self {
        Self::with_settings(name, &json!({}))
    }

    pub fn with_settings(name: &str, more: &Value) -> Self {
        let format = Format::all().find(|format| format.source_name == name).unwrap();
        let mut config = (format.source_settings)();
        config.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        config["provider"] = format.provider.into();
        config["base_url"] = "https://provider.test/base".into();
        let (kind, config) =
            (sika_providers::named(format.provider).unwrap(), serde_json::from_value(config).unwrap());
        let mode = if more["environment"] == "dev" { Mode::Test } else { Mode::Live };
        let mut source = Source::new(&name.parse().unwrap(), kind, &config, mode).unwrap();
        let credentials = Credential::ALL.into_iter().filter(|kind| *kind != Credential::ApiSigningSecret);
        source.account.credentials = credentials.map(|kind| (kind, Secret::new("key").unwrap())).collect();
        Self { account: Account::new(source), now: "2026-10-05T09:00:00Z".parse().unwrap() }
    }

    /// A GET with the headers that every call to this provider needs.
    pub fn request(&mut self, path: &str) -> Request {
        let to = |path: &str| Request::get(format!("https://provider.test/base{path}").parse().unwrap());
        let basic = |request: Request| {
            request.header("authorization", format!("Basic {}", STANDARD.encode("key:key")))
        };
        let grant = [("grant_type", "client_credentials"), ("client_id", "key"), ("client_secret", "key")];
        let (token_request, request) = match self.account.format.provider {
            "mtn-momo" => {
                let subscribed = |path| to(path).header("ocp-apim-subscription-key", "key");
                let token =
                    basic(subscribed("/collection/token/")).header("content-length", "0").post(Vec::new());
                (token, subscribed(path).header("x-target-environment", "mtnghana"))
            }
            "airtel-money" => (
                to("/auth/oauth2/token").post_json(&Value::from_iter(grant)),
                to(path).header("x-country", "UG").header("x-currency", "UGX"),
            ),
            "mpesa" => (basic(to("/oauth/v1/generate?grant_type=client_credentials")), to(path)),
            "flutterwave-v4" => (to("/token").post_form(&grant), to(path)),
            "orange-money" => (basic(to("/oauth/v3/token")).post_form(&grant[..1]), to(path)),
            "hubtel" => return basic(to(path)),
            _ => return to(path).header("authorization", "Bearer key"),
        };
        let token = self.send(&token_request).1;
        request.header("authorization", format!("Bearer {}", token["access_token"].as_str().unwrap()))
    }

    /// The status and the body, which is a string if it is not JSON.
    pub fn send(&mut self, request: &Request) -> (u16, Value) {
        let answer = self.account.answer(request, self.now).unwrap();
        let text = String::from_utf8(answer.body).unwrap();
        (answer.status, serde_json::from_str(&text).unwrap_or(text.into()))
    }

    pub fn get(&mut self, path: &str) -> (u16, Value) {
        let request = self.request(path);
        self.send(&request)
    }

    pub fn post(&mut self, path: &str, body: &Value) -> (u16, Value) {
        let request = self.request(path).post_json(body);
        self.send(&request)
    }

    /// The payer answers the first start.
    pub fn choose(&mut self, choice: Choice) -> Vec<Callback> {
        self.account.choose(0, choice, self.now)
    }
}

pub fn body(callback: &Callback) -> Value {
    serde_json::from_slice(&callback.body).unwrap()
}

/// An answer as one line, in which a test looks for a code.
pub fn line((status, body): (u16, Value)) -> String {
    format!("{status} {body}")
}
