//! The CSV files of the sales page. They are those of `sika export`.

use axum::{body::Body, http::header, response::IntoResponse};
use futures::{SinkExt, StreamExt, channel::mpsc};
use sika_views::sheet::{self, Rows, Scope};

use super::chosen_days;
use crate::console::visit::{Answer, Visit};

type Pieces = mpsc::Sender<anyhow::Result<Vec<u8>>>;

pub async fn download(visit: Visit) -> Answer {
    let days = chosen_days(&visit, Default::default())?;
    let scope = Scope { window: visit.calendar().days(days.first, days.last), source: visit.source()? };
    let is_summary = visit.params.text("summary") == "yes";
    let name = format!(
        "sika-{}-{}-to-{}.csv",
        if is_summary { "summary" } else { "movements" },
        days.first,
        days.last
    );
    let (mut pieces, body) = mpsc::channel(1);
    tokio::spawn(async move {
        // An error breaks the download off, so that no file is short in silence.
        if let Err(error) = write(&visit, &scope, is_summary, &mut pieces).await {
            let _ = pieces.send(Err(error)).await;
        }
    });
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
    ];
    Ok((headers, Body::from_stream(body.boxed())).into_response())
}

async fn write(visit: &Visit, scope: &Scope, is_summary: bool, pieces: &mut Pieces) -> anyhow::Result<()> {
    let engine = visit.engine();
    if is_summary {
        pieces.send(Ok(sheet::summary(engine, scope).await?)).await?;
    } else {
        let mut rows = Rows::new(engine, visit.calendar(), scope);
        while let Some(piece) = rows.next().await? {
            pieces.send(Ok(piece)).await?;
        }
    }
    engine.store().unreadable().into_iter().next().map_or(Ok(()), |item| Err(anyhow::anyhow!(item)))
}
