//! What a test or `sika send` tells a simulated provider to do.

use serde::{Deserialize, Serialize};
use sika_aws::now;
use sika_core::Timestamp;
use sika_simulator::{Account, Callback, Choice, DisputeState, Fault, Refusal, Sale, Step};

use super::payers::Payers;

/// What is posted to `{base_url}/_simulator`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Make this happen to this sale. The answer is the webhooks that tell of it.
    Play(Box<Sale>, Step),
    /// Decide this sale's open dispute. If it has none, one for this many minor units opens first.
    Decide(Box<Sale>, i64, DisputeEnd),
    /// Carry out this order about a sale, but with the payment made at the sale's `created_at`.
    Backdate(Box<Order>),
    /// Misbehave from now on, or stop.
    Fault(Option<Fault>),
    /// Misbehave in the next call only. Several wait their turn.
    NextFault(Fault),
    /// Turn down the next request to start a payment, or do not after all.
    Refuse(Option<Refusal>),
    /// Have payers answer like this from now on, and answer what still waits.
    Payer(Option<Choice>),
    /// If true, let the prompts and pages that still wait run out.
    Expire(bool),
    /// Send the webhooks of started payments from now on, or lose them.
    Callbacks(bool),
}

/// How a dispute ends for the shop.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DisputeEnd {
    Won,
    Lost,
}

impl Order {
    /// The sale that it is about.
    pub fn sale(&self) -> Option<&Sale> {
        match self {
            Self::Play(sale, _) | Self::Decide(sale, ..) => Some(sale),
            Self::Backdate(order) => order.sale(),
            _ => None,
        }
    }

    /// Does it. An order about a sale gives the webhooks that tell of it.
    pub fn carry_out(self, account: &mut Account, payers: &mut Payers) -> Option<Vec<Callback>> {
        match self {
            Self::Play(sale, step) => return Some(play(account, *sale, step)),
            Self::Decide(sale, claim, end) => return Some(decide(account, *sale, claim, end)),
            Self::Backdate(order) => {
                let sale = order.sale()?;
                account.open(sale.clone());
                match *order {
                    Self::Play(_, step) if !step.follows_collection() => {
                        return Some(account.step(&sale.id, step, sale.created_at));
                    }
                    // A refund or a dispute still happens now.
                    _ => collect(account, &sale.id, sale.created_at),
                }
                return order.carry_out(account, payers);
            }
            Self::Fault(fault) => account.standing_fault = fault,
            Self::NextFault(fault) => account.next_faults.push_back(fault),
            Self::Refuse(refusal) => account.next_refusal = refusal,
            Self::Payer(choice) => payers.tell(choice),
            Self::Expire(true) => payers.let_run_out(account, now()),
            Self::Expire(false) => {}
            Self::Callbacks(sends) => payers.send_callbacks(account, sends, now()),
        }
        None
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
    if step.follows_collection() {
        collect(account, &id, now());
    }
    account.step(&id, step, now())
}

/// Collects a sale, unless that has happened.
fn collect(account: &mut Account, id: &str, at: Timestamp) {
    if account.sale(id).is_some_and(|sale| sale.settled_at.is_none()) {
        account.step(id, Step::Approve, at);
    }
}
