//! The input of the vulnerability detectors.

use std::num::NonZeroUsize;

use distract_core::Query;
use serde::Deserialize;

use super::lexer::{Lexer, unit_ranges};
use super::rows::{Refusal, Rows};
use super::vocabulary::{Symbols, Table};

const C: Lexer = Lexer {
    line_comment: "//",
    has_block_comments: true,
    has_triple_quotes: false,
    operators: &[
        "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=",
        "%=", "&=", "|=", "^=",
    ],
};

/// One id for each C token. Comments and layout are not read.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CTokens {
    pub max_length: NonZeroUsize,
}

impl CTokens {
    pub fn encode(&self, query: &Query<'_>, symbols: &mut impl Symbols) -> Result<Rows, Refusal> {
        let tokens = C.tokens(query.code);
        if let Some(excess) = tokens.get(self.max_length.get()) {
            let fits = unit_ranges(query.code, &query.units).partition_point(|unit| unit.end <= excess.start);
            return Err(Refusal::overlong(tokens.len(), self.max_length.get(), fits));
        }
        if tokens.is_empty() {
            return Err(Refusal::new("it has no tokens outside comments"));
        }
        let ids = tokens.into_iter().map(|token| symbols.id(Table::Tokens, &query.code[token])).collect();
        Ok(Rows { width: 1, ids })
    }
}
