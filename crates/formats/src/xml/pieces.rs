//! From XML's text to tags and text.
//!
//! Reading a large net is mostly this, so tags and plain attribute values, which are short, are scanned here
//! a word at a time. All else goes to `quick-xml`: comments, declarations, CDATA, entities and escaped values.

use std::borrow::Cow;

use netfold_model::Diagnostic;
use quick_xml::Reader;
use quick_xml::events::{BytesText, Event};

use super::{MAX_DEPTH, Tag, Xml};
use crate::Result;

pub(super) enum Piece<'a> {
    Open(Tag<'a>),
    Text(Cow<'a, str>),
    Close,
}

/// The position of the first byte from `at` on that is one of `wanted` or less than `below`, else the length.
#[inline(always)]
fn seek<const N: usize>(bytes: &[u8], mut at: usize, wanted: [u8; N], below: u8) -> usize {
    const ONES: u64 = u64::MAX / 255;
    while let Some(chunk) = bytes.get(at..at + 8) {
        let word = u64::from_le_bytes(chunk.try_into().expect("there are eight"));
        // A byte that is too small borrows, and sets its top bit. The lowest such bit is never a false one.
        let less = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
        let hits = wanted
            .iter()
            .fold(less(word, below), |hits, &byte| hits | less(word ^ (ONES * u64::from(byte)), 1));
        if hits != 0 {
            return at + hits.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    (at..bytes.len()).find(|&at| wanted.contains(&bytes[at]) || bytes[at] < below).unwrap_or(bytes.len())
}

#[inline(always)]
fn after_blanks(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(|&byte| byte <= b' ') {
        at += 1;
    }
    at
}

/// The values of some attributes, if all are written `key="value"`, need no decoding and occur once.
#[inline(always)]
pub(super) fn plain_attributes<'a, const N: usize>(
    text: &'a str,
    names: [&str; N],
) -> Option<[Option<&'a str>; N]> {
    let (bytes, mut values) = (text.as_bytes(), [None; N]);
    let mut at = after_blanks(bytes, 0);
    while at < bytes.len() {
        let equals = seek(bytes, at, [b'='], b'!');
        let end = seek(bytes, equals + 2, [b'"', b'&'], b' ');
        if bytes.get(equals..equals + 2)? != b"=\"" || *bytes.get(end)? != b'"' {
            return None;
        }
        for (name, value) in names.iter().zip(&mut values) {
            if name.as_bytes() == &bytes[at..equals] && value.replace(&text[equals + 2..end]).is_some() {
                return None;
            }
        }
        at = after_blanks(bytes, end + 1);
    }
    Some(values)
}

impl<'a> Xml<'a> {
    #[inline(always)]
    pub(super) fn piece(&mut self, skips_blanks: bool) -> Result<Piece<'a>> {
        if std::mem::take(&mut self.is_in_empty) {
            self.open.pop();
            return Ok(Piece::Close);
        }
        let text = self.source.text.as_str();
        if skips_blanks {
            self.at = after_blanks(text.as_bytes(), self.at);
        }
        match text.as_bytes()[self.at..] {
            [] | [b'&', ..] | [b'<', b'!' | b'?', ..] => self.rare_piece(),
            [b'<', b'/', ..] => self.end_tag().map(|()| Piece::Close),
            [b'<', ..] => self.start_tag().map(Piece::Open),
            _ => {
                let (start, end) = (self.at, seek(text.as_bytes(), self.at, [b'<', b'&', b'\r'], 0));
                let has_returns = text.as_bytes().get(end) == Some(&b'\r');
                self.at = if has_returns { seek(text.as_bytes(), end, [b'<', b'&'], 0) } else { end };
                let text = &text[start..self.at];
                Ok(Piece::Text(if has_returns {
                    BytesText::from_escaped(text).xml10_content()
                } else {
                    text.into()
                }))
            }
        }
    }

    #[inline]
    fn start_tag(&mut self) -> Result<Tag<'a>> {
        let (text, start) = (self.source.text.as_str(), self.at + 1);
        let bytes = text.as_bytes();
        let (mut local, mut name_end) = (start, seek(bytes, start, [b'>', b'/', b':'], b'#'));
        if bytes.get(name_end) == Some(&b':') {
            (local, name_end) = (name_end + 1, seek(bytes, name_end + 1, [b'>', b'/'], b'#'));
        }
        let mut end = name_end;
        loop {
            match bytes.get(end) {
                Some(b'>') if local < name_end => break,
                Some(b'<' | b'>') => return Err(self.malformed("this tag lacks its name or its `>`")),
                Some(&quote @ (b'"' | b'\'')) => end = seek(bytes, end + 1, [quote], 0) + 1,
                Some(_) => end = seek(bytes, end, [b'>', b'<', b'"', b'\''], 0),
                None => return Err(self.malformed("the file ends inside this tag")),
            }
        }
        self.is_in_empty = end > name_end && bytes[end - 1] == b'/';
        let attributes = &text[name_end..end - usize::from(self.is_in_empty)];
        let tag = Tag { name: &text[local..name_end], attributes, source: self.source };
        if self.open.len() == MAX_DEPTH {
            return Err(tag.error(format!("elements nest more than {MAX_DEPTH} deep")));
        }
        self.open.push(&text[start..name_end]);
        self.at = end + 1;
        Ok(tag)
    }

    #[inline]
    fn end_tag(&mut self) -> Result<()> {
        let (bytes, start) = (self.source.text.as_bytes(), self.at + 2);
        let name = self.open.pop().ok_or_else(|| self.malformed("this tag closes no element"))?;
        let end = after_blanks(bytes, start + name.len());
        if bytes.get(end) != Some(&b'>') || !bytes[start..].starts_with(name.as_bytes()) {
            let is_cut = !bytes[start..].contains(&b'>');
            return Err(self.malformed(if is_cut {
                "the file ends inside this tag".into()
            } else {
                format!("expected `</{name}>`")
            }));
        }
        self.at = end + 1;
        Ok(())
    }

    #[cold]
    fn rare_piece(&mut self) -> Result<Piece<'a>> {
        let rest = &self.source.text[self.at..];
        let mut reader = Reader::from_str(rest);
        let event = reader.read_event().map_err(|error| self.malformed(error))?;
        let written = &rest[..reader.buffer_position() as usize];
        let text = match event {
            Event::Eof if self.open.is_empty() => return Ok(Piece::Close),
            Event::Eof => {
                let end = self.source.text.trim_end().len();
                return Err(self.source.error(end..end, "the file ends inside an element: it is cut short"));
            }
            Event::DocType(_) if written.contains("<!ENTITY") => {
                return Err(self
                    .source
                    .error(self.at..self.at + 9, "netfold does not read XML that declares entities"));
            }
            Event::GeneralRef(_) => quick_xml::escape::unescape(written)
                .map_err(|_| self.malformed(format!("`{written}` is no entity of XML")))?,
            Event::CData(text) => text.xml10_content(),
            _ => Cow::Borrowed(""),
        };
        self.at += written.len();
        Ok(Piece::Text(text))
    }

    #[cold]
    fn malformed(&self, why: impl std::fmt::Display) -> Diagnostic {
        self.source.error(self.at..self.at + 1, format!("this is not well-formed XML: {why}"))
    }
}
