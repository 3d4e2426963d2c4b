//! What a built-in model brings to a manifest.

use distract_core::Gate;
use distract_models::builtin_defaults;
use distract_pipeline::{Manifest, ManifestError};
use distract_tokenize::Pin;

/// Fills in the model's language, gate and pins, wherever the manifest does not say otherwise.
pub(crate) fn with_defaults(mut manifest: Manifest) -> Result<Manifest, ManifestError> {
    let Some(defaults) = manifest.model.source.as_deref().and_then(builtin_defaults) else { return Ok(manifest) };
    manifest.ingest.language.get_or_insert(defaults.language.into());
    manifest.tokenize.language.get_or_insert(defaults.language.into());
    // The usual gate is left unset, so that a format's own, such as GREAT's none, still applies.
    if defaults.gate != Gate::Parses {
        manifest.reduce.gate.get_or_insert(defaults.gate);
    }
    if defaults.pins_variables {
        manifest.tokenize.pin.get_or_insert(Pin::Variables);
    }
    Ok(manifest)
}
