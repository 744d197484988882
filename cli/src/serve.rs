//! What Sika's local servers share.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use axum::{Router, serve::ListenerExt};
use tokio::net::TcpListener;

/// A port on 127.0.0.1, and no other address.
pub struct Port {
    listener: TcpListener,
    pub number: u16,
}

impl Port {
    /// Takes the port `number`, or any free one for 0.
    pub async fn bind(number: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, number))
            .await
            .with_context(|| format!("cannot listen on 127.0.0.1:{number}; is it in use?"))?;
        Ok(Self { number: listener.local_addr()?.port(), listener })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.number)
    }

    /// Serves `router` until the program ends.
    pub fn serve(self, router: Router) {
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        tokio::spawn(async { axum::serve(listener, router).await });
    }
}

/// Waits for Ctrl-C, or on Unix for SIGTERM.
pub async fn until_stopped() -> Result<()> {
    #[cfg(unix)]
    {
        let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
        tokio::select! {
            result = tokio::signal::ctrl_c() => Ok(result?),
            _ = terminate.recv() => Ok(()),
        }
    }
    #[cfg(not(unix))]
    Ok(tokio::signal::ctrl_c().await?)
}
