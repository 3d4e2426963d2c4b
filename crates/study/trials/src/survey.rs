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

/// More would cost memory, and hardly change which tokens are nominated.
const MOST_SEARCH_SAMPLES: usize = 5_000;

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
    /// For a sample that is cut for completion, the units that the model sees.
    pub visible: Option<u32>,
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

/// A token of the search part.
pub struct Word {
    /// With its commonest category.
    pub token: Token,
    /// That of the first sample that holds it.
    pub language: &'static Language,
    /// The samples that hold it.
    pub samples: usize,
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
    pub clipped_samples: u64,
}

impl Survey {
    /// `holdout` is the share of groups that is held out, and `most_held_out` how many of their samples are kept. With
    /// `is_cut`, samples are cut for completion. One that is cut for any other reason is at the end of the window.
    pub fn take(job: Job<'_>, holdout: f64, most_held_out: usize, is_cut: bool) -> Result<Self> {
        let stated = Inference::of(job.run)?.labels;
        let split = Split::of(job.run, job.seed, holdout)?;
        let mut survey = Self {
            labels: LabelSpace::judged_by(job.run, |sample| !split.is_held_out(sample))?,
            has_listed_classes: matches!(stated, Labels::Classes(_)),
            is_completion: stated == Labels::Text,
            split,
            search: Vec::new(),
            held_out: Vec::new(),
            vocabulary: Vocabulary::new(),
            clipped_samples: 0,
        };
        for shard in job.run.shards() {
            for member in survey.members(job, shard, is_cut)? {
                let is_held_out = survey.split.is_held_out(&member.id);
                if is_held_out { &mut survey.held_out } else { &mut survey.search }.push(member);
            }
            keep_first(&mut survey.search, MOST_SEARCH_SAMPLES);
            keep_first(&mut survey.held_out, most_held_out);
        }
        survey.vocabulary = vocabulary(&survey.search);
        Ok(survey)
    }

    fn members(&mut self, job: Job<'_>, shard: Shard, is_cut: bool) -> Result<Vec<Member>> {
        let (heads, joined) = job.run.heads(shard)?;
        let predictions = joined.one_each::<Predicted>()?;
        // Any edit of a sample that fills the window would push code out of it, or pull some in.
        let is_clipped = |row: &Predicted| row.visible.is_some() && !is_cut;
        self.clipped_samples += predictions.iter().filter(|row| is_clipped(row)).count() as u64;

        let cases = Case::load(job.run, shard)?;
        let members = cases.into_par_iter().zip(heads).zip(predictions).filter_map(|((mut case, head), row)| {
            if is_clipped(&row) || case.unusable.is_some() {
                return None;
            }
            let (label, score) = row.label.zip(row.score)?;
            case.clip(row.visible.unwrap_or(u32::MAX));
            let mut tokens = BTreeMap::new();
            for token in case.tokens() {
                tokens.entry(Spelling::of(&token)).or_insert(token.category);
            }
            let has_pins = case.pinned_positions(&case.original()).is_some_and(|pins| !pins.is_empty());
            let code = case.render(&case.original());
            Some(Member {
                is_quoted_by_label: self.is_completion || row.visible.is_some() || has_pins,
                group: self.split.groups.number(&case.id)?,
                rank: Sample::rank_of(&case.id, head.ordinal, job.seed),
                language: case.program.language(),
                visible: row.visible,
                characters: code.chars().count(),
                neutral_names: neutral_names_in(&code),
                units: case.original().len(),
                id: case.id,
                shard,
                label,
                score,
                tokens,
            })
        });
        Ok(members.collect())
    }

    /// Whether a sample can show what the edit does: a token is put only where it is not, and taken only from where
    /// it is.
    pub fn suits(&self, member: &Member, suspect: &Suspect) -> bool {
        suspect.tokens().iter().all(|token| member.holds(token) == suspect.edit.takes_out())
    }
}

impl Member {
    pub fn holds(&self, token: &Token) -> bool {
        Spelling::all_of(token).iter().all(|spelling| self.tokens.contains_key(spelling))
    }
}

fn keep_first(members: &mut Vec<Member>, count: usize) {
    members.sort_by_key(|member| member.rank);
    members.truncate(count);
}

fn vocabulary(members: &[Member]) -> Vocabulary {
    let mut vocabulary = Vocabulary::new();
    let mut uses: HashMap<(&Spelling, Category), usize> = HashMap::new();
    for member in members {
        for (spelling, &category) in &member.tokens {
            let word = vocabulary.entry(spelling.clone()).or_insert_with(|| Word {
                token: Token { text: spelling.text.clone(), category },
                language: member.language,
                samples: 0,
            });
            word.samples += 1;
            *uses.entry((spelling, category)).or_default() += 1;
            if uses[&(spelling, category)] > uses[&(spelling, word.token.category)] {
                word.token.category = category;
            }
        }
    }
    vocabulary
}
