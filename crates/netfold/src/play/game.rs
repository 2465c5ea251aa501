//! The token game, played by the reference semantics.

use netfold_kernel::timed::Cursor;
use netfold_model::{Budget, Fault, Misfire, Semantics, Step, Trace};

use crate::model::with_semantics;
use crate::story::binding_text;
use crate::timed::Flat;
use crate::{Error, Model};

/// A run that a user extends and takes back. Where time restricts runs, only steps that it allows are offered.
pub struct Game<'a> {
    model: &'a Model,
    timed: Option<Flat<'a>>,
    trace: Trace,
    choices: Vec<Step>,
}

impl<'a> Game<'a> {
    /// Starts at the initial marking.
    pub fn new(model: &'a Model, budget: &Budget) -> Result<Self, Error> {
        model.check_timing(&Trace::default(), budget)?;
        let timed = model.time_restricts_runs().then(|| Flat::new(model, budget)).transpose()?;
        let mut game = Self { model, timed, trace: Trace::default(), choices: Vec::new() };
        game.back(0);
        Ok(game)
    }

    /// The steps so far. [`Model::story`] tells them, with their earliest times.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// The steps that may come next, each as its transition's name with its binding.
    pub fn choices(&self) -> Vec<String> {
        let directory = self.model.directory();
        let label = |step: &Step| {
            let binding = with_semantics!(self.model, net => net.show_binding(step));
            directory.show_transition(step.transition).to_owned() + &binding_text(&binding)
        };
        self.choices.iter().map(label).collect()
    }

    /// Fires the choice at this position, or says why it has no successor.
    pub fn fire(&mut self, choice: usize) -> Result<(), String> {
        let mut choice = Some(choice);
        self.play(&mut |_| choice.take())
    }

    /// Fires up to `steps` choices, all equally likely.
    pub fn wander(&mut self, steps: usize, seed: u64) -> Result<(), String> {
        let (mut rng, mut turns) = (fastrand::Rng::with_seed(seed), 0..steps);
        self.play(&mut |choices| turns.next().and_then(|_| rng.choice(0..choices)))
    }

    /// Takes back up to this many steps.
    pub fn back(&mut self, steps: usize) {
        self.trace.steps.truncate(self.trace.steps.len().saturating_sub(steps));
        self.play(&mut |_| None).expect("these steps have fired before");
    }

    /// Replays the run, and goes on while `pick` picks one of so many choices.
    fn play(&mut self, pick: &mut dyn FnMut(usize) -> Option<usize>) -> Result<(), String> {
        with_semantics!(self.model, net => self.play_on(net, pick))
    }

    fn play_on<M: Semantics>(
        &mut self,
        net: &M,
        pick: &mut dyn FnMut(usize) -> Option<usize>,
    ) -> Result<(), String> {
        let mut marking = self.trace.replay(net, |_| ()).map_err(|error| error.reason)?;
        let mut cursor =
            self.timed.as_ref().map(|flat| Cursor::new(flat.net())).transpose().map_err(|e| e.to_string())?;
        let expansion = self.timed.as_ref().and_then(Flat::expansion);
        let instance =
            |step: &Step| expansion.map_or(Some(step.transition), |expansion| expansion.transition(step));
        let mut followed = 0;
        loop {
            self.choices = net.steps(&marking);
            if let Some(cursor) = &mut cursor {
                self.trace.steps[followed..].iter().filter_map(instance).for_each(|t| _ = cursor.fire(t));
                followed = self.trace.steps.len();
                self.choices.retain(|step| instance(step).is_none_or(|t| cursor.allows(t)));
            }
            let Some(choice) = pick(self.choices.len()) else { return Ok(()) };
            let step = self.choices.get(choice).ok_or("there is no such choice")?;
            net.fire(&mut marking, step)
                .map_err(|(Misfire::Disabled(why) | Misfire::Fault(Fault(why)))| why)?;
            self.trace.steps.push(step.clone());
        }
    }
}
