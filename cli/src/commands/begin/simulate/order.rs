//! What a test or `sika send` tells a simulated provider to do.

use serde::{Deserialize, Serialize};
use sika_aws::now;
use sika_simulator::{Account, Callback, DisputeState, Fault, Sale, Step};

/// What is posted to `{base_url}/_simulator`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Make this happen to this sale. The answer is the webhooks that tell of it.
    Play(Box<Sale>, Step),
    /// Decide this sale's open dispute. If it has none, one for this many minor units opens first.
    Decide(Box<Sale>, i64, DisputeEnd),
    /// Misbehave from now on, or stop.
    Fault(Option<Fault>),
}

/// How a dispute ends for the shop.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DisputeEnd {
    Won,
    Lost,
}

impl Order {
    /// Does it, and gives the webhooks that tell of it.
    pub fn carry_out(self, account: &mut Account) -> Vec<Callback> {
        match self {
            Self::Play(sale, step) => play(account, *sale, step),
            Self::Decide(sale, claim, end) => decide(account, *sale, claim, end),
            Self::Fault(fault) => {
                account.standing_fault = fault;
                Vec::new()
            }
        }
    }
}

fn decide(account: &mut Account, sale: Sale, claim: i64, end: DisputeEnd) -> Vec<Callback> {
    let disputes = account.sale(&sale.id).map_or(&[][..], |sale| &sale.disputes);
    let open = disputes.iter().position(|dispute| dispute.state == DisputeState::Open);
    let place = open.unwrap_or(disputes.len());
    if open.is_none() {
        play(account, sale.clone(), Step::OpenDispute(claim));
    }
    match end {
        DisputeEnd::Won => play(account, sale, Step::WinDispute(place)),
        DisputeEnd::Lost => play(account, sale, Step::LoseDispute(place)),
    }
}

/// Makes `step` happen to a sale, which is first opened, and collected if only then can `step` happen.
pub fn play(account: &mut Account, sale: Sale, step: Step) -> Vec<Callback> {
    let id = sale.id.clone();
    account.open(sale);
    let is_collected = account.sale(&id).is_some_and(|sale| sale.settled_at.is_some());
    if !is_collected && step.follows_collection() {
        account.step(&id, Step::Approve, now());
    }
    account.step(&id, step, now())
}
