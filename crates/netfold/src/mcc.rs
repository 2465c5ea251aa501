//! The examinations of the Model Checking Contest.

use std::path::Path;

use netfold_model::{Answer, Atom, Budget, Formula, Global, Outcome, Query};

use crate::properties::stated;
use crate::{
    CheckOptions, Error, LoadOptions, Model, PropertySource, Stated, StatesOptions, check_streaming, states,
};

/// One of the contest's examinations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Examination(&'static str);

impl Examination {
    /// The name of each.
    pub const NAMES: [&'static str; 13] = [
        "StateSpace",
        "ReachabilityDeadlock",
        "ReachabilityCardinality",
        "ReachabilityFireability",
        "UpperBounds",
        "OneSafe",
        "QuasiLiveness",
        "StableMarking",
        "Liveness",
        "CTLCardinality",
        "CTLFireability",
        "LTLCardinality",
        "LTLFireability",
    ];

    /// The examination of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.into_iter().find(|known| *known == name).map(Self)
    }

    /// The one question of an examination that has no formula file.
    fn query(self) -> Option<Query> {
        Some(match self.0 {
            "ReachabilityDeadlock" => Query::Reachable(Formula::Atom(Atom::Deadlock)),
            "OneSafe" => Query::Global(Global::Safe),
            "QuasiLiveness" => Query::Global(Global::QuasiLive),
            "StableMarking" => Query::Global(Global::StablePlace),
            "Liveness" => Query::Global(Global::Live),
            _ => return None,
        })
    }
}

/// Runs an examination on the instance in `folder`, and passes on each line of the contest's protocol as soon
/// as it is known. A limit that left something undecided is the error.
pub fn examine(
    folder: &Path,
    examination: Examination,
    options: &CheckOptions,
    budget: &Budget,
    on_line: &(dyn Fn(&str) + Sync),
) -> Result<(), Error> {
    let model = Model::load(folder.join("model.pnml"), &LoadOptions::default(), budget)?;
    if examination.0 == "StateSpace" {
        return count(&model, options, budget, on_line);
    }
    let properties = match examination.query() {
        Some(query) => vec![stated(examination.0, query)],
        None => model.properties(&[PropertySource::File(folder.join(format!("{}.xml", examination.0)))])?,
    };
    let announce = |stated: &Stated, answer: &Answer| {
        let result = match answer.outcome {
            Outcome::Verdict(verdict) => verdict.to_string().to_uppercase(),
            Outcome::Bound(bound) => bound.to_string().replace("inf", "+inf"),
            Outcome::Unknown(_) => return,
        };
        on_line(&format!("FORMULA {} {result} {}", stated.property.name, techniques(answer.engine)));
    };
    let options = &CheckOptions { verdicts_only: true, ..options.clone() };
    let report = check_streaming(&model, &properties, options, budget, &announce)?;
    report.results.into_iter().try_for_each(|checked| match checked.answer.outcome {
        Outcome::Unknown(limit) => Err(limit.into()),
        _ => Ok(()),
    })
}

fn count(
    model: &Model,
    options: &CheckOptions,
    budget: &Budget,
    on_line: &dyn Fn(&str),
) -> Result<(), Error> {
    let space = states(
        model,
        &StatesOptions {
            engine: options.engine,
            token_maxima: true,
            skips_dead_states: true,
            ..StatesOptions::default()
        },
        budget,
    )?;
    if let Some(limit) = space.limit {
        return Err(limit.into());
    }
    let (on_a_place, in_a_marking) = space.token_maxima.unwrap_or_default();
    for (figure, value) in [
        ("STATES", space.states.to_string()),
        ("TRANSITIONS", space.edges.to_string()),
        ("MAX_TOKEN_IN_PLACE", on_a_place.to_string()),
        ("MAX_TOKEN_PER_MARKING", in_a_marking.to_string()),
    ] {
        let value = if space.pump.is_some() { "+inf" } else { &value };
        on_line(&format!("STATE_SPACE {figure} {value} {}", techniques(space.engine)));
    }
    Ok(())
}

fn techniques(engine: &str) -> String {
    format!("TECHNIQUES {}", engine.to_uppercase())
}
