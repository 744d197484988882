//! What a person asks of the ledger, through a command, the console or the API.

pub mod attention;
pub mod books;
pub mod concerns;
pub mod forget;
mod leads;
pub mod reconcile;
mod recorder;
pub mod rehearsal;
pub mod search;
pub mod webhook_log;

pub use forget::Eraser;
pub use leads::Leads;
pub use reconcile::Reconciler;
pub use recorder::Recorder;
pub use search::Search;
pub use webhook_log::WebhookLog;
