//! The `confirm` stage: which units of a drastic step caused its move, and whether they move the original too.
//!
//! Many steps of a shard are examined together, each until it needs the model, and their questions make one batch.
//! The stage has its own floor and not the study's threshold, so a new threshold repeats no model call. The cost is
//! that a threshold below the floor has drastic steps that were not examined.
//!
//! ```
//! use distract_confirm::Settings;
//!
//! // Examine each step that moved the score by 0.05 or more, with at most 20 model calls.
//! let settings = Settings { floor: 0.05, budget: 20 };
//! settings.validate()?;
//! // The floor is a change in a probability, and not a percentage.
//! let mistaken = Settings { floor: 5.0, ..settings };
//! assert!(mistaken.validate().is_err());
//! # anyhow::Ok(())
//! ```

mod examination;
mod recorded;
mod search;
mod settings;
mod shards;
mod stage;

pub use crate::settings::Settings;
pub use crate::stage::Confirm;
