//! Engines follow time on place/transition nets, so a typed net is expanded for them.

use netfold_model::{Budget, Diagnostic, Formula, Limit, Net, PlaceId, Query, Trace, TransitionId};
use netfold_simulation::Frame;
use netfold_structure::Effort;
use netfold_structure::expansion::{Expansion, expand};

use crate::model::Kind;
use crate::{Error, Model};

/// A model as a place/transition net. An expansion is exact up to the first of its [`Self::flaws`].
pub(crate) enum Flat<'a> {
    Net(&'a Net),
    Expansion(Box<Expansion<'a>>),
}

impl<'a> Flat<'a> {
    /// Refuses a model whose timing cannot be followed.
    pub fn new(model: &'a Model, budget: &Budget) -> Result<Self, Error> {
        let flat = match &model.kind {
            Kind::Net(net) => Self::Net(net),
            Kind::Typed(net, ..) => Self::Expansion(Box::new(expand(net, &mut Effort::within(budget))?)),
        };
        flat.net().check_timing().map_err(|why| {
            Diagnostic::new(why).help("`--untimed` analyses the net without its time constraints")
        })?;
        Ok(flat)
    }

    pub fn net(&self) -> &Net {
        match self {
            Self::Net(net) => net,
            Self::Expansion(expansion) => &expansion.net,
        }
    }

    pub fn expansion(&self) -> Option<&Expansion<'a>> {
        if let Self::Expansion(expansion) = self { Some(expansion) } else { None }
    }

    pub fn formula(&self, formula: &Formula) -> Result<Formula, Limit> {
        self.expansion().map_or_else(|| Ok(formula.clone()), |expansion| expansion.formula(formula))
    }

    /// Where the model's own assertions fail, or where it or a query meets an evaluation error.
    pub fn flaws(&self, queries: &[Query]) -> Result<Formula, Limit> {
        let Some(expansion) = self.expansion() else { return Ok(Formula::Const(false)) };
        let errors = queries.iter().map(|query| expansion.errors(query));
        let flaws = errors.chain([expansion.flaws()]).collect::<Result<Vec<_>, _>>()?;
        Ok(Formula::junction(false, flaws))
    }

    /// A run of the net, as a run of the model.
    pub fn trace(&self, trace: Trace) -> Trace {
        self.expansion().map(|expansion| expansion.typed_trace(&trace)).unwrap_or(trace)
    }

    pub fn frame(expansion: &Expansion, flaws: Formula) -> Frame {
        fn ranges(lengths: impl Iterator<Item = usize>) -> Vec<std::ops::Range<usize>> {
            lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end)).collect()
        }
        let places = PlaceId::all(expansion.typed().places.len());
        let transitions = TransitionId::all(expansion.typed().transitions.len());
        Frame {
            places: ranges(places.map(|place| expansion.places_of(place).len())),
            transitions: ranges(transitions.map(|t| expansion.transitions_of(t).len())),
            flaws,
        }
    }
}
