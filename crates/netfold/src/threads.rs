//! Models that create threads, whose markings count as one where a renaming of thread ids relates them.

use std::sync::Arc;

use netfold_formats::picture::{Drawing, Edge, Node as Shown, Picture, Shape};
use netfold_kernel::{System, ThreadOptions, thread_system};
use netfold_model::typed::{Label, Node, Relation, Threads, TypedNet};
use netfold_model::{Atom, Budget, Formula, Limit, Trace};

use crate::model::Kind;
use crate::{Error, Model, Stated};

/// What a renaming of thread ids must keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThreadIds {
    /// The relations that the net and the properties use.
    #[default]
    Used,
    /// All four relations.
    All,
    /// The ids themselves, so that nothing is merged.
    Exact,
}

impl Model {
    pub(crate) fn thread_net(&self) -> Option<&Arc<TypedNet>> {
        match &self.kind {
            Kind::Typed(net) if net.threads.is_some() => Some(net),
            _ => None,
        }
    }

    /// Whether its tokens carry thread ids.
    pub fn has_threads(&self) -> bool {
        self.thread_net().is_some()
    }

    fn change_threads(mut self, change: impl FnOnce(&mut Threads)) -> Self {
        if self.has_threads()
            && let Kind::Typed(net) = &mut self.kind
            && let Some(threads) = &mut Arc::make_mut(net).threads
        {
            change(threads);
        }
        self
    }

    /// The same model, with renamings that keep at least this much. One without thread ids stays as it is.
    pub fn keeping(self, ids: ThreadIds) -> Self {
        self.change_threads(|threads| match ids {
            ThreadIds::Used => {}
            ThreadIds::All => threads.relations = Relation::ALL.into(),
            ThreadIds::Exact => threads.is_exact = true,
        })
    }

    /// The same model, with renamings that preserve these formulas.
    pub(crate) fn preserving<'a>(&self, formulas: impl Iterator<Item = &'a Formula>) -> Self {
        self.clone().change_threads(|threads| {
            for atom in formulas.flat_map(Formula::atoms) {
                if let Atom::Test(test) = atom {
                    threads.observe(Node::Expr(test));
                }
            }
        })
    }

    /// The same model, with renamings that preserve these properties.
    pub(crate) fn preserving_all(&self, properties: &[Stated]) -> Self {
        self.preserving(properties.iter().filter_map(|stated| stated.property.query.formula()))
    }

    /// The same model without the fairness sets that would keep parallel edges between classes apart.
    pub(crate) fn without_thread_fairness(&self) -> Self {
        let unfair = self.thread_net().map(|net| TypedNet { fairness: Vec::new(), ..(**net).clone() });
        Self {
            kind: unfair.map_or_else(|| self.kind.clone(), |net| Kind::Typed(Arc::new(net))),
            ..self.clone()
        }
    }

    /// The system of a model with thread ids.
    pub(crate) fn thread_system(
        &self,
        keeps_parallel_edges: bool,
        budget: &Budget,
    ) -> Option<Arc<dyn System>> {
        let options =
            ThreadOptions { keeps_parallel_edges, alarm: self.alarm.clone(), growth: self.growth.clone() };
        Some(thread_system(self.thread_net()?.clone(), options, budget))
    }

    /// Adds to the limit that ended a search up to renaming what had grown most by then.
    pub(crate) fn with_growth_hint(&self, limit: Limit) -> Limit {
        let seen = self.growth.by_place();
        let Some(net) = self.thread_net().filter(|_| !seen.is_empty()) else { return limit };
        let most = |measure: fn(&(u64, u64)) -> u64| {
            let (place, amount) =
                net.places.iter().zip(seen.iter().map(measure)).max_by_key(|entry| entry.1)?;
            (amount > 1).then_some((&place.name.id, amount))
        };
        let tokens =
            most(|seen| seen.0).map(|(place, count)| format!("`{place}` has grown to {count} tokens"));
        let values =
            most(|seen| seen.1).map(|(place, count)| format!("`{place}` has held {count} different values"));
        match Vec::from_iter(tokens.into_iter().chain(values)).join(", and ") {
            hint if hint.is_empty() => limit,
            hint => {
                Limit::Other(format!("{limit}; the state space may be infinite even up to renaming: {hint}"))
            }
        }
    }

    /// A picture of the graph of the marking in which a run ends: its tokens, its thread ids, and the relations that
    /// renamings keep. Two markings count as one if these graphs are isomorphic.
    pub fn draw_marking(&self, run: &Trace, picture: Picture) -> Result<String, Error> {
        let net = self
            .thread_net()
            .ok_or_else(|| Error::usage("only a net with thread ids has graphs of markings"))?;
        let marking = run
            .replay(&**net, |_| ())
            .map_err(|failure| Error::usage(format!("the trace is no run of the model: {failure}")))?;
        let (ids, facts) = net.facts(&marking);
        let (mut roles, mut tokens, mut arcs) = (vec!["dead"; ids.len()], Vec::new(), Vec::new());
        for (label, about) in &facts {
            match label {
                Label::Related(relation) => arcs.push((about[0], about[1], relation.name().to_owned())),
                Label::Next => {
                    (roles[about[0]], roles[about[1]]) = ("live", "next");
                    arcs.push((about[0], about[1], "next".to_owned()));
                }
                Label::Token(place, blank, count) => {
                    let (place, vertex) = (net.place(*place), ids.len() + tokens.len());
                    let times = if *count > 1 { format!("{count}#") } else { String::new() };
                    tokens.push(format!("{}: {times}{}", place.name.id, place.ty.show(blank)));
                    arcs.extend(
                        about.iter().zip(1..).map(|(&id, position)| (vertex, id, format!("{position}"))),
                    );
                }
            }
        }
        let pid = netfold_model::typed::Type::pid();
        let ids = ids
            .iter()
            .zip(roles)
            .map(|(id, role)| Shown::new(Shape::State, format!("{}\n{role}", pid.show(id))));
        let tokens =
            tokens.into_iter().map(|label| Shown { is_shaded: true, ..Shown::new(Shape::State, label) });
        arcs.sort();
        let edges = arcs.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).map(|parallel| {
            Edge::new(
                parallel[0].0,
                parallel[0].1,
                Vec::from_iter(parallel.iter().map(|arc| &*arc.2)).join(", "),
            )
        });
        Ok(Drawing { nodes: ids.chain(tokens).collect(), edges: edges.collect() }.render(picture)?)
    }
}
