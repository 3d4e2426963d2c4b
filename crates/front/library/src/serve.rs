//! Offering a checkpoint over the model protocol.

use std::io::{BufRead, Write};

use anyhow::{Result, bail};
use distract_pipeline::{Manifest, ManifestError};
use distract_store::Progress;

use crate::backend::Models;

/// Answers the requests in `input`, until it ends.
pub fn serve(manifest: &Manifest, input: impl BufRead, output: impl Write, progress: &dyn Progress) -> Result<()> {
    if manifest.model.remedy.is_some() {
        bail!(ManifestError("model.remedy belongs in the manifest whose model.command this is; move it there".into()));
    }
    let mut standalone = Models::new(manifest, progress).standalone()?;
    distract_external::serve(standalone.model.as_mut(), standalone.name, input, output)
}
