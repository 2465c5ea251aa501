//! The clauses of a transition, and the sets of instances that fairness speaks of.

use netfold_model::typed::{Bag, Expr, Flow, Inhibitor, Op, Span, Type};

use super::build::Rewrite;
use super::draft::Draft;
use super::{Elaborator, build};
use crate::pn::syntax::tree::{ArcKind, Clause, Form, Name, Tree};
use crate::pn::{Error, Result};

impl Elaborator<'_> {
    fn draft(&mut self) -> &mut Draft {
        self.draft.as_mut().expect("a clause belongs to a transition")
    }

    /// Adds a clause that needs nothing but this transition: no call, class of its own or fairness set.
    pub fn clause(&mut self, clause: &Clause) -> Result<()> {
        match clause {
            Clause::Variable { is_hidden, ty, name } => {
                let ty = self.scope.ty(self.module, ty)?;
                self.draft().declare(name, ty, *is_hidden)?;
            }
            Clause::Output { is_hidden, output } => drop(self.output_variable(output, *is_hidden)?),
            Clause::Function(tree) => {
                self.child_name = matches!(&tree.body.form, Form::Call(name, _) if name.text == "spawn")
                    .then(|| tree.name.text.clone());
                let function = self.function(tree)?;
                if self.draft().functions.insert(tree.name.text.clone(), function).is_some() {
                    return Err(Error::declared_twice("function", &tree.name));
                }
            }
            Clause::Arc(kind, place, tokens) => self.arc(*kind, place, tokens.as_ref())?,
            Clause::Gate(tree) => {
                let gate = self.instance_test(tree)?;
                self.draft().add_gate(gate);
            }
            Clause::Hide(tree) => {
                let tests =
                    self.draft().transition.hide.take().into_iter().chain([self.instance_test(tree)?]);
                self.draft().transition.hide =
                    Some(build::fold(Type::bool(), Op::Or(tests.collect()), tree.span));
            }
            Clause::Priority(class) => self.draft().transition.priority = class.unwrap_or_default(),
            Clause::Timing(timing, span) => {
                timing.check().map_err(|message| Error::new(*span, message))?;
                if std::mem::replace(&mut self.draft().transition.timing, *timing) != Default::default() {
                    return Err(Error::new(*span, "this transition already has a timing"));
                }
            }
            Clause::Call(Name { span, .. }) | Clause::Sets(_, Tree { span, .. }) => {
                return Err(Error::new(*span, "only a transition of the model has this clause"));
            }
        }
        Ok(())
    }

    fn instance_test(&mut self, tree: &Tree) -> Result<Expr> {
        let test = self.test(tree)?;
        Ok(self.without_markings(tree.span, |rewrite| rewrite.expr(&test)))
    }

    /// Only on an output arc does `place p` have a value. Elsewhere in a transition it is an evaluation error.
    fn without_markings<T>(&self, span: Span, apply: impl FnOnce(&Rewrite) -> T) -> T {
        let failure = |place| {
            Some(Bag::token(Expr::new(self.net.place(place).ty.clone(), Op::Fail { fatal: false }).at(span)))
        };
        apply(&Rewrite { variable: &|_| None, place: &failure })
    }

    fn arc(&mut self, kind: ArcKind, name: &Name, tree: Option<&Tree>) -> Result<()> {
        let (place, net) = (self.place(name)?, self.net);
        let tokens = tree.map(|tree| self.marking(tree, &net.place(place).ty)).transpose()?;
        let tokens = tokens.zip(tree).map(|(tokens, tree)| match kind {
            ArcKind::Out => tokens,
            _ => self.without_markings(tree.span, |rewrite| rewrite.bag(&tokens)),
        });
        let transition = &mut self.draft().transition;
        match (kind, tokens) {
            (ArcKind::Inhibit, tokens) => transition.inhibitors.push(Inhibitor { place, tokens }),
            (ArcKind::Reset, _) | (_, None) => transition.resets.push(place),
            (ArcKind::In, Some(tokens)) => transition.inputs.push(Flow { place, tokens }),
            (ArcKind::Read, Some(tokens)) => transition.reads.push(Flow { place, tokens }),
            (ArcKind::Out, Some(tokens)) => transition.outputs.push(Flow { place, tokens }),
        }
        Ok(())
    }

    /// This transition's condition for each set that a declaration makes: one for each item of a list and
    /// each term of a sum.
    pub(super) fn sets(&mut self, tree: &Tree, may_qualify: bool, conditions: &mut Vec<Expr>) -> Result<()> {
        (self.may_qualify, self.may_declare) = (may_qualify, !may_qualify);
        match &tree.form {
            Form::List(items) => items.iter().try_for_each(|item| self.sets(item, may_qualify, conditions)),
            Form::Quantified(quantifier) if quantifier.joint == ":" => {
                self.expand(quantifier, &mut |this, condition| {
                    if condition.as_const().is_none() {
                        return Err(Error::new(
                            condition.span,
                            "which sets there are cannot depend on a variable",
                        ));
                    }
                    this.sets(&quantifier.body, may_qualify, conditions)
                })
            }
            _ => self.instance_test(tree).map(|test| conditions.push(test)),
        }
    }
}
