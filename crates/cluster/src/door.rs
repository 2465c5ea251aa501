//! Connections before they are trusted. Nothing here blocks on a stranger, or keeps more than a few kilobytes of one.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use netfold_model::{Budget, Limit};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::hosts::MAX_PROCESSES;

/// A greeting is this, a 16-bit length, and JSON. That never changes, so that any two versions can tell that they differ.
const MAGIC: &[u8] = b"netfold cluster\n";
const HEADER: usize = MAGIC.len() + 2;

/// Past this many callers that have not spoken yet, the oldest is dropped. A real one calls again.
const MOST_CALLERS: usize = MAX_PROCESSES / 4;

/// A connection on which a greeting is expected.
pub struct Caller {
    pub socket: TcpStream,
    heard: Vec<u8>,
}

impl Caller {
    pub fn new(socket: TcpStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        socket.set_nodelay(true)?;
        Ok(Self { socket, heard: Vec::new() })
    }

    /// The greeting, once it is whole. It reads nothing beyond. Anything else is [`ErrorKind::InvalidData`].
    pub fn hear<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        loop {
            let wanted = match self.heard.get(MAGIC.len()..HEADER) {
                Some(&[low, high]) => HEADER + usize::from(u16::from_le_bytes([low, high])),
                _ => HEADER,
            };
            if self.heard.iter().zip(MAGIC).any(|(heard, magic)| heard != magic) {
                return Err(ErrorKind::InvalidData.into());
            } else if self.heard.len() == wanted {
                return serde_json::from_slice(&self.heard[HEADER..])
                    .map_err(|_| ErrorKind::InvalidData.into());
            }
            let mut bytes = [0; 1024];
            let room = bytes.len().min(wanted - self.heard.len());
            match self.socket.read(&mut bytes[..room]) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(count) => self.heard.extend(&bytes[..count]),
                Err(error) if is_transient(&error) => return Ok(None),
                Err(error) => return Err(error),
            }
        }
    }

    pub fn say(&mut self, greeting: &impl Serialize) -> io::Result<()> {
        let json = serde_json::to_vec(greeting)?;
        let length = u16::try_from(json.len()).map_err(io::Error::other)?;
        self.socket.set_nonblocking(false)?;
        self.socket.set_write_timeout(Some(Duration::from_secs(2)))?;
        self.socket.write_all(&[MAGIC, &length.to_le_bytes(), &json].concat())?;
        self.socket.set_nonblocking(true)
    }

    pub fn has_hung_up(&self) -> bool {
        self.socket.peek(&mut [0]).map_or_else(|error| !is_transient(&error), |count| count == 0)
    }
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

/// A listening socket, with those who have called and not yet greeted.
pub struct Door {
    listener: TcpListener,
    callers: VecDeque<Caller>,
}

impl Door {
    pub fn new(listener: TcpListener) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        Ok(Self { listener, callers: VecDeque::new() })
    }

    /// Those whose greetings have come since the last call. Whoever sends anything else is dropped.
    pub fn greetings<T: DeserializeOwned>(&mut self) -> Vec<(Caller, T)> {
        let new = self.listener.incoming().take(MOST_CALLERS).map_while(Result::ok);
        self.callers.extend(new.filter_map(|socket| Caller::new(socket).ok()));
        let mut greetings = Vec::new();
        for mut caller in std::mem::take(&mut self.callers) {
            match caller.hear() {
                Ok(Some(greeting)) => greetings.push((caller, greeting)),
                Ok(None) => self.callers.push_back(caller),
                Err(_) => {}
            }
        }
        self.callers.drain(..self.callers.len().saturating_sub(MOST_CALLERS));
        greetings
    }
}

/// Waiting for others, in pauses that grow with the time waited.
pub struct Vigil<'a> {
    since: Instant,
    patience: Duration,
    budget: &'a Budget,
}

impl<'a> Vigil<'a> {
    pub fn new(patience: Duration, budget: &'a Budget) -> Self {
        Self { since: Instant::now(), patience, budget }
    }

    /// Sleeps a little. Once patience has run out, `missed` says what did not happen.
    pub fn pause(&self, missed: impl FnOnce() -> String) -> Result<(), Limit> {
        self.budget.check()?;
        let waited = self.since.elapsed();
        if waited > self.patience {
            return Err(Limit::Other(format!("after {} s, {}", self.patience.as_secs_f64(), missed())));
        }
        std::thread::sleep((waited / 32).clamp(Duration::from_micros(100), Duration::from_millis(50)));
        Ok(())
    }
}
