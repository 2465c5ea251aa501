//! The kernels of place/transition nets.
//!
//! A short random walk guesses the bounds, structure proves which places can share a field or need none, and
//! the shorter of two packings is taken. Nets of up to some hundred transitions then run on look-up tables
//! ([`tabled`]), and all others on watch lists ([`watched`]).

mod exclusive;
mod fields;
mod lists;
mod marking;
mod packing;
mod probe;
mod rules;
mod tabled;
mod token_list;
mod watched;

use std::sync::Arc;

use netfold_model::{Budget, Limit, MAX_TOKENS, Net};

use crate::{Stepper, System, Widened};
use packing::{Packing, Plan};
use rules::Rules;
use watched::Watched;

/// A [`System`] for a place/transition net. Time is ignored. A state's edges come by ascending transition.
pub fn net_system(net: &Net, budget: &Budget) -> Result<Arc<dyn System>, Limit> {
    let mut rules = Rules::new(net);
    let probe = probe::walk(&rules);
    rules.watch_rarest(|place| probe.frequency(place));
    budget.check()?;
    let plan = Plan::new(net, &rules, &probe);
    budget.check()?;
    Ok(NetSystem::new(Arc::new(rules), plan.first_packing(&probe), Arc::new(plan), budget.clone()))
}

/// Disjoint sets of at most `largest` places, each of which is proved never to hold more than one token.
pub fn exclusive_sets(net: &Net, largest: usize) -> Vec<Vec<netfold_model::PlaceId>> {
    let rules = Rules::new(net);
    exclusive::find(&rules, &probe::walk(&rules), largest)
}

struct NetSystem {
    rules: Arc<Rules>,
    plan: Arc<Plan>,
    packing: Packing,
    tables: Option<Box<dyn tabled::Expand>>,
    budget: Budget,
}

impl NetSystem {
    fn new(rules: Arc<Rules>, packing: Packing, plan: Arc<Plan>, budget: Budget) -> Arc<Self> {
        let tables = match &packing {
            Packing::Fields(fields) => tabled::build(&rules, fields),
            Packing::TokenList(_) => None,
        };
        Arc::new(Self { rules, plan, packing, tables, budget })
    }
}

impl System for NetSystem {
    fn words(&self) -> usize {
        self.packing.words()
    }

    fn initial(&self) -> Vec<u64> {
        let mut state = vec![0; self.words()];
        self.packing.pack(&marking::Marking::of(&self.rules.initial), &mut state);
        state
    }

    fn stepper(self: Arc<Self>) -> Box<dyn Stepper> {
        Box::new(Watched::new(self))
    }

    fn widen(self: Arc<Self>, states: &[u64]) -> Result<Widened, Limit> {
        let mut reader = Watched::new(self.clone());
        let demand = reader.demand(states)?;
        if demand.most.iter().any(|&tokens| tokens > MAX_TOKENS) {
            return Err(Limit::Other(format!("a place would hold more than {MAX_TOKENS} tokens")));
        }
        let packing = self.plan.widen(&self.packing, &demand);
        let system = Self::new(self.rules.clone(), packing, self.plan.clone(), self.budget.clone());
        let target = system.clone();
        Ok(Widened { system, repack: Box::new(move |old, new| target.packing.pack(reader.unpack(old), new)) })
    }
}
