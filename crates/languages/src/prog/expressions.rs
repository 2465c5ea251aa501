//! Expressions, and the names in them.

use netfold_model::typed::{Arith, Compare};

use super::Term;
use super::parser::{Kind, MAX_DEPTH, Parser, Result, Space};

/// What an expression may name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The registers of the thread.
    Thread,
    /// Shared variables, and registers as `THREAD.REGISTER`.
    Final,
    /// Both of these, mutexes, and positions as `THREAD@LABEL`.
    Outline,
}

/// A term with its height.
type Measured = (Term, usize);

/// How tightly a binary operator binds, or 0 for any other token.
fn strength(operator: &str) -> u8 {
    match operator {
        "||" => 1,
        "&&" => 2,
        "==" | "!=" | "<" | "<=" | ">" | ">=" => 3,
        "+" | "-" => 4,
        "*" => 5,
        _ => 0,
    }
}

fn joined(operator: &str, (left, height): Measured, (right, right_height): Measured) -> Measured {
    let pair = match (operator, left) {
        ("&&", Term::And(mut parts)) => {
            parts.push(right);
            return (Term::And(parts), height.max(right_height + 1));
        }
        ("||", Term::Or(mut parts)) => {
            parts.push(right);
            return (Term::Or(parts), height.max(right_height + 1));
        }
        (_, left) => Box::new([left, right]),
    };
    let term = match operator {
        "||" => Term::Or((*pair).into()),
        "&&" => Term::And((*pair).into()),
        "==" => Term::Compare(Compare::Eq, pair),
        "!=" => Term::Compare(Compare::Ne, pair),
        "<" => Term::Compare(Compare::Lt, pair),
        "<=" => Term::Compare(Compare::Le, pair),
        ">" => Term::Compare(Compare::Gt, pair),
        ">=" => Term::Compare(Compare::Ge, pair),
        "+" => Term::Arith(Arith::Add, pair),
        "-" => Term::Arith(Arith::Sub, pair),
        _ => Term::Arith(Arith::Mul, pair),
    };
    (term, height.max(right_height) + 1)
}

impl Parser<'_> {
    pub fn expression(&mut self, scope: Scope) -> Result<Term> {
        Ok(self.binary(scope, 0, 0)?.0)
    }

    /// Reads the operators that bind more tightly than `outer`.
    fn binary(&mut self, scope: Scope, outer: u8, depth: usize) -> Result<Measured> {
        let mut left = self.unary(scope, depth)?;
        while strength(self.peek(0).text) > outer {
            let operator = self.advance().text;
            left = joined(operator, left, self.binary(scope, strength(operator), depth + 1)?);
            if left.1 > MAX_DEPTH {
                return Err(self.too_deep());
            }
        }
        Ok(left)
    }

    fn unary(&mut self, scope: Scope, depth: usize) -> Result<Measured> {
        if depth > MAX_DEPTH {
            Err(self.too_deep())
        } else if self.peek(usize::from(self.peek(0).text == "-")).is_number() {
            Ok((Term::Number(self.integer()?), 0))
        } else if self.eat("-") {
            Ok(joined("-", (Term::Number(0), 0), self.unary(scope, depth + 1)?))
        } else if self.eat("!") {
            let (inner, height) = self.unary(scope, depth + 1)?;
            Ok((Term::Not(Box::new(inner)), height + 1))
        } else if self.eat("(") {
            let inner = self.binary(scope, 0, depth + 1)?;
            self.expect(")").map(|()| inner)
        } else if self.peek(0).is_name() {
            Ok((self.named_value(scope)?, 0))
        } else {
            Err(self.expected("an expression"))
        }
    }

    pub fn integer(&mut self) -> Result<i64> {
        let sign = if self.eat("-") { "-" } else { "" };
        if !self.peek(0).is_number() {
            return Err(self.expected("an integer"));
        }
        let digits = self.advance();
        let parsed = [sign, digits.text].concat().parse();
        parsed.map_err(|_| self.source.error(digits.range(), "this is no decimal integer of 64 bits"))
    }

    /// A shared variable, or `THREAD.REGISTER`.
    pub fn reference(&mut self) -> Result<usize> {
        let name = self.name()?;
        if !self.eat(".") {
            return Ok(self.resolve(name, Kind::Variable, usize::MAX));
        }
        let (thread, register) = (self.resolve(name, Kind::Thread, usize::MAX), self.name()?);
        let is_known =
            self.names.get(&(Space::Global, name.text)).is_some_and(|found| found.kind == Kind::Thread);
        Ok(if is_known { self.resolve(register, Kind::Register, thread) } else { 0 })
    }

    fn named_value(&mut self, scope: Scope) -> Result<Term> {
        let (name, next) = (self.peek(0), self.peek(1).text);
        let kind = |space| self.names.get(&(space, name.text)).map(|found| found.kind);
        let kind = match scope {
            Scope::Thread if next == "." => {
                return Err(self
                    .source
                    .error(name.range(), "a thread names only its own registers, without a dot"));
            }
            Scope::Thread => Kind::Register,
            Scope::Outline if next == "@" => return self.position(),
            Scope::Outline if next != "." => kind(Space::Registers(self.current()))
                .or(kind(Space::Global))
                .filter(|&kind| kind != Kind::Thread)
                .unwrap_or(Kind::Variable),
            _ => return self.reference().map(Term::Cell),
        };
        self.advance();
        Ok(Term::Cell(self.resolve(name, kind, self.current())))
    }

    fn position(&mut self) -> Result<Term> {
        let name = self.name()?;
        let thread = self.resolve(name, Kind::Thread, usize::MAX);
        self.advance();
        let label = self.name()?;
        Ok(Term::At(
            thread,
            match self.ends.get(thread) {
                Some(&end)
                    if label.text == "end" && !self.names.contains_key(&(Space::Labels(thread), "end")) =>
                {
                    end
                }
                _ => self.resolve(label, Kind::Label, thread),
            },
        ))
    }
}
