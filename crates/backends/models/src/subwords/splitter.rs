//! A tokenizer's subwords as they are spelt in code, whichever way its vocabulary marks the start of a word.

use std::ops::Range;

use anyhow::{Result, anyhow};
use distract_core::{Piece, Splitter};
use tokenizers::{ModelWrapper, Tokenizer};

/// Byte-level vocabularies write a leading space as the first, and SentencePiece as the second.
const SPACES: [char; 3] = ['Ġ', '▁', ' '];
/// A name seldom starts a text, and tokenizers split it differently there.
const BEFORE: &str = "a ";

pub(crate) struct TokenizerPieces(pub(crate) Tokenizer);

impl TokenizerPieces {
    fn piece(&self, token: &str) -> Piece {
        let (text, starts_word) = match self.0.get_model() {
            ModelWrapper::WordPiece(model) => match token.strip_prefix(&model.continuing_subword_prefix) {
                Some(inner) => (inner, false),
                None => (token, true),
            },
            _ => token.strip_prefix(SPACES).map_or((token, false), |text| (text, true)),
        };
        Piece { text: text.into(), starts_word }
    }
}

impl Splitter for TokenizerPieces {
    fn pieces(&self) -> Vec<Piece> {
        let mut tokens: Vec<(String, u32)> = self.0.get_vocab(true).into_iter().collect();
        tokens.sort_by_key(|&(_, id)| id);
        let is_in_names = |piece: &Piece| {
            !piece.text.is_empty() && piece.text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        tokens.iter().map(|(token, _)| self.piece(token)).filter(is_in_names).collect()
    }

    fn split(&self, word: &str) -> Result<Vec<(Piece, Range<usize>)>> {
        let encoding =
            self.0.encode([BEFORE, word].concat(), false).map_err(|error| anyhow!("the tokenizer failed: {error}"))?;
        let own = encoding.get_tokens().iter().zip(encoding.get_offsets()).filter(|(_, (_, end))| *end > BEFORE.len());
        Ok(own
            .map(|(token, (start, end))| (self.piece(token), start.saturating_sub(BEFORE.len())..end - BEFORE.len()))
            .collect())
    }
}
