//! CUF03, the binary format in which the unfolder Cunf saves a prefix.
//!
//! All numbers are big-endian and 32 bits wide. After the magic number come the counts of places, transitions,
//! conditions, events, events that are never cut-offs and events that sometimes are, and the size of the longest
//! name. Then each event's transition; each condition's place, producer, numbers of takers and of readers, and
//! those events; and the names of the transitions and of the places, each ended by a zero byte.
//!
//! The format cannot say whether a prefix is complete, so netfold says that in one more string at the end.

use std::collections::{HashMap, HashSet};

use netfold_model::net::ArcKind;
use netfold_model::{Diagnostic, Name, Net, NetBuilder, PlaceId, TransitionId};

use crate::{Format, Result};

const MAGIC: &[u8] = b"CUF\x03";

/// The producer of an initial condition.
const INITIAL: u32 = u32::MAX;

const CUT_SHORT: &str = "netfold: this prefix was cut short";
const COMPLETE: &str = "netfold: this prefix is complete";

/// A condition of a [`Cuf`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Condition {
    /// Its place.
    pub place: u32,
    /// The event that produces it, unless it is initial.
    pub producer: Option<u32>,
    /// The events that take it.
    pub takers: Vec<u32>,
    /// The events that read it.
    pub readers: Vec<u32>,
}

/// A prefix of the unfolding of a safe net. Every index is within its list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cuf {
    /// The names of the net's places.
    pub places: Vec<String>,
    /// The names of the net's transitions.
    pub transitions: Vec<String>,
    /// The transition of each event. Those that are never cut-offs come first, and those that always are last.
    pub events: Vec<u32>,
    /// How many events are never cut-offs.
    pub never_cutoffs: u32,
    /// How many are cut-offs in some of their histories.
    pub sometimes_cutoffs: u32,
    /// The conditions.
    pub conditions: Vec<Condition>,
    /// Whether the prefix is complete, if that is known.
    pub is_complete: Option<bool>,
}

/// Whether a file starts as a prefix does, or is named as one.
pub(crate) fn is_cuf(name: &str, bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || Format::of_path(name.as_ref()) == Some(Format::Cuf)
}

impl Cuf {
    /// The file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let names = || self.transitions.iter().chain(&self.places).map(String::as_str);
        let mut bytes = MAGIC.to_vec();
        let mut put = |numbers: &[u32]| bytes.extend(numbers.iter().flat_map(|number| number.to_be_bytes()));
        put(&[self.places.len(), self.transitions.len(), self.conditions.len(), self.events.len()]
            .map(|n| n as u32));
        put(&[
            self.never_cutoffs,
            self.sometimes_cutoffs,
            names().map(str::len).max().unwrap_or(0) as u32 + 1,
        ]);
        put(&self.events);
        for Condition { place, producer, takers, readers } in &self.conditions {
            put(&[*place, producer.unwrap_or(INITIAL), takers.len() as u32, readers.len() as u32]);
            put(takers);
            put(readers);
        }
        // A prefix with an event of every transition shows the whole net, and needs no remark.
        let shows_all = self.events.iter().collect::<HashSet<_>>().len() == self.transitions.len();
        let remark = self.is_complete.and_then(|is_complete| {
            if is_complete { (!shows_all).then_some(COMPLETE) } else { Some(CUT_SHORT) }
        });
        for name in names().chain(remark) {
            bytes.extend(name.bytes().map(|byte| if byte == 0 { b' ' } else { byte }).chain([0]));
        }
        bytes
    }

    /// Reads a file. `name` is for messages.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        let Some(rest) = bytes.strip_prefix(MAGIC) else {
            return Err(Diagnostic::new(format!("`{name}` is not a prefix in version 3 of Cunf's format")));
        };
        let mut input = Input(rest);
        input.prefix().map_err(|flaw| {
            Diagnostic::new(format!("`{name}` is damaged near byte {}: {flaw}", bytes.len() - input.0.len()))
        })
    }

    /// The net that was unfolded, as far as its events show it, and the transitions that have none. These never
    /// fire in the result, so it behaves as the original does if there are none or the prefix is complete.
    pub fn fold(&self) -> Result<(Net, Vec<TransitionId>), String> {
        let mut builder = NetBuilder::new("");
        unique(&self.places).for_each(|name| _ = builder.place(name, 0));
        unique(&self.transitions).for_each(|name| _ = builder.transition(name));
        let mut arcs = Vec::new();
        for Condition { place, producer, takers, readers } in &self.conditions {
            builder.place_mut(PlaceId(*place)).initial += u64::from(producer.is_none());
            for (kind, events) in
                [(ArcKind::Output, producer.as_slice()), (ArcKind::Input, takers), (ArcKind::Read, readers)]
            {
                arcs.extend(events.iter().map(|&event| (event, kind, PlaceId(*place))));
            }
        }
        arcs.sort_unstable();
        let (mut shapes, mut rest) = (vec![None; self.transitions.len()], &arcs[..]);
        for (event, &transition) in (0..).zip(&self.events) {
            let own;
            (own, rest) = rest.split_at(rest.iter().take_while(|arc| arc.0 == event).count());
            let shape: &[_] = shapes[transition as usize].get_or_insert(own);
            if !own.iter().map(|arc| (arc.1, arc.2)).eq(shape.iter().map(|arc| (arc.1, arc.2))) {
                return Err(format!(
                    "the events of `{}` differ in their arcs",
                    self.transitions[transition as usize]
                ));
            }
        }
        let mut absent = Vec::new();
        for (transition, shape) in TransitionId::all(shapes.len()).zip(shapes) {
            match shape {
                Some(arcs) => {
                    arcs.iter().for_each(|&(_, kind, place)| builder.arc(kind, place, transition, 1))
                }
                None => absent.push(transition),
            }
        }
        if !absent.is_empty() {
            let longest = self.places.iter().filter(|name| name.starts_with("never")).map(String::len).max();
            let empty = builder.place(format!("{:_<1$}", "never", longest.map_or(0, |length| length + 1)), 0);
            absent.iter().for_each(|&transition| builder.arc(ArcKind::Input, empty, transition, 1));
        }
        Ok((builder.build()?, absent))
    }
}

/// Reads a prefix as the net that was unfolded.
pub(crate) fn read(name: &str, bytes: &[u8]) -> Result<Net> {
    let prefix = Cuf::from_bytes(name, bytes)?;
    if prefix.is_complete == Some(false) {
        let message =
            format!("the prefix in `{name}` was cut short, so it does not show all that the net can do");
        return Err(Diagnostic::new(message).help("give the net itself, or unfold it without limits"));
    }
    let (net, absent) =
        prefix.fold().map_err(|flaw| Diagnostic::new(format!("`{name}` is damaged: {flaw}")))?;
    if let (None, Some(&first)) = (prefix.is_complete, absent.first()) {
        let message = format!(
            "`{}` has no event in `{name}`, and the file does not say whether it is dead or the prefix was cut short",
            net[first].name.id
        );
        return Err(Diagnostic::new(message).help("give the net itself"));
    }
    Ok(net)
}

/// A name that several nodes share becomes their label, under ids with a number.
fn unique(names: &[String]) -> impl Iterator<Item = Name> {
    let mut uses = HashMap::<&str, usize>::new();
    names.iter().for_each(|name| *uses.entry(name).or_default() += 1);
    names.iter().enumerate().map(move |(index, name)| {
        if uses[&**name] == 1 {
            return name.into();
        }
        let mut id = format!("{name}#{}", index + 1);
        while uses.contains_key(&*id) {
            id.push('\'');
        }
        Name::labelled(id, name)
    })
}

struct Input<'a>(&'a [u8]);

impl Input<'_> {
    fn number(&mut self) -> Result<u32, &'static str> {
        let (number, rest) = self.0.split_first_chunk().ok_or("it ends too early")?;
        self.0 = rest;
        Ok(u32::from_be_bytes(*number))
    }

    fn index(&mut self, end: u32) -> Result<u32, &'static str> {
        Some(self.number()?).filter(|&index| index < end).ok_or("an index is out of range")
    }

    fn name(&mut self) -> Result<String, &'static str> {
        let name = std::ffi::CStr::from_bytes_until_nul(self.0).map_err(|_| "it ends too early")?;
        self.0 = &self.0[name.count_bytes() + 1..];
        Ok(name.to_string_lossy().into_owned())
    }

    /// Lists grow as they are read, so a false count claims no memory.
    fn list<T>(
        &mut self,
        count: u32,
        item: impl Fn(&mut Self) -> Result<T, &'static str>,
    ) -> Result<Vec<T>, &'static str> {
        (0..count).map(|_| item(self)).collect()
    }

    fn prefix(&mut self) -> Result<Cuf, &'static str> {
        let [places, transitions, conditions, events] =
            [self.number()?, self.number()?, self.number()?, self.number()?];
        let [never_cutoffs, sometimes_cutoffs, _longest_name] =
            [self.number()?, self.number()?, self.number()?];
        let condition = |input: &mut Self| {
            let (place, producer) =
                (input.index(places)?, Some(input.number()?).filter(|&event| event != INITIAL));
            if producer.is_some_and(|event| event >= events) {
                return Err("an index is out of range");
            }
            let (takers, readers) = (input.number()?, input.number()?);
            let takers = input.list(takers, |input| input.index(events))?;
            Ok(Condition {
                place,
                producer,
                takers,
                readers: input.list(readers, |input| input.index(events))?,
            })
        };
        Ok(Cuf {
            never_cutoffs,
            sometimes_cutoffs,
            events: self.list(events, |input| input.index(transitions))?,
            conditions: self.list(conditions, condition)?,
            transitions: self.list(transitions, Self::name)?,
            places: self.list(places, Self::name)?,
            is_complete: match self.name().as_deref() {
                Ok(COMPLETE) => Some(true),
                Ok(CUT_SHORT) => Some(false),
                _ => None,
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use netfold_model::Semantics;

    use super::*;

    /// `go` takes `a`, reads the first `b` and gives the second; `stuck` has no event.
    fn sample() -> Cuf {
        Cuf {
            places: ["a", "b", "b"].map(String::from).into(),
            transitions: ["go", "stuck"].map(String::from).into(),
            events: vec![0],
            never_cutoffs: 1,
            conditions: vec![
                Condition { place: 0, takers: vec![0], ..Condition::default() },
                Condition { place: 1, readers: vec![0], ..Condition::default() },
                Condition { place: 2, producer: Some(0), ..Condition::default() },
            ],
            is_complete: Some(true),
            ..Cuf::default()
        }
    }

    #[test]
    fn writes_the_documented_layout_and_reads_it_back() {
        let numbers =
            [3, 2, 3, 1, 1, 0, 6, 0, 0, !0, 1, 0, 0, 1, !0, 0, 1, 0, 2, 0, 0, 0].map(u32::to_be_bytes);
        let bytes = [b"CUF\x03", numbers.as_flattened(), b"go\0stuck\0a\0b\0b\0", COMPLETE.as_bytes(), b"\0"]
            .concat();
        assert_eq!(sample().to_bytes(), bytes);
        assert_eq!(Cuf::from_bytes("p", &bytes), Ok(sample()));
    }

    #[test]
    fn folds_into_the_net() {
        let net = read("p", &sample().to_bytes()).unwrap();
        let mut marking = net.initial();
        assert_eq!(net.steps(&marking), [TransitionId(0).into()]);
        net.fire(&mut marking, &TransitionId(0).into()).unwrap();
        assert_eq!(marking, [0, 1, 1, 0]);
        assert_eq!(net[PlaceId(2)].name, Name::labelled("b#3", "b"));
    }

    #[test]
    fn refuses_what_is_damaged_or_cut_short() {
        let bytes = sample().to_bytes();
        assert!((0..bytes.len()).all(|end| read("p", &bytes[..end]).is_err()));
        let refused = (0..bytes.len())
            .filter(|&at| read("p", &[&bytes[..at], &[0x7f], &bytes[at + 1..]].concat()).is_err());
        assert!(refused.count() >= 80);
        let message = |prefix: Cuf| read("p", &prefix.to_bytes()).unwrap_err().message;
        assert!(message(Cuf { is_complete: Some(false), ..sample() }).contains("cut short"));
        assert!(message(Cuf { is_complete: None, ..sample() }).contains("`stuck` has no event"));
        assert!(message(Cuf { events: vec![0, 0], ..sample() }).contains("differ in their arcs"));
    }
}
