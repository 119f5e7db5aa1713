//! A session's only state: an append-only list of typed events, and the words that they use.

mod event;
mod finding;
mod folder;
mod store;
mod summary;
mod vocabulary;

pub use event::*;
pub use finding::*;
pub use folder::*;
pub use store::*;
pub use summary::*;
pub use vocabulary::*;
