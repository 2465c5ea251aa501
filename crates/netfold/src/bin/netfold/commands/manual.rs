//! `netfold completions` and `netfold manual`, both made from the definitions of the options.

use std::path::PathBuf;

use clap::CommandFactory;
use netfold::Error;

use crate::{CommandLine, Status, terminal};

#[derive(clap::Args)]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<Status, Error> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut CommandLine::command(), "netfold", &mut script);
        terminal::write(&String::from_utf8_lossy(&script));
        Ok(Status::Holds)
    }
}

#[derive(clap::Args)]
pub struct Manual {
    /// Write netfold.1 and a page for each command into this folder instead
    #[arg(value_name = "FOLDER")]
    folder: Option<PathBuf>,
}

impl Manual {
    pub fn run(self) -> Result<Status, Error> {
        let command = CommandLine::command().disable_help_subcommand(true);
        if let Some(folder) = &self.folder {
            std::fs::create_dir_all(folder)
                .and_then(|()| clap_mangen::generate_to(command, folder))
                .map_err(|error| Error::file("write", folder, error))?;
        } else {
            let mut page = Vec::new();
            clap_mangen::Man::new(command).render(&mut page).expect("writing to memory does not fail");
            terminal::write(&String::from_utf8_lossy(&page));
        }
        Ok(Status::Holds)
    }
}
