//! LCOV 1.x and 2.x: the `lcov` crate's records, under a layer for those that it refuses.

use std::io::BufRead;

use itertools::Itertools;
use lcov::Record;

use super::is_hit;
use crate::coverage::report::{Report, Section};
use crate::coverage::stream::{Fault, Parsed, for_each_line, quote};
use crate::coverage::{Coverage, FileCoverage};

/// How much of a tool's chatter may come before the first record.
const MAX_PREAMBLE_LINES: usize = 100;

pub fn read(input: impl BufRead, report: &mut Report) -> Parsed {
    let mut open: Option<(String, Section)> = None;
    let mut preamble = Vec::new();
    let mut is_lcov = false;
    let unknown = |first: &String| Fault::Unknown(format!("it starts {first}"));
    for_each_line(input, |text| {
        let record = text.parse::<Record>();
        is_lcov |= record.is_ok();
        match (record, &mut open) {
            (Ok(Record::SourceFile { .. }), Some(_)) => return Err(Fault::CutOff),
            (Ok(Record::SourceFile { path }), None) => {
                open = Some((path.to_string_lossy().trim().into(), Section::default()));
            }
            (Ok(Record::EndOfRecord), _) => {
                if let Some((path, section)) = open.take() {
                    report.add(&path, section);
                }
            }
            (Ok(Record::LineData { line, count, .. }), Some((_, section))) => {
                section.line(line, count > 0);
            }
            (
                Ok(Record::BranchData {
                    line,
                    block,
                    branch,
                    taken,
                }),
                Some((_, section)),
            ) => section.branch(line, format!("{block}.{branch}"), taken > Some(0)),
            (Ok(Record::LineData { .. } | Record::BranchData { .. }), None) => {
                return Err(Fault::Malformed(format!("{} follows no SF", quote(text))));
            }
            (Ok(_), _) => {}
            (Err(_), Some((_, section))) => read_refused(text, section)
                .ok_or_else(|| Fault::Malformed(format!("{} is not a record", quote(text))))?,
            (Err(_), None) if is_lcov => {}
            (Err(_), None) if preamble.len() == MAX_PREAMBLE_LINES => {
                return Err(unknown(&preamble[0]));
            }
            (Err(_), None) => preamble.push(quote(text)),
        }
        Ok(())
    })?;
    match (open, preamble.first()) {
        (Some(_), _) => Err(Fault::CutOff),
        (None, Some(first)) if !is_lcov => Err(unknown(first)),
        (None, _) => Ok(()),
    }
}

/// Only lines and branches matter, so any other record may hold what it likes.
fn read_refused(text: &str, section: &mut Section) -> Option<()> {
    let line_number = |field: &str| Some(field.trim().parse::<i64>().ok()?.try_into().unwrap_or(0));
    if let Some(fields) = text.strip_prefix("DA:") {
        let (line, count) = fields.split(',').next_tuple()?;
        section.line(line_number(line)?, is_hit(count)?);
    } else if let Some(fields) = text.strip_prefix("BRDA:") {
        // The branch may be a phrase or an expression, commas and all.
        let (line, block, rest) = fields.splitn(3, ',').collect_tuple()?;
        let (branch, taken) = rest.rsplit_once(',')?;
        let taken = taken.trim() != "-" && is_hit(taken)?;
        let id = format!("{}.{}", block.trim(), branch.trim());
        section.branch(line_number(line)?, id, taken);
    }
    Some(())
}

/// The text of an LCOV report.
pub fn to_lcov(coverage: &Coverage) -> String {
    let sections = coverage.files.iter().flat_map(|(path, file)| {
        let path = path.as_str().replace(['\n', '\r'], " ").into();
        std::iter::once(Record::SourceFile { path }).chain(records(file))
    });
    sections.map(|record| format!("{record}\n")).collect()
}

fn records(file: &FileCoverage) -> Vec<Record> {
    let count = |number: u64| u32::try_from(number).unwrap_or(u32::MAX);
    let totals = file.totals();
    let mut records = Vec::new();
    let by_line = file.branches.iter().flatten().chunk_by(|(way, _)| way.line);
    for (line, ways) in &by_line {
        records.extend(
            ways.zip(0..)
                .map(|((_, taken), branch)| Record::BranchData {
                    line,
                    block: 0,
                    branch,
                    taken: Some(u64::from(*taken)),
                }),
        );
    }
    if let Some((hit, found)) = totals.branches {
        let (hit, found) = (count(hit), count(found));
        records.extend([Record::BranchesFound { found }, Record::BranchesHit { hit }]);
    }
    records.extend(file.lines.iter().map(|(&line, &hit)| Record::LineData {
        line,
        count: u64::from(hit),
        checksum: None,
    }));
    let (hit, found) = (count(totals.lines.0), count(totals.lines.1));
    records.extend([
        Record::LinesFound { found },
        Record::LinesHit { hit },
        Record::EndOfRecord,
    ]);
    records
}
