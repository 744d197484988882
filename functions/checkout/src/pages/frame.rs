//! The document around every page. It needs no second request: its style and its script are in it.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};
use sika_core::Mode;

use super::Pages;
use crate::request::View;

pub(crate) const STYLE: &str = include_str!("page.css");
pub(crate) const SCRIPT: &str = include_str!("page.js");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// It stays as it is.
    Still,
    /// It can be posted. It never loads itself again, which would lose what is being typed.
    Form,
    /// It follows an attempt. Where no script runs, it loads itself again after so many seconds.
    Following(u8),
}

/// A page that is ready to be sent.
pub(crate) struct Page<'a> {
    pages: Pages<'a>,
    kind: Kind,
    title: String,
    /// What a chat app shows under a link to it.
    preview: Option<String>,
    content: Markup,
}

impl<'a> Page<'a> {
    pub(super) fn new(pages: Pages<'a>, kind: Kind, title: &str, content: Markup) -> Self {
        Self { pages, kind, title: format!("{title} · {}", pages.shop), preview: None, content }
    }

    pub(super) fn with_preview(self, preview: Option<String>) -> Self {
        Self { preview, ..self }
    }

    pub fn has_form(&self) -> bool {
        self.kind == Kind::Form
    }

    /// A few bytes that change when it does. Its script asks for these, and not for the page.
    pub fn state(&self) -> String {
        URL_SAFE_NO_PAD.encode(&Sha256::digest(&self.content.0)[..9])
    }

    pub fn into_html(self) -> String {
        let Pages { shop, mode, language, words } = self.pages;
        let state = matches!(self.kind, Kind::Following(_)).then(|| self.state());
        let document = html! {
            (DOCTYPE)
            html lang=(language) {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) }
                    meta property="og:title" content=(self.title);
                    @if let Some(preview) = &self.preview { meta property="og:description" content=(preview); }
                    link rel="icon" href="data:,";
                    @if let Kind::Following(seconds) = self.kind {
                        noscript { meta http-equiv="refresh" content={ (seconds) "; url=" (View::Wait.address()) }; }
                    }
                    style { (PreEscaped(STYLE)) }
                }
                body data-state=[state] {
                    header {
                        @if mode == Mode::Test { p.test { (words.test_mode) } }
                        p.shop dir="auto" { (shop) }
                    }
                    main { (self.content) }
                    script { (PreEscaped(SCRIPT)) }
                }
            }
        };
        document.into_string()
    }
}
