//! Go's cover profiles: blocks of statements, and no branches.

use std::collections::BTreeMap;
use std::io::BufRead;

use itertools::Itertools;

use super::is_hit;
use crate::coverage::report::{Naming, Report, Section};
use crate::coverage::stream::{Fault, Parsed, for_each_line, quote};

const MAX_LINES: u64 = 20_000_000;

struct Block<'a> {
    file: &'a str,
    lines: (u32, u32),
    has_statements: bool,
    hit: bool,
}

pub fn read(input: impl BufRead, report: &mut Report) -> Parsed {
    report.naming = Naming::Imports;
    // With -coverpkg each test binary repeats every block, so they are merged as they come.
    let mut files: BTreeMap<String, BTreeMap<(u32, u32), bool>> = BTreeMap::new();
    let mut has_mode = false;
    let mut lines = 0;
    for_each_line(input, |text| {
        if text.starts_with("mode:") {
            has_mode = true;
            return Ok(());
        }
        if !has_mode {
            return Err(Fault::Unknown(format!("it starts {}", quote(text))));
        }
        let block = block(text)
            .ok_or_else(|| Fault::Malformed(format!("{} is not a block", quote(text))))?;
        let blocks = files.entry(block.file.to_owned()).or_default();
        if block.has_statements {
            *blocks.entry(block.lines).or_insert_with(|| {
                lines += u64::from(block.lines.1 - block.lines.0) + 1;
                false
            }) |= block.hit;
        }
        if lines > MAX_LINES {
            return Err(Fault::TooLarge("20 million lines of Go"));
        }
        Ok(())
    })?;
    for (file, blocks) in files {
        let mut section = Section::default();
        for ((first, last), hit) in blocks {
            (first..=last).for_each(|line| section.line(line, hit));
        }
        report.add(&file, section);
    }
    Ok(())
}

/// `FILE:LINE.COLUMN,LINE.COLUMN STATEMENTS COUNT`
fn block(text: &str) -> Option<Block<'_>> {
    let (file, fields) = text.rsplit_once(':')?;
    let (span, statements, count) = fields.split_whitespace().collect_tuple()?;
    let line = |position: &str| position.split_once('.')?.0.parse::<u32>().ok();
    let (start, end) = span.split_once(',')?;
    let lines = (line(start)?, line(end)?);
    (lines.0 <= lines.1).then_some(Block {
        file,
        lines,
        has_statements: is_hit(statements)?,
        hit: is_hit(count)?,
    })
}
