//! A child's output, drained as it comes and kept within a limit.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use parking_lot::Mutex;

/// How long to wait for a stream that a process outside the child's group still holds open.
const STRAY_WRITER_GRACE: Duration = Duration::from_secs(2);

pub struct Capture {
    ends: SharedEnds,
    closed: Receiver<()>,
}

#[derive(Clone)]
struct SharedEnds(Arc<Mutex<Ends>>);

#[derive(Default)]
struct Ends {
    each: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    cut: usize,
}

impl Capture {
    pub fn start(mut stream: impl Read + Send + 'static, limit: usize) -> Self {
        let ends = SharedEnds(Arc::new(Mutex::new(Ends {
            each: limit / 2,
            ..Ends::default()
        })));
        let (open, closed) = channel();
        let mut sink = ends.clone();
        std::thread::spawn(move || {
            let _open = open;
            io::copy(&mut stream, &mut sink)
        });
        Self { ends, closed }
    }

    pub fn so_far(&self) -> Vec<u8> {
        let ends = self.ends.0.lock();
        let mut bytes = ends.head.clone();
        if ends.cut > 0 {
            bytes.extend(cut_notice(ends.cut).bytes());
        }
        bytes.extend(&ends.tail);
        bytes
    }

    /// Everything, once the child has ended.
    pub fn finish(&self) -> Vec<u8> {
        let _ = self.closed.recv_timeout(STRAY_WRITER_GRACE);
        self.so_far()
    }
}

impl Write for SharedEnds {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut ends = self.0.lock();
        let (head, tail) = bytes.split_at(bytes.len().min(ends.each - ends.head.len()));
        ends.head.extend_from_slice(head);
        ends.tail.extend(tail);
        let excess = ends.tail.len().saturating_sub(ends.each);
        ends.tail.drain(..excess);
        ends.cut += excess;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn cut_notice(bytes: usize) -> String {
    format!("\n[... {bytes} bytes cut ...]\n")
}

/// About `limit` bytes of `text`: its start, how much was cut, and its end.
pub fn two_ends(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    // Runners put the verdict last.
    let head = text.floor_char_boundary(limit / 3);
    let tail = text.ceil_char_boundary(text.len() - (limit - limit / 3));
    [&text[..head], &cut_notice(tail - head), &text[tail..]].concat()
}
