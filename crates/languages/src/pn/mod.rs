//! The `.pn` language: high-level nets as MARIA writes them, and properties over them.
//!
//! The preprocessor gives tokens, `syntax` a tree, and `meaning` a [`TypedNet`].
//!
//! ```
//! use netfold_languages::pn::{Options, read};
//! use netfold_model::{Semantics, Source};
//!
//! let text = "place p bool: true; trans flip in { p: x; } out { p: !x; };";
//! let net = read(Source::new("flip.pn", text), &Options::default()).unwrap().net;
//! let steps = net.steps(&net.initial());
//! assert_eq!(net.show_step(&steps[0]), "flip(x = true)");
//! ```

mod meaning;
mod printing;
mod properties;
pub mod script;
mod syntax;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use netfold_model::typed::{EvalError, SourceMap, Span, TypedNet};
use netfold_model::{Budget, Diagnostic, InputError, Limit, MAX_FORMULA_DEPTH, Source, nearest};

use meaning::scope::Scope;
pub use printing::Printer;
use syntax::Parser;
use syntax::lexer::{Kind, Token};
use syntax::tree::Name;

const MAX_ERRORS: usize = 20;
const MAX_DEPTH: usize = MAX_FORMULA_DEPTH;

/// What the command line tells the preprocessor.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The symbols that are defined at the start. One with a value is also an integer constant, and replaces
    /// a constant of that name in the model.
    pub defines: Vec<(String, Option<i64>)>,
    /// Where `#include` looks, after the folder of the including file.
    pub include_folders: Vec<PathBuf>,
    /// If set, only files under this canonical path can be included, once links are followed.
    pub confined_to: Option<PathBuf>,
}

impl Options {
    /// Obeys `-D NAME` or `-D NAME=VALUE`.
    pub fn define(&mut self, definition: &str) -> Result<(), Diagnostic> {
        let (name, value) =
            definition.split_once('=').map_or((definition, None), |(name, value)| (name, Some(value)));
        let fits = |number: &i64| (i32::MIN.into()..=u32::MAX.into()).contains(number);
        let number = |value: &str| {
            let error =
                || Diagnostic::new(format!("in `-D {definition}`, the value must be an integer of 32 bits"));
            value.parse().ok().filter(fits).ok_or_else(error)
        };
        let value = value.map(number).transpose()?;
        self.undefine(name);
        self.defines.push((name.to_owned(), value));
        Ok(())
    }

    /// Obeys `-U NAME`.
    pub fn undefine(&mut self, name: &str) {
        self.defines.retain(|define| define.0 != name);
    }
}

/// A model that has been read: its net, and the names that properties may use.
#[derive(Debug, Default)]
pub struct Program {
    /// The net.
    pub net: Arc<TypedNet>,
    /// What is suspicious about the options.
    pub warnings: Vec<Diagnostic>,
    scope: Scope,
}

/// Reads a model. The source's name is its path, beside which included files are looked for.
pub fn read(source: Source, options: &Options) -> Result<Program, InputError> {
    read_within(source, options, None).expect("only a budget sets a limit")
}

/// As [`read`], but gives up once a budget ends: quantifiers can write a short text out into a very large net.
pub fn read_within(
    source: Source,
    options: &Options,
    budget: Option<&Budget>,
) -> Result<Result<Program, InputError>, Limit> {
    on_large_stack(|| {
        let name = Path::new(&source.name).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let (mut net, mut errors) = (TypedNet { name, ..TypedNet::default() }, Vec::new());
        let tokens =
            syntax::preprocessor::tokens(source, &mut options.clone(), &mut net.sources, &mut errors);
        let warnings = unmentioned_constants(options, &tokens);
        let mut parser = Parser::new(tokens, None);
        // Each phase needs the whole result of the one before, or its errors would be made up.
        if errors.is_empty() {
            let declarations = parser.model();
            errors = std::mem::take(&mut parser.errors);
            drop(parser);
            if errors.is_empty() {
                let mut scope;
                (scope, errors) = meaning::model::elaborate(&declarations, options, budget, &mut net);
                if let Some(limit) = scope.limit.take() {
                    return Err(limit);
                } else if errors.is_empty() {
                    return Ok(Ok(Program { net: Arc::new(net), warnings, scope }));
                }
            }
        }
        errors.sort_by_key(|error| (error.span.file, error.span.start));
        errors.dedup_by_key(|error| error.span);
        let errors = errors.into_iter().take(MAX_ERRORS).map(|error| error.render(&net.sources));
        Ok(Err(InputError(errors.collect())))
    })
}

/// A misspelt `-D` would otherwise leave the model at its default size without a word.
fn unmentioned_constants(options: &Options, tokens: &[Token]) -> Vec<Diagnostic> {
    let names = || {
        tokens.iter().filter_map(|token| match &token.kind {
            Kind::Name { text, .. } => Some(text.as_str()),
            _ => None,
        })
    };
    let warn = |(name, _): &(String, _)| {
        let help = nearest(name, names()).map(|near| format!("did you mean `{near}`?"));
        Diagnostic { help, ..Diagnostic::new(format!("`-D` sets `{name}`, which the model does not use")) }
            .warning()
    };
    let is_unused =
        |(name, value): &&(String, Option<i64>)| value.is_some() && names().all(|used| used != name);
    options.defines.iter().filter(is_unused).map(warn).collect()
}

/// Recursion to [`MAX_DEPTH`] is safe whatever the caller's stack.
fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, work);
        thread
            .expect("a thread can be started")
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// A message whose position is looked up only if it is shown.
#[derive(Debug)]
struct Error {
    span: Span,
    message: String,
    help: Option<String>,
}

type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: None }
    }

    fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The consequence of an error that has been reported.
    fn follow_up() -> Self {
        Self::new(Span::default(), "")
    }

    fn is_follow_up(&self) -> bool {
        self.message.is_empty()
    }

    fn too_deep(span: Span) -> Self {
        Self::new(span, format!("this nests more than {MAX_DEPTH} deep"))
    }

    fn declared_twice(what: &str, name: &Name) -> Self {
        Self::new(name.span, format!("there is already a {what} `{}`", name.text))
    }

    fn render(self, sources: &SourceMap) -> Diagnostic {
        Diagnostic { help: self.help, ..sources.error(self.span, self.message) }
    }
}

impl From<EvalError> for Error {
    fn from(error: EvalError) -> Self {
        Self::new(error.span, error.message)
    }
}
