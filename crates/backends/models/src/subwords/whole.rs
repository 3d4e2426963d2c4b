//! A whole tokenizer of the `tokenizers` library, as its file has it.

use std::path::Path;

use anyhow::{Result, anyhow};
use tokenizers::{ModelWrapper, Tokenizer};

pub(super) fn read_whole(path: &Path) -> Result<Tokenizer> {
    let mut tokenizer =
        Tokenizer::from_file(path).map_err(|error| anyhow!("cannot read the tokenizer {}: {error}", path.display()))?;
    make_repeatable(&mut tokenizer)?;
    Ok(tokenizer)
}

/// The file may hold the padding and truncation of its last use, and the random dropping of merges in training.
pub(super) fn make_repeatable(tokenizer: &mut Tokenizer) -> Result<()> {
    tokenizer.with_padding(None).with_truncation(None).map_err(failed)?;
    if let ModelWrapper::BPE(pairs) = tokenizer.get_model()
        && pairs.dropout.is_some()
    {
        let mut pairs = pairs.clone();
        pairs.dropout = None;
        tokenizer.with_model(pairs);
    }
    Ok(())
}

pub(super) fn failed(error: tokenizers::Error) -> anyhow::Error {
    anyhow!("the tokenizer failed: {error}")
}
