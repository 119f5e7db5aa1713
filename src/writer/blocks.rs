//! The fenced blocks of a reply, each with the words that may name its file.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::journal::RepoPath;
use crate::llm::code_blocks;
use crate::pattern::pattern;

static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w./-]*\w\.[a-z]{1,4}\b"));
/// With the fence, as in "``` In `path`:". More words are prose, which may mention any file.
const LABEL_WORDS: usize = 4;

pub struct Block {
    pub code: String,
    /// Its fence, and the line above that.
    heading: String,
    /// Its first line, if that is a comment of one word.
    comment: String,
}

pub fn paths_in(text: &str) -> impl Iterator<Item = RepoPath> {
    let found = PATH.find_iter(text);
    found.map(|it| it.as_str().trim_start_matches("./").into())
}

pub fn blocks(reply: &str, line_comment: &str) -> Vec<Block> {
    let mut rest = reply;
    let block = |code: String| {
        let (above, below) = rest.split_once(code.trim_end()).unwrap_or(("", rest));
        rest = below;
        let above = above.lines().rev().filter(|line| !line.trim().is_empty());
        let is_label =
            |line: &&str| line.starts_with(line_comment) && line.split_whitespace().count() == 2;
        let comment = code.lines().next().filter(is_label);
        Block {
            heading: above.take(2).join(" "),
            comment: comment.unwrap_or_default().into(),
            code,
        }
    };
    code_blocks(reply).into_iter().map(block).collect()
}

impl Block {
    pub fn mentions(&self) -> impl Iterator<Item = RepoPath> {
        paths_in(&self.comment).chain(paths_in(&self.heading))
    }

    /// The path that stands all but alone above it, or in its first line.
    pub fn label(&self) -> Option<RepoPath> {
        let is_short = self.heading.split_whitespace().count() <= LABEL_WORDS;
        let above = paths_in(&self.heading).filter(|_| is_short);
        let mut paths = paths_in(&self.comment).chain(above);
        paths.find(|path| crate::languages::of(path).is_some())
    }

    /// Whether the line above it holds only `path`, in backticks.
    pub fn is_headed(&self, path: &RepoPath) -> bool {
        self.heading.contains(&format!("`{path}`"))
            && self.heading.split_whitespace().count() < LABEL_WORDS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_short_heading_or_comment_labels_a_block() {
        let reply = "In `a/b.py`:\n```python\none\n```\n\nAs c.py does it, so must this:\n```\ntwo\n```\n```\n# ./d.py\nthree\n```\n`Cart.add`\n```\nfour\n```";
        let labels = blocks(reply, "#").iter().map(Block::label).collect_vec();
        assert_eq!(
            labels,
            [Some("a/b.py".into()), None, Some("d.py".into()), None]
        );
    }
}
