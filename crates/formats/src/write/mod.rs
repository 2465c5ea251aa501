//! From a net to a file's text.
//!
//! A writer keeps the net's behaviour exactly or refuses: the same markings follow one another by the same
//! transitions. What a format lacks is encoded where that is exact, and every loss is a warning.

mod encode;
mod names;
mod pnml;
mod text;
mod tina;
mod typed;

use std::borrow::Cow;

use netfold_model::net::{ArcKind, Priorities, Timing, Transition};
use netfold_model::{Diagnostic, Net, PlaceId, Tokens};

use crate::{Format, Result};

/// A net as a file.
#[derive(Clone, Debug)]
pub struct Written {
    /// The file's text.
    pub text: String,
    /// What was encoded, renamed or lost.
    pub warnings: Vec<Diagnostic>,
}

/// Writes a net, unless the format cannot express its behaviour.
pub fn write(net: &Net, format: Format) -> Result<Written> {
    let mut job = Job::new(net, format);
    match format {
        Format::Pnml => pnml::write(&mut job, "")?,
        Format::Tina => tina::write(&mut job)?,
        Format::Lola => text::write_lola(&mut job)?,
        Format::Pep => text::write_pep(&mut job)?,
        Format::Apt => text::write_apt(&mut job)?,
        Format::Maria => typed::write_maria(&mut job)?,
        Format::Prod => typed::write_prod(&mut job)?,
        _ => {
            return Err(Diagnostic::new(format!(
                "netfold reads the format `{format}`, but does not write it"
            ))
            .help("it writes pnml, tina, lola, pep, apt, pn and prod"));
        }
    }
    if format != Format::Pnml && !net.final_markings.is_empty() {
        job.warn(format!("the format `{format}` has no final markings, so they are left out"));
    }
    Ok(Written { text: job.out, warnings: job.warnings })
}

/// PNML with further lines at the end of its net.
pub(crate) fn pnml_with(net: &Net, lines: &str) -> Result<String> {
    let mut job = Job::new(net, Format::Pnml);
    pnml::write(&mut job, lines).map(|()| job.out)
}

/// All arcs of a transition. A reset arc has weight 1.
pub(crate) fn arcs(transition: &Transition) -> impl Iterator<Item = (ArcKind, PlaceId, Tokens)> {
    let Transition { inputs, outputs, reads, inhibitors, resets, .. } = transition;
    [
        (ArcKind::Input, inputs),
        (ArcKind::Read, reads),
        (ArcKind::Inhibitor, inhibitors),
        (ArcKind::Output, outputs),
    ]
    .into_iter()
    .flat_map(|(kind, arcs)| arcs.iter().map(move |arc| (kind, arc.place, arc.weight)))
    .chain(resets.iter().map(|&place| (ArcKind::Reset, place, 1)))
}

/// One net on its way into one format.
struct Job<'a> {
    /// The net, with the encodings made so far.
    net: Cow<'a, Net>,
    format: Format,
    out: String,
    warnings: Vec<Diagnostic>,
}

impl<'a> Job<'a> {
    fn new(net: &'a Net, format: Format) -> Self {
        Self { net: Cow::Borrowed(net), format, out: String::new(), warnings: Vec::new() }
    }

    fn warn(&mut self, message: impl Into<String>) {
        self.warnings.push(Diagnostic::new(message).warning());
    }

    fn cannot(&self, what: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(format!("the format `{}` cannot express {what}", self.format))
            .help("PNML holds every place/transition net")
    }

    /// Refuses the net if some transition has this feature.
    fn refuse(&self, feature: &str, has_it: impl Fn(&Transition) -> bool) -> Result<()> {
        match self.net.transitions().iter().find(|transition| has_it(transition)) {
            Some(transition) => {
                Err(self.cannot(format!("the {feature} of transition `{}`", transition.name.id)))
            }
            None => Ok(()),
        }
    }

    /// Refuses time that can forbid runs and that the format does not keep, and warns of other such time.
    fn check_time(&mut self, is_kept: fn(&Timing) -> bool) -> Result<()> {
        let untimed = |error: Diagnostic| error.help("--untimed drops the time, and PNML keeps it");
        if let Some(what) = &self.net.unfollowed_time {
            return Err(untimed(self.cannot(what)));
        }
        self.refuse("timing", |t| t.timing.restricts_runs() && !is_kept(&t.timing)).map_err(untimed)?;
        if self.net.transitions().iter().any(|t| t.timing != Timing::Untimed && !is_kept(&t.timing)) {
            self.warn(format!("the format `{}` has no rates or weights, so they are left out", self.format));
        }
        Ok(())
    }

    /// Leaves a net with ordinary arcs only, and read arcs if they are kept.
    fn make_plain(&mut self, keeps_reads: bool) -> Result<()> {
        self.refuse("reset arc", |t| !t.resets.is_empty())?;
        if *self.net.priorities() != Priorities::None {
            return Err(self.cannot("priorities between transitions"));
        }
        self.check_time(|_| false)?;
        self.encode_capacities(true)?;
        self.refuse("inhibitor arc", |t| !t.inhibitors.is_empty())?;
        if !keeps_reads && self.net.features().reads {
            self.warn(
                "read arcs are written as loops, which keeps the state space and loses concurrent reading",
            );
            self.net = Cow::Owned(encode::reads_as_loops(&self.net).map_err(|why| self.cannot(why))?);
        }
        Ok(())
    }

    /// Replaces capacities, and on request the inhibitor arcs from their places, by complement places.
    fn encode_capacities(&mut self, with_inhibitors: bool) -> Result<()> {
        if self.net.features().capacities {
            self.warn("each capacity is written as a place of its own that holds the room that is left");
            self.net =
                Cow::Owned(encode::complemented(&self.net, with_inhibitors).map_err(|why| self.cannot(why))?);
        }
        Ok(())
    }
}
