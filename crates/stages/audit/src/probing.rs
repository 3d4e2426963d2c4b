//! Each probe at each place: its direction on the search part, and its test on the held-out part.

use anyhow::Result;
use distract_core::{Labels, seeded_rank};
use distract_findings::audit::ProbeTrial;
use distract_findings::{Inference, LabelSpace, MIN_GROUPS};
use distract_store::Shard;
use distract_syntax::edits::{Control, Editor, Obstacle};
use distract_syntax::probes::{Context, Family, Position, Probe, Probed, description};
use distract_trials::{
    Answered, Asker, Entry, Evidence, Heard, Member, OFFERS_AT_ONCE, Observation, Offer, OnTrial, Request, observe,
    test_on,
};

/// The programs of the search part in which a probe is tried, for each two classes, unless the audit is a small one.
const SEARCHED: usize = 12;
/// Not every program can take every probe, so each pass offers twice as many as the last to those that have too few.
const PASSES: u32 = 5;
/// The programs of the search part that may lend their descriptions.
const DESCRIBED: usize = 64;
/// A longer window is not filled, since each call would cost too much.
const LONGEST_WINDOW_BYTES: usize = 16_000;

/// A probe at one place.
pub(crate) struct Placed<'p> {
    pub(crate) probe: &'p Probe,
    pub(crate) place: Option<Position>,
    is_own: bool,
    toward: Option<String>,
    /// For each direction: how far it moved the search part's programs that way, on average, from where they were.
    pub(crate) own_shifts: Vec<(Option<String>, f64)>,
}

impl OnTrial for Placed<'_> {
    fn toward(&self) -> Option<&str> {
        self.toward.as_deref()
    }

    fn is_routine(&self) -> bool {
        !self.is_own
    }
}

/// What a probe has gained on the search part, summed for each direction.
#[derive(Clone)]
struct Gains {
    samples: usize,
    over_controls: Vec<f64>,
    over_originals: Vec<f64>,
}

/// Makes the probes in a run's programs.
pub(crate) struct Prober {
    seed: u64,
    /// Each with the id of the program that it describes.
    descriptions: Vec<(String, String)>,
    window_bytes: Option<usize>,
    /// Whether the model's labels may be the names of functions, so that a new name is no harmless edit.
    predicts_names: bool,
}

impl Prober {
    pub(crate) fn new(asker: &mut Asker<'_, '_>, probes: &[&Probe]) -> Result<Self> {
        let survey = asker.survey;
        let first: Vec<&Member> = survey.search.iter().take(DESCRIBED).collect();
        asker.load(first.iter().copied())?;
        let described =
            |member: &&Member| Some((member.id.clone(), description(&asker.editable(member).ok()?.editor)?));
        let mut prober = Self {
            seed: asker.job.seed,
            descriptions: first.iter().filter_map(described).collect(),
            window_bytes: None,
            predicts_names: survey.labels == LabelSpace::Open && Inference::of(asker.job.run)?.labels == Labels::Open,
        };
        if survey.clips {
            prober.window_bytes = window_bytes(asker, probes, &first)?;
        }
        Ok(prober)
    }

    pub(crate) fn make(&self, placed: &Placed<'_>, member: &Member, editor: &Editor) -> Result<Probed, String> {
        if self.predicts_names && placed.probe.renames_function() {
            return Err("the function's name may be what the model predicts".into());
        }
        if member.has_pins && placed.probe.family == Family::Structure {
            return Err("the edit would move its pinned units".into());
        }
        let draw = seeded_rank(self.seed, &format!("probe of {}", member.id));
        let others: Vec<&str> = self.descriptions.iter().filter(|(id, _)| *id != member.id).map(|it| &*it.1).collect();
        let description = draw.checked_rem(others.len() as u64).map(|place| others[place as usize]);
        let context = Context { draw, description, window_bytes: self.window_bytes };
        placed.probe.make(editor, placed.place, &context).map_err(|obstacle| obstacle.to_string())
    }

    /// Each probe at each of its places, with the direction in which it gained most over its controls.
    pub(crate) fn search<'p>(
        &self,
        asker: &mut Asker<'_, '_>,
        probes: &[&'p Probe],
        own_probes: usize,
    ) -> Result<Vec<Placed<'p>>> {
        let survey = asker.survey;
        let mut placed = Vec::new();
        for (number, &probe) in probes.iter().enumerate() {
            let is_own = number + own_probes >= probes.len();
            let places = probe.places.iter().copied().map(Some).chain(probe.places.is_empty().then_some(None));
            placed.extend(places.map(|place| Placed { probe, place, is_own, toward: None, own_shifts: Vec::new() }));
        }
        let directions = survey.labels.directions();
        // Among many classes, the samples take turns to ask about each.
        let wanted = (survey.held_out.len() / 2).clamp(MIN_GROUPS, SEARCHED) * directions.len().div_ceil(2).min(3);
        let mut members = survey.cheapest_first();
        let none = vec![0.0; directions.len()];
        let mut gains = vec![Gains { samples: 0, over_controls: none.clone(), over_originals: none }; placed.len()];
        asker.job.progress.note(&format!("trying {} probes on the search part", placed.len()));
        for pass in 0..PASSES {
            let going: Vec<usize> = (0..placed.len()).filter(|&place| 3 * gains[place].samples < 2 * wanted).collect();
            let offered = members.by_ref().take(wanted << pass.saturating_sub(1));
            let offers: Vec<_> = offered.flat_map(|member| going.iter().map(move |&place| (member, place))).collect();
            for (&(member, place), observation) in offers.iter().zip(self.observe(asker, &placed, &offers)?) {
                let (Ok(observed), gains) = (observation, &mut gains[place]) else { continue };
                gains.samples += 1;
                for (direction, &toward) in directions.iter().enumerate() {
                    let measure = survey.measure_toward(toward, false);
                    let likely = |heard: Heard<'_>| measure.likely_probability(heard, member);
                    let over = |other| measure.gain_between(likely((&observed.edited).into()), likely(other));
                    gains.over_controls[direction] += over((&observed.control).into());
                    gains.over_originals[direction] += over(observed.original(member));
                }
            }
        }
        for (placed, Gains { samples, over_controls, over_originals }) in placed.iter_mut().zip(gains) {
            // Of equals, the first.
            let best = directions.iter().zip(over_controls).rev().max_by(|left, right| left.1.total_cmp(&right.1));
            placed.toward = best.and_then(|(toward, _)| toward.map(String::from));
            let own = |(toward, sum): (&Option<&str>, f64)| (toward.map(String::from), sum / (samples + 1) as f64);
            placed.own_shifts = directions.iter().zip(over_originals).map(own).collect();
        }
        Ok(placed)
    }

    /// `record` is given every trial, with its sample's shard.
    pub(crate) fn test<'a, 's: 'a, 'p>(
        &self,
        asker: &mut Asker<'s, '_>,
        placed: &'a [Placed<'p>],
        fdr: f64,
        mut record: impl FnMut(Shard, ProbeTrial),
    ) -> Result<Vec<Evidence<'a, Placed<'p>>>> {
        let entry = |suspect: &'a Placed<'p>| Entry { suspect, is_asked_for: suspect.is_own, sort: None };
        let entries: Vec<_> = placed.iter().map(entry).collect();
        let members = vec![asker.survey.held_out.iter().collect(); placed.len()];
        test_on(asker, &entries, &members, fdr, |asker, offers| {
            let observations = self.observe(asker, placed, offers)?;
            for (&(member, place), observation) in offers.iter().zip(&observations) {
                let (Ok(observed), placed) = (observation, &placed[place]) else { continue };
                record(member.shard, placed.trial(member, &observed.edited, false));
                if placed.probe.has_control() {
                    record(member.shard, placed.trial(member, &observed.control, true));
                }
            }
            Ok(observations)
        })
    }

    /// Each offer is a sample, and a probe by its place in `placed`. One without a control has the original for it.
    fn observe(
        &self,
        asker: &mut Asker<'_, '_>,
        placed: &[Placed<'_>],
        offers: &[(&Member, usize)],
    ) -> Result<Vec<Observation>> {
        asker.load(offers.iter().map(|&(member, _)| member))?;
        let mut observations = Vec::new();
        for some in offers.chunks(OFFERS_AT_ONCE) {
            let made = asker.with_each(
                some,
                |(member, _)| member,
                |&(member, place), editable| {
                    Ok(self.make(&placed[place], member, &editable.editor).map(|Probed { edited, control }| {
                        let unchanged = || editable.editor.unchanged();
                        (edited, Control { edited: control.unwrap_or_else(unchanged), stand_ins: Vec::new() })
                    }))
                },
            );
            let offers: Vec<Offer<'_>> = (some.iter().zip(made))
                .map(|(&(member, place), made)| Offer {
                    member,
                    toward: placed[place].toward(),
                    made: made.unwrap_or_else(|obstacle: Obstacle| Err(obstacle.to_string())),
                })
                .collect();
            observations.extend(observe(asker, &offers, true)?);
        }
        Ok(observations)
    }
}

impl Placed<'_> {
    fn trial(&self, member: &Member, Answered { reply, target, .. }: &Answered, control: bool) -> ProbeTrial {
        ProbeTrial {
            sample_id: member.id.clone(),
            probe: self.probe.name.to_string(),
            place: self.place,
            control,
            code: reply.code.clone(),
            given: reply.given.clone(),
            label: reply.prediction.label.clone(),
            score: reply.prediction.score,
            target: Some(target.clone()),
            target_score: reply.prediction.target_score,
        }
    }
}

/// How much padding fills the model's window. It is read off where the model clips a great deal of it.
fn window_bytes(asker: &mut Asker<'_, '_>, probes: &[&Probe], members: &[&Member]) -> Result<Option<usize>> {
    let context = Context { window_bytes: Some(LONGEST_WINDOW_BYTES), ..Context::default() };
    let padded = |&member: &&'_ Member| {
        let editor = &asker.editable(member).ok()?.editor;
        let made = probes.iter().filter_map(|probe| probe.make(editor, probe.places.first().copied(), &context).ok());
        made.map(|probed| probed.edited).find(|edited| edited.code.len() >= LONGEST_WINDOW_BYTES)
    };
    let short = members.iter().filter(|member| member.characters < LONGEST_WINDOW_BYTES / 2);
    let Some((member, edited)) = short.filter_map(|member| Some((*member, padded(member)?))).next() else {
        return Ok(None);
    };
    let reply = asker.ask(&[Request { member, edited, target: member.label.clone() }], false)?.remove(0);
    let seen = reply.ok().filter(|reply| reply.is_clipped).map(|reply| reply.code.len());
    Ok(seen.filter(|&seen| seen < LONGEST_WINDOW_BYTES).map(|seen| seen + seen / 4))
}
