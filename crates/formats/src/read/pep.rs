//! PEP's low-level nets (`.ll_net`), with Cunf's read arcs.
//!
//! After the heading come sections of one item a line. An item is a number, a name and a position, each
//! optional, and then fields: a letter, with a number, a position or a text if it has a value.

use foldhash::HashMap;
use netfold_model::net::{ArcKind, Point};
use netfold_model::{PlaceId, Tokens, TransitionId};

use super::draft::{Draft, Namer, Node};
use super::numbers;
use super::scanner::{Scanner, Word};
use crate::Result;

#[derive(Clone, Default)]
struct Fields<'a> {
    name: Option<Word<'a>>,
    position: Option<Point>,
    initial: Tokens,
    capacity: Tokens,
    weight: Option<Tokens>,
    bends: Vec<Point>,
}

#[derive(Default)]
struct Numbered<T> {
    nodes: HashMap<u64, T>,
    last: u64,
    names: Namer,
}

struct Parser<'a, 'd> {
    text: Scanner<'a>,
    draft: &'d mut Draft<'a>,
    places: Numbered<PlaceId>,
    transitions: Numbered<TransitionId>,
    place_defaults: Fields<'a>,
    arc_defaults: Fields<'a>,
}

pub fn read(draft: &mut Draft<'_>) -> Result<()> {
    let mut text = Scanner::new(draft.source, &[("%", "\n")]);
    text.expect("PEP")?;
    if !(text.eat("PTNet") || text.eat("PetriBox")) {
        return Err(text.expected("a low-level net, `PTNet` or `PetriBox`"));
    }
    if !(text.eat("FORMAT_N2") || text.eat("FORMAT_N")) {
        return Err(text.expected("`FORMAT_N` or `FORMAT_N2`"));
    }
    let (places, transitions, place_defaults, arc_defaults) = Default::default();
    let mut parser = Parser { text, draft, places, transitions, place_defaults, arc_defaults };
    let mut seen = Vec::new();
    while !parser.text.is_at_end() {
        seen.push(parser.section()?);
    }
    match ["PL", "TR", "TP", "PT"].into_iter().find(|section| !seen.contains(section)) {
        Some(missing) => Err(parser.text.expected(&format!("the section `{missing}`"))),
        None => Ok(()),
    }
}

impl<'a> Parser<'a, '_> {
    fn section(&mut self) -> Result<&'a str> {
        let section = self.text.take_while(|c| c.is_ascii_uppercase());
        match section {
            "" => return Err(self.text.expected("a section such as `PL`")),
            "DPL" => self.place_defaults = self.fields(Fields::default(), false)?,
            "DPT" => self.arc_defaults = self.fields(Fields::default(), false)?,
            "DTR" | "DBL" => drop(self.text.rest_of_line()),
            "PL" | "TR" | "TP" | "PT" | "RA" | "RD" | "RS" | "BL" | "PTR" | "PTP" | "PPT" | "TX" => {}
            _ => return Err(self.text.error(format!("netfold does not understand the section `{section}`"))),
        }
        while !section.starts_with('D') && !self.text.is_at_end() && !self.is_at_section() {
            match section {
                "PL" => self.place()?,
                "TR" => self.transition()?,
                "TP" => self.arc(ArcKind::Output, "<")?,
                "PT" => self.arc(ArcKind::Input, ">")?,
                "RA" => self.arc(ArcKind::Read, "<")?,
                "RD" => self.arc(ArcKind::Read, "<>")?,
                "RS" => self.arc(ArcKind::Reset, "<>")?,
                _ => self.skip_item()?,
            }
        }
        Ok(section)
    }

    fn is_at_section(&self) -> bool {
        let word = self.text.peek_while(|c| !c.is_whitespace());
        word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_uppercase())
    }

    /// Passes over a block, a text, or a phantom transition or its arc, none of which has behaviour.
    fn skip_item(&mut self) -> Result<()> {
        loop {
            if self.string()?.is_none() {
                self.text.take_while(|c| !matches!(c, '"' | '\'' | '\n' | '\r'));
            }
            if self.text.is_past_line() {
                return Ok(());
            }
        }
    }

    fn string(&mut self) -> Result<Option<Word<'a>>> {
        let quote = self.text.rest().chars().next().filter(|c| matches!(c, '"' | '\''));
        quote.map(|quote| self.text.quoted(quote, &[])).transpose()
    }

    /// The item's own number, if it starts with one that is not a position.
    fn number(&mut self) -> Result<Option<u64>> {
        let digits = self.text.peek_while(|c| c.is_ascii_digit());
        let is_number = !digits.is_empty() && !self.text.rest()[digits.len()..].starts_with('@');
        is_number.then(|| self.text.count()).transpose()
    }

    /// Reads fields up to the end of the line, which may start with them.
    fn fields(&mut self, mut fields: Fields<'a>, mut starts_line: bool) -> Result<Fields<'a>> {
        while std::mem::take(&mut starts_line) || !self.text.is_past_line() {
            let letter = self.text.rest().chars().next().filter(char::is_ascii_alphabetic);
            if letter.is_some() {
                self.text.advance(1);
                if self.text.is_past_line() && !matches!(letter, Some('M' | 'k' | 'w')) {
                    break;
                }
            }
            if let Some(letter @ ('M' | 'k' | 'w')) = letter {
                let count = self.text.count()?;
                match letter {
                    'M' => fields.initial = count,
                    'k' => fields.capacity = count,
                    _ => fields.weight = Some(count),
                }
            } else if let Some(string) = self.string()? {
                fields.name = fields.name.or(letter.is_none().then_some(string));
            } else {
                let value = self.text.take_while(|c| c.is_ascii_digit() || matches!(c, '-' | '@' | '.'));
                let point = value.split_once('@').and_then(|(x, y)| numbers::point(x, y, 1.0));
                match letter {
                    None if !value.contains('@') => return Err(self.text.expected("a field")),
                    None => fields.position = point,
                    Some('J') => fields.bends.extend(point),
                    Some(_) => {}
                }
            }
        }
        Ok(fields)
    }

    /// Reads a node's line: its number, if any, its name and its fields.
    fn node(&mut self, defaults: Fields<'a>) -> Result<(Option<u64>, Word<'a>, Fields<'a>)> {
        let start = self.draft.source.text.len() - self.text.rest().len();
        let number = self.number()?;
        let mut fields = self.fields(defaults, number.is_none())?;
        let name = fields.name.take().unwrap_or(Word { text: "".into(), span: start..start });
        self.draft.source.check_encoding(name.span.clone())?;
        Ok((number, name, fields))
    }

    fn place(&mut self) -> Result<()> {
        let Fields { initial, capacity, .. } = self.place_defaults;
        let (number, name, fields) = self.node(Fields { initial, capacity, ..Fields::default() })?;
        let number = number.unwrap_or(self.places.last + 1);
        let place =
            self.draft.add_place(self.places.names.name(&name.text, || format!("p{number}")), name.span);
        self.draft.mark(place, fields.initial);
        self.draft.builder.place_mut(place).capacity = Some(fields.capacity).filter(|&limit| limit > 0);
        self.draft.locate(Node::Place(place), fields.position);
        self.places.insert(number, place).map_err(|why| self.text.error(why))
    }

    fn transition(&mut self) -> Result<()> {
        let (number, name, fields) = self.node(Fields::default())?;
        let number = number.unwrap_or(self.transitions.last + 1);
        let id = self.transitions.names.name(&name.text, || format!("t{number}"));
        let transition = self.draft.add_transition(id, name.span);
        self.draft.locate(Node::Transition(transition), fields.position);
        self.transitions.insert(number, transition).map_err(|why| self.text.error(why))
    }

    /// Reads `transition<place` or `place>transition`, as far as `signs` allows.
    fn arc(&mut self, kind: ArcKind, signs: &str) -> Result<()> {
        let first = self.text.count()?;
        if !self.text.rest().starts_with(|c| signs.contains(c)) {
            return Err(self.text.expected(&format!("`{}`", &signs[..1])));
        }
        let is_place_first = self.text.advance(1) == ">";
        let second = self.text.count()?;
        let (place, transition) = if is_place_first { (first, second) } else { (second, first) };
        let missing = |kind, number| self.text.error(format!("there is no {kind} number {number}"));
        let place = *self.places.nodes.get(&place).ok_or_else(|| missing("place", place))?;
        let transition =
            *self.transitions.nodes.get(&transition).ok_or_else(|| missing("transition", transition))?;
        let fields = self.fields(Fields::default(), false)?;
        let mut ends = [Node::Transition(transition), Node::Place(place)];
        if is_place_first {
            ends.reverse();
        }
        let weight = fields.weight.or(self.arc_defaults.weight).unwrap_or(1);
        self.draft.connect(Some(kind), ends, weight, fields.bends).map_err(|why| self.text.error(why))
    }
}

impl<T> Numbered<T> {
    fn insert(&mut self, number: u64, node: T) -> Result<(), String> {
        self.last = number;
        self.nodes.insert(number, node).map_or(Ok(()), |_| Err(format!("the number {number} is used twice")))
    }
}
