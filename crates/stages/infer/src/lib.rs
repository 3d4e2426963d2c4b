//! The `infer` stage: the model's label and score for each original, and how far they can be trusted.
//!
//! A prediction is asked for once and becomes step 0 of its trace, so `reduce` never pays for the longest input of
//! all again. That is sound only for a model that repeats itself, which the noise floor measures.
//!
//! ```
//! use distract_core::Labels;
//! use distract_infer::{Metrics, Noise, Report};
//!
//! // Asked again about eight inputs, this model moved a score by 0.03.
//! let noise = Noise { inputs: 8, floor: 0.03, label_changes: 0 };
//! let report = Report { metrics: Metrics::default(), noise, labels: Labels::Open };
//! assert!(report.warnings(0.1)[0].contains("the model is noisy"));
//! assert!(report.warnings(0.5).is_empty());
//! ```

mod metrics;
mod noise;
mod originals;
mod predictions;
mod reference;
mod report;
mod settings;
mod stage;
mod warnings;

pub use crate::metrics::{Confusion, Metrics};
pub use crate::noise::Noise;
pub use crate::predictions::repeats_predictions;
pub use crate::report::Report;
pub use crate::settings::Settings;
pub use crate::stage::Infer;
