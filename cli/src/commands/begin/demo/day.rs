//! What the demo's customers and providers do.

use std::{
    collections::BTreeMap,
    sync::Mutex,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures::future::{try_join, try_join_all};
use serde_json::{Value, json};
use sika_core::{
    Secret,
    attempt::{Attempt, AttemptStatus},
    money::{Currency, Money},
    time::SECOND,
};
use sika_providers::Source;
use sika_settings::Settings;
use sika_simulator::{
    Callback, Choice, Sale, Start, Step, Weather, default_currency, registration, sample_id,
};
use tokio::time::sleep;

use super::{GIVE_UP_AFTER, shop::Shop};
use crate::commands::begin::{
    send,
    simulate::{Simulator, play},
};

pub const ORDERS: u64 = 40;
/// The orders whose money goes back. The first is paid through Web Rabbit, and the others through Stripe.
const CORRECTED: u64 = 0;
const REFUNDED: u64 = 2;
const DISPUTED: u64 = 7;
/// The orders that get a second payment, through another provider.
const PAID_IN_TWO_PARTS: [u64; 3] = [5, 15, 26];
const PAID_TWICE: u64 = 11;
/// The order that is paid without Sika's asking, and that the shop registers only afterwards.
const REGISTERED_LATE: u64 = 9;
const WEATHER: Weather = Weather {
    drop_percent: 0,
    repeat_percent: 75,
    max_repeats: 5,
    delay_percent: 50,
    max_delay: Duration::from_secs(3),
};

/// What was sent to Sika, counted as it happens.
#[derive(Default)]
pub struct Tally {
    pub attempts: usize,
    pub requests: usize,
    /// The order of each sale, by its id. A provider knows only the name that Sika gave it.
    pub orders: BTreeMap<String, String>,
    pub webhooks: usize,
    pub posts: usize,
    pub acknowledged: usize,
    pub lost: usize,
    pub paid_in_two_parts: usize,
    pub paid_twice: usize,
    pub registered_late: usize,
    pub failed_attempts: usize,
    pub corrections: usize,
    pub refunds: usize,
    pub disputes: usize,
    pub forgeries: usize,
    pub forgeries_refused: usize,
    pub slowest: Duration,
}

pub struct Day<'a> {
    pub settings: &'a Settings,
    pub simulator: &'a Simulator,
    pub shop: &'a Shop,
    pub url: &'a str,
    pub client: reqwest::Client,
    pub tally: Mutex<Tally>,
}

pub fn reference_of(number: u64) -> String {
    format!("order-{}", 1001 + number)
}

/// The number of an order's second payment. It goes through Web Rabbit if the first went through MTN, else through MTN.
fn second_payment(number: u64) -> u64 {
    (ORDERS + number) * 5 + u64::from(number.is_multiple_of(5))
}

impl Day<'_> {
    fn count(&self, change: impl FnOnce(&mut Tally)) {
        change(&mut self.tally.lock().unwrap_or_else(std::sync::PoisonError::into_inner));
    }

    /// One customer's checkout, from the order to the last webhook.
    pub async fn order(&self, number: u64) -> Result<()> {
        sleep(Duration::from_millis(number * 100)).await;
        let (reference, source) = (reference_of(number), self.source_of(number)?);
        let price = Money {
            minor: fastrand::Rng::with_seed(number).i64(5..200) * 100,
            currency: default_currency(source),
        };
        let order =
            json!({ "reference": reference, "amount_minor": price.minor, "currency": price.currency });
        let part = |percent: i64| Money { minor: price.minor * percent / 100, ..price };

        if number == REGISTERED_LATE {
            self.count(|tally| tally.registered_late += 1);
            self.pay_directly(number, &reference, price).await?;
            return self.call("/v1/orders", order).await;
        }
        self.call("/v1/orders", order).await?;
        if PAID_IN_TWO_PARTS.contains(&number) {
            self.count(|tally| tally.paid_in_two_parts += 1);
            self.pay(number, self.start(number, &reference, part(80)).await?).await?;
            self.pay(second_payment(number), self.start(second_payment(number), &reference, part(20)).await?)
                .await
        } else if number == PAID_TWICE {
            self.count(|tally| tally.paid_twice += 1);
            let attempt = self.start(number, &reference, price).await?;
            try_join(self.pay(number, attempt), self.pay_directly(second_payment(number), &reference, price))
                .await
                .map(drop)
        } else {
            self.pay(number, self.start(number, &reference, price).await?).await
        }
    }

    fn source_of(&self, number: u64) -> Result<&Source> {
        Ok(self.settings.source(["rabbit", "momo", "stripe", "wave", "daraja"][number as usize % 5])?)
    }

    /// The shop asks for the payment `number`, and sends its request twice, as after a double click.
    async fn start(&self, number: u64, reference: &str, money: Money) -> Result<Attempt> {
        let source = self.source_of(number)?;
        let body = json!({
            "reference": reference,
            "source": source.name,
            "phone": if money.currency == Currency::KES { "0712 000 001" } else { "024 000 0001" },
            "return_url": format!("{}/thanks", self.url),
            "amount_minor": money.minor,
        });
        let (first, copy) =
            try_join(self.ask_for_attempt(number, &body), self.ask_for_attempt(number, &body)).await?;
        ensure!(
            first.id == copy.id && first.status == AttemptStatus::Waiting,
            "the attempt for {reference} is {}: {}",
            first.status,
            first.detail.as_deref().unwrap_or_default()
        );
        self.count(|tally| (tally.attempts, tally.requests) = (tally.attempts + 1, tally.requests + 2));
        Ok(first)
    }

    /// It asks again while an earlier attempt holds the order, or Sika cannot yet tell what the provider did.
    async fn ask_for_attempt(&self, number: u64, body: &Value) -> Result<Attempt> {
        let began = Instant::now();
        loop {
            let answer = self.request("/v1/attempts", body)?.header("idempotency-key", number).send().await?;
            let has_time = began.elapsed() < GIVE_UP_AFTER;
            if answer.status().is_success() {
                let attempt: Attempt = serde_json::from_slice(&answer.bytes().await?)?;
                if attempt.status != AttemptStatus::Unknown || !has_time {
                    return Ok(attempt);
                }
            } else {
                let is_held = answer.headers().contains_key("retry-after");
                ensure!(is_held && has_time, "POST /v1/attempts gave {} for {body}", answer.status());
            }
            sleep(SECOND / 4).await;
        }
    }

    /// The customer answers `attempt`, which is the payment `number`. It ends with the last webhook about that.
    async fn pay(&self, number: u64, attempt: Attempt) -> Result<()> {
        let (source, reference) = (self.source_of(number)?, attempt.reference.as_str());
        let mut callbacks = Vec::new();
        if number % 15 == 3 {
            // The webhook of this failure will come after that of the success, or with it.
            self.count(|tally| tally.failed_attempts += 1);
            callbacks = self.choose(&attempt, Choice::HasNoMoney)?.1;
        }
        sleep(SECOND / 2).await;
        let (sale, of_success) = self.choose(&attempt, Choice::Pays)?;
        callbacks.extend(of_success);
        self.count(|tally| _ = tally.orders.insert(sale.id.clone(), reference.to_owned()));
        if number % 7 == 6 {
            self.count(|tally| tally.lost += callbacks.len());
            return Ok(());
        }
        let (money, mut random) = (sale.money, fastrand::Rng::with_seed(number));
        self.announce(source, &callbacks, &mut random).await?;

        if [CORRECTED, REFUNDED, DISPUTED].contains(&number) {
            self.wait_until_shipped(reference).await?;
        }
        let later = match number {
            CORRECTED => {
                // Web Rabbit finds that this one was never collected, and sends no webhook to say so.
                self.happen(source, &sale, Step::Correct);
                self.count(|tally| tally.corrections += 1);
                Vec::new()
            }
            REFUNDED => {
                self.count(|tally| tally.refunds += 1);
                vec![Step::Refund(money.minor / 5)]
            }
            DISPUTED => {
                self.count(|tally| tally.disputes += 1);
                vec![Step::OpenDispute(money.minor / 2), Step::LoseDispute(0)]
            }
            _ => Vec::new(),
        };
        for step in later {
            self.announce(source, &self.happen(source, &sale, step), &mut random).await?;
        }
        Ok(())
    }

    /// The customer answers the prompt or the page of `attempt`. It gives the sale, and the webhooks about that.
    fn choose(&self, attempt: &Attempt, choice: Choice) -> Result<(Sale, Vec<Callback>)> {
        let mut accounts = self.simulator.accounts();
        let account = accounts
            .iter_mut()
            .find(|account| account.source.name == attempt.source)
            .context("no such account")?;
        let is_it = |start: &Start| match &start.page {
            Some(page) => attempt.action.url.as_deref() == Some(page.as_str()),
            None => attempt.transaction_id.as_ref().is_some_and(|id| id.as_str() == start.id),
        };
        let place =
            account.starts().iter().position(is_it).context("the provider has not asked the customer")?;
        let callbacks = account.choose(place, choice, sika_aws::now());
        let sale = account.starts()[place]
            .sales
            .last()
            .and_then(|id| account.sale(id))
            .context("no sale was made")?;
        Ok((sale.clone(), callbacks))
    }

    /// A payment that Sika has not started, and that the shop registers.
    async fn pay_directly(&self, number: u64, reference: &str, money: Money) -> Result<()> {
        let source = self.source_of(number)?;
        let sale = Sale::new(
            sample_id(source, 119_260_000_000 + number),
            Some(reference.to_owned()),
            money,
            sika_aws::now(),
        );
        self.count(|tally| _ = tally.orders.insert(sale.id.clone(), reference.to_owned()));
        let callbacks = self.happen(source, &sale, Step::Approve);
        let mut payment = registration(source, &sale.id, money);
        payment["reference"] = reference.into();
        self.call("/v1/transactions", payment).await?;
        self.announce(source, &callbacks, &mut fastrand::Rng::with_seed(number)).await
    }

    /// If money went back sooner, the order might rightly never ship.
    async fn wait_until_shipped(&self, reference: &str) -> Result<()> {
        let began = Instant::now();
        while !self.shop.books().shipped.contains(reference) {
            ensure!(began.elapsed() < GIVE_UP_AFTER, "{reference} did not ship");
            sleep(SECOND / 10).await;
        }
        Ok(())
    }

    /// Posts each webhook several times, some of them late.
    async fn announce(
        &self,
        source: &Source,
        callbacks: &[Callback],
        random: &mut fastrand::Rng,
    ) -> Result<()> {
        self.count(|tally| tally.webhooks += callbacks.len());
        let copies = callbacks
            .iter()
            .flat_map(|callback| WEATHER.copies(random).into_iter().map(move |delay| (callback, delay)));
        try_join_all(copies.map(|(callback, delay)| self.post(source, callback, delay))).await?;
        Ok(())
    }

    /// Somebody without the secret claims a payment.
    pub async fn forge(&self, name: &str) -> Result<()> {
        let mut source = self.settings.source(name)?.clone();
        source.webhook_secrets = Secret::list("a-guess");
        let money = Money { minor: 99_900, currency: default_currency(&source) };
        let sale = Sale::new(sample_id(&source, 666), Some("forged".into()), money, sika_aws::now());
        for callback in play(&mut sika_simulator::Account::new(source.clone()), sale, Step::Approve) {
            let (status, _) = send::post(&self.client, self.url, &source, &callback).await?;
            self.count(|tally| {
                tally.forgeries += 1;
                tally.forgeries_refused += usize::from(status == 401);
            });
        }
        Ok(())
    }

    fn happen(&self, source: &Source, sale: &Sale, step: Step) -> Vec<Callback> {
        let mut accounts = self.simulator.accounts();
        let account = accounts.iter_mut().find(|account| account.source.name == source.name);
        account.map(|account| play(account, sale.clone(), step)).unwrap_or_default()
    }

    /// What the shop tells Sika.
    async fn call(&self, path: &str, body: Value) -> Result<()> {
        let status = self.request(path, &body)?.send().await?.status();
        ensure!(status.is_success(), "POST {path} gave {status} for {body}");
        Ok(())
    }

    fn request(&self, path: &str, body: &Value) -> Result<reqwest::RequestBuilder> {
        let key = self.settings.write_keys.first().context("no write key")?.expose();
        Ok(self.client.post(format!("{}{path}", self.url)).bearer_auth(key).body(body.to_string()))
    }

    async fn post(&self, source: &Source, callback: &Callback, delay: Duration) -> Result<()> {
        sleep(delay).await;
        let began = Instant::now();
        let (status, _) = send::post(&self.client, self.url, source, callback).await?;
        self.count(|tally| {
            tally.posts += 1;
            tally.acknowledged += usize::from(status == 200);
            tally.slowest = tally.slowest.max(began.elapsed());
        });
        Ok(())
    }
}
