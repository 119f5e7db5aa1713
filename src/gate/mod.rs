//! Judges tests and patches.
