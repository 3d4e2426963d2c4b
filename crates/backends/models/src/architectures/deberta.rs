//! DeBERTa v2 and v3 through candle-transformers.

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;
use candle_nn::linear;
use candle_transformers::models::debertav2::{Config as Sizes, DebertaV2Model};
use serde_json::{Value, json};

use super::network::{Head, Network, Readout};
use super::stock::{Stock, check_stock_head, engine, pools_mean, variables};
use crate::config::Config;
use crate::engine::plainly;
use crate::weights::Scope;

pub(super) fn load(config: &Config, encoder: &Scope<'_>, readout: Readout<'_>) -> Result<Box<dyn Network>> {
    let engine = engine(encoder)?;
    // candle has no convolution layer, which the xlarge v2 models use, and its variants below fail parity or are
    // unchecked.
    config.require("conv_kernel_size", 0)?;
    config.require("z_steps", 0)?;
    config.require("hidden_act", "gelu")?;
    config.require("pooler_hidden_act", "gelu")?;
    let width = config.size("hidden_size")?;
    config.require("embedding_size", width)?;
    config.size("num_attention_heads")?;

    // transformers leaves out what equals its defaults.
    let mut fields = json!({
        "hidden_act": "gelu", "hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0, "initializer_range": 0,
        "type_vocab_size": 0, "layer_norm_eps": 1e-7, "relative_attention": false, "max_relative_positions": -1,
        "position_biased_input": true, "pos_att_type": [],
    });
    for (key, value) in config.fields.iter().filter(|(key, value)| !value.is_null() && !key.contains("label")) {
        fields[key] = Value::clone(value);
    }
    let sizes: Sizes =
        serde_json::from_value(fields).with_context(|| format!("{} is malformed", config.path.display()))?;
    ensure!(sizes.type_vocab_size <= 2, "a DeBERTa with more than two segments is not supported");
    let model = DebertaV2Model::load(variables(encoder, ""), &sizes).map_err(plainly)?;
    // The published v3 models hold these and do not add them.
    encoder.set_aside("embeddings.position_embeddings");
    let window = sizes.max_position_embeddings;
    let encoder = Box::new(move |ids: &Tensor, segments| model.forward(ids, Some(segments), None));
    let Head { scope: head, logits } = match readout {
        Readout::Pooled(pooling) => {
            return Ok(Box::new(Stock { engine, window, encoder, pools_mean: pools_mean(pooling)?, head: None }));
        }
        Readout::Head(head) => head,
    };
    check_stock_head(&head, "pooler.dense")?;
    let dense = linear(width, width, variables(&head.parent().at("pooler.dense"), "")).map_err(plainly)?;
    let last = linear(width, logits, variables(&head, "")).map_err(plainly)?;
    let head = Box::new(move |first: &Tensor| first.apply(&dense)?.gelu_erf()?.apply(&last));
    Ok(Box::new(Stock { engine, window, encoder, pools_mean: false, head: Some(head) }))
}
