//! What is learnt of a sample once, for all its edits.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::OnceLock;

use distract_core::{Category, Gate};

use super::comments::{hides_code, inert_comments};
use super::joined::{site_among_layout_tokens, swallowed_words, with_layout};
use super::locals::{Local, locals};
use super::outcome::Obstacle;
use super::scopes::Names;
use super::sites::{Site, sites};
use super::spellings::ambiguous_names;
use super::token::{Token, is_prose};
use super::words::{is_word_character, word_ranges, words};
use crate::lexemes::{Lexeme, lexemes};
use crate::parser::Parsed;
use crate::split::MAX_CODE_BYTES;
use crate::{Gatekeeper, Language};

/// A sample, ready to be edited. Every edit starts from the original.
#[derive(Debug)]
pub struct Editor {
    pub(super) language: &'static Language,
    pub(super) source: String,
    /// Its text may go on after the source's, and has line breaks where the source has tokens for them.
    pub(super) parsed: Parsed,
    pub(super) lexemes: Vec<Lexeme>,
    /// Those that no program reads.
    pub(super) comments: Vec<Range<usize>>,
    /// The lexemes, with each comment and docstring replaced by its words.
    pub(super) occurrences: Vec<Occurrence>,
    /// Every word of the source, those in comments and strings too.
    pub(super) held_words: HashSet<String>,
    /// Ascending.
    pub(super) sites: Vec<Site>,
    pub(super) locals: Vec<Local>,
    pub(super) uses_reflection: bool,
    /// Whether it may read its own frames or text.
    pub(super) inspects_itself: bool,
    pub(super) end: Option<usize>,
    window: Option<usize>,
    /// Holds `None` if the original does not parse. Few edits need it.
    gatekeeper: OnceLock<Option<Gatekeeper>>,
}

/// One token at one place in the source.
#[derive(Debug)]
pub(super) struct Occurrence {
    pub(super) range: Range<usize>,
    pub(super) category: Category,
    /// Whether it is a word in a comment that no program reads.
    pub(super) is_inert: bool,
}

impl Editor {
    /// The source need not parse, nor be finished.
    pub fn new(language: &'static Language, source: &str) -> Result<Self, Obstacle> {
        if source.len() > MAX_CODE_BYTES {
            return Err(Obstacle::TooLarge);
        }
        let text = with_layout(language, source);
        let parsed = Parsed::best(language, &text).ok_or(Obstacle::TooLarge)?;
        let lexemes = lexemes(language, &parsed);
        let parsed = with_blocks_closed(language, &text, &lexemes, &parsed).unwrap_or(parsed);

        let mut sites = sites(language, &text, &parsed, &lexemes);
        if text != source {
            sites = sites.into_iter().filter_map(|place| site_among_layout_tokens(place, &text)).collect();
        }
        let mut names = Names::of(language, &parsed);
        let swallowed: Vec<String> = swallowed_words(language, &text, &lexemes).map(String::from).collect();
        let mut comments = inert_comments(language.edits, &text, &lexemes);
        let occurrences = occurrences(language, &text, &lexemes, &comments);
        // In a sample of one line, a last comment may hold the code that once came after it.
        if !swallowed.is_empty() {
            comments.pop();
        }
        names.fixed_everywhere.extend(swallowed);
        names.fixed_everywhere.extend(ambiguous_names(&text));
        names.exposes_all |= lexemes
            .iter()
            .any(|lexeme| lexeme.category == Category::Comment && hides_code(&text[lexeme.range.clone()]));
        let code: Vec<Lexeme> = lexemes.iter().filter(|lexeme| lexeme.category != Category::Comment).cloned().collect();
        Ok(Self {
            language,
            source: source.into(),
            parsed,
            comments,
            occurrences,
            held_words: held_words(&text, &code),
            sites,
            locals: locals(language.edits, &text, &names, &code),
            uses_reflection: names.uses_reflection,
            inspects_itself: names.exposes_all,
            lexemes,
            end: None,
            window: None,
            gatekeeper: OnceLock::new(),
        })
    }

    /// For a model that sees only bytes `..end`, and completes from there. Every splice then ends before `end`.
    #[must_use]
    pub fn before(mut self, end: usize) -> Self {
        self.end = Some(end);
        self
    }

    /// For a model that reads only about bytes `..window`, since the rest does not fit. An edit must show in those.
    #[must_use]
    pub fn within(mut self, window: usize) -> Self {
        self.window = Some(window);
        self
    }

    /// Whether the model reads on for long enough after this byte to meet what is put there.
    pub(super) fn is_read(&self, position: usize) -> bool {
        const ROOM: usize = 64;
        self.window.is_none_or(|window| position + ROOM.min(window / 4) <= window)
    }

    /// The tokens that the model sees, distinct and sorted.
    pub fn tokens(&self) -> Vec<Token> {
        let distinct: BTreeSet<(&str, Category)> =
            self.visible().map(|occurrence| (self.text_of(occurrence), occurrence.category)).collect();
        distinct.into_iter().map(|(text, category)| Token { text: text.into(), category }).collect()
    }

    pub(super) fn text_of(&self, occurrence: &Occurrence) -> &str {
        &self.source[occurrence.range.clone()]
    }

    pub(super) fn visible(&self) -> impl Iterator<Item = &Occurrence> {
        self.occurrences.iter().take_while(|occurrence| self.end.is_none_or(|end| occurrence.range.end <= end))
    }

    pub(super) fn may_edit(&self, range: &Range<usize>) -> bool {
        self.end.is_none_or(|end| range.end < end)
    }

    /// Names that say nothing, and that the program does not hold.
    pub(super) fn neutral_names(&self) -> impl Iterator<Item = String> {
        let letters = ["v", "w", "u"].into_iter().map(String::from);
        let numbered = (1..).map(|number: usize| format!("v{number}"));
        letters.chain(numbered).filter(|name| !self.held_words.contains(name))
    }

    /// Whether edited code passes the `parses` gate, or the original did not either.
    pub(super) fn still_parses(&self, code: &str) -> bool {
        let set_up = || Gatekeeper::new(self.language, Gate::Parses, &with_layout(self.language, &self.source));
        let gatekeeper = self.gatekeeper.get_or_init(set_up).as_ref();
        gatekeeper.is_none_or(|gatekeeper| gatekeeper.passes(&with_layout(self.language, code)))
    }
}

/// `a$b` is one name in some languages and two words in others, and broken code may be cut into lexemes anywhere.
fn held_words(source: &str, code: &[Lexeme]) -> HashSet<String> {
    let names = source.split(|character| !is_word_character(character) && character != '$');
    let lexemes = code.iter().map(|lexeme| &source[lexeme.range.clone()]);
    let distinct: HashSet<&str> = words(source).chain(names).chain(lexemes).collect();
    distinct.into_iter().map(String::from).chain(ambiguous_names(source)).collect()
}

/// The tree of an unfinished program, if closing its open braces is all that it lacks.
fn with_blocks_closed(language: &Language, source: &str, lexemes: &[Lexeme], parsed: &Parsed) -> Option<Parsed> {
    if !parsed.tree.root_node().has_error() {
        return None;
    }
    let count = |brace: &str| lexemes.iter().filter(|lexeme| source[lexeme.range.clone()] == *brace).count();
    let open_blocks = count("{").checked_sub(count("}")).filter(|&open_blocks| open_blocks > 0)?;
    let finished = source.to_owned() + &"\n}".repeat(open_blocks);
    Parsed::best(language, &finished).filter(|parsed| !parsed.tree.root_node().has_error())
}

fn occurrences(language: &Language, source: &str, lexemes: &[Lexeme], inert: &[Range<usize>]) -> Vec<Occurrence> {
    let mut found = Vec::with_capacity(lexemes.len());
    for lexeme in lexemes {
        let text = &source[lexeme.range.clone()];
        if is_prose(language, text, lexeme.category) {
            let is_inert = inert.binary_search_by_key(&lexeme.range.start, |comment| comment.start).is_ok();
            for word in word_ranges(text) {
                let range = lexeme.range.start + word.start..lexeme.range.start + word.end;
                found.push(Occurrence { range, category: Category::Comment, is_inert });
            }
        } else if lexeme.category != Category::Layout {
            found.push(Occurrence { range: lexeme.range.clone(), category: lexeme.category, is_inert: false });
        }
    }
    found
}
