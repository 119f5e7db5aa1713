//! Parents that have loaded the test framework and no project code, and fork for each run.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};

use super::job::{Ending, Job};
use crate::error::Result;
use crate::workspace::{Command, Worker};

const START_LIMIT: Duration = Duration::from_secs(60);
const OUTPUT_BYTES: u64 = 4000;
/// Each idle parent holds some 50 MB.
const MAX_IDLE: usize = 12;

/// A parent serves one worktree, under one variation's hash seed and time zone.
pub type Key = (Utf8PathBuf, u32);

#[derive(Default)]
pub struct Parents {
    idle: Mutex<Vec<(Key, Worker)>>,
    /// A parent did not start, or a plugin made it load project code.
    unusable: AtomicBool,
}

impl Parents {
    /// `None` means that the job has not run, and needs a cold start.
    pub fn run(
        &self,
        key: Key,
        server: Command,
        job: &Job,
        limit: Duration,
    ) -> Result<Option<Ending>> {
        let Some(mut parent) = self.take(&key, server)? else {
            return Ok(None);
        };
        let started = Instant::now();
        let answered = parent.ask(&job.to_line()?, limit)?.is_some();
        let elapsed = started.elapsed();
        let output = job.folder.join("output");
        let last_words = if answered {
            String::new()
        } else {
            parent.stderr()
        };
        if answered {
            let mut idle = self.idle();
            idle.insert(0, (key, parent));
            idle.truncate(MAX_IDLE);
        } else if elapsed < limit && !output.exists() {
            return Ok(None);
        }
        Ok(Some(Ending {
            timed_out: !answered && elapsed >= limit,
            output: end_of(&output).unwrap_or_default() + last_words.trim_end(),
            elapsed,
        }))
    }

    fn take(&self, key: &Key, server: Command) -> Result<Option<Worker>> {
        let mut idle = self.idle();
        if let Some(position) = idle.iter().position(|(other, _)| other == key) {
            return Ok(Some(idle.remove(position).1));
        }
        drop(idle);
        if self.unusable.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let mut parent = server.start()?;
        let answer = parent.ask("", START_LIMIT)?;
        if answer.as_deref() != Some("ready") {
            tracing::debug!(?answer, stderr = parent.stderr(), "every run starts cold");
            self.unusable.store(true, Ordering::Relaxed);
            return Ok(None);
        }
        Ok(Some(parent))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(Key, Worker)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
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
