//! Properties of a `.pn` model: MARIA's formulas, and the operators that every model has.

use std::ops::Range;

use netfold_model::typed::ModuleId;
use netfold_model::{Diagnostic, Formula, Linear, Query, Source};

use super::meaning::{Elaborator, Want, as_one, temporal};
use super::syntax::lexer::{Kind, Lexer};
use super::syntax::tree::{Form, Tree};
use super::syntax::{Known, Parser};
use super::{Error, Program, Result, on_large_stack};
use crate::property::Dialect;

/// The file number of text that is not part of the model.
const QUERY_FILE: u32 = u32::MAX;

impl Program {
    pub(super) fn elaborator(&self, module: ModuleId) -> Elaborator<'_> {
        Elaborator::new(&self.scope, &self.net, module).for_property()
    }

    pub(super) fn known(&self, name: &str) -> Option<Known> {
        let (scope, top) = (&self.scope, ModuleId(0));
        let is_value = scope.find_anywhere(top, |names| &names.functions, name).is_some()
            || scope.find_anywhere(top, |names| &names.propositions, name).is_some();
        let place = scope.find_anywhere(top, |names| &names.places, name).map(|_| Known::Place);
        scope.find_type(top, name).map(|_| Known::Type).or(is_value.then_some(Known::Value)).or(place)
    }

    /// Lets `read` parse a piece of text, all of which it must use.
    fn parse<T: Send>(
        &self,
        source: &Source,
        range: Range<usize>,
        read: impl FnOnce(&mut Parser) -> Result<T> + Send,
    ) -> Result<T, Diagnostic> {
        let result = on_large_stack(|| {
            let (mut lexer, mut tokens) = (Lexer::for_query(&source.text, range, QUERY_FILE), Vec::new());
            while tokens.last().is_none_or(|last: &super::syntax::lexer::Token| last.kind != Kind::End) {
                tokens.push(lexer.token()?);
            }
            let known = |name: &str| self.known(name);
            let mut parser = Parser::new(tokens, Some(&known));
            read(&mut parser)
        });
        result.map_err(|error| match error.span {
            span if span.file == QUERY_FILE => Diagnostic {
                help: error.help,
                ..source.error(span.start as usize..span.end as usize, error.message)
            },
            _ => error.render(&self.net.sources),
        })
    }

    fn bound(&self, tree: &Tree) -> Result<Query> {
        let sum = as_one(self.elaborator(ModuleId(0)).whole(tree, Want::Anything)?, tree.span)?;
        let mut terms = Vec::new();
        let sum = temporal::add_counts(&sum, 1, &mut terms)
            .filter(|&constant| constant == 0)
            .and_then(|_| Linear::new(terms));
        sum.map(Query::Bound)
            .ok_or_else(|| Error::new(tree.span, "`bound` takes a weighted sum of places, such as `p + 2*q`"))
    }
}

pub(super) fn classify(formula: Formula, tree: &Tree) -> Result<Query> {
    Query::classify(formula).ok_or_else(|| {
        let error = Error::new(tree.span, "this formula is neither CTL nor LTL");
        error.help("in CTL each temporal operator has its own `E` or `A`; LTL has neither")
    })
}

fn whole_expression(parser: &mut Parser) -> Result<Tree> {
    let tree = parser.expression()?;
    if *parser.peek(0) == Kind::End { Ok(tree) } else { Err(parser.expected("an operator")) }
}

impl Dialect for Program {
    fn query(&self, source: &Source, span: Range<usize>) -> Result<Query, Diagnostic> {
        self.parse(source, span, |parser| {
            let tree = whole_expression(parser)?;
            if let Form::Call(name, arguments) = &tree.form
                && let ("bound", [sum], None) = (
                    name.text.as_str(),
                    &arguments[..],
                    self.known("bound").filter(|&known| known == Known::Value),
                )
            {
                return self.bound(sum);
            }
            classify(self.elaborator(ModuleId(0)).formula(&tree)?, &tree)
        })
    }

    fn formula(&self, source: &Source, span: Range<usize>) -> Result<Formula, Diagnostic> {
        self.parse(source, span, |parser| self.elaborator(ModuleId(0)).formula(&whole_expression(parser)?))
    }

    fn uses_hash(&self) -> bool {
        true
    }
}
