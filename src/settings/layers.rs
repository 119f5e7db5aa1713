//! Reads each layer of settings.
pub const REPOSITORY_FILE: &str = "tw-loop.yaml";
pub struct Layer;
pub struct Loaded;
pub fn load() {}
