//! Files as clean text, however they were saved, and back again.

use std::borrow::Cow;

use camino::Utf8Path;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::encoding;
use crate::error::{Context, Error, Result};

/// A file's text with no byte-order mark and with `\n` line ends.
pub fn read(path: &Utf8Path) -> Result<String> {
    Ok(decode(&std::fs::read(path).cannot(format!("read {path}"))?))
}

/// As `read`, for a file's bytes.
pub fn decode(bytes: &[u8]) -> String {
    let text = Saved::new(bytes).text;
    text.replace(
        if ends_lines_with_cr(&text) {
            "\r"
        } else {
            "\r\n"
        },
        "\n",
    )
}

/// The bytes that save `text` as `original` was saved. Unchanged lines keep their own line ends.
pub fn encode_like(original: &[u8], text: &str, path: &Utf8Path) -> Result<Vec<u8>> {
    let saved = Saved::new(original);
    let text = with_line_ends_of(&saved.text, text);
    let mut bytes = saved.mark.to_vec();
    if saved.encoding == UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if saved.encoding == UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        let (encoded, _, lossy) = saved.encoding.encode(&text);
        if lossy {
            let message = format!("the encoding of {path} cannot hold the new text");
            return Err(Error::unmeasurable(message).hint("save the file as UTF-8"));
        }
        bytes.extend_from_slice(&encoded);
    }
    Ok(bytes)
}

/// A change of one file, as `git apply` reads it. Empty where nothing changed.
pub fn unified_diff(path: &Utf8Path, old: &str, new: &str) -> String {
    let before = if old.is_empty() {
        "/dev/null".to_owned()
    } else {
        format!("a/{path}")
    };
    similar::TextDiff::from_lines(old, new)
        .unified_diff()
        .header(&before, &format!("b/{path}"))
        .to_string()
}

struct Saved<'a> {
    mark: &'a [u8],
    encoding: &'static Encoding,
    text: Cow<'a, str>,
}

impl<'a> Saved<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        let (encoding, mark_length) =
            encoding::shown_by(bytes).unwrap_or_else(|| match str::from_utf8(bytes) {
                Ok(_) => (UTF_8, 0),
                // Every byte survives a round trip through this one, whatever the true encoding.
                Err(_) => (WINDOWS_1252, 0),
            });
        let (mark, body) = bytes.split_at(mark_length);
        let text = encoding.decode_without_bom_handling(body).0;
        Self {
            mark,
            encoding,
            text,
        }
    }
}

fn ends_lines_with_cr(text: &str) -> bool {
    text.contains('\r') && !text.contains('\n')
}

fn with_line_ends_of(original: &str, text: &str) -> String {
    if ends_lines_with_cr(original) {
        return text.replace('\n', "\r");
    }
    let crlf_lines = original.matches("\r\n").count();
    if crlf_lines == 0 {
        return text.to_owned();
    }
    let mostly_crlf = 2 * crlf_lines >= original.matches('\n').count();
    let usual_end = if mostly_crlf { "\r\n" } else { "\n" };
    let (clean, text) = (original.replace("\r\n", "\n"), text.replace("\r\n", "\n"));
    let [saved, old, new] =
        [original, &clean, &text].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    capture_diff_slices(Algorithm::Myers, &old, &new)
        .iter()
        .map(|step| match step.tag() {
            DiffTag::Equal => saved[step.old_range()].concat(),
            _ => new[step.new_range()].concat().replace('\n', usual_end),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn check(original: &[u8], text: &str, edited: &str, saved: &[u8]) {
        assert_eq!(decode(original), text);
        assert_eq!(encode_like(original, edited, "f".into()).unwrap(), saved);
    }

    #[test]
    fn edits_are_saved_as_the_file_was() {
        check(b"", "", "a\n", b"a\n");
        check(
            b"\xef\xbb\xbfa\r\n",
            "a\n",
            "a\nb\n",
            b"\xef\xbb\xbfa\r\nb\r\n",
        );
        check(b"\xff\xfea\0\n\0", "a\n", "b\n", b"\xff\xfeb\0\n\0");
        check(b"a\rb\r", "a\nb\n", "a\nc\n", b"a\rc\r");
        check(b"\0a\0\n", "a\n", "b\n", b"\0b\0\n");
        check(b"caf\xe9\n", "café\n", "café é\n", b"caf\xe9 \xe9\n");
        check(
            b"a\nb\r\nc\n",
            "a\nb\nc\n",
            "x\nb\nc\nd\n",
            b"x\nb\r\nc\nd\n",
        );
        assert!(encode_like(b"caf\xe9", "→", "f".into()).is_err());
    }

    proptest! {
        #[test]
        fn unedited_text_keeps_its_bytes(lines in prop::collection::vec((prop::collection::vec(14u8..0xfe, 0..4), any::<bool>()), 0..8)) {
            let end = |crlf| if crlf { &b"\r\n"[..] } else { b"\n" };
            let bytes: Vec<u8> = lines.iter().flat_map(|(line, crlf)| [line, end(*crlf)].concat()).collect();
            prop_assert_eq!(encode_like(&bytes, &decode(&bytes), "f".into()).unwrap(), bytes);
        }
    }
}
