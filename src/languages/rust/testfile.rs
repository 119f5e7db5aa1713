//! The test syntax of Rust.

use crate::testfile::TestSyntax;

pub static SYNTAX: TestSyntax = TestSyntax {
    is_test_path: |_| false,
};
