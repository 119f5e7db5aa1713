//! Parents that have loaded the test framework and no project code, and fork for each run.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use camino::Utf8Path;
use parking_lot::Mutex;

use super::job::{Ending, Job};
use crate::error::Result;
use crate::workspace::{Command, Worker};

const START_LIMIT: Duration = Duration::from_secs(60);
const OUTPUT_BYTES: u64 = 4000;
/// Each idle parent holds some 50 MB.
const MAX_IDLE: usize = 12;

/// It serves one variation's hash seed and time zone.
struct Parent {
    variation: u32,
    process: Worker,
    /// It has said so.
    ready: bool,
}

/// Those of one worktree.
#[derive(Default)]
pub struct Parents {
    idle: Mutex<Vec<Parent>>,
    /// A parent did not start, or a plugin made it load project code.
    unusable: AtomicBool,
}

impl Parents {
    /// Starts a parent, unless one is idle.
    pub fn start(&self, variation: u32, server: Command) -> Result<()> {
        let mut idle = self.idle.lock();
        if !self.unusable.load(Ordering::Relaxed) && idle.iter().all(|it| it.variation != variation)
        {
            let process = server.start()?;
            idle.insert(
                0,
                Parent {
                    variation,
                    process,
                    ready: false,
                },
            );
            idle.truncate(MAX_IDLE);
        }
        Ok(())
    }

    /// `None` means that the job has not run, and needs a cold start.
    pub fn run(
        &self,
        variation: u32,
        server: Command,
        job: &Job,
        limit: Duration,
    ) -> Result<Option<Ending>> {
        self.start(variation, server)?;
        let Some(mut parent) = self.take(variation)? else {
            return Ok(None);
        };
        let started = Instant::now();
        let answered = parent.process.ask(&job.to_line()?, limit)?.is_some();
        let elapsed = started.elapsed();
        let output = job.folder.join("output");
        let last_words = if answered {
            String::new()
        } else {
            parent.process.stderr()
        };
        if answered {
            self.idle.lock().insert(0, parent);
        } else if elapsed < limit && !output.exists() {
            return Ok(None);
        }
        Ok(Some(Ending {
            timed_out: !answered && elapsed >= limit,
            output: end_of(&output).unwrap_or_default() + last_words.trim_end(),
            elapsed,
        }))
    }

    fn take(&self, variation: u32) -> Result<Option<Parent>> {
        let taken = self
            .idle
            .lock()
            .extract_if(.., |it| it.variation == variation)
            .next();
        let Some(mut parent) = taken else {
            return Ok(None);
        };
        if !parent.ready {
            let answer = parent.process.ask("", START_LIMIT)?;
            parent.ready = answer.as_deref() == Some("ready");
            if !parent.ready {
                tracing::debug!(
                    ?answer,
                    stderr = parent.process.stderr(),
                    "every run starts cold"
                );
                self.unusable.store(true, Ordering::Relaxed);
            }
        }
        Ok(parent.ready.then_some(parent))
    }
}

fn end_of(log: &Utf8Path) -> std::io::Result<String> {
    let mut file = File::open(log)?;
    file.seek(SeekFrom::Start(
        file.metadata()?.len().saturating_sub(OUTPUT_BYTES),
    ))?;
    let mut bytes = Vec::new();
    file.take(OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
}
