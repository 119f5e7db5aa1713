//! A report as a stream of UTF-8, however it was saved, and what can be wrong with one.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};

use camino::Utf8Path;
use encoding_rs_io::DecodeReaderBytesBuilder;

const MAX_BYTES: u64 = 1 << 30;
const MAX_LINE_BYTES: usize = 1 << 20;

/// Each message completes "the report …".
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("is empty")]
    Empty,
    #[error("is cut off")]
    CutOff,
    #[error("is in no known format: {0}")]
    Unknown(String),
    #[error("is malformed: {0}")]
    Malformed(String),
    #[error("is past the limit of {0}")]
    TooLarge(&'static str),
    #[error("cannot be read: {0}")]
    Unreadable(#[from] io::Error),
}

pub type Parsed<T = ()> = Result<T, Fault>;

/// Drops a byte-order mark, decodes UTF-16, and replaces bytes that are not text.
pub fn open(path: &Utf8Path) -> Parsed<impl BufRead + use<>> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file").into());
    }
    if metadata.len() > MAX_BYTES {
        return Err(Fault::TooLarge("1 GiB"));
    }
    let mut file = File::open(path)?;
    let mut head = Vec::new();
    file.by_ref().take(4).read_to_end(&mut head)?;
    file.rewind()?;
    let encoding = crate::encoding::shown_by(&head).map_or(encoding_rs::UTF_8, |(shown, _)| shown);
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding))
        .bom_override(true)
        .build(file);
    Ok(BufReader::with_capacity(1 << 16, decoded))
}

/// Skips white space, and returns some of what follows without consuming it.
pub fn peek(input: &mut impl BufRead) -> Parsed<String> {
    loop {
        let buffer = input.fill_buf()?;
        let blank = buffer.len() - buffer.trim_ascii_start().len();
        if blank == 0 {
            return Ok(String::from_utf8_lossy(&buffer[..buffer.len().min(4096)]).into_owned());
        }
        input.consume(blank);
    }
}

/// Visits each line that is not blank, trimmed. Lines may end in LF, CRLF or CR.
pub fn for_each_line(mut input: impl BufRead, mut visit: impl FnMut(&str) -> Parsed) -> Parsed {
    let mut line = Vec::new();
    loop {
        let buffer = input.fill_buf()?;
        let finished = buffer.is_empty();
        let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
        let used = end.map_or(buffer.len(), |end| end + 1);
        line.extend_from_slice(&buffer[..used]);
        input.consume(used);
        if line.len() > MAX_LINE_BYTES {
            return Err(Fault::TooLarge("1 MiB for a line"));
        }
        if end.is_some() || finished {
            // Reports that were joined with `cat` carry a byte-order mark at each seam.
            let text = String::from_utf8_lossy(&line);
            let text = text.trim_start_matches('\u{feff}').trim();
            if !text.is_empty() {
                // A bad last line with no line end is where the writer was stopped.
                visit(text).map_err(|fault| match fault {
                    Fault::Malformed(_) if finished => Fault::CutOff,
                    other => other,
                })?;
            }
            line.clear();
        }
        if finished {
            return Ok(());
        }
    }
}

/// The start of some input, safe to show in a message.
pub fn quote(text: &str) -> String {
    let first = text.lines().next().unwrap_or_default();
    format!("{:?}", first.chars().take(60).collect::<String>())
}
