//! A short name for a text, the same in every run.

use itertools::Itertools;
use sha2::{Digest, Sha256};

/// The first `bytes` of its SHA-256, in hexadecimal.
pub fn digest(text: impl AsRef<[u8]>, bytes: usize) -> String {
    format!("{:02x}", Sha256::digest(text).iter().take(bytes).format(""))
}

#[cfg(test)]
mod tests {
    #[test]
    fn stored_names_stay_as_they_are() {
        assert_eq!(super::digest("abc", 6), "ba7816bf8f01");
    }
}
