//! What sentence-transformers saves beside a bi-encoder.

use std::collections::HashMap;

use candle_core::{Device, Tensor};
use distract_core::{Answer, Query};
use serde_json::{Value, json};

use super::{Loaded, SavedFolder, assert_close};
use crate::parity::subwords_of;
use crate::subwords::Encoded;
use crate::vectors::dot;

const MODEL: &str = "config_sentence_transformers.json";
const TRANSFORMER: &str = "sentence_bert_config.json";
const POOLING: &str = "1_Pooling/config.json";
const WIDTH: usize = 24;

/// `later` are the kinds of the modules that follow the pooling.
fn bi_encoder(later: &[&str]) -> SavedFolder {
    let folder = SavedFolder::copy_of("sentence").with_keys(json!({ "task": "search" }));
    let mut modules: Vec<Value> = Vec::new();
    for (index, kind) in ["Transformer", "Pooling"].iter().chain(later).enumerate() {
        let path = if index == 0 { String::new() } else { format!("{index}_{kind}") };
        modules.push(json!({ "path": path, "type": format!("sentence_transformers.models.{kind}") }));
    }
    folder.write("modules.json", Value::Array(modules).to_string());
    folder
}

fn encode_query(loaded: &Loaded, text: &str) -> Encoded {
    subwords_of(&loaded.parts).encode_query(text).unwrap()
}

#[test]
fn saved_prompts_go_before_their_texts_unless_the_manifest_has_others() {
    let folder = bi_encoder(&[]);
    let plain = folder.load();
    folder.edit(MODEL, json!({ "prompts": { "query": "query: ", "document": "passage: " } }));
    let prompted = folder.load();
    assert_eq!(prompted.ids("int a;"), plain.ids("passage: int a;"));
    assert_eq!(encode_query(&prompted, "sorts"), encode_query(&plain, "query: sorts"));

    let chosen = folder.with_keys(json!({ "query_prompt": "", "code_prompt": "code: " })).load();
    assert_eq!(chosen.ids("int a;"), plain.ids("code: int a;"));
    assert_eq!(encode_query(&chosen, "sorts"), encode_query(&plain, "sorts"));
}

#[test]
fn a_prompt_that_may_or_may_not_apply_is_refused_until_the_user_chooses() {
    let folder = bi_encoder(&[]);
    folder.edit(MODEL, json!({ "prompts": { "retrieval": "find: " }, "default_prompt_name": "retrieval" }));
    let chosen = folder.advised("retrieval", "query_prompt").advised("retrieval", "code_prompt").load();
    assert_eq!(chosen.ids("a"), bi_encoder(&[]).load().ids("find: a"));
}

#[test]
fn a_prompt_is_left_out_of_the_mean_if_the_pooling_says_so() {
    let folder = bi_encoder(&[]);
    folder.edit(MODEL, json!({ "prompts": { "document": "? ! " } }));
    let with_prompt = folder.load();
    folder.edit(POOLING, json!({ "include_prompt": false }));
    let without_prompt = folder.load();
    // [CLS] ? ! ; [SEP]
    assert_eq!(with_prompt.encode(None, ";").pooled_rows(), 0..5);
    assert_eq!(without_prompt.encode(None, ";").pooled_rows(), 3..5);
    assert_ne!(without_prompt.output(";"), with_prompt.output(";"));
}

#[test]
fn the_modules_after_the_pooling_run_in_order_and_then_the_vector_is_cut() {
    let pooled = bi_encoder(&[]).load().output("int a;");

    // The dense layer doubles each of the first three numbers.
    let folder = bi_encoder(&["Dense", "Normalize"]);
    let dense = json!({ "out_features": 3, "activation_function": "torch.nn.modules.activation.Tanh" });
    folder.edit("2_Dense/config.json", dense);
    let mut weight = vec![0f32; 3 * WIDTH];
    (0..3).for_each(|row| weight[row * WIDTH + row] = 2.0);
    let tensors = HashMap::from([("linear.weight", Tensor::from_vec(weight, (3, WIDTH), &Device::Cpu).unwrap())]);
    candle_core::safetensors::save(&tensors, folder.path("2_Dense/model.safetensors")).unwrap();
    folder.edit(MODEL, json!({ "truncate_dim": 2 }));

    let activated: Vec<f32> = pooled[..3].iter().map(|value| (2.0 * value).tanh()).collect();
    let length = dot(&activated, &activated).sqrt() as f32;
    assert_close(&folder.load().output("int a;"), &[activated[0] / length, activated[1] / length]);
}

#[test]
fn the_saved_similarity_gives_the_logits() {
    let folder = bi_encoder(&[]).with_keys(json!({ "queries": ["sorts", "reads"], "scale": 1.0 }));
    folder.edit(MODEL, json!({ "similarity_fn_name": "dot" }));
    let loaded = folder.load();
    let code = loaded.output("int a;");
    let margin = dot(&code, &loaded.output("sorts")) - dot(&code, &loaded.output("reads"));

    let answer = folder.answer(Query { code: "int a;", target: Some("sorts"), ..Query::default() });
    let Answer::Prediction(prediction) = answer else { panic!("{answer:?}") };
    assert!((prediction.target_score.unwrap() - 1.0 / (1.0 + (-margin).exp())).abs() < 1e-9, "{prediction:?}");
}

#[test]
fn queries_and_code_each_have_their_saved_length() {
    let folder = bi_encoder(&[]).with_keys(json!({ "queries": ["sorts", "reads"] }));
    folder.edit(TRANSFORMER, json!({ "query_length": 8, "document_length": 12 }));
    assert_eq!(encode_query(&folder.load(), &"~".repeat(20)).ids.len(), 8);
    let answer = folder.answer(Query { code: &"~".repeat(11), units: vec!["~"; 11], ..Query::default() });
    assert!(matches!(answer, Answer::Invalid { fits: Some(10), .. }), "{answer:?}");
}

#[test]
fn a_setting_or_module_that_is_not_obeyed_is_refused_by_name() {
    let settings = [
        (MODEL, "model_type", json!("SparseEncoder")),
        (TRANSFORMER, "transformer_task", json!("fill-mask")),
        (TRANSFORMER, "tokenizer_args", json!({ "add_prefix_space": true })),
        (TRANSFORMER, "query_expansion", json!({ "length": 32 })),
        (POOLING, "pooling_mode", json!("lasttoken")),
    ];
    for (file, key, value) in settings {
        let folder = bi_encoder(&[]);
        folder.edit(file, json!({ key: value }));
        folder.assert_refused(&[key, "model.command"]);
    }
    bi_encoder(&["LayerNorm"]).assert_refused(&["LayerNorm", "model.command"]);
}
