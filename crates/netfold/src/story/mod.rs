//! A trace in the user's own names, with what each step changes.

mod file;

use std::ops::Range;

use netfold_model::{Budget, Directory, Ending, PlaceId, ReplayError, Semantics, Trace};

pub use file::NamedTrace;

use crate::model::{Kind, with_semantics};
use crate::{Error, Model};

/// A trace that was replayed, ready to show.
#[derive(Clone, Debug, PartialEq)]
pub struct Story {
    /// The firings.
    pub steps: Vec<StoryStep>,
    /// The indexes of the firings that an outline leaves out of `steps`.
    pub omitted: Range<usize>,
    /// How the run goes on.
    pub ending: Ending,
    /// Whether a loop returns to its start only up to a renaming of thread ids.
    pub is_renamed: bool,
    /// The marked places at the start, each with what it holds.
    pub initial: Vec<(String, String)>,
    /// The marked places after the last step.
    pub last: Vec<(String, String)>,
    /// For a pump, the places that gain tokens in each round.
    pub growing: Vec<String>,
}

/// One firing.
#[derive(Clone, Debug, PartialEq)]
pub struct StoryStep {
    /// The transition's name.
    pub transition: String,
    /// Its variables and their values.
    pub binding: Vec<(String, String)>,
    /// When it fires, in a timed run.
    pub time: Option<f64>,
    /// The places that it changes.
    pub changes: Vec<Change>,
}

/// What a firing does to one place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The place's name.
    pub place: String,
    /// What it held.
    pub before: String,
    /// What it holds now.
    pub after: String,
}

impl StoryStep {
    /// The transition with its binding, as in `take(p = 1)`.
    pub fn label(&self) -> String {
        self.transition.clone() + &binding_text(&self.binding)
    }
}

/// A binding in parentheses; nothing if it is empty.
pub(crate) fn binding_text(binding: &[(String, String)]) -> String {
    let pairs: Vec<_> = binding.iter().map(|(variable, value)| format!("{variable} = {value}")).collect();
    if pairs.is_empty() { String::new() } else { format!("({})", pairs.join(", ")) }
}

/// A trace from outside, as far as it is a run of the model.
#[derive(Clone, Debug, PartialEq)]
pub struct Replayed {
    /// The trace's name.
    pub name: String,
    /// The whole trace, or its steps before the one that fails.
    pub trace: Trace,
    /// Those steps, told.
    pub story: Story,
    /// Why the trace is no run, if it is none.
    pub failure: Option<ReplayError>,
}

impl Model {
    /// Checks a trace that netfold did not just give out, such as one from [`Self::load_traces`].
    pub fn replay(
        &self,
        NamedTrace { name, mut trace }: NamedTrace,
        budget: &Budget,
    ) -> Result<Replayed, Error> {
        self.check_timing(&trace, budget)?;
        let mut failure = None;
        loop {
            match self.story(&trace) {
                Ok(story) => return Ok(Replayed { name, trace, story, failure }),
                Err(earlier) => {
                    trace.steps.truncate(earlier.step);
                    trace.times.truncate(earlier.step);
                    trace.ending = Ending::Stop;
                    failure = Some(earlier);
                }
            }
        }
    }

    /// Replays a trace by the reference semantics, and tells it. Where time restricts runs, a trace without times
    /// gets the earliest ones.
    pub fn story(&self, trace: &Trace) -> Result<Story, ReplayError> {
        self.outline(trace, usize::MAX)
    }

    /// Like [`Self::story`], but of a trace with more than `most` steps it tells only the first and the last.
    pub fn outline(&self, trace: &Trace, most: usize) -> Result<Story, ReplayError> {
        let count = trace.steps.len();
        let omitted = if count > most { most / 2..count - most / 2 } else { 0..0 };
        let mut story = with_semantics!(self, net => tell(net, trace, omitted.clone()))
            .map_err(|error| self.blame_binding(trace, error))?;
        let times =
            self.firing_times(trace)?.into_iter().enumerate().filter(|(index, _)| !omitted.contains(index));
        story.steps.iter_mut().zip(times).for_each(|(step, (_, time))| step.time = Some(time));
        if self.concurrent.is_some() {
            // A statement's name says where its thread was, and the changes say the rest.
            for step in &mut story.steps {
                step.binding.clear();
                step.changes.retain(|change| !change.place.contains('@'));
            }
        }
        Ok(story)
    }

    /// A step of a trace file has no binding if the one that is written there is not enabled.
    fn blame_binding(&self, trace: &Trace, error: ReplayError) -> ReplayError {
        match (&self.kind, trace.steps.get(error.step)) {
            (Kind::Typed(net), Some(step))
                if step.binding.len() < net.transition(step.transition).variables.len() =>
            {
                let (number, name) = (error.step + 1, &net.transition(step.transition).name.id);
                ReplayError {
                    reason: format!("step {number} cannot fire: `{name}` has no such binding here"),
                    ..error
                }
            }
            _ => error,
        }
    }
}

fn tell<M: Semantics>(model: &M, trace: &Trace, omitted: Range<usize>) -> Result<Story, ReplayError> {
    let directory = Directory::new(model);
    let places = PlaceId::all(model.place_count());
    let initial = model.initial();
    let mut held: Vec<_> = places.clone().map(|place| model.show_tokens(&initial, place)).collect();
    let (mut steps, mut round_start, mut fired) = (Vec::new(), None, 0usize);
    let last = trace.replay(model, |marking| {
        if matches!(trace.ending, Ending::Loop(from) | Ending::Pump(from) if from == fired) {
            round_start = Some(marking.clone());
        }
        if fired == omitted.end && !omitted.is_empty() {
            held = places.clone().map(|place| model.show_tokens(marking, place)).collect();
        }
        if let Some(index) = fired.checked_sub(1).filter(|index| !omitted.contains(index)) {
            let step = &trace.steps[index];
            let change = |place: PlaceId| {
                let after = model.show_tokens(marking, place);
                let before = std::mem::replace(&mut held[place.index()], after.clone());
                (before != after).then(|| Change {
                    place: directory.show_place(place).to_owned(),
                    before,
                    after,
                })
            };
            steps.push(StoryStep {
                transition: directory.show_transition(step.transition).to_owned(),
                binding: model.show_binding(step),
                time: None,
                changes: model.written_places(step.transition).into_iter().filter_map(change).collect(),
            });
        }
        fired += 1;
    })?;
    let marked = |marking| {
        let marked = places.clone().filter(|&place| model.tokens(marking, place) > 0);
        marked
            .map(|place| (directory.show_place(place).to_owned(), model.show_tokens(marking, place)))
            .collect()
    };
    let grows = |&place: &PlaceId| {
        round_start.as_ref().is_some_and(|start| model.tokens(start, place) < model.tokens(&last, place))
    };
    let growing = places.clone().filter(grows).map(|place| directory.show_place(place).to_owned()).collect();
    Ok(Story {
        steps,
        omitted,
        ending: trace.ending,
        is_renamed: matches!(trace.ending, Ending::Loop(_)) && round_start.as_ref() != Some(&last),
        initial: marked(&initial),
        last: marked(&last),
        growing,
    })
}
