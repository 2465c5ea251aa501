//! The words, numbers and signs of a program.

use std::ops::Range;

use netfold_model::{Diagnostic, Source};

/// The most bytes in a program.
const MAX_SIZE: usize = 1 << 20;

/// Longer signs come first.
const SIGNS: [&str; 24] = [
    ":=", "..", "==", "!=", "<=", ">=", "&&", "||", "<", ">", "=", "!", "+", "-", "*", "(", ")", "{", "}",
    ",", ";", ":", ".", "@",
];

const KEYWORDS: [&str; 21] = [
    "shared", "mutex", "thread", "reg", "observe", "final", "in", "if", "else", "while", "load", "store",
    "cas", "lock", "unlock", "fence", "flush", "goto", "assert", "assume", "skip",
];

#[derive(Clone, Copy)]
pub struct Token<'a> {
    /// Empty at the end of the text.
    pub text: &'a str,
    pub start: usize,
    pub line: usize,
}

impl Token<'_> {
    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn is_name(self) -> bool {
        self.text.starts_with(|c: char| c.is_alphabetic() || c == '_') && !KEYWORDS.contains(&self.text)
    }

    pub fn is_number(self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_digit())
    }
}

/// The tokens of a text, and an empty one after them.
pub fn tokens(source: &Source) -> Result<Vec<Token<'_>>, Diagnostic> {
    if source.text.len() > MAX_SIZE {
        return Err(Diagnostic::new(format!("{} is larger than {} MiB", source.name, MAX_SIZE >> 20)));
    }
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut tokens, mut start, mut line) = (Vec::<Token>::new(), 0, 1);
    while let Some(first) = source.text[start..].chars().next() {
        let rest = &source.text[start..];
        if first == '#' {
            start += rest.find(['\n', '\r']).unwrap_or(rest.len());
        } else if first.is_whitespace() {
            line += usize::from(first == '\n' || (first == '\r' && !rest.starts_with("\r\n")));
            start += first.len_utf8();
        } else {
            let word = rest.split(|c| !is_word(c)).next().filter(|word| !word.is_empty());
            let Some(text) = word.or_else(|| SIGNS.into_iter().find(|sign| rest.starts_with(sign))) else {
                let span = start..start + first.len_utf8();
                source.check_encoding(span.clone())?;
                let error = source.error(span, format!("`{}` has no meaning here", first.escape_debug()));
                return Err(
                    error.help("the operators are ! - * + == != < <= > >= && ||, and # starts a comment")
                );
            };
            tokens.push(Token { text, start, line });
            start += text.len();
        }
    }
    let start = tokens.last().map_or(0, |last| last.range().end);
    tokens.push(Token { text: "", start, line });
    Ok(tokens)
}
