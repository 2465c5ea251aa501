//! The connections under timely, which never fail.
//!
//! Timely panics when a socket breaks, and waits for ever when it falls silent. So its bytes travel in frames with
//! checksums, between heartbeats, and it is handed whole messages only. When a connection breaks, timely reads an
//! orderly end of it, and the search asks [`Links::loss`] what happened.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use netfold_model::Limit;
use timely::communication::allocator::zero_copy::stream::Stream;
use timely::communication::networking::MessageHeader;
use xxhash_rust::xxh3::xxh3_64;

use crate::ledger::lock;

/// A frame is a 32-bit length, a 64-bit checksum and that many bytes. An empty one is a heartbeat.
const FRAME_HEADER: usize = 12;
const MAX_FRAME: usize = 1 << 18;
/// In place of a length: the sender leaves, having lost the process whose number stands in place of the checksum.
const FAREWELL: u32 = u32::MAX;
/// What ends timely's stream: a message header of zeros.
const END: [u8; 48] = [0; 48];

/// This process's connections.
pub struct Links {
    lines: Vec<Option<Line>>,
    silence: Duration,
    /// The first process that was lost, and how.
    lost: OnceLock<(usize, String)>,
    sent: AtomicU64,
}

struct Line {
    socket: TcpStream,
    address: String,
    /// Room to put a frame together; `None` once nothing more is to be written.
    frame: Mutex<Option<Vec<u8>>>,
    /// Whether all that will ever come has been passed on.
    has_ended: AtomicBool,
    /// When the latest frame came.
    heard: Mutex<Instant>,
}

impl Links {
    /// Takes the sockets over, and starts the heartbeat.
    pub fn new(sockets: Vec<Option<TcpStream>>, silence: Duration) -> io::Result<Arc<Self>> {
        let silence = silence.max(Duration::from_millis(10));
        let line = |socket: TcpStream| {
            socket.set_nonblocking(false)?;
            socket.set_read_timeout(Some(silence))?;
            socket.set_write_timeout(Some(silence))?;
            let address = socket.peer_addr().map(|address| address.ip().to_string()).unwrap_or_default();
            Ok(Line {
                socket,
                address,
                frame: Mutex::new(Some(Vec::new())),
                has_ended: AtomicBool::new(false),
                heard: Mutex::new(Instant::now()),
            })
        };
        let lines = sockets.into_iter().map(|socket| socket.map(line).transpose());
        let lines = lines.collect::<io::Result<_>>()?;
        let links = Arc::new(Self { lines, silence, lost: OnceLock::new(), sent: AtomicU64::new(0) });
        let (weak, period) = (Arc::downgrade(&links), (silence / 4).min(Duration::from_millis(250)));
        std::thread::Builder::new().spawn(move || Self::beat(&weak, period))?;
        Ok(links)
    }

    fn beat(links: &Weak<Self>, period: Duration) {
        while let Some(links) = links.upgrade() {
            links.signal(0, xxh3_64(&[]));
            drop(links);
            std::thread::sleep(period);
        }
    }

    /// Writes a frame without content on each line that is not busy.
    fn signal(&self, length: u32, checksum: u64) {
        for line in self.lines.iter().flatten() {
            if let Ok(mut frame) = line.frame.try_lock() {
                self.write(line, &mut frame, length, checksum, &[]);
            }
        }
    }

    fn write(&self, line: &Line, room: &mut Option<Vec<u8>>, length: u32, checksum: u64, bytes: &[u8]) {
        let Some(frame) = room else { return };
        frame.clear();
        frame.extend(length.to_le_bytes());
        frame.extend(checksum.to_le_bytes());
        frame.extend(bytes);
        self.sent.fetch_add(frame.len() as u64, Relaxed);
        if (&line.socket).write_all(frame).is_err() {
            // The reader then ends too, and reports it.
            line.socket.shutdown(Shutdown::Both).ok();
            *room = None;
        }
    }

    /// The streams for timely.
    pub fn streams(self: &Arc<Self>) -> Vec<Option<Link>> {
        (0..self.lines.len()).map(|peer| self.lines[peer].as_ref().map(|_| Link::new(self, peer))).collect()
    }

    /// The bytes that this process has written.
    pub fn sent(&self) -> u64 {
        self.sent.load(Relaxed)
    }

    /// Whether timely has been given all that will ever come from a process.
    pub fn has_ended(&self, peer: usize) -> bool {
        self.lines[peer].as_ref().is_some_and(|line| line.has_ended.load(SeqCst))
    }

    /// Ends the connection to a process that has given no sign of life for this long.
    pub fn drop_if_silent(&self, peer: usize, silence: Duration) {
        if let Some(line) = self.lines[peer].as_ref().filter(|line| lock(&line.heard).elapsed() > silence) {
            self.lost.get_or_init(|| (peer, silent_for(silence)));
            line.socket.shutdown(Shutdown::Both).ok();
        }
    }

    /// Why the run cannot go on, now that `peer` has ended too early.
    pub fn loss(&self, peer: usize) -> Limit {
        let (index, how) = self.lost.get_or_init(|| (peer, "it left the run".to_owned()));
        let address = self.lines[*index].as_ref().map_or("", |line| &line.address);
        Limit::Other(format!("process {index} on {address} was lost: {how}"))
    }

    /// Breaks all connections, so that nobody waits for this process, nor it for them.
    pub fn cut(&self) {
        if let Some(&(index, _)) = self.lost.get() {
            let brief = Some(Duration::from_millis(10));
            self.lines.iter().flatten().for_each(|line| drop(line.socket.set_write_timeout(brief)));
            self.signal(FAREWELL, index as u64);
        }
        self.lines.iter().flatten().for_each(|line| drop(line.socket.shutdown(Shutdown::Both)));
    }
}

/// One connection, as timely sees it. Of its clones one reads and one writes.
pub struct Link {
    links: Arc<Links>,
    peer: usize,
    inlet: Option<Inlet>,
}

/// The reading side. `bytes[given..whole]` are whole messages that timely has not had yet.
struct Inlet {
    socket: BufReader<Socket>,
    bytes: Vec<u8>,
    given: usize,
    whole: usize,
    is_over: bool,
}

struct Socket(Arc<Links>, usize);

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&line(&self.0, self.1).socket).read(buffer)
    }
}

fn silent_for(time: Duration) -> String {
    format!("it was silent for {} s", time.as_secs_f64())
}

fn line(links: &Links, peer: usize) -> &Line {
    links.lines[peer].as_ref().expect("a link leads to another process")
}

impl Inlet {
    /// Reads one frame, or says who is lost and how.
    fn receive(&mut self, links: &Links, peer: usize) -> Result<(), (usize, String)> {
        let failed = |error: io::Error| match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => (peer, silent_for(links.silence)),
            _ => (peer, "its connection broke".to_owned()),
        };
        let damaged = || (peer, "its data arrived damaged".to_owned());
        let mut header = [0; FRAME_HEADER];
        self.socket.read_exact(&mut header).map_err(failed)?;
        *lock(&line(links, peer).heard) = Instant::now();
        let [a, b, c, d, checksum @ ..] = header;
        let (length, checksum) = (u32::from_le_bytes([a, b, c, d]), u64::from_le_bytes(checksum));
        if length == FAREWELL {
            return Err(match links.lines.get(checksum as usize) {
                Some(Some(_)) => (checksum as usize, format!("process {peer} no longer hears from it")),
                _ => (peer, "it no longer hears from this one".to_owned()),
            });
        } else if length as usize > MAX_FRAME {
            return Err(damaged());
        }
        let start = self.bytes.len();
        self.bytes.resize(start + length as usize, 0);
        self.socket.read_exact(&mut self.bytes[start..]).map_err(failed)?;
        if xxh3_64(&self.bytes[start..]) != checksum {
            return Err(damaged());
        }
        while let Some(message) = MessageHeader::try_read(&self.bytes[self.whole..]) {
            self.whole += message.required_bytes();
            self.is_over |= message.length == 0;
        }
        Ok(())
    }
}

impl Link {
    fn new(links: &Arc<Links>, peer: usize) -> Self {
        Self { links: links.clone(), peer, inlet: None }
    }
}

impl Read for Link {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (links, peer) = (&self.links, self.peer);
        let inlet = self.inlet.get_or_insert_with(|| {
            let socket = BufReader::new(Socket(links.clone(), peer));
            Inlet { socket, bytes: Vec::new(), given: 0, whole: 0, is_over: false }
        });
        while inlet.given == inlet.whole {
            if inlet.is_over {
                // Closing a socket with unread heartbeats would discard what is still on its way out.
                io::copy(&mut inlet.socket, &mut io::sink()).ok();
                return Ok(0);
            }
            inlet.bytes.drain(..inlet.whole);
            (inlet.given, inlet.whole) = (0, 0);
            if let Err(loss) = inlet.receive(links, peer) {
                links.lost.get_or_init(|| loss);
                line(links, peer).socket.shutdown(Shutdown::Both).ok();
                (inlet.bytes, inlet.whole, inlet.is_over) = (END.to_vec(), END.len(), true);
            }
        }
        let count = (&inlet.bytes[inlet.given..inlet.whole]).read(buffer)?;
        inlet.given += count;
        Ok(count)
    }
}

impl Write for Link {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (line, bytes) = (line(&self.links, self.peer), &bytes[..bytes.len().min(MAX_FRAME)]);
        let mut frame = line.frame.lock().unwrap_or_else(PoisonError::into_inner);
        self.links.write(line, &mut frame, bytes.len() as u32, xxh3_64(bytes), bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Link {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(Self::new(&self.links, self.peer))
    }

    fn set_nonblocking(&self, _: bool) -> io::Result<()> {
        Ok(())
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        let line = line(&self.links, self.peer);
        *line.frame.lock().unwrap_or_else(PoisonError::into_inner) = None;
        line.socket.shutdown(how).ok();
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if self.inlet.is_some() {
            line(&self.links, self.peer).has_ended.store(true, SeqCst);
        }
    }
}
