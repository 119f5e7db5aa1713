//! A Python project in which each module gives the built-in writer one test to keep.

use super::Repo;

/// A module `name` with a function of that name, which multiplies by `factor` and is documented to double.
pub fn module(name: &str, factor: u32) -> String {
    format!(
        "def {name}(n):\n    \"\"\"Doubles a number.\n\n    >>> {name}(3)\n    6\n    \"\"\"\n    result = n * {factor}\n    return result\n"
    )
}

pub fn shop(modules: &[&str]) -> Repo {
    let repo = Repo::empty();
    for name in modules {
        repo.write(&format!("shop/{name}.py"), module(name, 2));
    }
    let project = "[project]\nname = \"shop\"\nversion = \"1\"\n\n[tool.pytest.ini_options]\npythonpath = [\".\"]\n";
    let test = "import shop\n\n\ndef test_name():\n    assert shop.__name__ == \"shop\"\n";
    let files = [
        ("pyproject.toml", project),
        ("shop/__init__.py", ""),
        ("tests/test_shop.py", test),
        (".gitignore", "__pycache__\n"),
    ];
    repo.commit("Start", &files);
    repo
}
