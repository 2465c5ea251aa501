//! Tina's two formats: `.net` text and `.ndr` drawings.

use netfold_model::net::{ArcKind, Interval, Timing};
use netfold_model::{MAX_TOKENS, Tokens, TransitionId};

use super::draft::{Draft, Node};
use super::numbers;
use super::scanner::{Scanner, Word, is_word_part};
use crate::Result;

/// The words that start a declaration, and so name a node only in braces.
pub const KEYWORDS: [&str; 6] = ["net", "tr", "pl", "pr", "nt", "lb"];
const COMMENTS: &[(&str, &str)] = &[("#", "\n")];

fn is_name_part(c: char) -> bool {
    is_word_part(c) || matches!(c, '\'' | '.')
}

struct Parser<'a, 'd> {
    text: Scanner<'a>,
    draft: &'d mut Draft<'a>,
}

/// Reads `.net`. Declarations of one node add up, and its intervals intersect.
pub fn read_net(draft: &mut Draft<'_>) -> Result<()> {
    let mut parser = Parser { text: Scanner::new(draft.source, COMMENTS), draft };
    let mut labels = Vec::new();
    while !parser.text.is_at_end() {
        if !KEYWORDS.contains(&parser.text.peek_while(is_name_part)) {
            return Err(parser.text.expected("a declaration: `tr`, `pl`, `pr`, `lb`, `nt` or `net`"));
        }
        match parser.text.take_while(is_name_part) {
            "tr" => parser.transition()?,
            "pl" => parser.place()?,
            "pr" => parser.priorities()?,
            "lb" => labels.push((parser.name()?, parser.name()?)),
            "nt" => (0..3).try_for_each(|_| parser.any_text().map(drop))?,
            _ => parser.net_name()?,
        }
    }
    for (name, label) in labels {
        let node = match draft.transitions.get(&*name.text) {
            Some(&transition) => Node::Transition(transition),
            None => Node::Place(draft.known_place(&name)?),
        };
        draft.label(node, &label.text);
    }
    Ok(())
}

/// Reads `.ndr`, in which each line is a node, an edge, a note or the heading.
pub fn read_drawing(draft: &mut Draft<'_>) -> Result<()> {
    let mut parser = Parser { text: Scanner::new(draft.source, COMMENTS), draft };
    let mut edges = Vec::new();
    while !parser.text.is_at_end() {
        match parser.text.peek_while(|c| !c.is_whitespace()) {
            "p" | "t" => parser.drawn_node()?,
            "e" => {
                // An edge may come before its ends.
                edges.push(parser.text.clone());
                parser.fields()?;
            }
            "h" => {
                let fields = parser.fields()?;
                parser.draft.name(fields.get(1).map_or("", |name| &name.text));
            }
            "n" => drop(parser.fields()?),
            _ => return Err(parser.text.expected("a line that starts with `p`, `t`, `e`, `n` or `h`")),
        }
    }
    edges.into_iter().try_for_each(|edge| {
        parser.text = edge;
        parser.drawn_edge()
    })
}

impl<'a> Parser<'a, '_> {
    fn any_text(&mut self) -> Result<Word<'a>> {
        if self.text.rest().starts_with('{') {
            self.text.quoted('}', &['{', '}', '\\'])
        } else {
            self.text.word("a name", is_name_part)
        }
    }

    fn name(&mut self) -> Result<Word<'a>> {
        let name = self.any_text()?;
        self.draft.source.check_encoding(name.span.clone())?;
        Ok(name)
    }

    fn is_at_name(&self) -> bool {
        let word = self.text.peek_while(is_name_part);
        self.text.rest().starts_with('{') || !(word.is_empty() || KEYWORDS.contains(&word))
    }

    fn net_name(&mut self) -> Result<()> {
        let is_braced = self.text.rest().starts_with('{');
        let name =
            if is_braced { self.any_text()? } else { self.text.word("a name", |c| !c.is_whitespace())? };
        self.draft.name(&name.text);
        Ok(())
    }

    fn label(&mut self, node: Node) -> Result<()> {
        if self.text.eat(":") {
            let label = self.name()?;
            self.draft.label(node, &label.text);
        }
        Ok(())
    }

    fn transition(&mut self) -> Result<()> {
        let name = self.name()?;
        let transition = self.draft.transition(&name);
        self.label(Node::Transition(transition))?;
        if self.text.rest().starts_with(['[', ']']) {
            self.interval(transition)?;
        }
        self.arcs(Node::Transition(transition))
    }

    fn place(&mut self) -> Result<()> {
        let name = self.name()?;
        let place = self.draft.place(&name);
        self.label(Node::Place(place))?;
        if self.text.eat("(") {
            let tokens = self.weight()?;
            self.draft.mark(place, tokens);
            self.text.expect(")")?;
        }
        self.arcs(Node::Place(place))
    }

    fn weight(&mut self) -> Result<Tokens> {
        let word = self.text.word("a number", char::is_alphanumeric)?;
        scaled(&word.text).map_err(|why| self.text.error(why))
    }

    fn interval(&mut self, transition: TransitionId) -> Result<()> {
        let open_start = self.text.advance(1) == "]";
        let earliest = self.time()?;
        self.text.expect(",")?;
        let latest = if self.text.eat("w") { f64::INFINITY } else { self.time()? };
        let open_end = self.text.eat("[");
        if !open_end {
            self.text.expect("]")?;
        }
        let mut span = Interval { earliest, latest, open_start, open_end };
        let timing = &mut self.draft.builder.transition_mut(transition).timing;
        if let Timing::Interval(old) = *timing {
            if (old.earliest, old.open_start) > (earliest, open_start) {
                (span.earliest, span.open_start) = (old.earliest, old.open_start);
            }
            if (old.latest, !old.open_end) < (latest, !open_end) {
                (span.latest, span.open_end) = (old.latest, old.open_end);
            }
        }
        *timing = numbers::within(span).map_err(|why| self.text.error(why))?;
        Ok(())
    }

    fn time(&mut self) -> Result<f64> {
        let word = self.text.word("a time", |c| c.is_ascii_digit() || c == '.')?;
        numbers::real(&word.text).map_err(|why| self.text.error(why))
    }

    /// Reads `before -> after`, if it is there.
    fn arcs(&mut self, node: Node) -> Result<()> {
        if self.is_at_name() || self.text.rest().starts_with("->") {
            self.neighbours(node, true)?;
            self.text.expect("->")?;
            self.neighbours(node, false)?;
        }
        Ok(())
    }

    fn neighbours(&mut self, node: Node, come_before: bool) -> Result<()> {
        while self.is_at_name() {
            let name = self.name()?;
            let other = match node {
                Node::Place(_) => Node::Transition(self.draft.transition(&name)),
                Node::Transition(_) => Node::Place(self.draft.place(&name)),
            };
            let mark = ["*", "?-", "?", "!"].into_iter().find(|mark| self.text.eat(mark));
            let ends = if come_before { [other, node] } else { [node, other] };
            let kind = arc_kind(mark.unwrap_or(""), ends[0]).map_err(|why| self.text.error(why))?;
            let weight = if mark.is_some() { self.weight()? } else { 1 };
            self.draft.connect(kind, ends, weight, Vec::new()).map_err(|why| self.text.error(why))?;
        }
        Ok(())
    }

    fn priorities(&mut self) -> Result<()> {
        let left = self.transitions()?;
        let is_rising = self.text.eat("<");
        if !is_rising {
            self.text.expect(">")?;
        }
        let right = self.transitions()?;
        let (higher, lower) = if is_rising { (right, left) } else { (left, right) };
        let mut pairs = higher.iter().flat_map(|&high| lower.iter().map(move |&low| (high, low)));
        pairs.try_for_each(|(high, low)| self.draft.outrank(high, low)).map_err(|why| self.text.error(why))
    }

    fn transitions(&mut self) -> Result<Vec<TransitionId>> {
        let mut transitions = Vec::new();
        while transitions.is_empty() || self.is_at_name() {
            let name = self.name()?;
            transitions.push(self.draft.transition(&name));
        }
        Ok(transitions)
    }

    /// The fields of a drawing's line.
    fn fields(&mut self) -> Result<Vec<Word<'a>>> {
        let mut fields = Vec::new();
        while fields.is_empty() || !self.text.is_past_line() {
            let is_braced = self.text.rest().starts_with('{');
            fields.push(if is_braced {
                self.any_text()?
            } else {
                self.text.word("a field", |c| !c.is_whitespace())?
            });
        }
        Ok(fields)
    }

    fn drawn_node(&mut self) -> Result<()> {
        let fields = self.fields()?;
        let source = self.draft.source;
        let (node, label) = match (&*fields[0].text, fields.get(3..).unwrap_or_default()) {
            ("p", [name, marking, _] | [name, marking, _, _, _]) => {
                let place = self.draft.declare_place(name)?;
                self.draft.mark(
                    place,
                    scaled(&marking.text).map_err(|why| source.error(marking.span.clone(), why))?,
                );
                (Node::Place(place), fields.get(6))
            }
            ("t", [name, earliest, latest, _] | [name, _, earliest, latest, _, _, _]) => {
                let transition = self.draft.declare_transition(name)?;
                self.draft.builder.transition_mut(transition).timing =
                    drawn_interval(&earliest.text, &latest.text)
                        .map_err(|why| source.error(earliest.span.start..latest.span.end, why))?;
                (Node::Transition(transition), fields.get(8))
            }
            _ => return Err(self.text.error("this line has too many or too few fields")),
        };
        source.check_encoding(fields[3].span.clone())?;
        self.draft.label(node, label.map_or("", |label| &label.text));
        self.draft.locate(node, numbers::point(&fields[1].text, &fields[2].text, 1.0));
        Ok(())
    }

    fn drawn_edge(&mut self) -> Result<()> {
        let fields = self.fields()?;
        let ([_, from, to, weight, _] | [_, from, _, _, to, _, _, weight, _]) = &fields[..] else {
            return Err(self.text.error("this line has too many or too few fields"));
        };
        let node = |name: &Word<'_>| match self.draft.transitions.get(&*name.text) {
            Some(_) if self.draft.places.contains_key(&*name.text) => {
                Err(self.draft.source.error(name.span.clone(), "a place and a transition share this name"))
            }
            Some(&transition) => Ok(Node::Transition(transition)),
            None => self.draft.known("node", name, &self.draft.places).map(Node::Place),
        };
        let outcome = match [node(from)?, node(to)?] {
            [Node::Transition(higher), Node::Transition(lower)] => self.draft.outrank(higher, lower),
            ends => {
                let digits = weight.text.trim_start_matches(['?', '!', '-', '*']);
                arc_kind(&weight.text[..weight.text.len() - digits.len()], ends[0])
                    .and_then(|kind| self.draft.connect(kind, ends, scaled(digits)?, Vec::new()))
            }
        };
        outcome.map_err(|why| self.draft.source.error(from.span.start..weight.span.end, why))
    }
}

fn arc_kind(mark: &str, from: Node) -> Result<Option<ArcKind>, String> {
    match (mark, from) {
        ("" | "*", _) => Ok(None),
        ("?", Node::Place(_)) => Ok(Some(ArcKind::Read)),
        ("?-", Node::Place(_)) => Ok(Some(ArcKind::Inhibitor)),
        ("?" | "?-", _) => Err("a read or inhibitor arc must lead from a place to a transition".to_owned()),
        ("!" | "!-", _) => Err("netfold does not understand stopwatch arcs (`!`)".to_owned()),
        _ => Err(format!("netfold does not understand the arc kind `{mark}`")),
    }
}

/// A count, in which `K`, `M` and so on multiply by powers of 1000.
fn scaled(text: &str) -> Result<Tokens, String> {
    let Some(power) = "KMGTPE".chars().position(|unit| text.ends_with(unit)) else {
        return numbers::count(text);
    };
    let count = numbers::count(&text[..text.len() - 1])?.checked_mul(1000u64.pow(power as u32 + 1));
    count.filter(|&count| count <= MAX_TOKENS).ok_or_else(|| numbers::too_large(text))
}

/// In a drawing, a minus sign marks an open end.
fn drawn_interval(earliest: &str, latest: &str) -> Result<Timing, String> {
    let time = |text: &str| numbers::real(text.trim_start_matches('-'));
    numbers::within(Interval {
        earliest: time(earliest)?,
        latest: if latest == "w" { f64::INFINITY } else { time(latest)? },
        open_start: earliest.starts_with('-'),
        open_end: latest.starts_with('-'),
    })
}
