//! The commands that need no loop. Each is a short caller of the gate.

mod audit;
mod green;
mod verify;

pub use audit::Audit;
pub use green::green;
pub use verify::Verify;
