//! The token game, at a cost for each step that does not depend on the size of the net.
//!
//! Each test of a transition on a place is a threshold, and each transition counts its tests that fail. A
//! place keeps its thresholds sorted, so a firing visits only those that it crosses. The transitions whose
//! count is zero lie in one array for each priority level, from which a random one is a single load.

use netfold_model::net::Priorities;
use netfold_model::{Atom, Formula, Limit, MAX_TOKENS, Net, PlaceId, Tokens, TransitionId};

use crate::prefetch;

const ABSENT: u32 = u32::MAX;

/// How many steps ahead a firing should be named to [`Walker::expect`].
pub const FORESIGHT: usize = 8;

/// Hears what a firing changes.
pub trait Observer {
    /// The tokens on a place changed. One firing may report a place twice.
    fn tokens(&mut self, _place: PlaceId, _before: Tokens, _after: Tokens) {}

    /// The tokens now enable the transition, or no longer do.
    fn enabled(&mut self, _transition: TransitionId, _is_enabled: bool) {}

    /// The transition entered or left the candidates of its level.
    fn candidate(&mut self, _transition: TransitionId, _is_candidate: bool) {}

    /// The place will probably change soon.
    fn expect_place(&self, _place: PlaceId) {}

    /// The transition will probably fire soon.
    fn expect_transition(&self, _transition: TransitionId) {}
}

impl Observer for () {}

#[derive(Clone, Copy, Debug)]
struct Effect {
    /// `None` empties the place.
    change: Option<std::num::NonZeroI64>,
    place: PlaceId,
    first_watch: u32,
}

#[derive(Clone, Copy, Debug)]
struct Watch {
    threshold: Tokens,
    transition: TransitionId,
    /// Twice the number of watches on the place, plus 1 if the transition needs at least the threshold rather
    /// than less.
    flags: u32,
}

impl Watch {
    fn needs_threshold(&self) -> bool {
        self.flags % 2 == 1
    }
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    failed_tests: u32,
    /// Its index among the candidates of its level.
    position: u32,
    level: u32,
    first_effect: u32,
}

#[derive(Clone, Debug)]
struct State {
    tokens: Vec<Tokens>,
    /// One for each transition, and one more that ends the last one's effects.
    slots: Vec<Slot>,
    candidates: Vec<Vec<TransitionId>>,
    /// The highest level with a candidate, or 0.
    top: usize,
    /// Under a partial order, how many enabled transitions outrank each one.
    superiors: Vec<u32>,
}

/// A net laid out for walking, shared by all walkers.
#[derive(Debug)]
pub struct Rules<'a> {
    net: &'a Net,
    effects: Vec<Effect>,
    watches: Vec<Watch>,
    /// For each place, where its watches start.
    first_watches: Vec<u32>,
    /// Under a partial order, the transitions that each one outranks.
    inferiors: Vec<Vec<TransitionId>>,
    start: State,
}

impl<'a> Rules<'a> {
    /// Lays out a net. If time restricts its runs, a firing takes all its tokens before it gives any back, so
    /// that an [`Observer`] hears of each transition that loses its clock.
    pub fn new(net: &'a Net) -> Self {
        let tokens: Vec<_> = net.places().iter().map(|place| place.initial).collect();
        let (mut effects, mut slots, mut watches) = (Vec::new(), Vec::new(), Vec::new());
        let has_clocks = net.time_restricts_runs();
        let slot = |failed_tests, level, effects: &Vec<_>| Slot {
            failed_tests,
            position: ABSENT,
            level,
            first_effect: u32::try_from(effects.len()).expect("arcs fit 32 bits"),
        };
        for transition in net.transition_ids() {
            let (touches, first_watch) = (net.touches(transition), watches.len());
            for touch in &touches {
                let tests = [(touch.at_least, true, 0), (touch.below, false, Tokens::MAX)];
                for (threshold, needs_it, _) in tests.into_iter().filter(|test| test.0 != test.2) {
                    watches.push((touch.place, Watch { threshold, transition, flags: needs_it.into() }));
                }
            }
            let failed = watches[first_watch..].iter().filter(|(place, watch)| {
                (tokens[place.index()] >= watch.threshold) != watch.needs_threshold()
            });
            let level = match net.priorities() {
                Priorities::Levels(levels) => levels[transition.index()],
                _ => 0,
            };
            slots.push(slot(failed.count() as u32, level, &effects));
            let effect =
                |place, change| Effect { change: std::num::NonZeroI64::new(change), place, first_watch: 0 };
            let mut gifts = Vec::new();
            for touch in &touches {
                let inputs = &net[transition].inputs;
                let taken = match inputs.binary_search_by_key(&touch.place, |arc| arc.place) {
                    Ok(at) if has_clocks && !touch.reset => inputs[at].weight as i64,
                    _ => (-touch.change).max(0),
                };
                effects.extend((touch.reset || taken > 0).then(|| effect(touch.place, -taken)));
                gifts.extend((touch.change + taken > 0).then(|| effect(touch.place, touch.change + taken)));
            }
            effects.append(&mut gifts);
        }
        slots.push(slot(1, 0, &effects));

        watches.sort_by_key(|(place, watch)| (*place, watch.threshold));
        // Places that nothing tests share a first entry, which counts no watches.
        let mut sorted = vec![Watch { threshold: 0, transition: TransitionId(0), flags: 0 }];
        let mut starts = vec![0; tokens.len()];
        for on_place in watches.chunk_by(|a, b| a.0 == b.0) {
            starts[on_place[0].0.index()] = sorted.len() as u32;
            let count = 2 * on_place.len() as u32;
            sorted.extend(on_place.iter().map(|&(_, watch)| Watch { flags: watch.flags + count, ..watch }));
        }
        effects.iter_mut().for_each(|effect| effect.first_watch = starts[effect.place.index()]);

        let mut inferiors = Vec::new();
        if let Priorities::Order(above) = net.priorities() {
            inferiors.resize(above.len(), Vec::new());
            for (lower, higher) in net.transition_ids().zip(above) {
                higher.iter().for_each(|higher| inferiors[higher.index()].push(lower));
            }
        }
        let levels = slots.iter().map(|slot| slot.level as usize + 1).max().unwrap_or(1);
        let (candidates, superiors) = (vec![Vec::new(); levels], vec![0; inferiors.len()]);
        let mut start = State { tokens, slots, candidates, top: 0, superiors };
        for transition in net.transition_ids() {
            if start.slots[transition.index()].failed_tests == 0 {
                start.flip(&inferiors, transition, true, &mut ());
            }
        }
        Self { net, effects, watches: sorted, first_watches: starts, inferiors, start }
    }

    /// The net.
    pub fn net(&self) -> &Net {
        self.net
    }

    /// The number of priority levels. A partial order has one.
    pub fn levels(&self) -> usize {
        self.start.candidates.len()
    }

    /// The priority level of a transition.
    pub fn level(&self, transition: TransitionId) -> usize {
        self.start.slots[transition.index()].level as usize
    }
}

impl State {
    #[inline(always)]
    fn change(
        &mut self,
        rules: &Rules,
        place: PlaceId,
        first_watch: u32,
        after: Tokens,
        observer: &mut impl Observer,
    ) {
        let before = self.tokens[place.index()];
        self.tokens[place.index()] = after;
        observer.tokens(place, before, after);
        let (low, high, grows) = (before.min(after), before.max(after), after > before);
        let watches = &rules.watches[first_watch as usize..];
        let mut watches = &watches[..watches[0].flags as usize / 2];
        if watches.len() > 4 {
            watches = &watches[watches.partition_point(|watch| watch.threshold <= low)..];
            watches = &watches[..watches.partition_point(|watch| watch.threshold <= high)];
        }
        for watch in watches.iter().filter(|watch| (low < watch.threshold) & (watch.threshold <= high)) {
            let failed = &mut self.slots[watch.transition.index()].failed_tests;
            let passes = watch.needs_threshold() == grows;
            *failed = if passes { *failed - 1 } else { *failed + 1 };
            if *failed == u32::from(!passes) {
                self.flip(&rules.inferiors, watch.transition, passes, observer);
            }
        }
    }

    #[inline(always)]
    fn lower_top(&mut self) {
        while self.top > 0 && self.candidates[self.top].is_empty() {
            self.top -= 1;
        }
    }

    #[inline(always)]
    fn effects_of(&self, t: TransitionId) -> std::ops::Range<usize> {
        self.slots[t.index()].first_effect as usize..self.slots[t.index() + 1].first_effect as usize
    }

    #[inline(always)]
    fn flip(
        &mut self,
        inferiors: &[Vec<TransitionId>],
        t: TransitionId,
        is_on: bool,
        observer: &mut impl Observer,
    ) {
        observer.enabled(t, is_on);
        match inferiors.get(t.index()) {
            None => self.set_candidate(t, is_on, observer),
            Some(inferiors) => self.flip_in_order(inferiors, t, is_on, observer),
        }
    }

    #[cold]
    fn flip_in_order(
        &mut self,
        inferiors: &[TransitionId],
        t: TransitionId,
        is_on: bool,
        observer: &mut dyn Observer,
    ) {
        for lower in inferiors {
            let count = &mut self.superiors[lower.index()];
            *count = if is_on { *count + 1 } else { *count - 1 };
        }
        for &t in inferiors.iter().chain([&t]) {
            let slot = self.slots[t.index()];
            let is_candidate = slot.failed_tests == 0 && self.superiors[t.index()] == 0;
            if is_candidate != (slot.position != ABSENT) {
                self.set_candidate(t, is_candidate, observer);
            }
        }
    }

    #[inline(always)]
    fn set_candidate(&mut self, t: TransitionId, is_on: bool, observer: &mut (impl Observer + ?Sized)) {
        let Slot { position, level, .. } = self.slots[t.index()];
        let candidates = &mut self.candidates[level as usize];
        if is_on {
            self.slots[t.index()].position = candidates.len() as u32;
            candidates.push(t);
            self.top = self.top.max(level as usize);
        } else {
            self.slots[candidates[candidates.len() - 1].index()].position = position;
            self.slots[t.index()].position = ABSENT;
            candidates.swap_remove(position as usize);
        }
        observer.candidate(t, is_on);
    }
}

/// A marking that knows which transitions may fire. It pays no heed to time.
///
/// ```
/// use netfold_model::{NetBuilder, net::ArcKind};
/// use netfold_kernel::walker::{Rules, Walker};
///
/// let mut builder = NetBuilder::new("drain");
/// let (tank, leak) = (builder.place("tank", 3), builder.transition("leak"));
/// builder.arc(ArcKind::Input, tank, leak, 1);
/// let net = builder.build().unwrap();
/// let rules = Rules::new(&net);
/// let mut walker = Walker::new(&rules);
/// while let Some(&transition) = walker.fireable().first() {
///     walker.fire(transition, &mut ()).unwrap();
/// }
/// assert_eq!(walker.tokens(), [0]);
/// ```
#[derive(Clone, Debug)]
pub struct Walker<'a> {
    rules: &'a Rules<'a>,
    state: State,
    /// The transitions that were last expected, the latest first.
    expected: [TransitionId; 6],
}

impl<'a> Walker<'a> {
    /// Stands at the initial marking.
    pub fn new(rules: &'a Rules<'a>) -> Self {
        Self { rules, state: rules.start.clone(), expected: Default::default() }
    }

    /// Goes back to the initial marking.
    pub fn restart(&mut self) {
        let (state, start) = (&mut self.state, &self.rules.start);
        state.tokens.clone_from(&start.tokens);
        state.slots.clone_from(&start.slots);
        state.candidates.clone_from(&start.candidates);
        state.superiors.clone_from(&start.superiors);
        state.top = start.top;
    }

    /// The tokens on each place.
    #[inline]
    pub fn tokens(&self) -> &[Tokens] {
        &self.state.tokens
    }

    /// The transitions that are enabled and not outranked, in an order that depends only on the run so far.
    #[inline]
    pub fn fireable(&self) -> &[TransitionId] {
        &self.state.candidates[self.state.top]
    }

    /// The priority level of those transitions.
    #[inline]
    pub fn level(&self) -> usize {
        self.state.top
    }

    /// Whether the tokens enable a transition, whatever outranks it.
    #[inline]
    pub fn is_enabled(&self, transition: TransitionId) -> bool {
        self.state.slots[transition.index()].failed_tests == 0
    }

    /// How many of a transition's tests on places fail.
    #[inline]
    pub fn failed_tests(&self, transition: TransitionId) -> u32 {
        self.state.slots[transition.index()].failed_tests
    }

    /// Whether a transition is among [`Self::fireable`].
    #[inline]
    pub fn can_fire(&self, transition: TransitionId) -> bool {
        let slot = self.state.slots[transition.index()];
        slot.position != ABSENT && slot.level as usize == self.state.top
    }

    /// The value of a propositional formula.
    pub fn satisfies(&self, formula: &Formula) -> Result<bool, Limit> {
        formula.evaluate(&mut |atom| match atom {
            Atom::AtMost(sum, most) => Ok(sum.value(|place| self.state.tokens[place.index()]) <= *most),
            Atom::Fireable(transitions) => Ok(transitions.iter().any(|&t| self.can_fire(t))),
            Atom::Deadlock => Ok(self.fireable().is_empty()),
            Atom::Test(_) => Err(Limit::Other("a place/transition net has no typed expressions".to_owned())),
        })
    }

    /// Tells an observer which transitions are enabled and which are candidates, as if they had just become so.
    pub fn announce(&self, observer: &mut impl Observer) {
        self.rules
            .net
            .transition_ids()
            .filter(|&t| self.is_enabled(t))
            .for_each(|t| observer.enabled(t, true));
        self.state.candidates.iter().flatten().for_each(|&t| observer.candidate(t, true));
    }

    /// Says that a transition will probably fire a few steps from now. Its data are a chain of loads, and each
    /// call starts one more link for two that were named earlier.
    #[inline]
    pub fn expect(&mut self, transition: TransitionId, observer: &impl Observer) {
        let (rules, state, [a, b, second, d, e, third]) = (self.rules, &self.state, self.expected);
        self.expected = [transition, a, b, second, d, e];
        prefetch(&state.slots, transition.index());
        prefetch(&state.slots, transition.index() + 1);
        observer.expect_transition(transition);
        let effects = state.effects_of(second);
        prefetch(&rules.effects, effects.start);
        prefetch(&rules.effects, effects.end);
        for effect in &rules.effects[state.effects_of(third)] {
            prefetch(&state.tokens, effect.place.index());
            prefetch(&rules.watches, effect.first_watch as usize);
            observer.expect_place(effect.place);
        }
    }

    /// Fires an enabled transition. After an error, which is too many tokens, the walker must restart.
    #[inline]
    pub fn fire(&mut self, transition: TransitionId, observer: &mut impl Observer) -> Result<(), Limit> {
        debug_assert!(self.is_enabled(transition));
        let (rules, state) = (self.rules, &mut self.state);
        for &Effect { change, place, first_watch } in &rules.effects[state.effects_of(transition)] {
            let before = state.tokens[place.index()];
            let after = change.map_or(0, |change| before.wrapping_add_signed(change.get()));
            if after > MAX_TOKENS {
                return Err(overflow(rules.net, place));
            }
            state.change(rules, place, first_watch, after, observer);
        }
        state.lower_top();
        Ok(())
    }

    /// Sets the tokens on some places, in order: the way to take firings back, or to jump to another marking.
    #[inline]
    pub fn put(&mut self, tokens: impl IntoIterator<Item = (PlaceId, Tokens)>, observer: &mut impl Observer) {
        for (place, tokens) in tokens {
            self.state.change(self.rules, place, self.rules.first_watches[place.index()], tokens, observer);
        }
        self.state.lower_top();
    }
}

#[cold]
fn overflow(net: &Net, place: PlaceId) -> Limit {
    Limit::Other(format!("place `{}` would hold more than {MAX_TOKENS} tokens", net[place].name.id))
}
