//! The append-only file behind a session, and the listeners that draw it as it grows.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::sync::Arc;
use std::time::Instant;

use camino::Utf8Path;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Event, FORMAT, Summary};
use crate::error::{Context, Error, Result};
use crate::secrets;

/// One line of the file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    /// Seconds of work since the session began.
    pub at: f64,
    #[serde(flatten)]
    pub event: Event,
}

/// Told of each event, with the summary that already includes it.
pub type Listener = Box<dyn FnMut(&Event, &Summary) + Send>;

/// A shared handle on one session's journal.
#[derive(Clone)]
pub struct Journal(Arc<Mutex<State>>);

struct State {
    file: Option<File>,
    summary: Summary,
    listeners: Vec<Listener>,
    opened: Instant,
    earlier_seconds: f64,
}

impl Journal {
    /// A journal that is not stored, for commands that cannot be resumed.
    pub fn in_memory() -> Self {
        Self::new(None, Summary::default())
    }

    /// Opens `path` for appending, after what it already holds. One process holds it at a time.
    pub fn open(path: &Utf8Path) -> Result<Self> {
        let file = OpenOptions::new().create(true).append(true).open(path);
        let file = file.cannot(format!("open {path}"))?;
        file.try_lock().map_err(|_| {
            Error::usage(format!("the session in {path} is still running"))
                .hint("wait for it to end, or stop it with Ctrl-C")
        })?;
        let (entries, whole_bytes) = read_whole_lines(path)?;
        file.set_len(whole_bytes).cannot(format!("repair {path}"))?;
        Ok(Self::new(Some(file), fold(&entries)))
    }

    fn new(file: Option<File>, summary: Summary) -> Self {
        let earlier_seconds = summary.usage.seconds;
        let opened = Instant::now();
        Self(Arc::new(Mutex::new(State {
            file,
            summary,
            listeners: vec![],
            opened,
            earlier_seconds,
        })))
    }

    pub fn listen(&self, listener: Listener) {
        self.0.lock().listeners.push(listener);
    }

    pub fn record(&self, event: Event) -> Result<()> {
        let entry = Entry {
            at: self.seconds(),
            event: without_secrets(event)?,
        };
        let state = &mut *self.0.lock();
        if let Some(file) = &mut state.file {
            let mut line = serde_json::to_vec(&entry).cannot("encode a journal event")?;
            line.push(b'\n');
            file.write_all(&line)
                .cannot("write the journal")
                .map_err(|error| error.hint("free some disk space, then run `tw-loop resume`"))?;
        }
        state.summary.apply(entry.at, &entry.event);
        for listener in &mut state.listeners {
            listener(&entry.event, &state.summary);
        }
        Ok(())
    }

    pub fn notice(&self, text: impl Into<String>) -> Result<()> {
        self.record(Event::Notice { text: text.into() })
    }

    pub fn warn(&self, text: impl Into<String>) -> Result<()> {
        self.record(Event::Warning { text: text.into() })
    }

    /// Looks at the summary so far. `look` must not use the journal.
    pub fn read<T>(&self, look: impl FnOnce(&Summary) -> T) -> T {
        look(&self.0.lock().summary)
    }

    /// Seconds of work so far, those before a `resume` included.
    pub fn seconds(&self) -> f64 {
        let state = self.0.lock();
        state.earlier_seconds + state.opened.elapsed().as_secs_f64()
    }
}

fn without_secrets(event: Event) -> Result<Event> {
    let mut value = serde_json::to_value(event).cannot("encode a journal event")?;
    secrets::redact_strings(&mut value, secrets::redact);
    serde_json::from_value(value).cannot("encode a journal event")
}

/// Reads a stored journal. A last line that a crash cut short is left out.
pub fn read_entries(path: &Utf8Path) -> Result<Vec<Entry>> {
    Ok(read_whole_lines(path)?.0)
}

pub fn fold(entries: &[Entry]) -> Summary {
    let mut summary = Summary::default();
    for entry in entries {
        summary.apply(entry.at, &entry.event);
    }
    summary
}

fn read_whole_lines(path: &Utf8Path) -> Result<(Vec<Entry>, u64)> {
    let bytes = fs::read(path).cannot(format!("read {path}"))?;
    let whole = bytes
        .iter()
        .rposition(|&byte| byte == b'\n')
        .map_or(0, |end| end + 1);
    let text = String::from_utf8_lossy(&bytes[..whole]);
    refuse_later_format(path, text.lines().next().unwrap_or_default())?;
    let lines = text
        .lines()
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty());
    let entries = lines.map(|(line, number)| {
        serde_json::from_str(line).map_err(|cause| {
            Error::usage(format!("{path}:{number} is not a journal event: {cause}")).hint(
                "the session's commits are safe on its branch; start a new session from there",
            )
        })
    });
    Ok((entries.collect::<Result<_>>()?, whole as u64))
}

fn refuse_later_format(path: &Utf8Path, first_line: &str) -> Result<()> {
    let start: serde_json::Value = serde_json::from_str(first_line).unwrap_or_default();
    match start["format"].as_u64() {
        Some(format) if format > u64::from(FORMAT) => Err(Error::usage(format!(
            "{path} has format {format}, and this tw-loop reads up to format {FORMAT}"
        ))
        .hint("upgrade tw-loop")),
        _ => Ok(()),
    }
}
