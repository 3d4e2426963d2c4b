//! Languages as data: units, categories, rendering and the gate.
//!
//! A [`Program`] is an immutable original, and a candidate is a list of its unit indices. A language is a
//! tree-sitter grammar and one table, so adding one takes little code. The cost is that categories are syntactic: no
//! name is resolved, and no macro is expanded.
//!
//! ```
//! use distract_core::{Category, Gate, Scheme};
//! use distract_syntax::{Gatekeeper, Language, Program};
//!
//! let c = Language::named("c")?;
//! let program = Program::split(c, Scheme::Token, "int one() { return 1; }")?;
//! assert_eq!(program.units()[1].category, Category::Method);
//!
//! let gate = Gatekeeper::new(c, Gate::Parses, program.source()).expect("the original parses");
//! let without_the_number = program.render(&[0, 1, 2, 3, 4, 5, 7, 8]);
//! assert_eq!(without_the_number, "int one() { return ; }");
//! assert!(gate.passes(&without_the_number));
//! assert!(!gate.passes(&program.render(&[0, 1, 2])));
//! # anyhow::Ok(())
//! ```

mod category;
pub mod edits;
mod functions;
mod gate;
mod languages;
mod lexemes;
mod mistakes;
mod names;
mod node_kinds;
mod outline;
mod parser;
mod paths;
mod preprocessor;
mod program;
mod recent;
mod render;
mod scan;
mod screens;
mod split;
mod variables;

pub use functions::{Function, Gap, GapCause, Survey, best_language, functions, survey};
pub use gate::{Gatekeeper, Passed};
pub use languages::Language;
pub use paths::{Extractor, Method, NoContexts, PathContext, name_parts};
pub use program::Program;
pub use variables::variables;

#[cfg(test)]
mod structure_tests;
#[cfg(test)]
mod tests;
