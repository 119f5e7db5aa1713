//! Whether the code is newer than the words that it contradicts.

use itertools::Itertools;

use super::Gate;
use crate::error::Result;
use crate::journal::{Citation, PROOF_TRAILER};
use crate::project::{Specs, Target};
use crate::source::Module;

impl Gate<'_> {
    /// A commit that changed `function` after the citation was last touched, if there is one.
    /// Then the docs may be what is wrong. `base` is where the session began.
    pub fn newer_commit(
        &self,
        target: &Target,
        specs: &Specs,
        base: &str,
        function: &str,
        citation: &Citation,
    ) -> Result<Option<String>> {
        let repo = self.project.tree.repo();
        let Some(text) = repo
            .read(base, target.path())?
            .filter(|_| !specs.was_given(&citation.path))
        else {
            return Ok(None);
        };
        let module = Module::parse(target.language.source, target.path(), text)?;
        let Some(function) = module.function(function) else {
            return Ok(None);
        };
        let Some(citation) = specs.cite(&module, Some(function), &citation.text) else {
            return Ok(None);
        };
        let cited_text = repo.read(base, &citation.path)?.unwrap_or_default();
        let cited_lines = citation.line..=last_line(&cited_text, &citation);
        let commits_of = |path, lines| -> Result<Vec<String>> {
            Ok(repo
                .blame(base, path, lines)?
                .into_iter()
                .map(|origin| origin.commit)
                .unique()
                .collect())
        };
        let wording = commits_of(&citation.path, cited_lines)?;
        'changes: for change in commits_of(&module.path, function.body_lines.clone())? {
            for written in &wording {
                if *written == change || !repo.is_ancestor(written, &change)? {
                    continue 'changes;
                }
            }
            // An earlier fix of ours followed the docs; it did not outdate them.
            if !repo
                .git_output(&["log", "-1", "--format=%B", &change])?
                .contains(PROOF_TRAILER)
            {
                return Ok(Some(change));
            }
        }
        Ok(None)
    }
}

fn last_line(text: &str, citation: &Citation) -> u32 {
    let last_word = citation
        .text
        .split_whitespace()
        .next_back()
        .unwrap_or_default();
    let mut words_left = citation.text.split_whitespace().count();
    for (line, number) in text
        .lines()
        .zip(1..)
        .skip(citation.line.saturating_sub(1) as usize)
    {
        words_left = words_left.saturating_sub(line.split_whitespace().count());
        if words_left == 0 && line.contains(last_word) {
            return number;
        }
    }
    citation.line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_citation_ends_on_the_line_of_its_last_word() {
        let text =
            "def f():\n  # Cents are whole.\n  # A total is rounded: cents\n  # are whole.\n";
        let end = |line, quote: &str| {
            last_line(
                text,
                &Citation {
                    path: "a.py".into(),
                    line,
                    text: quote.into(),
                },
            )
        };
        assert_eq!(end(2, "Cents are whole."), 2);
        assert_eq!(end(3, "rounded: cents are whole."), 4);
        assert_eq!(
            end(2, "Cents are whole. A total is rounded: cents are whole."),
            4
        );
    }
}
