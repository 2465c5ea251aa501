//! `netfold maria`, and the whole of a binary that is named `maria`. Exit statuses are MARIA's.

mod editor;
mod options;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use netfold::maria::{Command, Connection, Output, Session, Statement};
use netfold::{Budget, Diagnostic, Error, Lossy, Source};

use crate::terminal;

const BAD_OPTION: u8 = 1;
/// A script cannot be read, or is interrupted.
const BROKEN_OFF: u8 = 4;

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Maria {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

impl Maria {
    /// The arguments, if the program was called as `maria` or as `netfold maria`. They bypass the shared
    /// options, some of which MARIA spells alike.
    pub fn from_command_line() -> Option<Self> {
        let mut words = std::env::args_os();
        let is_maria = Path::new(&words.next()?).file_stem()? == "maria" || words.next()? == "maria";
        is_maria.then(|| Self { words: words.collect() })
    }

    pub fn run(self) -> ExitCode {
        let words = self.words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let budget = Budget::default();
        let mut shell =
            Shell { session: Session::new(budget.clone()), budget, running: Arc::default(), warns: true };
        shell.session.settings.stores_graphs = true;
        let running = shell.running.clone();
        ctrlc::set_handler(move || match running.lock().ok().and_then(|mut running| running.take()) {
            Some(budget) => budget.cancel(),
            None => std::process::exit(BROKEN_OFF.into()),
        })
        .ok();
        let status = match options::parse(words) {
            Ok(arguments) => shell.run(arguments).err().unwrap_or(0),
            Err(message) => refuse(Diagnostic::new(message).help("`-h` lists the options")),
        };
        shell.session.close(&mut |output| show(output, true));
        ExitCode::from(status)
    }
}

fn refuse(diagnostic: Diagnostic) -> u8 {
    terminal::report(&diagnostic);
    BAD_OPTION
}

fn show(output: Output, warns: bool) {
    match output {
        Output::Text(text) => drop(std::io::stderr().write_all(format!("{text}\n").as_bytes())),
        Output::Data(text) => terminal::print(text.trim_end()),
        Output::Problem(diagnostic) if diagnostic.is_warning && !warns => {}
        Output::Problem(diagnostic) => terminal::report(diagnostic),
    }
}

struct Shell {
    session: Session,
    budget: Budget,
    /// What Ctrl-C cancels. With nothing here, it ends the program.
    running: Arc<Mutex<Option<Budget>>>,
    warns: bool,
}

impl Shell {
    fn run(&mut self, (options, scripts): options::Arguments) -> Result<(), u8> {
        for (letter, value) in options {
            if !self.session.has_exited {
                self.option(letter, value)?;
            }
        }
        for path in scripts {
            if self.session.has_exited {
                break;
            }
            let bytes = std::fs::read(&path).map_err(|error| {
                terminal::report_error(&Error::file("read", path.as_ref(), error));
                BROKEN_OFF
            })?;
            self.script(Source::decode(path, &bytes))?;
        }
        let mut editor = editor::Editor::new();
        while !self.session.has_exited {
            if let Some(mark) = self.session.prompt_mark {
                show(Output::Text(&mark.to_string()), true);
            }
            let Some(text) = editor.statements(&self.session.prompt(), self.session.vocabulary()) else {
                show(Output::Text(""), true);
                break;
            };
            // An interruption leads back to the prompt.
            self.script(Source::new("(command line)", text)).ok();
        }
        Ok(())
    }

    fn interruptibly(
        &mut self,
        work: impl FnOnce(&mut Session, &Budget, &mut dyn FnMut(Output)),
    ) -> Result<(), u8> {
        let (budget, warns) = (self.budget.child(), self.warns);
        let swap =
            |new| std::mem::replace(&mut *self.running.lock().expect("the handler does not panic"), new);
        swap(Some(budget.clone()));
        work(&mut self.session, &budget, &mut |output| show(output, warns));
        swap(None).map(drop).ok_or(BROKEN_OFF)
    }

    fn script(&mut self, source: Source) -> Result<(), u8> {
        self.interruptibly(|session, budget, out| session.run(source, budget, out))
    }

    fn perform(&mut self, command: Command) -> Result<(), u8> {
        let statement = Statement { command, is_visual: false, location: None };
        self.interruptibly(|session, budget, out| session.perform(statement, budget, out))
    }

    fn option(&mut self, letter: char, value: String) -> Result<(), u8> {
        let number = || {
            value
                .parse::<u64>()
                .map_err(|_| refuse(Diagnostic::new(format!("`-{letter}` takes a number, not {value:?}"))))
        };
        let settings = &mut self.session.settings;
        match letter {
            'm' | 'b' | 'd' | 'L' | 'M' | 'P' => {
                settings.is_graphless = letter.is_ascii_uppercase();
                settings.lossy = match letter {
                    'M' => Some(Lossy::HashCompaction),
                    'P' => Some(Lossy::BitState),
                    _ => None,
                };
                self.perform(Command::Model(value))?;
                match letter {
                    'b' if self.session.has_model() => self.perform(Command::Breadth(None))?,
                    'd' if self.session.has_model() => self.perform(Command::Depth(None))?,
                    _ => {}
                }
            }
            'e' => self.script(Source::new("(command line)", value))?,
            'u' => self.perform(Command::Unfold(value))?,
            'g' => {
                (settings.is_graphless, settings.lossy) = (false, None);
                self.perform(Command::Graph(value))?;
            }
            'D' => settings.preprocessor.define(&value).map_err(refuse)?,
            'U' => settings.preprocessor.undefine(&value),
            'I' => settings.preprocessor.include_folders.push(value.into()),
            'R' | 'r' => settings.is_modular = letter == 'R',
            't' => settings.tolerance = number()?,
            'E' => settings.edge_interval = number()?,
            'j' => self.budget = self.budget.clone().with_threads(number()?.min(1024) as usize),
            'k' => {
                let wrong = || {
                    refuse(Diagnostic::new(format!("`-k` takes PORT, PORT@HOST or PORT/HOST, not {value:?}")))
                };
                settings.connection = Some(Connection::parse(&value).ok_or_else(wrong)?);
            }
            'a' | 'q' | 'i' => _ = number()?,
            'w' | 'W' => self.warns = letter == 'W',
            'V' | 'h' => {
                let version = format!("maria version 1.3.5 (netfold {})", env!("CARGO_PKG_VERSION"));
                show(Output::Text(&if letter == 'h' { options::usage() } else { version }), true);
                self.session.has_exited = true;
            }
            'Y' | 'Z' | 'N' | 'n' | 'x' => {
                let effect = match letter {
                    'Y' | 'Z' => "every state is stored and counted",
                    'x' => "numbers are decimal",
                    _ => "names are not checked",
                };
                show(
                    Output::Problem(
                        &Diagnostic::new(format!("`-{letter}` has no effect: {effect}")).warning(),
                    ),
                    self.warns,
                );
            }
            _ => {}
        }
        Ok(())
    }
}
