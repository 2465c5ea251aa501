//! The specification patterns of Dwyer, Avrunin and Corbett ("Patterns in property specifications for
//! finite-state verification", 1999): five demands, each in five scopes, as sentences.
//!
//! A scope includes the position that opens it and excludes the one that closes it. Each pattern is a template
//! in the property text itself, so the formula that users are shown is the one that is checked.

use netfold_model::{Diagnostic, Formula, MAX_FORMULA_DEPTH, Source};

use super::lexer::{self, Token};
use super::{Span, logic, one_line, syntax};

/// The operands: the subject `p`, the response or precondition `s`, and the scope's ends `q` and `r`.
const OPERANDS: &str = "psqr";

/// No template nests deeper.
const TEMPLATE_DEPTH: usize = 12;

/// Each demand's wordings, and its formula in the order of [`SCOPES`].
const DEMANDS: [(&[&str], [&str; 5]); 5] = [
    (&["never p"], ["G !p", "F r -> !p U r", "G (q -> G !p)", "G (q && F r -> !p U r)", "G (q -> !p W r)"]),
    (&["always p"], ["G p", "F r -> p U r", "G (q -> G p)", "G (q && F r -> p U r)", "G (q -> p W r)"]),
    (
        &["eventually p"],
        [
            "F p",
            "!r W (p && !r)",
            "G !q || F (q && F p)",
            "G (q && !r -> !r W (p && !r))",
            "G (q && !r -> !r U (p && !r))",
        ],
    ),
    (
        &["s precedes p"],
        [
            "!p W s",
            "F r -> !p U (s || r)",
            "!q W (q && !p W s)",
            "G (q && F r -> !p U (s || r))",
            "G (q -> !p W (s || r))",
        ],
    ),
    (
        &["p leads to s", "s responds to p"],
        [
            "G (p -> F s)",
            "F r -> (p -> !r U (s && !r)) U r",
            "G (q -> G (p -> F s))",
            "G (q && F r -> (p -> !r U (s && !r)) U r)",
            "G (q -> (p -> !r U (s && !r)) W r)",
        ],
    ),
];

const SCOPES: [&str; 5] = ["", "before r", "after q", "between q and r", "after q until r"];

/// A pattern with the text of its operands.
pub struct Sentence {
    template: &'static str,
    operands: [Span; 4],
}

impl Sentence {
    /// `None` if the text has the words of no demand.
    pub fn read(source: &Source, span: Span) -> Option<Result<Self, Diagnostic>> {
        let mut open = 0;
        let outermost: Vec<_> = lexer::tokens(&source.text, span.clone())
            .filter(|token| {
                open += token.nesting();
                open == 0
            })
            .collect();
        // Longer scopes come first, since `after q until r` is also a case of `after q`.
        for (scope, scope_words) in SCOPES.iter().enumerate().rev() {
            for (wordings, templates) in &DEMANDS {
                for wording in *wordings {
                    let words = wording.split(' ').chain(scope_words.split_whitespace());
                    if let Some(operands) = split(words, &outermost, source, span.clone()) {
                        return Some(Self { template: templates[scope], operands }.complete(source));
                    }
                }
            }
        }
        None
    }

    fn complete(self, source: &Source) -> Result<Self, Diagnostic> {
        let missing = self.used().find(|(_, span)| source.text[span.clone()].trim().is_empty());
        match missing {
            Some((_, span)) => Err(source.error(span, "this pattern lacks a condition here")),
            None => Ok(self),
        }
    }

    fn used(&self) -> impl Iterator<Item = (usize, Span)> {
        let is_used = |(slot, _): &(usize, Span)| self.template.contains(&OPERANDS[*slot..=*slot]);
        self.operands.iter().cloned().enumerate().filter(is_used)
    }

    /// The formula, over the operands as `read` understands them.
    pub fn formula<A: Clone>(
        &self,
        source: &Source,
        read: impl Fn(Span) -> Result<Formula<A>, Diagnostic>,
    ) -> Result<Formula<A>, Diagnostic> {
        let mut operands = [const { Formula::Const(true) }; 4];
        for (slot, span) in self.used() {
            operands[slot] = read(span.clone())?;
            if operands[slot].contains(&|part| matches!(part, Formula::Exists(_) | Formula::All(_))) {
                return Err(source.error(span, "a pattern speaks of every run, so it cannot hold CTL"));
            }
            if depth(&operands[slot]) + TEMPLATE_DEPTH > MAX_FORMULA_DEPTH {
                return Err(syntax::too_deep(source, span));
            }
        }
        let template = Source::new("pattern", self.template);
        logic::formula(&syntax::parse(&template, 0..self.template.len())?, &|letter| {
            Ok(operands[OPERANDS.find(letter.text(&template)).expect("an operand's letter")].clone())
        })
    }

    /// The formula as text, with the operands as the user wrote them.
    pub fn meaning(&self, source: &Source) -> String {
        let show = |letter| match OPERANDS.find(letter) {
            None => String::from(letter),
            Some(slot) => {
                let text = one_line(&source.text[self.operands[slot].clone()]);
                if is_one_piece(&text) { text } else { format!("({text})") }
            }
        };
        self.template.chars().map(show).collect()
    }
}

/// Finds the words of a wording in order, and gives each operand the text between its neighbours.
fn split<'a>(
    words: impl Iterator<Item = &'a str>,
    tokens: &[Token],
    source: &Source,
    span: Span,
) -> Option<[Span; 4]> {
    let mut operands = [const { 0..0 }; 4];
    let (mut start, mut pending) = (span.start, None);
    for word in words {
        if let Some(slot) = OPERANDS.find(word) {
            pending = Some(slot);
            continue;
        }
        let next = lexer::first(&source.text, start..span.end);
        let found = match pending.take() {
            None => Some(next).filter(|token| token.text == word)?,
            Some(slot) => {
                let found = *tokens.iter().find(|token| token.start > next.start && token.text == word)?;
                operands[slot] = next.start..found.start;
                found
            }
        };
        start = found.end();
    }
    operands[pending?] = lexer::first(&source.text, start..span.end).start..span.end;
    Some(operands)
}

/// Whether the text is a name, a call or in brackets, and so needs none around it.
fn is_one_piece(text: &str) -> bool {
    let tokens: Vec<_> = lexer::tokens(text, 0..text.len()).collect();
    let rest = &tokens[usize::from(tokens[0].name().is_some())..];
    let mut open = 0;
    let closes = rest.iter().position(|token| {
        open += token.nesting();
        open == 0
    });
    rest.is_empty() || rest[0].text == "(" && closes == Some(rest.len() - 1)
}

fn depth<A>(formula: &Formula<A>) -> usize {
    1 + formula.children().map(depth).max().unwrap_or(0)
}
