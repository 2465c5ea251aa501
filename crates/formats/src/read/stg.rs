//! Signal transition graphs (`.g`), as Petrify, Workcraft and Genet write them.
//!
//! A name is a transition if its signal or dummy is declared, and a place otherwise. An arc between two
//! transitions stands for a place between them, called `<a+,b->`.

use foldhash::HashSet;
use netfold_model::{PlaceId, Tokens};

use super::draft::{Draft, Node};
use super::scanner::{Scanner, Word};
use crate::Result;

fn is_name_part(c: char) -> bool {
    !c.is_whitespace() && !matches!(c, '(' | ')' | '<' | '>' | '{' | '}' | ',' | '=' | '#' | '\x1a')
}

struct Parser<'a, 'd> {
    text: Scanner<'a>,
    draft: &'d mut Draft<'a>,
    signals: HashSet<std::borrow::Cow<'a, str>>,
    /// A repeated arc is the same arc.
    arcs: HashSet<([Node; 2], Tokens)>,
}

pub fn read(draft: &mut Draft<'_>) -> Result<()> {
    let text = Scanner::new(draft.source, &[("#", "\n")]);
    let mut parser = Parser { text, draft, signals: HashSet::default(), arcs: HashSet::default() };
    while parser.section()? {}
    Ok(())
}

impl<'a> Parser<'a, '_> {
    fn continues(&self) -> bool {
        !self.text.is_at_end() && !self.text.rest().starts_with('.')
    }

    /// Reads a section, and says whether another follows.
    fn section(&mut self) -> Result<bool> {
        if !self.text.eat(".") {
            return Err(self.text.expected("a section such as `.graph`, or `.end`"));
        }
        match self.text.take_while(|c| c.is_ascii_alphabetic() || c == '_') {
            "end" => return Ok(false),
            "model" | "name" => self.draft.name(self.text.rest_of_line()),
            "inputs" | "outputs" | "internal" | "dummy" => {
                if !self.arcs.is_empty() {
                    return Err(self.text.error("signals must be declared before the graph"));
                }
                while self.continues() {
                    self.signals.insert(self.text.word("a signal", is_name_part)?.text);
                }
            }
            // The signals' first values and the mode of operation leave the net as it is.
            "initial" | "initial_state" | "mode" => drop(self.text.rest_of_line()),
            "graph" => {
                while self.continues() {
                    self.line()?;
                }
            }
            "marking" => {
                for (place, tokens) in self.counts()? {
                    self.draft.mark(place, tokens);
                }
            }
            // Like LoLA's `SAFE`, this promises a bound and limits nothing.
            "capacity" => drop(self.counts()?),
            other => {
                return Err(self.text.error(format!("netfold does not understand the section `.{other}`")));
            }
        }
        Ok(true)
    }

    /// Takes a name, without the instance `/0` that it need not have.
    fn name(&mut self) -> Result<(Word<'a>, bool)> {
        let mut name = self.text.word("a name", is_name_part)?;
        let (event, instance) = name.text.rsplit_once('/').unwrap_or((&name.text, "0"));
        let signal = event.strip_suffix(['+', '-', '~']).unwrap_or(event);
        let is_declared = self.signals.contains(event) || self.signals.contains(signal);
        let instance = instance.parse::<u32>().ok().filter(|_| is_declared);
        if let Some(number) = instance {
            name.text = if number == 0 { event.to_owned() } else { format!("{event}/{number}") }.into();
        }
        Ok((name, instance.is_some()))
    }

    fn node(&mut self) -> Result<(Node, Word<'a>)> {
        let (name, is_transition) = self.name()?;
        let node = if is_transition {
            Node::Transition(self.draft.transition(&name))
        } else {
            Node::Place(self.draft.place(&name))
        };
        Ok((node, name))
    }

    /// Reads a node and its successors.
    fn line(&mut self) -> Result<()> {
        let (from, source) = self.node()?;
        while !self.text.is_past_line() {
            let (to, target) = self.node()?;
            let mut weight = 1;
            if self.text.eat("(") {
                weight = self.text.count()?;
                self.text.expect(")")?;
            }
            if !self.arcs.insert(([from, to], weight)) {
                continue;
            }
            let mut path = vec![from, to];
            if let (Node::Transition(_), Node::Transition(_)) = (from, to) {
                path.insert(1, Node::Place(self.draft.place(&between(&source, &target))));
            }
            for &ends in path.array_windows() {
                self.draft.connect(None, ends, weight, Vec::new()).map_err(|why| {
                    self.text.error(why).help("a name is a transition only if its signal is declared")
                })?;
            }
        }
        Ok(())
    }

    /// Reads places, each with `=` and a number unless that is 1. The braces around them are optional.
    fn counts(&mut self) -> Result<Vec<(PlaceId, Tokens)>> {
        let (is_braced, mut counts) = (self.text.eat("{"), Vec::new());
        while if is_braced { !self.text.eat("}") } else { self.continues() } {
            let is_implicit = self.text.eat("<");
            let mut name = self.name()?.0;
            if is_implicit {
                self.text.expect(",")?;
                name = between(&name, &self.name()?.0);
                self.text.expect(">")?;
            }
            let place = self.draft.known_place(&name)?;
            counts.push((place, if self.text.eat("=") { self.text.count()? } else { 1 }));
            self.text.eat(",");
        }
        Ok(counts)
    }
}

fn between(source: &Word<'_>, target: &Word<'_>) -> Word<'static> {
    Word {
        text: format!("<{},{}>", source.text, target.text).into(),
        span: source.span.start..target.span.end,
    }
}
