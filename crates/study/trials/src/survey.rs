//! The samples of the two parts, and the tokens that they hold.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use distract_core::{Category, Labels, Sample};
use distract_findings::{Inference, LabelSpace};
use distract_stage::{Case, Split};
use distract_store::{Job, Predicted, Shard};
use distract_syntax::Language;
use distract_syntax::edits::{Token, neutral_names_in, word_ranges};
use rayon::prelude::*;

use crate::suspect::Suspect;

/// The search needs only a few short programs, and some dozens of ordinary ones.
const MOST_SEARCH_SAMPLES: usize = 2_000;
/// Beyond this, the rarest tokens are forgotten, so that memory does not grow with the dataset.
const MOST_TOKENS: usize = 400_000;

/// A token as it is counted. A name is one token wherever it stands in code, and another as a word in a comment.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spelling {
    pub text: String,
    pub is_comment: bool,
}

impl Spelling {
    pub fn new(text: &str, category: Category) -> Self {
        Self { text: text.into(), is_comment: category == Category::Comment }
    }

    pub fn of(token: &Token) -> Self {
        Self::new(&token.text, token.category)
    }

    /// What a program must hold to hold the token. A user's comment may have several words.
    pub fn all_of(token: &Token) -> Vec<Self> {
        match token.category {
            Category::Comment => {
                word_ranges(&token.text).map(|word| Self::new(&token.text[word], token.category)).collect()
            }
            _ => vec![Self::of(token)],
        }
    }
}

/// A sample that has a prediction, and that may be edited.
pub struct Member {
    pub id: String,
    pub shard: Shard,
    pub group: usize,
    pub language: &'static Language,
    pub label: String,
    pub score: f64,
    /// The right label, in the model's spelling, and whether the prediction is that.
    pub expected: Option<String>,
    pub correct: Option<bool>,
    /// For a sample that is clipped, or cut for completion, the units that the model sees.
    pub visible: Option<u32>,
    /// Whether it overfills the model's window, so that it is clipped after each edit.
    pub is_long: bool,
    pub has_pins: bool,
    /// Whether the model answers with pieces of its code, as it does when it completes it or points into it.
    pub is_quoted_by_label: bool,
    /// What it holds, and as what where that first stands.
    pub tokens: BTreeMap<Spelling, Category>,
    /// The length of what the model sees.
    pub characters: usize,
    pub units: usize,
    pub neutral_names: usize,
    rank: u64,
}

/// A token of the dataset. Held-out samples lend it their words, which says nothing of the model's answers to them.
pub struct Word {
    /// With its commonest category.
    pub token: Token,
    /// That of the first sample that holds it.
    pub language: &'static Language,
    /// The samples that hold it, and how often it stands in them.
    pub samples: usize,
    pub uses: usize,
}

pub type Vocabulary = BTreeMap<Spelling, Word>;

pub struct Survey {
    pub labels: LabelSpace,
    /// Whether the model says what its classes are. If not, they are only the labels that it has given so far.
    pub has_listed_classes: bool,
    /// Whether the model goes on from the end of its input.
    pub is_completion: bool,
    pub split: Split,
    /// Both are in the seeded order.
    pub search: Vec<Member>,
    pub held_out: Vec<Member>,
    pub vocabulary: Vocabulary,
    /// Each name that the search part calls with a literal first, with that literal, and how often.
    pub calls: BTreeMap<[Token; 2], usize>,
    /// The samples that overfill the window and are clipped, and those that have no prediction.
    pub clipped_samples: u64,
    pub unread_samples: u64,
    /// Those that were too rare to keep, among very many.
    pub forgotten_tokens: usize,
    /// Whether a program that is too long is clipped, and not left out.
    pub clips: bool,
}

/// What the manifest says about the samples that are edited.
#[derive(Debug, Clone, Copy)]
pub struct Design {
    /// The share of groups that is held out.
    pub holdout: f64,
    pub most_held_out: usize,
    /// Whether samples are cut for completion. One that is cut for any other reason is at the end of the window.
    pub is_cut: bool,
    /// `model.overlong = "clip"`.
    pub clips: bool,
}

/// One sample's tokens, and the sample as a member if it has a prediction.
struct Scanned {
    language: &'static Language,
    /// Each with the category that it first has, and its uses.
    tokens: BTreeMap<Spelling, (Category, usize)>,
    calls: Vec<[Token; 2]>,
    member: Option<Member>,
}

impl Survey {
    /// The search part, with the whole programs first, since they cost less than those that fill the window.
    pub fn cheapest_first(&self) -> impl Iterator<Item = &Member> {
        let of_length = |is_long| self.search.iter().filter(move |member| member.is_long == is_long);
        of_length(false).chain(of_length(true))
    }

    pub fn take(job: Job<'_>, design: Design) -> Result<Self> {
        let stated = Inference::of(job.run)?.labels;
        let split = Split::of(job.run, job.seed, design.holdout)?;
        let mut survey = Self {
            labels: LabelSpace::judged_by(job.run, |sample| !split.is_held_out(sample))?,
            has_listed_classes: matches!(stated, Labels::Classes(_)),
            is_completion: stated == Labels::Text,
            split,
            search: Vec::new(),
            held_out: Vec::new(),
            vocabulary: Vocabulary::new(),
            calls: BTreeMap::new(),
            clipped_samples: 0,
            unread_samples: 0,
            forgotten_tokens: 0,
            // Clipping would take away the very end that such a model goes on from.
            clips: design.clips && !design.is_cut && stated != Labels::Text,
        };
        let mut categories: HashMap<Spelling, Vec<(Category, usize)>> = HashMap::new();
        for shard in job.run.shards() {
            for Scanned { language, tokens, calls, member } in survey.scan(job, shard, design.is_cut)? {
                tokens.into_iter().for_each(|(spelling, held)| survey.count(spelling, held, language, &mut categories));
                survey.unread_samples += u64::from(member.is_none());
                let Some(member) = member else { continue };
                survey.clipped_samples += u64::from(member.is_long);
                let is_held_out = survey.split.is_held_out(&member.id);
                if !is_held_out && survey.calls.len() < MOST_TOKENS {
                    calls.into_iter().for_each(|call| *survey.calls.entry(call).or_default() += 1);
                }
                if is_held_out { &mut survey.held_out } else { &mut survey.search }.push(member);
            }
            keep_first(&mut survey.search, MOST_SEARCH_SAMPLES);
            keep_first(&mut survey.held_out, design.most_held_out);
            for fewest in 2.. {
                if survey.vocabulary.len() <= if fewest == 2 { MOST_TOKENS } else { MOST_TOKENS / 2 } {
                    break;
                }
                let before = survey.vocabulary.len();
                survey.vocabulary.retain(|_, word| word.samples >= fewest);
                survey.forgotten_tokens += before - survey.vocabulary.len();
                categories.retain(|spelling, _| survey.vocabulary.contains_key(spelling));
            }
        }
        Ok(survey)
    }

    /// `categories` has how often each token was of each category, for those that were of several.
    fn count(
        &mut self,
        spelling: Spelling,
        (category, uses): (Category, usize),
        language: &'static Language,
        categories: &mut HashMap<Spelling, Vec<(Category, usize)>>,
    ) {
        let Some(word) = self.vocabulary.get_mut(&spelling) else {
            let token = Token { text: spelling.text.clone(), category };
            self.vocabulary.insert(spelling, Word { token, language, samples: 1, uses });
            return;
        };
        if category != word.token.category || categories.contains_key(&spelling) {
            let counts = categories.entry(spelling).or_insert_with(|| vec![(word.token.category, word.samples)]);
            match counts.iter_mut().find(|(known, _)| *known == category) {
                Some((_, count)) => *count += 1,
                None => counts.push((category, 1)),
            }
            word.token.category =
                counts.iter().max_by_key(|&&(category, count)| (count, category)).map_or(category, |it| it.0);
        }
        word.samples += 1;
        word.uses += uses;
    }

    fn scan(&self, job: Job<'_>, shard: Shard, is_cut: bool) -> Result<Vec<Scanned>> {
        let (heads, joined) = job.run.heads(shard)?;
        let predictions = joined.one_each::<Predicted>()?;
        let distinct = |all: Vec<Token>| {
            let mut tokens = BTreeMap::new();
            for Token { text, category } in all {
                tokens
                    .entry(Spelling { text, is_comment: category == Category::Comment })
                    .or_insert((category, 0))
                    .1 += 1;
            }
            tokens
        };
        let cases = Case::load(job.run, shard)?.into_par_iter().zip(heads).zip(predictions);
        let scanned = cases.filter(|((case, _), _)| case.unusable.is_none()).map(|((mut case, head), row)| {
            let language = case.program.language();
            let all = case.tokens();
            let calls = all.array_windows().filter_map(call_with_literal).collect();
            let tokens = distinct(all);
            let is_long = row.visible.is_some() && !is_cut;
            case.clip(row.visible.unwrap_or(u32::MAX));
            let has_pins = case.pinned_positions(&case.original()).is_some_and(|pins| !pins.is_empty());
            let member = || {
                let (label, score) = row.label.zip(row.score).filter(|_| self.clips || !is_long)?;
                let code = case.render(&case.original());
                let seen = if row.visible.is_some() { distinct(case.tokens()) } else { tokens.clone() };
                Some(Member {
                    is_quoted_by_label: self.is_completion || (row.visible.is_some() && is_cut) || has_pins,
                    group: self.split.groups.number(&case.id)?,
                    rank: Sample::rank_of(&case.id, head.ordinal, job.seed),
                    language,
                    visible: row.visible,
                    is_long,
                    has_pins,
                    characters: code.chars().count(),
                    neutral_names: neutral_names_in(&code),
                    units: case.original().len(),
                    tokens: seen.into_iter().map(|(spelling, (category, _))| (spelling, category)).collect(),
                    id: case.id.clone(),
                    shard,
                    label,
                    score,
                    expected: row.expected,
                    correct: row.correct,
                })
            };
            Scanned { language, member: member(), tokens, calls }
        });
        Ok(scanned.collect())
    }
}

impl Member {
    /// Whether it can show what the edit does: a token is put only where it is not, and taken only from where it is.
    pub fn suits(&self, suspect: &Suspect) -> bool {
        let tokens = suspect.tokens();
        if suspect.edit.takes_out() { tokens.iter().all(|token| self.holds(token)) } else { self.lacks(tokens) }
    }

    /// A literal that only goes with a name, as in a call, may be there already.
    pub(crate) fn lacks(&self, tokens: &[Token]) -> bool {
        let counts = |token: &&Token| tokens.len() == 1 || token.category != Category::Literal;
        !tokens.iter().filter(counts).any(|token| self.holds(token))
    }

    pub fn holds(&self, token: &Token) -> bool {
        Spelling::all_of(token).iter().all(|spelling| self.tokens.contains_key(spelling))
    }
}

fn keep_first(members: &mut Vec<Member>, count: usize) {
    members.sort_by_key(|member| member.rank);
    members.truncate(count);
}

fn call_with_literal([name, opening, literal]: &[Token; 3]) -> Option<[Token; 2]> {
    let is_call = name.category == Category::Method && opening.text == "(" && literal.category == Category::Literal;
    is_call.then(|| [name.clone(), literal.clone()])
}
