//! Checkpoints, of which each process writes its part into a folder of its own.
//!
//! A checkpoint is the levels up to a [`Mark`]. It adds files for the levels that the last one lacks, and then an
//! index. The index before is removed only once every process has written the new one, so whenever the run is
//! killed, there is one that all have. States are read back to wherever they belong.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use netfold_disk::file::{self, Format, Problem};
use netfold_disk::{FileError, Fingerprint, History, Packing, codec};
use netfold_kernel::Space;
use netfold_model::{Budget, Limit};
use serde::{Deserialize, Serialize};

use crate::ledger::{Ledger, Mark};
use crate::levels::Levels;
use crate::mesh::{Mesh, Parcel};
use crate::partition::Partition;
use crate::{Failure, Job};

/// An [`Index`] as JSON.
const INDEX: Format = Format { kind: *b"clusterI", version: 1 };
/// Blocks, each a level and a length in 8 bytes, and that many bytes of the codec.
const STATES: Format = Format { kind: *b"clusterS", version: 1 };
const FILE_BYTES: usize = if cfg!(test) { 64 } else { 4 << 20 };

/// What a search has come to, and can go on from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Standing {
    pub mark: Mark,
    pub ledger: Ledger,
    pub partition: Partition,
}

/// Where a search sets out from.
pub struct Start {
    pub standing: Standing,
    pub packing: Packing,
    /// This process's part of the states up to the mark, without the initial one.
    pub cargo: Vec<Parcel>,
    pub checkpoints: Option<Checkpoints>,
}

#[derive(Serialize, Deserialize)]
struct Index {
    /// The count of checkpoints so far, and the ticket of the run that wrote this one.
    name: (u64, u64),
    /// The number of this process, and of all.
    process: (usize, usize),
    questions: String,
    history: History,
    standing: Standing,
    files: Vec<String>,
}

/// This process's folder.
pub struct Checkpoints {
    folder: PathBuf,
    _lock: File,
    model: Fingerprint,
    questions: String,
    ticket: u64,
    interval: Duration,
    /// When the last one was done.
    since: Instant,
    last: Option<Index>,
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::Refused(error.to_string())
    }
}

/// The start of a job: the latest checkpoint that all processes have, or else the initial state.
pub fn resume(
    mesh: &mut Mesh,
    job: &Job<'_>,
    packing: Packing,
    questions: String,
    ticket: u64,
    budget: &Budget,
) -> Result<Start, Failure> {
    let mark = Mark { states: 1, ..Mark::default() };
    let standing = Standing { mark, ledger: Ledger::default(), partition: Partition::default() };
    let mut start = Start { standing, packing, cargo: Vec::new(), checkpoints: None };
    let Some((folder, interval)) = job.checkpoints else { return Ok(start) };
    let folder = folder.join(format!("cluster-{}", mesh.index));
    let opened = file::lock(&folder.join("lock")).map_err(Failure::from).and_then(|lock| {
        let (model, since) = (job.model, Instant::now());
        let own = Checkpoints { folder, _lock: lock, model, questions, ticket, interval, since, last: None };
        Ok((own.indexes((mesh.index, mesh.count))?, own))
    });
    let names = opened.as_ref().map(|(indexes, _)| Vec::from_iter(indexes.iter().map(|index| index.name)));
    let names = mesh.agree(names.map_err(Failure::clone))?;
    let (indexes, mut own) = opened?;
    let is_common = |index: &Index| names.iter().all(|names| names.contains(&index.name));
    own.last = indexes.into_iter().filter(is_common).max_by_key(|index| index.name);
    if let Some(index) = &own.last {
        let read = own.read(index, &mut start, budget);
        mesh.agree(read)?;
    } else if let Some(latest) = names.iter().flatten().filter(|name| name.0 > 1).max() {
        // Only the first checkpoint can have been cut short with none before it.
        let lacking = names.iter().take_while(|names| names.contains(latest)).count();
        return Err(Failure::Refused(format!("process {lacking} does not find its part of the checkpoint")));
    }
    Ok(Start { checkpoints: Some(own), ..start })
}

impl Checkpoints {
    fn index_path(&self, serial: u64) -> PathBuf {
        self.folder.join(format!("index-{}", serial % 2))
    }

    fn indexes(&self, process: (usize, usize)) -> Result<Vec<Index>, Failure> {
        let mut indexes = Vec::new();
        for path in [0, 1].map(|serial| self.index_path(serial)) {
            let Some(body) = file::read(&path, INDEX, self.model)? else { continue };
            let index: Index = serde_json::from_slice(&body).map_err(|_| Problem::Damaged.at(&path))?;
            let ((number, count), path) = (index.process, path.display());
            if index.process != process {
                return Err(Failure::Refused(format!(
                    "{path} was written by process {number} of a run of {count}"
                )));
            } else if index.questions != self.questions {
                return Err(Failure::Refused(format!("{path} belongs to a run with other questions")));
            }
            indexes.push(index);
        }
        Ok(indexes)
    }

    fn read(&self, index: &Index, start: &mut Start, budget: &Budget) -> Result<(), Failure> {
        let packing = Packing::replay(start.packing.system().clone(), &index.history)?;
        start.packing = packing.ok_or_else(|| Problem::OtherPacking.at(&self.index_path(index.name.0)))?;
        start.standing = index.standing.clone();
        for path in index.files.iter().map(|name| self.folder.join(name)) {
            budget.check()?;
            let missing = || Problem::Unreadable(std::io::ErrorKind::NotFound.into()).at(&path);
            let body = file::read(&path, STATES, self.model)?.ok_or_else(missing)?;
            let words = start.packing.system().words();
            read_blocks(&body, words, &mut start.cargo).ok_or_else(|| Problem::Damaged.at(&path))?;
        }
        Ok(())
    }

    /// Whether the interval has passed. In a long run it is a hundredth of the time so far, which keeps the files few.
    pub fn is_due(&self, budget: &Budget) -> bool {
        self.since.elapsed() >= self.interval.max(budget.elapsed() / 100)
    }

    /// Saves the levels up to the mark, together with the other processes, unless that was done.
    pub fn save(
        &mut self,
        standing: &Standing,
        packing: &Packing,
        mesh: &mut Mesh,
        space: &Space,
        levels: &Levels,
    ) -> Result<(), Limit> {
        let saved = self.last.as_ref().map_or(0, |last| last.standing.mark.level);
        if standing.mark.level == saved {
            return Ok(());
        }
        let mut index = Index {
            name: (self.last.as_ref().map_or(0, |last| last.name.0) + 1, self.ticket),
            process: (mesh.index, mesh.count),
            questions: self.questions.clone(),
            history: packing.history(),
            standing: standing.clone(),
            files: Vec::new(),
        };
        let mut first = 1;
        if let Some(last) = self.last.as_ref().filter(|last| last.history == index.history) {
            (index.files, first) = (last.files.clone(), saved + 1);
        }
        let written = self.write(&mut index, first, space, levels);
        mesh.agree(written.map_err(Failure::from))?;
        self.sweep(&index);
        (self.last, self.since) = (Some(index), Instant::now());
        Ok(())
    }

    fn write(
        &self,
        index: &mut Index,
        first: usize,
        space: &Space,
        levels: &Levels,
    ) -> Result<(), FileError> {
        let (mut explorer, words, mut body) = (space.explorer(), space.system().words(), Vec::new());
        let mut parcels =
            levels.parcels(&mut explorer, first..index.standing.mark.level + 1, words).peekable();
        while let Some(Parcel { level, mut states }) = parcels.next() {
            let mut code = Vec::new();
            codec::sort(&mut states, words);
            codec::encode(&states, words, &mut code);
            body.extend([level, code.len()].into_iter().flat_map(|number| (number as u64).to_le_bytes()));
            body.extend(code);
            if body.len() >= FILE_BYTES || parcels.peek().is_none() {
                let name = states_file(index.name.0, index.name.1, index.files.len());
                file::write(&self.folder.join(&name), STATES, self.model, &std::mem::take(&mut body))?;
                index.files.push(name);
            }
        }
        let json = serde_json::to_vec(index).expect("an index is plain data");
        file::write(&self.index_path(index.name.0), INDEX, self.model, &json)
    }

    /// Removes what earlier checkpoints and killed runs have left. What stays does no harm.
    fn sweep(&self, index: &Index) {
        fs::remove_file(self.index_path(index.name.0 + 1)).ok();
        let used: std::collections::HashSet<_> = index.files.iter().map(String::as_str).collect();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if entry.file_name().to_str().is_some_and(|name| is_states_file(name) && !used.contains(name)) {
                fs::remove_file(entry.path()).ok();
            }
        }
    }
}

fn states_file(number: u64, ticket: u64, part: usize) -> String {
    format!("states-{number}-{ticket:016x}-{part}")
}

/// Whether [`states_file`] gives this name, or it is such a file half written. Other files in the folder are the user's.
fn is_states_file(name: &str) -> bool {
    let name = name.strip_suffix(".netfold-partial").unwrap_or(name);
    let ["states", number, ticket, part] = Vec::from_iter(name.split('-'))[..] else { return false };
    match (number.parse(), u64::from_str_radix(ticket, 16), part.parse()) {
        (Ok(number), Ok(ticket), Ok(part)) => states_file(number, ticket, part) == name,
        _ => false,
    }
}

fn read_blocks(mut body: &[u8], words: usize, cargo: &mut Vec<Parcel>) -> Option<()> {
    while !body.is_empty() {
        let (level, rest) = body.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (code, rest) = rest.split_at_checked(u64::from_le_bytes(*length) as usize)?;
        let mut states = Vec::new();
        codec::decode(code, words, &mut states)?;
        cargo.push(Parcel { level: u64::from_le_bytes(*level) as usize, states });
        body = rest;
    }
    Some(())
}
