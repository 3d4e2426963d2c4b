//! The input of the variable-misuse models.

use std::num::NonZeroUsize;

use distract_core::{Query, UnitIndex};
use distract_syntax::{Language, Program};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::lexer::is_word;
use super::python::{Token, subtokens, tokens};
use super::rows::{Refusal, Rows};
use super::vocabulary::{PADDING, Symbols, Table};

const MARKED_VARIABLES: u32 = 24;
const MARKED_PLACES: u32 = 3;
const MARKED_COUNTS: u32 = 6;

/// A row for each token: its subtokens, then two marks, which are padding unless the token is a variable. One mark
/// says which of the function's variables it is, and the other which of how many occurrences.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Misuse {
    pub max_length: NonZeroUsize,
    pub max_subtokens: NonZeroUsize,
}

/// A token at which a model may point.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Occurrence {
    pub row: usize,
    pub unit: UnitIndex,
    /// An index into [`MisuseInput::variables`].
    pub variable: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MisuseInput {
    /// Row 0 stands for "no bug".
    pub rows: Rows,
    pub variables: Vec<String>,
    pub occurrences: Vec<Occurrence>,
}

impl Misuse {
    /// The number of rows in the table of marks.
    pub(crate) const MARKS: usize = (1 + MARKED_VARIABLES + MARKED_PLACES * MARKED_COUNTS) as usize;

    pub fn encode(&self, query: &Query<'_>, symbols: &mut impl Symbols) -> Result<MisuseInput, Refusal> {
        if query.kept.len() != query.units.len() {
            return Err(Refusal::new("the query does not give the original index of each unit"));
        }
        let tokens = tokens(query);
        if let Some(excess) = tokens.get(self.max_length.get()) {
            return Err(Refusal::overlong(tokens.len(), self.max_length.get(), excess.unit));
        }
        let Variables { names: variables, occurrences } = find_variables(query, &tokens);
        if occurrences.is_empty() {
            return Err(Refusal::new("it has no local variable or parameter"));
        }

        let width = self.max_subtokens.get() + 2;
        let mut ids = vec![PADDING; tokens.len() * width];
        for (token, row) in tokens.iter().zip(ids.chunks_exact_mut(width)) {
            let mut filled = 0;
            subtokens(&token.text, |subtoken| {
                row[filled] = symbols.id(Table::Tokens, subtoken);
                filled += 1;
                filled < self.max_subtokens.get()
            });
        }
        let mut totals = vec![0; variables.len()];
        for occurrence in &occurrences {
            totals[occurrence.variable] += 1;
        }
        let mut seen = vec![0; variables.len()];
        for &Occurrence { row, variable, .. } in &occurrences {
            let place = seen[variable].min(MARKED_PLACES - 1);
            let count = totals[variable].min(MARKED_COUNTS) - 1;
            seen[variable] += 1;
            let row_end = (row + 1) * width;
            ids[row_end - 2] = 1 + variable as u32 % MARKED_VARIABLES;
            ids[row_end - 1] = 1 + MARKED_VARIABLES + place * MARKED_COUNTS + count;
        }
        Ok(MisuseInput { rows: Rows { width, ids }, variables, occurrences })
    }
}

struct Variables {
    /// In order of first appearance.
    names: Vec<String>,
    occurrences: Vec<Occurrence>,
}

fn find_variables(query: &Query<'_>, tokens: &[Token<'_>]) -> Variables {
    let mut candidates = query.candidates.to_vec();
    candidates.sort_unstable();
    let is_candidate = |unit: usize| query.kept.get(unit).is_some_and(|index| candidates.binary_search(index).is_ok());
    // Where no candidate is given, or one is a whole line, only the code can say which of its words are variables.
    let is_wide = |(unit, text): (usize, &&str)| is_candidate(unit) && text.ends_with('\n');
    let must_parse = candidates.is_empty() || query.units.iter().enumerate().any(is_wide);
    let parsed = must_parse.then(|| parsed_names(tokens));

    let mut numbers = FxHashMap::default();
    let mut names = Vec::new();
    let mut occurrences = Vec::new();
    for (row, token) in tokens.iter().enumerate().skip(1) {
        // GREAT counts a nested function as a variable.
        let name = token.text.strip_prefix("def ").map_or(&*token.text, |name| name.trim_end_matches('('));
        let is_variable = name.starts_with(is_word)
            && (candidates.is_empty() || is_candidate(token.unit))
            && parsed.as_ref().is_none_or(|names| names.iter().any(|known| *known == token.text));
        if let Some(&unit) = query.kept.get(token.unit).filter(|_| is_variable) {
            let variable = *numbers.entry(name).or_insert_with(|| {
                names.push(name.to_owned());
                names.len() - 1
            });
            occurrences.push(Occurrence { row, unit, variable });
        }
    }
    Variables { names, occurrences }
}

fn parsed_names(tokens: &[Token<'_>]) -> Vec<String> {
    let texts: Vec<String> = tokens.iter().map(|token| token.text.to_string()).collect();
    let program = Language::named("python").and_then(|python| Program::given(python, &texts));
    let units = program.map(|program| distract_syntax::variables(&program)).unwrap_or_default();
    units.into_iter().map(|unit| texts[unit as usize].clone()).collect()
}
