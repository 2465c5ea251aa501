//! APT's nets, whose sections may come in any order.

use netfold_model::net::ArcKind;
use netfold_model::{PlaceId, Tokens};

use super::draft::{Draft, Node};
use super::numbers;
use super::scanner::{Scanner, Word, is_word_part};
use crate::Result;

type Multiset<'a> = Vec<(Word<'a>, Tokens)>;

pub fn read(draft: &mut Draft<'_>) -> Result<()> {
    let mut text = Scanner::new(draft.source, &[("//", "\n"), ("/*", "*/")]);
    let (mut flows, mut initial, mut finals) = (Vec::new(), Vec::new(), Vec::new());
    let continues = |text: &Scanner<'_>| !text.is_at_end() && !text.rest().starts_with('.');
    while !text.is_at_end() {
        text.expect(".")?;
        match text.take_while(is_word_part) {
            "name" => draft.name(&string(&mut text)?.text),
            "description" => drop(string(&mut text)?),
            "type" => match text.take_while(is_word_part) {
                "PN" | "LPN" => {}
                other => {
                    return Err(text.error(format!("this file holds no Petri net: its type is `{other}`")));
                }
            },
            "options" => {
                while continues(&text) {
                    option(&mut text)?;
                    text.eat(",");
                }
            }
            section @ ("places" | "transitions") => {
                while continues(&text) {
                    node(&mut text, draft, section == "places")?;
                }
            }
            "flows" => {
                while continues(&text) {
                    let name = text.word("a transition", is_word_part)?;
                    text.expect(":")?;
                    let inputs = multiset(&mut text)?;
                    text.expect("->")?;
                    flows.push((name, inputs, multiset(&mut text)?));
                }
            }
            "initial_marking" if continues(&text) => initial.extend(multiset(&mut text)?),
            "initial_marking" => {}
            "final_markings" => {
                while continues(&text) {
                    finals.push(multiset(&mut text)?);
                }
            }
            other => return Err(text.error(format!("netfold does not understand the section `.{other}`"))),
        }
    }
    for (name, inputs, outputs) in flows {
        let transition = draft.known("transition", &name, &draft.transitions)?;
        for (kind, side) in [(ArcKind::Input, inputs), (ArcKind::Output, outputs)] {
            for (place, weight) in resolved(draft, side)? {
                draft.builder.arc(kind, place, transition, weight);
            }
        }
    }
    for (place, tokens) in resolved(draft, initial)? {
        draft.mark(place, tokens);
    }
    for marking in finals {
        let marking = resolved(draft, marking)?;
        draft.add_final_marking(marking);
    }
    Ok(())
}

fn node(text: &mut Scanner<'_>, draft: &mut Draft<'_>, is_place: bool) -> Result<()> {
    let name = text.word("a name", is_word_part)?;
    let node = if is_place {
        Node::Place(draft.declare_place(&name)?)
    } else {
        Node::Transition(draft.declare_transition(&name)?)
    };
    let options = if text.eat("[") { text.list("]", option)? } else { Vec::new() };
    for (_, label) in options.into_iter().filter(|option| option.0 == "label") {
        draft.source.check_encoding(label.span)?;
        draft.label(node, &label.text);
    }
    Ok(())
}

fn string<'a>(text: &mut Scanner<'a>) -> Result<Word<'a>> {
    if text.rest().starts_with('"') { text.quoted('"', &[]) } else { Err(text.expected("a text in quotes")) }
}

/// Reads `key`, or `key=value`.
fn option<'a>(text: &mut Scanner<'a>) -> Result<(String, Word<'a>)> {
    let key = text.word("an option", is_word_part)?;
    let value = match text.eat("=") {
        false => key.clone(),
        true if text.rest().starts_with('"') => string(text)?,
        true => text.word("a value", |c| c.is_ascii_digit() || matches!(c, '-' | '.'))?,
    };
    Ok((key.text.into_owned(), value))
}

fn multiset<'a>(text: &mut Scanner<'a>) -> Result<Multiset<'a>> {
    text.expect("{")?;
    text.list("}", |text| {
        let first = text.word("a place", is_word_part)?;
        if !text.eat("*") {
            return Ok((first, 1));
        }
        let count = numbers::count(&first.text).map_err(|why| text.error(why))?;
        Ok((text.word("a place", is_word_part)?, count))
    })
}

fn resolved(draft: &Draft<'_>, multiset: Multiset<'_>) -> Result<Vec<(PlaceId, Tokens)>> {
    multiset.iter().map(|(name, count)| Ok((draft.known_place(name)?, *count))).collect()
}
