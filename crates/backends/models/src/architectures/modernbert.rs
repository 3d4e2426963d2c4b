//! ModernBERT through candle-transformers. The head is ours, because candle's returns probabilities.

use anyhow::{Result, ensure};
use candle_core::Tensor;
use candle_nn::{layer_norm_no_bias, linear, linear_no_bias};
use candle_transformers::models::modernbert::{Config as Sizes, ModernBert};
use distract_core::Pooling;
use serde_json::Value;

use super::network::{Head, Network, Readout};
use super::stock::{Stock, check_stock_head, engine, pools_mean, variables};
use crate::advice::OWN_SCRIPT;
use crate::config::Config;
use crate::engine::plainly;
use crate::weights::Scope;

pub(super) fn load(config: &Config, encoder: &Scope<'_>, readout: Readout<'_>) -> Result<Box<dyn Network>> {
    let engine = engine(encoder)?;
    for bias in ["norm_bias", "attention_bias", "mlp_bias", "classifier_bias"] {
        config.require(bias, false)?;
    }
    config.require("hidden_activation", "gelu")?;
    config.require("classifier_activation", "gelu")?;
    config.require("rope_scaling", Value::Null)?;
    let sizes = Sizes {
        vocab_size: config.size("vocab_size")?,
        hidden_size: config.size("hidden_size")?,
        num_hidden_layers: config.size("num_hidden_layers")?,
        num_attention_heads: config.size("num_attention_heads")?,
        intermediate_size: config.size("intermediate_size")?,
        max_position_embeddings: config.size("max_position_embeddings")?,
        layer_norm_eps: config.get("norm_eps")?.unwrap_or(1e-5),
        pad_token_id: config.get("pad_token_id")?.unwrap_or(0),
        global_attn_every_n_layers: global_period(config)?,
        global_rope_theta: rope_theta(config, "full_attention", "global_rope_theta", 160_000.0)?,
        local_rope_theta: rope_theta(config, "sliding_attention", "local_rope_theta", 10_000.0)?,
        local_attention: config.size("local_attention")?,
        classifier_config: None,
    };
    let width = sizes.hidden_size;
    let shown = config.path.display();
    ensure!(
        width.is_multiple_of(2 * sizes.num_attention_heads),
        "{shown}: hidden_size does not split into its attention heads"
    );
    let model = ModernBert::load(variables(encoder, "model."), &sizes).map_err(plainly)?;
    // candle takes a norm that it cannot load for the first layer's, which has none.
    for layer in 1..sizes.num_hidden_layers {
        encoder.at("layers").at(layer).get("attn_norm.weight", &[width])?;
    }
    // The layers that predict masked subwords. A classifier has a `head` too, and uses it.
    encoder.parent().set_aside("decoder");
    if config.classes()? == ["ModernBertForMaskedLM"] {
        encoder.parent().set_aside("head");
    }
    let encoder = Box::new(move |ids: &Tensor, _| model.forward(ids, &ids.ones_like()?));
    let window = sizes.max_position_embeddings;
    let Head { scope: head, logits } = match readout {
        Readout::Pooled(pooling) => {
            return Ok(Box::new(Stock { engine, window, encoder, pools_mean: pools_mean(pooling)?, head: None }));
        }
        Readout::Head(head) => head,
    };
    check_stock_head(&head, "head.dense")?;
    let hidden = variables(&head.parent().at("head"), "");
    let dense = linear_no_bias(width, width, hidden.pp("dense")).map_err(plainly)?;
    let norm = layer_norm_no_bias(width, sizes.layer_norm_eps, hidden.pp("norm")).map_err(plainly)?;
    let last = linear(width, logits, variables(&head, "")).map_err(plainly)?;
    let head = Box::new(move |pooled: &Tensor| pooled.apply(&dense)?.gelu_erf()?.apply(&norm)?.apply(&last));
    Ok(Box::new(Stock {
        engine,
        window,
        encoder,
        pools_mean: pools_mean(config.get("classifier_pooling")?.unwrap_or(Pooling::Cls))?,
        head: Some(head),
    }))
}

/// transformers 5 lists each layer's kind, where 4 gave the period.
fn global_period(config: &Config) -> Result<usize> {
    let Some(kinds) = config.get::<Vec<String>>("layer_types")? else {
        return config.size("global_attn_every_n_layers");
    };
    let is_global = |kind: &String| kind == "full_attention";
    let period = kinds.iter().skip(1).position(is_global).map_or(kinds.len().max(1), |position| position + 1);
    ensure!(
        kinds.iter().enumerate().all(|(layer, kind)| is_global(kind) == (layer % period == 0)),
        "{}: global layers that are not evenly spaced are not supported; {OWN_SCRIPT}",
        config.path.display()
    );
    Ok(period)
}

/// transformers 5 nests the base under `rope_parameters`, where 4 had a key for it.
fn rope_theta(config: &Config, kind: &str, old_key: &str, default: f64) -> Result<f64> {
    let nested = config.get::<Value>("rope_parameters")?.unwrap_or_default();
    let nested = Config { path: config.path.clone(), fields: nested[kind].as_object().cloned().unwrap_or_default() };
    nested.require("rope_type", "default")?;
    // In transformers 4, a local base of null means the global one.
    let key = if config.fields.get(old_key).is_some_and(Value::is_null) { "global_rope_theta" } else { old_key };
    Ok(nested.get("rope_theta")?.or(config.get(key)?).unwrap_or(default))
}
