//! Real runs of `cargo test`.
