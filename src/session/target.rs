//! Chooses the next target, and reads it.

use super::Session;
use crate::error::{ErrorKind, Result};
use crate::journal::{Deferral, Event, RankedTarget, TargetEnd};
use crate::project::Target;

impl Session {
    pub(super) fn next_target(&self) -> Option<RankedTarget> {
        self.journal
            .read(|summary| summary.not_reached().next().cloned())
    }

    /// `None` if the file turns out to be unusable; it is then deferred.
    pub(super) fn begin(&mut self, ranked: &RankedTarget) -> Result<Option<Target>> {
        let (journal, path) = (&self.journal, ranked.path.clone());
        if journal.read(|summary| summary.targets.last().is_none_or(|last| last.path != path)) {
            let before =
                journal.read(|summary| summary.files.get(&path).copied().unwrap_or_default());
            journal.record(Event::TargetStarted {
                path: path.clone(),
                reason: ranked.reason.clone(),
                before,
            })?;
        }
        let target = match self.project.target(&path, &self.baseline.coverage) {
            Err(error) if error.kind == ErrorKind::Unmeasurable => {
                journal.record(Event::Deferred(Deferral::new(&path, "*", error.message)))?;
                journal.record(Event::TargetEnded {
                    path,
                    end: TargetEnd::Exhausted,
                })?;
                return Ok(None);
            }
            target => target?,
        };
        // Where some of it runs, the grammar is at fault and not the file.
        if let Some(line) = target.module.syntax_error
            && target.coverage.lines_where(true).next().is_none()
        {
            journal.warn(format!(
                "{path}:{line} seems to have a syntax error, and if so no test of the file can pass; mend it, or add the file to `exclude`"
            ))?;
        }
        for path in target.module.imported_files(self.project.tree.files()) {
            self.project
                .parse(&path)
                .iter()
                .filter(|_| !self.project.is_borrowed(&path))
                .for_each(|module| self.specs.add_comments_of(module));
        }
        Ok(Some(target))
    }

    /// The target after a commit.
    pub(super) fn reread(&self, target: &Target) -> Result<Target> {
        Ok(Target {
            // A fix may have added a test file, which must stay its own.
            home: target.home.clone(),
            ..self
                .project
                .target(target.path(), &self.baseline.coverage)?
        })
    }
}
