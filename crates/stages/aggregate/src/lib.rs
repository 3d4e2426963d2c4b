//! The `aggregate` stage: traces become distractors, rankings and the study's figures.
//!
//! Traces hold raw scores, and the threshold is applied only here, so changing it costs no inference. Shards are
//! folded in one at a time. The cost of resampling is that a few numbers for each removed unit stay in memory.
//!
//! ```
//! use distract_aggregate::Settings;
//!
//! let settings = Settings { threshold: 0.2, by: vec!["project".into()], ..Settings::default() };
//! assert!(settings.validate().is_ok());
//! assert!(Settings { threshold: 20.0, ..settings }.validate().is_err());
//! ```

mod columns;
mod settings;
mod stage;
mod study;

pub use crate::settings::Settings;
pub use crate::stage::Aggregate;
