//! A tokenizer's subwords as they are spelt in code, whichever way its vocabulary marks the start of a word.

use std::ops::Range;

use anyhow::Result;
use distract_core::{Piece, Splitter};
use tokenizers::{Encoding, ModelWrapper, Tokenizer};

use super::whole::failed;

/// Byte-level vocabularies write a leading space as the first, and SentencePiece as the second.
const SPACES: [char; 3] = ['Ġ', '▁', ' '];
/// A name seldom starts a text, and tokenizers split it differently there.
const BEFORE: &str = "a ";

pub(crate) struct TokenizerPieces(pub(crate) Tokenizer);

impl TokenizerPieces {
    fn encode(&self, text: &str) -> Result<Encoding> {
        self.0.encode(text, false).map_err(failed)
    }

    fn piece(&self, token: &str) -> Piece {
        let (text, starts_word) = match self.0.get_model() {
            ModelWrapper::WordPiece(model) => match token.strip_prefix(&model.continuing_subword_prefix) {
                Some(inner) => (inner, false),
                None => (token, true),
            },
            ModelWrapper::WordLevel(_) => (token, true),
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
        let encoding = self.encode(&[BEFORE, word].concat())?;
        let own = encoding.get_tokens().iter().zip(encoding.get_offsets()).filter(|(_, (_, end))| *end > BEFORE.len());
        Ok(own
            .map(|(token, (start, end))| (self.piece(token), start.saturating_sub(BEFORE.len())..end - BEFORE.len()))
            // T5 gives a space that stands alone the bytes of the letter after it.
            .filter(|(piece, _)| !piece.text.is_empty())
            .collect())
    }

    fn count(&self, text: &str) -> Result<usize> {
        Ok(self.encode(&[BEFORE, text].concat())?.len().saturating_sub(self.encode(BEFORE.trim_end())?.len()))
    }
}
