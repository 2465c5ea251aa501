//! The progress line, on terminals only.

use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressStyle};
use netfold::{Budget, Progress};

const TICK: Duration = Duration::from_millis(250);

/// Runs `work`, and shows the budget's progress while it lasts longer than a moment.
pub fn while_showing<T>(budget: &Budget, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let (running, ended) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is valid");
            let (line, mut before) = (ProgressBar::new_spinner().with_style(style), 0);
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let Progress { count, unit } = budget.progress();
                let rate =
                    count.saturating_sub(std::mem::replace(&mut before, count)) as f64 / TICK.as_secs_f64();
                let done = format!("{} {unit}, {} a second, ", HumanCount(count), HumanCount(rate as u64));
                let done = if unit.is_empty() { "" } else { &done };
                line.set_message(format!(
                    "{done}{}, {} s",
                    HumanBytes(budget.resident()),
                    budget.elapsed().as_secs()
                ));
                line.tick();
            }
            line.finish_and_clear();
        });
        let _running = running;
        work()
    })
}
