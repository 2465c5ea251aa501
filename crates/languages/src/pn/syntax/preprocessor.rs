//! `#include`, `#define`, `#undef`, `#ifdef`, `#ifndef`, `#else`, `#endif`, `#line` and `#!`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use netfold_model::typed::{SourceMap, Span};
use netfold_model::{Source, nearest};

use super::lexer::{Kind, Lexer, Token};
use crate::pn::{Error, MAX_ERRORS, Options, Result};

const MAX_INCLUDE_DEPTH: usize = 100;
const MAX_INCLUDES: usize = 100_000;
/// Of all files together, each counted as often as it is included.
const MAX_BYTES: usize = 256 << 20;
const DIRECTIVES: [&str; 8] = ["include", "define", "undef", "ifdef", "ifndef", "else", "endif", "line"];

/// The tokens of a file, which end with [`Kind::End`]. The options keep the symbols that it defines.
pub fn tokens(
    source: Source,
    options: &mut Options,
    sources: &mut SourceMap,
    errors: &mut Vec<Error>,
) -> Vec<Token> {
    let symbols = options.defines.iter().map(|define| define.0.clone()).collect();
    let (folders, root) = (&options.include_folders, options.confined_to.as_deref());
    let mut this =
        Preprocessor { folders, root, symbols, sources, errors, tokens: Vec::new(), includes: 0, bytes: 0 };
    if let Err(error) = this.file(source, Span::default(), 0) {
        this.errors.push(error);
    }
    let span = this.tokens.last().map(|last| Span { start: last.span.end, ..last.span }).unwrap_or_default();
    this.tokens.push(Token { kind: Kind::End, span });
    options.defines.retain(|define| this.symbols.remove(&define.0));
    options.defines.extend(this.symbols.into_iter().map(|symbol| (symbol, None)));
    this.tokens
}

struct Preprocessor<'a> {
    folders: &'a [PathBuf],
    root: Option<&'a Path>,
    symbols: HashSet<String>,
    sources: &'a mut SourceMap,
    errors: &'a mut Vec<Error>,
    tokens: Vec<Token>,
    includes: usize,
    bytes: usize,
}

/// An open `#ifdef` or `#ifndef`.
struct Condition {
    span: Span,
    is_outer_active: bool,
    holds: bool,
    has_else: bool,
}

fn is_active(conditions: &[Condition]) -> bool {
    conditions.last().is_none_or(|inner| inner.is_outer_active && inner.holds)
}

impl Preprocessor<'_> {
    /// Reads one file. An error that it returns ends all reading.
    fn file(&mut self, source: Source, included_at: Span, depth: usize) -> Result<()> {
        self.bytes += source.text.len();
        self.includes += 1;
        if depth > MAX_INCLUDE_DEPTH {
            let error = Error::new(
                included_at,
                format!("files include one another more than {MAX_INCLUDE_DEPTH} deep"),
            );
            return Err(error.help("guard a file that includes itself with `#ifndef`"));
        }
        if self.bytes > MAX_BYTES || self.includes > MAX_INCLUDES {
            let limits = format!("{} MiB of text or {MAX_INCLUDES} inclusions", MAX_BYTES >> 20);
            return Err(Error::new(included_at, format!("the model has more than {limits}")));
        }
        let source = Arc::new(source);
        let mut lexer = Lexer::for_model(&source.text, self.sources.add(source.clone()));
        let mut conditions = Vec::new();
        let mut lines = LineCounter::default();
        while self.errors.len() < MAX_ERRORS {
            let start = lexer.at;
            match lexer.token() {
                Ok(Token { kind: Kind::End, .. }) => break,
                Ok(Token { kind: Kind::Directive, span }) => {
                    match self.directive(&mut lexer, span, &mut conditions, &source, &mut lines) {
                        Ok(Some((included, span))) => self.file(included, span, depth + 1)?,
                        Ok(None) => {}
                        Err(error) => self.errors.push(error),
                    }
                    lexer.skip_line();
                }
                Ok(token) if is_active(&conditions) => self.tokens.push(token),
                Err(error) if is_active(&conditions) => self.errors.push(error),
                // Skipped text need not be well formed, so a quotation mark in it opens nothing.
                Ok(Token { span, .. }) | Err(Error { span, .. }) => {
                    let text = &source.text[span.start as usize..lexer.at];
                    if let Some(line_end) = text.find(['\n', '\r']).filter(|_| text.starts_with(['"', '\'']))
                    {
                        lexer.at = start.max(span.start as usize + line_end);
                    }
                }
            }
        }
        self.errors
            .extend(conditions.iter().map(|open| Error::new(open.span, "this condition has no `#endif`")));
        Ok(())
    }

    /// Obeys a directive, and gives the file that it includes.
    fn directive(
        &mut self,
        lexer: &mut Lexer,
        hash: Span,
        conditions: &mut Vec<Condition>,
        source: &Arc<Source>,
        lines: &mut LineCounter,
    ) -> Result<Option<(Source, Span)>> {
        if lexer.reaches_end_of_line()? || source.text[lexer.at..].starts_with('!') {
            return Ok(None);
        }
        let is_outer_active = is_active(conditions);
        let head = lexer.token()?;
        let span = hash.to(head.span);
        let word = &source.text[head.span.start as usize..head.span.end as usize];
        let unmatched = || Error::new(span, format!("this `#{word}` has no `#ifdef` or `#ifndef`"));
        let mut included = None;
        match word {
            "ifdef" | "ifndef" => {
                conditions.push(Condition { span, is_outer_active, holds: false, has_else: false });
                let holds = self.symbols.contains(&argument(lexer, span, source)?.0) == (word == "ifdef");
                conditions.last_mut().ok_or_else(unmatched)?.holds = holds;
            }
            "else" => {
                let open = conditions.last_mut().filter(|open| !open.has_else).ok_or_else(unmatched)?;
                (open.holds, open.has_else) = (!open.holds, true);
            }
            "endif" => _ = conditions.pop().ok_or_else(unmatched)?,
            _ if !is_outer_active => return Ok(None),
            "define" => drop(self.symbols.insert(argument(lexer, span, source)?.0)),
            "undef" => drop(self.symbols.remove(&argument(lexer, span, source)?.0)),
            "include" => {
                let (name, span) = argument(lexer, span, source)?;
                included = Some((self.find(&name, span, &source.name)?, span));
            }
            "line" => {
                let Token { kind: Kind::Number(line), span } = lexer.token()? else {
                    return Err(Error::new(span, "`#line` is followed by a number"));
                };
                if !lexer.reaches_end_of_line()? {
                    lines.name = Some(argument(lexer, span, source)?.0);
                }
                let shift = line as isize - lines.line_after(&source.text, lexer.at) as isize;
                let name = lines.name.as_ref().unwrap_or(&source.name).clone();
                lexer.file = self.sources.add_renamed(source.clone(), name, shift);
            }
            _ => {
                let help = nearest(word, DIRECTIVES).map(|near| format!("did you mean `#{near}`?"));
                let help =
                    help.unwrap_or_else(|| "as an operator, `#` cannot stand in the first column".into());
                return Err(Error::new(span, format!("there is no directive `#{word}`")).help(help));
            }
        }
        if !lexer.reaches_end_of_line()? {
            let error = Error::new(lexer.token()?.span, format!("unexpected text after `#{word}`"));
            return Err(if word == "define" {
                error.help("symbols have no values; write `unsigned n = 3;`")
            } else {
                error
            });
        }
        Ok(included)
    }

    /// Looks beside the including file, then in the include folders, then in the working directory.
    fn find(&self, name: &str, span: Span, includer: &str) -> Result<Source> {
        let folders =
            Path::new(includer).parent().into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        let is_allowed = |path: &Path| {
            self.root.is_none_or(|root| path.canonicalize().is_ok_and(|real| real.starts_with(root)))
        };
        let path = folders
            .chain([Path::new("")])
            .map(|folder| folder.join(name))
            .find(|path| is_allowed(path) && path.is_file());
        let path = path.ok_or_else(|| match self.root {
            None => Error::new(span, format!("there is no file `{name}`")).help("name its folder with `-I`"),
            Some(_) => Error::new(span, format!("there is no file `{name}` in the opened folder")),
        })?;
        match std::fs::read(&path) {
            Ok(bytes) => Ok(Source::decode(path.to_string_lossy(), &bytes)),
            Err(error) => Err(Error::new(span, format!("cannot read `{}`: {error}", path.display()))),
        }
    }
}

fn argument(lexer: &mut Lexer, directive: Span, source: &Source) -> Result<(String, Span)> {
    let missing = Error::new(directive, "expected a name after this directive");
    if lexer.reaches_end_of_line()? {
        return Err(missing);
    }
    let Token { kind, span } = lexer.token()?;
    match kind {
        Kind::Name { text, .. } => Ok((text, span)),
        Kind::Symbol(word) if word.starts_with(char::is_alphabetic) => Ok((word.to_owned(), span)),
        _ if source.text[span.start as usize..].starts_with('<') => {
            Err(missing.help("a file name goes in double quotes"))
        }
        _ => Err(missing),
    }
}

/// Follows `#line` directives through a file without counting its lines more than once.
#[derive(Default)]
struct LineCounter {
    offset: usize,
    breaks: usize,
    name: Option<String>,
}

impl LineCounter {
    /// The true number of the line after the one that ends at `offset`.
    fn line_after(&mut self, text: &str, offset: usize) -> usize {
        let passed = &text[std::mem::replace(&mut self.offset, offset)..offset];
        self.breaks += passed.matches(['\n', '\r']).count() - passed.matches("\r\n").count();
        self.breaks + 2
    }
}
