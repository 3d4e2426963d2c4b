//! What the search measures: the *items* that go into probes, and the *features* that a model reads in them.
//!
//! A model that tells its subwords reads those, so a token is measured through its pieces, and a thousand items may
//! cover every token of a dataset. The commonest names are also measured whole, since the model may have learnt more about
//! them than about their pieces. For any other model, each token is its own feature.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use distract_core::{Category, Piece, Splitter};
use distract_syntax::edits::{Form, Token};
use distract_syntax::{Language, name_parts};
use distract_trials::{Spelling, Survey};
use rayon::prelude::*;

/// For a model that does not tell its subwords: so many of the words that the dataset's names are made of.
const MOST_WORDS: usize = 2_000;
/// For one that does: so many names of several pieces are features themselves.
const MOST_WHOLE: usize = 400;
/// A piece from inside a word needs something before it, which must not fuse with it.
const LEAD_INS: [&str; 4] = ["v", "v_", "v0", "zq"];

pub(super) struct Item {
    pub(super) token: Token,
    pub(super) language: &'static Language,
    pub(super) form: Form,
    /// The samples that hold it. None holds one that is invented.
    pub(super) samples: usize,
    pub(super) features: Vec<u32>,
    /// The one of those that it is in the pools for. `None` if it is measured only through other items.
    pub(super) own: Option<u32>,
}

pub(super) struct Feature {
    pub(super) piece: Piece,
    pub(super) is_comment: bool,
    /// It is what a name of several pieces does beyond their sum.
    pub(super) is_surplus: bool,
    /// The samples that hold some token with it, counted once for each such token.
    pub(super) samples: usize,
    pub(super) uses: usize,
}

#[derive(Default)]
pub(super) struct Catalogue {
    pub(super) items: Vec<Item>,
    pub(super) features: Vec<Feature>,
    /// The model's subwords that can stand in a name, if it tells them.
    pub(super) pieces: Option<Vec<Piece>>,
    numbers: HashMap<(Piece, bool), u32>,
}

impl Catalogue {
    pub(super) fn new(
        survey: &Survey,
        language: &'static Language,
        splitter: Option<&dyn Splitter>,
        invents: bool,
    ) -> Result<Self> {
        let words: Vec<_> = survey.vocabulary.values().collect();
        let read = |word: &&distract_trials::Word| {
            let Some(form) = word.token.form(word.language) else { return Ok(None) };
            let pieces = match splitter {
                Some(splitter) if form != Form::Statement => split(splitter, &word.token.text)?,
                _ => vec![whole(&word.token.text)],
            };
            anyhow::Ok(Some((form, pieces)))
        };
        let mut catalogue = Self::default();
        for (word, read) in words.iter().zip(words.par_iter().map(read).collect::<Result<Vec<_>>>()?) {
            let Some((form, pieces)) = read else { continue };
            let is_comment = splitter.is_none() && form == Form::Comment;
            let features: Vec<u32> = pieces.into_iter().map(|piece| catalogue.number(piece, is_comment)).collect();
            for &feature in &features {
                catalogue.features[feature as usize].samples += word.samples;
                catalogue.features[feature as usize].uses += word.uses;
            }
            let (token, language, samples) = (word.token.clone(), word.language, word.samples);
            catalogue.items.push(Item { token, language, form, samples, features, own: None });
        }
        match splitter {
            Some(splitter) => catalogue.add_pieces(survey, language, splitter, invents)?,
            None if invents => catalogue.add_words(survey, language),
            None => {}
        }
        catalogue.cover();
        catalogue.add_surpluses();
        Ok(catalogue)
    }

    fn number(&mut self, piece: Piece, is_comment: bool) -> u32 {
        *self.numbers.entry((piece.clone(), is_comment)).or_insert_with(|| {
            self.features.push(Feature { piece, is_comment, is_surplus: false, samples: 0, uses: 0 });
            self.features.len() as u32 - 1
        })
    }

    pub(super) fn feature(&self, piece: &Piece) -> Option<u32> {
        self.numbers.get(&(piece.clone(), false)).copied()
    }

    /// The shortest name for each of the model's pieces, or without `invents` for those that the dataset holds.
    fn add_pieces(
        &mut self,
        survey: &Survey,
        language: &'static Language,
        splitter: &dyn Splitter,
        invents: bool,
    ) -> Result<()> {
        let mut pieces = splitter.pieces();
        self.pieces = Some(pieces.clone());
        pieces.retain(|piece| invents || self.feature(piece).is_some());
        let name_for = |piece: &Piece| {
            let mut best: Option<(Token, Vec<Piece>)> = None;
            for lead_in in if piece.starts_word { &[""][..] } else { &LEAD_INS } {
                let mut token = name(format!("{lead_in}{}", piece.text));
                if token.text.starts_with(|first: char| first.is_ascii_digit()) {
                    token.category = Category::Literal;
                }
                let parts = split(splitter, &token.text)?;
                let is_shorter = best.as_ref().is_none_or(|(_, others)| parts.len() < others.len());
                if is_shorter
                    && parts.contains(piece)
                    && matches!(token.form(language), Some(Form::Name | Form::Literal))
                {
                    best = Some((token, parts));
                }
            }
            anyhow::Ok(best)
        };
        let held: HashMap<Spelling, usize> =
            self.items.iter().enumerate().map(|(place, item)| (Spelling::of(&item.token), place)).collect();
        for (piece, found) in pieces.iter().zip(pieces.par_iter().map(name_for).collect::<Result<Vec<_>>>()?) {
            let Some((token, parts)) = found else { continue };
            let own = Some(self.number(piece.clone(), false));
            match held.get(&Spelling::of(&token)) {
                Some(&place) => self.items[place].own = own,
                None if survey.vocabulary.contains_key(&Spelling::of(&token)) => {}
                None => {
                    let features = parts.into_iter().map(|part| self.number(part, false)).collect();
                    let form = if token.category == Category::Literal { Form::Literal } else { Form::Name };
                    self.items.push(Item { token, language, form, samples: 0, features, own });
                }
            }
        }
        Ok(())
    }

    /// Our own list of words, and the commonest words in the dataset's names, each as a name by itself.
    fn add_words(&mut self, survey: &Survey, language: &'static Language) {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for item in self.items.iter().filter(|item| item.form == Form::Name) {
            name_parts(&item.token.text).into_iter().for_each(|word| *counts.entry(word).or_default() += item.samples);
        }
        let mut commonest: Vec<(String, usize)> = counts.into_iter().collect();
        commonest.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let listed = include_str!("words.txt").split_whitespace().map(String::from);
        for token in listed.chain(commonest.into_iter().take(MOST_WORDS).map(|(word, _)| word)).map(name) {
            let is_new =
                self.feature(&whole(&token.text)).is_none() && !survey.vocabulary.contains_key(&Spelling::of(&token));
            if is_new && token.form(language) == Some(Form::Name) {
                let features = vec![self.number(whole(&token.text), false)];
                self.items.push(Item { token, language, form: Form::Name, samples: 0, features, own: None });
            }
        }
    }

    /// Gives each feature that has no item yet the shortest that holds it. A keyword needs a statement of its own, which
    /// would weigh on a pool, so those are measured one by one.
    fn cover(&mut self) {
        let mut is_covered = vec![false; self.features.len()];
        self.items.iter().filter_map(|item| item.own).for_each(|feature| is_covered[feature as usize] = true);
        let mut spare: Vec<&mut Item> =
            self.items.iter_mut().filter(|it| it.own.is_none() && it.form != Form::Statement).collect();
        spare.sort_by_key(|item| item.features.len());
        for item in spare {
            item.own = item.features.iter().copied().find(|&feature| !is_covered[feature as usize]);
            item.features.iter().for_each(|&feature| is_covered[feature as usize] = true);
        }
    }

    fn add_surpluses(&mut self) {
        let is_compound = |item: &&mut Item| item.own.is_none() && item.form == Form::Name && item.features.len() > 1;
        let mut names: Vec<&mut Item> = self.items.iter_mut().filter(is_compound).collect();
        names.sort_by_key(|item| std::cmp::Reverse(item.samples));
        for item in names.into_iter().take(MOST_WHOLE) {
            let (piece, samples) = (whole(&item.token.text), item.samples);
            item.own = Some(self.features.len() as u32);
            item.features.extend(item.own);
            self.features.push(Feature { piece, is_comment: false, is_surplus: true, samples, uses: samples });
        }
    }
}

pub(super) fn name(text: String) -> Token {
    Token { text, category: Category::Variable }
}

pub(super) fn split(splitter: &dyn Splitter, text: &str) -> Result<Vec<Piece>> {
    Ok(splitter.split(text)?.into_iter().map(|(piece, _)| piece).collect())
}

fn whole(text: &str) -> Piece {
    Piece { text: text.into(), starts_word: true }
}
