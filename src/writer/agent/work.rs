//! Reads an agent's diff as tests, a witness or a patch. With no diff, what it printed is a model's reply.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::guardrails::{Breach, Diff, FileChange, Kind, Review, Version, kind_of};
use crate::journal::{Candidate, Edit, Oracle, Refusal, RefusalKind};
use crate::llm::Reply;
use crate::testfile::TestFile;
use crate::writer::model::{Answer, reply};
use crate::writer::{Brief, Offer, Patch, Proposal, Witness};

/// More would crowd the next prompt.
const NAMED_BREACHES: usize = 5;

/// What one run of the agent left.
#[derive(Debug, Serialize, Deserialize)]
pub struct Work {
    pub changes: Vec<FileChange>,
    pub said: String,
    pub timed_out: bool,
}

impl Work {
    fn reply(&self) -> Reply {
        Reply::Text(self.said.clone())
    }
}

impl Answer for Work {
    fn text(&self) -> &str {
        &self.said
    }

    fn proposal(&self, brief: &Brief, oracle: Oracle) -> Proposal {
        let refused = |refusals| Proposal {
            refusals,
            ..Proposal::default()
        };
        if self.timed_out {
            let detail = format!(
                "the agent was stopped after {} s; write fewer tests",
                brief.settings.agent_timeout
            );
            return refused(vec![Refusal::new(RefusalKind::TimedOut, detail)]);
        }
        let diff = Diff::new(self.changes.clone());
        let review = diff.review();
        let refusals = refusals(brief, &review);
        if !refusals.is_empty() {
            return refused(refusals);
        }
        if review.new_tests.is_empty() {
            let mut printed = self.reply().proposal(brief, oracle);
            // An agent may have no use for the folder that holds only the spec.
            printed.refusals.retain(|_| oracle == Oracle::Observed);
            for refusal in &mut printed.refusals {
                refusal.detail = format!(
                    "it added no {} test to {}",
                    brief.home.framework.name, brief.home.path
                );
            }
            return printed;
        }
        let candidates = review.new_tests.iter().take(reply::MAX_TESTS).map(|&it| {
            let candidate = reply::candidate(it.file, it.test, oracle);
            let file = Some(it.file.path.clone()).filter(|path| *path != brief.home.path);
            Candidate {
                file,
                support: support(&diff, it, &candidate.code),
                ..candidate
            }
        });
        Proposal {
            candidates: candidates.collect(),
            ..reply::remarks(brief, &self.said)
        }
    }

    fn witness(&self, brief: &Brief) -> Witness {
        let diff = Diff::new(self.changes.clone());
        match diff.review().new_tests.first() {
            _ if self.timed_out => Witness::None,
            Some(first) if first.file.path != brief.module.path => {
                Witness::Test(first.file.text.clone())
            }
            Some(first) => Witness::Test(first.file.isolate(first.test)),
            None => self.reply().witness(brief),
        }
    }

    fn patch(&self, brief: &Brief) -> Offer {
        if self.timed_out {
            return Offer::Nothing(None);
        }
        // Caches and notes are litter. All else goes to the gate, which allows only source.
        let is_litter = |change: &&FileChange| {
            change.old.is_none()
                && kind_of(&change.path) == Kind::Test
                && crate::languages::of(&change.path).is_none()
        };
        let changes = self.changes.iter().filter(|it| !is_litter(it));
        let edits = changes
            .map(|it| Edit {
                path: it.path.clone(),
                text: it.new.clone().unwrap_or_default(),
            })
            .collect_vec();
        if edits.is_empty() {
            return self.reply().patch(brief);
        }
        Offer::Patch(Patch {
            edits,
            suggestion_only: false,
        })
    }
}

/// All that a diff of the test phase may not do.
fn refusals(brief: &Brief, review: &Review) -> Vec<Refusal> {
    // Only new tests are taken from a diff, so writing over this session's own costs nothing.
    let is_of_people = |breach: &&Breach| {
        let Some(id) = &breach.test else { return true };
        let old = brief
            .tree
            .repo()
            .read(brief.base, &id.file)
            .ok()
            .flatten()
            .unwrap_or_default();
        crate::languages::of(&id.file).is_none_or(|it| {
            TestFile::parse(it.tests, &id.file, &old)
                .test(&id.name)
                .is_some()
        })
    };
    let source = review.changed_source.iter().map(|file| {
        Breach::new(
            RefusalKind::SourceChanged,
            &file.new.path,
            "source was edited while writing tests",
        )
    });
    let breaches = review
        .breaches
        .iter()
        .filter(is_of_people)
        .cloned()
        .chain(source);
    let refusals = breaches
        .unique_by(|it| (it.kind.to_string(), it.path.clone()))
        .take(NAMED_BREACHES)
        .map(|breach| {
            let refusal = breach.refusal();
            Refusal::new(
                refusal.kind,
                format!(
                    "{}; only add new tests, and leave everything else as it is",
                    refusal.detail
                ),
            )
        });
    refusals.collect()
}

/// The new files that a test needs: those that it names or takes a name from, and package markers.
fn support(diff: &Diff, test: Version, code: &str) -> Vec<Edit> {
    let added = diff.changes.iter().filter(|it| {
        it.old.is_none() && it.path != test.file.path && kind_of(&it.path) == Kind::Test
    });
    let needed = added.filter_map(|change| {
        let text = change.new.as_ref().filter(|text| !text.contains('\0'))?;
        let parsed = diff
            .parsed
            .iter()
            .find(|it| it.new.path == change.path)
            .map(|it| &it.new);
        let is_above = test.file.path.starts_with(change.path.parent()?);
        let defines_a_mention = |file: &TestFile| {
            file.items()
                .iter()
                .flat_map(|it| &it.defines)
                .any(|name| test.test.mentions.contains(name))
        };
        let is_needed = match parsed {
            Some(file) if !file.tests.is_empty() => false,
            Some(file) => {
                (is_above && (text.trim().is_empty() || defines_a_mention(file)))
                    || code.contains(change.path.file_stem()?)
            }
            None => code.contains(change.path.file_name()?),
        };
        is_needed.then(|| Edit {
            path: change.path.clone(),
            text: text.clone(),
        })
    });
    needed.collect()
}
