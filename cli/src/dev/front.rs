//! What the HTTP API does on AWS: route requests to ingest, the status API and the pay page.

use std::sync::Arc;

use axum::{
    Router,
    body::to_bytes,
    extract::{Request, State},
    http::StatusCode,
};
use sika_core::{
    pay_link,
    reply::{self, Reply},
};
use sika_engine::Engine;
use sika_ingest::Ingest;
use tokio::time::Instant;

use super::Backend;

/// Lambda's own limit. The functions refuse far less.
const MAX_EVENT_BYTES: usize = 6 * 1024 * 1024;

pub fn router(backend: &Backend, engine: Engine) -> Router {
    let resources = &backend.deployment.resources;
    let ingest = Ingest::new(&backend.sdk, resources.inbox.clone(), resources.stack.clone());
    Router::new().fallback(invoke).with_state(Arc::new((ingest, engine)))
}

/// A function on AWS runs to its end although its caller has gone, as a browser does at a double tap. So does this.
async fn invoke(State(functions): State<Arc<(Ingest, Engine)>>, request: Request) -> Reply {
    let answered = tokio::spawn(route(functions, request)).await;
    answered.unwrap_or_else(|_| {
        reply::error(StatusCode::INTERNAL_SERVER_ERROR, "unavailable", "the function failed")
    })
}

async fn route(functions: Arc<(Ingest, Engine)>, request: Request) -> Reply {
    let (ingest, engine) = &*functions;
    let (parts, body) = request.into_parts();
    let Ok(body) = to_bytes(body, MAX_EVENT_BYTES).await else {
        return reply::error(
            StatusCode::PAYLOAD_TOO_LARGE,
            "too_large",
            "the body is over 256 KiB, or was cut short",
        );
    };
    let request = Request::from_parts(parts, body);
    if request.uri().path().starts_with("/v1/") {
        sika_api::serve(engine, &request).await
    } else if request.uri().path().starts_with(pay_link::FOLDER) {
        sika_checkout::serve(engine, &request).await
    } else {
        ingest.handle(engine.settings(), &request, Instant::now()).await
    }
}
