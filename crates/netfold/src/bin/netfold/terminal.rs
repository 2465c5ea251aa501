//! Writing results to standard output, and messages to standard error.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use netfold::{Budget, Diagnostic, Error};

use crate::Status;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

/// Prints a line. Styles are dropped where the output is no terminal.
pub fn print(text: impl Display) {
    write(&format!("{text}\n"));
}

/// Prints text as it is, and says whether anyone still reads it.
pub fn write(text: &str) -> bool {
    if is_muted() {
        return false;
    }
    if let Some((captured, most, budget)) = &mut *CAPTURE.lock().expect("no writer panics") {
        captured.push_str(text);
        if captured.len() > *most {
            budget.cancel();
        }
        return true;
    }
    // Dropping styles goes byte by byte, so the lines after the last one take the direct way.
    let (styled, rest) = text.split_at(
        text.rfind('\x1b').map_or(0, |last| text[last..].find('\n').map_or(text.len(), |end| last + end + 1)),
    );
    let mut out = std::io::stdout().lock();
    let written = anstream::stdout().lock().write_all(styled.as_bytes());
    match written.and_then(|()| out.write_all(rest.as_bytes())).and_then(|()| out.flush()) {
        // A reader that has seen enough, such as `head`, changes no verdict.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            report(&Diagnostic::new(format!("cannot write the results: {error}")));
            std::process::exit(Status::BadInput.code().into());
        }
        written => written.is_ok(),
    }
}

static CAPTURE: Mutex<Option<(String, usize, Budget)>> = Mutex::new(None);

/// What `work` prints, which then does not reach standard output. Past `most` bytes, its budget is cancelled.
pub fn capture<T>(most: usize, budget: &Budget, work: impl FnOnce() -> T) -> (T, String) {
    let swap = |capture| std::mem::replace(&mut *CAPTURE.lock().expect("no writer panics"), capture);
    swap(Some((String::new(), most, budget.clone())));
    (work(), swap(None).map(|capture| capture.0).unwrap_or_default())
}

pub fn print_json(value: &serde_json::Value) {
    HAS_JSON.store(true, Ordering::Relaxed);
    print(format_args!("{value:#}"));
}

static HAS_JSON: AtomicBool = AtomicBool::new(false);

/// Whether the command has printed its one JSON object.
pub fn has_printed_json() -> bool {
    HAS_JSON.load(Ordering::Relaxed)
}

static IS_MUTED: AtomicBool = AtomicBool::new(false);

/// Drops results and warnings from here on, since another process prints the same.
pub fn mute() {
    IS_MUTED.store(true, Ordering::Relaxed);
}

pub fn is_muted() -> bool {
    IS_MUTED.load(Ordering::Relaxed)
}

pub fn report(diagnostic: &Diagnostic) {
    if diagnostic.is_warning && is_muted() {
        return;
    }
    // There is nowhere left to report a failure of standard error.
    writeln!(anstream::stderr(), "{}", diagnostic.render(true)).ok();
}

/// Says something that is neither a result nor a warning.
pub fn note(text: &str) {
    writeln!(anstream::stderr(), "{FAINT}{text}{FAINT:#}").ok();
}

pub fn report_error(error: &Error) {
    match error {
        Error::Input(error) => error.0.iter().for_each(report),
        Error::Limit(limit) => {
            drop(writeln!(anstream::stderr(), "{UNSURE}unknown{UNSURE:#}: {}", plain(&limit.to_string())))
        }
    }
}

/// A user's text with its control characters spelt out, so that it cannot steer the terminal.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

/// A number with its thousands separated.
pub fn grouped(count: impl Display) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A count with its noun, whose plural takes an `s`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = grouped(count);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// The first `most` items, and how many follow.
pub fn listed<S: AsRef<str>>(items: impl ExactSizeIterator<Item = S>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    let shown: Vec<_> = items.take(most).map(|item| plain(item.as_ref()).into_owned()).collect();
    shown.join(", ") + &if more > 0 { format!(" and {} more", grouped(more)) } else { String::new() }
}
