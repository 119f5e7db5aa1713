//! The test syntax of Python.

use crate::testfile::TestSyntax;

pub static SYNTAX: TestSyntax = TestSyntax {
    is_test_path: |_| false,
};
