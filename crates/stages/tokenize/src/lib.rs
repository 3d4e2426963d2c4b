//! The `tokenize` stage: each sample is split into units, with their spans and categories.
//!
//! A sample past a limit, or in an unknown language, keeps its row with no units and a reason, so that later tables
//! still account for it.
//!
//! ```
//! use distract_core::Scheme;
//! use distract_tokenize::Settings;
//!
//! let by_line = Settings { language: Some("C++".into()), units: Some(Scheme::Line), ..Settings::default() };
//! assert!(by_line.validate().is_ok());
//!
//! let unknown = Settings { language: Some("cobol".into()), ..by_line };
//! assert!(unknown.validate().is_err());
//! ```

mod language;
mod settings;
mod stage;
mod units;

pub use crate::language::LanguageChoice;
pub use crate::settings::{Pin, Settings};
pub use crate::stage::Tokenize;
