//! The `report` stage: one HTML page that works offline, and its tables and charts as files for a paper.
//!
//! The page has a few views, and a module here writes each. The page's scripts show the samples and the rankings when
//! they are opened, so a thousand samples cost only their data. The cost is that those need JavaScript.

mod answer;
mod audit;
mod cards;
mod example;
mod figures;
mod findings;
mod page;
mod rankings;
mod record;
mod samples;
mod settings;
mod stage;
mod study;

pub use crate::page::PAGE;
pub use crate::settings::Settings;
pub use crate::stage::Report;
