//! Declarations: sorts with their constants, partitions, variables and named operators.

use std::borrow::Cow;
use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use netfold_model::typed::{Component, Kind, Leaf, Type, Value};

use super::{declare, look_up};
use crate::Result;
use crate::xml::Element;

/// The longest chain of sorts that are defined by one another.
const MAX_SORT_DEPTH: usize = 64;

/// The most components of a product, those of nested products included.
pub const MAX_WIDTH: usize = 1000;

/// The sort with one value.
pub fn dot() -> Type {
    product(Vec::new())
}

/// A product of one sort is that sort: files write the two interchangeably.
pub fn product(mut parts: Vec<Type>) -> Type {
    if parts.len() == 1 {
        return parts.remove(0);
    }
    let component = |(at, ty)| Component { name: format!("_{at}"), ty };
    Type::composite(Kind::Struct((1..).zip(parts).map(component).collect()))
}

/// Whether the sort is a range of integers. Enumerations have names, even if their constants are numbers.
pub fn is_integer(ty: &Type) -> bool {
    matches!(ty.kind(), Kind::Leaf(Leaf::Int | Leaf::Unsigned))
        && (ty.name().is_none() || *ty == Type::int() || *ty == Type::unsigned())
}

/// An integer in an attribute.
pub fn integer(element: &Element, attribute: &str, low: i64, high: i64) -> Result<i64> {
    let text = element.required(attribute)?;
    let number = text.trim().parse().ok().filter(|number| (low..=high).contains(number));
    number.ok_or_else(|| element.error(format!("`{text}` is not an integer from {low} to {high}")))
}

/// A division of a sort into classes, which are the values of a sort of their own.
pub struct Partition {
    pub base: Type,
    pub ty: Type,
    /// The members of each class.
    pub classes: Vec<Vec<Value>>,
}

/// What a `<useroperator>` stands for.
pub enum Operator<'a> {
    Constant(Type, Value),
    Class { partition: Cow<'a, str>, position: usize },
    Named(&'a Element<'a>),
}

#[derive(Default)]
pub struct Declarations<'a> {
    sorts: HashMap<Cow<'a, str>, (&'a Element<'a>, OnceCell<Type>)>,
    pub operators: HashMap<Cow<'a, str>, Operator<'a>>,
    pub partitions: HashMap<Cow<'a, str>, Partition>,
    /// Each variable's name and sort.
    pub variables: HashMap<Cow<'a, str>, (String, Type)>,
}

impl<'a> Declarations<'a> {
    /// Declarations may come in any order.
    pub fn new(elements: &[&'a Element<'a>]) -> Result<Self> {
        let mut this = Self::default();
        let named = |name| elements.iter().copied().filter(move |element| element.name == name);
        for &element in elements {
            match element.name {
                "namedsort" | "partition" => declare(&mut this.sorts, element, (element, OnceCell::new()))?,
                "namedoperator" => declare(&mut this.operators, element, Operator::Named(element))?,
                "variabledecl" => {}
                _ => return Err(element.not_understood()),
            }
        }
        for element in named("namedsort") {
            let ty = this.declared_sort(element, "id", 0)?;
            for (constant, value) in element.only_child()?.all("feconstant").zip(ty.values()) {
                declare(&mut this.operators, constant, Operator::Constant(ty.clone(), value))?;
            }
        }
        named("partition").try_for_each(|element| this.add_partition(element))?;
        for element in named("variabledecl") {
            let variable = (title(element)?.into_owned(), this.sort(element.only_child()?)?);
            declare(&mut this.variables, element, variable)?;
        }
        Ok(this)
    }

    fn add_partition(&mut self, element: &'a Element<'a>) -> Result<()> {
        let base = element.children.iter().find(|child| child.name != "partitionelement");
        let base =
            self.sort(base.ok_or_else(|| element.error("a partition needs the sort that it divides"))?)?;
        let (mut classes, mut seen) = (Vec::new(), HashSet::default());
        for class in element.all("partitionelement") {
            let mut members = Vec::new();
            for member in &class.children {
                let value = match member.name {
                    "useroperator" => match look_up(&self.operators, "constant", member, "declaration")? {
                        Operator::Constant(ty, value) if *ty == base => Some(value.clone()),
                        _ => None,
                    },
                    _ => Some(Value::Int(integer(member, "value", i32::MIN.into(), i32::MAX.into())?)),
                };
                let value = value.filter(|value| base.contains(value) && seen.insert(value.clone()));
                members.push(
                    value.ok_or_else(|| member.error("this is of another sort, or in a class already"))?,
                );
            }
            let meaning = Operator::Class { partition: element.required("id")?, position: classes.len() };
            declare(&mut self.operators, class, meaning)?;
            classes.push(members);
        }
        let partition = Partition { base, ty: self.declared_sort(element, "id", 0)?, classes };
        declare(&mut self.partitions, element, partition)
    }

    pub fn sort(&self, element: &Element) -> Result<Type> {
        self.nested_sort(element, 0)
    }

    fn declared_sort(&self, user: &Element, attribute: &str, depth: usize) -> Result<Type> {
        let (element, known) = look_up(&self.sorts, "sort", user, attribute)?;
        if let Some(ty) = known.get() {
            return Ok(ty.clone());
        }
        let ty = match element.children.first() {
            _ if element.name == "partition" => enumeration(element, element, "partitionelement")?,
            Some(body) if body.name.ends_with("enumeration") => enumeration(element, body, "feconstant")?,
            _ => self.nested_sort(element.only_child()?, depth + 1)?,
        };
        Ok(known.get_or_init(|| ty).clone())
    }

    fn nested_sort(&self, element: &Element, depth: usize) -> Result<Type> {
        if depth > MAX_SORT_DEPTH {
            return Err(element
                .error(format!("this sort is defined by itself, or nests more than {MAX_SORT_DEPTH} deep")));
        }
        Ok(match element.name {
            "usersort" => self.declared_sort(element, "declaration", depth)?,
            "dot" => dot(),
            "bool" => Type::bool(),
            "integer" => Type::int(),
            "natural" => Type::unsigned(),
            "positive" => Type::leaf(Leaf::Unsigned, 1, u32::MAX.into()),
            "finiteintrange" => {
                let start = integer(element, "start", i32::MIN.into(), i32::MAX.into())?;
                Type::leaf(Leaf::Int, start, integer(element, "end", start, i32::MAX.into())?)
            }
            "productsort" => {
                let parts = element.children.iter().map(|part| self.nested_sort(part, depth + 1));
                let ty = product(parts.collect::<Result<_>>()?);
                if width(&ty) > MAX_WIDTH {
                    return Err(element.error(format!("this product has more than {MAX_WIDTH} components")));
                }
                ty
            }
            _ => return Err(element.not_understood()),
        })
    }
}

fn width(ty: &Type) -> usize {
    ty.components().iter().map(|part| 1 + width(&part.ty)).sum()
}

fn title<'a>(element: &Element<'a>) -> Result<Cow<'a, str>> {
    element.attribute("name")?.filter(|name| !name.is_empty()).map_or_else(|| element.required("id"), Ok)
}

/// Constants that are named by consecutive numbers become those numbers, and so are shown without quotes.
fn enumeration(declaration: &Element, body: &Element, constant: &str) -> Result<Type> {
    let mut names = body.all(constant).map(title).collect::<Result<Vec<_>>>()?;
    if names.iter().collect::<HashSet<_>>().len() < names.len() {
        names = body.all(constant).map(|constant| constant.required("id")).collect::<Result<_>>()?;
    }
    let first = names.first().ok_or_else(|| body.error("a sort needs at least one value"))?;
    let last = names.len() as i64 - 1;
    let ty = match first.parse::<u16>().map(i64::from) {
        Ok(start) if (start..).zip(&names).all(|(number, name)| number.to_string() == *name) => {
            Type::leaf(Leaf::Int, start, start + last)
        }
        _ => Type::leaf(Leaf::Enum(names.into_iter().map(String::from).zip(0..).collect()), 0, last),
    };
    Ok(ty.named(declaration.required("id")?))
}
