//! `netfold examples`.

use std::path::PathBuf;

use netfold::{Error, examples};
use serde_json::{Value, json};

use crate::Status;
use crate::arguments::Context;
use crate::terminal::{self, STRONG, counted};

#[derive(clap::Args)]
pub struct Examples {
    /// Write them into this folder. Files that are there already are kept
    #[arg(value_name = "FOLDER")]
    folder: Option<PathBuf>,
}

impl Examples {
    pub fn run(self, context: &Context) -> Result<Status, Error> {
        let Some(folder) = self.folder else { return Ok(list(context)) };
        let (mut written, mut kept) = (Vec::new(), Vec::new());
        for file in examples::files() {
            let (path, is_written) = examples::write(&folder, file)?;
            if is_written { &mut written } else { &mut kept }.push(path.display().to_string());
        }
        if context.json {
            terminal::print_json(&json!({ "written": written, "kept": kept }));
        } else {
            kept.iter()
                .for_each(|path| terminal::print(format_args!("kept {path}, which was there already")));
            terminal::print(format_args!("wrote {} to {}", counted(written.len(), "file"), folder.display()));
        }
        Ok(Status::Holds)
    }
}

fn list(context: &Context) -> Status {
    if context.json {
        let all = examples::ALL
            .iter()
            .map(|one| json!({ "name": one.name, "title": one.title, "summary": one.summary }));
        terminal::print_json(&json!({ "examples": all.collect::<Value>() }));
    } else {
        let width = examples::ALL.iter().map(|example| example.name.len()).max().unwrap_or(0);
        for examples::Example { name, title, summary, .. } in examples::ALL {
            terminal::print(format_args!("{STRONG}{name:width$}{STRONG:#}  {title}. {summary}"));
        }
        terminal::note(
            "\nEach command opens one as example:NAME, and `netfold examples FOLDER` writes them out.",
        );
    }
    Status::Holds
}
