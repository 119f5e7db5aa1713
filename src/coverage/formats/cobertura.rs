//! Cobertura XML, as coverage.py, gcovr, coverlet, Istanbul and others write it.

use super::{XmlFormat, line_number, required};
use crate::coverage::report::{Report, Section};
use crate::coverage::stream::Parsed;
use crate::coverage::xml::{Element, Node};

#[derive(Default)]
pub struct Cobertura {
    source: Option<String>,
    class: Option<Class>,
    in_methods: bool,
}

/// A class lists its lines, and most tools list some again under each method.
struct Class {
    file: String,
    own_lines: Option<Section>,
    method_lines: Section,
}

impl XmlFormat for Cobertura {
    fn visit(&mut self, node: Node, report: &mut Report) -> Parsed {
        match node {
            Node::Open(element) => match (element.name(), &mut self.class) {
                ("source", _) => self.source = Some(String::new()),
                ("methods", _) => self.in_methods = true,
                ("class", _) => {
                    self.class = Some(Class {
                        file: required(&element, "filename")?,
                        own_lines: None,
                        method_lines: Section::default(),
                    });
                }
                ("line", Some(class)) if self.in_methods => {
                    read_line(&element, &mut class.method_lines)?;
                }
                ("line", Some(class)) => {
                    read_line(&element, class.own_lines.get_or_insert_default())?;
                }
                _ => {}
            },
            Node::Text(text) => {
                if let Some(source) = &mut self.source {
                    source.push_str(text);
                }
            }
            Node::Close("source") => {
                let source = self.source.take().unwrap_or_default();
                report.sources.push(source.trim().to_owned());
            }
            Node::Close("methods") => self.in_methods = false,
            Node::Close("class") => {
                if let Some(class) = self.class.take() {
                    report.add(&class.file, class.own_lines.unwrap_or(class.method_lines));
                }
            }
            Node::Close(_) => {}
        }
        Ok(())
    }
}

fn read_line(element: &Element, section: &mut Section) -> Parsed {
    let line = line_number(element, "number")?;
    section.line(line, required::<f64>(element, "hits")? > 0.0);
    let conditions = element.attribute("condition-coverage");
    match conditions.as_deref().and_then(fraction) {
        Some((taken, total)) => section.counted_branches(line, taken, total),
        None => Ok(()),
    }
}

/// The counts in `50% (1/2)`.
fn fraction(text: &str) -> Option<(u32, u32)> {
    let (taken, total) = text.split_once('(')?.1.split_once(')')?.0.split_once('/')?;
    Some((taken.trim().parse().ok()?, total.trim().parse().ok()?))
}
