//! Transitions as lists of [`Touch`], ascending by place: comparing, chaining and merging them.

use netfold_model::net::{ArcKind, Touch};
use netfold_model::{MAX_TOKENS, NetBuilder, PlaceId, Tokens, TransitionId};

/// What a transition does to a place that it has no arc with.
pub(super) fn untouched(place: PlaceId) -> Touch {
    Touch { place, at_least: 0, below: Tokens::MAX, reset: false, change: 0 }
}

pub(super) fn find(touches: &[Touch], place: PlaceId) -> Option<&Touch> {
    touches.binary_search_by_key(&place, |touch| touch.place).ok().map(|at| &touches[at])
}

/// Whether it takes tokens, and needs no others.
pub(super) fn only_takes(touch: &Touch) -> bool {
    touch.change < 0 && touch.at_least == touch.change.unsigned_abs() && !touch.is_inhibited()
}

/// Whether `weak` is enabled wherever `strong` is.
pub(crate) fn implies(strong: &[Touch], weak: &[Touch]) -> bool {
    weak.iter().filter(|touch| touch.tests()).all(|weak| {
        find(strong, weak.place).is_some_and(|own| own.at_least >= weak.at_least && own.below <= weak.below)
    })
}

pub(super) fn same_effect(one: &[Touch], other: &[Touch]) -> bool {
    let effect = |touch: &Touch| touch.writes().then_some((touch.place, touch.reset, touch.change));
    one.iter().filter_map(effect).eq(other.iter().filter_map(effect))
}

/// One transition some times and then another, as one. `None` where a number would be too large, or a reset
/// meets another touch.
pub(super) fn chain(first: (&[Touch], Tokens), second: (&[Touch], Tokens)) -> Option<Vec<Touch>> {
    let mut all = Vec::with_capacity(first.0.len() + second.0.len());
    let mut later = second.0.iter().peekable();
    for touch in first.0 {
        while let Some(other) = later.next_if(|other| other.place < touch.place) {
            all.push(repeated(other, second.1)?);
        }
        let mut touch = repeated(touch, first.1)?;
        if let Some(other) = later.next_if(|other| other.place == touch.place) {
            touch = followed(&touch, &repeated(other, second.1)?)?;
        }
        if touch != untouched(touch.place) {
            all.push(touch);
        }
    }
    for other in later {
        all.push(repeated(other, second.1)?);
    }
    Some(all)
}

fn repeated(touch: &Touch, times: Tokens) -> Option<Touch> {
    if times == 1 {
        return Some(*touch);
    }
    let change = touch.change.checked_mul(i64::try_from(times - 1).ok()?)?;
    followed(&Touch { change, ..*touch }, touch)
}

fn followed(first: &Touch, second: &Touch) -> Option<Touch> {
    let before = |tokens: Tokens| (i128::from(tokens) - i128::from(first.change)).max(0);
    let fitting = |tokens: i128| Tokens::try_from(tokens).ok().filter(|&tokens| tokens <= MAX_TOKENS);
    let at_least = first.at_least.max(fitting(before(second.at_least))?);
    let below = if second.is_inhibited() { fitting(before(second.below))? } else { Tokens::MAX };
    let change = first.change.checked_add(second.change)?;
    fitting(i128::from(at_least) + i128::from(change))?;
    let touch = Touch { at_least, below: below.min(first.below), change, ..*first };
    (!first.reset && !second.reset).then_some(touch)
}

/// The places between which a transition moves one token, if that is all it asks for and does.
pub(crate) fn as_move(touches: &[Touch]) -> Option<(PlaceId, PlaceId)> {
    let [first, second] = touches else { return None };
    let (from, to) = if first.change < 0 { (first, second) } else { (second, first) };
    let is_move = (from.at_least, from.change, to.at_least, to.change) == (1, -1, 0, 1);
    is_move.then_some((from.place, to.place))
}

/// The touches on places that stand for sums of places. Those that share a sum have no inhibitor or reset arc.
pub(crate) fn merged(touches: &[Touch], mut sum_of: impl FnMut(PlaceId) -> PlaceId) -> Vec<Touch> {
    let mut merged: Vec<_> =
        touches.iter().map(|&touch| Touch { place: sum_of(touch.place), ..touch }).collect();
    merged.sort_unstable_by_key(|touch| touch.place);
    merged.dedup_by(|later, kept| {
        let is_same = later.place == kept.place;
        if is_same {
            (kept.at_least, kept.change) = (kept.at_least + later.at_least, kept.change + later.change);
        }
        is_same
    });
    merged
}

/// Adds the arcs that a touch stands for. Tokens that stay are read, or else taken and put back.
pub(crate) fn add_arcs(builder: &mut NetBuilder, transition: TransitionId, touch: &Touch, with_reads: bool) {
    let given = touch.apply(touch.at_least);
    let staying = if with_reads && !touch.reset { touch.at_least.min(given) } else { 0 };
    let mut add = |kind, weight, is_wanted| {
        if is_wanted {
            builder.arc(kind, touch.place, transition, weight);
        }
    };
    add(ArcKind::Input, touch.at_least - staying, touch.at_least > staying);
    add(ArcKind::Output, given - staying, given > staying);
    add(ArcKind::Read, touch.at_least, staying > 0);
    add(ArcKind::Inhibitor, touch.below, touch.is_inhibited());
    add(ArcKind::Reset, 1, touch.reset);
}
