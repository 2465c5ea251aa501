//! Names in expressions: variables, constants, functions, places and quantifiers.

use netfold_model::typed::{Bag, BagOp, Choice, Expr, Kind, Leaf, Op, Span, Type, Value};
use netfold_model::{Atom, Directory, Formula, PlaceId};

use super::build::{self, Rewrite};
use super::scope::Function;
use super::{Elaborator, Local, MAX_WORK, Term, Want, temporal};
use crate::pn::syntax::tree::{FunctionTree, Name, Output, Quantifier, Tree};
use crate::pn::{Error, Result};

/// Lower than the limit of a declaration, since each function can double the one before.
const MAX_CALL: usize = 500_000;

/// The constants of an enumeration; none for another type.
pub fn constants(ty: Option<&Type>) -> &[(String, i64)] {
    match ty.map(Type::kind) {
        Some(Kind::Leaf(Leaf::Enum(constants))) => constants,
        _ => &[],
    }
}

impl Elaborator<'_> {
    pub(super) fn resolve(&mut self, name: &Name, want: Want) -> Result<Term> {
        let (scope, text, span) = (self.scope, name.text.as_str(), name.span);
        let local = self.locals.iter().rfind(|local| local.name == text).map(|local| local.value.clone());
        if let Some(variable) = local.or_else(|| self.draft.as_ref()?.variable(text)) {
            return Ok(Term::One(variable.at(span)));
        }
        if self.function_named(text, true).is_some() {
            return self.call(name, &[], span);
        }
        if let (Some(ty), Some(constant)) = (want.ty(), constants(want.ty()).iter().find(|c| c.0 == text)) {
            let number = Expr::constant(ty.clone(), Value::Int(constant.1));
            return self.apply(ty.clone(), Op::Check(number), span).map(Term::One);
        }
        if !self.may_declare
            && let Some(test) = scope.find_anywhere(self.module, |names| &names.propositions, text)
        {
            return Ok(Term::One(test.clone()));
        }
        if self.is_property
            && let Ok(tokens) = self.contents(name)
        {
            return Ok(Term::One(Expr::new(Type::unsigned(), Op::Cardinality(tokens)).at(span)));
        }
        match (&mut self.draft, want.ty()) {
            (Some(draft), Some(ty)) if self.may_declare && !scope.broken.contains(text) => {
                Ok(Term::One(draft.declare(name, ty.clone(), false)?))
            }
            (_, Some(ty)) if ty.is_pid() && text == "main" => self.thread_constant(name).map(Term::One),
            _ => Err(self.unknown_value(name, want)),
        }
    }

    fn unknown_value(&self, name: &Name, want: Want) -> Error {
        let (scope, module, text) = (self.scope, self.module, name.text.as_str());
        let known = (self.locals.iter().map(|local| local.name.as_str()))
            .chain(
                self.draft
                    .iter()
                    .flat_map(|draft| draft.transition.variables.iter().map(|v| v.name.as_str())),
            )
            .chain(scope.visible(module, |names| &names.functions))
            .chain(scope.visible(module, |names| &names.propositions))
            .chain(scope.visible(module, |names| &names.places).filter(|_| self.is_property))
            .chain(constants(want.ty()).iter().map(|constant| constant.0.as_str()));
        let error = scope.unknown("variable or constant", name, known);
        let mut types = scope.visible(module, |names| &names.types);
        if let Some(ty) =
            types.find(|ty| constants(scope.find_type(module, ty).as_ref()).iter().any(|c| c.0 == text))
        {
            error.help(format!("the context does not give its type; write `is {ty} {text}`"))
        } else if self.place(name).is_ok() {
            error.help(format!("the tokens of that place are `place {text}`"))
        } else if self.is_property && self.net.transitions.iter().any(|transition| transition.name.id == text)
        {
            error.help(format!("that is a transition; write `enabled({text})`"))
        } else {
            error
        }
    }

    /// A transition's own function hides a global one, except that a bare name asks for a constant.
    fn function_named(&self, name: &str, is_bare: bool) -> Option<&Function> {
        let own = self.draft.as_ref().and_then(|draft| draft.functions.get(name));
        let global = self.scope.find(self.module, |names| &names.functions, name);
        let distant = || {
            self.scope.find_anywhere(self.module, |names| &names.functions, name).filter(|_| self.is_property)
        };
        own.into_iter()
            .chain(global.or_else(distant))
            .find(|function| !is_bare || function.parameters.is_empty())
    }

    pub(super) fn call(&mut self, name: &Name, arguments: &[Tree], span: Span) -> Result<Term> {
        let function =
            self.function_named(&name.text, arguments.is_empty()).or(self.function_named(&name.text, false));
        let Some(Function { parameters, body }) = function.cloned() else {
            if !self.scope.broken.contains(&name.text)
                && let Some(call) = self.thread_call(name, arguments, span)?
            {
                return Ok(Term::One(call));
            }
            if self.is_property && name.text == "bound" {
                return Err(Error::new(span, "`bound` is a property of its own, whose answer is a number"));
            }
            return Err(self.scope.unknown(
                "function",
                name,
                self.scope.visible(self.module, |names| &names.functions),
            ));
        };
        if parameters.len() != arguments.len() {
            let (wanted, given) = (parameters.len(), arguments.len());
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(Error::new(
                span,
                format!("`{}` takes {wanted} argument{plural}, not {given}", name.text),
            ));
        }
        let mut values = Vec::new();
        for ((local, ty), argument) in parameters.iter().zip(arguments) {
            values.push((Op::Local(*local), self.one(argument, Want::Exactly(ty))?));
        }
        let argument =
            |variable: &Op| values.iter().find(|entry| entry.0 == *variable).map(|entry| entry.1.clone());
        let term = match body.rewritten(&Rewrite::variables(&argument)) {
            Term::One(constant) if constant.as_const().is_some() => Term::One(constant.at(span)),
            term => term,
        };
        let before = self.work;
        self.measure(&term, span)?;
        if self.work - before > MAX_CALL {
            return Err(Error::new(span, format!("this call expands to more than {MAX_CALL} operators")));
        }
        Ok(term)
    }

    /// The meaning of a function's definition.
    pub fn function(&mut self, tree: &FunctionTree) -> Result<Function> {
        let (ty, mut parameters) = (self.scope.ty(self.module, &tree.ty)?, Vec::new());
        self.locals.clear();
        for (ty, name) in &tree.parameters {
            if self.locals.iter().any(|local| local.name == name.text) {
                return Err(Error::declared_twice("parameter", name));
            }
            let ty = self.scope.ty(self.module, ty)?;
            parameters.push((self.bind_local(name, ty.clone()), ty));
        }
        let body = self.whole(&tree.body, Want::Exactly(&ty));
        self.locals.clear();
        Ok(Function { parameters, body: body? })
    }

    pub(super) fn bind_local(&mut self, name: &Name, ty: Type) -> netfold_model::typed::LocalId {
        let local = self.scope.fresh_local();
        self.locals.push(Local {
            name: name.text.clone(),
            value: Expr::new(ty, Op::Local(local)),
            is_quantifier: false,
        });
        local
    }

    pub fn place(&self, name: &Name) -> Result<PlaceId> {
        let declared = self.scope.find_anywhere(self.module, |names| &names.places, &name.text).copied();
        let qualified =
            || self.net.places.iter().position(|place| place.name.id == name.text).map(PlaceId::new);
        declared.or_else(|| qualified().filter(|_| self.is_property)).ok_or_else(|| {
            self.scope.unknown("place", name, self.net.places.iter().map(|place| place.name.id.as_str()))
        })
    }

    pub(super) fn contents(&self, name: &Name) -> Result<Bag> {
        let place = self.place(name)?;
        Ok(Bag::new(self.net.place(place).ty.clone(), BagOp::Place(place)))
    }

    pub(super) fn enabled(&self, names: &[Name]) -> Result<Term> {
        let directory = Directory::new(self.net);
        let find =
            |name: &Name| directory.transition(&name.text).map_err(|message| Error::new(name.span, message));
        Ok(Term::Temporal(Formula::Atom(Atom::Fireable(names.iter().map(find).collect::<Result<_>>()?))))
    }

    /// Calls `each` for every value of the quantifier that its condition does not rule out, with that condition.
    pub(super) fn expand(
        &mut self,
        quantifier: &Quantifier,
        each: &mut dyn FnMut(&mut Self, Expr) -> Result<()>,
    ) -> Result<()> {
        let ty = self.enumerable_type(&quantifier.ty, MAX_WORK as u128 / 4)?;
        for value in ty.values() {
            let value = Expr::constant(ty.clone(), value);
            self.locals.push(Local { name: quantifier.name.text.clone(), value, is_quantifier: true });
            let condition = match &quantifier.condition {
                Some(condition) => self.truth(condition, Want::Hint(&ty)),
                None => Ok(Expr::truth(true)),
            };
            let result = condition.and_then(|condition| match condition.as_const() {
                Some(Value::Int(0)) => Ok(()),
                _ => each(self, condition),
            });
            self.locals.pop();
            result?;
        }
        Ok(())
    }

    fn enumerable_type(&self, name: &Name, most: u128) -> Result<Type> {
        let ty = self.scope.ty(self.module, name)?;
        if ty.count().is_none_or(|count| count > most) {
            let error =
                Error::new(name.span, format!("the type `{ty}` has more than {most} values to go through"));
            return Err(error.help("give it a constraint, as in `typedef unsigned (0..9) digit;`"));
        }
        Ok(ty)
    }

    pub(super) fn quantified(&mut self, quantifier: &Quantifier, want: Want, span: Span) -> Result<Term> {
        let (mut bags, mut operands) = (Vec::new(), Vec::new());
        self.expand(quantifier, &mut |this, condition| {
            if quantifier.joint == ":" {
                bags.push(build::scale(condition, this.many(&quantifier.body, want)?));
                return Ok(());
            }
            let body = this.condition(&quantifier.body, want.loosely())?;
            operands.push(match quantifier.joint {
                _ if condition.as_const().is_some() => body,
                "&&" => temporal::connect("||", vec![Term::One(build::not(condition)), body], span),
                _ => temporal::connect("&&", vec![Term::One(condition), body], span),
            });
            Ok(())
        })?;
        match quantifier.joint {
            ":" => self.sum(bags, want, span).map(Term::Many),
            joint => Ok(temporal::connect(joint, operands, span)),
        }
    }

    /// `.name` is the variable `name[value]`, for the value of a quantifier.
    pub(super) fn indexed_variable(
        &mut self,
        name: &Name,
        quantifier: Option<&Name>,
        is_previous: bool,
        want: Want,
    ) -> Result<Expr> {
        let is_meant =
            |local: &&Local| local.is_quantifier && quantifier.is_none_or(|named| named.text == local.name);
        let Some(Local { value: index, .. }) = self.locals.iter().rfind(is_meant) else {
            return Err(Error::new(
                quantifier.unwrap_or(name).span,
                "there is no such quantifier around this variable",
            ));
        };
        let value = index.as_const().expect("a quantifier's value is constant");
        let value = if is_previous { index.ty.predecessor(value) } else { value.clone() };
        let name = Name { text: format!("{}[{}]", name.text, index.ty.show(&value)), span: name.span };
        super::as_one(self.resolve(&name, want)?, name.span)
    }

    /// Inside a quantifier, all expansions of one `t!` share a variable.
    pub(super) fn output_variable(&mut self, output: &Output, is_hidden: bool) -> Result<Expr> {
        let (ty, span) = (self.enumerable_type(&output.ty, (u32::MAX - 1).into())?, output.ty.span);
        let Some(draft) = self.draft.as_mut().filter(|_| self.may_declare) else {
            return Err(Error::new(span, "only the output arcs of a transition have output variables"));
        };
        if let Some(variable) = draft.output_declared_at(span) {
            return Ok(variable);
        }
        let name = Name {
            text: output.name.as_ref().map_or_else(|| draft.spare_name(), |name| name.text.clone()),
            span,
        };
        let declared = draft.declare(&name, ty.clone(), is_hidden)?;
        let condition =
            output.condition.as_ref().map(|tree| self.truth(tree, Want::Hint(&ty))).transpose()?;
        if let (Some(draft), Op::Var(variable)) = (&mut self.draft, &*declared.op) {
            draft.transition.choices.push(Choice { variable: *variable, condition });
        }
        Ok(declared)
    }

    /// `trans name: condition`, for the transition whose membership of a set is being worked out.
    pub(super) fn instances(&mut self, name: &Name, condition: Option<&Tree>, span: Span) -> Result<Expr> {
        let Some(draft) = self.draft.as_mut().filter(|_| self.may_qualify) else {
            let error = Error::new(span, "`trans` belongs at the top level of a fairness declaration");
            return Err(error.help(
                "put each `trans name: condition` in parentheses, or end the previous declaration with `;`",
            ));
        };
        draft.mentioned.push(name.clone());
        let is_meant = draft.transition.name.id == name.text && !draft.is_callee;
        let Some(condition) = condition.filter(|_| is_meant) else { return Ok(Expr::truth(is_meant)) };
        self.may_qualify = false;
        let test = self.test(condition);
        self.may_qualify = true;
        test
    }
}

impl Term {
    pub(super) fn rewritten(&self, rewrite: &Rewrite) -> Self {
        match self {
            Self::One(expr) => Self::One(rewrite.expr(expr)),
            Self::Many(bag) => Self::Many(rewrite.bag(bag)),
            Self::Position(buffer, index) => Self::Position(rewrite.expr(buffer), rewrite.expr(index)),
            Self::Temporal(formula) => Self::Temporal(formula.substitute(&mut |atom| match atom {
                Atom::Test(test) => temporal::lift(Self::One(rewrite.expr(test))),
                _ => Formula::Atom(atom.clone()),
            })),
        }
    }
}
