//! The `reduce` stage: each selected sample is shrunk while the model keeps its label.
//!
//! Many reductions advance together, each until it needs the model, and their questions make one batch. No sample
//! ever has two questions in flight, so a trace equals the sequential one and no call is wasted. The cost is that
//! the last few samples of a run fill only small batches.
//!
//! ```
//! use distract_reduce::{Algorithm, Settings};
//!
//! let settings: Settings = serde_json::from_str(r#"{ "algorithm": "occlusion", "orders": 3 }"#)?;
//! assert_eq!(settings.algorithm, Algorithm::Occlusion);
//! // Occlusion finds the same in every order.
//! assert!(settings.validate().is_err());
//! # anyhow::Ok(())
//! ```

mod orders;
mod reduction;
mod rounds;
mod selection;
mod sets;
mod settings;
mod stage;

pub use crate::selection::count_eligible;
pub use crate::settings::{Algorithm, Select, Settings};
pub use crate::stage::Reduce;
