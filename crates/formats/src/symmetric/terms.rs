//! Terms that give one value. Sorts are checked on the way, since nothing checks the typed net later.

use std::borrow::Cow;
use std::ops::RangeBounds;

use foldhash::HashMap;
use netfold_model::Diagnostic;
use netfold_model::typed::{Arith, Bag, Compare, Expr, Kind, Op, Type, Value, VarId, Variable};

use super::multisets::values_once;
use super::sorts::{self, Declarations, Operator, Partition, integer, is_integer};
use super::{MAX_VALUES, declare, look_up};
use crate::Result;
use crate::xml::{Element, MAX_DEPTH};

/// Files write a value where a multiset is meant, and a multiset where a component of a tuple is.
#[derive(Clone)]
pub enum Term {
    One(Expr),
    Many(Bag),
}

impl Term {
    pub fn into_bag(self) -> Bag {
        match self {
            Self::One(token) => Bag::token(token),
            Self::Many(tokens) => tokens,
        }
    }
}

/// Reads the terms of one transition or place, and collects their variables.
pub struct Terms<'a> {
    pub declarations: &'a Declarations<'a>,
    numbers: HashMap<&'a str, VarId>,
    variables: Vec<Variable>,
    /// The arguments of the named operator that is being read, each with its size.
    arguments: HashMap<Cow<'a, str>, (Term, usize)>,
    depth: usize,
    size: usize,
}

impl<'a> Terms<'a> {
    pub fn new(declarations: &'a Declarations<'a>) -> Self {
        let (numbers, variables, arguments) = Default::default();
        Self { declarations, numbers, variables, arguments, depth: 0, size: 0 }
    }

    pub fn into_variables(self) -> Vec<Variable> {
        self.variables
    }

    /// Counts the parts that are made, which named operators and tuples of multisets multiply.
    pub fn grow(&mut self, element: &Element, parts: usize) -> Result<()> {
        self.size = self.size.saturating_add(parts);
        if self.size > MAX_VALUES {
            return Err(
                element.error(format!("this term has more than {MAX_VALUES} parts once it is spelt out"))
            );
        }
        Ok(())
    }

    pub fn condition(&mut self, element: &'a Element<'a>) -> Result<Expr> {
        self.value(element, Some(&Type::bool()))
    }

    /// Reads a term, of the given sort if there is one.
    pub fn term(&mut self, element: &'a Element<'a>, sort: Option<&Type>) -> Result<Term> {
        self.grow(element, 1)?;
        self.depth += 1;
        if self.depth > MAX_DEPTH / 2 {
            return Err(element.error("this operator is defined by itself, or its terms nest too deep"));
        }
        let term = match element.name {
            "variable" => self.variable(element),
            "useroperator" => self.user_operator(element, sort),
            "tuple" => self.tuple(element, sort),
            "all" | "empty" | "add" | "subtract" | "numberof" | "scalarproduct" => {
                self.multiset(element, sort).map(Term::Many)
            }
            _ => self.operation(element).map(Term::One),
        }?;
        self.depth -= 1;
        match (term, sort) {
            (Term::One(value), Some(sort)) => convert(element, value, sort).map(Term::One),
            (Term::Many(tokens), Some(sort)) if tokens.ty != *sort => {
                Err(mismatch(element, &tokens.ty, sort))
            }
            (term, _) => Ok(term),
        }
    }

    pub fn value(&mut self, element: &'a Element<'a>, sort: Option<&Type>) -> Result<Expr> {
        match self.term(element, sort)? {
            Term::One(value) => Ok(value),
            Term::Many(_) => Err(element.error("this is a multiset, where one value is needed")),
        }
    }

    pub fn number(&mut self, element: &'a Element<'a>) -> Result<Expr> {
        let value = self.value(element, None)?;
        if is_integer(&value.ty) { Ok(value) } else { Err(mismatch(element, &value.ty, &Type::int())) }
    }

    fn variable(&mut self, element: &Element) -> Result<Term> {
        let id = element.required("refvariable")?;
        if let Some((argument, size)) = self.arguments.get(&*id).cloned() {
            return self.grow(element, size).map(|()| argument);
        }
        let declared = &self.declarations.variables;
        look_up(declared, "variable", element, "refvariable")?;
        let (id, (name, ty)) = declared.get_key_value(&*id).expect("it was just found");
        let number = *self.numbers.entry(id).or_insert_with(|| {
            let is_taken = self.variables.iter().any(|variable| variable.name == *name);
            self.variables.push(Variable::new(if is_taken { &**id } else { name }, ty.clone()));
            VarId::new(self.variables.len() - 1)
        });
        Ok(Term::One(Expr::new(ty.clone(), Op::Var(number))))
    }

    fn user_operator(&mut self, element: &'a Element<'a>, sort: Option<&Type>) -> Result<Term> {
        match look_up(&self.declarations.operators, "constant or operator", element, "declaration")? {
            Operator::Constant(ty, value) => Ok(Term::One(Expr::constant(ty.clone(), value.clone()))),
            Operator::Class { partition, position } => {
                let partition = &self.declarations.partitions[partition];
                Ok(if sort == Some(&partition.base) {
                    Term::Many(values_once(&partition.base, partition.classes[*position].iter().cloned()))
                } else {
                    Term::One(class(partition, *position))
                })
            }
            Operator::Named(definition) => {
                let parameters = definition.find("parameter").map_or(&[][..], |list| &list.children);
                let given = operands(element, parameters.len()..=parameters.len())?;
                let mut arguments = HashMap::default();
                for (parameter, operand) in parameters.iter().zip(given) {
                    let (sort, size) = (parameter.only_child()?, self.size);
                    let sort = self.declarations.sort(if sort.name == "multisetsort" {
                        sort.only_child()?
                    } else {
                        sort
                    })?;
                    let argument = self.term(operand, Some(&sort))?;
                    declare(&mut arguments, parameter, (argument, self.size - size))?;
                }
                let outer = std::mem::replace(&mut self.arguments, arguments);
                let result = self.term(definition.expect("def")?.only_child()?, sort);
                self.arguments = outer;
                result
            }
        }
    }

    fn operation(&mut self, element: &'a Element<'a>) -> Result<Expr> {
        let only = || operands(element, 1..=1).map(|operands| operands[0]);
        let truth = |op| Ok(Expr::new(Type::bool(), op));
        match element.name {
            "dotconstant" => Ok(Expr::constant(sorts::dot(), Value::from_iter([]))),
            "booleanconstant" => match element.required("value")?.trim() {
                "true" | "1" => Ok(Expr::truth(true)),
                "false" | "0" => Ok(Expr::truth(false)),
                other => Err(element.error(format!("`{other}` is neither true nor false"))),
            },
            "numberconstant" | "finiteintrangeconstant" => self.numeral(element),
            "not" => truth(Op::Not(self.condition(only()?)?)),
            "and" => truth(Op::And(self.conditions(element, 1..)?)),
            "or" => truth(Op::Or(self.conditions(element, 1..)?)),
            "imply" => {
                let mut parts = self.conditions(element, 2..=2)?;
                parts[0] = Expr::new(Type::bool(), Op::Not(parts[0].clone()));
                truth(Op::Or(parts))
            }
            "successor" | "predecessor" => {
                let value = self.value(only()?, None)?;
                let op = if element.name == "successor" { Op::Successor } else { Op::Predecessor };
                Ok(Expr::new(value.ty.clone(), op(value)))
            }
            "partitionelementof" => {
                let partition = look_up(&self.declarations.partitions, "partition", element, "refpartition")?;
                let value = self.value(only()?, Some(&partition.base))?;
                class_of(element, partition, value)
            }
            "equality" => self.comparison(element, Compare::Eq),
            "inequality" => self.comparison(element, Compare::Ne),
            "lessthan" | "lt" | "ltp" => self.comparison(element, Compare::Lt),
            "lessthanorequal" | "leq" => self.comparison(element, Compare::Le),
            "greaterthan" | "gt" | "gtp" => self.comparison(element, Compare::Gt),
            "greaterthanorequal" | "geq" => self.comparison(element, Compare::Ge),
            "addition" => self.arithmetic(element, Arith::Add),
            "subtraction" => self.arithmetic(element, Arith::Sub),
            "mult" => self.arithmetic(element, Arith::Mul),
            "div" => self.arithmetic(element, Arith::Div),
            "mod" => self.arithmetic(element, Arith::Rem),
            "cardinality" | "cardinalityof" | "contains" => self.measure(element),
            _ => Err(element.not_understood()),
        }
    }

    fn numeral(&self, element: &Element) -> Result<Expr> {
        let number = integer(element, "value", i32::MIN.into(), u32::MAX.into())?;
        let ty = match element.find("finiteintrange") {
            Some(range) => self.declarations.sort(range)?,
            None if number < 0 => Type::int(),
            None => Type::unsigned(),
        };
        let value = Value::Int(number);
        if ty.contains(&value) { Ok(Expr::constant(ty, value)) } else { Err(outside(element, number, &ty)) }
    }

    fn conditions(&mut self, element: &'a Element<'a>, count: impl RangeBounds<usize>) -> Result<Vec<Expr>> {
        operands(element, count)?.into_iter().map(|operand| self.condition(operand)).collect()
    }

    fn arithmetic(&mut self, element: &'a Element<'a>, op: Arith) -> Result<Expr> {
        let operands = operands(element, 2..=2)?;
        Ok(Expr::new(Type::int(), Op::Arith(op, self.number(operands[0])?, self.number(operands[1])?)))
    }

    fn comparison(&mut self, element: &'a Element<'a>, relation: Compare) -> Result<Expr> {
        let operands = operands(element, 2..=2)?;
        let (left, right) = match (self.term(operands[0], None)?, self.term(operands[1], None)?) {
            (Term::One(left), Term::One(right)) => (left, right),
            (left, right) => {
                let (left, right) = (left.into_bag(), right.into_bag());
                if left.ty != right.ty {
                    return Err(mismatch(operands[1], &right.ty, &left.ty));
                }
                let is_same = Expr::new(Type::bool(), Op::SameTokens(left, right));
                return match relation {
                    Compare::Eq => Ok(is_same),
                    Compare::Ne => Ok(Expr::new(Type::bool(), Op::Not(is_same))),
                    _ => Err(element.error("multisets have no order; `<contains>` compares them")),
                };
            }
        };
        // A value is compared with a class through its own class.
        for partition in self.declarations.partitions.values() {
            if (&left.ty, &right.ty) == (&partition.base, &partition.ty) {
                return Ok(Expr::compare(relation, class_of(element, partition, left)?, right));
            } else if (&left.ty, &right.ty) == (&partition.ty, &partition.base) {
                return Ok(Expr::compare(relation, left, class_of(element, partition, right)?));
            }
        }
        if !are_comparable(&left.ty, &right.ty) {
            return Err(mismatch(operands[1], &right.ty, &left.ty));
        }
        Ok(Expr::compare(relation, left, right))
    }
}

/// The subterms of an operator, whose number must be in a range.
pub fn operands<'a>(
    element: &'a Element<'a>,
    count: impl RangeBounds<usize>,
) -> Result<Vec<&'a Element<'a>>> {
    let unwrap =
        |child: &'a Element<'a>| if child.name == "subterm" { child.only_child() } else { Ok(child) };
    if !count.contains(&element.children.len()) {
        return Err(element.error(format!(
            "`<{}>` cannot take {} subterms",
            element.name,
            element.children.len()
        )));
    }
    element.children.iter().map(unwrap).collect()
}

fn are_comparable(left: &Type, right: &Type) -> bool {
    match (left.kind(), right.kind()) {
        (Kind::Struct(left), Kind::Struct(right)) if left.len() == right.len() => {
            left.iter().zip(right).all(|(left, right)| are_comparable(&left.ty, &right.ty))
        }
        _ => left == right || is_integer(left) && is_integer(right),
    }
}

/// An integer fits any range that holds it, which for a variable shows only when it has a value.
fn convert(element: &Element, value: Expr, sort: &Type) -> Result<Expr> {
    match value.as_const() {
        _ if value.ty == *sort => Ok(value),
        _ if !is_integer(&value.ty) || !is_integer(sort) => Err(mismatch(element, &value.ty, sort)),
        Some(number) if sort.contains(number) => Ok(Expr::constant(sort.clone(), number.clone())),
        Some(number) => Err(outside(element, number.int(), sort)),
        None => Ok(Expr::new(sort.clone(), Op::Check(value))),
    }
}

fn class(partition: &Partition, position: usize) -> Expr {
    Expr::constant(
        partition.ty.clone(),
        partition.ty.unrank(position as u128).expect("each class is a value"),
    )
}

fn class_of(element: &Element, partition: &Partition, value: Expr) -> Result<Expr> {
    let classes = partition.classes.iter().enumerate();
    let mut table: Vec<_> =
        classes.flat_map(|(at, members)| members.iter().map(move |value| (value, at))).collect();
    if Some(table.len() as u128) != partition.base.count() {
        return Err(
            element.error(format!("the partition `{}` leaves some values without a class", partition.ty))
        );
    }
    table.sort_unstable();
    let branches = table.into_iter().map(|(_, position)| class(partition, position)).collect();
    Ok(Expr::new(partition.ty.clone(), Op::Select(Expr::new(Type::unsigned(), Op::Rank(value)), branches)))
}

fn outside(element: &Element, number: i64, sort: &Type) -> Diagnostic {
    element.error(format!("{number} is outside the sort `{sort}`"))
}

fn mismatch(element: &Element, found: &Type, wanted: &Type) -> Diagnostic {
    element.error(format!("this term is of sort `{found}`, where `{wanted}` is needed"))
}
