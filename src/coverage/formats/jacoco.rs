//! JaCoCo XML, for one module or aggregated over several.

use std::mem::take;

use super::{XmlFormat, line_number, required};
use crate::coverage::report::{Naming, Report, Section};
use crate::coverage::stream::Parsed;
use crate::coverage::xml::Node;

#[derive(Default)]
pub struct Jacoco {
    /// The names of the report and of the groups that are open.
    modules: Vec<String>,
    package: String,
    file: String,
    section: Section,
}

impl XmlFormat for Jacoco {
    fn visit(&mut self, node: Node, report: &mut Report) -> Parsed {
        match node {
            Node::Open(element) => match element.name() {
                "report" | "group" => {
                    report.naming = Naming::Packages;
                    report.has_branches = true;
                    self.modules
                        .push(element.attribute("name").unwrap_or_default());
                }
                "package" => self.package = element.attribute("name").unwrap_or_default(),
                "sourcefile" => self.file = required(&element, "name")?,
                "line" => {
                    let line = line_number(&element, "nr")?;
                    let count = |name| element.number::<u32>(name).unwrap_or(0);
                    self.section.line(line, count("ci") > 0);
                    let total = count("cb").saturating_add(count("mb"));
                    self.section.counted_branches(line, count("cb"), total)?;
                }
                _ => {}
            },
            Node::Close("group") => drop(self.modules.pop()),
            Node::Close("sourcefile") => {
                let module = self.modules.last().map_or("", String::as_str);
                let path = format!("{}/{}", self.package, self.file);
                let path = path.trim_start_matches('/');
                report.add_in_module(module, path, take(&mut self.section));
            }
            _ => {}
        }
        Ok(())
    }
}
