//! The results that can be very many, one at a time.

use std::ops::ControlFlow;

use netfold_model::{Extent, Limit, PlaceId, TransitionId};
use netfold_structure::{Effort, PlaceSet};

use super::structure::RESETS;
use super::{Analysis, Analyzer, Count, Side, Vector};

/// A list of [`Item`]s of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// The maximal nodes of an unbounded net's coverability graph.
    CoverSet,
    /// For each transition, those that can starve it.
    Starvation,
    /// The synchronic distances.
    Distances,
    /// The rows of the incidence matrix.
    Matrix,
    /// The minimal semiflows over places or transitions.
    Semiflows(Side),
    /// The minimal siphons.
    Siphons,
    /// The minimal traps.
    Traps,
}

/// One result of a [`Listing`].
#[derive(Clone, Debug, PartialEq)]
pub enum Item<'a> {
    /// The count of each place.
    Marking(Vec<Count>),
    /// A transition, and those that can fire any number of times while it does not.
    Starvation(TransitionId, Vec<TransitionId>),
    /// A transition, and its distance from each later one.
    Distances(TransitionId, Vec<(TransitionId, Extent)>),
    /// A place, and what each transition adds to it.
    Row(PlaceId, Vector),
    /// A minimal semiflow.
    Semiflow(Side, &'a Vector),
    /// A minimal siphon or trap.
    Places(&'a [PlaceId]),
}

impl Analyzer<'_> {
    /// The lists that the chosen analyses give, cheapest first.
    pub fn listings(&self) -> Vec<Listing> {
        let all = [
            (Analysis::Matrix, Listing::Matrix),
            (Analysis::Coverability, Listing::CoverSet),
            (Analysis::Fairness, Listing::Starvation),
            (Analysis::Distances, Listing::Distances),
            (Analysis::Semiflows, Listing::Semiflows(Side::Places)),
            (Analysis::Semiflows, Listing::Semiflows(Side::Transitions)),
            (Analysis::Siphons, Listing::Siphons),
            (Analysis::Traps, Listing::Traps),
        ];
        all.into_iter().filter(|entry| self.wants(entry.0)).map(|entry| entry.1).collect()
    }

    /// Why a list makes no sense for this net, if so.
    pub fn objection(&self, listing: Listing) -> Option<&'static str> {
        match listing {
            Listing::CoverSet => self.behaviour().ok()?.size().map(|_| "the net is bounded"),
            Listing::Semiflows(Side::Transitions) | Listing::Siphons | Listing::Traps | Listing::Matrix => {
                (!self.incidence().reset_places().is_empty()).then_some(RESETS)
            }
            _ => None,
        }
    }

    /// Gives `sink` each item of a list as it is found, until it breaks. A limit leaves the list incomplete.
    pub fn list(
        &self,
        listing: Listing,
        sink: &mut dyn FnMut(Item<'_>) -> ControlFlow<()>,
    ) -> Result<(), Limit> {
        if let Some(why) = self.objection(listing) {
            return Err(Limit::Other(why.to_owned()));
        }
        let budget = self.share(self.listings().into_iter().skip_while(|&other| other != listing).count());
        let effort = &mut Effort::within(&budget);
        let mut give = |items: &mut dyn Iterator<Item = Result<Item<'static>, Limit>>| {
            for item in items {
                budget.check()?;
                if sink(item?).is_break() {
                    break;
                }
            }
            Ok(())
        };
        let transitions = self.net.transition_ids();
        match listing {
            Listing::Matrix => give(&mut self.net.place_ids().map(|place| {
                let row = self.incidence().rows(Side::Places).row(place.index());
                Ok(Item::Row(
                    place,
                    row.iter().map(|&(transition, change)| (transition, change.into())).collect(),
                ))
            })),
            Listing::CoverSet => {
                let Some(cover) = self.behaviour()?.coverability()? else { return Ok(()) };
                give(
                    &mut cover
                        .cover_set(&budget)?
                        .into_iter()
                        .map(|node| Ok(Item::Marking(cover.counts(node)))),
                )
            }
            Listing::Starvation => {
                let behaviour = self.behaviour()?;
                give(
                    &mut transitions
                        .map(|starved| Ok(Item::Starvation(starved, behaviour.starving(starved)?))),
                )
            }
            Listing::Distances => {
                let distances = self.behaviour()?.distances()?;
                give(&mut transitions.clone().map(|first| {
                    let later = transitions.clone().skip(first.index() + 1);
                    let row = later.map(|second| Ok((second, distances.between(first, second)?)));
                    Ok(Item::Distances(first, row.collect::<Result<_, Limit>>()?))
                }))
            }
            Listing::Semiflows(side) => {
                self.incidence().semiflows(side, effort, &mut |semiflow| sink(Item::Semiflow(side, semiflow)))
            }
            Listing::Siphons | Listing::Traps => {
                let kind = if listing == Listing::Siphons { PlaceSet::Siphon } else { PlaceSet::Trap };
                self.topology().minimal(kind, effort, &mut |places| sink(Item::Places(places)))
            }
        }
    }
}
