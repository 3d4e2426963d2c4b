//! The `intervene` stage: which tokens sway the model on programs that played no part in choosing them.
//!
//! Tokens are nominated from several cheap sources, screened by real edits on the search part of the dataset, and the
//! survivors are tested once on the held-out part, each edit beside a control. What is tested is a function of the
//! search part alone, so every part of a split run works it out again from the stored answers, and no plan is kept.
//! The cost is that parts share only the test: the first to start does the screening, and the others wait for it.
//!
//! ```
//! use distract_intervene::Settings;
//!
//! let settings = Settings { also: vec!["malloc".into()], ..Settings::default() };
//! assert!(settings.validate().is_ok());
//! assert!(Settings { holdout: 1.0, ..settings }.validate().is_err());
//! ```

mod association;
mod conclusion;
mod nomination;
mod occurrences;
mod screening;
mod settings;
mod stage;
mod study;

pub use crate::settings::Settings;
pub use crate::stage::Intervene;
