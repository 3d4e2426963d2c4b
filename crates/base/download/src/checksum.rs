use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};

pub fn check_sha256(path: &Path, expected: &str) -> Result<()> {
    let mut file = File::open(path)?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    let found = hex::encode(hasher.finalize());
    ensure!(found.eq_ignore_ascii_case(expected.trim()), "its sha256 is {found}, but the manifest expects {expected}");
    Ok(())
}
