//! A thread for a technique.

use std::thread::Scope;

use netfold_model::Budget;

/// Formulas and diagrams recurse on the stack. Its untouched pages cost nothing.
const STACK: usize = 8 << 20;
const STACK_FOR_A_PLACE: usize = 4096;

/// Cancels the budget in a panic, so that the panic is not kept waiting by the other techniques.
struct Alarm(Budget);

impl Drop for Alarm {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.cancel();
        }
    }
}

/// Runs work on a net of so many places in a thread of its own. A thread that the system refuses is done without.
pub fn spawn<'scope>(
    scope: &'scope Scope<'scope, '_>,
    places: usize,
    budget: &Budget,
    work: impl FnOnce() + Send + 'scope,
) {
    let alarm = Alarm(budget.clone());
    let guarded = move || {
        let _alarm = alarm;
        work();
    };
    let thread = std::thread::Builder::new().stack_size(STACK + STACK_FOR_A_PLACE * places);
    thread.spawn_scoped(scope, guarded).ok();
}
