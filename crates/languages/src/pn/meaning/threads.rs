//! Thread ids in expressions, and the rules of a well-formed net that creates threads.

use netfold_model::typed::{
    Bag, BagOp, Choice, Expr, Flow, Kind, Node, Op, Place, Relation, Span, Threads, Transition, Type,
    TypedNet, first_thread,
};

use super::{Elaborator, Want};
use crate::pn::syntax::tree::{Name, Tree};
use crate::pn::{Error, Printer, Result};

pub const ENTERING: &str = "thread rule 1: a transition takes control tokens with distinct variables as owners, and inputs bind its variables";
const CONTINUING: &str = "thread rule 2: an entering thread gets back one control token, or none if it ends";
const CHILDREN: &str = "thread rule 3: a new child has an entering parent and gets one control token, and no other thread gets any";
pub const NO_LITERALS: &str =
    "thread rule 4: ids come from tokens and from `spawn`; only the first control token names one, as `main`";
pub const OPAQUE: &str = "thread rule 5: the ids in tokens are seen only through `==`, `!=`, `parent`, `ancestor`, `prev` and `elder`";

impl Elaborator<'_> {
    /// `spawn` or a relation, in a model that gives the name no meaning of its own.
    pub(super) fn thread_call(
        &mut self,
        name: &Name,
        arguments: &[Tree],
        span: Span,
    ) -> Result<Option<Expr>> {
        let pid = Type::pid();
        let relation = Relation::ALL.into_iter().find(|relation| relation.name() == name.text);
        Ok(Some(match (relation, arguments) {
            (Some(relation), [a, b]) => {
                let (a, b) = (self.one(a, Want::Exactly(&pid))?, self.one(b, Want::Exactly(&pid))?);
                Expr::new(Type::bool(), Op::Related(relation, a, b)).at(span)
            }
            (None, [parent]) if name.text == "spawn" => {
                let parent = self.one(parent, Want::Exactly(&pid))?;
                let Some(draft) = self.draft.as_mut().filter(|_| self.may_declare) else {
                    return Err(Error::new(span, "only a transition can create a thread"));
                };
                let (name, before) = (self.child_name.take(), draft.transition.births().count());
                let numbered = (before + 1..).map(|number| format!("child{number}"));
                let text = name.into_iter().chain(numbered).find(|name| draft.variable(name).is_none());
                let variable = netfold_model::typed::VarId::new(draft.transition.variables.len());
                let child =
                    draft.declare(&Name { text: text.expect("names do not run out"), span }, pid, false)?;
                let birth = Expr::new(Type::bool(), Op::Related(Relation::Parent, parent, child.clone()));
                draft.transition.choices.push(Choice { variable, condition: Some(birth.at(span)) });
                child
            }
            _ => return Ok(None),
        }))
    }

    /// `main`, or the error for a name that can only be meant for a particular thread.
    pub(super) fn thread_constant(&self, name: &Name) -> Result<Expr> {
        if self.may_name_main {
            return Ok(Expr::constant(Type::pid(), first_thread()).at(name.span));
        }
        let message = "a renaming of thread ids does not preserve what is said of one particular thread";
        Err(Error::new(name.span, message).help(NO_LITERALS))
    }
}

/// Checks the declaration of a control place.
pub fn check_control(place: &Place) -> Result<()> {
    let first =
        if let Kind::Struct(parts) = place.ty.kind() { parts.first().map(|part| &part.ty) } else { None };
    if !first.unwrap_or(&place.ty).is_pid() {
        let message =
            "the type of a control place is `pid`, or a structure that starts with the owner's `pid`";
        return Err(Error::new(place.span, message));
    }
    if place.invariant.is_some() {
        return Err(Error::new(place.span, "a control place cannot be defined by other places"));
    }
    Ok(())
}

/// Checks a net that has thread ids, and notes its control places and relations in it.
pub fn admit(net: &mut TypedNet, is_control: Vec<bool>) -> Vec<Error> {
    let Some(first) = net.places.iter().find(|place| place.ty.has_pids()) else { return Vec::new() };
    let control = || net.places.iter().zip(&is_control).filter(|place| *place.1).map(|place| place.0);
    let mut marked = control().filter(|place| !place.initial.is_empty());
    let flawed = match (marked.next(), marked.next()) {
        (Some(only), None) if only.initial.total() == 1 => None,
        (one, other) => Some(other.or(one).unwrap_or(first)),
    };
    if let Some(place) = flawed {
        let error = Error::new(place.span, "a net with thread ids starts with exactly one control token");
        return vec![error.help("declare it as in `place start control pid: main;`")];
    }
    if !net.subnets.is_empty() {
        return vec![Error::new(first.span, "a net with thread ids cannot have subnets")];
    }
    let mut errors: Vec<_> = (net.transitions.iter())
        .filter_map(|transition| Rules { net, is_control: &is_control, transition }.check().err())
        .collect();
    let mut threads = Threads { is_control, ..Threads::default() };
    for root in expressions(net) {
        threads.observe(root);
        errors.extend(root.descendants().find_map(|node| match node {
            Node::Expr(expr) if *expr.op == Op::Fail { fatal: true } => Some(
                Error::new(expr.span, "a net with thread ids cannot use `fatal`").help("write `undefined`"),
            ),
            _ => None,
        }));
    }
    net.threads = Some(threads);
    errors
}

/// All that a search evaluates.
fn expressions(net: &TypedNet) -> Vec<Node<'_>> {
    let mut tests: Vec<_> =
        net.rejects.iter().chain(&net.deadlocks).map(|assertion| &assertion.test).collect();
    tests.extend(net.fairness.iter().flat_map(|set| &set.1.members).map(|member| &member.1));
    let mut bags: Vec<_> = net.places.iter().flat_map(|place| &place.invariant).collect();
    for transition in &net.transitions {
        let Transition { inputs, reads, outputs, inhibitors, gates, .. } = transition;
        bags.extend(inputs.iter().chain(reads).chain(outputs).map(|flow| &flow.tokens));
        bags.extend(inhibitors.iter().flat_map(|inhibitor| &inhibitor.tokens));
        tests.extend(gates.iter().chain(value_conditions(transition)));
    }
    tests.into_iter().map(Node::Expr).chain(bags.into_iter().map(Node::Bag)).collect()
}

/// The conditions of the output variables that are not children.
fn value_conditions(transition: &Transition) -> impl Iterator<Item = &Expr> {
    let plain =
        transition.choices.iter().filter(|choice| !transition.variables[choice.variable.index()].ty.is_pid());
    plain.flat_map(|choice| &choice.condition)
}

struct Rules<'a> {
    net: &'a TypedNet,
    is_control: &'a [bool],
    transition: &'a Transition,
}

impl Rules<'_> {
    fn broken(&self, rule: &str, span: Span, flaw: String) -> Error {
        let span = if span.file == 0 { self.transition.span } else { span };
        Error::new(span, format!("transition `{}` {flaw}", self.transition.name.id)).help(rule)
    }

    fn show(&self, id: &Expr) -> String {
        Printer::new(self.net, &self.transition.variables).expr(id)
    }

    fn check(&self) -> Result<()> {
        let transition = self.transition;
        let (entering, leaving) =
            (self.owners(&transition.inputs, ENTERING)?, self.owners(&transition.outputs, CONTINUING)?);
        if entering.is_empty() {
            return Err(self.broken(ENTERING, transition.span, "takes no control token".into()));
        }
        for (at, owner) in entering.iter().enumerate() {
            let whole = if let Op::Field(whole, 0) = &*owner.op { whole } else { owner };
            if !matches!(*whole.op, Op::Var(_)) {
                return Err(self.broken(
                    ENTERING,
                    owner.span,
                    "takes a control token whose owner is no variable".into(),
                ));
            } else if entering[..at].contains(owner) {
                return Err(self.broken(
                    ENTERING,
                    owner.span,
                    format!("takes two control tokens of `{}`", self.show(owner)),
                ));
            }
        }
        if let Some(&place) = transition.resets.iter().find(|place| self.is_control[place.index()]) {
            let flaw = format!("resets the control place `{}`", self.net.place(place).name.id);
            return Err(self.broken(ENTERING, transition.span, flaw));
        }
        let mut children = Vec::new();
        for (child, parent) in transition.births() {
            let child = Expr::new(Type::pid(), Op::Var(child));
            let flaw = match () {
                _ if !entering.contains(parent) => {
                    format!("creates a child of `{}`, which does not enter", self.show(parent))
                }
                _ if !leaving.contains(&child) => {
                    format!("gives its child `{}` no control token", self.show(&child))
                }
                _ => {
                    children.push(child);
                    continue;
                }
            };
            return Err(self.broken(CHILDREN, parent.span, flaw));
        }
        for (at, owner) in leaving.iter().enumerate() {
            let rule = if entering.contains(owner) { CONTINUING } else { CHILDREN };
            if leaving[..at].contains(owner) {
                return Err(self.broken(
                    rule,
                    owner.span,
                    format!("gives `{}` two control tokens", self.show(owner)),
                ));
            } else if !entering.contains(owner) && !children.contains(owner) {
                let flaw = format!(
                    "gives a control token to `{}`, which neither enters nor is new",
                    self.show(owner)
                );
                return Err(self.broken(rule, owner.span, flaw));
            }
        }
        let outputs = transition.outputs.iter().map(|flow| Node::Bag(&flow.tokens));
        outputs
            .chain(value_conditions(transition).map(Node::Expr))
            .try_for_each(|root| self.check_relations(root))
    }

    /// Refuses a relation that a new child could get into, even by way of a `map`.
    fn check_relations(&self, root: Node) -> Result<()> {
        let has_child = |node: Node| {
            node.variables().iter().any(|&variable| self.transition.births().any(|birth| birth.0 == variable))
        };
        let is_local = |node: Node| matches!(node, Node::Expr(expr) if matches!(*expr.op, Op::Local(_)));
        for node in root.descendants() {
            if let Node::Expr(expr) = node
                && let Op::Related(..) = *expr.op
                && (has_child(node) || node.descendants().any(is_local) && has_child(root))
            {
                return Err(self.broken(
                    OPAQUE,
                    expr.span,
                    "tests a relation of a thread that it creates".into(),
                ));
            }
        }
        Ok(())
    }

    /// The owners of the control tokens on some arcs.
    fn owners(&self, flows: &[Flow], rule: &str) -> Result<Vec<Expr>> {
        let mut owners = Vec::new();
        let control = flows.iter().filter(|flow| self.is_control[flow.place.index()]);
        let mut pending: Vec<&Bag> = control.map(|flow| &flow.tokens).rev().collect();
        while let Some(bag) = pending.pop() {
            match &*bag.op {
                BagOp::Token(token) => owners.push(owner(token)),
                BagOp::Sum(parts) => pending.extend(parts.iter().rev()),
                BagOp::Const(tokens) if tokens.is_empty() => {}
                other => {
                    let span = if let BagOp::Scale(count, _) = other { count.span } else { Span::default() };
                    return Err(self.broken(
                        rule,
                        span,
                        "does not list its control tokens one by one".into(),
                    ));
                }
            }
        }
        Ok(owners)
    }
}

fn owner(token: &Expr) -> Expr {
    match &*token.op {
        Op::Check(inner) => owner(inner),
        _ if token.ty.is_pid() => token.clone(),
        Op::Make(items) => owner(&items[0]),
        _ => Expr::new(Type::pid(), Op::Field(token.clone(), 0)).at(token.span),
    }
}
