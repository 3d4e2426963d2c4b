//! What is particular to the files of GPT-2, T5, CodeT5, Mistral and Code Llama.

use std::fs;

use candle_core::{DType, Device, Tensor};
use distract_core::{Answer, Query};
use serde_json::{Value, json};

use super::SavedFolder;
use crate::parity::fixtures;

const CODE: &str = "int mean(int a, int b) { return (a + b) / 2; } // of two";

fn completing(fixture: &str) -> SavedFolder {
    SavedFolder::copy_of(fixture).with_keys(json!({ "task": "completion" }))
}

fn add_ones(folder: &SavedFolder, name: &str) {
    folder.edit_tensors(|tensors| {
        tensors.insert(name.into(), Tensor::ones((2, 2), DType::F32, &Device::Cpu).unwrap());
    });
}

fn refusal_of(folder: &SavedFolder, code: &str) -> Option<String> {
    match folder.answer(Query { code, ..Query::default() }) {
        Answer::Invalid { reason, .. } => Some(reason),
        Answer::Prediction(_) => None,
    }
}

#[test]
fn tensors_that_old_files_hold_for_nothing_are_passed_over_and_no_others() {
    for (fixture, idle, foreign) in [
        ("gpt2", "transformer.h.1.attn.bias", "transformer.h.1.crossattention.c_attn.weight"),
        ("t5", "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight", "decoder.block.2.weight"),
    ] {
        let folder = completing(fixture);
        let expected = folder.load().output(CODE);
        add_ones(&folder, idle);
        assert_eq!(folder.load().output(CODE), expected);
        add_ones(&folder, foreign);
        folder.assert_refused(&["no place for", foreign]);
    }
}

#[test]
fn the_manifests_architecture_reaches_a_family_that_has_other_names_for_it() {
    for (fixture, setting, key) in [("gpt2", "hidden_act", "activation_function"), ("t5", "hidden_act", "dense_act_fn")]
    {
        let edited = completing(fixture);
        let saved = edited.load().output(CODE);
        edited.edit("config.json", json!({ key: "tanh" }));
        let overridden = completing(fixture).with_keys(json!({ "architecture": { setting: "tanh" } }));
        assert_eq!(overridden.load().output(CODE), edited.load().output(CODE));
        assert_ne!(overridden.load().output(CODE), saved);
    }
}

#[test]
fn a_sliding_window_changes_nothing_up_to_its_edge_and_something_just_past_it() {
    let folder = completing("mistral").with_keys(json!({ "tokenizer": fixtures().join("llama") }));
    let length = folder.load().ids(CODE).len();
    let with_window = |window: Value| {
        folder.edit("config.json", json!({ "sliding_window": window }));
        folder.load().output(CODE)
    };
    assert_eq!(with_window(json!(length)), with_window(Value::Null));
    assert_ne!(with_window(json!(length - 1)), with_window(Value::Null));
}

#[test]
fn a_vocabulary_is_not_cut_in_gpt2s_way_for_a_model_that_cuts_it_in_another() {
    let folder = completing("qwen2").with_keys(json!({ "tokenizer": fixtures().join("gpt2") }));
    folder.assert_refused(&["Qwen2", "needs a tokenizer.json"]);
}

#[test]
fn another_first_subword_for_generation_is_refused() {
    let folder = completing("t5");
    folder.edit("generation_config.json", json!({ "decoder_start_token_id": 5 }));
    folder.assert_refused(&["decoder_start_token_id"]);
}

#[test]
fn codet5s_defect_detector_is_offered_its_preset_and_refuses_what_its_script_would_hide() {
    let folder = SavedFolder::copy_of("codet5").with_keys(json!({ "source": fixtures().join("codet5-defect.bin") }));
    folder.assert_refused(&["no config.json", "model.preset = \"codet5-defect\""]);
    let base = fixtures().join("codet5");
    let folder = folder.with_keys(json!({ "config": base, "tokenizer": base }));
    folder.assert_refused(&["input format", "model.preset = \"codet5-defect\""]);

    let folder = folder.with_keys(json!({ "preset": "codet5-defect" }));
    assert_eq!(refusal_of(&folder, CODE), None);
    assert!(refusal_of(&folder, "log(\"<pad>\");").unwrap().contains("<pad>"));
}

#[test]
fn a_t5_with_no_decoder_is_sent_to_pooling_which_loads_it() {
    let folder = SavedFolder::copy_of("t5-classifier").with_keys(json!({ "tokenizer": fixtures().join("t5") }));
    folder.edit_tensors(|tensors| tensors.retain(|name, _| !name.contains(".decoder.")));
    folder.assert_refused(&["no decoder", "set model.pooling"]);
    assert_eq!(folder.with_keys(json!({ "pooling": "mean" })).load().output(CODE).len(), 3);
}

#[test]
fn code_llamas_marker_for_a_gap_is_refused_in_a_template_in_code_and_in_a_query() {
    const GAPPED: &str = "int f() { <FILL_ME> }";
    let folder = completing("llama");
    assert_eq!(refusal_of(&folder, GAPPED), None);
    folder.edit("tokenizer_config.json", json!({ "tokenizer_class": "CodeLlamaTokenizer" }));
    assert!(refusal_of(&folder, GAPPED).unwrap().contains("infilling"));
    assert_eq!(refusal_of(&folder, CODE), None);

    let with_gapped_query = Query { code: CODE, query: Some(GAPPED), ..Query::default() };
    assert!(matches!(folder.answer(with_gapped_query.clone()), Answer::Prediction(_)));
    let folder = folder.with_keys(json!({ "template": "{query}{code}" }));
    assert!(matches!(folder.answer(with_gapped_query), Answer::Invalid { .. }));

    let folder = folder.with_keys(json!({ "template": "{code}<FILL_ME>}" }));
    folder.assert_refused(&["<FILL_ME>", "prefix_token"]);
    // The models that were not trained to fill a gap say so.
    let config = r#"{ "tokenizer_class": "CodeLlamaTokenizer", "fill_token": null }"#;
    fs::write(folder.path("tokenizer_config.json"), config).unwrap();
    assert_eq!(refusal_of(&folder, GAPPED), None);
}
