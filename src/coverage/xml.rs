//! XML as a stream of elements. A DOCTYPE is skipped, and no entity of its own is expanded.

use std::borrow::Cow;
use std::io::BufRead;

use quick_xml::errors::Error as XmlError;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::stream::{Fault, Parsed};

const MAX_DEPTH: usize = 256;

pub enum Node<'a> {
    Open(Element<'a>),
    /// Text may come in several pieces.
    Text(&'a str),
    Close(&'a str),
}

pub struct Element<'a>(&'a BytesStart<'a>);

impl Element<'_> {
    pub fn name(&self) -> &str {
        self.0.local_name().into_inner()
    }

    pub fn attribute(&self, name: &str) -> Option<String> {
        let mut attributes = self.0.attributes();
        let mut readable = attributes.with_checks(false).map_while(Result::ok);
        let raw = readable.find(|attribute| attribute.key.0 == name)?.value;
        Some(unescaped(&raw).into_owned())
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.attribute(name)?.trim().parse().ok()
    }
}

fn unescaped(raw: &str) -> Cow<'_, str> {
    unescape(raw).unwrap_or(Cow::Borrowed(raw))
}

pub fn walk(input: impl BufRead, mut visit: impl FnMut(Node) -> Parsed) -> Parsed {
    let mut reader = quick_xml::Reader::from_reader(input);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut buffer = Vec::new();
    let (mut depth, mut has_root) = (0, false);
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        match event.map_err(|error| match error {
            XmlError::Syntax(_) => Fault::CutOff,
            other => Fault::Malformed(other.to_string()),
        })? {
            Event::Start(_) if depth == MAX_DEPTH => {
                return Err(Fault::TooLarge("256 nested elements"));
            }
            Event::Start(start) => {
                (depth, has_root) = (depth + 1, true);
                visit(Node::Open(Element(&start)))?;
            }
            Event::End(end) => {
                depth = depth.saturating_sub(1);
                visit(Node::Close(end.local_name().into_inner()))?;
            }
            Event::Text(text) => visit(Node::Text(&text.xml10_content()))?,
            Event::CData(text) => visit(Node::Text(&text.xml10_content()))?,
            Event::GeneralRef(name) => {
                visit(Node::Text(&unescaped(&format!("&{};", name.into_inner()))))?;
            }
            Event::Eof if depth == 0 && has_root => return Ok(()),
            Event::Eof => return Err(Fault::CutOff),
            _ => {}
        }
    }
}
