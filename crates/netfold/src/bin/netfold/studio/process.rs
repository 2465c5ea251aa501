//! Child processes that do the work, and the server's end of their protocol.
//!
//! An [`Order`] is a line of JSON followed by its bytes. The worker answers with lines of JSON: any events, and then
//! `{"done": …}` or `{"error": …}`. It ends when its input does, so none outlives the server.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::failure::{Failure, Kind, Result};
use super::lock;

/// Makes `netfold studio` a worker, and names the opened folder.
pub const WORKER_VARIABLE: &str = "NETFOLD_STUDIO_WORKER";

/// A worker that takes longer over anything but a job is ended.
pub const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub name: String,
    pub request: Value,
    /// How its bytes become a model.
    pub recipe: Option<Recipe>,
    /// How many bytes follow.
    pub length: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Recipe {
    pub form: Form,
    /// The file's path, for its extension, its includes and messages.
    pub file: String,
    pub untimed: bool,
    pub memory_model: Option<String>,
    /// The digest of the included files, as they were when it was compiled.
    pub includes: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    /// The JSON of a hierarchy.
    Drawing,
    Pn,
    Program,
    /// A file of any format.
    File,
}

impl Order {
    pub fn new(name: &str, request: Value) -> Self {
        Self { name: name.to_owned(), request, recipe: None, length: 0 }
    }

    pub fn on(self, recipe: Recipe) -> Self {
        Self { recipe: Some(recipe), ..self }
    }
}

/// Starts this program again, with the same limits.
#[derive(Clone)]
pub struct Launcher {
    program: PathBuf,
    root: PathBuf,
}

impl Launcher {
    pub fn new(root: &Path) -> io::Result<Self> {
        Ok(Self { program: std::env::current_exe()?, root: root.to_owned() })
    }

    pub fn start(&self) -> Result<Process> {
        let mut child = Command::new(&self.program)
            .args(std::env::args_os().skip(1))
            .env(WORKER_VARIABLE, &self.root)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| Kind::Failed.because(format!("cannot start a process for the work: {error}")))?;
        let (input, output, errors) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let ((input, output), errors) = input.zip(output).zip(errors).expect("all three are piped");
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(io::Result::ok).try_for_each(|line| sender.send(line))
        });
        let last_words = std::thread::spawn(move || {
            let said = BufReader::new(errors).lines().map_while(io::Result::ok);
            said.filter(|line| !line.is_empty() && !line.starts_with("note:")).last()
        });
        Ok(Process { child, input, lines, last_words: Some(last_words) })
    }
}

/// A worker, which is killed when this is dropped.
pub struct Process {
    child: Child,
    input: ChildStdin,
    lines: Receiver<String>,
    last_words: Option<JoinHandle<Option<String>>>,
}

impl Process {
    /// Gives an order, and passes events on for as long as they are wanted.
    pub fn ask(
        &mut self,
        order: Order,
        bytes: &[u8],
        patience: Option<Duration>,
        on_event: &dyn Fn(Value) -> bool,
    ) -> Result<Value> {
        let line = serde_json::to_string(&Order { length: bytes.len(), ..order })? + "\n";
        // A worker that has died shows it by the end of its output.
        self.input.write_all(line.as_bytes()).and_then(|()| self.input.write_all(bytes)).ok();
        let start = Instant::now();
        loop {
            let left = patience.map_or(Duration::MAX, |patience| patience.saturating_sub(start.elapsed()));
            let line = match self.lines.recv_timeout(left) {
                Ok(line) if !left.is_zero() => line,
                Err(RecvTimeoutError::Disconnected) => return Err(self.obituary()),
                _ => {
                    self.end();
                    let seconds = start.elapsed().as_secs();
                    return Err(Kind::Limit.because(format!("the work was ended after {seconds} s")));
                }
            };
            let Ok(mut event) = serde_json::from_str::<Value>(&line) else { return Err(self.obituary()) };
            if let Some(result) = event.get_mut("done") {
                return Ok(result.take());
            } else if let Some(failure) = event.get_mut("error") {
                return Err(serde_json::from_value(failure.take())?);
            } else if !on_event(event) {
                self.end();
                return Err(Kind::Limit.because("the work was cancelled"));
            }
        }
    }

    fn end(&mut self) -> Option<std::process::ExitStatus> {
        self.child.kill().and_then(|()| self.child.wait()).ok()
    }

    fn obituary(&mut self) -> Failure {
        let status = self.end().map(|status| status.to_string());
        let said = self.last_words.take().and_then(|reader| reader.join().ok().flatten());
        let cause = said.or(status).unwrap_or_default();
        Kind::Failed.because(format!("the process that did the work ended without an answer ({cause})"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

/// A worker that stays, for quick orders. It is started again after it has ended.
pub struct Desk {
    launcher: Launcher,
    process: Mutex<Option<Process>>,
}

impl Desk {
    pub fn new(launcher: Launcher) -> Self {
        Self { launcher, process: Mutex::default() }
    }

    pub fn ask(&self, order: Order, bytes: &[u8]) -> Result<Value> {
        let mut slot = lock(&self.process);
        slot.take_if(|process| !matches!(process.child.try_wait(), Ok(None)));
        let process = slot.take().map_or_else(|| self.launcher.start(), Ok)?;
        slot.insert(process).ask(order, bytes, Some(PATIENCE), &|_| true)
    }
}
