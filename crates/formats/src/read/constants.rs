//! Named constants and the arithmetic over them, in which editors give markings, weights and rates.

use foldhash::HashMap;
use netfold_model::{MAX_TOKENS, Tokens};

use super::numbers;

const MAX_DEPTH: usize = 64;
/// The operands that one expression may visit, since definitions can double it again and again.
const MAX_OPERANDS: usize = 10_000;

#[derive(Default)]
pub struct Constants {
    definitions: HashMap<String, String>,
}

struct Evaluation<'a> {
    constants: &'a Constants,
    rest: &'a str,
    operands: usize,
    /// Whether every value on the way was a whole number that `f64` holds exactly.
    is_exact: bool,
}

impl Constants {
    pub fn define(&mut self, name: &str, expression: &str) {
        self.definitions.insert(name.trim().to_owned(), expression.to_owned());
    }

    /// A number of tokens.
    pub fn count(&self, text: &str) -> Result<Tokens, String> {
        let literal = self.definitions.get(text.trim()).map_or(text, String::as_str);
        if literal.trim().bytes().all(|byte| byte.is_ascii_digit()) {
            return numbers::count(literal);
        }
        match self.evaluate(text)? {
            (value, true) if (0.0..MAX_TOKENS as f64).contains(&value) => Ok(value as Tokens),
            _ => Err(format!("`{text}` is not a whole number of tokens")),
        }
    }

    /// A time, rate or weight.
    pub fn real(&self, text: &str) -> Result<f64, String> {
        self.evaluate(text).map(|(value, _)| value)
    }

    fn evaluate(&self, text: &str) -> Result<(f64, bool), String> {
        let mut evaluation = Evaluation { constants: self, rest: text, operands: 0, is_exact: true };
        let value =
            evaluation.whole(0).map_err(|why| format!("netfold does not understand `{text}`: {why}"))?;
        Ok((value, evaluation.is_exact))
    }
}

impl Evaluation<'_> {
    fn eat(&mut self, symbols: &[char]) -> Option<char> {
        self.rest = self.rest.trim_start();
        let symbol = self.rest.chars().next().filter(|c| symbols.contains(c))?;
        self.rest = &self.rest[1..];
        Some(symbol)
    }

    fn noted(&mut self, value: f64) -> f64 {
        self.is_exact &= value.fract() == 0.0 && value.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64;
        value
    }

    fn whole(&mut self, depth: usize) -> Result<f64, String> {
        let value = self.sum(depth)?;
        if self.rest.trim().is_empty() {
            Ok(value)
        } else {
            Err("it is not arithmetic over constants".to_owned())
        }
    }

    fn sum(&mut self, depth: usize) -> Result<f64, String> {
        let mut value = self.product(depth)?;
        while let Some(operator) = self.eat(&['+', '-']) {
            let term = self.product(depth)?;
            value = self.noted(if operator == '+' { value + term } else { value - term });
        }
        Ok(value)
    }

    fn product(&mut self, depth: usize) -> Result<f64, String> {
        let mut value = self.operand(depth)?;
        while let Some(operator) = self.eat(&['*', '/']) {
            let factor = self.operand(depth)?;
            value = self.noted(if operator == '*' { value * factor } else { value / factor });
        }
        Ok(value)
    }

    fn operand(&mut self, depth: usize) -> Result<f64, String> {
        self.operands += 1;
        if depth > MAX_DEPTH || self.operands > MAX_OPERANDS {
            return Err("its definitions run in a circle, or are too large".to_owned());
        }
        match self.eat(&['(', '-']) {
            Some('-') => return Ok(-self.operand(depth + 1)?),
            Some(_) => {
                let value = self.sum(depth + 1)?;
                return self.eat(&[')']).map(|_| value).ok_or_else(|| "a `)` is missing".to_owned());
            }
            None => {}
        }
        let is_number = self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        let ends_word = |&(at, c): &(usize, char)| {
            let is_exponent_sign =
                is_number && matches!(c, '+' | '-') && self.rest[..at].ends_with(['e', 'E']);
            !(c.is_alphanumeric() || matches!(c, '_' | '.') || is_exponent_sign)
        };
        let (word, rest) =
            self.rest.split_at(self.rest.char_indices().find(ends_word).map_or(self.rest.len(), |end| end.0));
        let value = match self.constants.definitions.get(word) {
            _ if is_number => numbers::real(word)?,
            Some(definition) if definition.trim().is_empty() => return Err(format!("`{word}` has no value")),
            Some(definition) => {
                self.rest = definition;
                self.whole(depth + 1)?
            }
            None if word.is_empty() => return Err("it is not arithmetic over constants".to_owned()),
            None => return Err(format!("`{word}` is no constant")),
        };
        self.rest = rest;
        Ok(self.noted(value))
    }
}
