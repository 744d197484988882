//! All that the page says, in each of its languages.

mod english;
mod french;

use sika_core::attempt::Cause;
use sika_settings::Language;

/// The words of one language. A `{}` stands for a value, which [`fill`] puts in.
pub(crate) struct Words {
    pub test_mode: &'static str,
    pub amount: &'static str,
    pub still_due: &'static str,
    pub total: &'static str,
    pub paid_so_far: &'static str,
    pub pay_by: &'static str,
    pub how_to_pay: &'static str,
    pub any_wallet: &'static str,
    pub card: &'static str,
    pub card_or_wallet: &'static str,
    pub by_prompt: &'static str,
    pub by_page: &'static str,
    pub rounded: &'static str,
    pub phone: &'static str,
    pub phone_hint: &'static str,
    pub phone_hint_abroad: &'static str,
    pub network: &'static str,
    pub network_by_number: &'static str,
    pub email: &'static str,
    pub email_hint: &'static str,
    pub pay: &'static str,
    pub please_wait: &'static str,
    pub no_way_chosen: &'static str,
    pub no_phone: &'static str,
    pub wrong_phone: &'static str,
    pub wrong_network: &'static str,
    pub no_email: &'static str,
    pub wrong_email: &'static str,
    pub nothing_sent: &'static str,
    pub order_too_often: &'static str,
    pub phone_too_often: &'static str,
    pub not_paid: &'static str,
    pub is_down: &'static str,
    pub page_is_open: &'static str,
    pub go_on: &'static str,
    pub may_be_paid_twice: &'static str,
    pub in_question: &'static str,
    pub starting: &'static str,
    pub check_phone: &'static str,
    pub step_arrives: &'static str,
    pub step_pin: &'static str,
    pub step_return: &'static str,
    pub no_answer: &'static str,
    pub no_answer_advice: &'static str,
    pub under_way: &'static str,
    pub approve_if_yours: &'static str,
    pub not_confirmed: &'static str,
    pub do_not_pay_again: &'static str,
    pub counting: &'static str,
    pub updates: &'static str,
    pub look_again: &'static str,
    pub soon_again: &'static str,
    pub again: &'static str,
    pub paid: &'static str,
    pub amount_paid: &'static str,
    pub paid_on: &'static str,
    pub paid_to: &'static str,
    pub overpaid: &'static str,
    pub back_to_shop: &'static str,
    pub refunded: &'static str,
    pub refunded_advice: &'static str,
    pub cancelled: &'static str,
    pub expired: &'static str,
    pub closed_advice: &'static str,
    pub closed_with_money: &'static str,
    pub no_way: &'static str,
    pub no_way_advice: &'static str,
    pub not_found: &'static str,
    pub not_found_advice: &'static str,
    pub unavailable: &'static str,
    pub unavailable_advice: &'static str,
    pub months: [&'static str; 12],
    /// What a payer can do about a failure.
    pub advice: fn(Cause) -> &'static str,
}

impl Words {
    pub fn of(language: Language) -> &'static Self {
        match language {
            Language::English => &english::WORDS,
            Language::French => &french::WORDS,
        }
    }
}

pub(crate) fn fill(words: &str, value: impl ToString) -> String {
    words.replacen("{}", &value.to_string(), 1)
}
