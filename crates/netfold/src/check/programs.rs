//! Questions about a concurrent program.

use netfold_languages::property::Stated;
use netfold_model::{Answer, Budget, Outcome, Query};

use super::{CheckOptions, Checked, Engine, Report, check_streaming, evidence};
use crate::programs::Concurrent;
use crate::{Error, Model};

/// The standard questions go to one search of the condensed net, and all others to the engines for nets.
pub fn check(
    model: &Model,
    program: &Concurrent,
    properties: &[Stated],
    options: &CheckOptions,
    budget: &Budget,
    on_answer: &(dyn Fn(&Stated, &Answer) + Sync),
) -> Result<Report, Error> {
    let is_standard = properties.is_empty();
    let properties = if is_standard { &program.standard_properties() } else { properties };
    let mut report = Report::default();
    if is_standard && options.engine == Engine::Auto {
        for (stated, mut answer) in properties.iter().cloned().zip(program.standard_answers(budget)) {
            if let Err(flaw) = evidence::confirm(&program.lowered().net, &stated.property.query, &mut answer)
            {
                answer = Answer::new(answer.engine, Outcome::Unknown(crate::programs::flawed(flaw)));
            }
            report.results.push(Checked { stated, answer });
        }
    } else {
        let net = Model { concurrent: None, ..model.clone() };
        report = check_streaming(&net, properties, options, budget, &|_, _| ())?;
        // A run to a marking is real whatever the room in the buffers. Nothing else is.
        let needs_all_runs = |Checked { stated, answer }: &Checked| {
            let is_shown = matches!(
                (&stated.property.query, &answer.outcome),
                (Query::Reachable(_), Outcome::Verdict(true))
                    | (Query::Invariant(_), Outcome::Verdict(false))
            );
            answer.is_decided() && !is_shown
        };
        if report.results.iter().any(needs_all_runs)
            && let Some(limit) = program.capacity_limit(budget)
        {
            for checked in report.results.iter_mut().filter(|checked| needs_all_runs(checked)) {
                checked.answer = Answer::new(checked.answer.engine, Outcome::Unknown(limit.clone()));
            }
        }
    }
    report.results.extend(is_standard.then(|| program.checked_outline(budget)).flatten());
    report.results.iter().for_each(|checked| on_answer(&checked.stated, &checked.answer));
    Ok(report)
}
