//! Expressions and formulas, by precedence climbing.

use netfold_model::typed::Span;

use super::lexer::Kind;
use super::tree::{Form, Name, Output, Quantifier, Tree};
use super::{Known, Parser};
use crate::pn::Result;

// How tightly operators bind. An operand at some level takes in the operators of that level and above.
const SELECTION: u8 = 0;
const IMPLICATION: u8 = 2;
const TEMPORAL: u8 = 8;
const MULTIPLICITY: u8 = 16;
const UNARY: u8 = 17;
const POSTFIX: u8 = 21;

/// The level of each infix operator, and that of its right operand.
fn infix_levels(operator: &str) -> Option<(u8, u8)> {
    let level = match operator {
        "?" => SELECTION,
        "until" | "release" | "<->" => 1,
        "=>" | "<=>" => IMPLICATION,
        "->" => return Some((IMPLICATION, IMPLICATION)),
        "||" => 3,
        "^^" => 4,
        "&&" => 5,
        "U" | "R" | "W" => return Some((6, 6)),
        "|" => TEMPORAL,
        "^" => 9,
        "&" => 10,
        "==" | "!=" => 11,
        "<" | "<=" | ">" | ">=" => 12,
        "<<" | ">>" => 13,
        "+" | "-" => 14,
        "*" | "/" | "%" => 15,
        "#" | "is" => return Some((MULTIPLICITY, MULTIPLICITY)),
        "equals" => UNARY,
        "subset" => 18,
        "minus" | "union" => 19,
        "intersect" => 20,
        "." | "[" => POSTFIX,
        _ => return None,
    };
    Some((level, level + 1))
}

/// The words that open a clause of a transition without being reserved.
pub const CLAUSE_WORDS: [&str; 7] = ["read", "inhibit", "reset", "immediate", "delay", "interval", "rate"];
const TEMPORAL_PREFIXES: [&str; 11] = ["X", "F", "G", "E", "A", "EX", "EF", "EG", "AX", "AF", "AG"];
const TEMPORAL_INFIXES: [&str; 3] = ["U", "R", "W"];

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Tree> {
        self.operand(SELECTION)
    }

    /// Expressions with commas between them.
    pub fn list(&mut self) -> Result<Tree> {
        let start = self.span();
        let mut items = self.commas(Self::expression)?;
        Ok(if items.len() == 1 { items.remove(0) } else { self.tree(start, Form::List(items)) })
    }

    fn tree(&self, start: Span, form: Form) -> Tree {
        Tree { form, span: start.to(self.previous_span()) }
    }

    fn inner(&mut self, level: u8) -> Result<Box<Tree>> {
        self.operand(level).map(Box::new)
    }

    fn closed_by(&mut self, close: &str) -> Result<Box<Tree>> {
        let tree = self.inner(SELECTION)?;
        self.expect(close)?;
        Ok(tree)
    }

    fn operand(&mut self, level: u8) -> Result<Tree> {
        self.nested(|this| {
            let start = this.span();
            let form = this.primary()?;
            let mut tree = this.tree(start, form);
            loop {
                let operator = this.temporal_word(0, &TEMPORAL_INFIXES).unwrap_or(this.symbol(0));
                let Some((_, right)) = infix_levels(operator).filter(|levels| levels.0 >= level) else {
                    return Ok(tree);
                };
                this.advance();
                let form = this.continuation(tree, operator, right)?;
                tree = this.tree(start, form);
            }
        })
    }

    /// A temporal operator that is spelt like a name.
    fn temporal_word(&self, ahead: usize, words: &[&'static str]) -> Option<&'static str> {
        self.model?;
        words.iter().copied().find(|&word| word == self.word(ahead))
    }

    fn continuation(&mut self, left: Tree, operator: &'static str, level: u8) -> Result<Form> {
        if let Form::Chain(joint, _) = left.form
            && joint == operator
            && let Form::Chain(_, mut operands) = left.form
        {
            operands.push(self.operand(level)?);
            return Ok(Form::Chain(operator, operands));
        }
        self.deepen()?;
        let left = Box::new(left);
        Ok(match operator {
            "&&" | "||" | "union" => Form::Chain(operator, vec![*left, self.operand(level)?]),
            "?" => {
                let mut branches = vec![self.expression()?];
                while self.eat(":") {
                    branches.push(self.expression()?);
                }
                Form::Select(left, branches)
            }
            "is" => Form::Is(left, self.name()?),
            "[" => Form::Index(left, self.closed_by("]")?),
            "." if !self.eat("{") => Form::Field(left, self.name()?),
            "." if self.eat("[") => Form::WithItem(left, self.closed_by("]")?, self.closed_by("}")?),
            "." => Form::WithField(left, self.name()?, self.closed_by("}")?),
            _ => Form::Infix(operator, left, self.inner(level)?),
        })
    }

    fn primary(&mut self) -> Result<Form> {
        let symbol = match *self.peek(0) {
            Kind::Name { .. } => return self.named(),
            Kind::Symbol(symbol) => symbol,
            _ => "",
        };
        let (literal, unexpected) = (self.peek(0).clone(), self.at);
        self.advance();
        Ok(match symbol {
            "" if let Kind::Number(number) = literal => Form::Number(number),
            "" if let Kind::Character(code) = literal => Form::Character(code),
            "true" | "false" | "undefined" | "fatal" | "empty" => Form::Word(symbol),
            "deadlock" if self.model.is_some() => Form::Word(symbol),
            "enabled" if self.model.is_some() => self.enabled()?,
            "place" => Form::Place(self.name()?),
            "#" | "<" | ">" => Form::OfType(symbol, self.name()?),
            "(" => {
                let inner = self.list()?;
                self.expect(")")?;
                inner.form
            }
            "{" if self.eat("}") => Form::Braces(Vec::new()),
            "{" => {
                let items = self.commas(Self::component)?;
                self.expect("}")?;
                Form::Braces(items)
            }
            "is" => Form::Cast(self.name()?, self.inner(POSTFIX)?),
            "atom" => Form::Prefix(symbol, self.inner(POSTFIX)?),
            // Before a token count, as on a place/transition net, negation spans the comparison.
            "!" if self.known(0) == Some(Known::Place) => Form::Prefix(symbol, self.inner(TEMPORAL)?),
            "!" | "~" | "-" | "+" | "|" | "*" | "/" | "%" | "cardinality" | "min" | "max" => {
                Form::Prefix(symbol, self.inner(UNARY)?)
            }
            "<>" | "[]" | "()" => Form::Prefix(symbol, self.inner(TEMPORAL)?),
            "." | ":" => {
                let name = self.name()?;
                let has_quantifier = self.is_name(0) && !self.starts_something_else(0);
                let quantifier = has_quantifier.then(|| self.name()).transpose()?;
                Form::Indexed { name, quantifier, is_previous: symbol == ":" }
            }
            "subset" | "map" => {
                let (mut count, mut value) = (None, self.name()?);
                if symbol == "map" && self.eat("#") {
                    count = Some(std::mem::replace(&mut value, self.name()?));
                }
                self.expect("{")?;
                let source = Box::new(self.list()?);
                self.expect("}")?;
                Form::ForEach {
                    is_filter: symbol == "subset",
                    count,
                    value,
                    source,
                    body: self.inner(UNARY)?,
                }
            }
            "trans" if self.is_name(0) && !matches!(self.symbol(1), "in" | "out" | "{") => {
                let name = self.name()?;
                Form::Instances(name, self.eat(":").then(|| self.inner(SELECTION)).transpose()?)
            }
            _ => {
                self.at = unexpected;
                return Err(self.expected("an expression"));
            }
        })
    }

    fn component(&mut self) -> Result<(Option<Name>, Tree)> {
        let name = (self.is_name(0) && self.symbol(1) == ":").then(|| self.name()).transpose()?;
        if name.is_some() {
            self.advance();
        }
        Ok((name, self.expression()?))
    }

    fn enabled(&mut self) -> Result<Form> {
        self.expect("(")?;
        let names = self.commas(Self::name)?;
        self.expect(")")?;
        Ok(Form::Enabled(names))
    }

    fn starts_something_else(&self, ahead: usize) -> bool {
        CLAUSE_WORDS.contains(&self.word(ahead)) || self.temporal_word(ahead, &TEMPORAL_INFIXES).is_some()
    }

    /// Whether a token that follows a word such as `F` makes that an operator.
    fn starts_formula(&self, ahead: usize) -> bool {
        match self.symbol(ahead) {
            "" => !matches!(self.peek(ahead), Kind::End | Kind::State(_)),
            "<" | ">" | "#" => self.known(ahead + 1) == Some(Known::Type),
            "is" | "subset" | "-" | "+" | "*" | "/" | "%" | "|" => true,
            symbol => {
                infix_levels(symbol).is_none() && !matches!(symbol, ")" | "]" | "}" | "," | ";" | ":" | "=")
            }
        }
    }

    /// Everything that starts with a name.
    fn named(&mut self) -> Result<Form> {
        let is_free = matches!(self.known(0), None | Some(Known::Place));
        if let Some(operator) =
            self.temporal_word(0, &TEMPORAL_PREFIXES).filter(|_| is_free && self.starts_formula(1))
        {
            self.advance();
            return Ok(Form::Prefix(operator, self.inner(TEMPORAL)?));
        }
        if is_free && self.temporal_word(0, &["fireable"]).is_some() {
            self.advance();
            return self.enabled();
        }
        let is_type = self.known(0) == Some(Known::Type);
        let declares = self.is_name(1)
            && (is_type || !self.starts_something_else(1))
            && matches!(self.symbol(2), "!" | "(" | ":" | "&&" | "||");
        let first = self.name()?;
        let name = declares.then(|| self.name()).transpose()?;
        if self.eat("!") {
            return Ok(Form::Output(Box::new(Output { ty: first, name, condition: self.condition()? })));
        }
        Ok(match name {
            Some(name) => {
                let (condition, joint) = (self.condition()?, self.symbol(0));
                if !(self.eat(":") || self.eat("&&") || self.eat("||")) {
                    return Err(self.expected("`:`, `&&` or `||` after a quantifier"));
                }
                Form::Quantified(Box::new(Quantifier {
                    ty: first,
                    name,
                    condition,
                    joint,
                    body: self.expression()?,
                }))
            }
            None if self.eat("()") => Form::Call(first, Vec::new()),
            None if self.eat("(") => {
                let arguments =
                    if self.symbol(0) == ")" { Vec::new() } else { self.commas(Self::expression)? };
                self.expect(")")?;
                Form::Call(first, arguments)
            }
            None if self.eat("=") => Form::Variant(first, self.inner(IMPLICATION)?),
            None => Form::Name(first),
        })
    }

    /// An expression in parentheses, if one is next.
    pub(super) fn condition(&mut self) -> Result<Option<Tree>> {
        self.eat("(").then(|| Ok(*self.closed_by(")")?)).transpose()
    }
}
