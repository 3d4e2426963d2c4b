//! Files at a URL, in our own cache.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use distract_core::Digest;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use ureq::http::Uri;

use crate::checksum::check_sha256;
use crate::hub::path_variable;
use crate::transfer::{ExpectedContents, Request};

/// What a browser escapes in an address that was typed or pasted.
const UNSAFE_IN_ADDRESS: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'{').add(b'}');

pub fn is_url(path: &str) -> bool {
    path.starts_with("https://") || path.starts_with("http://")
}

/// The URL's file in the cache, under its own name. `None` if it is not there and may not be downloaded.
pub fn cached_download(address: &str, sha256: Option<&str>, download: bool) -> Result<Option<PathBuf>> {
    let escaped = utf8_percent_encode(address.trim(), UNSAFE_IN_ADDRESS).to_string();
    let url: Uri = escaped.parse().with_context(|| format!("{address} is not a valid URL"))?;
    let is_loopback = matches!(url.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
    ensure!(
        url.scheme_str() == Some("https") || is_loopback || sha256.is_some(),
        "{address} could be changed on its way here; use https, or give its sha256"
    );
    // The checksum is part of the key, so a new one fetches the file again.
    let key = Digest::of(&(address, sha256.map(str::to_lowercase)))?;
    let name = url.path().rsplit('/').find(|part| !matches!(*part, "" | "." | "..")).unwrap_or("download");
    let path = folder()?.join("downloads").join(key.short()).join(name);
    let is_cached = path.is_file() && sha256.is_none_or(|expected| check_sha256(&path, expected).is_ok());
    if !is_cached && download {
        let expected = ExpectedContents { sha256, bytes: None };
        Request::new(&escaped, None).save(&path, expected).with_context(|| format!("cannot download {address}"))?;
    }
    Ok((is_cached || download).then_some(path))
}

fn folder() -> Result<PathBuf> {
    match path_variable("DISTRACT_CACHE") {
        Some(chosen) => Ok(chosen),
        None => Ok(dirs::cache_dir().context("no cache folder; set DISTRACT_CACHE")?.join("distract")),
    }
}
