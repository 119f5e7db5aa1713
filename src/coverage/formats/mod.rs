//! Tells a report's format by its content, and hands it to that format's reader.

mod clover;
mod cobertura;
mod coverage_py;
mod go;
mod istanbul;
mod jacoco;
mod json;
pub mod lcov;

use std::io::BufRead;

use super::report::Report;
use super::stream::{self, Fault, Parsed};
use super::xml::{self, Element, Node};

pub fn read(mut input: impl BufRead, report: &mut Report) -> Parsed {
    let start = stream::peek(&mut input)?;
    match start.chars().next() {
        None => Err(Fault::Empty),
        Some('<') => read_xml(input, report),
        Some('{') => json::read(input, report),
        Some('m') => go::read(input, report),
        Some(_) => lcov::read(input, report),
    }
}

trait XmlFormat {
    fn visit(&mut self, node: Node, report: &mut Report) -> Parsed;
}

fn read_xml(input: impl BufRead, report: &mut Report) -> Parsed {
    let mut format: Option<Box<dyn XmlFormat>> = None;
    let mut in_coverage = false;
    xml::walk(input, |node| {
        if let (None, Node::Open(element)) = (&format, &node) {
            // Clover and Cobertura share their root's name, so its first child decides.
            format = match (in_coverage, element.name()) {
                (false, "coverage") => None,
                (false, "report") => Some(Box::new(jacoco::Jacoco::default())),
                (true, "project" | "testproject") => Some(Box::new(clover::Clover::default())),
                (true, _) => Some(Box::new(cobertura::Cobertura::default())),
                (false, root) => {
                    let root = stream::quote(root);
                    return Err(Fault::Unknown(format!("it is XML with the root {root}")));
                }
            };
            in_coverage = true;
        }
        format
            .as_mut()
            .map_or(Ok(()), |format| format.visit(node, report))
    })
}

/// Counts may be floats, in exponent form, or too large for any integer.
fn is_hit(count: &str) -> Option<bool> {
    count.trim().parse::<f64>().ok().map(|count| count > 0.0)
}

fn required<T: std::str::FromStr>(element: &Element, attribute: &str) -> Parsed<T> {
    element
        .number(attribute)
        .ok_or_else(|| Fault::Malformed(format!("a <{}> has no valid {attribute}", element.name())))
}

/// Tools write a negative number for code that has no line of its own.
fn line_number(element: &Element, attribute: &str) -> Parsed<u32> {
    required::<i64>(element, attribute).map(|line| line.try_into().unwrap_or(0))
}
