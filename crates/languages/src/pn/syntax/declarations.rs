//! Types, functions, places, transitions and subnets.

use netfold_model::nearest;
use netfold_model::net::{Interval, Servers, Timing};
use netfold_model::typed::Discipline;

use super::Parser;
use super::expressions::CLAUSE_WORDS;
use super::lexer::Kind;
use super::tree::{
    ArcKind, Clause, Constraint, Declaration, FunctionTree, Name, Output, PlaceTree, Range, TypeForm,
    TypeTree,
};
use crate::pn::{Error, MAX_ERRORS, Result};

const OPENERS: [&str; 10] = [
    "typedef",
    "place",
    "trans",
    "reject",
    "deadlock",
    "prop",
    "subnet",
    "weakly_fair",
    "strongly_fair",
    "enabled",
];

impl Parser<'_> {
    /// A whole model. What cannot be read is left out, and noted in `errors`.
    pub fn model(&mut self) -> Vec<Declaration> {
        let mut declarations = self.declarations();
        while self.symbol(0) == "}" && self.errors.len() < MAX_ERRORS {
            self.errors.push(Error::new(self.span(), "this `}` closes nothing"));
            self.advance();
            declarations.extend(self.declarations());
        }
        declarations
    }

    fn declarations(&mut self) -> Vec<Declaration> {
        let mut declarations = Vec::new();
        while *self.peek(0) != Kind::End && self.symbol(0) != "}" && self.errors.len() < MAX_ERRORS {
            if self.eat(";") {
                continue;
            }
            let start = self.at;
            let result = self.declaration().map(|declaration| declarations.push(declaration));
            let is_whole = result.is_ok();
            if let Err(error) = result.and_then(|()| self.expect(";")) {
                self.errors.push(error);
                if !(is_whole && OPENERS.contains(&self.symbol(0))) {
                    self.skip_declaration(start);
                }
            }
        }
        declarations
    }

    /// Goes to the end of the declaration that starts at a token.
    fn skip_declaration(&mut self, start: usize) {
        let (failed_at, mut depth) = (self.at, 0usize);
        self.at = start;
        while *self.peek(0) != Kind::End {
            match self.symbol(0) {
                "{" => depth += 1,
                "}" | ";" if depth == 0 && self.at >= failed_at => return,
                "}" => depth = depth.saturating_sub(1),
                _ => {}
            }
            self.advance();
        }
    }

    fn declaration(&mut self) -> Result<Declaration> {
        let opener = self.symbol(0);
        if self.is_name(0) {
            let misspelt = nearest(self.word(0), OPENERS).filter(|_| self.known(0).is_none());
            let span = self.span();
            return self.function().map(Declaration::Function).map_err(|error| match misspelt {
                Some(near) => Error::new(span, "no declaration starts like this")
                    .help(format!("did you mean `{near}`?")),
                None => error,
            });
        }
        if !OPENERS.contains(&opener) {
            return Err(self.expected("a declaration such as `typedef`, `place` or `trans`"));
        }
        self.advance();
        Ok(match opener {
            "typedef" => {
                let (ty, name) = self.typed_name()?;
                self.types.insert(name.text.clone());
                Declaration::Type(ty, name)
            }
            "place" => Declaration::Place(self.place()?),
            "trans" => Declaration::Transition {
                is_callee: self.eat(":"),
                name: self.name()?,
                clauses: self.clauses()?,
            },
            "reject" => Declaration::Reject(self.expression()?),
            "deadlock" => Declaration::Deadlock(self.expression()?),
            "prop" => {
                let name = self.name()?;
                self.expect(":")?;
                Declaration::Proposition(name, self.expression()?)
            }
            "subnet" => {
                let name = self.is_name(0).then(|| self.name()).transpose()?;
                self.expect("{")?;
                let declarations = self.nested(|this| Ok(this.declarations()))?;
                self.expect("}")?;
                Declaration::Subnet(name, declarations)
            }
            _ => Declaration::Sets(opener, self.list()?),
        })
    }

    pub fn function(&mut self) -> Result<FunctionTree> {
        let (ty, name) = (self.name()?, self.name()?);
        let parameters = if self.eat("=") || self.eat("()") {
            Vec::new()
        } else if self.eat("(") {
            self.delimited(")", |this| Ok((this.name()?, this.name()?)))?
        } else {
            return Err(self.expected("`=` or the parameters of a function"));
        };
        Ok(FunctionTree { ty, name, parameters, body: self.expression()? })
    }

    fn place(&mut self) -> Result<PlaceTree> {
        let (name, mut capacity) = (self.name()?, Vec::new());
        while self.symbol(0) == "(" {
            capacity.push(self.constraint()?);
        }
        let has_type_next = self.is_name(1) || self.symbol(1) == "struct";
        let is_control = has_type_next && self.eat("control");
        let (ty, is_constant) = (self.type_tree()?, self.eat("const"));
        Ok(PlaceTree {
            name,
            capacity,
            is_control,
            ty,
            is_constant,
            initial: self.eat(":").then(|| self.list()).transpose()?,
        })
    }

    fn typed_name(&mut self) -> Result<(TypeTree, Name)> {
        Ok((self.type_tree()?, self.name()?))
    }

    fn type_tree(&mut self) -> Result<TypeTree> {
        self.nested(|this| {
            let start = this.span();
            let mut form = this.base_type()?;
            loop {
                let tree = TypeTree { form, span: start.to(this.previous_span()) };
                if !matches!(this.symbol(0), "(" | "[") {
                    return Ok(tree);
                }
                this.deepen()?;
                form = this.derived_type(Box::new(tree))?;
            }
        })
    }

    fn base_type(&mut self) -> Result<TypeForm> {
        let word = self.symbol(0);
        if !matches!(word, "enum" | "struct" | "union" | "id") {
            return if self.is_name(0) {
                self.name().map(TypeForm::Named)
            } else {
                Err(self.expected("a type"))
            };
        }
        self.advance();
        self.expect(if word == "id" { "[" } else { "{" })?;
        Ok(match word {
            "enum" => TypeForm::Enum(self.delimited("}", |this| {
                let name = this.name()?;
                let has_number = this.eat("=") || !matches!(this.symbol(0), "," | ";" | "}");
                Ok((name, has_number.then(|| this.expression()).transpose()?))
            })?),
            "struct" => TypeForm::Struct(self.delimited("}", Self::typed_name)?),
            "union" => TypeForm::Union(self.delimited("}", Self::typed_name)?),
            _ => {
                let size = self.expression()?;
                self.expect("]")?;
                TypeForm::Id(size)
            }
        })
    }

    fn derived_type(&mut self, base: Box<TypeTree>) -> Result<TypeForm> {
        if !self.eat("[") {
            return Ok(TypeForm::Constrained(base, self.constraint()?));
        }
        let form = if self.eat("queue") {
            TypeForm::Buffer(base, Discipline::Queue, self.expression()?)
        } else if self.eat("stack") {
            TypeForm::Buffer(base, Discipline::Stack, self.expression()?)
        } else if let Kind::Number(length) = *self.peek(0) {
            let help = format!(
                "an array is indexed by a type, such as `unsigned (0..{})`",
                length.saturating_sub(1)
            );
            return Err(self.expected("a type").help(help));
        } else {
            TypeForm::Array(base, Box::new(self.type_tree()?))
        };
        self.expect("]")?;
        Ok(form)
    }

    fn constraint(&mut self) -> Result<Constraint> {
        let start = self.span();
        self.expect("(")?;
        let ranges = self.delimited(")", |this| {
            let low = if this.eat("..") { None } else { Some(this.expression()?) };
            match low {
                Some(only) if !this.eat("..") => Ok(Range::One(only)),
                _ if low.is_some() && matches!(this.symbol(0), "," | ";" | ")") => {
                    Ok(Range::Between(low, None))
                }
                _ => Ok(Range::Between(low, Some(this.expression()?))),
            }
        })?;
        Ok(Constraint { ranges, span: start.to(self.previous_span()) })
    }

    /// The body of a transition.
    pub fn clauses(&mut self) -> Result<Vec<Clause>> {
        let mut clauses = Vec::new();
        loop {
            let start = self.span();
            let word = CLAUSE_WORDS.into_iter().find(|&word| word == self.word(0)).unwrap_or(self.symbol(0));
            if let Kind::Number(class) = *self.peek(0) {
                self.advance();
                clauses.push(Clause::Priority(Some(class)));
                continue;
            }
            if let Some(near) = nearest(self.word(0), ["in", "out", "gate"].into_iter().chain(CLAUSE_WORDS))
                && word.is_empty()
                && self.is_name(0)
            {
                return Err(self.expected("a clause or `;`").help(format!("did you mean `{near}`?")));
            }
            let at = self.at;
            self.advance();
            match word {
                "{" => clauses.extend(self.delimited("}", Self::local_declaration)?),
                "in" => self.arcs(ArcKind::In, &mut clauses)?,
                "out" => self.arcs(ArcKind::Out, &mut clauses)?,
                "read" => self.arcs(ArcKind::Read, &mut clauses)?,
                "inhibit" => self.arcs(ArcKind::Inhibit, &mut clauses)?,
                "reset" => self.arcs(ArcKind::Reset, &mut clauses)?,
                "gate" => clauses.extend(self.commas(Self::expression)?.into_iter().map(Clause::Gate)),
                "hide" => clauses.push(Clause::Hide(self.expression()?)),
                "weakly_fair" | "strongly_fair" | "enabled" => {
                    clauses.push(Clause::Sets(word, self.expression()?))
                }
                "!" => clauses.push(Clause::Priority(None)),
                ":" => {
                    self.eat("trans");
                    clauses.push(Clause::Call(self.name()?));
                }
                "immediate" | "delay" | "interval" | "rate" => {
                    clauses.push(Clause::Timing(self.timing(word)?, start.to(self.previous_span())));
                }
                _ => {
                    self.at = at;
                    return Ok(clauses);
                }
            }
        }
    }

    fn local_declaration(&mut self) -> Result<Clause> {
        let is_hidden = self.eat("hide");
        if matches!(self.symbol(2), "=" | "()" | "(") && self.is_name(1) {
            return self.function().map(Clause::Function);
        }
        let (ty, name) = (self.name()?, self.name()?);
        if !self.eat("!") {
            return Ok(Clause::Variable { is_hidden, ty, name });
        }
        Ok(Clause::Output {
            is_hidden,
            output: Output { ty, name: Some(name), condition: self.condition()? },
        })
    }

    fn arcs(&mut self, kind: ArcKind, clauses: &mut Vec<Clause>) -> Result<()> {
        self.expect("{")?;
        while !self.eat("}") {
            if self.eat(";") {
                continue;
            }
            self.eat("place");
            let place = self.name()?;
            let has_tokens = match kind {
                ArcKind::Reset => false,
                ArcKind::Inhibit => self.eat(":"),
                _ => self.expect(":").map(|()| true)?,
            };
            clauses.push(Clause::Arc(kind, place, has_tokens.then(|| self.list()).transpose()?));
            if self.symbol(0) != "}" {
                self.expect(";")?;
            }
        }
        Ok(())
    }

    fn timing(&mut self, word: &str) -> Result<Timing> {
        Ok(match word {
            "immediate" if self.eat("(") => {
                let weight = self.real()?;
                self.expect(")")?;
                Timing::Immediate { weight }
            }
            "immediate" => Timing::Immediate { weight: 1.0 },
            "delay" => Timing::Delay(self.real()?),
            "rate" => Timing::Exponential { rate: self.real()?, servers: self.servers()? },
            _ => {
                let open_start = self.eat("(") || self.expect("[").map(|()| false)?;
                let earliest = self.real()?;
                self.expect(",")?;
                let latest =
                    if self.eat("inf") || self.eat("infinite") { f64::INFINITY } else { self.real()? };
                let open_end = self.eat(")") || self.expect("]").map(|()| latest.is_infinite())?;
                Timing::Interval(Interval { earliest, latest, open_start, open_end })
            }
        })
    }

    fn servers(&mut self) -> Result<Servers> {
        if !self.eat("servers") {
            return Ok(Servers::Finite(1));
        }
        let servers = match *self.peek(0) {
            Kind::Number(count) => Servers::Finite(count),
            Kind::Symbol("infinite") => Servers::Infinite,
            _ => return Err(self.expected("a number or `infinite`")),
        };
        self.advance();
        Ok(servers)
    }

    /// A number, or a quotient of two.
    fn real(&mut self) -> Result<f64> {
        let mut number = || {
            let number = match *self.peek(0) {
                Kind::Number(number) => number.into(),
                Kind::Real(number) => number,
                _ => return Err(self.expected("a number")),
            };
            self.advance();
            Ok((number, self.eat("/")))
        };
        match number()? {
            (dividend, true) => Ok(dividend / number()?.0),
            (number, false) => Ok(number),
        }
    }
}
