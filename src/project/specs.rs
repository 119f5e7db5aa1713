//! Text that people wrote about behaviour.

use camino::Utf8PathBuf;

/// The README, docs, `--spec` files and answers. Doc comments are in the `Module`.
#[derive(Debug, Default)]
pub struct Specs {
    pub texts: Vec<SpecText>,
}

#[derive(Debug)]
pub struct SpecText {
    pub path: Utf8PathBuf,
    pub text: String,
}
