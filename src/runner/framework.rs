//! How a project's tests are written.

/// Each runner fills in a row of this for the test files that it runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Framework {
    /// In words, for prompts and messages alone: "pytest", "mocha with chai's expect", …
    pub name: String,
    pub checks: Checks,
    /// Tests are always grouped, as in `describe` and `it`.
    pub groups_tests: bool,
    /// The framework's own object that stops the clock, and the module that it comes from.
    pub timers: Option<(&'static str, &'static str)>,
}

/// How a test says what it expects.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Checks {
    /// `assert a == b`, or whatever the language itself offers.
    Native,
    /// `self.assertEqual(a, b)`
    Methods,
    /// `expect(a).toEqual(b)`
    Matchers,
    /// `expect(a).to.deep.equal(b)`
    Chains,
    /// `assert.deepEqual(a, b)`, from a library and not from the language.
    Library,
    /// `t.is(a, b)`, on what the test is given.
    Context,
}

impl Framework {
    pub fn new(name: impl Into<String>, checks: Checks) -> Self {
        Self {
            name: name.into(),
            checks,
            groups_tests: false,
            timers: None,
        }
    }
}
