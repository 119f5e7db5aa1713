//! What would mend each thing that `verify` can hold against a range.

use crate::journal::RefusalKind;

#[rustfmt::skip]
pub fn mend(kind: RefusalKind) -> &'static str {
    use RefusalKind::*;
    match kind {
        NoAssertion | WeakAssertion | NoMutantCaught =>
            "call the project's code, and assert an exact result, so that a wrong one fails the test",
        SwallowedAssertion | ExitsEarly => "let the test reach its assertion, and let a failure end the test",
        Skipped => "take off the skip or the expected failure, or verify where the test can run",
        MocksSubject => "call the real code, and mock only what it depends on",
        ReadsSource => "check what the code does, and do not read its text",
        Nondeterministic | Flaky => "have the test set the time, seed and state that it needs, and undo what it changes",
        Private => "use made-up values, not a secret or a path or name of this machine",
        NoTest | NotRun => "give it a name of its own, put it where the project's test command finds it, and let it pass alone",
        Syntax | BuildError => "correct the error, so that the test's file loads",
        Crashed | WrongExpectation => "correct the code if the test is right, and else the test",
        TimedOut => "find what the test waits for, or raise `test_timeout` if it is only slow",
        BreaksSuite => "correct the code, so that this passes again",
        TestDeleted => "put the test back, and correct the code if it fails; if the behaviour is meant to change, have the test expect the new one",
        TestSkipped => "let the test run as it did, and correct the code if it fails",
        TestWeakened => "put its checks back, and correct the code if they fail; if the behaviour is meant to change, expect the new result exactly",
        TestChanged | FixtureChanged | ConfigChanged => "undo this, or make it a change of its own for a person to review",
        CoverageExcluded => "take out the exclusion, and test the code",
        SourceChanged => "add a test whose check fails without this change, or undo it",
        PatchTooLarge => "change less for each new test, or raise `max_patch_lines` on the base",
        OutsideRepository => "put a file in place of the link",
        _ => "correct what is described above",
    }
}
