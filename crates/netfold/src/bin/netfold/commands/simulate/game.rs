//! The token game on the terminal.

use std::path::{Path, PathBuf};

use netfold::{Diagnostic, Error, Game, Model, NamedTrace, Trace};
use rustyline::error::ReadlineError;

use crate::arguments::{Context, spare_inputs};
use crate::terminal::{self, FAINT, STRONG, counted, grouped, plain};
use crate::{Status, traces};

const HELP: &str = "\
NUMBER or NAME  fire that step (`fire NAME` if a command has the same name)
random [N]      fire N random steps
back [N]        take N steps back
reset           go back to the start
show            show the whole marking and every choice
trace           show the run so far
save FILE       save the run, for `replay`
quit            leave";

const BRIEF_CHOICES: usize = 30;
const MAX_RANDOM_STEPS: usize = 100_000;

/// Plays until the input ends, and then saves the run to `file`. The model was read from `source`.
pub fn play(model: &Model, source: &Path, file: Option<&Path>, context: &Context) -> Result<Status, Error> {
    let game = context.work(|budget| Game::new(model, budget))?;
    let mut table = Table { model, source: source.to_owned(), game, seed: context.seed };
    let unreadable = |error| Error::usage(format!("cannot read the terminal: {error}"));
    let mut editor = rustyline::DefaultEditor::new().map_err(unreadable)?;
    terminal::print(format!("{FAINT}Type a number to fire that step, or `help`.{FAINT:#}"));
    terminal::print(table.position(0, BRIEF_CHOICES));
    loop {
        let line = match editor.readline("> ") {
            Err(ReadlineError::Eof | ReadlineError::Interrupted) => break,
            line => line.map_err(unreadable)?,
        };
        editor.add_history_entry(&line).map_err(unreadable)?;
        match line.trim() {
            "" => {}
            "quit" | "exit" => break,
            line => match table.obey(line) {
                Ok(text) => terminal::print(text),
                Err(message) => terminal::report(&Diagnostic::new(message)),
            },
        }
    }
    file.map_or(Ok(()), |path| table.save(path))?;
    Ok(Status::Holds)
}

struct Table<'a> {
    model: &'a Model,
    source: PathBuf,
    game: Game<'a>,
    seed: u64,
}

impl Table<'_> {
    fn obey(&mut self, line: &str) -> Result<String, String> {
        let (word, rest) = line.split_once(' ').map_or((line, ""), |(word, rest)| (word, rest.trim()));
        let count = || {
            if rest.is_empty() { Ok(1) } else { rest.parse().map_err(|_| format!("`{word}` takes a number")) }
        };
        let before = self.game.trace().steps.len();
        match (word, rest) {
            ("help" | "?", "") => return Ok(HELP.to_owned()),
            ("show", "") => return Ok(self.position(before, usize::MAX)),
            ("trace", "") => {
                return Ok(traces::text(&traces::told(self.model, self.game.trace()), "  ", usize::MAX));
            }
            ("save", "") => return Err("`save` takes the name of a file".to_owned()),
            ("save", path) => {
                self.save(path.as_ref()).map_err(|error| match error {
                    Error::Input(errors) => errors.0[0].message.clone(),
                    Error::Limit(limit) => limit.to_string(),
                })?;
                return Ok(format!("saved {}", counted(before, "step")));
            }
            ("reset", "") => self.game.back(usize::MAX),
            ("back", _) => self.game.back(count()?),
            ("random", _) if count()? > MAX_RANDOM_STEPS => {
                return Err(format!("the game takes at most {} steps at once", grouped(MAX_RANDOM_STEPS)));
            }
            ("random", _) => {
                self.seed = self.seed.wrapping_add(1);
                self.game
                    .wander(count()?, self.seed)
                    .unwrap_or_else(|why| terminal::report(&Diagnostic::new(why)));
            }
            ("fire", name) if !name.is_empty() => self.game.fire(self.named(name)?)?,
            _ => self
                .game
                .fire(line.parse().map_or_else(|_| self.named(line), |n: usize| Ok(n.wrapping_sub(1)))?)?,
        }
        Ok(self.position(before, BRIEF_CHOICES))
    }

    /// The one choice that has this label, or this transition.
    fn named(&self, name: &str) -> Result<usize, String> {
        let choices = self.game.choices();
        if let Some(choice) = choices.iter().position(|label| label == name) {
            return Ok(choice);
        }
        let directory = self.model.directory();
        let shown = directory.show_transition(directory.transition(name)?);
        let is_instance = |label: &str| {
            label.strip_prefix(shown).is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
        };
        match (0..choices.len()).filter(|&choice| is_instance(&choices[choice])).collect::<Vec<_>>()[..] {
            [] => Err(format!("`{name}` cannot fire now")),
            [choice] => Ok(choice),
            _ => Err(format!("`{name}` can fire in several ways; pick one by its number")),
        }
    }

    /// The last few of the steps after `shown`, the marking, and at most `most` choices.
    fn position(&self, shown: usize, most: usize) -> String {
        let (story, choices) = (traces::told(self.model, self.game.trace()), self.game.choices());
        let fresh = story.steps.iter().skip(shown.max(story.steps.len().saturating_sub(BRIEF_CHOICES)));
        let mut lines: Vec<_> = fresh
            .map(|step| {
                let time = step.time.map(|time| format!(", at time {time} at the earliest"));
                format!("fired {STRONG}{}{STRONG:#}{}", plain(&step.label()), time.unwrap_or_default())
            })
            .collect();
        lines.push(format!(
            "after {}: {}",
            counted(story.steps.len(), "step"),
            traces::marking(&story.last, most)
        ));
        let numbered = choices.iter().zip(1..).take(most);
        lines
            .extend(numbered.map(|(label, number)| format!("{FAINT}{number:>4}{FAINT:#}  {}", plain(label))));
        match choices.len() {
            0 => lines.push("nothing can fire; `back` takes a step back".to_owned()),
            count if count > most => {
                lines.push(format!("      … {} more; `show` lists them", grouped(count - most)))
            }
            _ => {}
        }
        lines.join("\n")
    }

    fn save(&self, path: &Path) -> Result<(), Error> {
        spare_inputs(path, [&self.source])?;
        let story = traces::told(self.model, self.game.trace());
        let times = story.steps.iter().filter_map(|step| step.time).collect();
        let trace = Trace { times, ..self.game.trace().clone() };
        self.model.save_traces(path, &[NamedTrace { name: "token game".to_owned(), trace }])
    }
}
