//! The Begin/End split: a transition that takes time becomes one that takes its tokens, and one that gives.
//!
//! The runs of the split net are the interval orders of the original one (Janicki and Yin's interval traces).

use std::sync::Arc;

use netfold_model::net::{ArcKind, Timing};
use netfold_model::typed::{
    self, Bag, Component, Expr, Flow, Multiset, Node, Op, Place, Transition, Type, TypedNet, Unbound, VarId,
};
use netfold_model::{Name, Net, NetBuilder, PlaceId, TransitionId};

use crate::model::Kind;
use crate::{Error, Model};

impl Model {
    /// Splits each of these transitions `t`, or every one for `*`, into `t.begin` and `t.end`, with a place
    /// `t.busy` between them. The Begin has every arc but the outputs.
    pub fn split(&self, names: &[impl AsRef<str>]) -> Result<Self, Error> {
        if self.concurrent.is_some() {
            return Err(Error::usage("the stores of a program are split by `--model interval`"));
        }
        let (directory, mut is_chosen) = (self.directory(), vec![false; self.transition_count()]);
        for name in names {
            match name.as_ref() {
                "*" => is_chosen.fill(true),
                name => is_chosen[directory.transition(name).map_err(Error::usage)?.index()] = true,
            }
        }
        let is_plain = match &self.kind {
            Kind::Net(net) => {
                let is_plain = |t: TransitionId| {
                    net[t].timing == Timing::Untimed && net.priorities().above(t).is_empty()
                };
                net.unfollowed_time.is_none() && net.transition_ids().all(is_plain)
            }
            Kind::Typed(net) => {
                !net.has_priorities()
                    && net.subnets.is_empty()
                    && net.threads.is_none()
                    && net.transitions.iter().all(|t| t.timing == Timing::Untimed)
            }
        };
        if !is_plain {
            return Err(Error::usage(
                "a net with priorities, time, subnets or thread ids cannot be split into Begins and Ends",
            ));
        }
        let chosen = TransitionId::all(is_chosen.len()).filter(|t| is_chosen[t.index()]);
        for transition in chosen.clone() {
            let id = &crate::model::with_semantics!(self, net => netfold_model::Semantics::transition_name(net, transition)).id;
            let is_taken = |part| directory.has_transition(&format!("{id}.{part}"));
            if is_taken("begin") || is_taken("end") || directory.place(&format!("{id}.busy")).is_ok() {
                return Err(Error::usage(format!(
                    "the net has `{id}.begin`, `{id}.end` or `{id}.busy` already"
                )));
            }
        }
        let mut model = self.clone();
        model.kind = match &self.kind {
            Kind::Net(net) => Kind::Net(Arc::new(split_net(net, &is_chosen).map_err(Error::usage)?)),
            Kind::Typed(net) => {
                let mut net = TypedNet::clone(net);
                for transition in chosen {
                    // Between the two halves, tokens that the model counts on are away.
                    for arc in net.transition(transition).inputs.clone() {
                        let place = &mut net.places[arc.place.index()];
                        place.capacity = Vec::from_iter(place.most_tokens().map(|most| (0, most)));
                        place.is_constant = false;
                    }
                    split_typed(&mut net, transition);
                }
                net.places.iter_mut().for_each(|place| place.invariant = None);
                Kind::Typed(Arc::new(net))
            }
        };
        Ok(model)
    }
}

fn part(name: &Name, part: &str) -> Name {
    Name {
        id: format!("{}.{part}", name.id),
        label: name.label.as_ref().map(|label| format!("{label} [{part}]")),
    }
}

fn split_net(net: &Net, is_chosen: &[bool]) -> Result<Net, String> {
    let mut builder = NetBuilder::new(&net.name);
    builder.net_mut().final_markings = net.final_markings.clone();
    for place in net.places() {
        let copy = builder.place(place.name.clone(), place.initial);
        builder.place_mut(copy).capacity = place.capacity;
    }
    for (transition, &is_chosen) in net.transitions().iter().zip(is_chosen) {
        let begin = builder.transition(transition.name.clone());
        *builder.transition_mut(begin) = transition.clone();
        if is_chosen {
            let busy = builder.place(part(&transition.name, "busy"), 0);
            let end = builder.transition(part(&transition.name, "end"));
            builder.transition_mut(begin).name = part(&transition.name, "begin");
            builder.transition_mut(end).outputs = std::mem::take(&mut builder.transition_mut(begin).outputs);
            builder.arc(ArcKind::Output, busy, begin, 1);
            builder.arc(ArcKind::Input, busy, end, 1);
        }
    }
    builder.build()
}

/// Makes a transition the Begin, and gives the new End. The token between them carries only the variables
/// that the outputs mention.
pub(crate) fn split_typed(net: &mut TypedNet, id: TransitionId) -> TransitionId {
    let (busy, begin) = (PlaceId::new(net.places.len()), &mut net.transitions[id.index()]);
    let outputs = std::mem::take(&mut begin.outputs);
    let mut carried: Vec<_> = outputs.iter().flat_map(|arc| Node::Bag(&arc.tokens).variables()).collect();
    carried.sort_unstable();
    carried.dedup();
    let variable = |slot: &VarId| &begin.variables[slot.index()];
    let components =
        carried.iter().map(variable).map(|v| Component { name: v.name.clone(), ty: v.ty.clone() });
    let ty = Type::composite(typed::Kind::Struct(components.collect()));
    let fields = carried.iter().map(|slot| Expr::new(variable(slot).ty.clone(), Op::Var(*slot)));
    let arc = Flow { place: busy, tokens: Bag::token(Expr::new(ty.clone(), Op::Make(fields.collect()))) };
    // The variables keep their numbers, and those that are not carried have one value.
    let mut variables = begin.variables.clone();
    for (_, unused) in
        VarId::all(variables.len()).zip(&mut variables).filter(|(slot, _)| !carried.contains(slot))
    {
        (unused.ty, unused.is_hidden) = (Type::leaf(typed::Leaf::Enum(vec![("_".into(), 0)]), 0, 0), true);
    }
    let (name, inputs) = (part(&begin.name, "end"), vec![arc.clone()]);
    let mut end = Transition { name, variables, inputs, outputs, span: begin.span, ..Transition::default() };
    net.places.push(Place::new(part(&begin.name, "busy"), ty, Multiset::default()));
    (begin.name, begin.outputs) = (part(&begin.name, "begin"), vec![arc]);
    end.make_plan(&net.places, Unbound::Enumerate).expect("unbound variables are enumerated");
    net.transitions.push(end);
    TransitionId::new(net.transitions.len() - 1)
}
