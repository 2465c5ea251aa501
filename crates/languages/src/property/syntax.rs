//! One grammar for sums, formulas and fluents, parsed by precedence climbing. What the tree means, and whether
//! it is well sorted, is decided later, so that `(p + q) > 1` and `(p > 1 && q > 1)` need no backtracking.

use netfold_model::{Diagnostic, MAX_FORMULA_DEPTH, Source};

use super::Span;
use super::lexer::{self, Kind, Token};

/// The most names and operators in a formula once `<->`, `W`, `==` and `!=` have copied their operands.
const MAX_SIZE: usize = 2_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Less,
    AtMost,
    Equal,
    Different,
    AtLeast,
    Greater,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operator {
    Name(String),
    Number(i128),
    Const(bool),
    Deadlock,
    /// A function; its operands are groups, which semicolons separate.
    Call(String),
    /// Arguments, which commas separate.
    Group,
    Minus,
    Sum,
    Product,
    Compare(Comparison),
    Not,
    And,
    Or,
    Implies,
    Equivalent,
    Next,
    Finally,
    Globally,
    Until,
    Release,
    WeakUntil,
    Exists,
    All,
}

#[derive(Debug)]
pub struct Node {
    pub operator: Operator,
    pub operands: Vec<Node>,
    /// The operator's own token.
    pub at: Span,
    /// Upper bounds for the formula that this becomes.
    size: usize,
    depth: usize,
}

mod strength {
    pub const LOOSEST: u8 = 0;
    pub const COMPARISON: u8 = 5;
    pub const SUM: u8 = 6;
    pub const SIGN: u8 = 8;
}

fn infix(text: &str) -> Option<(Operator, u8)> {
    use Operator::*;
    let compare = |comparison| (Compare(comparison), strength::COMPARISON);
    Some(match text {
        "<->" => (Equivalent, 0),
        "->" => (Implies, 1),
        "||" => (Or, 2),
        "&&" => (And, 3),
        "U" => (Until, 4),
        "R" => (Release, 4),
        "W" => (WeakUntil, 4),
        "<" => compare(Comparison::Less),
        "<=" => compare(Comparison::AtMost),
        "=" | "==" => compare(Comparison::Equal),
        "!=" => compare(Comparison::Different),
        ">=" => compare(Comparison::AtLeast),
        ">" => compare(Comparison::Greater),
        "+" | "-" => (Sum, strength::SUM),
        "*" => (Product, 7),
        _ => return None,
    })
}

/// The operators that a token puts before a formula, outermost first.
fn prefix(text: &str) -> Option<&'static [Operator]> {
    use Operator::*;
    Some(match text {
        "!" => &[Not],
        "X" => &[Next],
        "F" | "<>" => &[Finally],
        "G" | "[]" => &[Globally],
        "E" => &[Exists],
        "A" => &[All],
        "EX" => &[Exists, Next],
        "EF" => &[Exists, Finally],
        "EG" => &[Exists, Globally],
        "AX" => &[All, Next],
        "AF" => &[All, Finally],
        "AG" => &[All, Globally],
        _ => return None,
    })
}

pub fn parse(source: &Source, span: Span) -> Result<Node, Diagnostic> {
    let token = lexer::first(&source.text, span.clone());
    let mut parser = Parser { source, end: span.end, token, previous: "", nesting: 0 };
    let node = parser.expression(strength::LOOSEST)?;
    match parser.token.kind {
        Kind::End => Ok(node),
        _ => Err(parser.expected("an operator")),
    }
}

struct Parser<'a> {
    source: &'a Source,
    end: usize,
    token: Token<'a>,
    previous: &'a str,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Token<'a> {
        let token = self.token;
        self.previous = token.text;
        self.token = lexer::first(&self.source.text, token.end()..self.end);
        token
    }

    fn accept(&mut self, text: &str) -> bool {
        let found = self.token.text == text;
        if found {
            self.advance();
        }
        found
    }

    fn close(&mut self, bracket: &str) -> Result<(), Diagnostic> {
        if self.accept(bracket) { Ok(()) } else { Err(self.expected(&format!("`{bracket}`"))) }
    }

    fn expression(&mut self, weakest: u8) -> Result<Node, Diagnostic> {
        self.nesting += 1;
        if self.nesting > MAX_FORMULA_DEPTH {
            return Err(too_deep(self.source, self.token.span()));
        }
        let mut left = self.operand()?;
        while let Some((operator, strength)) = infix(self.token.text).filter(|found| found.1 >= weakest) {
            let at = self.token.span();
            let is_flat = matches!(operator, Operator::And | Operator::Or) || strength >= strength::SUM;
            let mut operands = vec![left];
            while infix(self.token.text).is_some_and(|next| next.1 == strength) {
                let sign = self.advance();
                let right = self.expression(strength + u8::from(is_flat))?;
                let is_subtracted = sign.text == "-";
                operands.push(if is_subtracted {
                    self.node(Operator::Minus, vec![right], sign.span())?
                } else {
                    right
                });
            }
            left = self.node(operator, operands, at)?;
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Node, Diagnostic> {
        let at = self.token.span();
        if let Some(operators) = prefix(self.token.text) {
            self.advance();
            let body = self.expression(strength::COMPARISON)?;
            let wrap = |body, operator: &Operator| self.node(operator.clone(), vec![body], at.clone());
            operators.iter().rev().try_fold(body, wrap)
        } else if self.accept("-") {
            let body = self.expression(strength::SIGN)?;
            self.node(Operator::Minus, vec![body], at)
        } else if self.accept("(") || self.accept("[") {
            let bracket = if self.previous == "(" { ")" } else { "]" };
            let body = self.expression(strength::LOOSEST)?;
            self.close(bracket).map(|()| body)
        } else {
            self.leaf()
        }
    }

    fn leaf(&mut self) -> Result<Node, Diagnostic> {
        let token = self.token;
        let operator = match (token.text, token.name()) {
            ("true", _) => Operator::Const(true),
            ("false", _) => Operator::Const(false),
            ("deadlock", _) => Operator::Deadlock,
            (text, Some(name)) if infix(text).is_none() => Operator::Name(name.into_owned()),
            _ if token.kind == Kind::Number => Operator::Number(self.number()?),
            _ => return Err(self.expected("a formula, a name or a number")),
        };
        self.advance();
        if token.kind == Kind::Word && self.accept("(") {
            let mut groups = vec![self.group()?];
            while self.accept(";") {
                groups.push(self.group()?);
            }
            self.close(")")?;
            return self.node(Operator::Call(token.text.to_owned()), groups, token.span());
        }
        self.node(operator, Vec::new(), token.span())
    }

    fn group(&mut self) -> Result<Node, Diagnostic> {
        let (at, mut arguments) = (self.token.span(), Vec::new());
        let mut more = !matches!(self.token.text, ";" | ")");
        while more {
            arguments.push(self.expression(strength::LOOSEST)?);
            more = self.accept(",");
        }
        self.node(Operator::Group, arguments, at)
    }

    fn number(&self) -> Result<i128, Diagnostic> {
        let text = self.token.text;
        let error = |message: String| self.source.error(self.token.span(), message);
        if !text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(error(format!("`{text}` is neither a number nor a name")).help(
                "a weight needs `*`, as in `2*p`; a name that starts with a digit goes in double quotes",
            ));
        }
        text.parse::<u64>().map(i128::from).map_err(|_| error("this number is too large".to_owned()))
    }

    fn node(&self, operator: Operator, operands: Vec<Node>, at: Span) -> Result<Node, Diagnostic> {
        use Operator::*;
        let (copies, levels) = match operator {
            Equivalent | WeakUntil | Compare(Comparison::Equal | Comparison::Different) => (2, 3),
            Release => (1, 3),
            Implies | Call(_) => (1, 2),
            _ => (1, 1),
        };
        let size = 1 + copies * operands.iter().map(|operand| operand.size).sum::<usize>();
        let depth = levels + operands.iter().map(|operand| operand.depth).max().unwrap_or(1);
        if depth > MAX_FORMULA_DEPTH {
            Err(too_deep(self.source, at))
        } else if size > MAX_SIZE {
            let message = format!("this formula has more than {MAX_SIZE} parts once it is spelt out");
            Err(self.source.error(at, message).help("each `<->` and `W` repeats its operands"))
        } else {
            Ok(Node { operator, operands, at, size, depth })
        }
    }

    fn expected(&self, wanted: &str) -> Diagnostic {
        let Token { kind, text, .. } = self.token;
        let message = match kind {
            Kind::End => format!("expected {wanted}, but the property ends here"),
            Kind::Unclosed => "this name lacks its closing quote".to_owned(),
            _ => format!("expected {wanted}, found `{text}`"),
        };
        let is_operator_word = |word: &str| {
            word.starts_with(char::is_alphabetic) && (prefix(word).is_some() || infix(word).is_some())
        };
        let help = match text {
            "&" | "and" | "∧" => "conjunction is written `&&`",
            "|" | "or" | "∨" => "disjunction is written `||`",
            _ if self.previous == "not" || matches!(text, "~" | "¬") => "negation is written `!`",
            ">" if self.previous == "=" => "implication is written `->`",
            _ if is_operator_word(text) || is_operator_word(self.previous) && kind != Kind::End => {
                "a name that is spelt like an operator goes in double quotes"
            }
            _ if is_run_of_operators(self.previous) => RUN_OF_OPERATORS,
            "." | ":" | "#" | "{" | "[" => "a name that is not an identifier goes in double quotes",
            _ => return self.source.error(self.token.span(), message),
        };
        self.source.error(self.token.span(), message).help(help)
    }
}

pub const RUN_OF_OPERATORS: &str = "put spaces between operators, as in `G F a` and `AG EF a`";

pub fn is_run_of_operators(word: &str) -> bool {
    word.len() > 1 && prefix(word).is_none() && word.chars().all(|letter| "AEXFG".contains(letter))
}

pub fn too_deep(source: &Source, at: Span) -> Diagnostic {
    source.error(at, format!("this formula nests more than {MAX_FORMULA_DEPTH} levels deep"))
}
