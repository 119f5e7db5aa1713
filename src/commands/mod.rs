//! The commands that need no loop. Each is a short caller of the gate.

mod audit;
mod green;

pub use audit::Audit;
pub use green::green;
