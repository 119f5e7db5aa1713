//! Breaks the long lines of source that came as text.

use std::iter::Peekable;
use std::str::Chars;

use super::layout::{Doc, Page};

const INDENT: usize = 4;

/// Each line must be a whole statement, or fit already.
pub fn refold(source: &str, width: usize) -> String {
    let mut page = Page::new(width, INDENT);
    for line in source.lines() {
        let code = line.trim_start();
        let margin = line.len() - code.len();
        let doc = row(&mut code.chars().peekable(), false);
        match margin % INDENT == 0 && doc.flat() == code && !code.contains('#') {
            true => page.line(margin / INDENT, doc),
            false => page.line(0, line),
        }
    }
    page.finish()
}

/// Within brackets, it ends before a comma or the closing one.
fn row(chars: &mut Peekable<Chars>, is_item: bool) -> Doc {
    let (mut parts, mut atom) = (Vec::new(), String::new());
    while let Some(next) = chars.next_if(|it| !(is_item && ",)]}".contains(*it))) {
        let (open, close) = match next {
            '(' => ("(", ")"),
            '[' => ("[", "]"),
            '{' => ("{", "}"),
            '"' | '\'' => {
                atom.push(next);
                atom.extend(rest_of_text(chars, next));
                continue;
            }
            _ => {
                atom.push(next);
                continue;
            }
        };
        let mut items = vec![row(chars, true)];
        while chars.next() == Some(',') {
            chars.next_if_eq(&' ');
            items.push(row(chars, true));
        }
        items.retain(|it| !it.flat().is_empty());
        // A comma after an index or a comprehension would change it.
        let is_index =
            open == "[" && !atom.ends_with([' ', '=']) && !(atom.is_empty() && parts.is_empty());
        let is_comprehension = matches!(&items[..], [only] if only.flat().contains(" for "));
        let group = Doc::group(open, items, close);
        if is_index || (open != "(" && is_comprehension) {
            atom.push_str(&group.flat());
        } else {
            parts.extend([Doc::from(std::mem::take(&mut atom)), group]);
        }
    }
    parts.push(atom.into());
    Doc::Row(parts)
}

fn rest_of_text(chars: &mut Peekable<Chars>, quote: char) -> Vec<char> {
    let mut text = Vec::new();
    while let Some(next) = chars.next() {
        text.push(next);
        match next {
            '\\' => text.extend(chars.next()),
            _ if next == quote => break,
            _ => {}
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_long_call_is_broken_at_its_brackets_and_never_in_a_text_or_an_index() {
        let source = "    reply = client.post(\"/a, (b\", json={\"name\": rows[0], \"tags\": [t for t in tags]})\n";
        let expected = "    reply = client.post(\n        \"/a, (b\",\n        json={\n            \"name\": rows[0],\n            \"tags\": [t for t in tags],\n        },\n    )\n";
        assert_eq!(refold(source, 40), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(18), ..ProptestConfig::default() })]

        #[test]
        fn only_spaces_and_commas_are_added(line in r#"[a-c ,()\[\]{}"'\\=]{0,60}"#) {
            let bare = |text: &str| text.replace([' ', ',', '\n'], "");
            prop_assert_eq!(bare(&refold(&line, 20)), bare(&line));
        }
    }
}
