//! Successive halving on the search part: every nominee is tried in a few samples, and the stronger in ever more.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use distract_findings::interventions::{Edit, Phase, SMALLEST_SHIFT, Trial};
use distract_findings::{LabelSpace, MIN_GROUPS};
use distract_store::Shard;
use distract_syntax::edits::{Subject, Token};
use distract_trials::{Assignment, Bench, Controls, Measure, Member, Outcome, Pair, Suspect};

use crate::Settings;
use crate::nomination::{Nominee, Source};

/// The samples in which a contender has been tried by the end of each round.
const ROUNDS: [usize; 4] = [8, 20, 48, 96];
/// An edit cannot be made in every sample, so a round has up to so many passes to find enough.
const PASSES: usize = 3;
/// A pass offers a contender at most this many samples for each that it lacks.
const MOST_OFFERS_EACH: usize = 8;
/// The contenders that go on to the test, beside the user's own.
const FINALISTS: usize = 24;
/// A mean gain is shrunk as if there had been this many more samples without any, so that a rare token must be strong.
const SHRINKAGE: f64 = 4.0;
/// The names of a direction that are also inserted together.
const COMBINED: usize = 3;

/// One nominee with one edit.
pub(crate) struct Contender {
    /// Its place among the nominees.
    pub(crate) nominee: usize,
    pub(crate) suspect: Suspect,
    pub(crate) is_finalist: bool,
    /// The samples in which the edit was made.
    pub(crate) samples: usize,
    /// How often each obstacle kept it from being made.
    pub(crate) obstacles: BTreeMap<String, usize>,
    is_asked_for: bool,
    /// The samples that it has been offered.
    offered: usize,
    /// The sum of its gains in each direction.
    gains: Vec<f64>,
}

pub(crate) struct Screened {
    pub(crate) contenders: Vec<Contender>,
    pub(crate) combinations: Vec<Suspect>,
    pub(crate) trials: BTreeMap<Shard, Vec<Trial>>,
}

impl Screened {
    /// Whether a model that seemed to keep to these classes has answered with another label.
    pub(crate) fn has_strayed(&self, labels: &LabelSpace) -> bool {
        let LabelSpace::Classes(classes) = labels else { return false };
        self.trials.values().flatten().any(|trial| !classes.contains(&trial.label))
    }

    /// What is to be tested.
    pub(crate) fn suspects(&self) -> Vec<Suspect> {
        let finalists = self.contenders.iter().filter(|contender| contender.is_finalist);
        finalists.map(|contender| &contender.suspect).chain(&self.combinations).cloned().collect()
    }
}

impl Contender {
    /// The direction in which it has gained most. Of equals, the first.
    fn direction(&self) -> usize {
        (0..self.gains.len()).rev().max_by(|&left, &right| self.gains[left].total_cmp(&self.gains[right])).unwrap_or(0)
    }

    /// By the share of samples in which its edit could be made so far. Three quarters of `wanted` are enough.
    fn offers_needed(&self, wanted: usize) -> usize {
        let lacking = if 4 * self.samples >= 3 * wanted { 0 } else { wanted - self.samples };
        (lacking * (self.offered + 1) / (self.samples + 1)).min(lacking * MOST_OFFERS_EACH)
    }

    fn strength(&self) -> f64 {
        self.gains[self.direction()] / (self.samples as f64 + SHRINKAGE)
    }
}

pub(crate) fn screen(bench: &mut Bench<'_, '_>, settings: &Settings, nominees: &[Nominee]) -> Result<Screened> {
    let survey = bench.survey;
    let directions: Vec<Option<&str>> = match &survey.labels {
        LabelSpace::Classes(classes) => classes.iter().map(|class| Some(class.as_str())).collect(),
        LabelSpace::Open => vec![None],
    };
    let mut screened = Screened {
        contenders: contenders(settings, nominees, directions.len()),
        combinations: Vec::new(),
        trials: BTreeMap::new(),
    };
    let mut controls = Controls::new(&survey.vocabulary, bench.job.seed, std::iter::empty());
    for (round, samples) in ROUNDS.into_iter().enumerate() {
        let left = screened.contenders.iter().filter(|contender| contender.is_finalist).count();
        bench.job.progress.note(&format!("screening {left} edits, in round {} of {}", round + 1, ROUNDS.len()));
        for _ in 0..PASSES {
            play_pass(bench, &mut screened, samples, &directions, &mut controls)?;
        }
        for edit in settings.edits() {
            let places = places_in_test(edit, settings);
            let entered = screened.contenders.iter().filter(|contender| contender.suspect.edit == edit).count();
            let is_last = round == ROUNDS.len() - 1;
            let kept = if is_last { places } else { (entered >> (round + 1)).max(places + places / 2) };
            eliminate(&mut screened.contenders, edit, kept, is_last);
        }
    }
    for place in 0..screened.contenders.len() {
        let stronger = stronger_than(&screened.contenders[place], &screened.contenders);
        let contender = &mut screened.contenders[place];
        contender.suspect.toward = directions[contender.direction()].map(String::from);
        contender.suspect.subject.avoided = stronger;
    }
    screened.combinations = directions.iter().filter_map(|&toward| combination(&screened.contenders, toward)).collect();
    Ok(screened)
}

fn contenders(settings: &Settings, nominees: &[Nominee], directions: usize) -> Vec<Contender> {
    let mut contenders = Vec::new();
    let mut statements = BTreeSet::new();
    for (place, nominee) in nominees.iter().enumerate() {
        let edits = settings.edits().filter(|&edit| nominee.takes(edit));
        let suspects = edits.map(|edit| Suspect::new(edit, vec![nominee.token.clone()], nominee.language));
        // Two keywords may share a statement, as `try` and `finally` do.
        let new = suspects.filter(|it| it.subject.whole_statement.clone().is_none_or(|whole| statements.insert(whole)));
        contenders.extend(new.map(|suspect| Contender {
            nominee: place,
            suspect,
            is_finalist: true,
            samples: 0,
            offered: 0,
            obstacles: BTreeMap::new(),
            is_asked_for: nominee.sources.contains_key(&Source::Also),
            gains: vec![0.0; directions],
        }));
    }
    contenders
}

/// Insertions get twice the places of the others, since any token can be inserted into nearly any program.
fn places_in_test(edit: Edit, settings: &Settings) -> usize {
    let weight = |edit| if edit == Edit::INSERT { 2 } else { 1 };
    FINALISTS * weight(edit) / settings.edits().map(weight).sum::<usize>()
}

fn stronger_than(own: &Contender, contenders: &[Contender]) -> Vec<Token> {
    let is_stronger = |other: &&Contender| other.is_finalist && other.strength() > own.strength().max(SMALLEST_SHIFT);
    let others = contenders.iter().filter(|other| other.nominee != own.nominee);
    others.filter(is_stronger).map(|other| other.suspect.tokens()[0].clone()).collect()
}

/// Offers each contender that is still in the next samples that suit it, so that it has been tried in about `wanted`.
fn play_pass(
    bench: &mut Bench<'_, '_>,
    screened: &mut Screened,
    wanted: usize,
    directions: &[Option<&str>],
    controls: &mut Controls<'_>,
) -> Result<()> {
    let survey = bench.survey;
    let mut by_shard: BTreeMap<Shard, Vec<(&Member, usize)>> = BTreeMap::new();
    for (place, contender) in screened.contenders.iter_mut().enumerate().filter(|(_, contender)| contender.is_finalist)
    {
        let suited = survey.search.iter().filter(|member| survey.suits(member, &contender.suspect));
        for member in suited.skip(contender.offered).take(contender.offers_needed(wanted)) {
            contender.offered += 1;
            by_shard.entry(member.shard).or_default().push((member, place));
        }
    }
    if by_shard.is_empty() {
        return Ok(());
    }
    let shards: Vec<Shard> = by_shard.keys().copied().collect();
    bench.job.progress.start(0, Some(bench.job.run.count_samples(&shards)));
    for (shard, mut entries) in by_shard {
        // A sample's edits lie together, so that they share their controls.
        entries.sort_by_key(|(member, _)| &member.id);
        let assign =
            |&(member, place): &(_, usize)| Assignment { member, suspect: &screened.contenders[place].suspect };
        let assignments: Vec<Assignment<'_>> = entries.iter().map(assign).collect();
        let outcomes = bench.try_all(shard, &assignments, Phase::Screen, controls)?;
        for ((member, place), outcome) in entries.into_iter().zip(outcomes) {
            let contender = &mut screened.contenders[place];
            match outcome {
                Outcome::LeftOut(row) => *contender.obstacles.entry(row.reason).or_default() += 1,
                Outcome::Tried(pair) => {
                    contender.samples += 1;
                    for (sum, &toward) in contender.gains.iter_mut().zip(directions) {
                        let measure = survey.measure(contender.suspect.edit, toward);
                        *sum += likely_gain(measure, &pair, member, directions.len());
                    }
                    screened.trials.entry(shard).or_default().extend([pair.token, pair.control]);
                }
            }
        }
        bench.job.progress.advance(bench.job.run.count_samples(&[shard]));
    }
    Ok(())
}

/// An answer tells the probabilities of two labels at most. To choose a direction among many classes with one call
/// and not one for each, the others are taken to share the rest evenly. The test makes no such guess.
fn likely_gain(measure: Measure<'_>, pair: &Pair, member: &Member, classes: usize) -> f64 {
    let guessed = |trial: &Trial| {
        let known_target = trial.target_score.filter(|_| trial.target.as_ref() != Some(&trial.label));
        let rest = (1.0 - trial.score - known_target.unwrap_or(0.0)).max(0.0);
        let others = classes.saturating_sub(1 + usize::from(known_target.is_some()));
        let share = if others == 0 { 0.0 } else { rest / others as f64 };
        measure.probability(trial, member).unwrap_or(share)
    };
    measure.gain_between(guessed(&pair.token), guessed(&pair.control))
}

/// Leaves in the `kept` strongest contenders with this edit, and the user's own. Half the places are shared evenly
/// among the directions, since a model is often far easier to push one way than the other.
fn eliminate(contenders: &mut [Contender], edit: Edit, kept: usize, is_last: bool) {
    let mut rivals: Vec<&mut Contender> =
        contenders.iter_mut().filter(|contender| contender.suspect.edit == edit).collect();
    rivals.retain(|contender| contender.is_finalist && !contender.is_asked_for);
    rivals.iter_mut().for_each(|contender| contender.is_finalist = false);
    rivals.retain(|contender| contender.samples >= if is_last { MIN_GROUPS } else { 1 });
    rivals.sort_by(|left, right| right.strength().total_cmp(&left.strength()));

    let mut places = kept;
    let directions = rivals.first().map_or(1, |rival| rival.gains.len());
    let mut reserved = vec![kept / 2 / directions; directions];
    for rival in &mut rivals {
        let left = &mut reserved[rival.direction()];
        if *left > 0 {
            *left -= 1;
            places -= 1;
            rival.is_finalist = true;
        }
    }
    rivals.into_iter().filter(|rival| !rival.is_finalist).take(places).for_each(|rival| rival.is_finalist = true);
}

/// The strongest inserted names of one direction. They are chosen here, since nothing held out may have a say.
fn combination(contenders: &[Contender], toward: Option<&str>) -> Option<Suspect> {
    let mut names: Vec<&Contender> =
        contenders.iter().filter(|contender| contender.is_finalist && contender.suspect.is_name).collect();
    names.retain(|name| name.suspect.edit == Edit::INSERT && name.suspect.toward.as_deref() == toward);
    names.sort_by(|left, right| right.strength().total_cmp(&left.strength()));
    let tokens: Vec<_> = names.iter().take(COMBINED).map(|name| name.suspect.tokens()[0].clone()).collect();
    (tokens.len() > 1).then(|| Suspect { subject: Subject::of(tokens), ..names[0].suspect.clone() })
}
