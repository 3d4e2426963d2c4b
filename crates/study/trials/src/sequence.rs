//! The test on the held-out part. Each suspect gets more programs only until its interval is narrow enough.
//!
//! A suspect is judged at a few fixed sizes, its *looks*, and the error rate is shared evenly among those. So its
//! interval and its p-value hold at whichever look it stops, and for whatever reason.

use anyhow::Result;
use distract_findings::interventions::{Phase, SMALLEST_SHIFT, Verdict};
use distract_findings::q_values;

use crate::asker::Asker;
use crate::controls::Controls;
use crate::evidence::Evidence;
use crate::observed::Observation;
use crate::pairs::{Assignment, Outcome, observe_all};
use crate::survey::Member;
use crate::suspect::{OnTrial, Suspect};

/// The looks before the last, which has all the programs.
const EARLY_LOOKS: [usize; 3] = [32, 72, 160];
/// An effect that is confined to a few programs can hide in fewer than this.
const THOROUGH: usize = 160;

/// One suspect, and how sure the test must be of it.
pub struct Entry<'a, S = Suspect> {
    pub suspect: &'a S,
    /// Whether the user has asked about it. It then gets [`THOROUGH`] programs at least, and all if it is still in doubt.
    pub is_asked_for: bool,
    /// The same holds for the strongest of those with one number here, since it will lead the answer.
    pub sort: Option<usize>,
}

/// `record` is given every outcome. `fdr` is the false discovery rate that the findings will be held to.
pub fn test<'a, 's: 'a>(
    asker: &mut Asker<'s, '_>,
    entries: &[Entry<'a>],
    fdr: f64,
    mut record: impl FnMut(&Member, Outcome),
) -> Result<Vec<Evidence<'a>>> {
    let survey = asker.survey;
    let on_trial = entries.iter().flat_map(|entry| entry.suspect.tokens());
    let mut controls = Controls::new(&survey.vocabulary, asker.job.seed, on_trial);
    let suited = |entry: &Entry<'a>| survey.held_out.iter().filter(|it| it.suits(entry.suspect)).collect();
    let members: Vec<Vec<&Member>> = entries.iter().map(suited).collect();
    test_on(asker, entries, &members, fdr, |asker, offers| {
        let assignments: Vec<Assignment<'_>> =
            offers.iter().map(|&(member, place)| Assignment { member, suspect: entries[place].suspect }).collect();
        let observations = observe_all(asker, &assignments, Phase::Test, &mut controls)?;
        for (assignment, observation) in assignments.iter().zip(&observations) {
            record(assignment.member, assignment.outcome(Phase::Test, observation.clone()));
        }
        Ok(observations)
    })
}

/// The same for anything that is on trial. `members` has the held-out samples for each entry, and `observe` makes the
/// edits that it is offered, each of which is a sample and an entry's place.
pub fn test_on<'a, 's: 'a, 'm, S: OnTrial>(
    asker: &mut Asker<'s, 'm>,
    entries: &[Entry<'a, S>],
    members: &[Vec<&'s Member>],
    fdr: f64,
    mut observe: impl FnMut(&mut Asker<'s, 'm>, &[(&'s Member, usize)]) -> Result<Vec<Observation>>,
) -> Result<Vec<Evidence<'a, S>>> {
    let survey = asker.survey;
    let sizes: Vec<Vec<usize>> = members.iter().map(|members| looks(members.len())).collect();
    let mut evidence: Vec<Evidence<'a, S>> =
        entries.iter().zip(&sizes).map(|(entry, sizes)| Evidence::new(entry.suspect, survey, sizes.len())).collect();

    let mut going: Vec<usize> = (0..entries.len()).collect();
    // The looks that each has had. One that has stopped goes on if the others' results change what is asked of it.
    let mut had = vec![0_usize; entries.len()];
    for round in 1.. {
        let start = |place: usize| had[place].checked_sub(1).map_or(0, |earlier| sizes[place][earlier]);
        let offered =
            |&place: &usize| members[place][start(place)..sizes[place][had[place]]].iter().map(move |&it| (it, place));
        let mut offers: Vec<(&Member, usize)> = going.iter().flat_map(offered).collect();
        offers.sort_by_key(|(member, _)| (member.shard, &member.id));
        if offers.is_empty() {
            break;
        }
        asker.job.progress.note(&format!("testing {} edits on held-out samples, in round {round}", going.len()));
        for (&(member, place), observation) in offers.iter().zip(observe(asker, &offers)?) {
            evidence[place].add(member, &observation);
        }
        going.iter().for_each(|&place| had[place] += 1);
        let verdicts: Vec<Option<Verdict>> = evidence.iter().map(Evidence::verdict).collect();
        let q_values =
            q_values(&verdicts.iter().map(|verdict| verdict.map_or(1.0, |it| it.p_value)).collect::<Vec<_>>());
        let shift = |place: usize| verdicts[place].map_or(f64::NEG_INFINITY, |verdict| verdict.shift);
        let goes_on = |&place: &usize| {
            let Entry { suspect, is_asked_for, sort } = entries[place];
            let leads =
                sort.is_some() && (0..entries.len()).all(|it| entries[it].sort != sort || shift(it) <= shift(place));
            let stops = |it: Verdict| {
                let samples = evidence[place].samples();
                is_settled(&it, samples, is_asked_for || leads, q_values[place] <= fdr / 4.0)
                    || (suspect.is_routine() && shows_little(&it, samples))
            };
            had[place] < sizes[place].len() && !verdicts[place].is_some_and(stops)
        };
        going = (0..entries.len()).filter(goes_on).collect();
    }
    Ok(evidence)
}

/// An early look is worth its share of the error rate only if it could save a third of the programs.
fn looks(programs: usize) -> Vec<usize> {
    EARLY_LOOKS.into_iter().filter(|size| 3 * size <= 2 * programs).chain([programs]).collect()
}

/// Whether more programs would tell little. `is_found` says that it is a finding by a wide margin.
fn is_settled(verdict: &Verdict, samples: usize, is_thorough: bool, is_found: bool) -> bool {
    // Some programs of a look cannot be edited.
    let has_had_many = 4 * samples >= 3 * THOROUGH;
    let is_nothing = verdict.high < SMALLEST_SHIFT && has_still_log_odds(verdict);
    let is_decided = is_found || (verdict.doubt.is_some() && verdict.low > SMALLEST_SHIFT);
    let is_known = verdict.is_narrow && is_decided;
    if is_thorough { has_had_many && (is_known || is_nothing) } else { is_known || has_had_many }
}

/// Whether more programs are unlikely to make it a finding. Giving up adds no false one.
fn shows_little(verdict: &Verdict, samples: usize) -> bool {
    let best_case = if samples > EARLY_LOOKS[0] && !verdict.is_bounded { verdict.shift } else { verdict.high };
    4 * samples >= 3 * EARLY_LOOKS[0] && best_case < SMALLEST_SHIFT && has_still_log_odds(verdict)
}

fn has_still_log_odds(verdict: &Verdict) -> bool {
    verdict.log_odds_shift.is_none_or(|shift| shift.abs() < 0.1)
}

#[cfg(test)]
mod tests {
    use distract_findings::interventions::{Comparison, Reading};
    use fastrand::Rng;

    use super::*;

    /// The verdict at which a test of 400 programs stops, and its programs.
    fn stopped(mut gain: impl FnMut() -> f64) -> (Verdict, usize) {
        let exactly = |probability: f64| Reading { least: probability, most: probability, is_turned: false };
        let comparison = |group| Comparison {
            group,
            original: exactly(0.4),
            edited: exactly(0.4 + gain()),
            control: exactly(0.4),
            stand_in: None,
            growths: Vec::new(),
        };
        let all: Vec<Comparison> = (0..400).map(comparison).collect();
        let sizes = looks(all.len());
        let at = |&size: &usize| (Verdict::of(&all[..size], sizes.len()).unwrap(), size);
        sizes
            .iter()
            .map(at)
            .find(|(verdict, size)| *size == 400 || is_settled(verdict, *size, false, verdict.p_value < 0.01))
            .unwrap()
    }

    #[test]
    fn intervals_hold_the_true_shift_however_early_the_test_stops() {
        type Gain = fn(&mut Rng) -> f64;
        let spreads: [(&str, f64, Gain); 7] = [
            ("none", 0.0, |random| 0.4 * (random.f64() - 0.5)),
            ("small", 0.03, |random| 0.03 + 0.3 * (random.f64() - 0.5)),
            ("near the stopping rule", 0.08, |random| 0.08 + 0.3 * (random.f64() - 0.5)),
            ("large", 0.3, |random| 0.3 + 0.3 * (random.f64() - 0.5)),
            ("skewed", 0.1, |random| 0.4 * random.f64().powi(3)),
            ("a few programs only", 0.025, |random| 0.5 * f64::from(random.f64() < 0.05)),
            ("steady, and large in a few", 0.08, |random| 0.05 + 0.3 * f64::from(random.f64() < 0.1)),
        ];
        let mut random = Rng::with_seed(0);
        for (name, truth, gain) in spreads {
            let tests: Vec<(Verdict, usize)> = (0..400).map(|_| stopped(|| gain(&mut random))).collect();
            let held = tests.iter().filter(|(verdict, _)| (verdict.low..=verdict.high).contains(&truth)).count();
            let programs = tests.iter().map(|(_, programs)| programs).sum::<usize>() / tests.len();
            println!("{name}: {held} of 400 intervals hold the truth, after {programs} programs on average");
            assert!(held >= 372, "{name}: {held} of 400");
            assert!(name != "large" || programs == 32);
        }
    }

    #[test]
    fn a_small_held_out_part_has_one_look_and_so_the_usual_interval() {
        assert_eq!([looks(40), looks(100), looks(400)], [vec![40], vec![32, 100], vec![32, 72, 160, 400]]);
    }
}
