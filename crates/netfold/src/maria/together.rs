//! MARIA's `-k`: a count by a server and its workers, on the cluster.

use super::{Output, Run};
use crate::cluster::{self, Cluster, Host};
use crate::model::Kind;
use crate::{Error, Model, StatesOptions};

/// The name of every such run, since a worker knows only its server's address.
const RUN: &str = "maria";

/// This process's part in searches with others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Connection {
    /// It listens here, and counts with the workers who come.
    Server(Host),
    /// It works for the server there.
    Worker(Host),
}

impl Connection {
    /// Reads `PORT/HOST` for a worker, and for the server `PORT`, on loopback, or `PORT@HOST`.
    pub fn parse(text: &str) -> Option<Self> {
        let (port, name) = text.split_once(['/', '@']).unwrap_or((text, "127.0.0.1"));
        let port = Some(port.parse().ok().filter(|&port| port != 0)?);
        let host = Host { port, ..Host::parse(name).ok().filter(|host| host.port.is_none())? };
        Some(if text.contains('/') { Self::Worker(host) } else { Self::Server(host) })
    }
}

impl Run<'_> {
    /// Counts the states from the initial one. The server tells the result.
    pub(super) fn count_together(&mut self, connection: &Connection, from: u32) -> Result<(), Error> {
        let net = self.model.graph.net.clone();
        if !self.settings.is_graphless || from != 0 || self.model.modular.is_some() {
            return Err(Error::usage(
                "`-k` serves searches of the flat net from its initial state, with `-L`, `-M` or `-P`",
            ));
        }
        let cluster = match connection {
            Connection::Server(host) => Cluster::leading(host, None, RUN)?,
            Connection::Worker(server) => Cluster::joining(server.clone(), None, RUN),
        };
        let (leads, model) = (cluster.leads(), Model::new(Kind::Typed(net)));
        let (space, _) = cluster::states(&model, &StatesOptions::default(), cluster, self.budget)?;
        space
            .findings
            .iter()
            .filter(|_| leads)
            .for_each(|found| (self.out)(Output::Problem(&found.diagnostic)));
        if space.pump.is_some() {
            return Err(Error::usage("the net is unbounded: it has infinitely many states"));
        }
        space.limit.map_or(Ok(()), Err)?;
        if leads {
            let errors = space.findings.iter().map(|found| found.count).sum();
            self.say(self.size(space.states, errors, space.edges));
        }
        Ok(())
    }
}
