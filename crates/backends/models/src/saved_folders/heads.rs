//! Heads that are not what transformers' sequence classifiers save, and weights that hold more than a model.

use std::fs;

use candle_core::{Device, Tensor};
use serde_json::json;

use super::{SavedFolder, assert_close};
use crate::parity::fixtures;

const CODE: &str = "int a = 1;";
const ADAPTER: &str = "transformers_model.py";

fn rename(folder: &SavedFolder, from: &str, to: &str) {
    folder.edit_tensors(|tensors| {
        let renamed = |name: String| name.strip_prefix(from).map_or(name.clone(), |rest| format!("{to}{rest}"));
        *tensors = tensors.drain().map(|(name, tensor)| (renamed(name), tensor)).collect();
    });
}

#[test]
fn a_head_of_the_users_own_is_refused_until_they_say_what_it_reads() {
    let folder = SavedFolder::copy_of("bert");
    let after_the_pooler = folder.load().output(CODE);
    rename(&folder, "classifier.", "out.");
    folder.assert_refused(&["set model.head to one of \"out\""]);

    let folder = folder.with_keys(json!({ "head": "out" }));
    let folder = folder.advised("may be your own", "as_transformers");
    assert_eq!(folder.load().output(CODE), after_the_pooler);
    let folder = folder.with_keys(json!({ "pooling": "pooler", "as_transformers": null }));
    assert_close(&folder.load().output(CODE), &after_the_pooler);

    let folder = folder.with_keys(json!({ "pooling": null })).advised("may be your own", "pooling");
    let on_the_first_row = folder.load().output(CODE);
    let bi_encoder = SavedFolder::copy_of("bert").with_keys(json!({ "task": "search", "pooling": "cls" }));
    let first_row = Tensor::new(bi_encoder.advised("classifier", "unused").load().output(CODE), &Device::Cpu).unwrap();
    let tensors = candle_core::safetensors::load(folder.path("model.safetensors"), &Device::Cpu).unwrap();
    let products = tensors["out.weight"].broadcast_mul(&first_row).unwrap().sum(1).unwrap();
    assert_close(&on_the_first_row, &products.add(&tensors["out.bias"]).unwrap().to_vec1::<f32>().unwrap());
}

#[test]
fn a_head_like_robertas_in_a_class_of_the_users_own_is_refused() {
    let folder = SavedFolder::copy_of("roberta");
    folder.edit("config.json", json!({ "architectures": null }));
    let expected = folder.load().output(CODE);
    rename(&folder, "roberta.", "body.");
    assert_close(&folder.advised("may be your own", "pooling").load().output(CODE), &expected);
}

#[test]
fn a_head_without_its_architectures_dense_layer_is_sent_to_pooling_which_loads_it() {
    for (fixture, dense_layer, tokenizer) in
        [("deberta-v3", "pooler.", "deberta-v3"), ("modernbert", "head.", "roberta")]
    {
        let folder = SavedFolder::copy_of(fixture).with_keys(json!({ "tokenizer": fixtures().join(tokenizer) }));
        folder.edit_tensors(|tensors| tensors.retain(|name, _| !name.starts_with(dense_layer)));
        folder.assert_refused(&["set model.pooling"]);
        assert_eq!(folder.with_keys(json!({ "pooling": "cls" })).load().output(CODE).len(), 2);
    }
}

#[test]
fn a_regression_head_is_refused_until_its_config_is_mended() {
    let folder = SavedFolder::copy_of("xlm-roberta-bf16").with_keys(json!({ "tokenizer": fixtures().join("roberta") }));
    folder.edit("config.json", json!({ "problem_type": "regression" }));
    folder.assert_refused(&["regression", "remove problem_type"]);
    folder.edit("config.json", json!({ "problem_type": null }));
    folder.load();
}

#[test]
fn a_bi_encoders_preset_gives_a_classifier_its_input_format() {
    let keys = json!({ "preset": "unixcoder", "task": "classification", "template": "<s> {code} </s>" });
    let with_preset = SavedFolder::copy_of("roberta").with_keys(keys).load();
    assert_eq!(with_preset.output(CODE), SavedFolder::copy_of("roberta").load().output(CODE));
}

#[test]
fn the_ready_adapter_is_offered_only_for_what_it_would_run_as_the_manifest_says() {
    let opt = |class: &str| {
        let folder = SavedFolder::copy_of("bert");
        folder.edit("config.json", json!({ "model_type": "opt", "architectures": [class] }));
        folder
    };
    let offered = opt("OPTForSequenceClassification").with_keys(json!({ "tokenizer": "gpt2", "input": "code" }));
    offered.assert_refused(&[ADAPTER, "\"--tokenizer\", \"gpt2\", \"--code-only\"", "model.tokenizer and model.input"]);

    let lone_file = fixtures().join("bert/tokenizer.json");
    let others = [
        opt("OPTForCausalLM"),
        opt("OPTForSequenceClassification").with_keys(json!({ "task": "completion" })),
        opt("OPTForSequenceClassification").with_keys(json!({ "whitespace": "collapse" })),
        opt("OPTForSequenceClassification").with_keys(json!({ "tokenizer": lone_file })),
    ];
    for folder in others {
        assert!(!folder.assert_refused(&["a script of your own"]).contains(ADAPTER));
    }
}

#[test]
fn the_buffers_of_pickle_protocol_5_are_passed_over() {
    let folder = SavedFolder::copy_of("bert-2019").with_keys(json!({ "pooling": "pooler" }));
    let expected = folder.load().output(CODE);
    // The protocol, a byte array of three, its read-only view, and then a pop. NumPy's arrays are saved so.
    let start = b"\x80\x05\x96\x03\0\0\0\0\0\0\0abc\x980";
    let saved = fs::read(folder.path("pytorch_model.bin")).unwrap();
    folder.write("pytorch_model.bin", [&start[..], &saved[2..]].concat());
    assert_eq!(folder.load().output(CODE), expected);
}
