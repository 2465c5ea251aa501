//! `netfold studio`: the server behind the editor in the browser. `studio/src/api.ts` defines what it answers.
//!
//! The server checks requests, and reads and writes files. It never parses a model: that, and all analysis, is done
//! in child processes of the same binary, so that no model can take it down with the user's unsaved work.

mod drafts;
mod failure;
mod folder;
mod guard;
mod http;
mod process;
mod saving;
mod service;
mod shelf;
mod worker;

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use netfold::Error;

use crate::arguments::Context;
use crate::{Status, terminal};
use folder::Folder;
use guard::Token;
use service::Service;

#[derive(clap::Args)]
pub struct Studio {
    /// A model to open, or a folder. The studio reaches no file outside that folder, or the model's own
    #[arg(value_name = "MODEL|FOLDER", default_value = ".")]
    path: PathBuf,
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true, help_heading = None)]
    port: u16,
    /// Only print the address, and start no browser
    #[arg(long, help_heading = None)]
    no_open: bool,
    /// Serve the page from this folder, while working on it
    #[arg(long, value_name = "DIR", hide = true)]
    bundle: Option<PathBuf>,
}

impl Studio {
    pub fn run(self, context: &Context) -> Result<Status, Error> {
        if let Some(root) = std::env::var_os(process::WORKER_VARIABLE) {
            worker::serve(Path::new(&root), context);
        }
        let path = editable(self.path)?;
        let (folder, model) = Folder::around(&path).map_err(|e| Error::file("open", &path, e))?;
        let failed = |error| Error::usage(format!("cannot serve the studio on port {}: {error}", self.port));
        let service = Service::new(folder, model).map_err(failed)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).map_err(failed)?;
        let (token, ticket) = (Token::new().map_err(failed)?, Token::new().map_err(failed)?);
        let address = listener.local_addr().map_err(failed)?;
        let url = format!("http://{address}/#token={token}");
        if context.json {
            terminal::print_json(&serde_json::json!({ "url": url }));
        } else {
            terminal::print(&url);
        }
        terminal::note("The studio runs at this address until Ctrl-C.");
        // Other users can read a browser's command line, so it gets a link that works once.
        if !self.no_open && open::that_detached(format!("http://{address}/enter/{ticket}")).is_err() {
            terminal::note("No browser could be started; open the address in one.");
        }
        http::serve(listener, token, (!self.no_open).then_some(ticket), service, self.bundle)
            .map_err(failed)?;
        Ok(Status::Holds)
    }
}

/// The studio saves what it opens, so an example is copied to the current folder first.
fn editable(path: PathBuf) -> Result<PathBuf, Error> {
    let Some(file) = netfold::examples::at(&path)? else { return Ok(path) };
    let (copy, is_written) = netfold::examples::write(Path::new("."), file)?;
    let what = if is_written {
        "The example was copied to"
    } else {
        "In place of the example, the studio opens your"
    };
    terminal::note(&format!("{what} {}.", copy.display()));
    Ok(copy)
}

/// Locks a mutex. A request that panicked with it must not fail all later ones.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
