//! The Model Checking Contest's property XML.

use std::path::Path;

use netfold_model::{Atom, Directory, Formula, Linear, MAX_FORMULA_DEPTH, PlaceId, Property, Query, Source};

use crate::Result;
use crate::xml::{Element, Xml};

/// Reads the formulas of any examination; [`crate::xml::decode`] gives the source.
///
/// `A X a` is both LTL and CTL, and they differ in a dead marking. It is LTL where the file's name or the
/// formula's id names an LTL examination.
pub fn read_properties(source: &Source, names: &Directory<'_>) -> Result<Vec<Property>> {
    let (mut xml, root) = Xml::open(source)?;
    if root.name != "property-set" {
        return Err(root.error(format!("expected `<property-set>`, and found `<{}>`", root.name)));
    }
    let names_ltl = |name: &str| name.contains("LTLCardinality") || name.contains("LTLFireability");
    let is_ltl_file = names_ltl(&Path::new(&source.name).file_name().unwrap_or_default().to_string_lossy());
    let mut properties = Vec::new();
    while let Some(tag) = xml.child()? {
        if tag.name != "property" {
            return Err(tag.not_understood());
        }
        let property = xml.tree(tag)?;
        let name = property.expect("id")?.text.to_string();
        let top = property.expect("formula")?.only_child()?;
        let query = if top.name == "place-bound" {
            Some(Query::Bound(Linear::sum(places(top, names)?)))
        } else {
            match formula(top, names, 0)? {
                Formula::All(path) if is_ltl_file || names_ltl(&name) => Query::linear_time(*path),
                formula => Query::classify(formula),
            }
        };
        let query = query.ok_or_else(|| top.error("this formula is neither CTL nor LTL"))?;
        properties.push(Property { name, query });
    }
    xml.finish()?;
    Ok(properties)
}

fn formula(element: &Element<'_>, names: &Directory<'_>, depth: usize) -> Result<Formula> {
    if depth >= MAX_FORMULA_DEPTH {
        return Err(element.error(format!("this formula nests more than {MAX_FORMULA_DEPTH} deep")));
    }
    let inside = |parent: &Element<'_>| formula(parent.only_child()?, names, depth + 1).map(Box::new);
    let parts = || element.children.iter().map(|part| formula(part, names, depth + 1)).collect::<Result<_>>();
    Ok(match element.name {
        "true" => Formula::Const(true),
        "false" => Formula::Const(false),
        "negation" => !*inside(element)?,
        "conjunction" => Formula::And(parts()?),
        "disjunction" => Formula::Or(parts()?),
        "all-paths" => Formula::All(inside(element)?),
        "exists-path" => Formula::Exists(inside(element)?),
        "next" => Formula::Next(inside(element)?),
        "finally" => Formula::Finally(inside(element)?),
        "globally" => Formula::Globally(inside(element)?),
        "until" => match element.children.iter().find(|part| !matches!(part.name, "before" | "reach")) {
            Some(other) => return Err(other.not_understood()),
            None => Formula::Until(inside(element.expect("before")?)?, inside(element.expect("reach")?)?),
        },
        _ => atom(element, names)?,
    })
}

fn atom(element: &Element<'_>, names: &Directory<'_>) -> Result<Formula> {
    let difference = || {
        let [left, right] = &element.children[..] else {
            return Err(element.error("a comparison needs two operands"));
        };
        let (mut terms, mut constant) = (Vec::new(), 0);
        add(left, 1, names, &mut terms, &mut constant)?;
        add(right, -1, names, &mut terms, &mut constant)?;
        Ok((Linear::new(terms).expect("unit weights do not overflow"), -constant))
    };
    let equality = |(sum, value): (Linear, i128)| {
        Formula::And(vec![Formula::at_most(sum.clone(), value), Formula::at_least(sum, value)])
    };
    match element.name {
        "deadlock" => Ok(Formula::Atom(Atom::Deadlock)),
        "is-fireable" => {
            let transitions = listed(element, "transition", |name| names.transition(name))?;
            Ok(Formula::Atom(Atom::Fireable(transitions)))
        }
        "integer-le" => difference().map(|(sum, value)| Formula::at_most(sum, value)),
        "integer-lt" => difference().map(|(sum, value)| Formula::at_most(sum, value - 1)),
        "integer-ge" => difference().map(|(sum, value)| Formula::at_least(sum, value)),
        "integer-gt" => difference().map(|(sum, value)| Formula::at_least(sum, value + 1)),
        "integer-eq" => difference().map(equality),
        "integer-ne" => difference().map(|sides| !equality(sides)),
        _ => Err(element.not_understood()),
    }
}

/// Adds `sign` times an integer expression to a sum.
fn add(
    element: &Element<'_>,
    sign: i64,
    names: &Directory<'_>,
    terms: &mut Vec<(PlaceId, i64)>,
    constant: &mut i128,
) -> Result<()> {
    match element.name {
        "integer-constant" => {
            let text = &element.text;
            let value: i64 =
                text.parse().map_err(|_| element.error(format!("`{text}` is no 64-bit integer")))?;
            *constant += i128::from(sign) * i128::from(value);
        }
        "tokens-count" => terms.extend(places(element, names)?.into_iter().map(|place| (place, sign))),
        "integer-sum" | "integer-difference" => {
            for (index, part) in element.children.iter().enumerate() {
                let is_taken_away = index > 0 && element.name == "integer-difference";
                add(part, if is_taken_away { -sign } else { sign }, names, terms, constant)?;
            }
        }
        _ => return Err(element.not_understood()),
    }
    Ok(())
}

fn places(element: &Element<'_>, names: &Directory<'_>) -> Result<Vec<PlaceId>> {
    listed(element, "place", |name| names.place(name))
}

fn listed<T>(list: &Element<'_>, kind: &str, find: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>> {
    let look_up = |item: &Element<'_>| {
        if item.name == kind {
            find(&item.text).map_err(|why| item.error(why))
        } else {
            Err(item.not_understood())
        }
    };
    list.children.iter().map(look_up).collect()
}
