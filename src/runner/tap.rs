//! Reads the Test Anything Protocol, with subtests, and several streams one after another.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;

const MAX_DETAIL_BYTES: usize = 8 * 1024;

static POINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(not )?ok(?: \d+)?(?: -)?(?: ([^\t]*?))??(?:\s+#\s*((?i:skip|todo)).*)?$")
});

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Stream {
    pub points: Vec<Point>,
    /// Why the tests did not all run: a plan that was not met, or `Bail out!`.
    pub incomplete: Option<String>,
}

/// One `ok` or `not ok` that has no subtests.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Point {
    /// The titles of the tests around it, then its description.
    pub titles: Vec<String>,
    /// The last comment before it, which is how tape names a test.
    pub heading: String,
    pub state: State,
    /// The YAML block or the comments after a failure.
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ok,
    NotOk,
    /// `SKIP` or `TODO`.
    Skipped,
}

/// `None` if the text holds neither a plan nor a test.
pub fn parse(text: &str) -> Option<Stream> {
    let mut reader = Reader::default();
    text.lines().for_each(|line| reader.read(line));
    let Reader { planned, ran, .. } = reader;
    let unmet = match planned {
        None if reader.points.is_empty() && reader.bailed.is_none() => return None,
        None => Some("the tests ended without a plan".to_owned()),
        Some(planned) => {
            (planned != ran).then(|| format!("{planned} tests were planned, and {ran} ran"))
        }
    };
    Some(Stream {
        points: reader.points.into_iter().map(|(_, point)| point).collect(),
        incomplete: reader.bailed.or(unmet),
    })
}

#[derive(Default)]
struct Reader {
    /// Each with the indentation of the outermost test that it is known to belong to.
    points: Vec<(usize, Point)>,
    heading: String,
    planned: Option<u64>,
    ran: u64,
    bailed: Option<String>,
    /// The indentation of the YAML block that is open.
    yaml: Option<usize>,
    /// The last line was a point that was kept, or some of its detail.
    after_point: bool,
}

impl Reader {
    fn read(&mut self, line: &str) {
        let text = line.trim();
        let indent = line.len() - line.trim_start().len();
        if self
            .yaml
            .is_some_and(|open| indent >= open || text.is_empty())
        {
            match text == "..." && self.yaml == Some(indent) {
                true => self.yaml = None,
                false => self.add_detail(text),
            }
            return;
        }
        self.yaml = None;
        if text == "---" && indent > 0 {
            self.yaml = Some(indent);
        } else if let Some(comment) = text.strip_prefix('#') {
            self.add_detail(comment.trim());
            self.heading = comment.trim().to_owned();
        } else if line == "ok" && self.planned == Some(self.ran) {
            // `prove` ends each file with its own verdict.
        } else if let Some(point) = POINT.captures(text) {
            let state = match (point.get(3), point.get(1)) {
                (Some(_), _) => State::Skipped,
                (None, Some(_)) => State::NotOk,
                (None, None) => State::Ok,
            };
            let title = point.get(2).map_or("", |title| title.as_str());
            self.add_point(
                indent,
                title.replace(r"\#", "#").replace(r"\\", r"\"),
                state,
            );
        } else if text.starts_with("Bail out!") {
            self.bailed = Some(text.to_owned());
        } else if let Some(count) = plan(line) {
            self.planned = Some(self.planned.unwrap_or(0).saturating_add(count));
        }
    }

    /// A point that follows more deeply indented ones is their parent.
    fn add_point(&mut self, indent: usize, title: String, state: State) {
        self.ran += u64::from(indent == 0);
        let (mut children, mut any_failed) = (0, false);
        let deeper = self
            .points
            .iter_mut()
            .rev()
            .take_while(|(depth, _)| *depth > indent);
        for (depth, child) in deeper {
            *depth = indent;
            child.titles.insert(0, title.clone());
            children += 1;
            any_failed |= child.state == State::NotOk;
        }
        self.after_point = children == 0 || (state == State::NotOk && !any_failed);
        if self.after_point {
            let point = Point {
                titles: vec![title],
                heading: self.heading.clone(),
                state,
                detail: String::new(),
            };
            self.points.push((indent, point));
        }
    }

    fn add_detail(&mut self, text: &str) {
        if let Some((_, point)) = self.points.last_mut()
            && self.after_point
            && point.state == State::NotOk
            && point.detail.len() < MAX_DETAIL_BYTES
        {
            point.detail.extend([text, "\n"]);
        }
    }
}

/// The count in a plan such as `1..4`, at the outermost level.
fn plan(line: &str) -> Option<u64> {
    line.strip_prefix("1..")?
        .split([' ', '#'])
        .next()?
        .trim()
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;

    use super::*;

    fn check(text: &str, points: &str, incomplete: Option<&str>) {
        let stream = parse(text).unwrap();
        let line = |point: &Point| format!("{:?} {}", point.state, point.titles.join("/"));
        assert_eq!(stream.points.iter().map(line).join(", "), points);
        assert_eq!(stream.incomplete.as_deref(), incomplete);
    }

    #[test]
    fn directives_are_neither_green_nor_red() {
        let text =
            "1..5\nok 1 - a\nnot ok 2 b\nok 3 - c # SKIP no db\nnot ok 4 - d # todo\nok 5 # skip\n";
        check(text, "Ok a, NotOk b, Skipped c, Skipped d, Skipped ", None);
    }

    #[test]
    fn an_escaped_hash_is_part_of_the_description() {
        check(
            "ok 1 - a \\# skip\r\nok\r\n1..2\r\n",
            "Ok a # skip, Ok ",
            None,
        );
    }

    #[test]
    fn subtests_take_the_titles_around_them() {
        let text = "# Subtest: a\n    ok 1 - b\n    not ok 2 - c\n    1..2\nnot ok 1 - a\nok 2 - d\n1..2\n";
        check(text, "Ok a/b, NotOk a/c, Ok d", None);
    }

    #[test]
    fn a_parent_that_fails_by_itself_is_kept() {
        check(
            "    ok 1 - b\nnot ok 1 - a\n1..1\n",
            "Ok a/b, NotOk a",
            None,
        );
    }

    #[test]
    fn a_yaml_block_is_detail_even_where_it_looks_like_a_test() {
        let text = "not ok 1 - a\n  ---\n  error: |-\n    ok 7\n  ...\n1..1\n";
        check(text, "NotOk a", None);
        assert_eq!(parse(text).unwrap().points[0].detail, "error: |-\nok 7\n");
    }

    #[test]
    fn the_plans_of_several_files_add_up() {
        check(
            "t/a.t ..\n1..1\nok 1 - a\nt/b.t ..\nok 1 - b\n1..1\n",
            "Ok a, Ok b",
            None,
        );
    }

    #[test]
    fn proves_own_verdict_on_a_file_is_no_test() {
        check(
            "t/a.t .. \n1..1\nok 1 - a\nok\nAll tests successful.\n",
            "Ok a",
            None,
        );
    }

    #[test]
    fn a_run_that_stops_early_is_incomplete() {
        check(
            "1..3\nok 1 - a\n",
            "Ok a",
            Some("3 tests were planned, and 1 ran"),
        );
        check("ok 1 - a\n", "Ok a", Some("the tests ended without a plan"));
        check("1..1\nBail out! no db\n", "", Some("Bail out! no db"));
    }

    #[test]
    fn other_output_is_not_tap() {
        assert_eq!(
            parse("okay\nok  \texample.com/shop\t0.01s\n3 passed\n"),
            None
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn every_point_is_read_back(points in prop::collection::vec((any::<bool>(), "[a-zé][a-z ]{0,8}[a-z]"), 1..20)) {
            let line = |(n, (ok, title)): (usize, &(bool, String))| format!("{}ok {} - {title}", if *ok { "" } else { "not " }, n + 1);
            let text = format!("1..{}\n{}", points.len(), points.iter().enumerate().map(line).join("\n"));
            let stream = parse(&text).unwrap();
            let read = stream.points.iter().map(|point| (point.state == State::Ok, point.titles.concat()));
            prop_assert_eq!((read.collect_vec(), stream.incomplete), (points, None));
        }
    }
}
