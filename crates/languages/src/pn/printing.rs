//! A typed net in the notation of the `.pn` language, with its functions and quantifiers written out.

use netfold_model::net::{Servers, Timing};
use netfold_model::typed::{
    Arith, Bag, BagOp, Compare, Discipline, Expr, Flow, InstanceSet, Kind, Op, Transition, TypedNet,
    Variable, quote_name,
};
use netfold_model::{PlaceId, Strength, TransitionId};

use super::Program;

/// Writes the expressions of one transition, or those of the net itself.
pub struct Printer<'a> {
    net: &'a TypedNet,
    variables: &'a [Variable],
}

impl<'a> Printer<'a> {
    /// A printer for expressions over these variables.
    pub fn new(net: &'a TypedNet, variables: &'a [Variable]) -> Self {
        Self { net, variables }
    }

    fn place(&self, place: PlaceId) -> String {
        quote_name(&self.net.place(place).name.id)
    }

    fn operand(&self, expr: &Expr) -> String {
        match *expr.op {
            Op::Const(_)
            | Op::Var(_)
            | Op::Local(_)
            | Op::Fail { .. }
            | Op::Make(_)
            | Op::Field(..)
            | Op::Payload(..) => self.expr(expr),
            _ => format!("({})", self.expr(expr)),
        }
    }

    fn joined(&self, parts: &[Expr], joint: &str) -> String {
        parts.iter().map(|part| self.operand(part)).collect::<Vec<_>>().join(joint)
    }

    /// A list with its index, which in an array is a value of the index type and not a position.
    fn index(&self, list: &Expr, position: &Expr) -> String {
        match (list.ty.kind(), &*position.op) {
            (Kind::Array { .. }, Op::Rank(index)) => self.expr(index),
            (Kind::Array { index, .. }, Op::Const(at))
                if let Some(value) = index.unrank(at.int() as u128) =>
            {
                index.show(&value)
            }
            _ => self.expr(position),
        }
    }

    /// A buffer with its index, unless that is zero.
    fn buffer(&self, buffer: &Expr, index: &Expr) -> String {
        let index =
            if *index == Expr::unsigned(0) { String::new() } else { format!("[{}]", self.expr(index)) };
        format!("{}{index}", self.operand(buffer))
    }

    /// An expression that gives one value.
    pub fn expr(&self, expr: &Expr) -> String {
        let operand = |part| self.operand(part);
        let component = |whole: &Expr, at: usize| quote_name(&whole.ty.components()[at].name);
        match &*expr.op {
            Op::Const(value) => expr.ty.show(value),
            Op::Var(variable) => quote_name(&self.variables[variable.index()].name),
            Op::Local(local) => format!("_{}", local.0),
            Op::Fail { fatal } => if *fatal { "fatal" } else { "undefined" }.to_owned(),
            Op::Not(a) => format!("!{}", operand(a)),
            Op::And(parts) => self.joined(parts, " && "),
            Op::Or(parts) if parts.len() == 1 => format!("atom {}", operand(&parts[0])),
            Op::Or(parts) => self.joined(parts, " || "),
            Op::Compare(Compare::Eq, tag, wanted)
                if let (Op::Tag(union), Some(at)) = (&*tag.op, wanted.as_const()) =>
            {
                format!("{} is {}", operand(union), component(union, at.int() as usize))
            }
            Op::Compare(relation, a, b) => {
                format!("{} {} {}", operand(a), relation_sign(*relation), operand(b))
            }
            Op::Related(relation, a, b) => format!("{}({}, {})", relation.name(), self.expr(a), self.expr(b)),
            Op::Arith(op, a, b) => format!("{} {} {}", operand(a), arithmetic_sign(*op), operand(b)),
            Op::Select(selector, branches) => {
                let branches: Vec<_> = branches.iter().rev().cloned().collect();
                format!("{} ? {}", operand(selector), self.joined(&branches, " : "))
            }
            Op::Successor(a) => format!("+{}", operand(a)),
            Op::Predecessor(a) => format!("|{}", operand(a)),
            Op::Rank(a) | Op::Tag(a) => self.expr(a),
            Op::Check(a) => format!("is {} {}", expr.ty, operand(a)),
            Op::Make(items) => {
                format!("{{{}}}", items.iter().map(|item| self.expr(item)).collect::<Vec<_>>().join(", "))
            }
            Op::Field(a, at) | Op::Payload(a, at) => format!("{}.{}", operand(a), component(a, *at)),
            Op::Item(list, at) if matches!(list.ty.kind(), Kind::Buffer { .. }) => {
                format!("*{}", self.buffer(list, at))
            }
            Op::Item(array, at) => format!("{}[{}]", operand(array), self.index(array, at)),
            Op::Replace(array, at, item) => {
                format!("{}.{{[{}] {}}}", operand(array), self.index(array, at), self.expr(item))
            }
            Op::Rotate(array, amount) => format!("{} << {}", operand(array), operand(amount)),
            Op::Length(buffer) => format!("/{}", operand(buffer)),
            Op::Insert(buffer, at, item) => {
                let target = match (buffer.ty.kind(), &*at.op) {
                    (Kind::Buffer { discipline: Discipline::Stack, .. }, _) => self.buffer(buffer, at),
                    (_, Op::Length(_)) => operand(buffer),
                    (_, Op::Arith(Arith::Sub, _, from_tail)) => self.buffer(buffer, from_tail),
                    _ => format!("{0}[/{0} - {1}]", operand(buffer), operand(at)),
                };
                format!("{target} + {}", operand(item))
            }
            Op::Remove(buffer, at, count) => format!("{} - {}", self.buffer(buffer, at), operand(count)),
            Op::Variant(tag, payload) => format!("{} = {}", component(expr, *tag), operand(payload)),
            Op::Cardinality(a) => format!("cardinality {}", self.group(a)),
            Op::LeastCount(a) => format!("min {}", self.group(a)),
            Op::GreatestCount(a) => format!("max {}", self.group(a)),
            Op::Subset(a, b) => format!("{} subset {}", self.group(a), self.group(b)),
            Op::SameTokens(a, b) => format!("{} equals {}", self.group(a), self.group(b)),
        }
    }

    fn group(&self, bag: &Bag) -> String {
        match &*bag.op {
            BagOp::Place(_) => self.bag(bag),
            BagOp::Token(token) => self.operand(token),
            _ => format!("({})", self.bag(bag)),
        }
    }

    /// An expression that gives a multiset.
    pub fn bag(&self, bag: &Bag) -> String {
        match &*bag.op {
            BagOp::Const(tokens) => tokens.show(&bag.ty),
            BagOp::Token(token) => self.expr(token),
            BagOp::Sum(parts) => parts.iter().map(|part| self.bag(part)).collect::<Vec<_>>().join(", "),
            BagOp::Scale(count, tokens) => format!("{}#{}", self.operand(count), self.group(tokens)),
            BagOp::Place(place) => format!("place {}", self.place(*place)),
            BagOp::Minus(a, b) => format!("{} minus {}", self.group(a), self.group(b)),
            BagOp::Intersect(a, b) => format!("{} intersect {}", self.group(a), self.group(b)),
            BagOp::ForEach { source, value, count, body } => {
                format!("map _{}#_{} {{ {} }} ({})", count.0, value.0, self.bag(source), self.bag(body))
            }
        }
    }

    fn clauses(&self, id: TransitionId, transition: &Transition) -> Vec<String> {
        let arc = |place, tokens: Option<&Bag>| {
            format!(
                " {}{};",
                self.place(place),
                tokens.map(|tokens| format!(": {}", self.bag(tokens))).unwrap_or_default()
            )
        };
        let flows =
            |flows: &[Flow]| flows.iter().map(|flow| arc(flow.place, Some(&flow.tokens))).collect::<String>();
        let choices = transition.choices.iter().map(|choice| {
            let Variable { name, ty, .. } = &self.variables[choice.variable.index()];
            let condition = choice.condition.as_ref().map(|condition| format!(" ({})", self.expr(condition)));
            format!(" {ty} {}!{};", quote_name(name), condition.unwrap_or_default())
        });
        let blocks = [
            ("in ", flows(&transition.inputs)),
            ("read ", flows(&transition.reads)),
            ("inhibit ", transition.inhibitors.iter().map(|i| arc(i.place, i.tokens.as_ref())).collect()),
            ("", choices.collect()),
            ("reset ", transition.resets.iter().map(|&place| arc(place, None)).collect()),
            ("out ", flows(&transition.outputs)),
        ];
        let mut clauses = Vec::from_iter((transition.priority != 0).then(|| transition.priority.to_string()));
        clauses.extend(
            blocks
                .into_iter()
                .filter(|block| !block.1.is_empty())
                .map(|(word, body)| format!("{word}{{{body} }}")),
        );
        clauses.extend(transition.gates.iter().map(|gate| format!("gate {}", self.expr(gate))));
        clauses.extend(transition.hide.iter().map(|test| format!("hide {}", self.expr(test))));
        let fair =
            |wanted| self.net.fairness.iter().filter(move |set| set.0 == wanted).map(|set| &set.1).collect();
        let kinds: [(_, Vec<&InstanceSet>); 3] = [
            ("weakly_fair", fair(Strength::Weak)),
            ("strongly_fair", fair(Strength::Strong)),
            ("enabled", self.net.enabledness.iter().collect()),
        ];
        for (word, sets) in kinds {
            for (number, set) in sets.into_iter().enumerate() {
                let own = set.members.iter().filter(|member| member.0 == id);
                clauses.extend(own.map(|member| format!("{word} /*{number}*/ {}", self.expr(&member.1))));
            }
        }
        clauses.extend(match transition.timing {
            Timing::Untimed => None,
            Timing::Immediate { weight } => Some(format!("immediate ({weight})")),
            Timing::Delay(delay) => Some(format!("delay {delay}")),
            Timing::Interval(interval) => Some(format!("interval {interval}")),
            Timing::Exponential { rate, servers: Servers::Finite(count) } => {
                Some(format!("rate {rate} servers {count}"))
            }
            Timing::Exponential { rate, servers: Servers::Infinite } => {
                Some(format!("rate {rate} servers infinite"))
            }
        });
        clauses
    }
}

fn relation_sign(relation: Compare) -> &'static str {
    match relation {
        Compare::Eq => "==",
        Compare::Ne => "!=",
        Compare::Lt => "<",
        Compare::Le => "<=",
        Compare::Gt => ">",
        Compare::Ge => ">=",
    }
}

fn arithmetic_sign(op: Arith) -> &'static str {
    match op {
        Arith::Add => "+",
        Arith::Sub => "-",
        Arith::Mul => "*",
        Arith::Div => "/",
        Arith::Rem => "%",
        Arith::And => "&",
        Arith::Or => "|",
        Arith::Xor => "^",
        Arith::Shl => "<<",
        Arith::Shr => ">>",
    }
}

/// The flat net, for reading: conversions that the language leaves implicit or has no words for are left out.
impl std::fmt::Display for Program {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (net, printer) = (&*self.net, Printer::new(&self.net, &[]));
        let mut types: Vec<_> = self.scope.modules.iter().flat_map(|names| &names.types).collect();
        types.sort_by_key(|entry| entry.0);
        for (name, ty) in types {
            writeln!(out, "typedef {} {};", ty.definition(), quote_name(name))?;
        }
        for place in &net.places {
            let range = |&(low, high): &(u64, u64)| {
                if low == high { low.to_string() } else { format!("{low}..{high}") }
            };
            write!(out, "place {}", quote_name(&place.name.id))?;
            if !place.capacity.is_empty() {
                write!(out, " ({})", place.capacity.iter().map(range).collect::<Vec<_>>().join(", "))?;
            }
            let initial = place
                .invariant
                .as_ref()
                .map_or_else(|| place.initial.show(&place.ty), |tokens| printer.bag(tokens));
            writeln!(out, " {}{}: {initial};", place.ty, if place.is_constant { " const" } else { "" })?;
        }
        for (id, transition) in TransitionId::all(net.transitions.len()).zip(&net.transitions) {
            write!(out, "trans {}", quote_name(&transition.name.id))?;
            let clauses = Printer::new(net, &transition.variables).clauses(id, transition);
            clauses.iter().try_for_each(|clause| write!(out, "\n  {clause}"))?;
            writeln!(out, ";")?;
        }
        for (word, assertions) in [("reject", &net.rejects), ("deadlock", &net.deadlocks)] {
            assertions
                .iter()
                .try_for_each(|assertion| writeln!(out, "{word} {};", printer.expr(&assertion.test)))?;
        }
        net.propositions
            .iter()
            .try_for_each(|(name, test)| writeln!(out, "prop {}: {};", quote_name(name), printer.expr(test)))
    }
}
