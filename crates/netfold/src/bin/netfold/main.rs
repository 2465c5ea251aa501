//! The command line: a thin layer over the `netfold` library, and the only part that prints.

mod arguments;
mod clustering;
mod commands;
mod findings;
mod progress;
mod searching;
mod storage;
mod studio;
mod terminal;
mod traces;

use std::process::ExitCode;

use clap::Parser;
use netfold::Error;

/// A Petri-net verification workbench: can it deadlock, does this always hold, why not?
#[derive(Parser)]
#[command(name = "netfold", version, after_help = EXIT_STATUSES)]
struct CommandLine {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten, next_help_heading = "Limits and output")]
    shared: arguments::Shared,
}

const EXIT_STATUSES: &str =
    "Exit status: 0 all holds, 1 something is false, 2 bad input, 3 something is unknown.";

/// How a command ended. Of two, the greater counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Holds,
    Unknown,
    False,
    BadInput,
}

impl Status {
    fn code(self) -> u8 {
        match self {
            Self::Holds => 0,
            Self::False => 1,
            Self::BadInput => 2,
            Self::Unknown => 3,
        }
    }
}

fn main() -> ExitCode {
    if let Some(maria) = commands::maria::Maria::from_command_line() {
        return maria.run();
    }
    let CommandLine { command, shared } = CommandLine::parse();
    let context = arguments::Context::new(shared);
    let status = command.run(&context).unwrap_or_else(|error| {
        terminal::report_error(&error);
        let Error::Limit(limit) = error else { return Status::BadInput };
        if context.json && !terminal::has_printed_json() {
            terminal::print_json(&serde_json::json!({ "complete": false, "reason": limit.to_string() }));
        }
        Status::Unknown
    });
    ExitCode::from(status.code())
}
