//! The child process: it reads orders, does them with the library, and writes the answers.

mod documents;
mod game;
mod jobs;

use std::io::{BufRead, Read, Write};
use std::path::Path;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use netfold::Budget;
use netfold::explorer::Explorer;
use serde_json::{Value, json};

use super::failure::{Failure, Kind, Result};
use super::process::{Form, Order};
use super::service::text;
use super::shelf::Shelf;
use crate::Status;
use crate::arguments::Context;

/// How long a step of the game, or the reading of a text that is being typed, may hold up the next.
const QUICK: Duration = Duration::from_secs(15);
const MEMORY_POLL: Duration = Duration::from_millis(100);

struct Worker<'a> {
    root: &'a Path,
    context: &'a Context,
    models: Shelf<Explorer>,
}

/// Works until the server ends.
pub fn serve(root: &Path, context: &Context) -> ! {
    // Where memory runs out all the same, Linux should end this process and not the server.
    #[cfg(target_os = "linux")]
    std::fs::write("/proc/self/oom_score_adj", "1000").ok();
    let ((sender, orders), budget) = (channel(), context.budget.clone());
    std::thread::spawn(move || {
        read_orders(&sender);
        std::process::exit(0)
    });
    std::thread::spawn(move || watch_memory(&budget));
    let mut worker = Worker { root, context, models: Shelf::new(8, 256 << 20) };
    for (order, bytes) in orders {
        emit(&match worker.obey(order, bytes) {
            Ok(result) => Value::from_iter([("done", result)]),
            Err(failure) => json!({ "error": failure }),
        });
    }
    std::process::exit(0)
}

fn read_orders(sender: &Sender<(Order, Vec<u8>)>) -> Option<()> {
    let mut input = std::io::stdin().lock();
    loop {
        let mut line = String::new();
        input.read_line(&mut line).ok()?;
        let order: Order = serde_json::from_str(&line).ok()?;
        let mut bytes = vec![0; order.length];
        input.read_exact(&mut bytes).ok()?;
        sender.send((order, bytes)).ok()?;
    }
}

/// Engines stop at the limit by themselves. This is for work that does not.
fn watch_memory(budget: &Budget) {
    let limit = budget.memory_limit();
    while budget.resident() <= limit + (limit / 10).max(64 << 20) {
        std::thread::sleep(MEMORY_POLL);
    }
    emit(&json!({ "error": Kind::Limit.because("the work was ended, since it passed the memory limit") }));
    std::process::exit(Status::Unknown.code().into());
}

/// Writes an event. If the server is gone, the end of the input ends this process.
fn emit(event: &Value) {
    std::io::stdout().lock().write_all(format!("{event}\n").as_bytes()).ok();
}

impl Worker<'_> {
    fn obey(&mut self, Order { name, request, recipe, .. }: Order, bytes: Vec<u8>) -> Result<Value> {
        // The command line's own budget has a deadline that counts from the start of this process.
        let budget = Budget::default().with_memory(self.context.budget.memory_limit());
        match (&*name, recipe) {
            ("open", _) => documents::open(text(&request, "name")?, &bytes),
            ("write", _) => documents::write(request, &budget),
            ("layout", _) => documents::layout(request),
            ("compile", Some(recipe)) => {
                let (handle, length) = (text(&request, "model")?, bytes.len());
                let budget = if recipe.form == Form::File { budget } else { budget.with_timeout(QUICK) };
                let (mut compiled, model) = documents::compile(&recipe, bytes, self.root, &budget)?;
                if let Some(model) = model {
                    self.models.put(handle, length, Explorer::new(model));
                    compiled["model"] = handle.into();
                }
                Ok(compiled)
            }
            (_, Some(recipe)) => jobs::run(&name, request, self.context, |budget| {
                documents::reload(&recipe, bytes, self.root, budget)
            }),
            (_, None) => {
                let explorer =
                    self.models.get(text(&request, "model")?).ok_or_else(Failure::unknown_model)?;
                game::answer(&name, request, explorer, &budget.with_timeout(QUICK))
            }
        }
    }
}
