//! Any net as a safe net with read arcs.
//!
//! A place is a *flag* or a *counter*. A flag is taken to be safe, and holds a token or none. A counter always
//! holds exactly one token, which carries the number of tokens that it stands for: this is the safe net with a
//! place for each count (the execution semantics of Esparza, Römer and Vogler), made on demand, so that no bound
//! is needed in advance. A transition reads a counter that it only tests, and replaces the token of one that it
//! changes. That makes weights, inhibitor and reset arcs and capacities exact. For priorities, a transition also
//! reads every place that is tested by one above it.

use netfold_model::net::Touch;
use netfold_model::{Budget, Limit, Net, PlaceId, Tokens, TransitionId};

use crate::ReadArcs;

/// A transition of the safe net.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rule {
    /// The places whose tokens it needs: the counters that it takes, the flags that it takes, what it reads.
    pub needs: Vec<u32>,
    /// How many of `needs` it takes.
    pub taken: usize,
    /// How many of those are counters.
    pub counted: usize,
    /// The places that get a token: the same counters, then flags.
    pub gives: Vec<u32>,
    /// What it asks of each of `needs`, and does to it.
    pub touches: Vec<Touch>,
    /// The transitions that must be disabled.
    pub above: Vec<TransitionId>,
}

/// The safe net.
#[derive(Clone, Debug)]
pub(crate) struct Encoding {
    /// One for each transition, and a last one that gives the initial marking.
    pub rules: Vec<Rule>,
    /// The rules that can have events.
    pub usable: Vec<u32>,
    /// For each place, the usable rules that take its token.
    pub takers: Vec<Vec<u32>>,
    /// For each place, the usable rules that read its token.
    pub readers: Vec<Vec<u32>>,
    /// For each place, how many usable rules give it a token.
    givers: Vec<u32>,
    pub is_counter: Vec<bool>,
    /// The counters, ascending.
    pub counters: Vec<u32>,
    pub initial: Vec<Tokens>,
    pub has_reads: bool,
    /// For each transition, the places on which it depends whether it is enabled.
    tests: Vec<Vec<Touch>>,
}

impl Encoding {
    /// With `count_all` every place is a counter; without, only those that cannot be flags.
    pub fn new(net: &Net, read_arcs: ReadArcs, count_all: bool, budget: &Budget) -> Result<Self, Limit> {
        let touches = net.all_touches();
        let tests: Vec<Vec<_>> =
            touches.iter().map(|all| all.iter().copied().filter(Touch::tests).collect()).collect();
        let mut is_counter: Vec<_> =
            net.places().iter().map(|place| count_all || place.initial > 1).collect();
        let mut watched = Vec::new();
        for (transition, own) in net.transition_ids().zip(&touches) {
            // What takes no token can fire again, which flags would not show: it would be the same event.
            let is_source = own.iter().all(|touch| touch.change >= 0);
            for touch in own {
                let overfills = touch.change > 0 && (is_source || touch.apply(touch.at_least) > 1);
                is_counter[touch.place.index()] |= touch.reset || touch.is_inhibited() || overfills;
            }
            let above = net.priorities().above(transition);
            let mut places: Vec<_> = above.iter().flat_map(|t| &tests[t.index()]).map(|t| t.place).collect();
            places.sort_unstable();
            places.dedup();
            places.iter().for_each(|place| is_counter[place.index()] = true);
            if !above.is_empty() {
                budget.check()?;
            }
            watched.push((above, places));
        }
        let places = net.places().len();
        let mut encoding = Self {
            rules: Vec::new(),
            usable: Vec::new(),
            takers: vec![Vec::new(); places],
            readers: vec![Vec::new(); places],
            givers: vec![0; places],
            counters: (0..places as u32).filter(|&place| is_counter[place as usize]).collect(),
            is_counter,
            initial: net.places().iter().map(|place| place.initial).collect(),
            has_reads: false,
            tests,
        };
        for ((transition, mut own), (above, places)) in net.transition_ids().zip(touches).zip(watched) {
            let is_idle = read_arcs == ReadArcs::FromLoops && !own.iter().any(Touch::writes);
            let is_dead = own.iter().any(|t| t.at_least > 1 && !encoding.is_counter[t.place.index()]);
            if is_idle || is_dead {
                encoding.rules.push(Rule::default());
                continue;
            }
            own.extend(places.into_iter().map(glance));
            own.sort_by_key(|touch| touch.place);
            own.dedup_by_key(|touch| touch.place);
            let inputs = &net[transition].inputs;
            let is_read = |touch: &Touch| match read_arcs {
                _ if touch.writes() => false,
                ReadArcs::AsWritten => inputs.binary_search_by_key(&touch.place, |arc| arc.place).is_err(),
                ReadArcs::AsLoops => false,
                ReadArcs::FromLoops => true,
            };
            let rule = Rule { above, ..encoding.rule(&own, is_read) };
            encoding.add(rule);
        }
        let marked_flags = (0..places).filter(|&p| !encoding.is_counter[p] && encoding.initial[p] > 0);
        let gives = encoding.counters.iter().copied().chain(marked_flags.map(|place| place as u32)).collect();
        encoding.rules.push(Rule { gives, ..Rule::default() });
        Ok(encoding)
    }

    fn rule(&self, touches: &[Touch], is_read: impl Fn(&Touch) -> bool) -> Rule {
        let (read, moved): (Vec<Touch>, Vec<_>) = touches.iter().partition(|touch| is_read(touch));
        let (mut touches, flags): (Vec<Touch>, Vec<_>) =
            moved.iter().partition(|t| self.is_counter[t.place.index()]);
        let counted = touches.len();
        let set = flags.iter().filter(|touch| touch.apply(touch.at_least) == 1);
        let gives = touches.iter().chain(set).map(|touch| touch.place.0).collect();
        touches.extend(flags.iter().filter(|touch| touch.at_least == 1));
        let taken = touches.len();
        touches.extend(read);
        let needs = touches.iter().map(|touch| touch.place.0).collect();
        Rule { needs, taken, counted, gives, touches, above: Vec::new() }
    }

    fn add(&mut self, rule: Rule) {
        let number = self.rules.len() as u32;
        let (taken, read) = rule.needs.split_at(rule.taken);
        taken.iter().for_each(|&place| self.takers[place as usize].push(number));
        read.iter().for_each(|&place| self.readers[place as usize].push(number));
        rule.gives.iter().for_each(|&place| self.givers[place as usize] += 1);
        self.has_reads |= !read.is_empty();
        self.usable.push(number);
        self.rules.push(rule);
    }

    /// The rule that gives the initial marking.
    pub fn start(&self) -> u32 {
        self.rules.len() as u32 - 1
    }

    pub fn places(&self) -> usize {
        self.initial.len()
    }

    /// The rules that need what a rule gives or take what it reads, some more than once.
    pub fn dependents<'a>(&'a self, rule: &'a Rule) -> impl Iterator<Item = u32> + 'a {
        let (gives, reads) = (rule.gives.iter(), rule.needs[rule.taken..].iter());
        let takers = gives.clone().chain(reads).flat_map(|&place| &self.takers[place as usize]);
        takers.chain(gives.flat_map(|&place| &self.readers[place as usize])).copied()
    }

    /// The flags on which a rule's token could meet one from a concurrent event. Two concurrent events of one
    /// rule would have taken two tokens from one place, which shows earlier.
    pub fn contested<'a>(&'a self, rule: &'a Rule) -> impl Iterator<Item = u32> + 'a {
        rule.gives[rule.counted..].iter().copied().filter(|&place| self.givers[place as usize] > 1)
    }

    /// Whether a transition above the rule is enabled, given the count of each counter.
    pub fn is_outranked(&self, rule: &Rule, counts: &[Tokens]) -> bool {
        let admits = |test: &Touch| test.admits(counts[test.place.index()]);
        rule.above.iter().any(|higher| self.tests[higher.index()].iter().all(admits))
    }
}

/// A look at a place that asks nothing of it.
fn glance(place: PlaceId) -> Touch {
    Touch { place, at_least: 0, below: Tokens::MAX, reset: false, change: 0 }
}
