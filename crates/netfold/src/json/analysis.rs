//! The report as one JSON object, written key by key so that long lists need not be held.

use std::fmt::{Display, Write};
use std::ops::ControlFlow;

use serde_json::{Map, Value, json};

use super::{number, trace};
use crate::TransitionId;
use crate::analyze::{AnalysisReport, Analyzer, Count, Item, Listing, Names, Side, Vector, Verdict};

/// Gives `write` what `analyze` prints, piece by piece: the analyzer's report, and then its lists as they are found.
/// A list ends where `write` breaks. Says whether no limit cut a list short.
pub fn analysis(analyzer: &Analyzer<'_>, report: &AnalysisReport, write: Sink<'_>) -> bool {
    let names = &analyzer.names();
    let mut json = Json { names, text: String::new(), write, separators: ["{", ""], evidence: Map::new() };
    json.report(report);
    let mut is_complete = true;
    for listing in analyzer.listings() {
        let (key, [open, close]) = syntax(listing);
        if let Some(why) = analyzer.objection(listing) {
            json.null(key, false, why);
            continue;
        }
        json.key(key, open);
        _ = json.flush();
        let ending = analyzer.list(listing, &mut |item| {
            json.item(item);
            json.flush()
        });
        json.text.push(close);
        if let Err(limit) = ending {
            is_complete = false;
            json.evidence.insert(key.to_owned(), json!({ "complete": false, "reason": limit.to_string() }));
        }
    }
    json.finish();
    is_complete
}

type Sink<'a> = &'a mut dyn FnMut(&str) -> ControlFlow<()>;

struct Json<'a> {
    names: &'a Names<'a>,
    /// What `write` has not been given yet.
    text: String,
    write: Sink<'a>,
    /// What goes before the next key, and before the next item of a list.
    separators: [&'static str; 2],
    /// For each key, why it has its value.
    evidence: Map<String, Value>,
}

/// The key of a list, and its brackets.
fn syntax(listing: Listing) -> (&'static str, [char; 2]) {
    let (array, object) = (['[', ']'], ['{', '}']);
    match listing {
        Listing::CoverSet => ("cover_set", array),
        Listing::Starvation => ("starved_by", object),
        Listing::Distances => ("distances", object),
        Listing::Matrix => ("incidence", object),
        Listing::Semiflows(Side::Places) => ("p_semiflows", array),
        Listing::Semiflows(Side::Transitions) => ("t_semiflows", array),
        Listing::Siphons => ("siphons", array),
        Listing::Traps => ("traps", array),
    }
}

impl Json<'_> {
    fn flush(&mut self) -> ControlFlow<()> {
        let flow = (self.write)(&self.text);
        self.text.clear();
        flow
    }

    fn key(&mut self, key: &str, value: impl Display) {
        let separator = std::mem::replace(&mut self.separators[0], ",");
        _ = write!(self.text, "{separator}\n  {}: {value}", json!(key));
        self.separators[1] = "";
    }

    fn element(&mut self, value: impl Display) {
        let separator = std::mem::replace(&mut self.separators[1], ",");
        _ = write!(self.text, "{separator}\n    {value}");
    }

    /// A key that has no value, for a reason.
    fn null(&mut self, key: &str, applies: bool, reason: impl Display) {
        self.key(key, Value::Null);
        let mut evidence = json!({ "reason": reason.to_string() });
        if !applies {
            evidence["applies"] = false.into();
        }
        self.evidence.insert(key.to_owned(), evidence);
    }

    fn vector(&self, side: Side, vector: &Vector) -> Value {
        vector.entries().iter().map(|(node, weight)| (self.names.of(side, *node), number(weight))).collect()
    }

    fn verdict(&mut self, Verdict { name, finding, applies, witness, restarted }: &Verdict) {
        let Ok(answer) = finding.verdict else { return self.null(name, *applies, &finding.reason) };
        self.key(name, answer);
        let (mut evidence, model) =
            (json!({ "reason": finding.reason }), restarted.as_ref().unwrap_or(self.names.model));
        if !finding.traces.is_empty() {
            evidence["runs"] = finding.traces.iter().map(|run| trace(model, run)).collect();
        }
        if let Some(witness) = witness {
            let key = if witness.side == Side::Places { "places" } else { "transitions" };
            evidence[key] = self.vector(witness.side, &witness.weights);
            evidence["effect"] = self.vector(witness.side.other(), &witness.image);
        }
        self.evidence.insert(name.clone(), evidence);
    }

    fn report(&mut self, report: &AnalysisReport) {
        let names = self.names;
        self.key("places", names.model.place_count());
        self.key("transitions", names.model.transition_count());
        if let Some(size) = report.size {
            for (key, count) in
                [("states", size.states), ("edges", size.edges), ("dead_states", size.dead_states)]
            {
                self.key(key, json!(count.to_string()));
            }
        }
        report
            .behaviour
            .iter()
            .chain(&report.workflow)
            .chain(&report.structure)
            .for_each(|verdict| self.verdict(verdict));
        report.home_states.into_iter().for_each(|count| self.key("home_states", json!(count.to_string())));
        match &report.bounds {
            Some(Ok(bounds)) => {
                self.key("max_bound", bounds.iter().max().map_or(0.into(), number));
                self.key("bounds", names.all(Side::Places).zip(bounds.iter().map(number)).collect::<Value>());
            }
            Some(Err(limit)) => {
                ["max_bound", "bounds"].into_iter().for_each(|key| self.null(key, true, limit))
            }
            None => {}
        }
        if let Some(levels) = &report.levels {
            let ranges = levels.iter().map(|level| [level.at_least, level.at_most]);
            self.key("levels", names.all(Side::Transitions).zip(ranges).collect::<Value>());
        }
        match &report.classes {
            Some(Ok(classes)) => {
                self.key("classes", classes.iter().map(|class| class.name()).collect::<Value>())
            }
            Some(Err(why)) => self.null("classes", false, why),
            None => {}
        }
        if let Some(sizes) = &report.cover_sizes {
            for (at, key) in ["cover_nodes", "cover_edges", "ecg_nodes", "ecg_edges"].into_iter().enumerate()
            {
                match sizes {
                    Ok([plain, extended]) => self.key(key, [plain.0, plain.1, extended.0, extended.1][at]),
                    Err(limit) => self.null(key, true, limit),
                }
            }
        }
        for (side, flows) in &report.flows {
            let key = if *side == Side::Places { "p_flows" } else { "t_flows" };
            match flows {
                Ok(flows) => {
                    self.key(key, '[');
                    for flow in flows {
                        self.element(self.vector(*side, flow));
                        _ = self.flush();
                    }
                    self.text.push(']');
                }
                Err(limit) => self.null(key, true, limit),
            }
        }
        if report.flows.len() == 1 {
            self.null("t_flows", false, "they are not defined for a net with reset arcs");
        }
    }

    fn item(&mut self, item: Item<'_>) {
        let names = self.names;
        let transition = |id: &TransitionId| names.of(Side::Transitions, id.0);
        let count = |count| if let Count::Finite(tokens) = count { number(tokens) } else { "inf".into() };
        let (key, value): (_, Value) = match item {
            Item::Marking(counts) => {
                let marked = names.all(Side::Places).zip(counts).filter(|entry| entry.1 != Count::Finite(0));
                (None, marked.map(|(place, tokens)| (place, count(tokens))).collect())
            }
            Item::Starvation(starved, others) => {
                (Some(transition(&starved)), others.iter().map(transition).collect())
            }
            Item::Distances(first, row) => (
                Some(transition(&first)),
                row.iter().map(|(second, distance)| (transition(second), number(distance))).collect(),
            ),
            Item::Row(place, row) => {
                (Some(names.of(Side::Places, place.0)), self.vector(Side::Transitions, &row))
            }
            Item::Semiflow(side, semiflow) => (None, self.vector(side, semiflow)),
            Item::Places(places) => {
                (None, places.iter().map(|place| names.of(Side::Places, place.0)).collect())
            }
        };
        match key {
            Some(key) => self.element(format_args!("{}: {value}", json!(key))),
            None => self.element(value),
        }
    }

    fn finish(&mut self) {
        self.key("evidence", '{');
        for (key, evidence) in std::mem::take(&mut self.evidence) {
            self.element(format_args!("{}: {evidence}", json!(key)));
        }
        self.text.push_str("}\n}\n");
        _ = self.flush();
    }
}
