//! The page that follows an attempt.

use maud::{Markup, html};
use sika_engine::checkout::{Bill, Stage};

use super::{Kind, Page, Pages};
use crate::{request::View, words::fill};

pub(super) fn page<'a>(pages: Pages<'a>, bill: &Bill) -> Page<'a> {
    let words = pages.words;
    let (heading, advice) = what_to_do(pages, bill);
    let can_try_again = bill.ways.is_some() && (bill.stage.is_prompt() || bill.stage.is_page());
    let content = html! {
        (pages.summary(bill))
        section.card {
            h1 { (heading) }
            (advice)
            @if bill.is_followed {
                p.wait role="status" { (words.updates) }
            } @else {
                a.button href=(View::Wait.address()) { (words.look_again) }
            }
            @if can_try_again && bill.is_held {
                p.quiet { (words.soon_again) }
            } @else if can_try_again {
                a.button.second href=(View::Again.address()) { (words.again) }
            }
        }
    };
    let kind = match bill.stage {
        _ if !bill.is_followed => Kind::Still,
        Stage::Counting => Kind::Following(1),
        _ => Kind::Following(2),
    };
    Page::new(pages, kind, &heading, content)
}

fn what_to_do(pages: Pages<'_>, bill: &Bill) -> (String, Markup) {
    let words = pages.words;
    let plain = |heading: &str, advice: &str| (heading.to_owned(), html! { p { (advice) } });
    match &bill.stage {
        Stage::Prompted(amount) => {
            let steps = [&fill(words.step_arrives, pages.money(*amount)), words.step_pin, words.step_return];
            (words.check_phone.to_owned(), html! { ol { @for step in steps { li { (step) } } } })
        }
        Stage::Unanswered(source) => match bill.way_at(source.as_str()) {
            Some(way) => plain(&fill(words.no_answer, pages.name_of(way, bill)), words.no_answer_advice),
            None => plain(words.under_way, words.no_answer_advice),
        },
        Stage::OnPage(url) => (
            words.not_confirmed.to_owned(),
            html! { p { (words.do_not_pay_again) } a.button href=(url) { (words.go_on) } },
        ),
        Stage::PageElsewhere => plain(words.under_way, words.do_not_pay_again),
        Stage::Starting => plain(words.starting, words.please_wait),
        Stage::Counting => plain(words.counting, words.do_not_pay_again),
        Stage::PromptElsewhere | Stage::Idle | Stage::Failed(..) | Stage::Counted => {
            plain(words.under_way, words.approve_if_yours)
        }
    }
}
