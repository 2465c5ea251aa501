//! The specification files of the unfolder Cunf.
//!
//! Each statement ends in `;` and asks whether some reachable marking satisfies it. It joins names by `!`, `&&`,
//! `||` and brackets. A name is `deadlock`, else a transition that is enabled, else a place that is marked.

use std::path::Path;

use netfold_model::{
    Atom, Diagnostic, Directory, Formula, Linear, MAX_FORMULA_DEPTH, Property, Query, Source,
};

/// Whether a property file is Cunf's, by its first statement or else by the extension `.spec`. No statement of
/// netfold's own files passes for one of Cunf's, since each has a name next to a name or a bracket.
pub fn is_specification(source: &Source) -> bool {
    let any_name = |_: &str| Ok(Formula::Const(true));
    Parser::new(source, &any_name).statement().is_ok()
        || Path::new(&source.name).extension().is_some_and(|extension| extension == "spec")
}

/// Reads a specification.
///
/// ```
/// use netfold_model::{Directory, NetBuilder, Source};
///
/// let mut builder = NetBuilder::new("lamp");
/// builder.place("on", 0);
/// let net = builder.build().unwrap();
/// let source = Source::new("lamp.spec", "deadlock && !on; # in the dark\n\"on\";");
/// assert_eq!(netfold_languages::cunf::read(&source, &Directory::new(&net)).unwrap().len(), 2);
/// ```
pub fn read(source: &Source, directory: &Directory<'_>) -> Result<Vec<Property>, Diagnostic> {
    let resolve = |name: &str| match directory.transition(name) {
        _ if name == "deadlock" => Ok(Formula::Atom(Atom::Deadlock)),
        Ok(transition) => Ok(Formula::Atom(Atom::Fireable(vec![transition]))),
        Err(why) if directory.has_transition(name) => Err(why),
        Err(_) => directory.place(name).map(|place| Formula::at_least(Linear::sum([place]), 1)),
    };
    let mut parser = Parser::new(source, &resolve);
    let mut properties = vec![parser.statement()?];
    while !parser.rest().is_empty() {
        properties.push(parser.statement()?);
    }
    Ok(properties)
}

struct Parser<'a> {
    source: &'a Source,
    resolve: &'a dyn Fn(&str) -> Result<Formula, String>,
    /// The start of the next token.
    position: usize,
    /// The statement so far, without comments and line breaks.
    shown: String,
}

impl<'a> Parser<'a> {
    fn new(source: &'a Source, resolve: &'a dyn Fn(&str) -> Result<Formula, String>) -> Self {
        let mut parser = Self { source, resolve, position: 0, shown: String::new() };
        parser.advance(0);
        parser
    }

    fn rest(&self) -> &'a str {
        &self.source.text[self.position..]
    }

    fn advance(&mut self, length: usize) {
        let (token, after) = self.rest().split_at(length);
        let mut rest = after.trim_start();
        while rest.starts_with('#') {
            rest = rest.trim_start_matches(|c| c != '\n' && c != '\r').trim_start();
        }
        self.shown.extend([token, if rest.len() < after.len() { " " } else { "" }]);
        self.position = self.source.text.len() - rest.len();
    }

    fn accept(&mut self, token: &str) -> bool {
        let is_next = self.rest().starts_with(token);
        if is_next {
            self.advance(token.len());
        }
        is_next
    }

    fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.source.error(self.position..self.position, message)
    }

    fn expect(&mut self, token: &str) -> Result<(), Diagnostic> {
        if self.accept(token) { Ok(()) } else { Err(self.error(format!("expected `&&`, `||` or `{token}`"))) }
    }

    fn statement(&mut self) -> Result<Property, Diagnostic> {
        self.shown.clear();
        let target = self.disjunction(0)?;
        let name = format!("EF ({})", self.shown.trim_end());
        self.expect(";")?;
        Ok(Property { name, query: Query::Reachable(target) })
    }

    fn disjunction(&mut self, depth: usize) -> Result<Formula, Diagnostic> {
        let mut alternatives = vec![vec![self.operand(depth)?]];
        loop {
            if self.accept("||") {
                alternatives.push(Vec::new());
            } else if !self.accept("&&") {
                let alternatives = alternatives.into_iter().map(|parts| join(parts, Formula::And));
                return Ok(join(alternatives.collect(), Formula::Or));
            }
            let operand = self.operand(depth)?;
            alternatives.last_mut().expect("there is an alternative").push(operand);
        }
    }

    fn operand(&mut self, depth: usize) -> Result<Formula, Diagnostic> {
        // A bracket can add a negation, a disjunction and a conjunction.
        const MAX_BRACKETS: usize = MAX_FORMULA_DEPTH / 3 - 1;
        let mut is_negated = false;
        while self.accept("!") {
            is_negated = !is_negated;
        }
        let formula = if !self.accept("(") {
            self.name()?
        } else if depth == MAX_BRACKETS {
            return Err(self.error(format!("brackets nest more than {MAX_BRACKETS} deep")));
        } else {
            let inner = self.disjunction(depth + 1)?;
            self.expect(")")?;
            inner
        };
        Ok(if is_negated { !formula } else { formula })
    }

    fn name(&mut self) -> Result<Formula, Diagnostic> {
        let rest = self.rest();
        let (name, length) = if let Some(quoted) = rest.strip_prefix('"') {
            let end = quoted.find(['"', '\n', '\r']).filter(|&end| quoted[end..].starts_with('"'));
            let end = end.ok_or_else(|| self.error("this name lacks its closing `\"`"))?;
            (&quoted[..end], end + 2)
        } else {
            let end = rest.find(|c: char| c.is_whitespace() || "!()\"&|;".contains(c)).unwrap_or(rest.len());
            (&rest[..end], end)
        };
        if length == 0 {
            return Err(self.error("expected `deadlock`, a place or a transition"));
        }
        let span = self.position..self.position + length;
        self.source.check_encoding(span.clone())?;
        let formula = (self.resolve)(name).map_err(|why| self.source.error(span, why))?;
        self.advance(length);
        Ok(formula)
    }
}

fn join(mut parts: Vec<Formula>, connective: fn(Vec<Formula>) -> Formula) -> Formula {
    if parts.len() == 1 { parts.remove(0) } else { connective(parts) }
}

#[cfg(test)]
mod tests {
    use netfold_model::{Name, NetBuilder, PlaceId, TransitionId};

    use super::*;

    fn parse(text: &str) -> Result<Vec<Property>, String> {
        let mut builder = NetBuilder::new("net");
        for name in ["c[0]=T", "in use", "both", "twin"] {
            builder.place(name, 0);
        }
        builder.transition("both");
        builder.transition(Name::labelled("t1", "twin"));
        builder.transition(Name::labelled("t2", "twin"));
        let net = builder.build().unwrap();
        read(&Source::new("s", text), &Directory::new(&net))
            .map_err(|e| format!("{} {}", e.location.unwrap(), e.message))
    }

    #[test]
    fn reads_names_and_connectives() {
        let marked = |place| Formula::at_least(Linear::sum([PlaceId(place)]), 1);
        let properties = parse("# two\r\nc[0]=T || # either\r\n !\"in use\"&&!!(both);deadlock ;").unwrap();
        let enabled = Formula::Atom(Atom::Fireable(vec![TransitionId(0)]));
        let first = Formula::Or(vec![marked(0), Formula::And(vec![!marked(1), enabled])]);
        assert_eq!(properties[0].query, Query::Reachable(first));
        assert_eq!(properties[0].name, "EF (c[0]=T || !\"in use\"&&!!(both))");
        assert_eq!(properties[1].query, Query::Reachable(Formula::Atom(Atom::Deadlock)));
    }

    #[test]
    fn points_at_mistakes() {
        for (text, message) in [
            ("", "s:1:1 expected `deadlock`"),
            ("both", "s:1:5 expected `&&`, `||` or `;`"),
            ("both;\n(both & both);", "s:2:7 expected `&&`, `||` or `)`"),
            ("\"both;\n\"", "s:1:1 this name lacks"),
            ("!boht;", "s:1:2 there is no place `boht`"),
            ("twin;", "s:1:1 several transitions"),
            (&"(".repeat(100_000), "s:1:167 brackets nest"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.starts_with(message), "{error}");
        }
    }

    #[test]
    fn tells_specifications_from_property_files() {
        let is = |name, text| is_specification(&Source::new(name, text));
        assert!(is("q.txt", "# why\np && !q; oops(") && is("q.spec", "p &"));
        assert!(!is("q.txt", "EF deadlock;") && !is("q.txt", "bound(p);") && !is("q.txt", "safe: AG(p<=1);"));
    }
}
