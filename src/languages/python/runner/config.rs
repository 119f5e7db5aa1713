//! The project's pytest settings, as far as they say where tests and modules lie.

use camino::Utf8Path;

use crate::workspace::Worktree;

/// Where pytest looks, in its own order: the file, and the section that it must have.
const PLACES: [(&str, &str); 8] = [
    ("pytest.toml", "pytest"),
    (".pytest.toml", "pytest"),
    ("pytest.ini", "pytest"),
    (".pytest.ini", "pytest"),
    ("pyproject.toml", "tool.pytest.ini_options"),
    ("pyproject.toml", "tool.pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct PytestConfig {
    /// Such as "[tool.pytest] in pyproject.toml".
    pub place: String,
    pub testpaths: Vec<String>,
    pub python_files: Vec<String>,
    pub pythonpath: Vec<String>,
    pub django_settings: bool,
}

impl PytestConfig {
    pub fn read(tree: &Worktree, root: &Utf8Path) -> Option<Self> {
        PLACES.iter().find_map(|(file, section)| {
            Self::parse(file, section, &tree.read(&root.join(file)).ok()??)
        })
    }

    fn parse(file: &str, section: &str, text: &str) -> Option<Self> {
        let entries = match file.ends_with(".toml") {
            true => toml_section(text, section)?,
            false => ini_section(text, section)?,
        };
        let words = |key: &str| -> Vec<String> {
            let values = entries.iter().filter(|(name, _)| name == key);
            let words = values.flat_map(|(_, value)| value.split_whitespace());
            words
                .map(|word| word.trim_start_matches("./").into())
                .collect()
        };
        Some(Self {
            place: format!("[{section}] in {file}"),
            testpaths: words("testpaths"),
            python_files: words("python_files"),
            pythonpath: words("pythonpath"),
            django_settings: !words("DJANGO_SETTINGS_MODULE").is_empty(),
        })
    }
}

/// Keys and values; a key comes once for each item of a list.
type Entries = Vec<(String, String)>;

fn toml_section(text: &str, section: &str) -> Option<Entries> {
    let document: toml::Table = text.parse().ok()?;
    let table =
        (section.split('.')).try_fold(&document, |table, key| table.get(key)?.as_table())?;
    let entries = table.iter().flat_map(|(key, value)| {
        let items = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        items
            .iter()
            .filter_map(|item| Some((key.clone(), item.as_str()?.to_owned())))
    });
    Some(entries.collect())
}

fn ini_section(text: &str, section: &str) -> Option<Entries> {
    let mut lines = text.lines();
    lines.find(|line| line.trim_end() == format!("[{section}]"))?;
    let (mut entries, mut key) = (Entries::new(), "");
    for line in lines.take_while(|line| !line.starts_with('[')) {
        let mut value = line.split(['#', ';']).next().unwrap_or_default();
        if !line.starts_with([' ', '\t'])
            && let Some(pair) = value.split_once(['=', ':'])
        {
            (key, value) = pair;
        }
        entries.push((key.trim().into(), value.into()));
    }
    Some(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_read_the_same_in_every_form() {
        for (file, section, text) in [
            (
                "a.toml",
                "tool.pytest",
                "[tool]\npytest.testpaths = ['a', './b']",
            ),
            ("a.toml", "pytest", "[pytest]\ntestpaths = 'a b'"),
            (
                "a.ini",
                "pytest",
                "[x]\ntestpaths = c\n[pytest]\ntestpaths =\n  a\n# c\n  b\nz = d",
            ),
            (
                "a.cfg",
                "tool:pytest",
                "[tool:pytest]\ntestpaths: a b\n[x]\ntestpaths = c",
            ),
        ] {
            let config = PytestConfig::parse(file, section, text).unwrap();
            assert_eq!(config.testpaths, ["a", "b"], "{text}");
        }
        assert_eq!(PytestConfig::parse("tox.ini", "pytest", "[tox]"), None);
    }
}
