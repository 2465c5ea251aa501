//! Fluent LTL (Giannakopoulou and Magee, "Fluent model checking for event-based systems", 2003), whose atoms
//! speak of the transitions that have fired.

use foldhash::{HashMap, HashMapExt};
use netfold_model::{Diagnostic, Directory, Event, Formula, Source, TransitionId, nearest};

use super::syntax::{self, Node, Operator};
use super::{Span, logic};

const FORM: &str =
    "a fluent is `fl(on, ...; off, ...; 0)`: what makes it true, what makes it false, and 0 or 1";

/// The transitions of a model, and the fluents that were declared by name.
pub struct Fluents<'a> {
    directory: &'a Directory<'a>,
    declared: HashMap<String, Event>,
}

impl<'a> Fluents<'a> {
    pub fn new(directory: &'a Directory<'a>) -> Self {
        Self { directory, declared: HashMap::new() }
    }

    pub fn declare(&mut self, source: &Source, name: String, at: Span, body: Span) -> Result<(), Diagnostic> {
        if self.declared.contains_key(&name) {
            return Err(source.error(at, format!("the fluent `{name}` is declared twice")));
        }
        if self.directory.transition(&name).is_ok() {
            return Err(source.error(at, format!("`{name}` is the name of a transition already")));
        }
        let fluent = self.fluent(source, &syntax::parse(source, body)?)?;
        self.declared.insert(name, fluent);
        Ok(())
    }

    pub fn formula(&self, source: &Source, span: Span) -> Result<Formula<Event>, Diagnostic> {
        let root = syntax::parse(source, span)?;
        if let Some(quantifier) = root.find(Node::is_quantifier) {
            let message = format!("`{}` is CTL, and fluent LTL speaks of every run", quantifier.text(source));
            return Err(quantifier.error(source, message));
        }
        logic::formula(&root, &|node| self.event(source, node).map(Formula::Atom))
    }

    fn event(&self, source: &Source, node: &Node) -> Result<Event, Diagnostic> {
        match &node.operator {
            Operator::Name(name) => match self.declared.get(name) {
                Some(fluent) => Ok(fluent.clone()),
                None => self.transition(source, node).map(Event::Fired).map_err(|error| {
                    match nearest(name, self.declared.keys().map(String::as_str)) {
                        Some(near) => error.help(format!("there is a fluent `{near}`")),
                        None => error,
                    }
                }),
            },
            Operator::Call(function) if function == "fl" => self.fluent(source, node),
            Operator::Call(_) => Err(node.unknown_function(source, FORM)),
            _ => Err(node.error(source, "fluent LTL speaks of transitions and fluents, not of markings")),
        }
    }

    fn fluent(&self, source: &Source, call: &Node) -> Result<Event, Diagnostic> {
        let malformed = |node: &Node| node.error(source, "this is not the form of a fluent").help(FORM);
        let ("fl", [on, off, start]) = (call.text(source), &call.operands[..]) else {
            return Err(malformed(call));
        };
        let initially = match start.operands.iter().map(|node| &node.operator).collect::<Vec<_>>()[..] {
            [Operator::Number(0) | Operator::Const(false)] => false,
            [Operator::Number(1) | Operator::Const(true)] => true,
            _ => return Err(malformed(start)),
        };
        let initiating = self.set(source, on, &[])?;
        Ok(Event::Fluent { terminating: self.set(source, off, &initiating)?, initiating, initially })
    }

    /// The transitions of a group, ascending, none of which may be `taken`.
    fn set(
        &self,
        source: &Source,
        group: &Node,
        taken: &[TransitionId],
    ) -> Result<Vec<TransitionId>, Diagnostic> {
        let mut set = Vec::new();
        for node in &group.operands {
            let transition = self.transition(source, node)?;
            if taken.binary_search(&transition).is_ok() {
                return Err(node.error(source, "a transition cannot make a fluent both true and false"));
            }
            set.push(transition);
        }
        set.sort_unstable();
        set.dedup();
        Ok(set)
    }

    fn transition(&self, source: &Source, node: &Node) -> Result<TransitionId, Diagnostic> {
        node.resolve(source, |name| self.directory.transition(name))
    }
}
