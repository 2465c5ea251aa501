//! The structural part of a report, and what the extensions of plain nets leave of it.
//!
//! Inhibitor arcs, capacities, priorities and time only forbid firings. So weights on places, which limit what can
//! happen, keep their meaning, and weights on transitions, which promise a run, lose it. A reset arc has no entry
//! in the incidence matrix at all.

use netfold_model::{Budget, Directory, Limit, PlaceId};
use netfold_structure::{Class, Effort, FreeChoice, Incidence, Side, Structural, StructuralSolver};

use super::{Analysis, AnalysisReport, Analyzer, Finding, Vector, Verdict};

pub(super) const RESETS: &str = "it is not defined for a net with reset arcs";

/// What the witness shows, for no and for yes.
fn meanings(property: Structural) -> [&'static str; 2] {
    match property {
        Structural::Bounded => {
            ["these firings add tokens and lose none", "no firing raises this sum over all places"]
        }
        Structural::Conservative => [
            "these firings, some perhaps backwards, add tokens and lose none",
            "no firing changes this sum over all places",
        ],
        Structural::PartiallyConservative => {
            ["these firings, some perhaps backwards, add tokens to every place", "no firing changes this sum"]
        }
        Structural::Repetitive => {
            ["no firing raises this sum, and some lower it", "these firings of all transitions lose no token"]
        }
        Structural::PartiallyRepetitive => ["every firing lowers this sum", "these firings lose no token"],
        Structural::Consistent => [
            "no firing lowers this sum, and some raise it",
            "these firings of all transitions change nothing",
        ],
        Structural::PartiallyConsistent => ["every firing raises this sum", "these firings change nothing"],
    }
}

/// A few names in backticks.
pub(super) fn some_names<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const MOST: usize = 12;
    let more = names.len().checked_sub(MOST).filter(|&more| more > 0).map(|more| format!(" and {more} more"));
    names.take(MOST).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
        + &more.unwrap_or_default()
}

/// Flows over places leave out those that are reset. Flows over transitions cannot.
fn flow_bases(incidence: &Incidence, budget: &Budget) -> Vec<(Side, Result<Vec<Vector>, Limit>)> {
    const ARCS_WORTH_A_THREAD: usize = 2000;
    let basis = |side| (side, incidence.flows(side, &mut Effort::within(budget)));
    if !incidence.reset_places().is_empty() {
        return vec![basis(Side::Places)];
    }
    std::thread::scope(|scope| {
        let is_shared =
            incidence.rows(Side::Transitions).size() > ARCS_WORTH_A_THREAD && budget.threads() > 1;
        let other =
            is_shared.then(|| std::thread::Builder::new().spawn_scoped(scope, || basis(Side::Places)).ok());
        let transitions = basis(Side::Transitions);
        let places = other.flatten().and_then(|thread| thread.join().ok());
        vec![places.unwrap_or_else(|| basis(Side::Places)), transitions]
    })
}

impl Analyzer<'_> {
    pub(super) fn report_structure(&self, report: &mut AnalysisReport, budget: &Budget) {
        if self.wants(Analysis::Flows) {
            report.flows = flow_bases(self.incidence(), budget);
        }
        report.classes = self.wants(Analysis::Classes).then(|| self.classes());
        if self.wants(Analysis::Structure) {
            let mut solver = StructuralSolver::new(self.incidence());
            // The later properties are the easier ones more often than not, so a hard one must leave them time.
            for property in Structural::ALL {
                let share =
                    budget.remaining().map_or(budget.clone(), |left| budget.clone().with_timeout(left / 2));
                report.structure.push(self.structural(&mut solver, property, &share));
            }
        }
        if self.wants(Analysis::FreeChoice) {
            report.structure.extend(self.free_choice(budget));
        }
    }

    /// An extension that can forbid firings which the incidence matrix allows.
    fn restriction(&self) -> Option<&'static str> {
        let features = self.net.features();
        let restrictions = [
            (features.resets, "reset arcs"),
            (features.inhibitors, "inhibitor arcs"),
            (features.capacities, "capacities"),
            (features.priorities, "priorities"),
            (self.net.time_restricts_runs(), "time constraints"),
        ];
        restrictions.into_iter().find_map(|(is_there, name)| is_there.then_some(name))
    }

    fn classes(&self) -> Result<Vec<Class>, String> {
        match self.restriction() {
            Some(extension) => Err(format!("classes are not defined for a net with {extension}")),
            None => Ok(self.topology().classes()),
        }
    }

    fn structural(&self, solver: &mut StructuralSolver, property: Structural, budget: &Budget) -> Verdict {
        let name = property.name();
        if !self.incidence().reset_places().is_empty() {
            return Verdict::inapplicable(name, RESETS);
        }
        match (solver.decide(property, &mut Effort::within(budget)), self.restriction()) {
            (Ok(witness), Some(extension)) if witness.side == Side::Transitions => {
                let answer = if witness.holds { "yes" } else { "no" };
                Verdict::inapplicable(
                    name,
                    format!("the incidence matrix says {answer}, but {extension} may forbid its firings"),
                )
            }
            (Ok(witness), _) => {
                let finding = Finding::new(witness.holds, meanings(property)[usize::from(witness.holds)]);
                Verdict { witness: Some(witness), ..Verdict::new(name, finding) }
            }
            (Err(limit), _) => Verdict::new(name, limit.into()),
        }
    }

    fn free_choice(&self, budget: &Budget) -> [Verdict; 2] {
        let names @ [live, safe] = ["free_choice_live", "free_choice_safe"];
        if !self.classes().is_ok_and(|classes| classes.contains(&Class::ExtendedFreeChoice)) {
            return names.map(|name| Verdict::inapplicable(name, "the net is not extended free choice"));
        }
        let directory = Directory::new(self.net);
        let show = |&place: &PlaceId| directory.show_place(place);
        let is_live = Verdict::new(live, Finding::new(true, "every siphon contains a marked trap"));
        match FreeChoice::of(self.net, self.topology(), self.incidence(), &mut Effort::within(budget)) {
            Err(limit) => names.map(|name| Verdict::new(name, limit.clone().into())),
            Ok(FreeChoice::NotLive(siphon)) => {
                let reason =
                    format!("the siphon {} contains no marked trap", some_names(siphon.iter().map(show)));
                [
                    Verdict::new(live, Finding::new(false, reason)),
                    Verdict::inapplicable(safe, "the net is not live"),
                ]
            }
            Ok(FreeChoice::LiveUnsafe(place)) => {
                let reason = format!("`{}` is in no state machine component with one token", show(&place));
                [is_live, Verdict::new(safe, Finding::new(false, reason))]
            }
            Ok(FreeChoice::LiveSafe(_)) => {
                [is_live, Verdict::new(safe, Finding::new(true, "semiflows with one token cover the places"))]
            }
        }
    }
}
