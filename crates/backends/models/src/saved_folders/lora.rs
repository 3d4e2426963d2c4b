//! How an adapter finds its base and its scale, and the variants that are refused.

use std::fs;

use serde_json::{Value, json};

use super::{SavedFolder, assert_close};
use crate::parity::fixtures;

const CODE: &str = "int a = 1;";
const CONFIG: &str = "adapter_config.json";

/// A fixture that is an adapter, whose own config says where the base is.
fn adapter(name: &str, base: &str) -> SavedFolder {
    let folder = SavedFolder::copy_of(name);
    folder.edit(CONFIG, json!({ "base_model_name_or_path": fixtures().join(base) }));
    folder
}

fn completing() -> SavedFolder {
    adapter("lora-gpt2", "gpt2").with_keys(json!({ "task": "completion" }))
}

/// Gives every tensor whose name has `from` another name, with `to` in its place.
fn rename(folder: &SavedFolder, from: &str, to: &str) {
    folder.edit_tensors_in("adapter_model.safetensors", |tensors| {
        *tensors = tensors.drain().map(|(name, tensor)| (name.replace(from, to), tensor)).collect();
    });
}

#[test]
fn the_base_is_found_by_the_adapters_config_or_else_by_the_manifest() {
    let folder = completing();
    let expected = folder.load().output(CODE);
    let base = SavedFolder::copy_of("gpt2").with_keys(json!({ "task": "completion" }));
    assert_ne!(base.load().output(CODE), expected);

    folder.edit(CONFIG, json!({ "base_model_name_or_path": folder.path("moved") }));
    folder.assert_refused(&["moved", "set model.base"]);
    let folder = folder.with_keys(json!({ "base": fixtures().join("gpt2") }));
    assert_eq!(folder.load().output(CODE), expected);
    folder.with_keys(json!({ "base": fixtures().join("qwen2") })).assert_refused(&["lacks layers", "model.base"]);
}

#[test]
fn an_adapter_with_no_config_is_asked_for_its_scale() {
    let folder = completing().with_keys(json!({ "base": fixtures().join("gpt2") }));
    let expected = folder.load().output(CODE);
    fs::remove_file(folder.path(CONFIG)).unwrap();
    folder.assert_refused(&["model.lora_alpha"]);
    let folder = folder.with_keys(json!({ "lora_alpha": 5 }));
    assert_eq!(folder.load().output(CODE), expected);
    assert_ne!(folder.with_keys(json!({ "lora_alpha": 6 })).load().output(CODE), expected);
}

#[test]
fn a_whole_model_with_an_unmerged_adapter_takes_the_scale_from_a_config_beside_it() {
    let folder = SavedFolder::copy_of("distilbert").with_keys(json!({ "tokenizer": fixtures().join("bert") }));
    fs::remove_file(folder.path("model.safetensors")).unwrap();
    fs::copy(fixtures().join("lora-unmerged.bin"), folder.path("pytorch_model.bin")).unwrap();
    let folder = folder.with_keys(json!({ "lora_alpha": 5 }));
    let expected = folder.load().output(CODE);
    // It needs nothing from its base, which may therefore be gone.
    folder.edit(CONFIG, json!({ "lora_alpha": 5, "base_model_name_or_path": folder.path("gone") }));
    assert_eq!(folder.with_keys(json!({ "lora_alpha": null })).load().output(CODE), expected);
}

/// The adapter for Qwen3 with its changes multiplied by `size`, and its base with them `merged` in or not. `in_one_file`
/// is as `torch.save(model.state_dict(), …)` has them.
fn saved(size: f64, merged: bool, in_one_file: bool) -> SavedFolder {
    let folder = SavedFolder::copy_of("qwen3")
        .with_keys(json!({ "tokenizer": fixtures().join("qwen2"), "input": "code", "as_transformers": true }));
    let file = fixtures().join("lora-qwen3-score/adapter_model.safetensors");
    let mut changes = candle_core::safetensors::load(file, &candle_core::Device::Cpu).unwrap();
    let ups: Vec<String> = changes.keys().filter(|name| name.contains("lora_B")).cloned().collect();
    folder.edit_tensors(|tensors| {
        for name in ups {
            let up = changes[&name].affine(size, 0.0).unwrap();
            let change = up.matmul(&changes[&name.replace("lora_B", "lora_A")]).unwrap().affine(5.0 / 3.0, 0.0);
            let weight = tensors.get_mut(&name.replace("base_model.model.", "").replace("lora_B.", "")).unwrap();
            if merged {
                *weight = weight.to_dtype(candle_core::DType::F32).unwrap().add(&change.unwrap()).unwrap();
            }
            changes.insert(name, up);
        }
        if in_one_file {
            tensors.extend(changes.drain());
        }
    });
    let folder = folder.with_keys(json!({ "lora_alpha": 5 }));
    if in_one_file {
        return folder;
    }
    candle_core::safetensors::save(&changes, folder.path("adapter_model.safetensors")).unwrap();
    let files = json!({ "source": folder.path("adapter_model.safetensors"), "base": folder.path("model.safetensors") });
    folder.with_keys(files)
}

#[test]
fn a_lora_that_is_already_merged_is_refused_until_the_user_says_so_and_is_then_added_once() {
    for in_one_file in [true, false] {
        let expected = saved(2.0, false, in_one_file).load().output(CODE);
        let merged = saved(2.0, true, in_one_file).advised("twice", "lora_merged");
        assert_close(&merged.load().output(CODE), &expected);
    }
}

#[test]
fn a_lora_that_is_too_small_to_show_is_trusted_only_apart_from_its_base() {
    let expected = saved(0.01, false, false).load().output(CODE);
    for merged in [true, false] {
        let folder = saved(0.01, merged, true);
        folder.assert_refused(&["do not show", "model.lora_merged = true", "model.lora_merged = false"]);
        assert_close(&folder.with_keys(json!({ "lora_merged": merged })).load().output(CODE), &expected);
    }
}

#[test]
fn a_change_to_the_adapter_to_its_scale_or_to_its_base_changes_the_digests() {
    let base = SavedFolder::copy_of("gpt2");
    let folder = completing().with_keys(json!({ "base": base.path("") }));
    let mut seen = Vec::new();
    let mut demand_new_digests = || {
        let digests = folder.checkpoint().unwrap().digests().unwrap();
        assert!(!seen.contains(&digests));
        seen.push(digests);
    };
    demand_new_digests();
    folder.edit(CONFIG, json!({ "lora_alpha": 9 }));
    demand_new_digests();
    folder.edit_tensors_in("adapter_model.safetensors", |tensors| tensors.retain(|name, _| !name.contains(".h.0.")));
    demand_new_digests();
    base.edit_tensors(|tensors| tensors.retain(|name, _| !name.contains("ln_f")));
    demand_new_digests();
}

#[test]
fn a_variant_is_refused_by_its_name_in_the_config() {
    let variants: [(&str, Value, &str); 8] = [
        ("peft_type", json!("IA3"), "IA3"),
        ("use_dora", json!(true), "use_dora"),
        ("lora_bias", json!(true), "lora_bias"),
        ("layer_replication", json!([[0, 2]]), "layer_replication"),
        ("trainable_token_indices", json!([4]), "trainable_token_indices"),
        ("alora_invocation_tokens", json!([4]), "alora_invocation_tokens"),
        ("init_lora_weights", json!("pissa"), "pissa"),
        ("a_later_variant", json!({ "size": 1 }), "a_later_variant"),
    ];
    for (key, value, named) in variants {
        let folder = completing();
        folder.edit(CONFIG, json!({ key: value }));
        folder.assert_refused(&[named, "merge_and_unload"]);
    }
}

#[test]
fn tensors_that_are_not_one_whole_lora_are_refused_by_name() {
    const LAYER: &str = "h.0.attn.c_attn.";
    for (renamed, named) in [
        ("lora_magnitude_vector", "DoRA"),
        ("lora_embedding_A", "on an embedding"),
        ("lora_B.bias", "lora_bias"),
        ("lora_A", "did not make"),
        ("other.weight", "lacks one of its two matrices"),
    ] {
        let folder = completing();
        rename(&folder, &format!("{LAYER}lora_A.weight"), &format!("{LAYER}{renamed}"));
        folder.assert_refused(&[named]);
    }
    let folder = completing();
    rename(&folder, "lora_A.", "lora_A.first.");
    rename(&folder, "lora_B.", "lora_B.second.");
    folder.assert_refused(&["several adapters (first, second)"]);
}

#[test]
fn settings_for_an_adapter_are_refused_where_there_is_none() {
    for keys in [json!({ "lora_alpha": 8 }), json!({ "lora_merged": true }), json!({ "base": fixtures().join("bert") })]
    {
        SavedFolder::copy_of("bert").with_keys(keys).assert_refused(&["hold no LoRA"]);
    }
}

#[test]
fn an_adapter_with_no_head_or_a_head_for_tokens_is_no_classifier() {
    adapter("lora-gpt2", "gpt2").assert_refused(&["no trained classification head"]);
    let folder = adapter("lora-bert", "sentence");
    folder.load();
    folder.edit(CONFIG, json!({ "task_type": "TOKEN_CLS" }));
    folder.assert_refused(&["TokenClassification"]);
}

#[test]
fn new_vectors_for_the_subwords_are_not_taken_for_those_of_a_tied_output_layer() {
    let folder = completing();
    let base = candle_core::safetensors::load(fixtures().join("gpt2/model.safetensors"), &candle_core::Device::Cpu);
    let vectors = base.unwrap().remove("transformer.wte.weight").unwrap();
    folder.edit_tensors_in("adapter_model.safetensors", |tensors| {
        tensors.insert("base_model.model.transformer.wte.weight".into(), vectors);
    });
    folder.assert_refused(&["changes wte", "merge_and_unload"]);
}
