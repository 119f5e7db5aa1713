//! The test syntax of Go.

use crate::testfile::TestSyntax;

pub static SYNTAX: TestSyntax = TestSyntax {
    is_test_path: |_| false,
};
