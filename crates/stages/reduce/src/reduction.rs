//! One sample's reduction, which stops whenever it needs the model.

use std::num::NonZeroU64;

use distract_core::{Answer, Gate, Query, UnitIndex};
use distract_ddmin::Reducer;
use distract_stage::{Admitted, Case, Input, without};
use distract_store::{Outcome, Status, Step};
use distract_syntax::{Gatekeeper, Passed};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::sets::TriedSets;
use crate::{Algorithm, Settings};

pub(crate) struct Reduction {
    case: Case,
    label: String,
    reducer: Box<dyn Reducer>,
    gate: Gate,
    /// `None` when the original fails the gate.
    gatekeeper: Option<Gatekeeper>,
    occludes: bool,
    max_tests: u64,
    max_model_calls: u64,

    /// The sets tried so far. One that comes again was refused, since later sets are smaller than an accepted one.
    tested: TriedSets,
    /// For each input that the model has seen, its score if it kept the label.
    answers: FxHashMap<u128, Option<f64>>,
    /// The same, from the orders before this one.
    earlier: FxHashMap<u128, Option<f64>>,
    unreadable: FxHashSet<u128>,
    flips: Vec<UnitIndex>,
    /// The last candidate that was accepted. Under occlusion, the original.
    current: Candidate,
    steps: Vec<Step>,
    state: State,
}

/// A set of units that has passed the gate.
#[derive(Default)]
struct Candidate {
    /// Ascending.
    kept: Vec<UnitIndex>,
    passed: Passed,
}

enum State {
    Searching,
    Asking { candidate: Candidate, input: Input },
    Minimal,
    OutOfBudget(&'static str),
}

impl Reduction {
    /// `label` and `score` are the model's answer about the original, which counts as test 1 and as one call.
    pub(crate) fn new(case: Case, label: String, score: f64, settings: &Settings) -> Self {
        let original = case.original();
        let gate = case.gate(settings.gate);
        let budget = |limit: Option<NonZeroU64>| limit.map_or(u64::MAX, NonZeroU64::get);
        let mut reduction = Self {
            label,
            tested: TriedSets::new(original.len()),
            reducer: settings.algorithm.start(original, &case.program),
            gate,
            gatekeeper: case.gatekeeper(gate),
            occludes: settings.algorithm == Algorithm::Occlusion,
            max_tests: budget(settings.max_tests),
            max_model_calls: budget(settings.max_model_calls),
            answers: FxHashMap::default(),
            earlier: FxHashMap::default(),
            unreadable: FxHashSet::default(),
            flips: Vec::new(),
            steps: vec![Step { sample_id: case.id.clone(), step: 0, test: 1, score, removed: Vec::new() }],
            state: State::Searching,
            current: Candidate::default(),
            case,
        };
        reduction.start_from_original();
        reduction
    }

    /// Starts again from the original, with the units in another order, and remembers the model's answers.
    pub(crate) fn restart(&mut self, settings: &Settings, order: Vec<UnitIndex>) {
        self.earlier.extend(self.answers.drain());
        self.reducer = settings.algorithm.start(order, &self.case.program);
        self.state = State::Searching;
        self.steps.truncate(1);
        self.start_from_original();
    }

    fn start_from_original(&mut self) {
        // The gatekeeper is only ever asked through `admit_near`, so its last text is still the original.
        let passed = self.gatekeeper.as_ref().map(Gatekeeper::last_passed).unwrap_or_default();
        self.current = Candidate { kept: self.case.original(), passed };
        self.tested.restart(&self.current.kept);
        if let Some(input) = self.case.input(&self.current.kept) {
            self.answers.insert(input.key, Some(self.steps[0].score));
        }
    }

    pub(crate) fn case(&self) -> &Case {
        &self.case
    }

    /// The inputs that no earlier order asked about.
    pub(crate) fn new_calls(&self) -> u64 {
        self.answers.keys().filter(|input| !self.earlier.contains_key(input)).count() as u64
    }

    /// Tries candidates until one needs the model or the search is over.
    pub(crate) fn advance(&mut self) {
        while matches!(self.state, State::Searching) {
            self.state = match self.reducer.candidate() {
                Some(kept) => self.test(kept),
                None => State::Minimal,
            };
        }
    }

    fn test(&mut self, mut kept: Vec<UnitIndex>) -> State {
        let set = self.tested.key(&kept);
        if self.tested.contains(set) {
            return self.refuse();
        }
        if self.tested.count() >= self.max_tests {
            return State::OutOfBudget("reduce.max_tests");
        }
        // This sort merges the two runs of a rotated order, where the unstable one would start afresh.
        kept.sort();
        let admitted = self.case.admit_near(self.gatekeeper.as_ref(), &kept, &self.current.passed);
        let is_new = admitted.as_ref().is_some_and(|admitted| !self.answers.contains_key(&admitted.input.key));
        if is_new && self.answers.len() as u64 >= self.max_model_calls {
            return State::OutOfBudget("reduce.max_model_calls");
        }
        self.tested.insert(set);
        let Some(Admitted { input, passed }) = admitted else { return self.refuse() };
        let candidate = Candidate { kept, passed };
        match self.answers.get(&input.key).or(self.earlier.get(&input.key)) {
            Some(&score) => self.learn(candidate, input.key, score),
            None => State::Asking { candidate, input },
        }
    }

    /// `score` is `None` for a candidate that lost the label.
    fn learn(&mut self, candidate: Candidate, input: u128, score: Option<f64>) -> State {
        self.answers.insert(input, score);
        if self.occludes && score.is_none() && !self.unreadable.contains(&input) {
            self.flips.extend(without(&self.current.kept, &candidate.kept));
        }
        match score {
            Some(score) => self.accept(candidate, score),
            None => self.refuse(),
        }
    }

    fn refuse(&mut self) -> State {
        self.reducer.verdict(false);
        State::Searching
    }

    fn accept(&mut self, candidate: Candidate, score: f64) -> State {
        self.reducer.verdict(true);
        let removed = without(&self.current.kept, &candidate.kept);
        let step = self.steps.len() as u32;
        self.steps.push(Step { sample_id: self.case.id.clone(), step, test: self.tested.count(), score, removed });
        if !self.occludes {
            self.current = candidate;
        }
        State::Searching
    }

    pub(crate) fn question(&self) -> Option<Query<'_>> {
        let State::Asking { candidate, input } = &self.state else { return None };
        Some(self.case.query(&candidate.kept, &input.code, Some(&self.label)))
    }

    pub(crate) fn answer(&mut self, answer: Answer) {
        let State::Asking { candidate, input: Input { key: input, .. } } =
            std::mem::replace(&mut self.state, State::Searching)
        else {
            unreachable!("an answer follows a question");
        };
        let score = match answer {
            Answer::Prediction(prediction) => (prediction.label == self.label).then_some(prediction.score),
            Answer::Invalid { .. } => {
                self.unreadable.insert(input);
                None
            }
        };
        self.state = self.learn(candidate, input, score);
    }

    pub(crate) fn is_finished(&self) -> bool {
        matches!(self.state, State::Minimal | State::OutOfBudget(_))
    }

    /// Step 0 first.
    pub(crate) fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub(crate) fn outcome(&self) -> Outcome {
        let ungated = self.gatekeeper.is_none();
        let (status, reason) = match self.state {
            State::OutOfBudget(setting) => (Status::Budget, format!("{setting} was reached")),
            _ if self.occludes => (Status::Complete, "each unit was left out in turn".into()),
            _ => (Status::Minimal, "no single unit can be removed".into()),
        };
        let note = if ungated {
            format!("; reduced without the gate, because the original fails \"{}\"", self.gate)
        } else {
            String::new()
        };
        Outcome {
            status,
            reason: Some(reason + &note),
            tests: self.tested.count(),
            model_calls: self.answers.len() as u64,
            unreadable: self.unreadable.len() as u64,
            gate: Some(if ungated { Gate::None } else { self.gate }),
            ungated,
            clipped: self.case.is_clipped(),
            minimal: (!self.occludes).then(|| self.case.render(&self.current.kept)),
            occluded: self.occludes,
            flips: self.flips.clone(),
            sample_id: self.case.id.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use distract_core::{Prediction, Sample, Scheme};
    use distract_store::Tokenized;
    use distract_syntax::{Language, Program};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const CODE: &str = "int f(int a) { int b = a + 1; if (b > 2) { g(b, b); } return a * b; }";

    fn case(code: &str, pinned: Vec<UnitIndex>) -> Case {
        let (source, units) =
            Program::split(Language::named("java").unwrap(), Scheme::Token, code).unwrap().into_parts();
        let tokenized = Tokenized {
            sample_id: String::new(),
            language: "java".into(),
            scheme: Scheme::Token,
            source,
            units,
            name: None,
            variables: Vec::new(),
            reason: None,
        };
        Case::new(Sample { pinned, ..Sample::default() }, tokenized).unwrap()
    }

    struct Transcript {
        outcome: Outcome,
        steps: Vec<Step>,
        /// Every text that the model was asked about.
        asked: Vec<String>,
    }

    fn reduce(case: &Case, settings: &Settings, keeps_label: impl Fn(&str) -> bool) -> Transcript {
        let mut reduction = Reduction::new(case.clone(), "true".into(), 1.0, settings);
        let mut asked = Vec::new();
        reduction.advance();
        while let Some(code) = reduction.question().map(|query| query.code.to_owned()) {
            reduction.answer(Answer::Prediction(Prediction {
                label: keeps_label(&code).to_string(),
                score: 0.5,
                target_score: None,
            }));
            asked.push(code);
            reduction.advance();
        }
        Transcript { outcome: reduction.outcome(), steps: reduction.steps().to_vec(), asked }
    }

    fn gated(gate: Gate) -> Settings {
        Settings { gate: Some(gate), ..Settings::default() }
    }

    #[test]
    fn sets_are_counted_once_and_texts_are_asked_once() {
        // Of the sets {0,1} {2,3} {0} {1} {2} {3} and four of three units, only three texts are new.
        let Transcript { outcome, steps, asked } = reduce(&case("a a a a", Vec::new()), &gated(Gate::None), |_| false);
        assert_eq!(asked, ["a a", "a", "a a a"]);
        assert_eq!((outcome.tests, outcome.model_calls, steps.len()), (11, 4, 1));
    }

    #[test]
    fn a_budget_ends_a_sample_with_its_best_result_so_far() {
        let settings = Settings { max_model_calls: NonZeroU64::new(3), ..gated(Gate::None) };
        let Transcript { outcome, steps, .. } = reduce(&case(CODE, Vec::new()), &settings, |_| true);
        assert_eq!((outcome.status, outcome.model_calls, steps.len()), (Status::Budget, 3, 3));
        let settings = Settings { max_tests: NonZeroU64::new(5), ..gated(Gate::Parses) };
        let Transcript { outcome, .. } = reduce(&case(CODE, Vec::new()), &settings, |_| true);
        assert_eq!((outcome.status, outcome.tests), (Status::Budget, 5));
    }

    #[test]
    fn an_original_that_fails_the_gate_is_reduced_without_it_and_marked() {
        let Transcript { outcome, .. } =
            reduce(&case("int f( { x", Vec::new()), &gated(Gate::Parses), |code| code.contains('x'));
        assert_eq!((outcome.ungated, outcome.gate, outcome.minimal.as_deref()), (true, Some(Gate::None), Some("x")));
    }

    #[test]
    fn the_gate_sees_a_frozen_tail_and_the_model_does_not() {
        let mut case = case(CODE, Vec::new());
        case.clip(14);
        let Transcript { outcome, steps, asked } = reduce(&case, &gated(Gate::Function), |_| true);
        assert!(outcome.clipped && !outcome.ungated && steps.len() > 1);
        assert!(asked.iter().all(|code| code.contains('{') && !code.contains("if")), "{asked:?}");
    }

    #[test]
    fn occlusion_removes_each_unit_from_the_original_and_lists_flips() {
        let settings = Settings { algorithm: Algorithm::Occlusion, ..gated(Gate::None) };
        let Transcript { outcome, steps, asked } =
            reduce(&case("a b c", Vec::new()), &settings, |code| code.contains('b'));
        assert_eq!(asked, ["b c", "a c", "a b"]);
        assert_eq!(steps.iter().map(|step| &step.removed[..]).collect::<Vec<_>>(), [&[][..], &[0], &[2]]);
        assert_eq!((outcome.status, outcome.flips, outcome.minimal), (Status::Complete, vec![1], None));
    }

    #[test]
    fn the_tree_reducer_starts_with_the_largest_node_that_can_go() {
        let case = case(CODE, Vec::new());
        let settings = Settings { algorithm: Algorithm::Tree, ..gated(Gate::Parses) };
        let Transcript { steps, .. } = reduce(&case, &settings, |code| code.contains("return"));
        assert_eq!(case.program.texts(&steps[1].removed).concat(), "if(b>2){g(b,b);}");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            cases: 192,
            ..Default::default()
        })]

        #[test]
        fn the_result_keeps_label_pins_and_gate_and_is_one_minimal(
            gate in prop::sample::select(Gate::ALL),
            algorithm in prop::sample::select(&[Algorithm::Ddmin, Algorithm::Cdd, Algorithm::Tree]),
            pinned in prop::collection::vec(0u32..35, 0..3),
            salt: u64,
            percent in 0u64..=100,
        ) {
            let case = case(CODE, pinned.clone());
            let keeps_label = |code: &str| code == CODE || distract_core::seeded_rank(salt, code) % 100 < percent;
            let gatekeeper = Gatekeeper::new(case.program.language(), gate, CODE).unwrap();
            let accepts = |kept: &[UnitIndex]| {
                let code = case.program.render(kept);
                pinned.iter().all(|pin| kept.contains(pin)) && gatekeeper.passes(&code) && keeps_label(&code)
            };
            let settings = Settings { algorithm, ..gated(gate) };
            let Transcript { outcome, steps, asked } = reduce(&case, &settings, keeps_label);
            let mut kept = case.original();
            for step in &steps {
                kept.retain(|index| !step.removed.contains(index));
                prop_assert!(accepts(&kept));
            }
            for position in (0..kept.len()).filter(|_| kept.len() > 1) {
                prop_assert!(!accepts(&[&kept[..position], &kept[position + 1..]].concat()));
            }
            prop_assert_eq!(outcome.model_calls as usize, asked.len() + 1);
            prop_assert!(!pinned.is_empty() || asked.iter().collect::<HashSet<_>>().len() == asked.len());
        }
    }
}
