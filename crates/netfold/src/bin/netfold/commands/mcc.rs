//! `netfold mcc`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use netfold::{Error, Examination};

use crate::arguments::Context;
use crate::{Status, terminal};

#[derive(clap::Args)]
pub struct Mcc {
    /// The instance's folder, with model.pnml and the formula files
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The examination
    #[arg(value_parser = PossibleValuesParser::new(Examination::NAMES).try_map(|name| Examination::named(&name).ok_or("unknown")))]
    examination: Examination,
}

impl Mcc {
    pub fn run(self, context: &Context) -> Result<Status, Error> {
        let options = context.check_options();
        let print = |line: &str| terminal::print(terminal::plain(line));
        context.work(|budget| netfold::examine(&self.folder, self.examination, &options, budget, &print))?;
        Ok(Status::Holds)
    }
}
