//! A transition while it is being defined, its fusion with others, and its final form.

use std::collections::BTreeMap;

use foldhash::HashMap;
use netfold_model::net::Timing;
use netfold_model::typed::{
    Bag, Expr, Flow, ModuleId, Node, Op, Place, Span, Transition, Type, Unbound, VarId, Variable,
};
use netfold_model::{PlaceId, nearest};

use super::Term;
use super::build::{self, Rewrite};
use super::scope::Function;
use crate::pn::syntax::tree::Name;
use crate::pn::{Error, Result};

const MAX_VARIABLES: usize = 1000;

#[derive(Clone, Default)]
pub struct Draft {
    pub transition: Transition,
    /// Whether it is declared with a colon, and so only serves to be called.
    pub is_callee: bool,
    /// Whether part of its definition was refused.
    pub is_broken: bool,
    pub functions: BTreeMap<String, Function>,
    /// The fairness and enabledness sets that it is in, each with the condition on its instances.
    pub sets: Vec<(usize, Expr)>,
    /// The callees of the parent net on which it synchronises, as positions among all drafts.
    pub labels: Vec<usize>,
    /// The transitions that the fairness declaration under way has named.
    pub mentioned: Vec<Name>,
    /// Where each variable first occurs.
    spans: Vec<Span>,
    by_name: HashMap<String, VarId>,
}

impl Draft {
    pub fn new(name: &Name, module: ModuleId, is_callee: bool) -> Self {
        let transition =
            Transition { name: name.text.as_str().into(), module, span: name.span, ..Transition::default() };
        Self { transition, is_callee, ..Self::default() }
    }

    fn reference(&self, variable: VarId) -> Expr {
        Expr::new(self.transition.variables[variable.index()].ty.clone(), Op::Var(variable))
    }

    fn is_output(&self, variable: VarId) -> bool {
        self.transition.choices.iter().any(|choice| choice.variable == variable)
    }

    pub fn variable(&self, name: &str) -> Option<Expr> {
        self.by_name.get(name).map(|&variable| self.reference(variable))
    }

    pub fn output_declared_at(&self, span: Span) -> Option<Expr> {
        let mut variables = self.transition.choices.iter().map(|choice| choice.variable);
        variables
            .find(|variable| self.spans[variable.index()] == span)
            .map(|variable| self.reference(variable))
    }

    /// A name for an output variable that has none.
    pub fn spare_name(&self) -> String {
        let mut names = (self.transition.choices.len()..).map(|number| format!(":{number:x}"));
        names.find(|name| !self.by_name.contains_key(name)).expect("names do not run out")
    }

    pub fn declare(&mut self, name: &Name, ty: Type, is_hidden: bool) -> Result<Expr> {
        let variable = VarId::new(self.spans.len());
        if self.by_name.contains_key(&name.text) {
            return Err(Error::declared_twice("variable", name));
        }
        if variable.index() >= MAX_VARIABLES {
            return Err(Error::new(
                name.span,
                format!("this transition has more than {MAX_VARIABLES} variables"),
            ));
        }
        self.by_name.insert(name.text.clone(), variable);
        self.spans.push(name.span);
        self.transition.variables.push(Variable { name: name.text.clone(), ty, is_hidden });
        Ok(self.reference(variable).at(name.span))
    }

    /// Adds the conjuncts of a gate one by one, so that each is tested as early as it can be.
    pub fn add_gate(&mut self, gate: Expr) {
        match &*gate.op {
            Op::And(parts) => parts.iter().for_each(|part| self.add_gate(part.clone())),
            _ if gate == Expr::truth(true) => {}
            _ => self.transition.gates.push(gate),
        }
    }

    /// A copy with only the variables that others may bind, and the functions.
    pub fn interface(&self) -> Self {
        let mut interface = Self { functions: self.functions.clone(), ..Self::default() };
        interface.transition.variables = self.transition.variables.clone();
        interface.spans = self.spans.clone();
        let outputs = self.transition.choices.iter().map(|choice| choice.variable.index());
        outputs.for_each(|variable| interface.transition.variables[variable].name.clear());
        interface
    }

    /// Adds everything that another transition has. Variables of one name become one, except output variables.
    pub fn fuse(&mut self, other: &Self, span: Span) -> Result<()> {
        self.is_broken |= other.is_broken;
        let mut renamed = Vec::new();
        for (id, variable) in VarId::all(other.spans.len()).zip(&other.transition.variables) {
            let Variable { name, ty, is_hidden } = variable;
            let mut own = Name { text: name.clone(), span: other.spans[id.index()] };
            renamed.push(match self.by_name.get(name) {
                _ if name.is_empty() => Expr::new(ty.clone(), Op::Fail { fatal: false }),
                Some(_) if other.is_output(id) => {
                    own.text = self.spare_name();
                    self.declare(&own, ty.clone(), *is_hidden)?
                }
                Some(&shared) if self.is_output(shared) => {
                    return Err(Error::new(
                        span,
                        format!("`{name}` is an output variable in only one of the fused transitions"),
                    ));
                }
                Some(&shared) if !self.reference(shared).ty.is(ty) => {
                    let types = format!(
                        "`{}` in one of the fused transitions, and `{ty}` in the other",
                        self.reference(shared).ty
                    );
                    return Err(Error::new(span, format!("the variable `{name}` has the type {types}")));
                }
                Some(&shared) => self.reference(shared),
                None => self.declare(&own, ty.clone(), *is_hidden)?,
            });
        }
        let mut other = other.clone();
        other.rewrite(&Rewrite::variables(&|op| replacement(op, &renamed)));
        for (name, function) in other.functions {
            let value = |function: &Function| constant_body(function).cloned();
            if self.functions.get(&name).is_some_and(|own| value(own) != value(&function)) {
                return Err(Error::new(span, format!("the fused transitions both define `{name}`")));
            }
            self.functions.entry(name).or_insert(function);
        }
        let (own, added) = (&mut self.transition, other.transition);
        own.inputs.extend(added.inputs);
        own.reads.extend(added.reads);
        own.inhibitors.extend(added.inhibitors);
        own.gates.extend(added.gates);
        own.choices.extend(added.choices);
        own.resets.extend(added.resets);
        own.outputs.extend(added.outputs);
        own.priority = if own.priority == 0 { added.priority } else { own.priority };
        own.timing = if own.timing == Timing::Untimed { added.timing } else { own.timing };
        self.sets.extend(other.sets);
        Ok(())
    }

    fn rewrite(&mut self, rewrite: &Rewrite) {
        let transition = &mut self.transition;
        let flows = transition.inputs.iter_mut().chain(&mut transition.reads).chain(&mut transition.outputs);
        let inhibiting = transition.inhibitors.iter_mut().flat_map(|inhibitor| &mut inhibitor.tokens);
        flows.map(|flow| &mut flow.tokens).chain(inhibiting).for_each(|tokens| *tokens = rewrite.bag(tokens));
        for choice in &mut transition.choices {
            choice.condition = choice.condition.as_ref().map(|condition| rewrite.expr(condition));
            if let Some(Op::Var(renamed)) =
                (rewrite.variable)(&Op::Var(choice.variable)).as_ref().map(|new| &*new.op)
            {
                choice.variable = *renamed;
            }
        }
        let tests = transition
            .gates
            .iter_mut()
            .chain(&mut transition.hide)
            .chain(self.sets.iter_mut().map(|set| &mut set.1));
        tests.for_each(|test| *test = rewrite.expr(test));
        self.functions.values_mut().for_each(|function| function.body = function.body.rewritten(rewrite));
    }

    /// Replaces each variable for which fusion has brought a definition.
    fn apply_definitions(&mut self) -> Result<()> {
        let mut is_kept = vec![true; self.spans.len()];
        for id in VarId::all(self.spans.len()) {
            let Variable { name, ty, .. } = &self.transition.variables[id.index()];
            let Some(value) = self.functions.get(name).and_then(constant_body).cloned() else { continue };
            if self.is_output(id) || Node::Expr(&value).variables().contains(&id) {
                continue;
            }
            if !value.ty.is(ty) {
                let message =
                    format!("`{name}` is a variable of type `{ty}`, but is defined as a `{}`", value.ty);
                return Err(Error::new(value.span, message));
            }
            is_kept[id.index()] = false;
            self.rewrite(&Rewrite::variables(&|op| (*op == Op::Var(id)).then(|| value.clone())));
        }
        if is_kept.contains(&false) {
            let number = |at: usize| VarId::new(is_kept[..at].iter().filter(|&&kept| kept).count());
            let variables = self.transition.variables.iter().enumerate();
            let renamed: Vec<_> =
                variables.map(|(at, variable)| Expr::new(variable.ty.clone(), Op::Var(number(at)))).collect();
            self.rewrite(&Rewrite::variables(&|op| replacement(op, &renamed)));
            let (mut kept, mut also_kept) = (is_kept.iter(), is_kept.iter());
            self.transition.variables.retain(|_| kept.next() == Some(&true));
            self.spans.retain(|_| also_kept.next() == Some(&true));
        }
        Ok(())
    }

    /// Checks the whole definition, and makes the plan.
    pub fn finish(&mut self, places: &[Place]) -> Result<()> {
        self.apply_definitions()?;
        self.check_output_variables()?;
        let Transition { inputs, outputs, choices, .. } = &mut self.transition;
        let taken = |place: PlaceId| {
            let flows = inputs.iter().filter(|flow| flow.place == place);
            Some(build::sum(
                places[place.index()].ty.clone(),
                flows.map(|flow| flow.tokens.clone()).collect(),
            ))
        };
        let rewrite = Rewrite { variable: &|_| None, place: &taken };
        outputs.iter_mut().for_each(|flow| flow.tokens = rewrite.bag(&flow.tokens));
        choices
            .iter_mut()
            .flat_map(|choice| &mut choice.condition)
            .for_each(|test| *test = rewrite.expr(test));
        self.transition.make_plan(places, Unbound::Refuse).map_err(|variable| self.unbound(variable))
    }

    fn check_output_variables(&self) -> Result<()> {
        let transition = &self.transition;
        if transition.choices.is_empty() {
            return Ok(());
        }
        let mentioned = |flows: &[Flow]| {
            flows.iter().flat_map(|flow| Node::Bag(&flow.tokens).variables()).collect::<Vec<_>>()
        };
        let mut enabling = [mentioned(&transition.inputs), mentioned(&transition.reads)].concat();
        enabling.extend(transition.gates.iter().flat_map(|gate| Node::Expr(gate).variables()));
        let inhibiting = transition.inhibitors.iter().flat_map(|inhibitor| &inhibitor.tokens);
        enabling.extend(inhibiting.flat_map(|tokens: &Bag| Node::Bag(tokens).variables()));
        let produced = mentioned(&transition.outputs);
        for variable in transition.choices.iter().map(|choice| choice.variable) {
            let flaw = match () {
                _ if enabling.contains(&variable) => "occurs in a gate or on an arc that is no output",
                _ if !produced.contains(&variable) && !transition.variables[variable.index()].ty.is_pid() => {
                    "occurs on no output arc"
                }
                _ => continue,
            };
            let name = &transition.variables[variable.index()].name;
            return Err(Error::new(
                self.spans[variable.index()],
                format!("the output variable `{name}` {flaw}"),
            ));
        }
        Ok(())
    }

    fn unbound(&self, variable: VarId) -> Error {
        let Variable { name, ty, .. } = &self.transition.variables[variable.index()];
        let others =
            self.transition.variables.iter().map(|other| other.name.as_str()).filter(|other| other != name);
        let constants = super::names::constants(Some(ty)).iter().map(|constant| constant.0.as_str());
        let help = match nearest(name, others.chain(constants)).filter(|_| name.len() > 2) {
            Some(near) => format!("did you mean `{near}`?"),
            None if ty.is_pid() => super::threads::ENTERING.to_owned(),
            None => format!(
                "a token binds a variable that stands alone or inside braces; to try every value on an output arc, write `{ty} {name}!`"
            ),
        };
        let message = format!("no input token of `{}` gives `{name}` a value", self.transition.name.id);
        Error::new(self.spans[variable.index()], message).help(help)
    }
}

fn replacement(op: &Op, renamed: &[Expr]) -> Option<Expr> {
    if let Op::Var(variable) = op { Some(renamed[variable.index()].clone()) } else { None }
}

fn constant_body(function: &Function) -> Option<&Expr> {
    match &function.body {
        Term::One(value) if function.parameters.is_empty() => Some(value),
        _ => None,
    }
}
