//! One module for each command: its options, and how its results are printed.

mod analyze;
mod check;
mod convert;
mod examples;
mod manual;
pub mod maria;
mod mcc;
mod replay;
mod runs;
mod simulate;
mod states;
mod unfold;

use netfold::Error;

use crate::Status;
use crate::arguments::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Decide properties, and show why
    Check(check::Check),
    /// Count the state space, or write its graph
    States(states::States),
    /// Build a complete prefix of the unfolding
    Unfold(unfold::Unfold),
    /// Report behavioural and structural properties, each with its reason
    Analyze(analyze::Analyze),
    /// Show the outcomes and runs of a concurrent program
    Runs(runs::Runs),
    /// Run the net at random or by its timing, or solve its Markov chain
    Simulate(Box<simulate::Simulate>),
    /// Check a trace against the model, and show it step by step
    Replay(replay::Replay),
    /// Write the net in another format, or draw it
    Convert(convert::Convert),
    /// Draw, play and verify nets in the browser
    Studio(crate::studio::Studio),
    /// List the example models, or write them to a folder
    Examples(examples::Examples),
    /// Run an examination of the Model Checking Contest
    Mcc(mcc::Mcc),
    /// MARIA's own options and query language
    Maria(maria::Maria),
    /// Print the script that completes netfold's commands in a shell
    Completions(manual::Completions),
    /// Print the manual page
    Manual(manual::Manual),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Status, Error> {
        match self {
            Self::Check(command) => command.run(context),
            Self::Unfold(command) => command.run(context),
            Self::Analyze(command) => command.run(context),
            Self::States(command) => command.run(context),
            Self::Runs(command) => command.run(context),
            Self::Simulate(command) => command.run(context),
            Self::Replay(command) => command.run(context),
            Self::Convert(command) => command.run(context),
            Self::Studio(command) => command.run(context),
            Self::Examples(command) => command.run(context),
            Self::Completions(command) => command.run(),
            Self::Manual(command) => command.run(),
            Self::Mcc(command) => command.run(context),
            Self::Maria(_) => Err(Error::usage("`maria` has options of its own, and comes first")),
        }
    }
}
