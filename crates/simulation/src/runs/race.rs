//! Timed runs: a race with enabling memory.
//!
//! Exponential transitions need no clocks: the time to the first of them is drawn from the sum of their rates
//! (Gillespie, 1977). The others draw a delay when they become enabled, and forget it when they are disabled.
//! Time is counted in ticks in which all bounds are whole numbers, so that three delays of 0.1 tie with 0.3.

use fastrand::Rng;
use netfold_kernel::prefetch;
use netfold_model::net::Interval;
use netfold_model::{Formula, Limit, Net, PlaceId, Tokens, TransitionId};

use super::agenda::Agenda;
use super::lot::Expected;
use super::player::Player;
use super::urn::Urns;
use crate::rate::Rate;
use crate::{Observer, Rules, Walker};

#[derive(Clone, Copy, Debug)]
enum Law {
    /// The weight, or the rate of one server, and the priority level.
    Drawn { each: f64, level: u32, is_immediate: bool, has_servers: bool },
    /// The index of an interval.
    Clocked(u32),
}

/// The timing of a net, laid out for races.
pub(super) struct Timetable<'a> {
    rules: &'a Rules<'a>,
    laws: Vec<Law>,
    /// In ticks.
    intervals: Vec<(f64, f64)>,
    ticks_per_unit: f64,
    /// For each place, the transitions whose number of busy servers it bounds. Empty if there are none at all.
    served: Vec<Vec<TransitionId>>,
}

impl<'a> Timetable<'a> {
    pub fn new(rules: &'a Rules<'a>) -> Result<Self, Limit> {
        let net = rules.net();
        net.check_timing().map_err(Limit::Other)?;
        let exact_ticks = net.ticks_per_unit();
        let ticks = |bound: f64| exact_ticks.map_or(bound, |ticks| (bound * ticks).round()) + 0.0;
        let (mut laws, mut intervals, mut served) = (Vec::new(), Vec::new(), Vec::new());
        for t in net.transition_ids() {
            let Some(Rate { each, servers, is_immediate }) = Rate::of(&net[t]) else {
                let Interval { earliest, latest, .. } = net[t].timing.interval();
                let interval = (ticks(earliest), ticks(latest));
                intervals.extend(Some(interval).filter(|interval| intervals.last() != Some(interval)));
                laws.push(Law::Clocked(intervals.len() as u32 - 1));
                continue;
            };
            laws.push(Law::Drawn {
                each,
                level: rules.level(t) as u32,
                is_immediate,
                has_servers: servers > 1,
            });
            if servers > 1 {
                served.resize(net.places().len(), Vec::new());
                net[t].inputs.iter().for_each(|arc| served[arc.place.index()].push(t));
            }
        }
        Ok(Self { rules, laws, intervals, ticks_per_unit: exact_ticks.unwrap_or(1.0), served })
    }
}

/// All of a timed state but its marking.
struct Timers<'a> {
    table: &'a Timetable<'a>,
    now: f64,
    urns: Urns,
    agenda: Agenda,
    enabled_immediates: usize,
    /// Which transitions with several servers are in an urn, and those whose rate may have changed.
    is_serving: Vec<bool>,
    outdated: Vec<TransitionId>,
}

impl Timers<'_> {
    #[inline]
    fn start_clock(&mut self, transition: TransitionId, interval: u32, rng: &mut Rng) {
        let delay = match self.table.intervals[interval as usize] {
            (earliest, latest) if earliest == latest => earliest,
            (earliest, f64::INFINITY) => earliest + exponential(rng) * self.table.ticks_per_unit,
            (earliest, latest) => earliest + (latest - earliest) * rng.f64(),
        };
        self.agenda.start(transition, (self.now + delay).min(f64::MAX));
    }

    fn update_servers(&mut self, net: &Net, walker: &Walker) {
        while let Some(t) = self.outdated.pop() {
            if let (true, Law::Drawn { level, .. }, Some(rate)) =
                (self.is_serving[t.index()], self.table.laws[t.index()], Rate::of(&net[t]))
            {
                self.urns.remove(level as usize, t);
                self.urns.insert(level as usize, t, rate.at(&net[t], walker.tokens()));
            }
        }
    }
}

#[inline]
fn exponential(rng: &mut Rng) -> f64 {
    -(1.0 - rng.f64()).ln()
}

struct Listener<'r, 'a, O> {
    timers: &'r mut Timers<'a>,
    rng: &'r mut Rng,
    next: &'r mut O,
}

impl<O: Observer> Observer for Listener<'_, '_, O> {
    #[inline]
    fn tokens(&mut self, place: PlaceId, before: Tokens, after: Tokens) {
        if let Some(served) = self.timers.table.served.get(place.index()) {
            self.timers.outdated.extend(served);
        }
        self.next.tokens(place, before, after);
    }

    #[inline]
    fn enabled(&mut self, transition: TransitionId, is_enabled: bool) {
        let timers = &mut *self.timers;
        match timers.table.laws[transition.index()] {
            Law::Clocked(interval) if is_enabled => timers.start_clock(transition, interval, self.rng),
            Law::Clocked(_) => timers.agenda.cancel(transition),
            Law::Drawn { is_immediate: true, .. } if is_enabled => timers.enabled_immediates += 1,
            Law::Drawn { is_immediate, .. } => timers.enabled_immediates -= usize::from(is_immediate),
        }
    }

    #[inline]
    fn candidate(&mut self, transition: TransitionId, is_candidate: bool) {
        let timers = &mut *self.timers;
        let Law::Drawn { each, level, has_servers, .. } = timers.table.laws[transition.index()] else {
            return;
        };
        if is_candidate {
            timers.urns.insert(level as usize, transition, each);
        } else {
            timers.urns.remove(level as usize, transition);
        }
        if has_servers {
            timers.is_serving[transition.index()] = is_candidate;
            timers.outdated.push(transition);
        }
    }
}

pub(super) struct Race<'a> {
    walker: Walker<'a>,
    timers: Timers<'a>,
    expected: Expected,
}

impl<'a> Race<'a> {
    pub fn new(table: &'a Timetable<'a>) -> Self {
        let transitions = table.laws.len();
        let timers = Timers {
            table,
            now: 0.0,
            urns: Urns::new(table.rules.levels(), transitions),
            agenda: Agenda::new(transitions),
            enabled_immediates: 0,
            is_serving: vec![false; transitions],
            outdated: Vec::new(),
        };
        Self { walker: Walker::new(table.rules), timers, expected: Expected::new() }
    }

    /// A transition that is due but outranked hurries one that outranks it, and stays due.
    #[cold]
    fn hurry_superior(&mut self, due: TransitionId, rng: &mut Rng) -> TransitionId {
        self.timers.agenda.start(due, self.timers.now);
        let priorities = self.timers.table.rules.net().priorities();
        let superiors: Vec<_> =
            self.walker.fireable().iter().filter(|&&t| priorities.outranks(t, due)).collect();
        *superiors[rng.usize(..superiors.len())]
    }
}

impl Player for Race<'_> {
    fn restart(&mut self, rng: &mut Rng) -> Result<(), Limit> {
        let timers = &mut self.timers;
        (timers.now, timers.enabled_immediates) = (0.0, 0);
        timers.urns.clear();
        timers.agenda.clear();
        timers.is_serving.fill(false);
        timers.outdated.clear();
        self.walker.restart();
        self.walker.announce(&mut Listener { timers, rng, next: &mut () });
        timers.update_servers(timers.table.rules.net(), &self.walker);
        Ok(())
    }

    #[inline]
    fn choose(&mut self, _: u64, rng: &mut Rng) -> Option<(TransitionId, f64)> {
        let (level, ticks_per_unit) = (self.walker.level(), self.timers.table.ticks_per_unit);
        let total = self.timers.urns.total(level);
        let drawn_time = match total {
            0.0 => f64::INFINITY,
            _ if self.timers.enabled_immediates > 0 => self.timers.now,
            _ => self.timers.now + exponential(rng) * ticks_per_unit / total,
        };
        let winner = loop {
            let timers = &mut self.timers;
            let ring_time = timers.agenda.next_time().max(timers.now);
            timers.now = drawn_time.min(ring_time);
            if timers.now == f64::INFINITY {
                return None;
            } else if drawn_time < ring_time || timers.enabled_immediates > 0 {
                break timers.urns.draw(level, total, rng, &mut self.expected);
            }
            match timers.agenda.ring(rng, &mut self.expected) {
                Some(due) if self.walker.can_fire(due) => break due,
                Some(due) => break self.hurry_superior(due, rng),
                None => {}
            }
        };
        Some((winner, self.timers.now / ticks_per_unit))
    }

    #[inline]
    fn fire(&mut self, chosen: TransitionId, rng: &mut Rng, next: &mut impl Observer) -> Result<(), Limit> {
        let timers = &mut self.timers;
        // A few at a time, because the processor drops prefetches that come in a burst.
        for _ in 0..self.expected.len().div_ceil(24) {
            let transition = self.expected.pop_front().expect("there are that many");
            self.walker.expect(transition, next);
            prefetch(&timers.table.laws, transition.index());
            timers.urns.expect(transition);
            timers.agenda.expect(transition);
        }
        let law = timers.table.laws[chosen.index()];
        if let Law::Clocked(_) = law {
            timers.agenda.cancel(chosen);
        }
        self.walker.fire(chosen, &mut Listener { timers, rng, next })?;
        if let Law::Clocked(interval) = law
            && self.walker.is_enabled(chosen)
            && !timers.agenda.is_running(chosen)
        {
            timers.start_clock(chosen, interval, rng);
        }
        if !timers.outdated.is_empty() {
            timers.update_servers(timers.table.rules.net(), &self.walker);
        }
        Ok(())
    }

    fn tokens(&self) -> &[Tokens] {
        self.walker.tokens()
    }

    fn satisfies(&mut self, formula: &Formula) -> Result<bool, Limit> {
        self.walker.satisfies(formula)
    }
}
