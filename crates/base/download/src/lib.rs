//! Files from a URL or from the Hugging Face Hub, fetched once and kept in a cache.
//!
//! A file enters a cache only when it has arrived whole, so a failed download leaves nothing for a later run, or for
//! transformers, to trip over. The cost is that an interrupted download starts again from its first byte.
//!
//! It is the one crate that speaks HTTP, so it also has the [`Connections`] over which a model's server is asked.
//!
//! ```
//! use distract_download::{cached_download, is_url};
//!
//! let address = "https://example.org/methods.jsonl";
//! assert!(is_url(address));
//! // Without leave to download, it only looks in the cache.
//! assert_eq!(cached_download(address, None, false)?, None);
//! # anyhow::Ok(())
//! ```

mod cache;
mod checksum;
mod connections;
mod hub;
mod privacy;
mod retries;
mod transfer;

pub use cache::{cached_download, is_url};
pub use checksum::check_sha256;
pub use connections::{Connections, Reply, Unanswered};
pub use hub::{Cached, Hub, is_offline};
pub use privacy::is_private;
pub use retries::{Failure, Patience, Retries};
