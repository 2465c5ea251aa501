//! The progress line, on terminals only.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressStyle};
use netfold::{Budget, Progress};

const TICK: Duration = Duration::from_millis(250);

/// Runs `work`, and shows the budget's progress while it lasts longer than a moment.
pub fn while_showing<T>(budget: &Budget, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is valid");
    let (line, mut gauges) = (ProgressBar::new_spinner().with_style(style), BTreeMap::new());
    // Engines that race report in turn, each in its own unit.
    let show = |Progress { count, unit }| {
        let now = budget.elapsed();
        gauges.entry(unit).or_insert_with(Gauge::default).read(count, now);
        let done = gauges.iter().filter(|(unit, _)| !unit.is_empty()).map(|(unit, gauge)| {
            format!("{} {unit} ({}/s), ", HumanCount(gauge.count), HumanCount(gauge.rate))
        });
        let done: String = done.rev().collect();
        line.set_message(format!("{done}{}, {} s", HumanBytes(budget.resident()), now.as_secs()));
        line.tick();
    };
    let result = netfold::watch(budget, TICK, show, work);
    line.finish_and_clear();
    result
}

/// The last count in one unit, and how fast it grew.
#[derive(Default)]
struct Gauge {
    count: u64,
    at: Duration,
    rate: u64,
}

impl Gauge {
    fn read(&mut self, count: u64, now: Duration) {
        let rate = count.saturating_sub(self.count) as f64 / (now - self.at).as_secs_f64();
        *self = Self { count, at: now, rate: rate as u64 };
    }
}
