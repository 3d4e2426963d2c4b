//! The command line.

pub use distract_library::*;
