//! Quick questions about a compiled model: the token game, and whether properties can be read.

use netfold::explorer::{Explorer, Holding, Lack, Played, Position};
use netfold::{Budget, Directory, Model, PlaceId, Source, Trace};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::studio::failure::{Kind, Result, diagnostics, without_nulls};

const MAX_STEPS: usize = 10_000;
/// A timed run is made again from its start for each stretch.
const MAX_TIMED_STEPS: usize = 200_000;

/// The name under which the text of the properties is read.
pub const PROPERTIES: &str = "<properties>";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Request {
    properties: String,
    state: usize,
    lacks: bool,
    steps: usize,
    skip: usize,
    seed: u64,
    trace: Vec<ToldStep>,
    file: Option<String>,
}

/// A step, as the command line's JSON tells it.
#[derive(Deserialize)]
struct ToldStep {
    transition: String,
    #[serde(default)]
    binding: Map<String, Value>,
    time: Option<f64>,
}

pub fn answer(name: &str, request: Value, explorer: &mut Explorer, budget: &Budget) -> Result<Value> {
    let Request { properties, state, lacks, steps, skip, seed, trace, file } =
        serde_json::from_value(request)?;
    if state >= explorer.state_count() {
        return Err(Kind::Gone.because("the server no longer has this state"));
    }
    let (model, steps) = (explorer.model().clone(), steps.min(MAX_STEPS));
    let teller = Teller { names: model.directory(), is_typed: model.as_net().is_none() };
    Ok(match name {
        "lint" => lint(&model, properties),
        "position" => teller.position(state, &explorer.position(state, budget)?, lacks),
        "play" => teller.played(&explorer.play(state, steps, seed, budget)?),
        "play-timed" if skip >= MAX_TIMED_STEPS => {
            let message =
                format!("a timed run is played for {MAX_TIMED_STEPS} steps; `netfold simulate` goes on");
            return Err(Kind::Limit.because(message));
        }
        "play-timed" => teller.played(&explorer.play_timed(skip..skip + steps, seed, budget)?),
        _ => teller.played(&explorer.replay(&read_run(&model, &teller.names, file, &trace)?, budget)?),
    })
}

fn lint(model: &Model, text: String) -> Value {
    let (properties, errors) = model.read_properties(&Source::new(PROPERTIES, text));
    let properties = properties
        .iter()
        .map(|one| without_nulls(json!({ "name": one.property.name, "formula": one.meaning })));
    json!({ "properties": properties.collect::<Value>(), "diagnostics": diagnostics(PROPERTIES, &errors) })
}

/// A run from its trace file, or else from its steps.
fn read_run(model: &Model, names: &Directory<'_>, file: Option<String>, steps: &[ToldStep]) -> Result<Trace> {
    let line = |ToldStep { transition, binding, time }: &ToldStep| {
        // The name of a transition of an expansion is that of the typed one, with its binding.
        let name =
            if names.has_transition(transition) { json!(transition).to_string() } else { transition.clone() };
        let pairs =
            binding.iter().map(|(name, value)| format!("{name} = {}", value.as_str().unwrap_or_default()));
        let binding = pairs.reduce(|all, pair| format!("{all}, {pair}")).map(|pairs| format!("({pairs})"));
        let time = time.map(|time| format!(" @ {time}"));
        format!("{name}{}{}\n", binding.unwrap_or_default(), time.unwrap_or_default())
    };
    let text = file.unwrap_or_else(|| format!("[run]\n{}", steps.iter().map(line).collect::<String>()));
    Ok(model.read_traces(&Source::new("<run>", text))?.swap_remove(0).trace)
}

/// Puts the game in the model's own names.
struct Teller<'a> {
    names: Directory<'a>,
    is_typed: bool,
}

fn binding_text(binding: &[(String, String)]) -> Option<String> {
    binding
        .iter()
        .map(|(name, value)| format!("{name} = {value}"))
        .reduce(|all, pair| format!("{all}, {pair}"))
}

impl Teller<'_> {
    fn holdings(&self, holdings: &[Holding]) -> Value {
        let one = |Holding { place, count, text }: &Holding| {
            let text = (self.is_typed && *count > 0).then_some(text);
            (self.names.show_place(*place), without_nulls(json!({ "count": count, "text": text })))
        };
        holdings.iter().map(one).collect()
    }

    fn position(&self, state: usize, position: &Position, with_lacks: bool) -> Value {
        let moves = position.moves.iter().map(|made| {
            without_nulls(json!({
                "transition": self.names.show_transition(made.transition),
                "binding": binding_text(&made.binding),
                "state": made.target.as_ref().ok(),
                "error": made.target.as_ref().err(),
            }))
        });
        let mut told = json!({
            "state": state,
            "omitted": position.omitted,
            "dead": position.is_dead,
            "rejected": position.is_rejected,
        });
        (told["marking"], told["moves"]) = (self.holdings(&position.marking), moves.collect());
        if with_lacks {
            let all = position.lacks.iter().map(|(transition, lacks)| {
                let lacks = lacks.iter().map(|&lack| self.lack(lack, &position.marking));
                (self.names.show_transition(*transition), lacks.collect::<Value>())
            });
            told["lacks"] = all.collect();
        }
        told
    }

    fn lack(&self, lack: Lack, marking: &[Holding]) -> Value {
        let on = |kind, place: PlaceId, needs| {
            let has =
                marking.binary_search_by_key(&place, |held| held.place).map_or(0, |at| marking[at].count);
            json!({ "kind": kind, "place": self.names.show_place(place), "has": has, "needs": needs })
        };
        match lack {
            Lack::Tokens(place, weight) => on("tokens", place, weight),
            Lack::Read(place, weight) => on("read", place, weight),
            Lack::Inhibitor(place, weight) => on("inhibitor", place, weight),
            Lack::Capacity(place, capacity) => on("capacity", place, capacity),
            Lack::Priority(higher) => {
                json!({ "kind": "priority", "transition": self.names.show_transition(higher) })
            }
            Lack::Time => json!({ "kind": "time" }),
            Lack::Binding => json!({ "kind": "binding" }),
        }
    }

    fn played(&self, played: &Played) -> Value {
        let steps = played.steps.iter().map(|step| {
            let mut told = without_nulls(json!({
                "transition": self.names.show_transition(step.transition),
                "binding": binding_text(&step.binding),
                "time": step.time,
                "state": step.state,
            }));
            told["changes"] = self.holdings(&step.changes);
            told
        });
        let mut told = without_nulls(json!({ "dead": played.is_dead, "error": played.error }));
        told["steps"] = steps.collect();
        told
    }
}
