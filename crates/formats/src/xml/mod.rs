//! A cursor over XML that knows its position, for every XML format.
//!
//! Invariant: each [`Tag`] that the cursor hands out is finished in exactly one way before its next sibling
//! is asked for: by [`Xml::child`] until that gives `None`, or by [`Xml::skip`], [`Xml::text`] or
//! [`Xml::tree`]. Entities other than XML's own five are never expanded, so nothing outside is ever read.

mod pieces;

use std::borrow::Cow;
use std::ops::{Deref, Range};

use encoding_rs::UTF_8;
use netfold_model::{Diagnostic, Source};
use quick_xml::events::Event;
use quick_xml::events::attributes::Attributes;
use quick_xml::{Reader, XmlVersion};

use crate::Result;
use pieces::Piece;

/// Elements may nest this deep, so that recursion over a tree is safe.
pub const MAX_DEPTH: usize = 1200;

/// Turns a file into text, in the encoding that its byte-order mark or XML declaration names, else UTF-8.
pub fn decode(name: &str, bytes: Vec<u8>) -> Result<Source> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(256)]);
    let declared = match Reader::from_str(head.trim_start()).read_event() {
        Ok(Event::Decl(declaration)) => declaration.encoder().map(|encoding| encoding.output_encoding()),
        _ => quick_xml::encoding::detect_encoding(&bytes).map(|detected| detected.encoding()),
    };
    let (text, encoding, is_damaged) = declared.unwrap_or(UTF_8).decode(&bytes);
    let text = match text {
        Cow::Borrowed(text) if text.len() == bytes.len() => String::from_utf8(bytes).expect("it was checked"),
        text => text.into_owned(),
    };
    let source = Source::new(name, text);
    if is_damaged && is_xml(&source) {
        let at = source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        return Err(source
            .error(at..at, format!("this text is not in the {} encoding", encoding.name()))
            .help("save the file as UTF-8, or name its encoding: <?xml version=\"1.0\" encoding=\"ISO-8859-1\"?>"));
    }
    Ok(source)
}

/// Whether a text begins like XML.
pub fn is_xml(source: &Source) -> bool {
    source.text.trim_start().starts_with('<')
}

/// A start tag.
#[derive(Clone, Copy, Debug)]
pub struct Tag<'a> {
    /// The element's name, without a namespace prefix.
    pub name: &'a str,
    attributes: &'a str,
    source: &'a Source,
}

impl<'a> Tag<'a> {
    /// The bytes of the name and attributes in the source.
    pub fn span(&self) -> Range<usize> {
        let start = self.name.as_ptr().addr() - self.source.text.as_ptr().addr();
        start..start + self.name.len() + self.attributes.len()
    }

    /// An error at this tag.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.source.error(self.span(), message)
    }

    /// The error for an element that may change the net's meaning and that the reader does not know.
    pub fn not_understood(&self) -> Diagnostic {
        self.error(format!("netfold does not understand the element `<{}>` here", self.name))
    }

    /// The values of several attributes, found in one pass.
    #[inline]
    pub fn attributes<const N: usize>(&self, names: [&str; N]) -> Result<[Option<Cow<'a, str>>; N]> {
        match pieces::plain_attributes(self.attributes, names) {
            Some(values) => Ok(values.map(|value| value.map(Cow::Borrowed))),
            None => self.any_attributes(names),
        }
    }

    #[cold]
    fn any_attributes<const N: usize>(&self, names: [&str; N]) -> Result<[Option<Cow<'a, str>>; N]> {
        let mut values = [const { None }; N];
        for attribute in Attributes::new(self.attributes, 0).with_checks(false) {
            let attribute = attribute.map_err(|_| self.error("an attribute of this tag is malformed"))?;
            let key = attribute.key.into_inner();
            if let Some(slot) = names.iter().position(|&name| name == key) {
                let value = attribute
                    .normalized_value(XmlVersion::Implicit1_0)
                    .map_err(|error| self.error(format!("attribute `{key}` is malformed: {error}")))?;
                if values[slot].replace(value).is_some() {
                    return Err(self.error(format!("attribute `{key}` is given twice")));
                }
            }
        }
        Ok(values)
    }

    /// Refuses an attribute that has one of these names, in any case, unless it is among those that are `read`.
    /// A tag with no more attributes than the `found` ones is not searched.
    pub(crate) fn refuse_attributes(&self, names: &[&str], read: &[&str], found: usize) -> Result<()> {
        if self.attributes.bytes().filter(|&byte| byte == b'=').count() <= found {
            return Ok(());
        }
        for attribute in Attributes::new(self.attributes, 0).with_checks(false).map_while(|one| one.ok()) {
            let key = attribute.key.into_inner();
            if !read.contains(&key) && names.iter().any(|name| name.eq_ignore_ascii_case(key)) {
                let name = self.name;
                return Err(
                    self.error(format!("netfold does not understand the attribute `{key}` of `<{name}>`"))
                );
            }
        }
        Ok(())
    }

    /// The value of an attribute, if it is there.
    pub fn attribute(&self, name: &str) -> Result<Option<Cow<'a, str>>> {
        self.attributes([name]).map(|[value]| value)
    }

    /// The value of an attribute that must be there.
    pub fn required(&self, name: &str) -> Result<Cow<'a, str>> {
        self.attribute(name)?.ok_or_else(|| self.lacks(name))
    }

    /// Whether an attribute is there and has this value.
    pub fn has(&self, name: &str, value: &str) -> Result<bool> {
        Ok(self.attribute(name)?.is_some_and(|given| given.trim() == value))
    }

    /// The error for a missing attribute.
    pub fn lacks(&self, name: &str) -> Diagnostic {
        self.error(format!("`<{}>` needs the attribute `{name}`", self.name))
    }
}

/// An element with all that it holds.
#[derive(Clone, Debug)]
pub struct Element<'a> {
    /// Its start tag.
    pub tag: Tag<'a>,
    /// The elements in it.
    pub children: Vec<Element<'a>>,
    /// The text directly in it, trimmed.
    pub text: Cow<'a, str>,
}

impl<'a> Element<'a> {
    /// The children of this name.
    pub fn all<'e>(&'e self, name: &'e str) -> impl Iterator<Item = &'e Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The first child of this name.
    pub fn find(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    /// The first child of this name, which must be there.
    pub fn expect(&self, name: &str) -> Result<&Self> {
        self.find(name).ok_or_else(|| self.error(format!("`<{}>` needs a `<{name}>`", self.name)))
    }

    /// The one child that the element must have.
    pub fn only_child(&self) -> Result<&Self> {
        match &self.children[..] {
            [child] => Ok(child),
            _ => Err(self.error(format!("`<{}>` must hold exactly one element", self.name))),
        }
    }
}

impl<'a> Deref for Element<'a> {
    type Target = Tag<'a>;

    fn deref(&self) -> &Tag<'a> {
        &self.tag
    }
}

/// The cursor.
pub struct Xml<'a> {
    source: &'a Source,
    at: usize,
    /// The full names of the elements that are open.
    open: Vec<&'a str>,
    /// The last tag was `<a/>`, whose end is still to be reported.
    is_in_empty: bool,
}

impl<'a> Xml<'a> {
    /// Opens a document, and gives its root.
    pub fn open(source: &'a Source) -> Result<(Self, Tag<'a>)> {
        let mut xml = Self { source, at: 0, open: Vec::new(), is_in_empty: false };
        let root = xml.child()?.ok_or_else(|| source.error(0..0, "this file holds no XML element"))?;
        Ok((xml, root))
    }

    /// Reads a whole document.
    pub fn document(source: &'a Source) -> Result<Element<'a>> {
        let (mut xml, root) = Self::open(source)?;
        let tree = xml.tree(root)?;
        xml.finish()?;
        Ok(tree)
    }

    /// Checks that no element follows the root.
    pub fn finish(mut self) -> Result<()> {
        self.child()?.map_or(Ok(()), |tag| Err(tag.error("an XML file has only one root element")))
    }

    /// The next element in the one that is open, or `None` at its end. Text between elements is passed over.
    #[inline]
    pub fn child(&mut self) -> Result<Option<Tag<'a>>> {
        loop {
            match self.piece(true)? {
                Piece::Open(tag) => return Ok(Some(tag)),
                Piece::Close => return Ok(None),
                Piece::Text(_) => {}
            }
        }
    }

    /// Passes over the rest of the open element.
    pub fn skip(&mut self) -> Result<()> {
        let depth = self.open.len();
        while self.open.len() >= depth.max(1) {
            self.piece(true)?;
        }
        Ok(())
    }

    /// The trimmed text of the open element, which must hold no other.
    pub fn text(&mut self) -> Result<Cow<'a, str>> {
        let mut text = Cow::Borrowed("");
        match self.text_or_child(&mut text)? {
            Some(tag) => Err(tag.not_understood()),
            None => Ok(text),
        }
    }

    /// Like [`Self::child`], and adds the text on the way to `text`, which is trimmed at the element's end.
    #[inline]
    pub fn text_or_child(&mut self, text: &mut Cow<'a, str>) -> Result<Option<Tag<'a>>> {
        loop {
            match self.piece(text.is_empty())? {
                Piece::Open(tag) => return Ok(Some(tag)),
                Piece::Text(more) if text.is_empty() => *text = more,
                Piece::Text(more) => text.to_mut().push_str(&more),
                Piece::Close => {
                    match text {
                        Cow::Borrowed(text) => *text = text.trim_ascii(),
                        Cow::Owned(text) => *text = text.trim_ascii().to_owned(),
                    }
                    return Ok(None);
                }
            }
        }
    }

    /// Reads the rest of the open element, whose start tag is given.
    pub fn tree(&mut self, tag: Tag<'a>) -> Result<Element<'a>> {
        let start = |tag| Element { tag, children: Vec::new(), text: Cow::Borrowed("") };
        let (mut current, mut outer) = (start(tag), Vec::new());
        loop {
            if let Some(tag) = self.text_or_child(&mut current.text)? {
                outer.push(std::mem::replace(&mut current, start(tag)));
            } else if let Some(parent) = outer.pop() {
                let mut finished = std::mem::replace(&mut current, parent);
                finished.children.shrink_to_fit();
                current.children.push(finished);
            } else {
                return Ok(current);
            }
        }
    }
}

/// Makes text safe in an element or an attribute. Characters that XML cannot hold become blanks.
pub fn escape(text: &str) -> Cow<'_, str> {
    let is_forbidden =
        |c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    if text.contains(is_forbidden) {
        return quick_xml::escape::escape(text.replace(is_forbidden, " "));
    }
    quick_xml::escape::escape(text)
}
