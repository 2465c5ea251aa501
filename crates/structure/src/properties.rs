//! The seven structural properties of Murata's "Petri Nets: Properties, Analysis and Applications" (1989).
//!
//! Each asks for weights on the nodes of one kind whose signs, and the signs of whose image under the incidence
//! matrix, follow a pattern. A theorem of the alternative gives a second pattern, on the other kind, that can be
//! met exactly when the first cannot. One vector often meets several patterns, so every vector that turns up is
//! kept, and a linear program is solved only for what none of them settles.

use std::ops::ControlFlow;

use netfold_model::Limit;

use crate::algebra::{Echelon, Int, Vector};
use crate::linear::{Domain, Relation, System};
use crate::{Effort, Incidence, Side};

/// The effort spent on each guess before a linear program is solved.
const GUESS_STEPS_PER_ARC: u64 = 300;

/// A property of the incidence matrix `C` that holds or fails whatever the initial marking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Structural {
    /// Bounded for every initial marking: `y >= 1` with `yC <= 0`.
    Bounded,
    /// A weighted sum over all places is constant: `y >= 1` with `yC = 0`.
    Conservative,
    /// A weighted sum over some places is constant.
    PartiallyConservative,
    /// From some marking, a run fires every transition infinitely often: `x >= 1` with `Cx >= 0`.
    Repetitive,
    /// From some marking there is an infinite run.
    PartiallyRepetitive,
    /// From some marking, a run with every transition returns to it: `x >= 1` with `Cx = 0`.
    Consistent,
    /// The same with some transitions.
    PartiallyConsistent,
}

/// What the entries of a vector must be like.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Signs {
    Any,
    Zero,
    NonNegative,
    /// None is negative and one is positive.
    Semipositive,
    Positive,
}

impl Signs {
    fn admit(self, vector: &Vector, length: usize, sign: i64) -> bool {
        let count = vector.entries().len();
        let has_sign = || vector.entries().iter().all(|entry| entry.1.is_positive() == (sign > 0));
        match self {
            Self::Any => true,
            Self::Zero => count == 0,
            Self::NonNegative => has_sign(),
            Self::Semipositive => count > 0 && has_sign(),
            Self::Positive => count == length && has_sign(),
        }
    }
}

/// Weights on one side, and the signs of their image times `direction`.
#[derive(Clone, Copy)]
struct Pattern {
    side: Side,
    weights: Signs,
    direction: i64,
    image: Signs,
}

impl Structural {
    /// All seven, in the order of a report.
    pub const ALL: [Self; 7] = [
        Self::Bounded,
        Self::Conservative,
        Self::PartiallyConservative,
        Self::Repetitive,
        Self::PartiallyRepetitive,
        Self::Consistent,
        Self::PartiallyConsistent,
    ];

    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bounded => "structurally_bounded",
            Self::Conservative => "conservative",
            Self::PartiallyConservative => "partially_conservative",
            Self::Repetitive => "repetitive",
            Self::PartiallyRepetitive => "partially_repetitive",
            Self::Consistent => "consistent",
            Self::PartiallyConsistent => "partially_consistent",
        }
    }

    /// The patterns of a witness for yes and for no.
    fn patterns(self) -> [Pattern; 2] {
        use Signs::{Any, NonNegative, Positive, Semipositive, Zero};
        let y = |weights, direction, image| Pattern { side: Side::Places, weights, direction, image };
        let x = |weights, image| Pattern { side: Side::Transitions, weights, direction: 1, image };
        match self {
            Self::Bounded => [y(Positive, -1, NonNegative), x(NonNegative, Semipositive)],
            Self::Conservative => [y(Positive, 1, Zero), x(Any, Semipositive)],
            Self::PartiallyConservative => [y(Semipositive, 1, Zero), x(Any, Positive)],
            Self::Repetitive => [x(Positive, NonNegative), y(NonNegative, -1, Semipositive)],
            Self::PartiallyRepetitive => [x(Semipositive, NonNegative), y(NonNegative, -1, Positive)],
            Self::Consistent => [x(Positive, Zero), y(Any, 1, Semipositive)],
            Self::PartiallyConsistent => [x(Semipositive, Zero), y(Any, 1, Positive)],
        }
    }
}

/// The integer vector that proves or refutes a structural property.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    /// Whether the property holds.
    pub holds: bool,
    /// The nodes that are weighed.
    pub side: Side,
    /// `y` or `x`.
    pub weights: Vector,
    /// `yC`, what each transition adds to the weighted sum; or `Cx`, what the firings add to each place.
    pub image: Vector,
}

/// Decides structural properties of one net, and learns from each.
pub struct StructuralSolver<'a> {
    incidence: &'a Incidence,
    /// A side, weights on it, and their image.
    known: Vec<(Side, Vector, Vector)>,
    /// For each side.
    guesses_made: [usize; 2],
}

impl<'a> StructuralSolver<'a> {
    /// Starts from the vectors that cost little to try.
    pub fn new(incidence: &'a Incidence) -> Self {
        let mut this = Self { incidence, known: Vec::new(), guesses_made: [0; 2] };
        for side in [Side::Places, Side::Transitions] {
            let matrix = incidence.rows(side);
            for sign in [-1, 0, 1] {
                let is_uniform = |row: &[(u32, i64)]| {
                    row.is_empty() == (sign == 0) && row.iter().all(|entry| entry.1.signum() == sign)
                };
                if let Some(node) = matrix.rows().position(is_uniform) {
                    this.learn(side, Vector(vec![(node as u32, Int::ONE)]));
                }
            }
            this.learn(side, Vector((0..matrix.height() as u32).map(|node| (node, Int::ONE)).collect()));
        }
        this.guess_by_peeling();
        this
    }

    /// Learns a sum that every firing in the net's acyclic front lowers. Places that nothing fills are peeled off
    /// with the transitions that drain them, and then weighed in reverse order.
    fn guess_by_peeling(&mut self) {
        let [by_place, by_transition] =
            [Side::Places, Side::Transitions].map(|side| self.incidence.rows(side));
        let mut fillers: Vec<_> =
            by_place.rows().map(|row| row.iter().filter(|entry| entry.1 > 0).count()).collect();
        let mut pending: Vec<_> = (0..fillers.len()).filter(|&place| fillers[place] == 0).collect();
        let (mut is_peeled, mut peeled) = (vec![false; by_transition.height()], Vec::new());
        while let Some(place) = pending.pop() {
            for &(transition, change) in by_place.row(place) {
                if !std::mem::replace(&mut is_peeled[transition as usize], true) {
                    let effects = by_transition.row(transition as usize);
                    peeled.push((place, -change, effects));
                    for &(filled, _) in effects.iter().filter(|entry| entry.1 > 0) {
                        fillers[filled as usize] -= 1;
                        pending.extend((fillers[filled as usize] == 0).then_some(filled as usize));
                    }
                }
            }
        }
        let mut weights = vec![Int::ZERO; fillers.len()];
        for (place, taken, effects) in peeled.into_iter().rev() {
            let effect: Int =
                effects.iter().map(|&(other, change)| &weights[other as usize] * &change.into()).sum();
            if !effect.is_negative() {
                weights[place] += &(&(&effect / &taken.into()) + &Int::ONE);
            }
        }
        self.learn(Side::Places, (0..).zip(weights).collect());
    }

    /// Keeps a vector, without any entries past the side's nodes.
    fn learn(&mut self, side: Side, mut weights: Vector) {
        weights.0.retain(|entry| (entry.0 as usize) < self.incidence.rows(side).height());
        let weights = weights.primitive();
        let image = self.incidence.rows(side).weigh_rows(&weights);
        self.known.push((side, weights, image));
    }

    /// Decides a property.
    pub fn decide(&mut self, property: Structural, effort: &mut Effort) -> Result<Witness, Limit> {
        let [yes, no] = property.patterns();
        let steps = GUESS_STEPS_PER_ARC * self.incidence.rows(Side::Transitions).size() as u64;
        for stage in 0.. {
            if let Some(witness) = self.recall(property) {
                return Ok(witness);
            }
            let made = &mut self.guesses_made[yes.side as usize];
            let mut is_due = |guess: usize| std::mem::replace(made, (*made).max(guess + 1)) == guess;
            match stage {
                0 if is_due(0) => self.guess_by_elimination(yes.side, &mut effort.at_most(steps)),
                1 => _ = effort.portion(steps, |effort| self.guess_by_simplex([yes, no], effort))?,
                2 if is_due(1) => self.guess_by_semiflows(yes.side, &mut effort.at_most(steps)),
                3 => self.guess_by_simplex([yes, no], effort)?,
                0 | 2 => {}
                _ => break,
            }
        }
        match self.system(yes).or_else(&self.system(no), effort)? {
            Ok(point) => self.learn(yes.side, point.numerators),
            Err(point) => self.learn(no.side, point.numerators),
        }
        Ok(self.recall(property).expect("a solution of a pattern's system meets the pattern"))
    }

    /// Solves the system with fewer rows, which is the quicker. Its refutation is a solution of the other.
    fn guess_by_simplex(&mut self, [yes, no]: [Pattern; 2], effort: &mut Effort) -> Result<(), Limit> {
        let rows = |pattern: &Pattern| self.incidence.rows(pattern.side.other()).height();
        let smaller = std::cmp::min_by_key(yes, no, rows);
        match self.system(smaller).guess(rows(&smaller), effort)? {
            Ok(weights) => self.learn(smaller.side, weights),
            Err(weights) => self.learn(smaller.side.other(), weights),
        }
        Ok(())
    }

    /// Learns the flow in which every free variable is 1.
    fn guess_by_elimination(&mut self, side: Side, effort: &mut Effort) {
        if let Ok(solved) = Echelon::new(self.incidence.rows(side.other()), |_| 0, effort) {
            self.learn(side, solved.solution(|_| Int::ONE));
        }
    }

    /// Learns a sum of minimal semiflows, as far as they come quickly. In a net made of many small cycles or
    /// processes it covers every node, where the simplex would need a pivot for each.
    fn guess_by_semiflows(&mut self, side: Side, effort: &mut Effort) {
        let matrix = self.incidence.rows(side);
        let (mut sum, mut uncovered) = (vec![Int::ZERO; matrix.height()], matrix.height());
        _ = self.incidence.semiflows(side, effort, &mut |semiflow| {
            let newly_covered = semiflow.support().filter(|&node| sum[node as usize].is_zero()).count();
            if newly_covered > 0 {
                semiflow.entries().iter().for_each(|(node, weight)| sum[*node as usize] += weight);
                uncovered -= newly_covered;
            }
            if uncovered == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        self.learn(side, (0..).zip(sum).collect());
    }

    fn recall(&self, property: Structural) -> Option<Witness> {
        let mut attempts = property.patterns().into_iter().zip([true, false]).flat_map(|attempt| {
            self.known.iter().flat_map(move |known| [(attempt, known, 1i64), (attempt, known, -1)])
        });
        attempts.find_map(|((pattern, holds), (side, weights, image), sign)| {
            let matrix = self.incidence.rows(*side);
            let fits = pattern.side == *side
                && pattern.weights.admit(weights, matrix.height(), sign)
                && pattern.image.admit(image, matrix.width(), sign * pattern.direction);
            let signed = |vector: &Vector| vector.clone().scaled(&sign.into());
            fits.then(|| Witness { holds, side: *side, weights: signed(weights), image: signed(image) })
        })
    }

    fn system(&self, Pattern { side, weights, direction, image }: Pattern) -> System {
        let (nodes, images) = (self.incidence.rows(side).height() as u32, self.incidence.rows(side.other()));
        let mut domains =
            vec![if weights == Signs::Any { Domain::Free } else { Domain::NonNegative }; nodes as usize];
        // A semipositive image gets variables of its own, since the sum of its rows might pass 64 bits.
        let surplus = nodes..nodes + if image == Signs::Semipositive { images.height() as u32 } else { 0 };
        domains.resize(surplus.end as usize, Domain::NonNegative);
        let mut system = System::new(domains);
        if weights == Signs::Positive {
            (0..nodes).for_each(|node| _ = system.require([(node, 1)], Relation::AtLeast, 1));
        }
        for (signs, variables) in [(weights, 0..nodes), (image, surplus.clone())] {
            if signs == Signs::Semipositive {
                system.require(variables.map(|variable| (variable, 1)), Relation::AtLeast, 1);
            }
        }
        let relation = if matches!(image, Signs::Zero | Signs::Semipositive) {
            Relation::Equal
        } else {
            Relation::AtLeast
        };
        let mut surplus = surplus.map(|variable| (variable, -1));
        for row in images.rows() {
            let sum = row.iter().map(|&(node, weight)| (node, weight * direction));
            system.require(sum.chain(surplus.next()), relation, i64::from(image == Signs::Positive));
        }
        system
    }
}
