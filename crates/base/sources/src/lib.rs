//! Users' files as a stream of records: from a file, folder, glob, archive or URL, plain or compressed.
//!
//! Nothing is unpacked to disk and nothing is read whole, so memory does not grow with the dataset. The cost is
//! that an archive is decompressed again for each pass over it.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use distract_sources::{Location, read_delimited};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("functions.csv");
//! std::fs::write(&path, "ID;Code\n7;\"int a;\"\n")?;
//!
//! let mut codes = Vec::new();
//! Location::file(&path).visit(&mut |mut entry| {
//!     read_delimited(&mut entry, &["code"], &mut |_line, row| {
//!         codes.extend(row?.text("code")?);
//!         Ok(())
//!     })?;
//!     Ok(ControlFlow::Continue(()))
//! })?;
//! assert_eq!(codes, ["int a;"]);
//! # anyhow::Ok(())
//! ```

mod archive;
mod delimited;
mod entry;
mod json;
mod json_text;
mod lines;
mod list;
mod listing;
mod location;
mod numbers;
mod parquet;
mod position;
mod row;

pub use delimited::read_delimited;
pub use distract_download::is_url;
pub use entry::Entry;
pub use json::{JsonRecord, JsonRecords, read_json_lines};
pub use json_text::parse_json;
pub use lines::Lines;
pub use location::Location;
pub use parquet::{Partition, read_parquet};
pub use position::{Counting, Position};
pub use row::{EachRow, Row};
