//! The properties that a file holds beside its net.

use netfold_languages::property::Stated;
use netfold_model::{Budget, InputError};

use crate::{CheckOptions, Error, Model, Report, check};

impl Model {
    /// The properties that were saved with the net, or every one of them that is wrong.
    pub fn saved_properties(&self) -> Result<Vec<Stated>, Error> {
        let (properties, errors) =
            self.saved.as_ref().map(|text| self.read_properties(text)).unwrap_or_default();
        if errors.is_empty() { Ok(properties) } else { Err(InputError(errors).into()) }
    }
}

/// What a plain `netfold check` decides: the standard properties, and then the saved ones.
pub fn check_all(model: &Model, options: &CheckOptions, budget: &Budget) -> Result<Report, Error> {
    let saved = model.saved_properties()?;
    if saved.is_empty() {
        return check(model, &[], options, budget);
    }
    if options.storage.checkpoint.is_some() {
        // A checkpoint belongs to one list of questions.
        return check(model, &[model.standard_properties(), saved].concat(), options, budget);
    }
    // The standard properties give up on an unbounded net and the saved ones do not, so they are asked apart.
    let half = budget.remaining().map(|time| budget.child().with_timeout(time / 2));
    let mut report = check(model, &[], options, half.as_ref().unwrap_or(budget))?;
    report.results.extend(check(model, &saved, options, budget)?.results);
    Ok(report)
}
