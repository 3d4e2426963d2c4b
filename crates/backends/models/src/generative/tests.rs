use std::fs;
use std::sync::{Arc, Mutex};

use distract_core::{Dtype, ModelDescription, ModelSettings, Prediction, ask};
use serde_json::{Value, json};

use super::*;
use crate::architectures::{Output, PastKeyValues};
use crate::checkpoint::Parts;
use crate::config::read_json;
use crate::engine::Engine;
use crate::ops::Softmax;
use crate::parity::{Expected, Input, cases, checkpoint, fixtures, plain_engine};
use crate::{Alternatives, Checkpoint};

fn generative() -> impl Iterator<Item = Expected> {
    let is_generative = |checkpoint: &Checkpoint| {
        matches!(checkpoint.load_parts(Engine::default(), &|_| {}), Ok(Parts::Generative { .. }))
    };
    let cases: Vec<Expected> =
        cases().filter(|(_, checkpoint)| is_generative(checkpoint)).map(|(case, _)| case).collect();
    assert!(!cases.is_empty());
    cases.into_iter()
}

fn load(settings: &ModelSettings, engine: Engine) -> Result<Box<dyn Model>> {
    checkpoint(settings, true)?.load_on(engine, Alternatives::default(), &|_| {})
}

fn predict(model: &mut dyn Model, queries: &[Query<'_>]) -> Vec<Prediction> {
    let prediction = |answer| match answer {
        Answer::Prediction(prediction) => prediction,
        refusal => panic!("{refusal:?}"),
    };
    ask(model, queries).unwrap().into_iter().map(prediction).collect()
}

/// The code, and the same without each sixth of it.
fn candidates(input: &Input) -> Vec<String> {
    let letters: Vec<char> = input.code.chars().collect();
    let without = |part: usize| {
        letters[..part * letters.len() / 6].iter().chain(&letters[(part + 1) * letters.len() / 6..]).collect()
    };
    [input.code.clone()].into_iter().chain((0..6).map(without)).collect()
}

#[test]
fn reuse_changes_no_bit_and_a_target_gives_the_verdict_of_free_generation() {
    let mut kept = 0;
    let mut flipped = 0;
    for Expected { name, settings, inputs } in generative() {
        let codes: Vec<Vec<String>> = inputs.iter().take(3).map(candidates).collect();
        let each = inputs.iter().zip(&codes).flat_map(|(input, codes)| codes.iter().map(move |code| (input, code)));
        let (free, targeted): (Vec<_>, Vec<_>) = each
            .map(|(input, code)| {
                (Query { code, ..input.query() }, Query { code, target: Some(&input.label), ..input.query() })
            })
            .unzip();
        let with = |megabytes| ModelSettings { reuse_megabytes: Some(megabytes), ..settings.clone() };
        let mut forgetful = load(&with(0), Engine::default()).unwrap();
        let free = predict(&mut *forgetful, &free);
        let expected = predict(&mut *forgetful, &targeted);
        for ((free, expected), query) in free.iter().zip(&expected).zip(&targeted) {
            if Some(&*free.label) == query.target {
                assert_eq!(*expected, Prediction { target_score: Some(free.score), ..free.clone() }, "{name}");
                kept += 1;
            } else {
                assert_ne!(Some(&*expected.label), query.target, "{name}");
                let start = expected.label.split(completion::BROKEN).next().unwrap();
                assert!(
                    free.label.starts_with(start) || free.label.contains(completion::BROKEN),
                    "{name}: {free:?} {expected:?}"
                );
                flipped += 1;
            }
        }
        let in_turn = |engine| {
            let mut model = load(&with(500), engine).unwrap();
            targeted.chunks(2).flat_map(|queries| predict(&mut *model, queries)).collect::<Vec<_>>()
        };
        assert_eq!(in_turn(Engine::default()), expected, "{name}");
        for (plain, expected) in in_turn(plain_engine(Dtype::F32)).iter().zip(&expected) {
            assert!(plain.label == expected.label && (plain.score - expected.score).abs() < 1e-4, "{name}, plain");
        }
    }
    assert!(kept > 10 && flipped > 5, "{kept} kept, {flipped} flipped");
}

fn tiny(name: &str, keys: Value) -> ModelSettings {
    let source = Some(fixtures().join(name).display().to_string());
    ModelSettings { source, ..serde_json::from_value(keys).unwrap() }
}

fn refusal(settings: &ModelSettings) -> String {
    format!("{:#}", load(settings, Engine::default()).err().expect("it is refused"))
}

#[test]
fn a_variant_that_we_would_compute_wrongly_is_refused_by_name() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (key, value, named) in [
        ("rope_parameters", json!({ "rope_type": "yarn", "factor": 4.0 }), "\"yarn\""),
        ("rope_scaling", json!({ "type": "dynamic", "factor": 2.0 }), "\"dynamic\""),
        ("rope_scaling", json!({ "type": "linear" }), "factor"),
        ("rope_parameters", json!({ "full_attention": { "rope_type": "default" } }), "each kind of layer"),
        ("partial_rotary_factor", json!(0.5), "partial_rotary_factor"),
        ("layer_types", json!(["full_attention", "linear_attention"]), "\"linear_attention\""),
        ("layer_types", json!(["full_attention"]), "fewer layer_types"),
        ("layer_types", json!(["full_attention", "sliding_attention"]), "layer_types"),
        ("model_type", json!("llama"), "no place for"),
    ] {
        let mut config: Value = read_json(&fixtures().join("qwen2/config.json")).unwrap();
        config[key] = value;
        fs::write(&file, config.to_string()).unwrap();
        let message = refusal(&tiny("qwen2", json!({ "task": "completion", "config": file.path() })));
        assert!(message.contains(named), "{message}");
    }
}

#[test]
fn settings_that_cannot_work_are_refused_with_the_key_to_change() {
    for (name, keys, named) in [
        ("qwen2", json!({}), "set model.task"),
        ("qwen2", json!({ "task": "search" }), "for an encoder"),
        ("bert", json!({ "task": "completion" }), "for a generative model"),
        ("t5", json!({}), "set model.task = \"completion\""),
        ("t5", json!({ "chat": true }), "model.chat does not go with"),
        ("t5", json!({ "template": "{code}", "labels": ["a", "字"] }), "cannot spell"),
        ("qwen2", json!({ "max_new_tokens": 100_000 }), "no room"),
        ("qwen2", json!({ "task": "completion", "template": "code" }), "{code} once"),
        ("qwen2", json!({ "template": "{code}", "labels": ["a", " a"] }), "distinct"),
        ("qwen2", json!({ "template": "{code}", "labels": ["~", "~~"] }), "could never win"),
    ] {
        let message = refusal(&tiny(name, keys));
        assert!(message.contains(named), "{message}");
    }
}

#[test]
fn a_prompt_leaves_room_for_its_completion() {
    let mut model = load(&tiny("qwen2", json!({ "max_new_tokens": 590 })), Engine::default()).unwrap();
    let query = Query { code: &"~".repeat(11), units: vec!["~"; 11], ..Query::default() };
    assert!(matches!(model.answer(&[query]).unwrap()[0], Answer::Invalid { fits: Some(10), .. }));
}

/// Counts the prompts that an encoder-decoder has to encode, and the passes that it makes.
struct CountingDecoder {
    inner: Box<dyn Decoder>,
    counts: Arc<Mutex<Counts>>,
}

#[derive(Debug, Default, PartialEq)]
struct Counts {
    encoded: usize,
    passes: usize,
}

impl Decoder for CountingDecoder {
    fn window(&self) -> usize {
        self.inner.window()
    }

    fn subword_bytes(&self) -> usize {
        self.inner.subword_bytes()
    }

    fn forward(&self, passes: &[Pass]) -> Result<Vec<Output>> {
        let mut counts = self.counts.lock().unwrap();
        counts.encoded += passes.iter().filter(|pass| pass.past.len() == 0).count();
        counts.passes += passes.len();
        self.inner.forward(passes)
    }
}

#[test]
fn an_encoder_decoder_encodes_a_prompt_once_and_checks_a_target_in_one_pass() {
    let (case, checkpoint) = cases().find(|(case, _)| case.name == "codet5").unwrap();
    let Ok(Parts::Generative { subwords, decoder, task }) = checkpoint.load_parts(Engine::default(), &|_| {}) else {
        panic!("it writes")
    };
    let ModelDescription::Checkpoint(description) = case.settings.describe().unwrap() else { panic!("it is one") };
    let counts = Arc::new(Mutex::new(Counts::default()));
    let decoder = Box::new(CountingDecoder { inner: decoder, counts: counts.clone() });
    let mut model = Generative::new(subwords, decoder, task, &description).unwrap();

    let original = predict(&mut model, &[case.inputs[0].query()]).remove(0);
    let Counts { encoded, passes } = std::mem::take(&mut *counts.lock().unwrap());
    assert!(encoded == 1 && passes > 2, "{encoded} encoded, {passes} passes");
    let again = predict(&mut model, &[Query { target: Some(&original.label), ..case.inputs[0].query() }]).remove(0);
    assert_eq!(again, Prediction { target_score: Some(original.score), ..original });
    assert_eq!(*counts.lock().unwrap(), Counts { encoded: 1, passes: 1 });
}

#[test]
fn an_encoder_decoder_scores_a_short_target_with_its_end() {
    let (case, checkpoint) = cases().find(|(case, _)| case.name == "codet5").unwrap();
    let [first, second] = [&case.inputs[0], &case.inputs[1]];
    assert_ne!(first.label, second.label);
    let mut model = load(&case.settings, Engine::default()).unwrap();
    let changed = predict(&mut *model, &[Query { target: Some(&first.label), ..second.query() }]).remove(0);

    let Ok(Parts::Generative { subwords, decoder, .. }) = checkpoint.load_parts(Engine::default(), &|_| {}) else {
        panic!("it writes")
    };
    let prompt = subwords.encode(None, &second.code).unwrap().ids;
    let mut text = subwords.continuation_ids(&first.label).unwrap().unwrap();
    let pass = Pass::new(&prompt, &text, PastKeyValues::default(), text.len() + 1);
    let logits = decoder.forward(&[pass]).unwrap().remove(0).logits;
    // The prompt is closed by the same subword.
    text.extend(prompt.last());
    assert!(text.len() < case.settings.max_new_tokens.unwrap().get());
    let total: f64 = logits.iter().zip(&text).map(|(row, &id)| Softmax::new(row, None).log_share(id as usize)).sum();
    assert_eq!(changed.target_score, Some((total / text.len() as f64).exp()));
}
