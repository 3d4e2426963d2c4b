//! The tokenizer of a model that runs elsewhere, read only to tell that model's subwords.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use distract_core::{Digest, InputFormat, Splitter, ToldTokenizer, TrainingFacts};
use tokenizers::Tokenizer;

use super::files::TokenizerFiles;
use super::saved::SavedTokenizer;
use super::splitter::TokenizerPieces;
use super::text_settings::TextSettings;
use super::whole::make_repeatable;
use crate::config::Config;
use crate::repository::verify;

/// A tokenizer whose files have been found, without any of its model's.
pub struct LoneTokenizer {
    files: TokenizerFiles,
    lower_case: Option<bool>,
}

impl LoneTokenizer {
    /// Without `download`, a file that is not in the cache is a [`NotCached`](crate::NotCached).
    pub fn find(told: &ToldTokenizer, download: bool) -> Result<Self> {
        let sha256 = told.sha256.as_deref();
        let files = TokenizerFiles::at(&told.place, sha256, false, download, &mut BTreeMap::new())?;
        if let Some(sha256) = sha256 {
            verify(files.main(), sha256, "model.tokenizer_sha256")?;
        }
        Ok(Self { files, lower_case: told.lower_case })
    }

    pub fn digest(&self) -> Result<Digest> {
        Digest::of(&self.files.paths().map(|path| Digest::of_file(path)).collect::<Result<Vec<_>>>()?)
    }

    pub fn load(&self) -> Result<Arc<dyn Splitter>> {
        // No id reaches a network, so the doubts that would refuse a checkpoint are settled in favour of the files.
        let training = TrainingFacts {
            as_transformers: true,
            transformers_version: Some(4),
            lower_case: self.lower_case,
            ..TrainingFacts::default()
        };
        let mut config = Config::default();
        config.fields.insert("vocab_size".into(), u32::MAX.into());
        let format =
            InputFormat { template: None, max_length: None, max_query_length: None, whitespace: None, chat: None };
        let saved = SavedTokenizer::load(&TextSettings {
            files: &self.files,
            config: &config,
            format: &format,
            training: &training,
            saved_with: None,
            window: usize::MAX,
            saved_length: None,
            masks_padding: false,
            is_encoder_decoder: false,
        })?;
        Ok(Arc::new(TokenizerPieces(saved.tokenizer)))
    }
}

/// From the text of a tokenizer.json.
pub fn splitter_of_json(text: &str) -> Result<Arc<dyn Splitter>> {
    let mut tokenizer: Tokenizer = text.parse().map_err(|error| anyhow!("cannot read the tokenizer: {error}"))?;
    make_repeatable(&mut tokenizer)?;
    Ok(Arc::new(TokenizerPieces(tokenizer)))
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    use serde_json::{Value, json};

    use super::*;

    /// Byte-level BPE, WordPiece, and SentencePiece as BPE and as a unigram model, in each form that they are saved in.
    const FIXTURES: [&str; 9] =
        ["roberta", "gpt2", "qwen2", "spaced-tokenizer", "bert", "bert-2019", "llama", "t5", "deberta-v3"];
    const NAMES: [&str; 7] = ["size", "return", "buffer_size", "x", "int2", "_if", "264"];

    fn folder(name: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
    }

    fn splitter(place: &Path) -> Arc<dyn Splitter> {
        let told = ToldTokenizer { place: place.display().to_string(), sha256: None, lower_case: None };
        LoneTokenizer::find(&told, false).unwrap().load().unwrap()
    }

    #[test]
    fn a_name_is_cut_into_listed_pieces_that_tile_it() {
        for fixture in FIXTURES {
            let splitter = splitter(&folder(fixture));
            let pieces = splitter.pieces();
            assert!(pieces.iter().any(|it| it.starts_word) && pieces.iter().any(|it| !it.starts_word), "{fixture}");
            let mut listed = 0;
            for name in NAMES {
                let parts = splitter.split(name).unwrap();
                let tiles: String = parts.iter().map(|(_, range)| &name[range.clone()]).collect();
                assert_eq!(tiles, name, "{fixture}: {parts:?}");
                for (piece, range) in parts.iter().filter(|(piece, _)| pieces.contains(piece)) {
                    assert_eq!(piece.text, name[range.clone()], "{fixture}: {parts:?}");
                    // To BERT, an underscore is a word of its own.
                    let may_start = range.start == 0 || (fixture.starts_with("bert") && name.contains('_'));
                    assert!(may_start || !piece.starts_word, "{fixture}: {parts:?}");
                    listed += 1;
                }
                assert!((parts.len()..=parts.len() + 1).contains(&splitter.count(name).unwrap()), "{fixture}: {name}");
            }
            assert!(listed >= NAMES.len(), "{fixture}");
            let is_reached = |piece: &&distract_core::Piece| {
                splitter.split(&piece.text).unwrap() == [((*piece).clone(), 0..piece.text.len())]
            };
            let starts: Vec<_> = pieces.iter().filter(|piece| piece.starts_word).collect();
            assert!(2 * starts.iter().copied().filter(is_reached).count() > starts.len(), "{fixture}");
        }
    }

    #[test]
    fn stored_padding_and_truncation_change_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        for fixture in ["roberta", "bert", "llama", "t5"] {
            let text = std::fs::read_to_string(folder(fixture).join("tokenizer.json")).unwrap();
            let mut saved: Value = serde_json::from_str(&text).unwrap();
            saved["truncation"] =
                json!({ "direction": "Right", "max_length": 3, "strategy": "LongestFirst", "stride": 0 });
            saved["padding"] = json!({
                "strategy": { "Fixed": 40 }, "direction": "Left", "pad_id": 0, "pad_type_id": 0, "pad_token": "p"
            });
            let path = scratch.path().join("own.json");
            std::fs::write(&path, saved.to_string()).unwrap();
            let cut = |splitter: Arc<dyn Splitter>| {
                (splitter.split("buffer_size_of_int2").unwrap(), splitter.count("buffer_size_of_int2").unwrap())
            };
            let plain = cut(splitter_of_json(&text).unwrap());
            assert!((4..20).contains(&plain.1), "{fixture}");
            assert_eq!(cut(splitter(&path)), plain, "{fixture}");
            assert_eq!(cut(splitter_of_json(&saved.to_string()).unwrap()), plain, "{fixture}");
        }
    }
}
