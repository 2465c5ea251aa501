//! LoLA's low-level nets.

use netfold_model::net::ArcKind;
use netfold_model::{PlaceId, Tokens};

use super::draft::Draft;
use super::scanner::{Scanner, Word};
use crate::Result;

/// The words that are no names.
pub const KEYWORDS: [&str; 9] =
    ["PLACE", "SAFE", "MARKING", "TRANSITION", "CONSUME", "PRODUCE", "WEAK", "STRONG", "FAIR"];

/// Whether a character may stand in a name.
pub fn is_name_part(c: char) -> bool {
    !c.is_whitespace() && !matches!(c, ',' | ';' | ':' | '(' | ')' | '{' | '}')
}

pub fn read(draft: &mut Draft<'_>) -> Result<()> {
    let mut text = Scanner::new(draft.source, &[("/*", "*/"), ("{", "}")]);
    expect(&mut text, "PLACE")?;
    while !eat(&mut text, "MARKING") {
        // `SAFE n:` promises a bound, and limits nothing.
        if eat(&mut text, "SAFE") {
            text.take_while(|c| c.is_ascii_digit());
            text.expect(":")?;
        }
        text.list(";", |text| draft.declare_place(&name(text)?).map(drop))?;
    }
    for (place, tokens) in multiset(&mut text, draft)? {
        draft.mark(place, tokens);
    }
    let mut is_fairness_reported = false;
    while !text.is_at_end() {
        expect(&mut text, "TRANSITION")?;
        let transition = draft.declare_transition(&name(&mut text)?)?;
        if eat(&mut text, "WEAK") || eat(&mut text, "STRONG") {
            expect(&mut text, "FAIR")?;
            if !std::mem::replace(&mut is_fairness_reported, true) {
                let warning =
                    text.error("netfold does not assume this fairness: LTL formulas speak of all runs");
                draft.warn(warning.help("state it in the formula, or in a `.pn` model"));
            }
        }
        for (keyword, kind) in [("CONSUME", ArcKind::Input), ("PRODUCE", ArcKind::Output)] {
            expect(&mut text, keyword)?;
            for (place, weight) in multiset(&mut text, draft)? {
                draft.builder.arc(kind, place, transition, weight);
            }
        }
    }
    Ok(())
}

fn eat(text: &mut Scanner<'_>, keyword: &str) -> bool {
    text.peek_while(is_name_part) == keyword && text.eat(keyword)
}

fn expect(text: &mut Scanner<'_>, keyword: &str) -> Result<()> {
    if eat(text, keyword) { Ok(()) } else { Err(text.expected(&format!("`{keyword}`"))) }
}

fn name<'a>(text: &mut Scanner<'a>) -> Result<Word<'a>> {
    if KEYWORDS.contains(&text.peek_while(is_name_part)) {
        return Err(text.expected("a name"));
    }
    text.word("a name", is_name_part)
}

fn multiset(text: &mut Scanner<'_>, draft: &Draft<'_>) -> Result<Vec<(PlaceId, Tokens)>> {
    text.list(";", |text| {
        Ok((draft.known_place(&name(text)?)?, if text.eat(":") { text.count()? } else { 1 }))
    })
}
