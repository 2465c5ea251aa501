//! The classic subclasses of nets, and workflow nets.

use std::collections::HashSet;

use netfold_model::{PlaceId, TransitionId};

use crate::Topology;
use crate::algebra::Matrix;
use crate::topology::Direction;

/// A class of nets. From `StateMachine` on, each also asks that the net be ordinary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    /// Every weight is 1.
    Ordinary,
    /// No place is both input and output of one transition.
    Pure,
    /// Every transition has one input and one output place.
    StateMachine,
    /// Every place has one input and one output transition.
    MarkedGraph,
    /// Two places that share an output transition have no other.
    FreeChoice,
    /// Two places that share an output transition share all.
    ExtendedFreeChoice,
    /// Of two places that share an output transition, one has all those of the other.
    AsymmetricChoice,
}

impl Class {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ordinary => "ordinary",
            Self::Pure => "pure",
            Self::StateMachine => "state_machine",
            Self::MarkedGraph => "marked_graph",
            Self::FreeChoice => "free_choice",
            Self::ExtendedFreeChoice => "extended_free_choice",
            Self::AsymmetricChoice => "asymmetric_choice",
        }
    }
}

/// The two ends of a workflow net.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workflow {
    /// The place without inputs.
    pub source: PlaceId,
    /// The place without outputs.
    pub sink: PlaceId,
}

/// Why a net is no workflow net.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NotWorkflow {
    /// An arc between these weighs more than 1.
    Weighted(PlaceId, TransitionId),
    /// These are the places without inputs, and there is not exactly one.
    Sources(Vec<PlaceId>),
    /// These are the places without outputs, other than the source, and there is not exactly one.
    Sinks(Vec<PlaceId>),
    /// These nodes lie on no path from the source to the sink.
    OffPath(Vec<PlaceId>, Vec<TransitionId>),
}

impl Topology {
    /// The classes that the net is in, ascending.
    pub fn classes(&self) -> Vec<Class> {
        let ordinary = self.weighted_arc().is_none();
        let pure = (0..self.inputs.height() as u32).all(|transition| {
            !self.inputs.columns(transition).any(|place| self.outputs.has(transition, place))
        });
        let single = |matrices: [&Matrix; 2]| {
            ordinary && matrices.iter().all(|matrix| matrix.rows().all(|row| row.len() == 1))
        };
        let choices = |place: u32| self.consumers.columns(place).len();
        let mut joins = self.inputs.rows().filter(|places| places.len() > 1);
        let asymmetric = ordinary && self.choices_are_nested();
        let extended = asymmetric
            && joins.clone().all(|places| places.iter().all(|arc| choices(arc.0) == choices(places[0].0)));
        let free = extended && joins.all(|places| choices(places[0].0) == 1);
        let memberships = [
            (Class::Ordinary, ordinary),
            (Class::Pure, pure),
            (Class::StateMachine, single([&self.inputs, &self.outputs])),
            (Class::MarkedGraph, single([&self.consumers, &self.producers])),
            (Class::FreeChoice, free),
            (Class::ExtendedFreeChoice, extended),
            (Class::AsymmetricChoice, asymmetric),
        ];
        memberships.into_iter().filter_map(|(class, is_member)| is_member.then_some(class)).collect()
    }

    fn weighted_arc(&self) -> Option<(PlaceId, TransitionId)> {
        let mut rows = [&self.inputs, &self.outputs].into_iter().flat_map(|matrix| (0..).zip(matrix.rows()));
        rows.find_map(|(transition, row)| {
            Some((PlaceId(row.iter().find(|arc| arc.1 != 1)?.0), TransitionId(transition)))
        })
    }

    /// Whether the output transitions of each transition's input places form a chain of subsets.
    fn choices_are_nested(&self) -> bool {
        let mut compared = HashSet::new();
        (0..self.inputs.height() as u32).all(|transition| {
            let mut places: Vec<_> = self.inputs.columns(transition).collect();
            places.sort_by_key(|&place| self.consumers.columns(place).len());
            places.array_windows().all(|&[narrow, wide]| {
                !compared.insert((narrow, wide))
                    || self.consumers.columns(narrow).all(|choice| self.consumers.has(wide, choice))
            })
        })
    }

    /// The ends of the net if it is a workflow net.
    pub fn workflow(&self) -> Result<Workflow, NotWorkflow> {
        let places = PlaceId::all(self.consumers.height());
        let without =
            |arcs: &Matrix| places.clone().filter(|place| arcs.row(place.index()).is_empty()).collect();
        let (sources, mut sinks): (Vec<_>, Vec<_>) = (without(&self.producers), without(&self.consumers));
        let [source] = sources[..] else { return Err(NotWorkflow::Sources(sources)) };
        sinks.retain(|&sink| sink != source);
        let [sink] = sinks[..] else { return Err(NotWorkflow::Sinks(sinks)) };
        if let Some((place, transition)) = self.weighted_arc() {
            return Err(NotWorkflow::Weighted(place, transition));
        }
        let (after, before) =
            (self.reach(source.0, Direction::Forward), self.reach(sink.0, Direction::Backward));
        let places: Vec<_> =
            places.filter(|place| !(after.0[place.index()] && before.0[place.index()])).collect();
        let transitions: Vec<_> = TransitionId::all(self.inputs.height())
            .filter(|t| !(after.1[t.index()] && before.1[t.index()]))
            .collect();
        if places.is_empty() && transitions.is_empty() {
            Ok(Workflow { source, sink })
        } else {
            Err(NotWorkflow::OffPath(places, transitions))
        }
    }
}
