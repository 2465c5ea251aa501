//! Reading statements from standard input: with editing, history and completion on a terminal.

use std::io::{BufRead, IsTerminal, Write};

use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Context};

/// Completes file names inside double quotes after a command that takes one, and words elsewhere.
struct Words {
    words: Vec<String>,
    files: FilenameCompleter,
}

impl Completer for Words {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<Pair>)> {
        let before = &line[..cursor];
        let open_quote = before.rfind('"').filter(|_| before.matches('"').count() % 2 == 1);
        let takes_file = |at: usize| {
            ["model", "cd", "log", "lsts", "include"]
                .iter()
                .any(|word| before[..at].trim_end().ends_with(word))
        };
        if open_quote.is_some_and(takes_file) {
            return self.files.complete_path(line, cursor);
        }
        let start = open_quote
            .unwrap_or(before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').len());
        let matching = self.words.iter().filter(|word| word.starts_with(&before[start..]));
        Ok((start, matching.map(|word| Pair { display: word.clone(), replacement: word.clone() }).collect()))
    }
}

impl rustyline::hint::Hinter for Words {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Words {}
impl rustyline::validate::Validator for Words {}
impl rustyline::Helper for Words {}

pub struct Editor(Option<rustyline::Editor<Words, DefaultHistory>>);

impl Editor {
    pub fn new() -> Self {
        let config = Config::builder().auto_add_history(true).completion_type(CompletionType::List).build();
        Self(std::io::stdin().is_terminal().then(|| rustyline::Editor::with_config(config).ok()).flatten())
    }

    /// Lines up to one that leaves no brace, quotation or comment open. `None` at the end of the input.
    pub fn statements(&mut self, prompt: &str, words: Vec<String>) -> Option<String> {
        if let Some(editor) = &mut self.0 {
            editor.set_helper(Some(Words { words, files: FilenameCompleter::new() }));
        }
        let mut text = self.line(prompt)?;
        while netfold::maria::is_unfinished(&text) {
            let Some(more) = self.line(&prompt.replace('$', ">")) else { break };
            text = text + "\n" + &more;
        }
        Some(text)
    }

    fn line(&mut self, prompt: &str) -> Option<String> {
        let Some(editor) = &mut self.0 else {
            // Programs that drive MARIA through a pipe wait for the prompt.
            write!(std::io::stderr(), "{prompt}").ok();
            let line = std::io::stdin().lock().split(b'\n').next()?.ok()?;
            return Some(netfold::Source::decode("", &line).text);
        };
        match editor.readline(prompt) {
            Err(ReadlineError::Interrupted) => Some(String::new()),
            line => line.ok(),
        }
    }
}
