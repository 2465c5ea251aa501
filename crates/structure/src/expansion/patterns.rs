//! Matching tokens against the patterns of a plan, and hashing the parts that a pattern fixes.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use netfold_model::typed::{Binding, EvalError, Evaluator, Pattern, Type, Value};

fn mix(key: u64, part: &Value) -> u64 {
    FixedState::with_seed(key).hash_one(part)
}

/// A key that equals [`binding_key`] wherever the token matches. `None` if the token has another shape, or if
/// the pattern fixes the whole token, which is then looked up directly.
pub fn token_key(pattern: &Pattern, value: &Value) -> Option<u64> {
    fn fold(key: u64, pattern: &Pattern, value: &Value) -> Option<u64> {
        match (pattern, value) {
            (Pattern::Bind(_) | Pattern::Unify(_), _) => Some(key),
            (Pattern::Equal(_), _) => Some(mix(key, value)),
            (Pattern::Items(parts), Value::List(items)) if parts.len() == items.len() => {
                parts.iter().zip(items.iter()).try_fold(key, |key, (part, item)| fold(key, part, item))
            }
            (Pattern::Variant(tag, part), Value::Variant(active, item)) if *tag == *active as usize => {
                fold(key, part, item)
            }
            _ => None,
        }
    }
    if matches!(pattern, Pattern::Equal(_)) { None } else { fold(0, pattern, value) }
}

/// The hash of the parts that a binding fixes. `None` if one of them cannot be evaluated.
pub fn binding_key(pattern: &Pattern, binding: &Binding) -> Option<u64> {
    fn fold(key: u64, pattern: &Pattern, evaluator: &mut Evaluator) -> Option<u64> {
        match pattern {
            Pattern::Bind(_) | Pattern::Unify(_) => Some(key),
            Pattern::Equal(part) => Some(mix(key, &evaluator.value(part).ok()?)),
            Pattern::Items(parts) => parts.iter().try_fold(key, |key, part| fold(key, part, evaluator)),
            Pattern::Variant(_, part) => fold(key, part, evaluator),
        }
    }
    fold(0, pattern, &mut Evaluator::new(binding, &[]))
}

/// Whether the token matches. The variables that this binds are added to `bound`.
pub fn unify(
    pattern: &Pattern,
    token: &Value,
    slots: &[Type],
    binding: &mut Binding,
    bound: &mut Vec<usize>,
) -> Result<bool, EvalError> {
    match (pattern, token) {
        (Pattern::Bind(variable) | Pattern::Unify(variable), _) => match &mut binding[variable.index()] {
            Some(known) => Ok(known == token),
            free => {
                *free = Some(token.clone());
                bound.push(variable.index());
                Ok(slots[variable.index()].contains(token))
            }
        },
        (Pattern::Equal(part), _) => Ok(Evaluator::new(binding, &[]).value(part)? == *token),
        (Pattern::Items(parts), Value::List(items)) if parts.len() == items.len() => {
            let results =
                parts.iter().zip(items.iter()).map(|(part, item)| unify(part, item, slots, binding, bound));
            results.into_iter().find(|result| *result != Ok(true)).unwrap_or(Ok(true))
        }
        (Pattern::Variant(tag, part), Value::Variant(active, item)) if *tag == *active as usize => {
            unify(part, item, slots, binding, bound)
        }
        _ => Ok(false),
    }
}
