//! Tokens that stand in a suspect's place: random ones of the same category and the same length.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use distract_core::{Category, Model, seeded_rank};
use distract_syntax::Language;
use distract_syntax::edits::{Form, Token, word_ranges};

use crate::ruler::Ruler;
use crate::survey::{Vocabulary, Word};

/// With fewer real tokens than this to draw from, a control would be a few particular tokens and not a random one.
const SMALLEST_POOL: usize = 24;
/// With fewer real literals than this, more are made up.
const SMALLEST_LITERAL_POOL: usize = 4;
/// The most tokens of one category whose length is measured.
const MOST_MEASURED: usize = 5_000;
const MOST_ATTEMPTS_AT_MAKING_UP: usize = 10 * SMALLEST_POOL;
/// A token on trial that is shorter than this lies inside too many others to rule them out as controls.
const SHORTEST_TELLING_PART: usize = 3;

/// Tokens that can stand in for each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Kind {
    category: Category,
    form: Form,
    /// Tells numbers, strings and characters apart.
    literal_start: Option<char>,
    may_be_constant: bool,
}

impl Kind {
    fn of(token: &Token, language: &'static Language) -> Option<Self> {
        let form = token.form(language).filter(|&form| form != Form::Statement)?;
        let start = token.text.chars().next().filter(|_| form == Form::Literal);
        let literal_start = start.map(|start| match start {
            '0'..='9' => '0',
            _ if start.is_alphabetic() => 'a',
            quote => quote,
        });
        // Any name can stand in for any other, and so more suspects share a control.
        let category = if form == Form::Name { Category::Variable } else { token.category };
        Some(Self { category, form, literal_start, may_be_constant: token.may_be_constant(language) })
    }
}

/// Tokens of one kind and one length.
pub(crate) struct Pool {
    /// Suspects with the same pool get the same control in a sample, which saves a model call.
    name: String,
    tokens: Vec<Token>,
}

impl Pool {
    /// The control for one sample, at this attempt to find one that the sample can take.
    pub(crate) fn draw(&self, seed: u64, sample: &str, attempt: usize) -> &Token {
        let lot = seeded_rank(seed, &format!("control {attempt} of {} in {sample}", self.name));
        &self.tokens[(lot % self.tokens.len() as u64) as usize]
    }
}

pub struct Controls<'a> {
    /// In the seeded order, and without what is on trial.
    words: Vec<&'a Word>,
    on_trial: Vec<String>,
    seed: u64,
    pub(crate) ruler: Ruler,
    by_kind: HashMap<Kind, Rc<[&'a Word]>>,
    pools: HashMap<(Kind, usize), Option<Arc<Pool>>>,
}

impl<'a> Controls<'a> {
    /// No control is, or holds, one of the tokens `on_trial`. Its effect would otherwise be charged to the others.
    pub fn new<'t>(vocabulary: &'a Vocabulary, seed: u64, on_trial: impl Iterator<Item = &'t Token>) -> Self {
        let on_trial: Vec<String> = on_trial.map(|token| token.text.clone()).collect();
        let mut words: Vec<&Word> =
            vocabulary.values().filter(|word| !holds_any(&word.token.text, &on_trial)).collect();
        words.sort_by_cached_key(|word| seeded_rank(seed, &word.token.text));
        Self { words, on_trial, seed, ruler: Ruler::default(), by_kind: HashMap::new(), pools: HashMap::new() }
    }

    /// `None` for a token that no other can stand in for, such as a keyword.
    pub(crate) fn pool(
        &mut self,
        model: &dyn Model,
        token: &Token,
        language: &'static Language,
    ) -> Result<Option<Arc<Pool>>> {
        let Some(kind) = Kind::of(token, language) else { return Ok(None) };
        if token.is_sentence() {
            return self.sentences_like(model, token, language);
        }
        let length = self.ruler.length(model, &token.text)?;
        if !self.pools.contains_key(&(kind, length)) {
            let mut tokens = self.gather(model, kind, length, language)?;
            if kind.form == Form::Literal && tokens.len() < SMALLEST_LITERAL_POOL {
                tokens.extend(self.literals_like(token, language));
            }
            let name = format!("{} {:?} {length}", kind.category, kind.literal_start);
            self.pools.insert((kind, length), (!tokens.is_empty()).then(|| Pool { name, tokens }.into()));
        }
        Ok(self.pools[&(kind, length)].clone())
    }

    /// The sentence with its punctuation, and a random word of the same length for each of its own.
    fn sentences_like(
        &mut self,
        model: &dyn Model,
        sentence: &Token,
        language: &'static Language,
    ) -> Result<Option<Arc<Pool>>> {
        let mut tokens = vec![sentence.clone(); SMALLEST_POOL];
        for range in word_ranges(&sentence.text).collect::<Vec<_>>().into_iter().rev() {
            let word = Token { text: sentence.text[range.clone()].into(), category: Category::Comment };
            let Some(pool) = self.pool(model, &word, language)? else { return Ok(None) };
            for (number, token) in tokens.iter_mut().enumerate() {
                token.text.replace_range(range.clone(), &pool.draw(self.seed, &range.start.to_string(), number).text);
            }
        }
        Ok(Some(Pool { name: sentence.text.clone(), tokens }.into()))
    }

    /// Random letters between the literal's own quotes, or else random digits, as many as it has characters.
    fn literals_like(&self, literal: &Token, language: &'static Language) -> Vec<Token> {
        /// A longer number may not fit an `int`.
        const MOST_DIGITS: usize = 9;
        let text = &literal.text;
        let made_up = |number: usize| {
            let random = |count: usize, first: u8, kinds: u64| -> String {
                let lot = |place| seeded_rank(self.seed, &format!("character {place} of made-up literal {number}"));
                (0..count).map(|place| char::from(first + (lot(place) % kinds) as u8)).collect()
            };
            let text = match text.chars().last().filter(|last| "\"'`".contains(*last)) {
                Some('\'') if text.len() <= 4 => format!("'{}'", random(1, b'a', 26)),
                Some(quote) => {
                    format!("{quote}{}{quote}", random(text.chars().count().saturating_sub(2).max(1), b'a', 26))
                }
                None => random(text.len().min(MOST_DIGITS), b'1', 9),
            };
            Token { text, category: Category::Literal }
        };
        let is_usable = |token: &Token| token.form(language).is_some() && !holds_any(&token.text, &self.on_trial);
        (0..SMALLEST_POOL).map(made_up).filter(is_usable).collect()
    }

    fn gather(
        &mut self,
        model: &dyn Model,
        kind: Kind,
        length: usize,
        language: &'static Language,
    ) -> Result<Vec<Token>> {
        let of_kind = Rc::clone(self.by_kind.entry(kind).or_insert_with(|| {
            let is_of_kind = |word: &&Word| {
                (word.token.category == kind.category || kind.form == Form::Name)
                    && Kind::of(&word.token, word.language) == Some(kind)
            };
            self.words.iter().copied().filter(is_of_kind).take(MOST_MEASURED).collect()
        }));
        self.ruler.measure(model, of_kind.iter().map(|word| word.token.text.as_str()))?;
        let mut tokens = Vec::new();
        for word in of_kind.iter() {
            if self.ruler.length(model, &word.token.text)? == length {
                tokens.push(word.token.clone());
            }
        }
        for attempt in 0..MOST_ATTEMPTS_AT_MAKING_UP {
            if tokens.len() >= SMALLEST_POOL || kind.form == Form::Literal {
                break;
            }
            let Some(text) = self.make_up(model, &of_kind, kind, length, attempt)? else { continue };
            let token = Token { text, category: kind.category };
            let is_new = !holds_any(&token.text, &self.on_trial) && !tokens.contains(&token);
            if is_new && Kind::of(&token, language) == Some(kind) {
                tokens.push(token);
            }
        }
        Ok(tokens)
    }

    /// A word of just this length: random real ones run together and cut short, or random letters if there are few.
    fn make_up(
        &mut self,
        model: &dyn Model,
        real: &[&Word],
        kind: Kind,
        length: usize,
        attempt: usize,
    ) -> Result<Option<String>> {
        let seed = self.seed;
        let piece = |number: usize| {
            let lot = seeded_rank(seed, &format!("piece {number} of made-up word {attempt}")) as usize;
            match real.len() < SMALLEST_POOL {
                true => vec![char::from(b'a' + (lot % 26) as u8)],
                false => real[lot % real.len()].token.text.chars().collect(),
            }
        };
        // No subword is as long as this, so it ends even for a model that counts unknown words as one.
        const MOST_CHARACTERS_EACH: usize = 16;
        let mut text = String::new();
        for character in (0..).flat_map(piece).take(length * MOST_CHARACTERS_EACH) {
            let is_capital = text.is_empty() && kind.may_be_constant;
            text.push(if is_capital { character.to_ascii_uppercase() } else { character });
            let reached = self.ruler.length(model, &text)?;
            if reached >= length {
                return Ok((reached == length).then_some(text));
            }
        }
        Ok(None)
    }
}

fn holds_any(text: &str, tokens: &[String]) -> bool {
    tokens.iter().any(|token| text == token || (token.len() >= SHORTEST_TELLING_PART && text.contains(token)))
}

#[cfg(test)]
mod tests {
    use distract_core::{Answer, Query};

    use super::*;
    use crate::survey::Spelling;

    /// Counts each run of letters between underscores as one subword, if it counts at all.
    struct Counter(bool);

    impl Model for Counter {
        fn answer(&mut self, _: &[Query<'_>]) -> Result<Vec<Answer>> {
            unreachable!("controls cost no model call")
        }

        fn subwords(&self, query: &Query<'_>) -> Result<Option<usize>> {
            Ok(self.0.then(|| query.code.split([' ', '_']).count()))
        }
    }

    fn stand_ins(text: &str, words: &str, counts_subwords: bool) -> Vec<String> {
        let language = Language::named("c").unwrap();
        let word = |text| Word { token: Token::guess(language, text), language, samples: 1, uses: 1 };
        let vocabulary: Vocabulary = words.split(' ').map(word).map(|word| (Spelling::of(&word.token), word)).collect();
        let token = Token::guess(language, text);
        let mut controls = Controls::new(&vocabulary, 0, [&token].into_iter());
        let pool = controls.pool(&Counter(counts_subwords), &token, language).unwrap();
        pool.iter().flat_map(|pool| &pool.tokens).map(|token| token.text.clone()).collect()
    }

    #[test]
    fn a_stand_in_is_as_long_as_the_token_by_the_models_own_count_and_does_not_hold_it() {
        let by_characters = stand_ins("size", "size mask resize ab_c count", false);
        assert!(
            by_characters.len() == SMALLEST_POOL && by_characters.iter().all(|name| name.len() == 4 && name != "size")
        );
        assert!(by_characters.contains(&"mask".into()));
        assert_eq!(stand_ins("a_size", "a_size b_a_size max_count count", true), ["max_count"]);
    }

    #[test]
    fn a_literal_gets_literals_of_its_sort_and_a_keyword_gets_none() {
        assert!(stand_ins("\"abc\"", "12345", false).iter().all(|text| text.len() == 5 && text.starts_with('"')));
        assert!(!stand_ins("NULL", "x", false).is_empty());
        assert!(stand_ins("while", "for if", false).is_empty());
    }
}
