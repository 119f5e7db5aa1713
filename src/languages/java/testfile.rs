//! The test syntax of Java.

use crate::testfile::TestSyntax;

pub static SYNTAX: TestSyntax = TestSyntax {
    is_test_path: |_| false,
};
