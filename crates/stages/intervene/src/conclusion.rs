//! From the trials on the held-out part to the findings.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context, Result};
use distract_core::{Category, Digest};
use distract_findings::interventions::{
    Candidate, Combination, Edit, Example, Finding, LeftOut, Overview, Phase, Trial, Verdict,
};
use distract_findings::{LabelSpace, MIN_GROUPS, q_values};
use distract_store::{Job, Shard};
use distract_syntax::edits::Token;
use distract_trials::{Evidence, Member, Survey, Suspect};

use crate::nomination::Nominee;
use crate::occurrences;
use crate::screening::{Contender, Screened};

/// A single token that has been tested.
struct Tested<'a> {
    evidence: &'a Evidence<'a>,
    finding: Finding,
}

pub(crate) fn conclude(
    job: Job<'_>,
    fdr: f64,
    survey: &Survey,
    nominees: &[Nominee],
    screened: &Screened,
) -> Result<()> {
    let suspects = screened.suspects();
    let mut evidence: Vec<Evidence<'_>> = suspects.iter().map(|suspect| Evidence::new(suspect, survey)).collect();
    let mut overview = Overview {
        classes: match &survey.labels {
            LabelSpace::Classes(classes) => classes.clone(),
            LabelSpace::Open => Vec::new(),
        },
        search_samples: survey.search.len() as u64,
        held_out_samples: survey.held_out.len() as u64,
        clipped_samples: survey.clipped_samples,
        near_duplicates: survey.split.groups.joined() as u64,
        screened_tokens: nominees.len() as u64,
        fdr,
        ..Overview::default()
    };
    gather(job, survey, &mut evidence, &mut overview)?;

    let verdicts = verdicts(&evidence, fdr);
    let detectable: Option<Vec<f64>> = verdicts.iter().map(|it| it.finding.detectable_shift).collect();
    overview.detectable_shift = detectable.and_then(|all| all.into_iter().reduce(f64::max));

    let candidate = |(place, nominee)| {
        let own: Vec<&Contender> = screened.contenders.iter().filter(|contender| contender.nominee == place).collect();
        candidate(nominee, &own, &evidence, &verdicts)
    };
    let findings: Vec<Finding> = verdicts.iter().map(|verdict| verdict.finding.clone()).collect();
    let tested = verdicts.iter().map(|verdict| &verdict.evidence.suspect.tokens()[0]);
    job.out.write(Shard(0), &nominees.iter().enumerate().map(candidate).collect::<Vec<_>>())?;
    job.out.write(Shard(0), &combinations(&evidence, &verdicts, fdr))?;
    job.out.write(Shard(0), &examples(job, &verdicts)?)?;
    job.out.write(Shard(0), &occurrences::count(job.run, &survey.labels, tested)?)?;
    job.out.write(Shard(0), &findings)?;
    job.out.write_json(Overview::FILE, &overview)
}

/// Reads back the trials, which other parts may have made.
fn gather<'a>(job: Job<'_>, survey: &'a Survey, evidence: &mut [Evidence<'a>], overview: &mut Overview) -> Result<()> {
    const MIXED: &str = "its parts screened differently, as a noisy model does once its stored answers are cleaned \
        away; delete the folder intervene in the run, and run again";
    let members: HashMap<&str, &Member> = survey.held_out.iter().map(|member| (member.id.as_str(), member)).collect();
    let key = |suspect: &Suspect| (suspect.edit, suspect.spelling(), suspect.category());
    let places: HashMap<(Edit, String, Option<Category>), usize> =
        evidence.iter().enumerate().map(|(place, evidence)| (key(evidence.suspect), place)).collect();
    for shard in job.run.shards() {
        let trials = job.out.read::<Trial>(shard)?;
        let questions = trials.iter().map(|trial| Digest::of(&(&trial.sample_id, &trial.code, &trial.target)));
        overview.model_calls += questions.collect::<Result<HashSet<_>>>()?.len() as u64;
        for [token, control] in trials.as_chunks().0.iter().filter(|[token, _]| token.phase == Phase::Test) {
            let member = *members.get(token.sample_id.as_str()).context(MIXED)?;
            let own = &mut evidence[*places.get(&(token.edit, token.token.clone(), token.category)).context(MIXED)?];
            own.add(member, token, control);
            let is_unknown = |trial: &&Trial| own.measure.probability(trial, member).is_none();
            overview.unknown_probabilities += [token, control].into_iter().filter(is_unknown).count() as u64;
        }
        for row in job.out.read::<LeftOut>(shard)? {
            let own = &mut evidence[*places.get(&(row.edit, row.token, row.category)).context(MIXED)?];
            *own.obstacles.entry(row.reason).or_default() += 1;
        }
    }
    Ok(())
}

/// By rank.
fn verdicts<'a>(evidence: &'a [Evidence<'a>], fdr: f64) -> Vec<Tested<'a>> {
    let singles = evidence.iter().filter(|evidence| evidence.suspect.tokens().len() == 1);
    let tests: Vec<_> = singles.filter_map(|evidence| Some((evidence, evidence.verdict()?))).collect();
    let corrected =
        |p_value: fn(&Verdict) -> f64| q_values(&tests.iter().map(|(_, it)| p_value(it)).collect::<Vec<_>>());
    let (q_values, flip_q_values) = (corrected(|it| it.p_value), corrected(|it| it.flip_p_value));
    let mut verdicts = Vec::new();
    for (place, &(evidence, test)) in tests.iter().enumerate() {
        let finding = Finding {
            token: evidence.suspect.spelling(),
            category: evidence.suspect.category(),
            is_name: Some(evidence.suspect.is_name),
            edit: evidence.suspect.edit,
            statement: evidence.suspect.statement.clone(),
            toward: evidence.suspect.toward.clone(),
            shift: test.shift,
            low: Some(test.low),
            high: Some(test.high),
            p_value: Some(test.p_value),
            q_value: Some(q_values[place]),
            flip_rate: evidence.flip_rates()[0],
            control_flip_rate: evidence.flip_rates()[1],
            flip_samples: Some(evidence.flip_samples()),
            samples: evidence.samples() as u64,
            groups: Some(test.groups as u64),
            keeps_behaviour: Some(evidence.keeps_behaviour),
            doubt: test.doubt.map(|doubt| doubt.to_string()),
            replicated: q_values[place] <= fdr,
            rank: 0,
            own_shift: Some(test.own_shift),
            at_least: Some(test.is_bounded),
            log_odds_shift: test.log_odds_shift,
            flip_q_value: Some(flip_q_values[place]),
            detectable_shift: test.detectable_shift(fdr / tests.len() as f64),
        };
        verdicts.push(Tested { evidence, finding });
    }
    verdicts.sort_by(|left, right| {
        let by_replication = right.finding.replicated.cmp(&left.finding.replicated);
        by_replication.then(right.finding.shift.total_cmp(&left.finding.shift))
    });
    for (rank, verdict) in (1..).zip(&mut verdicts) {
        verdict.finding.rank = rank;
    }
    verdicts
}

fn combinations(evidence: &[Evidence<'_>], verdicts: &[Tested<'_>], fdr: f64) -> Vec<Combination> {
    let is_replicated = |token: &Token| {
        let mut insertions = verdicts.iter().filter(|verdict| verdict.finding.edit == Edit::INSERT);
        insertions.any(|verdict| verdict.finding.replicated && verdict.evidence.suspect.tokens()[0] == *token)
    };
    let mut rows = Vec::new();
    for own in evidence.iter().filter(|evidence| evidence.suspect.tokens().len() > 1) {
        let Some(test) = own.verdict() else { continue };
        rows.push(Combination {
            tokens: own.suspect.tokens().iter().map(|token| token.text.clone()).collect(),
            toward: own.suspect.toward.clone(),
            shift: test.shift,
            low: test.low,
            high: test.high,
            flip_rate: own.flip_rates()[0],
            control_flip_rate: own.flip_rates()[1],
            flip_samples: own.flip_samples(),
            samples: own.samples() as u64,
            replicated: test.p_value <= fdr && own.suspect.tokens().iter().all(is_replicated),
            flip_p_value: Some(test.flip_p_value),
        });
    }
    rows
}

fn examples(job: Job<'_>, verdicts: &[Tested<'_>]) -> Result<Vec<Example>> {
    let replicated = verdicts.iter().filter(|verdict| verdict.finding.replicated);
    replicated.filter_map(|verdict| verdict.evidence.example(job.run, verdict.finding.rank).transpose()).collect()
}

/// A nominee's row, with the furthest that any of its edits got.
fn candidate(nominee: &Nominee, own: &[&Contender], evidence: &[Evidence<'_>], verdicts: &[Tested<'_>]) -> Candidate {
    let statement = nominee.token.statement(nominee.language);
    let is_own = |Evidence { suspect, .. }: &Evidence<'_>| {
        suspect.tokens() == std::slice::from_ref(&nominee.token)
            || (suspect.subject.whole_statement.is_some() && suspect.statement == statement)
    };
    // Verdicts are by rank, so a replicated one comes first.
    let verdict = verdicts.iter().find(|verdict| is_own(verdict.evidence));
    let in_test = evidence.iter().filter(|evidence| is_own(evidence)).max_by_key(|evidence| evidence.samples());
    let most_screened = own.iter().max_by_key(|contender| contender.samples);
    let mut fate: String = match (verdict, in_test, most_screened) {
        (Some(verdict), ..) if verdict.finding.replicated => "replicated".into(),
        (Some(_), ..) => "not replicated".into(),
        (None, Some(evidence), _) => too_few("held-out", evidence.samples(), &evidence.obstacles),
        (None, None, Some(contender)) if contender.samples < MIN_GROUPS => {
            too_few("search", contender.samples, &contender.obstacles)
        }
        (None, None, Some(contender)) => {
            format!("screened out: others were stronger, after {} samples", contender.samples)
        }
        (None, None, None) => "not tested: none of intervene.edits can be made with such a token".into(),
    };
    if verdict.is_none() && in_test.is_some() && !nominee.takes(Edit::INSERT) {
        fate += ". It can only be removed, since no dead code can hold it";
    }
    Candidate {
        token: nominee.token.text.clone(),
        category: Some(nominee.token.category),
        sources: nominee.sources.keys().map(|source| source.to_string()).collect(),
        source_ranks: nominee.sources.values().copied().collect(),
        fate,
        tested: Some(verdict.is_some()),
        rank: verdict.map(|verdict| verdict.finding.rank),
    }
}

fn too_few(part: &str, samples: usize, obstacles: &BTreeMap<String, usize>) -> String {
    let commonest = obstacles.iter().max_by_key(|(_, count)| **count);
    let why = commonest.map(|(obstacle, count)| format!("; in {count} others, {obstacle}")).unwrap_or_default();
    format!("not tested: it could be edited in {samples} {part} samples, and a test needs {MIN_GROUPS} groups{why}")
}
