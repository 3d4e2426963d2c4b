//! The `audit` stage: the questions that are the same for every model, and figures that can be compared between two.
//!
//! Each probe gets its direction on the search part, and is tested on the held-out part as a finding is. The strongest
//! probes and findings are then tried on each held-out program, alone and together. As in `intervene`, every step is a
//! function of the seed and of the model's answers, so no plan is kept, and parts cannot share the work.

mod chain;
mod mistakes;
mod moves;
mod probing;
mod results;
mod scorecard;
mod settings;
mod stage;
mod study;
mod twins;
mod worst_case;

pub use crate::settings::Settings;
pub use crate::stage::Audit;
