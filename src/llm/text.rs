//! The text of a reply: its size, its reasoning and its code.

const REASONING_TAGS: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),
];

/// How far past a fence to look for a better one. It keeps the search linear.
const LOOKAHEAD_FENCES: usize = 16;

/// A cautious estimate of the tokens in `text`.
pub fn estimate_tokens(text: &str) -> usize {
    // Code runs to about 3.5 bytes a token, and Chinese to about 3.
    text.len().div_ceil(3)
}

/// What follows the reasoning that some servers leave in the content.
pub fn without_reasoning(content: &str) -> &str {
    for (open, close) in REASONING_TAGS {
        if content.trim_start().starts_with(open) {
            let answer = content.split_once(close).map(|(_, answer)| answer);
            return answer.unwrap_or_default().trim_start();
        }
        // The opening tag may be part of the chat template. A tag inside code is only data.
        let mut fenced = false;
        let mut offset = 0;
        for line in content.split_inclusive('\n') {
            match line.find(close) {
                Some(at) if !fenced && !line[..at].contains(['"', '`']) => {
                    return content[offset + at + close.len()..].trim_start();
                }
                _ => fenced ^= Fence::starting(line).is_some(),
            }
            offset += line.len();
        }
    }
    content
}

/// The fenced code blocks of a reply, in order; an unclosed last one is included.
pub fn code_blocks(reply: &str) -> Vec<String> {
    let lines: Vec<&str> = reply.lines().collect();
    let mut rest = &lines[..];
    let mut blocks = Vec::new();
    while let [line, after @ ..] = rest {
        rest = after;
        let Some(fence) = Fence::starting(line).or_else(|| Fence::after_prose(line)) else {
            continue;
        };
        let end = fence.end_in(rest);
        let mut code = String::new();
        for line in &rest[..end.unwrap_or(rest.len())] {
            code.push_str(&line[indent_of(line).min(fence.indent)..]);
            code.push('\n');
        }
        if end.is_none()
            && let Some(unglued) = code.trim_end().strip_suffix("```")
        {
            code = format!("{unglued}\n");
        }
        if !code.trim().is_empty() {
            blocks.push(code);
        }
        rest = end.map_or(&[], |end| &rest[end + 1..]);
    }
    blocks
}

struct Fence {
    indent: usize,
    mark: char,
    length: usize,
    /// It names a language, so it can only open a block.
    labelled: bool,
}

impl Fence {
    fn starting(line: &str) -> Option<Self> {
        let text = line.trim();
        let mark = text.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let label = text.trim_start_matches(mark);
        let length = text.len() - label.len();
        (length >= 3 && !label.contains(mark)).then(|| Self {
            indent: indent_of(line),
            mark,
            length,
            labelled: !label.is_empty(),
        })
    }

    /// Small models open a block at the end of a sentence.
    fn after_prose(line: &str) -> Option<Self> {
        let (prose, label) = line.trim_end().split_once("```")?;
        let is_label = !label.is_empty() && label.chars().all(char::is_alphanumeric);
        Self::starting(&line[prose.len()..]).filter(|_| is_label)
    }

    /// The line that closes this block. A fence inside a string does not, if a later one can.
    fn end_in(&self, lines: &[&str]) -> Option<usize> {
        let (mut first, mut passed) = (None, 0);
        let (mut nested, mut quotes) = (0_usize, [0, 0]);
        for (index, line) in lines.iter().enumerate() {
            let fence = Self::starting(line).filter(|fence| {
                fence.mark == self.mark
                    && fence.length >= self.length
                    && fence.indent < self.indent + 4
            });
            let Some(fence) = fence else {
                quotes[0] += line.matches("\"\"\"").count();
                quotes[1] += line.matches("'''").count();
                continue;
            };
            if fence.labelled {
                nested += 1;
                continue;
            }
            if nested == 0 && quotes.iter().all(|count| count % 2 == 0) {
                return Some(index);
            }
            nested = nested.saturating_sub(1);
            first.get_or_insert(index);
            passed += 1;
            if passed == LOOKAHEAD_FENCES {
                break;
            }
        }
        first
    }
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[track_caller]
    fn check(reply: &str, blocks: &[&str]) {
        assert_eq!(code_blocks(without_reasoning(reply)), blocks);
    }

    #[test]
    fn finds_blocks_among_prose() {
        check("Sure!\n```python\na\n```\nDone.", &["a\n"]);
        check("```\na\n```\nand\n~~~js\nb\n~~~", &["a\n", "b\n"]);
        check("Here: ```python\r\na\r\n```\r\n", &["a\n"]);
        check(
            "1. Test:\n   ```py\n   if a:\n     b\n   ```",
            &["if a:\n  b\n"],
        );
        check("Use ```a``` here, with no block.", &[]);
    }

    #[test]
    fn keeps_a_block_that_is_badly_closed() {
        check("```py\na\nb", &["a\nb\n"]);
        check("```py\na()```", &["a()\n"]);
    }

    #[test]
    fn a_fence_inside_a_string_is_code() {
        for code in [
            "s = \"```\"\n",
            "s = \"\"\"\n```\nx\n```\n\"\"\"\n",
            "let s = r#\"\n```rust\nx\n```\n\"#;\n",
            "def f():\n    '''\n    ```\n    '''\n",
            "quotes = '\"\"\"'\n",
        ] {
            check(
                &format!("```py\n{code}```\nBye.\n```py\nb\n```"),
                &[code, "b\n"],
            );
        }
    }

    #[test]
    fn drafts_in_reasoning_are_dropped() {
        check("<think>\n```\ndraft\n```\n</think>\n```\na\n```", &["a\n"]);
        check("hm\n```\ndraft\n```\n</think>```\na\n```", &["a\n"]);
        check("<think>\n```\ndraft\n```\n", &[]);
        check("```\nstrip('</think>')\n```", &["strip('</think>')\n"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn blocks_hold_only_the_replys_own_lines(reply in "(```|~~~|\n| |é|a|'''|</think>){0,30}") {
            for block in code_blocks(without_reasoning(&reply)) {
                prop_assert!(block.lines().all(|line| reply.contains(line)));
            }
        }
    }
}
