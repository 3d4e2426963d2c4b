//! Files that leave in doubt whether the model would run as it was trained, and the lines that settle that.

use candle_core::{DType, Device, Tensor};
use serde_json::json;

use super::SavedFolder;
use crate::parity::{fixtures, subwords_of};

const CODE: &str = "int a = 1;";

fn add_tensors(folder: &SavedFolder, names: &[&str]) {
    let ones = Tensor::ones((2, 2), DType::F32, &Device::Cpu).unwrap();
    folder.edit_tensors(|tensors| tensors.extend(names.iter().map(|name| (name.to_string(), ones.clone()))));
}

fn completing() -> SavedFolder {
    SavedFolder::copy_of("qwen2").with_keys(json!({ "task": "completion" }))
}

#[test]
fn a_layer_that_is_not_used_is_refused_until_it_is_said_to_have_served_in_training() {
    let folder = SavedFolder::copy_of("bert").with_keys(json!({ "head": "classifier" }));
    let expected = folder.load().output(CODE);
    add_tensors(&folder, &["gate.0.weight", "gate.2.weight", "bert.mixer.weight", "temperature"]);
    let folder = folder.advised("those of bert.mixer, gate, temperature,", "unused");
    assert_eq!(folder.load().output(CODE), expected);

    add_tensors(&folder, &["gates.weight"]);
    let folder = folder.advised("those of gates,", "unused");
    folder.load();
    folder.with_keys(json!({ "unused": ["classifier"] })).assert_refused(&["no unused tensor of that name"]);
}

#[test]
fn what_pretraining_or_a_training_loop_saves_needs_no_setting() {
    let folder = SavedFolder::copy_of("roberta");
    add_tensors(&folder, &["roberta.pooler.dense.weight", "lm_head.dense.weight", "optimizer.state.0.exp_avg", "loss"]);
    folder.load();
    let folder = SavedFolder::copy_of("deberta-v3");
    add_tensors(&folder, &["lm_predictions.lm_head.bias", "mask_predictions.dense.weight"]);
    folder.load();

    let keys = json!({ "task": "search", "pooling": "mean", "tokenizer": fixtures().join("roberta") });
    let folder = SavedFolder::copy_of("modernbert").with_keys(keys);
    folder.edit("config.json", json!({ "architectures": ["ModernBertForMaskedLM"] }));
    folder.edit_tensors(|tensors| tensors.retain(|name, _| !name.starts_with("classifier.")));
    add_tensors(&folder, &["decoder.bias"]);
    folder.load();
}

#[test]
fn code_or_a_class_of_its_own_is_refused_until_it_is_said_to_change_nothing() {
    let own_code = json!({ "auto_map": { "AutoModel": "mine.Mine" } });
    let own_class = json!({ "architectures": ["MineForSequenceClassification"] });
    for (folder, file, change, cause) in [
        (SavedFolder::copy_of("roberta"), "config.json", &own_code, "auto_map"),
        (SavedFolder::copy_of("roberta"), "tokenizer_config.json", &own_code, "auto_map"),
        (completing(), "config.json", &own_code, "auto_map"),
        (SavedFolder::copy_of("roberta"), "config.json", &own_class, "may be your own"),
        (SavedFolder::copy_of("deberta-v3"), "config.json", &own_class, "may be your own"),
        (completing(), "config.json", &own_class, "MineForSequenceClassification"),
    ] {
        let expected = folder.load().output(CODE);
        folder.edit(file, change.clone());
        assert_eq!(folder.advised(cause, "as_transformers").load().output(CODE), expected, "{file}: {change}");
    }
}

#[test]
fn a_decoders_head_is_not_guessed_to_read_the_last_subword() {
    let folder = SavedFolder::copy_of("gpt2-score").with_keys(json!({ "tokenizer": fixtures().join("gpt2") }));
    let expected = folder.load().output(CODE);
    folder.edit("config.json", json!({ "architectures": ["GPT2LMHeadModel"] }));
    assert_eq!(folder.advised("the last subword", "as_transformers").load().output(CODE), expected);
}

#[test]
fn a_head_of_the_users_own_over_two_programs_is_not_guessed_to_read_the_first_rows() {
    let folder = SavedFolder::copy_of("sentence").with_keys(json!({ "input": "two-programs" }));
    folder.edit_tensors(|tensors| {
        tensors.insert("classifier.weight".into(), Tensor::ones((2, 48), DType::F32, &Device::Cpu).unwrap());
    });
    folder.advised("may be your own", "pooling").load();
}

#[test]
fn a_table_that_is_rounded_up_needs_no_setting_unless_the_config_names_a_subword_that_is_lost() {
    let folder = completing();
    folder.edit("config.json", json!({ "vocab_size": 512 }));
    folder.edit_tensors(|tensors| {
        for table in tensors.values_mut().filter(|tensor| tensor.dims()[0] == 480) {
            *table = table.pad_with_zeros(0, 0, 32).unwrap();
        }
    });
    folder.load();
    folder.edit("config.json", json!({ "pad_token_id": 480 }));
    folder.advised("only 480 of the model's 512", "spare_subwords").load();
}

#[test]
fn a_classifier_reads_a_query_only_if_something_says_that_it_should() {
    let folder = SavedFolder::copy_of("roberta");
    let as_a_cross_encoder = folder.load().encode(Some("sorts"), CODE);
    folder.edit("config.json", json!({ "sentence_transformers": null }));
    let alone = folder.load().encode(None, CODE);
    let refusal = subwords_of(&folder.load().parts).encode(Some("sorts"), CODE).unwrap_err().to_string();
    assert!(refusal.contains("the query \"sorts\""), "{refusal}");

    let mut folder = folder;
    for (input, expected) in [("code", alone), ("pair", as_a_cross_encoder)] {
        assert!(refusal.contains(&format!("model.input = \"{input}\"")), "{refusal}");
        folder = folder.with_keys(json!({ "input": input }));
        assert_eq!(folder.load().encode(Some("sorts"), CODE), expected);
    }
}
