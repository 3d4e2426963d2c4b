//! Every architecture and layout against PyTorch. `scripts/fixtures/make.py` writes the checkpoints and the
//! expected values; `DISTRACT_FIXTURES` points these tests at the full-size ones that it can also write.

use std::path::PathBuf;

use distract_core::{Answer, ModelSettings, Query};
use serde::Deserialize;

use crate::config::read_json;
use crate::{Alternatives, Checkpoint};

pub(crate) fn fixtures() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("fixtures")
}

#[derive(Deserialize)]
struct Expected {
    name: String,
    settings: ModelSettings,
    inputs: Vec<Input>,
}

#[derive(Deserialize)]
struct Input {
    query: Option<String>,
    code: String,
    ids: Vec<u32>,
    /// Logits, or a bi-encoder's pooled vector.
    output: Vec<f32>,
    label: String,
    score: f64,
}

fn cases() -> impl Iterator<Item = (Expected, Checkpoint)> {
    let root = std::env::var_os("DISTRACT_FIXTURES").map_or_else(fixtures, PathBuf::from);
    let cases: Vec<Expected> = read_json(&root.join("expected.json")).unwrap();
    assert!(!cases.is_empty());
    cases.into_iter().map(move |mut case| {
        let ModelSettings { source, config, tokenizer, .. } = &mut case.settings;
        for path in [source, config, tokenizer].into_iter().flatten().filter(|path| root.join(path).exists()) {
            *path = root.join(&path).display().to_string();
        }
        let checkpoint =
            Checkpoint::find(&case.settings, true).unwrap_or_else(|error| panic!("{}: {error:#}", case.name));
        (case, checkpoint)
    })
}

#[test]
fn subwords_and_outputs_match_pytorch_whatever_the_batch_and_threads() {
    let pools = [1, 2].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    for (Expected { name, inputs, .. }, checkpoint) in cases() {
        let loaded = checkpoint.load_parts(&|warning| panic!("{name}: {warning}"));
        let (subwords, network, _) = loaded.unwrap_or_else(|error| panic!("{name}: {error:#}"));
        let encoded: Vec<_> =
            inputs.iter().map(|input| subwords.encode(input.query.as_deref(), &input.code).unwrap()).collect();
        for (ours, input) in encoded.iter().zip(&inputs) {
            assert_eq!(ours.ids, input.ids, "{name}: {}", input.code);
        }
        let batch: Vec<_> = encoded.iter().collect();
        let outputs = pools[1].install(|| network.forward(&batch)).unwrap();
        let pairs = outputs.iter().zip(&inputs).flat_map(|(ours, input)| {
            assert_eq!(ours.len(), input.output.len(), "{name}");
            ours.iter().zip(&input.output)
        });
        let differences: Vec<f32> = pairs.map(|(ours, theirs)| (ours - theirs).abs()).collect();
        let (worst, longest) =
            (differences.iter().copied().fold(0.0, f32::max), batch.iter().map(|input| input.ids.len()).max());
        println!("{name}: {} inputs of up to {} subwords, within {worst:.1e}", inputs.len(), longest.unwrap());
        assert!(differences.iter().all(|difference| *difference <= 1e-4), "{name} is off by {worst}");

        assert_eq!(pools[0].install(|| network.forward(&batch)).unwrap(), outputs, "{name} with one thread");
        for (input, output) in batch.iter().zip(&outputs) {
            assert_eq!(&pools[1].install(|| network.forward(&[input])).unwrap()[0], output, "{name} alone");
        }
    }
}

#[test]
fn labels_and_scores_match_pytorch() {
    for (Expected { name, inputs, settings }, checkpoint) in cases() {
        let queries = settings.queries.unwrap_or_default();
        let mut model = checkpoint.load(Alternatives { count: queries.len(), queries }, &|_| {}).unwrap();
        let queries: Vec<Query> = inputs
            .iter()
            .map(|input| Query { code: &input.code, query: input.query.as_deref(), ..Query::default() })
            .collect();
        for (answer, input) in model.answer(&queries).unwrap().into_iter().zip(&inputs) {
            let Answer::Prediction(prediction) = answer else { panic!("{name}: {answer:?}") };
            assert_eq!(prediction.label, input.label, "{name}");
            assert!((prediction.score - input.score).abs() <= 1e-4, "{name}: {} for {}", prediction.score, input.score);
        }
    }
}

#[test]
fn an_overlong_input_is_refused_with_the_most_units_that_fit() {
    let source = Some(fixtures().join("bert").display().to_string());
    let settings = ModelSettings { source, max_length: 12.try_into().ok(), ..ModelSettings::default() };
    let mut model = Checkpoint::find(&settings, false).unwrap().load(Alternatives::default(), &|_| {}).unwrap();
    let mut ask = |count: usize| {
        let code = vec![";"; count].join(" ");
        model.answer(&[Query { code: &code, units: vec![";"; count], ..Query::default() }]).unwrap().remove(0)
    };
    assert!(matches!(ask(10), Answer::Prediction(_)));
    for count in [11, 12, 500] {
        assert!(matches!(ask(count), Answer::Invalid { fits: Some(10), .. }), "{count}");
    }
}
