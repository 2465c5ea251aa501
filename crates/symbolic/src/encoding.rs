//! A net as variables on levels, and its transitions as events over them.

use netfold_model::net::Touch;
use netfold_model::{Limit, Net, PlaceId, Tokens};

use crate::forest::Value;
use crate::relation::{Event, Local};

/// Values stay below this one, which stands for "no bound".
pub const MAX_VALUE: Value = Value::MAX;

pub fn too_many_tokens() -> Limit {
    Limit::Other(format!("the symbolic engine holds fewer than {MAX_VALUE} tokens on a place"))
}

/// One place, whose tokens are the value; or several that hold one token at most between them, and then the
/// value says which has it, counting from 1.
pub type Variable = Vec<PlaceId>;

pub struct Encoding {
    /// The variable of each level, from level 1 up.
    pub variables: Vec<Variable>,
    /// For each place, its level and its number in its variable.
    seats: Vec<(u32, Value)>,
    /// For each transition its event, or `None` if no reachable marking enables it.
    pub events: Vec<Option<Event>>,
}

impl Encoding {
    pub fn new(net: &Net, variables: Vec<Variable>) -> Self {
        let mut seats = vec![(0, 0); net.places().len()];
        for (variable, level) in variables.iter().zip(1..) {
            variable.iter().zip(1..).for_each(|(place, code)| seats[place.index()] = (level, code));
        }
        let mut encoding = Self { variables, seats, events: Vec::new() };
        encoding.events =
            net.transition_ids().map(|transition| encoding.event(net.touches(transition))).collect();
        encoding
    }

    pub fn levels(&self) -> u32 {
        self.variables.len() as u32
    }

    fn level_of(&self, place: PlaceId) -> u32 {
        self.seats[place.index()].0
    }

    /// The place that a value of a level marks, with its tokens.
    pub fn meaning(&self, level: usize, value: Value) -> Option<(PlaceId, Tokens)> {
        match &self.variables[level - 1][..] {
            _ if value == 0 => None,
            [place] => Some((*place, value.into())),
            places => Some((places[value as usize - 1], 1)),
        }
    }

    /// The values of a reachable marking, from level 1 up.
    pub fn values(&self, marking: &[Tokens]) -> Result<Vec<Value>, Limit> {
        let value = |variable: &Variable| {
            let value: Tokens =
                variable.iter().zip(1..).map(|(place, code)| code * marking[place.index()]).sum();
            Value::try_from(value).ok().filter(|&value| value < MAX_VALUE).ok_or_else(too_many_tokens)
        };
        self.variables.iter().map(value).collect()
    }

    pub fn event(&self, mut touches: Vec<Touch>) -> Option<Event> {
        touches.sort_unstable_by_key(|touch| std::cmp::Reverse(self.level_of(touch.place)));
        let step = |touches: &[Touch]| {
            let level = self.level_of(touches[0].place);
            let local = if self.variables[level as usize - 1].len() == 1 {
                counted(&touches[0])
            } else {
                self.chosen(touches)?
            };
            (local.low < local.high).then_some((level, local))
        };
        touches.chunk_by(|a, b| self.level_of(a.place) == self.level_of(b.place)).map(step).collect()
    }

    fn chosen(&self, touches: &[Touch]) -> Option<Local> {
        let code = |touch: &Touch| self.seats[touch.place.index()].1;
        let needed = touches.iter().find(|touch| touch.at_least > 0);
        let after = touches.iter().find(|touch| touch.apply(touch.at_least) > 0).map_or(0, code);
        match needed.map(code) {
            _ if touches.iter().map(|touch| touch.at_least.min(2)).sum::<Tokens>() > 1 => None,
            Some(before) => Some(Local {
                low: before,
                high: before + 1,
                sets: false,
                change: i64::from(after) - i64::from(before),
            }),
            None => Some(Local { sets: true, change: after.into(), ..Local::KEEP }),
        }
    }
}

fn counted(touch: &Touch) -> Local {
    let clamped = |tokens: Tokens| tokens.min(Value::MAX.into()) as Value;
    Local {
        low: clamped(touch.at_least),
        high: clamped(touch.below),
        sets: touch.reset,
        change: touch.change,
    }
}
