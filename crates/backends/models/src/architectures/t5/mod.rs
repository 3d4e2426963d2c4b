//! T5, which is also CodeT5's and Flan-T5's architecture: an encoder, and a decoder that attends to it.

mod stack;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;
use distract_core::Pooling;

use self::stack::{DecoderInput, Sizes, Stack};
use super::decoder::{Decoder, Output, Pass};
use super::layers::Logits;
use super::network::{Head, Network, Readout, mean};
use super::past::PastKeyValues;
use crate::advice::MERGE;
use crate::config::Config;
use crate::engine::to_rows;
use crate::ops::{Activation, Embedding, Linear};
use crate::subwords::Encoded;
use crate::weights::Scope;

/// T5 knows only distances between subwords, so it has no last position. Its tokenizer says what it was trained on.
const NO_WINDOW: usize = u32::MAX as usize;

struct EncoderDecoder {
    encoder: Stack,
    decoder: Stack,
    /// The subword that the decoder reads first.
    start: u32,
}

/// Writes a text of its own in reply to the prompt.
struct Writer {
    network: EncoderDecoder,
    /// Multiplies the decoder's vector.
    scale: f64,
    logits: Linear,
}

/// The decoder reads the input again, and its vector for the closing subword stands for the whole. That is how both
/// transformers' classifier and CodeT5's own do it.
struct Summariser {
    network: EncoderDecoder,
    closing: u32,
    head: Vec<(Linear, Activation)>,
}

/// The encoder alone.
struct PooledEncoder {
    encoder: Stack,
    pools_mean: bool,
}

pub(super) fn load_writer(config: &Config, scope: &Scope<'_>, _: Option<Head<'_>>) -> Result<Box<dyn Decoder>> {
    let sizes = Sizes::read(config)?;
    let shared = load_shared(scope, &sizes)?;
    let is_tied = config.get("tie_word_embeddings")?.unwrap_or(true);
    // transformers 5 calls every T5 tied, and keeps in a key of its own what that used to imply.
    let is_scaled = config.get("scale_decoder_outputs")?.unwrap_or(is_tied);
    let logits = Logits { head: None, own: scope.at("lm_head"), tied_to: is_tied.then(|| scope.at("shared")) };
    Ok(Box::new(Writer {
        logits: logits.load(&shared)?,
        scale: if is_scaled { (sizes.width as f64).powf(-0.5) } else { 1.0 },
        network: EncoderDecoder::load(config, scope, &sizes, &shared)?,
    }))
}

pub(super) fn load_reader(config: &Config, scope: &Scope<'_>, readout: Readout<'_>) -> Result<Box<dyn Network>> {
    let sizes = Sizes::read(config)?;
    let shared = load_shared(scope, &sizes)?;
    let width = sizes.width;
    let head = match readout {
        Readout::Pooled(pooling @ (Pooling::Mean | Pooling::Cls)) => {
            scope.set_aside("decoder");
            let encoder = Stack::load_encoder(&scope.at("encoder"), &sizes, &shared)?;
            return Ok(Box::new(PooledEncoder { encoder, pools_mean: pooling == Pooling::Mean }));
        }
        Readout::Pooled(Pooling::Pooler) => Vec::new(),
        Readout::Head(Head { scope, logits }) if scope.has("out_proj.weight") => vec![
            (Linear::load(&scope.at("dense"), width, width)?, Activation::Tanh),
            (Linear::load_as_saved(&scope.at("out_proj"), width, logits)?, Activation::Identity),
        ],
        Readout::Head(head) => vec![(Linear::load_as_saved(&head.scope, width, head.logits)?, Activation::Identity)],
    };
    ensure!(
        scope.has("decoder.final_layer_norm.weight"),
        "the weights hold no decoder; set model.pooling to \"cls\" for the encoder's first row, or to \"mean\""
    );
    let closing = config.get("eos_token_id")?.unwrap_or(1);
    Ok(Box::new(Summariser { network: EncoderDecoder::load(config, scope, &sizes, &shared)?, closing, head }))
}

fn load_shared(scope: &Scope<'_>, sizes: &Sizes) -> Result<Arc<Embedding>> {
    ensure!(
        !scope.is_adapted("shared.weight") || scope.is_adapted("encoder.embed_tokens.weight"),
        "the adapter changes the subwords' vectors, and does not say whether the encoder still shares them; {MERGE}"
    );
    Ok(Embedding::load(&scope.at("shared"), sizes.vocabulary, sizes.width)?.into())
}

impl EncoderDecoder {
    fn load(config: &Config, scope: &Scope<'_>, sizes: &Sizes, shared: &Arc<Embedding>) -> Result<Self> {
        Ok(Self {
            encoder: Stack::load_encoder(&scope.at("encoder"), sizes, shared)?,
            decoder: Stack::load_decoder(&scope.at("decoder"), sizes, shared)?,
            start: config.get("decoder_start_token_id")?.or(config.get("pad_token_id")?).unwrap_or(0),
        })
    }

    /// For each prompt, the past from which its decoding starts.
    fn read_prompts(&self, prompts: &[&[u32]]) -> Result<Vec<PastKeyValues>> {
        self.decoder.pasts_of_prompts(&self.encoder.encode(prompts)?, prompts)
    }

    fn decoder_input(&self, text: &[u32], past: PastKeyValues, read: usize) -> DecoderInput {
        DecoderInput { ids: [&[self.start], text].concat(), past, read }
    }
}

impl Decoder for Writer {
    fn window(&self) -> usize {
        NO_WINDOW
    }

    fn subword_bytes(&self) -> usize {
        self.network.decoder.subword_bytes()
    }

    /// The two halves are batched apart: the decoder has so few rows that it takes many more inputs at a time.
    fn forward(&self, passes: &[Pass]) -> Result<Vec<Output>> {
        let network = &self.network;
        let engine = &network.encoder.engine;
        let unread: Vec<&Pass> = passes.iter().filter(|pass| !pass.past.has_prompt()).collect();
        let read_prompts =
            |batch: &[&Pass]| network.read_prompts(&batch.iter().map(|pass| pass.prompt()).collect::<Vec<_>>());
        let mut fresh = engine.in_batches(&unread, |pass| pass.prompt_length, read_prompts)?.into_iter();
        let mut inputs = Vec::new();
        for pass in passes {
            let past = if pass.past.has_prompt() { Some(pass.past.clone()) } else { fresh.next() };
            let past = past.context("the encoder skipped an input")?;
            inputs.push(network.decoder_input(&pass.ids[pass.prompt_length..], past, pass.read));
        }
        // Padded attention takes memory for the prompt and the past too.
        let rows = |input: &DecoderInput| match engine.is_tuned {
            true => input.new_ids().len(),
            false => input.ids.len() + input.past.prompt_length(),
        };
        engine.in_batches(&inputs.iter().collect::<Vec<_>>(), rows, |batch| {
            let (hidden, pasts) = network.decoder.decode(batch)?;
            let logits = to_rows(&self.logits.forward(&(hidden * self.scale)?, Activation::Identity)?)?;
            Ok(Output::share_out(logits, batch.iter().map(|input| input.read), pasts))
        })
    }
}

impl Summariser {
    fn forward_packed(&self, inputs: &[&Encoded]) -> Result<Tensor> {
        let mut decoder_inputs = Vec::new();
        for (input, past) in inputs.iter().zip(self.network.read_prompts(&ids_of(inputs))?) {
            let closing = input.ids.iter().rposition(|&id| id == self.closing).context(
                "the head reads the subword that closes a text, and there is none; end model.template with </s>, or \
                 check model.tokenizer",
            )?;
            decoder_inputs.push(self.network.decoder_input(&input.ids[..closing], past, 1));
        }
        let (mut hidden, _) = self.network.decoder.decode(&decoder_inputs.iter().collect::<Vec<_>>())?;
        for (linear, activation) in &self.head {
            hidden = linear.forward(&hidden, *activation)?;
        }
        Ok(hidden)
    }
}

impl Network for Summariser {
    fn window(&self) -> usize {
        NO_WINDOW
    }

    fn forward(&self, inputs: &[&Encoded]) -> Result<Vec<Vec<f32>>> {
        let engine = &self.network.encoder.engine;
        engine.in_batches(inputs, |input| input.ids.len(), |batch| Ok(to_rows(&self.forward_packed(batch)?)?))
    }
}

impl Network for PooledEncoder {
    fn window(&self) -> usize {
        NO_WINDOW
    }

    fn forward(&self, inputs: &[&Encoded]) -> Result<Vec<Vec<f32>>> {
        let pool = |batch: &[&Encoded]| {
            let mut rows = to_rows(&self.encoder.encode(&ids_of(batch))?)?.into_iter();
            let vector = |input: &&Encoded| {
                let mut own: Vec<Vec<f32>> = rows.by_ref().take(input.ids.len()).collect();
                if self.pools_mean { mean(&own[input.pooled_rows()]) } else { own.swap_remove(0) }
            };
            Ok(batch.iter().map(vector).collect())
        };
        self.encoder.engine.in_batches(inputs, |input| input.ids.len(), pool)
    }
}

fn ids_of<'a>(inputs: &[&'a Encoded]) -> Vec<&'a [u32]> {
    inputs.iter().map(|input| &input.ids[..]).collect()
}
