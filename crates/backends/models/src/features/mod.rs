//! What the built-in models read: one featuriser for training and for inference.
//!
//! The training scripts call `examples/encode.rs`, so a model never meets an input that was prepared differently from
//! those it learnt on. The cost is that training needs a Rust toolchain.
//!
//! ```
//! use distract_core::Query;
//! use distract_models::features::{CTokens, PADDING, Vocabulary};
//!
//! let features: CTokens = serde_json::from_str(r#"{"max_length": 8}"#)?;
//! let vocabulary: Vocabulary = serde_json::from_str(r#"{"tokens": {"symbols": ["return", ";"]}}"#)?;
//!
//! let query = Query { code: "return total; // done", ..Query::default() };
//! let rows = features.encode(&query, &mut &vocabulary).expect("three tokens fit");
//! assert_eq!(rows.ids, [1, PADDING, 2]);
//! # anyhow::Ok(())
//! ```

mod c;
mod java;
mod lexer;
mod misuse;
mod python;
mod rows;
mod vocabulary;

pub use c::CTokens;
pub(crate) use java::camel_case;
pub use java::{SplitContexts, WholeContexts};
pub use misuse::{Misuse, MisuseInput, Occurrence};
pub use rows::{Refusal, Rows};
pub use vocabulary::{Counts, PADDING, Symbols, Table, TableSize, Vocabulary};

#[cfg(test)]
mod tests;
