//! Seeded Java methods with loops, and a way to audit a function on them.

use distract_core::{Labels, Query};
use distract_findings::audit::{Audit, STAGE};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::intervening::{Probabilities, classes, noise, run_function, two_classes};
use crate::support::Project;

const NAMES: &str = "amount buffer cursor depth entry first group height index jump kernel length margin node offset \
    parent queue radius source total upper value width axis year zone";
const WORDS: &str = "update every later again needed because before legacy simple quick avoid keep order";

/// Records with an `id`, `code` and a random `label`. A quarter have a local called `zebra`.
pub(super) fn records(seed: u64, count: usize) -> Vec<Value> {
    let mut random = Rng::with_seed(seed);
    (0..count)
        .map(|id| json!({ "id": format!("m{id}"), "code": method(&mut random), "label": random.u8(..2) }))
        .collect()
}

fn method(random: &mut Rng) -> String {
    let [mut names, mut words] = [NAMES, WORDS].map(|all| all.split(' ').collect::<Vec<_>>());
    random.shuffle(&mut names);
    random.shuffle(&mut words);
    let (name, limit, step) = (names[0], names[1], names[2]);
    let sum = if random.u8(..4) == 0 { "zebra" } else { names[3] };
    let mut lines = vec![format!("int {sum} = {};", random.u8(..50)), format!("// {}", words[..3].join(" "))];
    lines.extend(
        names[4..4 + random.usize(..3)].iter().map(|other| format!("int {other} = {sum} * {};", random.u8(..20))),
    );
    lines.push(format!("for (int {step} = 0; {step} < {limit}; {step}++) {{\n        {sum} += {step};\n    }}"));
    if random.bool() {
        lines.push(format!("if ({sum} > {limit}) {{\n        {sum} = 0;\n    }} else {{\n        {sum}--;\n    }}"));
    }
    format!("static int {name}Of(int {limit}) {{\n    {}\n    return {sum};\n}}", lines.join("\n    "))
}

/// Noise that no edit changes. It must not be that of the id alone, by which the samples are ordered.
pub(super) fn of_sample(seed: u64, query: &Query<'_>) -> f64 {
    noise(seed, &format!("what is in {}", query.sample))
}

pub(super) fn logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

pub(super) struct Audited {
    pub(super) project: Project,
    pub(super) audit: Audit,
}

impl Audited {
    /// `rest` is the inside of `[audit]`, and any sections after it.
    pub(super) fn of(
        seed: u64,
        records: &[Value],
        rest: &str,
        labels: Labels,
        probabilities: Probabilities<'_>,
    ) -> Self {
        let manifest = "skip = ['reduce']\n[ingest]\npath = 'data.jsonl'\n[tokenize]\nlanguage = 'java'\n\
            [model]\nsource = 'a function'\n[audit]\n";
        let project = Project::with_records(records, "");
        project.write("study.toml", format!("{manifest}{rest}"));
        let run = run_function(&project, seed, STAGE, labels, probabilities);
        Self { audit: Audit::of(&run).unwrap().unwrap(), project }
    }

    /// Of a model with two classes, on so many methods.
    pub(super) fn two(seed: u64, samples: usize, rest: &str, of_class_1: impl Fn(&Query<'_>) -> f64) -> Self {
        Self::of(seed, &records(seed, samples), rest, classes(2), &|query| two_classes(of_class_1(query)))
    }

    /// The probes that held, as `family/name` or `family/name/place`.
    pub(super) fn held(&self) -> Vec<String> {
        let place = |place: Option<String>| place.map(|place| format!("/{place}")).unwrap_or_default();
        let held = self.audit.replicated();
        held.map(|it| format!("{}/{}{}", it.family, it.probe, place(it.place.map(|it| it.to_string())))).collect()
    }
}
