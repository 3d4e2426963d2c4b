use anyhow::{Context, Result, ensure};
use tokenizers::{Encoding, Token, Tokenizer};

use super::encoded::Encoded;
use super::whole::failed;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Piece {
    Special(u32),
    Query,
    Code,
}

/// How special subwords, a query and code make up one input. Each piece has its segment.
#[derive(Debug, Clone)]
pub(super) struct Template(Vec<(Piece, u32)>);

impl Template {
    /// Reads a template such as `[CLS] {query} [SEP] {code}:1 [SEP]:1`.
    pub(super) fn parse(text: &str, tokenizer: &Tokenizer) -> Result<Self> {
        let piece = |word: &str| {
            let (word, segment) = word.strip_suffix(":1").map_or((word, 0), |word| (word, 1));
            let piece = match word {
                "{query}" => Piece::Query,
                "{code}" => Piece::Code,
                _ => Piece::Special(tokenizer.token_to_id(word).with_context(|| {
                    format!(
                        "the input template has {word}, which the tokenizer lacks; check model.template and \
                         model.tokenizer"
                    )
                })?),
            };
            anyhow::Ok((piece, segment))
        };
        let template = Self(text.split_whitespace().map(piece).collect::<Result<_>>()?);
        ensure!(
            template.0.iter().filter(|(piece, _)| *piece == Piece::Code).count() == 1,
            "model.template must have {{code}} once"
        );
        Ok(template)
    }

    /// The tokenizer's own template, found by passing it one marker for each text.
    pub(super) fn of(tokenizer: &Tokenizer, is_pair: bool) -> Result<Self> {
        const QUERY: u32 = u32::MAX;
        const CODE: u32 = u32::MAX - 1;
        let marker = |id, segment| Encoding::from_tokens(vec![Token::new(id, String::new(), (0, 0))], segment);
        let first = marker(if is_pair { QUERY } else { CODE }, 0);
        let second = is_pair.then(|| marker(CODE, 1));
        let marked = tokenizer.post_process(first, second, true).map_err(failed)?;
        let pieces = marked.get_ids().iter().map(|&id| match id {
            QUERY => Piece::Query,
            CODE => Piece::Code,
            id => Piece::Special(id),
        });
        Ok(Self(pieces.zip(marked.get_type_ids().iter().copied()).collect()))
    }

    pub(super) fn starts_with_special(&self) -> bool {
        matches!(self.0.first(), Some((Piece::Special(_), _)))
    }

    pub(super) fn leading_specials(&self) -> Vec<u32> {
        self.0.iter().map_while(|(piece, _)| if let Piece::Special(id) = piece { Some(*id) } else { None }).collect()
    }

    /// Of a template for one text.
    pub(super) fn trailing_specials(&self) -> Vec<u32> {
        self.fill(&[], &[]).ids.split_off(self.leading_specials().len())
    }

    pub(super) fn ends_with_special(&self) -> bool {
        matches!(self.0.last(), Some((Piece::Special(_), _)))
    }

    pub(super) fn has_second_segment(&self) -> bool {
        self.0.iter().any(|&(_, segment)| segment > 0)
    }

    pub(super) fn in_one_segment(self) -> Self {
        Self(self.0.into_iter().map(|(piece, _)| (piece, 0)).collect())
    }

    /// The code between these special subwords.
    pub(super) fn around(before: &[u32], after: &[u32]) -> Self {
        let special = |&id: &u32| (Piece::Special(id), 0);
        Self(before.iter().map(special).chain([(Piece::Code, 0)]).chain(after.iter().map(special)).collect())
    }

    pub(super) fn has_query(&self) -> bool {
        self.0.iter().any(|(piece, _)| *piece == Piece::Query)
    }

    pub(super) fn fill(&self, query: &[u32], code: &[u32]) -> Encoded {
        let mut encoded = Encoded::default();
        for (piece, segment) in &self.0 {
            encoded.ids.extend(match piece {
                Piece::Special(id) => std::slice::from_ref(id),
                Piece::Query => query,
                Piece::Code => code,
            });
            encoded.segments.resize(encoded.ids.len(), *segment);
        }
        encoded
    }
}
