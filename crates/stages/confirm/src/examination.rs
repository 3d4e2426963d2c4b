//! One step's examination, which stops whenever it needs the model.

use distract_core::{Answer, Gate, Prediction, Query, UnitIndex, reaches};
use distract_ddmin::Reducer;
use distract_stage::{Admitted, Reduced, without};
use distract_store::{Cause, Effect, OnOriginal, Probe};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Settings;
use crate::recorded::Recorded;
use crate::search::Search;

/// The share of a step's change that a removal must make to count as its cause. Above a half, so that of two equal
/// causes neither passes alone.
const ENOUGH: f64 = 0.8;

/// One shard of the stage's two tables.
#[derive(Default)]
pub(crate) struct ShardRows {
    pub(crate) effects: Vec<Effect>,
    pub(crate) probes: Vec<Probe>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Searching,
    OnOriginal,
    Done,
}

struct Question {
    removed: Vec<UnitIndex>,
    kept: Vec<UnitIndex>,
    code: String,
    key: u128,
}

pub(crate) struct Examination<'a> {
    sample: &'a Reduced,
    recorded: &'a Recorded,
    settings: &'a Settings,
    effect: Effect,
    /// The step from whose program this one removed its chunk.
    before: usize,
    search: Search,
    phase: Phase,
    question: Option<Question>,
    /// `None` for an input that the model cannot read.
    answers: FxHashMap<u128, Option<Prediction>>,
    tried: FxHashSet<Vec<UnitIndex>>,
    probes: Vec<Probe>,
}

impl<'a> Examination<'a> {
    pub(crate) fn new(sample: &'a Reduced, recorded: &'a Recorded, mut effect: Effect, settings: &'a Settings) -> Self {
        effect.causes.sort_unstable();
        effect.cause = if effect.causes.len() == 1 { Cause::Single } else { Cause::Whole };
        effect.cause_change = Some(effect.change);
        let is_gated = sample.gatekeeper.as_ref().is_some_and(|gatekeeper| gatekeeper.gate() != Gate::None);
        Self {
            sample,
            recorded,
            settings,
            before: sample.outcome.step_before(effect.step as usize),
            search: Search::new(effect.causes.clone(), is_gated),
            effect,
            phase: Phase::Searching,
            question: None,
            answers: FxHashMap::default(),
            tried: FxHashSet::default(),
            probes: Vec::new(),
        }
    }

    pub(crate) fn advance(&mut self) {
        while self.question.is_none() {
            match self.phase {
                Phase::Done => return,
                Phase::OnOriginal => self.measure(self.effect.causes.clone()),
                Phase::Searching => match self.search.candidate() {
                    // One that comes again was refused, since later ones are smaller than an accepted one.
                    Some(removed) if !self.tried.insert(removed.clone()) => self.search.verdict(false),
                    Some(removed) => self.measure(removed),
                    None => self.phase = Phase::OnOriginal,
                },
            }
        }
    }

    /// The step from whose program units are removed in this phase.
    fn base(&self) -> usize {
        if self.phase == Phase::Searching { self.before } else { 0 }
    }

    fn measure(&mut self, removed: Vec<UnitIndex>) {
        let Reduced { case, gatekeeper, label, .. } = self.sample;
        let kept = without(&self.sample.kept[self.base()], &removed);
        let Some(Admitted { input, .. }) =
            case.admit_near(gatekeeper.as_ref(), &kept, self.recorded.passed(self.base()))
        else {
            return self.judge(removed, None);
        };
        if let Some(score) = self.recorded.score(input.key) {
            let prediction = Prediction { label: label.clone(), score, target_score: None };
            return self.judge(removed, Some(prediction));
        }
        if let Some(prediction) = self.answers.get(&input.key).cloned() {
            return self.judge(removed, prediction);
        }
        // The last call is kept for the original, unless that is the very program that is being searched.
        let reserved = u64::from(self.base() != 0);
        if self.effect.model_calls + reserved < self.settings.budget {
            self.question = Some(Question { removed, kept, code: input.code, key: input.key });
        } else {
            self.effect.out_of_budget = true;
            self.phase = if self.phase == Phase::Searching { Phase::OnOriginal } else { Phase::Done };
        }
    }

    /// `prediction` is `None` for a program that the gate or the model refuses.
    fn judge(&mut self, removed: Vec<UnitIndex>, prediction: Option<Prediction>) {
        let probe = prediction.map(|Prediction { label, score, target_score }| {
            let flip = label != self.sample.label;
            let score = if flip { target_score } else { Some(score) };
            Probe {
                sample_id: self.effect.sample_id.clone(),
                step: self.effect.step,
                from_original: self.phase == Phase::OnOriginal,
                change: score.map(|score| score - self.sample.steps[self.base()].score),
                removed,
                label,
                flip,
            }
        });
        match self.phase {
            Phase::Searching => self.judge_cause(probe.as_ref()),
            _ => self.judge_original(probe.as_ref()),
        }
        self.probes.extend(probe);
    }

    fn judge_cause(&mut self, probe: Option<&Probe>) {
        let effect = &mut self.effect;
        let cause = probe.filter(|probe| match probe.change {
            Some(change) => change / effect.change >= ENOUGH,
            // A label that is lost, by an unknown margin, has gone further than any decrease that kept it.
            None => effect.change < 0.0,
        });
        self.search.verdict(cause.is_some());
        if let Some(probe) = cause {
            effect.cause = Cause::Isolated;
            effect.cause_change = probe.change;
            effect.cause_flips = probe.flip;
            effect.causes.clone_from(&probe.removed);
        } else if probe.is_some() && effect.cause == Cause::Whole {
            effect.cause = Cause::Joint;
        }
    }

    fn judge_original(&mut self, probe: Option<&Probe>) {
        let change = probe.and_then(|probe| probe.change);
        self.effect.original_change = change;
        let clear_change = change.filter(|&change| reaches(change, self.settings.floor / 2.0));
        self.effect.on_original = Some(match probe {
            None => OnOriginal::Refused,
            Some(probe) if probe.flip => OnOriginal::Flip,
            Some(_) => match clear_change {
                None => OnOriginal::Unmoved,
                Some(change) if change * self.effect.change > 0.0 => OnOriginal::Same,
                Some(_) => OnOriginal::Opposite,
            },
        });
        self.phase = Phase::Done;
    }

    pub(crate) fn is_asking(&self) -> bool {
        self.question.is_some()
    }

    pub(crate) fn question(&self) -> Option<Query<'_>> {
        let Question { kept, code, .. } = self.question.as_ref()?;
        Some(self.sample.case.query(kept, code, Some(&self.sample.label)))
    }

    pub(crate) fn answer(&mut self, answer: Answer) {
        let Question { removed, key, .. } = self.question.take().expect("an answer follows a question");
        let prediction = match answer {
            Answer::Prediction(prediction) => Some(prediction),
            Answer::Invalid { .. } => None,
        };
        self.effect.model_calls += 1;
        self.answers.insert(key, prediction.clone());
        self.judge(removed, prediction);
    }

    /// Adds what was found to `rows`.
    pub(crate) fn finish(mut self, rows: &mut ShardRows) {
        if self.effect.out_of_budget && matches!(self.effect.cause, Cause::Joint | Cause::Whole) {
            self.effect.cause = Cause::Budget;
        }
        rows.effects.push(self.effect);
        rows.probes.extend(self.probes);
    }
}
