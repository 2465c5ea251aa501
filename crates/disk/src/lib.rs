//! netfold's searches past the memory: states on disk, checkpoints and lossy storage.

mod checkpoint;
pub mod codec;
pub mod file;
mod fingerprint;
mod journal;
mod ledger;
mod levels;
mod lossy;
mod packing;
mod plan;
mod scratch;
mod search;
mod sorted;
mod worker;

pub use checkpoint::Checkpoint;
pub use file::FileError;
pub use fingerprint::Fingerprint;
pub use lossy::Lossy;
pub use packing::{History, Packing, Recorder};
pub use plan::Plan;
pub use scratch::Scratch;
pub use search::{Search, Surveyed};

const POISONED: &str = "another thread of this search panicked";

/// Runs `work` on each item, side by side, and gives the results or the first limit.
fn side_by_side<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T, netfold_model::Limit> + Sync,
) -> Result<Vec<T>, netfold_model::Limit> {
    let (mut items, work) = (items.into_iter(), &work);
    std::thread::scope(|scope| {
        let own = items.next();
        // The items share their work out, so a thread that the system refuses is done without.
        let spawn = |item| std::thread::Builder::new().spawn_scoped(scope, move || work(item)).ok();
        let others: Vec<_> = items.map_while(spawn).collect();
        let joined = others
            .into_iter()
            .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        own.map(work).into_iter().chain(joined).collect()
    })
}
