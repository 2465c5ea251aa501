//! How processes find one another, and make sure that they are about to do the same job.
//!
//! Everyone calls process 0, and tells it its terms and its own port. Once all have come and their terms agree,
//! process 0 hands out the addresses, and each process calls those with lower numbers. Then nothing listens any more.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use netfold_model::{Budget, Limit};
use serde::{Deserialize, Serialize};

use crate::Failure;
use crate::door::{Caller, Door, Vigil};
use crate::hosts::{DEFAULT_PORT, Host, Hosts, MAX_PROCESSES};
use crate::local::Children;

/// Where the number of processes is open, the run starts this long after the latest has come.
const STRAGGLERS: Duration = Duration::from_secs(3);
const CALL_TIMEOUT: Duration = Duration::from_secs(2);

/// What all processes must have alike: its name, for messages, and its value here.
pub type Terms = Vec<(String, String)>;

/// This process's way into a run.
#[derive(Debug)]
pub struct Cluster {
    role: Role,
    run: String,
    /// The processes that this one has started.
    pub(crate) children: Children,
    /// How long to wait for the others to start.
    pub wait: Duration,
    /// How long a process may give no sign of life before it counts as lost.
    pub silence: Duration,
}

#[derive(Debug)]
enum Role {
    Leader { listener: TcpListener, count: Option<usize> },
    Worker { leader: Host, index: Option<usize>, port: u16, spans_hosts: bool },
}

#[derive(Serialize, Deserialize)]
struct Hello {
    run: String,
    index: Option<usize>,
    port: u16,
    terms: Terms,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    Welcome { index: usize, addresses: Vec<SocketAddr>, ticket: u64 },
    Off(Failure),
}

/// What one worker says to another.
#[derive(Serialize, Deserialize)]
struct Pass {
    ticket: u64,
    index: usize,
}

/// The processes of a run, connected.
pub struct Party {
    pub index: usize,
    /// A connection to each process but this one.
    pub sockets: Vec<Option<TcpStream>>,
    /// A random number that is the same for all.
    pub ticket: u64,
    pub children: Children,
}

impl Cluster {
    /// The default of [`Self::wait`].
    pub const WAIT: Duration = Duration::from_secs(120);
    /// The default of [`Self::silence`].
    pub const SILENCE: Duration = Duration::from_secs(20);

    fn new(role: Role, run: &str) -> Self {
        Self {
            role,
            run: run.to_owned(),
            children: Children::default(),
            wait: Self::WAIT,
            silence: Self::SILENCE,
        }
    }

    /// One of the processes that `hosts` lists. Process 0 starts to listen.
    pub fn of_hosts(Hosts { hosts, index, job }: &Hosts) -> Result<Self, Failure> {
        let listed: Vec<_> = hosts.iter().map(Host::to_string).collect();
        let run = format!("{job} {:x}", xxhash_rust::xxh3::xxh3_64(listed.join(" ").as_bytes()));
        let is_loopback =
            |name: &str| name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let spans_hosts = hosts.iter().any(|host| host.name != hosts[0].name && !is_loopback(&host.name));
        let leader = Host { port: hosts[0].port.or(Some(DEFAULT_PORT)), ..hosts[0].clone() };
        let role = match *index {
            0 => Role::Leader { listener: listen_as(&leader, spans_hosts)?, count: Some(hosts.len()) },
            index => {
                Role::Worker { leader, index: Some(index), port: hosts[index].port.unwrap_or(0), spans_hosts }
            }
        };
        Ok(Self::new(role, &run))
    }

    /// Process 0 of `count`, which starts to listen, on any free port if `host` has none. Without a count it takes
    /// all who come until three seconds after the latest. Only those who give the name of the `run` are let in.
    pub fn leading(host: &Host, count: Option<usize>, run: &str) -> Result<Self, Failure> {
        if count.is_some_and(|count| !(1..=MAX_PROCESSES).contains(&count)) {
            return Err(Failure::Refused(format!("a run has 1 to {MAX_PROCESSES} processes")));
        }
        Ok(Self::new(Role::Leader { listener: listen_as(host, false)?, count }, run))
    }

    /// A process that calls one that is [leading](Self::leading). Without an index it takes a free one.
    pub fn joining(leader: Host, index: Option<usize>, run: &str) -> Self {
        Self::new(Role::Worker { leader, index, port: 0, spans_hosts: false }, run)
    }

    /// Where this process listens, if it is process 0.
    pub fn address(&self) -> Option<Host> {
        let Role::Leader { listener, .. } = &self.role else { return None };
        listener.local_addr().ok().map(|at| Host { name: at.ip().to_string(), port: Some(at.port()) })
    }

    /// Whether this is process 0.
    pub fn leads(&self) -> bool {
        matches!(self.role, Role::Leader { .. })
    }

    pub(crate) fn meet(self, terms: Terms, budget: &Budget) -> Result<Party, Failure> {
        match self.role {
            Role::Leader { listener, count } => {
                let mut seats = Vec::from_iter((0..count.unwrap_or(1)).map(|_| None));
                let mut door = Door::new(listener).map_err(broken)?;
                let (vigil, mut children) = (Vigil::new(self.wait, budget), self.children);
                let seated = seat(&mut door, &mut seats, count.is_none(), &self.run, &vigil, &mut children);
                Ok(Party { children, ..welcome(seats, seated, &terms)? })
            }
            Role::Worker { leader, index, port, spans_hosts } => {
                let hello = Hello { run: self.run, index, port, terms };
                let (door, caller, reply) =
                    call(&leader, hello, spans_hosts, &Vigil::new(self.wait, budget))?;
                match reply {
                    Reply::Welcome { index, addresses, ticket } if (1..addresses.len()).contains(&index) => {
                        let vigil = Vigil::new(self.silence, budget);
                        connect_all(door, caller, Pass { ticket, index }, &addresses, &vigil)
                    }
                    Reply::Welcome { .. } => Err(not_netfold(&leader)),
                    Reply::Off(failure) => Err(failure),
                }
            }
        }
    }
}

fn broken(error: io::Error) -> Failure {
    Limit::Other(format!("the network failed: {error}")).into()
}

fn not_netfold(host: &Host) -> Failure {
    Failure::Refused(format!("what listens on {host} is not process 0 of a netfold run"))
}

fn resolve(host: &Host) -> Result<Vec<SocketAddr>, Failure> {
    let found = (host.name.as_str(), host.port.unwrap_or(0)).to_socket_addrs();
    Ok(found
        .map_err(|error| Failure::Refused(format!("cannot find the host `{}`: {error}", host.name)))?
        .collect())
}

fn listen_as(host: &Host, spans_hosts: bool) -> Result<TcpListener, Failure> {
    listen(resolve(host)?, spans_hosts)
}

/// Many systems give their own name a loopback address, which other hosts cannot call. So where hosts are named
/// and that happens, it listens on all addresses.
fn listen(mut addresses: Vec<SocketAddr>, spans_hosts: bool) -> Result<TcpListener, Failure> {
    for address in addresses.iter_mut().filter(|address| spans_hosts && address.ip().is_loopback()) {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::UNSPECIFIED.into()
        } else {
            Ipv6Addr::UNSPECIFIED.into()
        });
    }
    TcpListener::bind(&addresses[..]).map_err(|error| {
        let address = addresses.last().map(SocketAddr::to_string).unwrap_or_default();
        Failure::Refused(format!("cannot listen on {address}: {error}"))
    })
}

type Seats = Vec<Option<(Caller, Hello)>>;

/// Waits until each seat but the first is taken. A process that hangs up frees its seat for its next start.
fn seat(
    door: &mut Door,
    seats: &mut Seats,
    is_open: bool,
    run: &str,
    vigil: &Vigil,
    children: &mut Children,
) -> Result<(), Limit> {
    let mut latest = Instant::now();
    loop {
        children.check()?;
        let greetings = door.greetings::<Hello>();
        seats.iter_mut().for_each(|seat| drop(seat.take_if(|(caller, _)| caller.has_hung_up())));
        if is_open {
            *seats = [None].into_iter().chain(seats.drain(..).flatten().map(Some)).collect();
        }
        for (mut caller, hello) in greetings {
            if is_open && hello.run == run && seats.len() < MAX_PROCESSES {
                seats.push(None);
            }
            let is_free =
                |&index: &usize| seats[index].is_none() && hello.index.is_none_or(|own| own == index);
            let refusal = match (1..seats.len()).find(is_free) {
                _ if hello.run != run => "process 0 belongs to another run: its hosts or its job differ",
                None => "another process of this run has this one's number",
                Some(index) => {
                    (seats[index], latest) = (Some((caller, hello)), Instant::now());
                    continue;
                }
            };
            caller.say(&Reply::Off(Failure::Refused(refusal.to_owned()))).ok();
        }
        match (1..seats.len()).find(|&index| seats[index].is_none()) {
            Some(index) => vigil.pause(|| format!("process {index} has not come"))?,
            None if is_open && (seats.len() == 1 || latest.elapsed() < STRAGGLERS) => {
                vigil.pause(|| "the other processes have not come".to_owned())?;
            }
            None => return Ok(()),
        }
    }
}

/// Tells all who have come whether the run is on.
fn welcome(mut seats: Seats, seated: Result<(), Limit>, terms: &Terms) -> Result<Party, Failure> {
    let dissent = seats.iter().enumerate().find_map(|(index, seat)| {
        let theirs = &seat.as_ref()?.1.terms;
        let (name, _) = terms.iter().find(|term| !theirs.contains(term))?;
        Some(Failure::Refused(format!("processes 0 and {index} do not have the same {name}")))
    });
    if let Some(failure) = dissent.or(seated.err().map(Failure::from)) {
        seats.iter_mut().flatten().for_each(|(caller, _)| drop(caller.say(&Reply::Off(failure.clone()))));
        return Err(failure);
    }
    let address = |seat: &Option<(Caller, Hello)>| match seat {
        Some((caller, hello)) => Ok(SocketAddr::new(caller.socket.peer_addr()?.ip(), hello.port)),
        None => Ok(SocketAddr::from((Ipv4Addr::LOCALHOST, 0))),
    };
    let addresses: Vec<_> = seats.iter().map(address).collect::<io::Result<_>>().map_err(broken)?;
    let ticket = RandomState::new().hash_one(0);
    let mut sockets = vec![None];
    for ((mut caller, _), index) in seats.into_iter().flatten().zip(1..) {
        caller.say(&Reply::Welcome { index, addresses: addresses.clone(), ticket }).map_err(broken)?;
        sockets.push(Some(caller.socket));
    }
    Ok(Party { index: 0, sockets, ticket, children: Children::default() })
}

fn dial(addresses: &[SocketAddr]) -> io::Result<Caller> {
    let mut failure = ErrorKind::NotFound.into();
    for address in addresses {
        match TcpStream::connect_timeout(address, CALL_TIMEOUT) {
            // On loopback a socket can connect to itself while nothing listens.
            Ok(socket) if socket.local_addr()? == *address => failure = ErrorKind::ConnectionRefused.into(),
            Ok(socket) => return Caller::new(socket),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

/// Calls process 0 until it replies. This process listens on the address by which it reached it.
fn call(
    leader: &Host,
    mut hello: Hello,
    spans_hosts: bool,
    vigil: &Vigil,
) -> Result<(Door, Caller, Reply), Failure> {
    let (addresses, port) = (resolve(leader)?, hello.port);
    loop {
        let failure = match dial(&addresses) {
            Err(error) => error,
            Ok(mut caller) => {
                let own = SocketAddr::new(caller.socket.local_addr().map_err(broken)?.ip(), port);
                let listener = listen(vec![own], spans_hosts)?;
                hello.port = listener.local_addr().map_err(broken)?.port();
                let mut heard = caller.say(&hello).map(|()| None);
                while let Ok(None) = heard {
                    vigil.pause(|| format!("process 0 on {leader} has not started the run"))?;
                    heard = caller.hear::<Reply>();
                }
                match heard {
                    Ok(reply) => {
                        let reply = reply.expect("the loop waits for it");
                        return Ok((Door::new(listener).map_err(broken)?, caller, reply));
                    }
                    Err(error) if error.kind() == ErrorKind::InvalidData => return Err(not_netfold(leader)),
                    Err(error) => error,
                }
            }
        };
        vigil.pause(|| format!("process 0 on {leader} does not answer: {failure}"))?;
    }
}

/// Calls the workers with lower numbers, and is called by those with higher ones.
fn connect_all(
    mut door: Door,
    leader: Caller,
    own: Pass,
    addresses: &[SocketAddr],
    vigil: &Vigil,
) -> Result<Party, Failure> {
    let leader_ip = leader.socket.peer_addr().map_err(broken)?.ip();
    let mut sockets = vec![Some(leader.socket)];
    for (index, address) in addresses.iter().enumerate().take(own.index).skip(1) {
        // Whoever called process 0 on loopback is on its host.
        let is_beside_leader = address.ip().is_loopback() && !leader_ip.is_loopback();
        let address = if is_beside_leader { SocketAddr::new(leader_ip, address.port()) } else { *address };
        sockets.push(loop {
            match dial(&[address]).and_then(|mut caller| caller.say(&own).map(|()| caller)) {
                Ok(caller) => break Some(caller.socket),
                Err(error) => {
                    vigil.pause(|| format!("process {index} on {address} does not answer: {error}"))?
                }
            }
        });
    }
    sockets.resize_with(addresses.len(), || None);
    loop {
        for (caller, Pass { ticket, index }) in door.greetings() {
            if ticket == own.ticket && (own.index + 1..sockets.len()).contains(&index) {
                sockets[index] = Some(caller.socket);
            }
        }
        match (own.index + 1..sockets.len()).find(|&index| sockets[index].is_none()) {
            Some(index) => vigil.pause(|| format!("process {index} has not called process {}", own.index))?,
            None => {
                return Ok(Party {
                    index: own.index,
                    sockets,
                    ticket: own.ticket,
                    children: Children::default(),
                });
            }
        }
    }
}
