//! The report for a terminal: the summary, then the evidence, then the tables and lists.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use anstyle::Style;
use netfold::analyze::{
    AnalysisReport, Analyzer, Item, Level, Listing, Names, Side, Vector, Verdict, marking_text,
};
use netfold::{Extent, Limit};

use super::Output;
use crate::terminal::{BAD, FAINT, GOOD, STRONG, UNSURE, counted, grouped, listed, plain};
use crate::traces;

/// The default report shows this many names in a line, and this many flows.
const BRIEF: usize = 16;

pub struct Text<'a> {
    names: &'a Names<'a>,
    /// The names of the places and of the transitions, safe to print.
    labels: [Vec<Cow<'a, str>>; 2],
    most: usize,
    output: Output,
    items: u64,
}

fn title(name: &str) -> String {
    match name.split_once(':') {
        Some((question, marking)) => format!("{question}: {}", plain(marking)),
        None => match name.trim_start_matches("wf_") {
            "b_fair" => "bounded-fair",
            "has_home_state" => "home states",
            "workflow" => "workflow net",
            "proper" => "completes properly",
            "no_dead" => "no dead transitions",
            other => other,
        }
        .replace('_', " "),
    }
}

fn heading(listing: Listing) -> &'static str {
    match listing {
        Listing::CoverSet => "Cover set",
        Listing::Starvation => "Starvation: what can fire any number of times while each transition does not",
        Listing::Distances => "Finite synchronic distances",
        Listing::Matrix => "Incidence matrix, by places",
        Listing::Semiflows(Side::Places) => "Minimal P-semiflows",
        Listing::Semiflows(Side::Transitions) => "Minimal T-semiflows",
        Listing::Siphons => "Minimal siphons",
        Listing::Traps => "Minimal traps",
    }
}

impl<'a> Text<'a> {
    pub fn new(names: &'a Names<'a>, is_brief: bool) -> Self {
        let labels = [Side::Places, Side::Transitions].map(|side| names.all(side).map(plain).collect());
        Self {
            names,
            labels,
            most: if is_brief { BRIEF } else { usize::MAX },
            output: Output::new(),
            items: 0,
        }
    }

    fn line(&mut self, text: impl Display) {
        _ = writeln!(self.output.text, "{text}");
    }

    fn section(&mut self, title: impl Display) {
        self.line(format_args!("\n{STRONG}{title}{STRONG:#}"));
    }

    fn row(&mut self, title: &str, (style, word): (Style, &str), reason: &str) {
        let text = format!("  {title:<24} {style}{word:<7}{style:#} {FAINT}{}{FAINT:#}", plain(reason));
        self.line(text);
    }

    fn cut_short(&mut self, limit: &Limit) {
        self.line(format_args!("  {UNSURE}unknown{UNSURE:#}: {}", plain(&limit.to_string())));
    }

    /// Appends a weighted sum.
    fn sum(&mut self, side: Side, vector: &Vector) {
        let (text, entries) = (&mut self.output.text, vector.entries());
        for (at, (node, weight)) in entries.iter().take(self.most).enumerate() {
            text.push_str(match (at, weight.is_negative()) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            });
            if !matches!(weight.to_i64(), Some(1 | -1)) {
                _ = write!(text, "{}*", weight.abs());
            }
            text.push_str(&self.labels[side as usize][*node as usize]);
        }
        match entries.len() {
            0 => text.push('0'),
            count if count > self.most => _ = write!(text, " + … ({} terms)", grouped(count)),
            _ => {}
        }
    }

    fn flow(&mut self, side: Side, flow: &Vector) {
        self.output.text.push_str("  ");
        self.sum(side, flow);
        if side == Side::Places {
            _ = write!(self.output.text, " = {}", self.names.initial_value(flow));
        }
        self.output.text.push('\n');
    }

    fn summary(&mut self, report: &AnalysisReport) {
        let groups = [
            ("Behaviour", &report.behaviour),
            ("Workflow", &report.workflow),
            ("Structure", &report.structure),
        ];
        for (name, verdicts) in groups {
            let classes = report.classes.as_ref().filter(|_| name == "Structure");
            if !verdicts.is_empty() || classes.is_some() {
                self.section(name);
            }
            for Verdict { name, finding, applies, .. } in verdicts {
                let word = match finding.verdict {
                    _ if !applies => (FAINT, "n/a"),
                    Err(_) => (UNSURE, "unknown"),
                    Ok(is) => {
                        (if is != (name == "deadlock") { GOOD } else { BAD }, if is { "yes" } else { "no" })
                    }
                };
                let count = report.home_states.filter(|&count| count > 0 && name == "has_home_state");
                let count = count.map(|count| format!("{} in all: ", grouped(count))).unwrap_or_default();
                self.row(&title(name), word, &(count + &finding.reason));
            }
            match classes {
                Some(Ok(classes)) => {
                    let names = listed(classes.iter().map(|class| title(class.name())), usize::MAX);
                    self.line(format_args!(
                        "  {:<24} {}",
                        "classes",
                        if classes.is_empty() { "none" } else { &names }
                    ));
                }
                Some(Err(why)) => self.row("classes", (FAINT, "n/a"), why),
                None => {}
            }
        }
    }

    /// The runs and vectors behind the summary. A run that shows several answers is printed once.
    fn evidence(&mut self, report: &AnalysisReport) {
        let verdicts: Vec<_> = report.behaviour.iter().chain(&report.workflow).collect();
        let is_same = |a: &Verdict, b: &Verdict| {
            let steps = |verdict: &Verdict| {
                verdict.finding.traces.iter().map(|run| run.steps.clone()).collect::<Vec<_>>()
            };
            steps(a) == steps(b) && a.restarted.is_some() == b.restarted.is_some()
        };
        for (at, verdict) in verdicts.iter().enumerate() {
            if verdict.finding.traces.iter().all(|run| run.steps.is_empty())
                || verdicts[..at].iter().any(|earlier| is_same(earlier, verdict))
            {
                continue;
            }
            let sharing =
                verdicts.iter().filter(|other| is_same(other, verdict)).map(|other| title(&other.name));
            let start = if verdict.restarted.is_some() { ", from one token on the source" } else { "" };
            self.section(format_args!("Run for {}{start}", sharing.collect::<Vec<_>>().join(", ")));
            for (nth, trace) in verdict.finding.traces.iter().enumerate() {
                let model = verdict.restarted.as_ref().unwrap_or(self.names.model);
                let most = self.most.max(traces::BRIEF_STEPS);
                self.line(format_args!(
                    "{}{}",
                    if nth > 0 { "  and the other:\n" } else { "" },
                    traces::brief_with_hint(model, trace, "  ", most, "--only and --json show them all")
                ));
            }
        }
        let witnesses =
            report.structure.iter().filter_map(|verdict| Some((&verdict.name, verdict.witness.as_ref()?)));
        for (at, (name, witness)) in witnesses.enumerate() {
            if at == 0 {
                self.section("Structural witnesses");
            }
            _ = write!(self.output.text, "  {:<24} ", title(name));
            self.sum(witness.side, &witness.weights);
            if !witness.image.entries().is_empty() {
                let verb = if witness.side == Side::Places { "changes by" } else { "adds" };
                _ = write!(self.output.text, "\n  {:<24} {FAINT}{verb}{FAINT:#} ", "");
                self.sum(witness.side.other(), &witness.image);
            }
            self.output.text.push('\n');
        }
    }

    /// The nodes of one side, grouped by a value, the largest first.
    fn table<K: Ord>(&mut self, side: Side, values: impl Iterator<Item = K>, show: fn(&K) -> String) {
        let mut groups: BTreeMap<K, Vec<&str>> = BTreeMap::new();
        values
            .zip(self.names.all(side))
            .for_each(|(value, name)| groups.entry(value).or_default().push(name));
        for (value, names) in groups.into_iter().rev() {
            self.line(format_args!("  {:<24} {}", show(&value), listed(names.iter(), self.most)));
        }
    }
}

fn level_text(&(at_least, at_most): &(u8, u8)) -> String {
    const MEANINGS: [&str; 5] = ["dead", "can fire", "any number of times", "infinitely often", "live"];
    if at_least == at_most {
        format!("L{at_least} {}", MEANINGS[usize::from(at_least)])
    } else {
        format!("L{at_least} to L{at_most}")
    }
}

impl Text<'_> {
    /// Prints the report and then the lists, and says whether no limit cut a list short.
    pub fn print(&mut self, analyzer: &Analyzer<'_>, report: &AnalysisReport) -> bool {
        self.report(report);
        let mut is_complete = true;
        for listing in analyzer.listings() {
            if let Some(why) = analyzer.objection(listing) {
                self.omit(listing, why);
                continue;
            }
            self.open(listing);
            self.output.items = 0;
            self.output.flush();
            let ending = analyzer.list(listing, &mut |item| {
                self.item(item);
                self.output.flush_if_due()
            });
            self.close(&ending);
            is_complete &= ending.is_ok();
        }
        self.output.flush();
        is_complete
    }

    fn report(&mut self, report: &AnalysisReport) {
        let model = self.names.model;
        let mut sizes =
            vec![counted(model.place_count(), "place"), counted(model.transition_count(), "transition")];
        if let Some(size) = report.size {
            sizes.extend([
                counted(size.states, "marking"),
                counted(size.edges, "edge"),
                counted(size.dead_states, "dead marking"),
            ]);
        }
        let name = if model.name().is_empty() { "The net" } else { model.name() };
        self.line(format_args!("{STRONG}{}{STRONG:#}: {}", plain(name), sizes.join(", ")));
        self.summary(report);
        self.evidence(report);
        if let Some(bounds) = &report.bounds {
            self.section("Bounds");
            match bounds {
                Ok(bounds) => self.table(Side::Places, bounds.iter(), |bound| bound.to_string()),
                Err(limit) => self.cut_short(limit),
            }
        }
        if let Some(levels) = &report.levels {
            self.section("Liveness levels");
            self.table(
                Side::Transitions,
                levels.iter().map(|&Level { at_least, at_most }| (at_least, at_most)),
                level_text,
            );
        }
        if let Some(sizes) = &report.cover_sizes {
            self.section("Coverability graphs");
            for (name, (nodes, edges)) in ["plain", "extended"].into_iter().zip(sizes.iter().flatten()) {
                self.line(format_args!(
                    "  {name:<24} {}, {}",
                    counted(nodes, "node"),
                    counted(edges, "edge")
                ));
            }
            sizes.as_ref().err().into_iter().for_each(|limit| self.cut_short(limit));
        }
        for (side, flows) in &report.flows {
            let letter = if *side == Side::Places { "P" } else { "T" };
            match flows {
                Ok(flows) => {
                    self.section(format_args!("{letter}-flows: a basis of {}", grouped(flows.len())));
                    for flow in flows.iter().take(self.most) {
                        self.flow(*side, flow);
                        self.output.flush_if_full();
                    }
                    if flows.len() > self.most {
                        self.line(format_args!("  {FAINT}… `--only flows` lists them all{FAINT:#}"));
                    }
                }
                Err(limit) => {
                    self.section(format_args!("{letter}-flows"));
                    self.cut_short(limit);
                }
            }
        }
        if report.flows.len() == 1 {
            self.section("T-flows");
            self.line(format_args!("  {FAINT}n/a: they are not defined for a net with reset arcs{FAINT:#}"));
        }
    }

    fn omit(&mut self, listing: Listing, why: &str) {
        self.open(listing);
        self.line(format_args!("  {FAINT}n/a: {why}{FAINT:#}"));
    }

    fn open(&mut self, listing: Listing) {
        self.section(heading(listing));
        self.items = 0;
    }

    fn item(&mut self, item: Item<'_>) {
        let (names, all) = (self.names, usize::MAX);
        let transition = |id: &netfold::TransitionId| names.of(Side::Transitions, id.0);
        match item {
            Item::Marking(counts) => {
                self.line(format_args!("  {}", plain(&marking_text(&counts, &names.directory))))
            }
            Item::Starvation(_, others) if others.is_empty() => return,
            Item::Starvation(starved, others) => {
                self.line(format_args!(
                    "  {:<24} {}",
                    plain(transition(&starved)),
                    listed(others.iter().map(transition), all)
                ));
            }
            Item::Distances(first, mut row) => {
                row.retain(|entry| entry.1 != Extent::Infinite);
                if row.is_empty() {
                    return;
                }
                let entries =
                    row.iter().map(|(second, distance)| format!("{}: {distance}", transition(second)));
                self.line(format_args!("  {:<24} {}", plain(transition(&first)), listed(entries, all)));
            }
            Item::Row(place, row) => {
                _ = write!(self.output.text, "  {:<24} ", self.labels[Side::Places as usize][place.index()]);
                self.sum(Side::Transitions, &row);
                self.output.text.push('\n');
            }
            Item::Semiflow(side, semiflow) => self.flow(side, semiflow),
            Item::Places(places) => {
                self.line(format_args!(
                    "  {}",
                    listed(places.iter().map(|place| names.of(Side::Places, place.0)), all)
                ));
            }
        }
        self.items += 1;
    }

    fn close(&mut self, ending: &Result<(), Limit>) {
        match ending {
            Ok(()) if self.items == 0 => self.line("  none"),
            Ok(()) => {}
            Err(limit) => {
                self.line(format_args!("  {UNSURE}incomplete{UNSURE:#}: {}", plain(&limit.to_string())))
            }
        }
    }
}
