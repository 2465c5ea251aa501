//! The options that steer the searches of `check`.

use netfold::{CheckOptions, Error, Model, Strength};

use crate::arguments::Context;

#[derive(clap::Args)]
pub struct Searching {
    /// In LTL, assume that these transitions do not stay enabled for ever unless one fires: 't,u' is one set, '*' a set for each transition
    #[arg(long, value_name = "TRANSITIONS", help_heading = "Searching")]
    weakly_fair: Vec<String>,
    /// In LTL, assume that these transitions are not enabled again and again unless one fires
    #[arg(long, value_name = "TRANSITIONS", help_heading = "Searching")]
    strongly_fair: Vec<String>,
    /// Fire every enabled transition, where a stubborn set would do
    #[arg(long, help_heading = "Searching")]
    no_stubborn_sets: bool,
}

impl Searching {
    pub fn options(&self, model: &Model, context: &Context) -> Result<CheckOptions, Error> {
        let mut options = CheckOptions { no_stubborn_sets: self.no_stubborn_sets, ..context.check_options() };
        for (strength, sets) in [(Strength::Weak, &self.weakly_fair), (Strength::Strong, &self.strongly_fair)]
        {
            for names in sets {
                options.fairness.extend(model.fair_sets(strength, names)?);
            }
        }
        Ok(options)
    }
}
