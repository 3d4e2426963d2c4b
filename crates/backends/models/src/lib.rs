//! Checkpoints as people saved them, subword tokenizers, and forward passes on candle.
//!
//! Most ways of loading a checkpoint wrongly give plausible numbers and no error, so the loader never guesses:
//! a tensor that is missing, left over or of two possible meanings is refused with the setting that settles it.
//! The cost is that some checkpoints need a line or two in the manifest.
//!
//! On the CPU, a score depends on its input alone, bit for bit, whatever the batch and the number of threads.
//!
//! ```
//! use distract_core::{Answer, ModelDescription, ModelSettings, Query, ask};
//! use distract_models::Builtin;
//!
//! let settings = ModelSettings { source: Some("builtin:vuln-cnn".into()), ..ModelSettings::default() };
//! let ModelDescription::Builtin(described) = settings.describe()? else { unreachable!() };
//! let mut model = Builtin::of(&described)?.load()?;
//! let query = Query { code: "int main() { char a[4]; a[9] = 0; }", ..Query::default() };
//! assert_eq!(model.subwords(&query)?, Some(19));
//! assert!(matches!(ask(&mut *model, &[query])?[..], [Answer::Prediction(_)]));
//! # anyhow::Ok(())
//! ```
//!
//! [`Checkpoint::of`] and [`Checkpoint::load`] do the same for a folder, a weight file, a URL or a hub id.

mod advice;
mod architectures;
mod builtin;
mod checkpoint;
mod classifier;
mod config;
mod engine;
pub mod features;
mod generative;
mod ops;
mod repository;
mod search;
mod subwords;
mod vectors;
mod weights;

pub use builtin::{Builtin, BuiltinDefaults, builtin_defaults};
pub use checkpoint::Checkpoint;
pub use repository::NotCached;
pub use search::Alternatives;

#[cfg(test)]
mod parity;
#[cfg(test)]
mod saved_folders;
