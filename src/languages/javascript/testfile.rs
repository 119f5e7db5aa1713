//! The test syntax of JavaScript and TypeScript.

use crate::testfile::TestSyntax;

pub static SYNTAX: TestSyntax = TestSyntax {
    is_test_path: |_| false,
};
