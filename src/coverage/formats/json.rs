//! The outer object of a JSON report, read one file at a time.

use std::fmt;
use std::io::BufRead;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::error::Category;

use super::{coverage_py, istanbul};
use crate::coverage::report::Report;
use crate::coverage::stream::{Fault, Parsed};

/// The field that shows an object to be one of Istanbul's files.
const FILE_MARK: &str = "statementMap";

pub fn read(input: impl BufRead, report: &mut Report) -> Parsed {
    let mut json = serde_json::Deserializer::from_reader(input);
    let read = Object::Outer(report).deserialize(&mut json);
    read.and_then(|()| json.end())
        .map_err(|error| match error.classify() {
            Category::Eof => Fault::CutOff,
            Category::Data if report.is_empty() && error.to_string().contains(FILE_MARK) => {
                Fault::Unknown("it is JSON that lists no lines, perhaps a summary".into())
            }
            _ => Fault::Malformed(error.to_string()),
        })
}

enum Object<'a> {
    /// coverage.py's sections, or else Istanbul's files.
    Outer(&'a mut Report),
    /// coverage.py's `files`.
    Files(&'a mut Report),
}

impl<'de> DeserializeSeed<'de> for Object<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Object<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object of files")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match (&mut self, key.as_str()) {
                (Self::Files(report), path) => {
                    report.add(path, map.next_value::<coverage_py::File>()?.into_section());
                }
                (Self::Outer(report), "files") => map.next_value_seed(Object::Files(report))?,
                (Self::Outer(report), "meta") => {
                    report.has_branches |= map.next_value::<coverage_py::Meta>()?.branch_coverage;
                }
                (Self::Outer(_), "totals") => {
                    map.next_value::<IgnoredAny>()?;
                }
                (Self::Outer(report), path) => {
                    report.has_branches = true;
                    let file = map.next_value::<istanbul::File>()?.into_section();
                    let section = file.ok_or(serde::de::Error::missing_field(FILE_MARK))?;
                    report.add(path, section);
                }
            }
        }
        Ok(())
    }
}
