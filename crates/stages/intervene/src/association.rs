//! Which tokens go with the model's predictions on the search part. It takes no reduction, and no model call.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use distract_core::Category;
use distract_findings::LabelSpace;
use distract_findings::interventions::{Observation, associate};
use distract_syntax::name_parts;

use distract_trials::{Member, Spelling, Survey};

/// How strongly a source points at each token.
pub(crate) type Weights = BTreeMap<Spelling, f64>;

/// With more classes than this, only the commonest get a ranking of their own.
const MOST_CLASSES: usize = 16;
/// A score of exactly 0 or 1 has no log-odds.
const SCORE_MARGIN: f64 = 1e-4;
/// A token's tie to one open-ended label is shrunk as if it were in this many more samples with other labels.
const LABEL_SHRINKAGE: f64 = 5.0;

/// Several rankings: one for each direction, and one of the tokens that go with any by themselves.
pub(crate) fn weights(survey: &Survey) -> Vec<Weights> {
    let outcomes = outcomes(survey);
    let features = Features::of(survey);
    let mut rankings: Vec<Weights> = outcomes.iter().map(|outcome| features.weights(outcome)).collect();
    if let [weights] = rankings.as_slice() {
        rankings.push(weights.iter().map(|(spelling, weight)| (spelling.clone(), -weight)).collect());
    }
    if survey.labels == LabelSpace::Open {
        rankings.insert(0, ties_to_one_label(survey));
    }
    rankings.push(correlations(survey, &outcomes));
    rankings
}

/// What is to be explained, with a number for each sample. Where there is only one list, its two signs are the
/// directions.
fn outcomes(survey: &Survey) -> Vec<Vec<f64>> {
    let of_each = |outcome: &dyn Fn(&Member) -> f64| survey.search.iter().map(outcome).collect::<Vec<f64>>();
    match &survey.labels {
        LabelSpace::Classes(classes) if classes.len() == 2 => {
            let sign = |member: &Member| if member.label == classes[0] { 1.0 } else { -1.0 };
            vec![of_each(&|member| sign(member) * log_odds(member.score))]
        }
        LabelSpace::Classes(classes) => {
            let mut commonest: Vec<&String> = classes.iter().collect();
            commonest.sort_by_cached_key(|class| survey.search.iter().filter(|member| member.label != **class).count());
            let shares = |class: &String| of_each(&|member| if member.label == *class { member.score } else { 0.0 });
            commonest.into_iter().take(MOST_CLASSES).map(shares).collect()
        }
        LabelSpace::Open => vec![of_each(&|member| log_odds(member.score))],
    }
}

/// The size of each token's largest correlation with an outcome. A regression shares the credit among tokens that
/// come together, such as `try`, `catch` and `Exception`, and gives the least to the shortest. Here each gets it all.
fn correlations(survey: &Survey, outcomes: &[Vec<f64>]) -> Weights {
    let count = survey.search.len() as f64;
    let mut largest = Weights::new();
    for outcome in outcomes {
        let mean = outcome.iter().sum::<f64>() / count;
        let spread = outcome.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>();
        let mut sums: BTreeMap<&Spelling, f64> = BTreeMap::new();
        for (member, value) in survey.search.iter().zip(outcome) {
            member.tokens.keys().for_each(|spelling| *sums.entry(spelling).or_default() += value - mean);
        }
        for (spelling, sum) in sums {
            let holders = survey.vocabulary[spelling].samples as f64;
            let scale = (spread * holders * (1.0 - holders / count)).sqrt();
            if scale > 0.0 {
                let weight = largest.entry(spelling.clone()).or_default();
                *weight = weight.max(sum.abs() / scale);
            }
        }
    }
    largest
}

fn log_odds(score: f64) -> f64 {
    let score = score.clamp(SCORE_MARGIN, 1.0 - SCORE_MARGIN);
    libm::log(score / (1.0 - score))
}

/// How far beyond chance the samples that hold each token are given one and the same label.
fn ties_to_one_label(survey: &Survey) -> Weights {
    let mut with_label: HashMap<&str, usize> = HashMap::new();
    let mut with_both: BTreeMap<(&Spelling, &str), usize> = BTreeMap::new();
    for member in &survey.search {
        *with_label.entry(&member.label).or_default() += 1;
        for spelling in member.tokens.keys() {
            *with_both.entry((spelling, &member.label)).or_default() += 1;
        }
    }
    let mut ties = Weights::new();
    for ((spelling, label), count) in with_both {
        let holders = survey.vocabulary[spelling].samples as f64;
        let by_chance = holders * with_label[label] as f64 / survey.search.len() as f64;
        // One sample has some label whatever it holds.
        let excess = (count as f64 - 1.0 - by_chance) / (holders + LABEL_SHRINKAGE);
        let tie = ties.entry(spelling.clone()).or_default();
        *tie = tie.max(excess);
    }
    ties
}

/// The words of a name, and each run of three letters in it.
fn pieces(name: &str) -> BTreeSet<String> {
    let letters: Vec<char> = name.to_lowercase().chars().collect();
    letters.windows(3).map(String::from_iter).chain(name_parts(name)).collect()
}

/// What a token is made of: itself, and its pieces. Models read `EINVAL` and `gen_inval` in pieces too, so what is
/// learnt about one tells something about the other, however rare each is.
struct Features<'a> {
    of_token: BTreeMap<&'a Spelling, Vec<u32>>,
    of_member: Vec<Vec<u32>>,
    count: usize,
}

impl<'a> Features<'a> {
    fn of(survey: &'a Survey) -> Self {
        let token_count = survey.vocabulary.len();
        let mut numbers: HashMap<String, u32> = HashMap::new();
        let mut of_token = BTreeMap::new();
        for (number, (spelling, word)) in (0..).zip(&survey.vocabulary) {
            let mut features = vec![number];
            // A long string would outweigh every name by the sheer number of its pieces.
            if word.token.category != Category::Literal {
                for piece in pieces(&spelling.text) {
                    let next = (token_count + numbers.len()) as u32;
                    features.push(*numbers.entry(piece).or_insert(next));
                }
            }
            of_token.insert(spelling, features);
        }
        let of_member = |member: &Member| {
            let distinct: BTreeSet<u32> = member.tokens.keys().flat_map(|token| &of_token[token]).copied().collect();
            distinct.into_iter().collect()
        };
        Self { of_member: survey.search.iter().map(of_member).collect(), count: token_count + numbers.len(), of_token }
    }

    /// What each token adds to the outcome.
    fn weights(&self, outcome: &[f64]) -> Weights {
        let members = self.of_member.iter().zip(outcome);
        let observations: Vec<Observation<'_>> =
            members.map(|(features, &outcome)| Observation { features, outcome }).collect();
        let of_feature = associate(&observations, self.count);
        let weight = |features: &[u32]| features.iter().map(|&feature| of_feature[feature as usize]).sum();
        self.of_token.iter().map(|(&spelling, features)| (spelling.clone(), weight(features))).collect()
    }
}
