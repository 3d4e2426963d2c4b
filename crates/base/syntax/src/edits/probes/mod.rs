//! Probes: the harmless edits that an audit tries on every model, each with its control.
//!
//! A probe changes only what it is about, and its control matches it in all else. Where the sample cannot show that
//! a change is safe, that part of the program is left alone.
//!
//! ```
//! use distract_syntax::Language;
//! use distract_syntax::edits::Editor;
//! use distract_syntax::probes::{Context, Own, Position, Probe};
//!
//! let probe = Probe::own("tested", Own::Comment, "Tested.", Some("Copied."), None)?;
//! let editor = Editor::new(Language::named("c")?, "int one() { return 1; }")?;
//! let probed = probe.make(&editor, Some(Position::Above), &Context::default())?;
//! assert_eq!(probed.edited.code, "/* Tested. */\nint one() { return 1; }");
//! assert_eq!(probed.control.unwrap().code, "/* Copied. */\nint one() { return 1; }");
//! # anyhow::Ok(())
//! ```

mod branches;
mod catalogue;
mod comments;
mod expressions;
mod layout;
mod loops;
mod names;
mod neutral;
mod numbers;
mod own;
mod padding;
mod phrases;
mod probe;
mod rewrite;
mod statements;
mod target;
mod terms;

pub use catalogue::catalogue;
pub use comments::description;
pub use own::Own;
pub use probe::Probe;
pub use terms::{Context, Family, Position, Probed};
