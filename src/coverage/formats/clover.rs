//! Clover XML, as OpenClover, PHPUnit and Istanbul write it.

use super::{XmlFormat, line_number, required};
use crate::coverage::report::{Report, Section};
use crate::coverage::stream::Parsed;
use crate::coverage::xml::{Element, Node};

#[derive(Default)]
pub struct Clover {
    file: Option<(String, Section)>,
    in_tests: bool,
    /// Istanbul puts the numbers of taken and missed branches in `truecount` and `falsecount`;
    /// the others count how often one condition was true and false.
    by_istanbul: bool,
}

impl XmlFormat for Clover {
    fn visit(&mut self, node: Node, report: &mut Report) -> Parsed {
        match node {
            Node::Open(element) => match (element.name(), &mut self.file) {
                ("project", _) => {
                    self.by_istanbul = element.attribute("name").as_deref() == Some("All files");
                }
                ("testproject", _) => self.in_tests = true,
                ("file", _) if !self.in_tests => {
                    let path = required(&element, "path").or_else(|_| required(&element, "name"));
                    self.file = Some((path?, Section::default()));
                }
                ("line", Some((_, section))) => read_line(&element, self.by_istanbul, section)?,
                _ => {}
            },
            Node::Close("testproject") => self.in_tests = false,
            Node::Close("file") => {
                if let Some((path, section)) = self.file.take() {
                    report.add(&path, section);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn read_line(element: &Element, by_istanbul: bool, section: &mut Section) -> Parsed {
    let line = line_number(element, "num")?;
    let positive = |name| element.number::<f64>(name).is_some_and(|count| count > 0.0);
    match element.attribute("type").as_deref() {
        Some("method") => {}
        Some("cond") if by_istanbul => {
            section.line(line, positive("count"));
            let taken: u32 = required(element, "truecount")?;
            let total = taken.saturating_add(required(element, "falsecount")?);
            section.counted_branches(line, taken, total)?;
        }
        Some("cond") => {
            let (yes, no) = (positive("truecount"), positive("falsecount"));
            section.line(line, yes || no || positive("count"));
            let earlier = section.trailing_branches_on(line);
            section.branch(line, earlier.to_string(), yes);
            section.branch(line, (earlier + 1).to_string(), no);
        }
        _ => section.line(line, positive("count")),
    }
    Ok(())
}
