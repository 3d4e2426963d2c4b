//! Whether a tokenizer is the model's. Another model's gives ids that are valid and mean nothing.

use anyhow::{Result, bail, ensure};

use super::saved::SavedTokenizer;
use super::text_settings::TextSettings;
use crate::config::Config;

const FIX: &str = "set model.tokenizer to the one that the model was trained with";

/// Subwords and vectors of published models whose spare vectors make no round number: DeBERTa v2 and v3, and the
/// multilingual MiniLM.
const PUBLISHED_SIZES: [(usize, usize); 2] = [(128_001, 128_100), (250_002, 250_037)];

/// A decoder's is held to less: Code Llama's has added subwords that some of its models lack, and any subword may have
/// been chosen for padding.
pub(super) fn load_matching(settings: &TextSettings<'_>, is_encoder: bool) -> Result<SavedTokenizer> {
    let is_encoder = is_encoder && !settings.is_encoder_decoder;
    let embedded = settings.config.size("vocab_size")?;
    let saved = SavedTokenizer::load(settings)?;
    let tokenizer = &saved.tokenizer;
    let size = tokenizer.get_vocab_size(true);
    ensure!(
        tokenizer.get_vocab_size(is_encoder) <= embedded,
        "the tokenizer has {size} subwords with its added tokens, and the model only {embedded}; {FIX}"
    );
    let models_padding = settings.config.get::<i64>("pad_token_id")?.and_then(|id| u32::try_from(id).ok());
    // The multilingual MiniLM has XLM-RoBERTa's tokenizer, and BERT's padding id in its config.
    if let Some(id) = models_padding.filter(|_| is_encoder && !PUBLISHED_SIZES.contains(&(size, embedded))) {
        let padding: Vec<u32> = ["<pad>", "[PAD]"].iter().filter_map(|token| tokenizer.token_to_id(token)).collect();
        ensure!(
            padding.is_empty() || padding.contains(&id),
            "the tokenizer pads with id {}, and the model with {id}; {FIX}",
            padding[0]
        );
    }
    let spare = embedded.saturating_sub(size);
    match settings.training.spare_subwords {
        Some(stated) if stated == spare => Ok(saved),
        Some(stated) => bail!(
            "model.spare_subwords is {stated}, and the tokenizer lacks {spare} of the model's {embedded} subwords; \
             correct that, or {FIX}"
        ),
        None if spare == 0 || (is_padded(size, embedded) && !names_a_lost_subword(settings.config, size, embedded)) => {
            Ok(saved)
        }
        None => bail!(
            "the tokenizer has only {size} of the model's {embedded} subwords, so it is another model's or lacks tokens \
             that were added for training; {FIX}, or if it is that one, set model.spare_subwords = {spare}"
        ),
    }
}

/// Tables are often rounded up, for the speed of their products.
fn is_padded(size: usize, embedded: usize) -> bool {
    let is_rounded_up = embedded == size.next_multiple_of(128) || embedded == size.next_multiple_of(64);
    let is_nearly_full = embedded.is_multiple_of(64) && size * 100 >= embedded * 97;
    is_rounded_up || is_nearly_full || PUBLISHED_SIZES.contains(&(size, embedded))
}

fn names_a_lost_subword(config: &Config, size: usize, embedded: usize) -> bool {
    let ids = ["pad_token_id", "bos_token_id", "eos_token_id"].map(|key| config.fields.get(key)?.as_u64());
    ids.into_iter().flatten().any(|id| (size..embedded).contains(&(id as usize)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn published_tables_are_padded_and_one_with_lost_tokens_is_not() {
        // T5, Qwen2.5 at two sizes, DeepSeek-Coder and DeBERTa v3.
        for (size, embedded) in
            [(32_100, 32_128), (151_665, 151_936), (151_665, 152_064), (32_022, 32_256), (128_001, 128_100)]
        {
            assert!(is_padded(size, embedded), "{size} of {embedded}");
        }
        for (size, embedded) in [(50_265, 50_266), (50_265, 50_272), (30_522, 32_000), (300, 2_048)] {
            assert!(!is_padded(size, embedded), "{size} of {embedded}");
        }
    }
}
