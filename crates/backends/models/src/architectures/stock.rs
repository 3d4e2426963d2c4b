//! What the architectures that run on candle-transformers share.

use anyhow::{Result, ensure};
use candle_core::{DType, Device, Error, Shape, Tensor};
use candle_nn::var_builder::SimpleBackend;
use candle_nn::{Init, VarBuilder};
use distract_core::Pooling;

use super::network::{Network, mean};
use crate::advice::OWN_SCRIPT;
use crate::engine::{Engine, plainly};
use crate::subwords::Encoded;
use crate::weights::Scope;

/// Lets candle read a scope's tensors under the prefix that it expects.
pub(super) fn variables<'a>(scope: &Scope<'a>, expected_prefix: &'static str) -> VarBuilder<'a> {
    let renamed = Renamed { scope: scope.clone(), expected_prefix };
    VarBuilder::from_backend(Box::new(renamed), DType::F32, scope.engine().device.clone())
}

struct Renamed<'a> {
    scope: Scope<'a>,
    expected_prefix: &'static str,
}

impl Renamed<'_> {
    fn name<'name>(&self, name: &'name str) -> &'name str {
        name.strip_prefix(self.expected_prefix).unwrap_or(name)
    }
}

impl SimpleBackend for Renamed<'_> {
    fn get(&self, shape: Shape, name: &str, _: Init, _: DType, device: &Device) -> candle_core::Result<Tensor> {
        let values = self.scope.get(self.name(name), shape.dims()).map_err(|error| Error::Msg(format!("{error:#}")))?;
        Tensor::from_vec(values, shape, device)
    }

    fn get_unchecked(&self, name: &str, dtype: DType, device: &Device) -> candle_core::Result<Tensor> {
        let shape = self.scope.shape(self.name(name)).map_err(Error::msg)?;
        self.get(shape.into(), name, Init::Const(0.0), dtype, device)
    }

    fn contains_tensor(&self, name: &str) -> bool {
        self.scope.has(self.name(name))
    }
}

type Step = Box<dyn Fn(&Tensor) -> candle_core::Result<Tensor> + Send + Sync>;
type Encoder = Box<dyn Fn(&Tensor, Tensor) -> candle_core::Result<Tensor> + Send + Sync>;

/// Whether a pooling is the mean, and not the first row.
pub(super) fn pools_mean(pooling: Pooling) -> Result<bool> {
    ensure!(
        pooling != Pooling::Pooler,
        "only BERT and RoBERTa have that pooler; set model.pooling to \"cls\" or \"mean\""
    );
    Ok(pooling == Pooling::Mean)
}

/// Refuses a head that lacks the layer which transformers puts before its logits, under the name `dense_layer`.
pub(super) fn check_stock_head(head: &Scope<'_>, dense_layer: &str) -> Result<()> {
    ensure!(
        head.has("weight") && head.parent().at(dense_layer).has("weight"),
        "the head is not this architecture's own, and the file does not say what it reads; set model.pooling to \
         \"cls\" for the first row or to \"mean\", or else {OWN_SCRIPT}"
    );
    Ok(())
}

pub(super) struct Stock {
    pub(super) engine: Engine,
    pub(super) window: usize,
    /// From ids and segments to hidden states, with a batch axis.
    pub(super) encoder: Encoder,
    pub(super) pools_mean: bool,
    pub(super) head: Option<Step>,
}

/// candle's definitions have only been checked in f32.
pub(super) fn engine(scope: &Scope<'_>) -> Result<Engine> {
    ensure!(scope.engine().dtype == DType::F32, "this architecture computes in f32 only; remove model.dtype");
    Ok(scope.engine().clone())
}

impl Stock {
    fn forward_equal_lengths(&self, inputs: &[&Encoded]) -> candle_core::Result<Vec<Vec<f32>>> {
        let stacked = |field: fn(&Encoded) -> &[u32]| {
            Tensor::new(inputs.iter().map(|input| field(input).to_vec()).collect::<Vec<_>>(), &self.engine.device)
        };
        let hidden = (self.encoder)(&stacked(|input| &input.ids)?, stacked(|input| &input.segments)?)?;
        let pooled = if self.pools_mean {
            hidden.to_vec3()?.iter().zip(inputs).map(|(rows, input)| mean(&rows[input.pooled_rows()])).collect()
        } else {
            hidden.get_on_dim(1, 0)?.to_vec2()?
        };
        let Some(head) = &self.head else { return Ok(pooled) };
        head(&Tensor::new(pooled, &self.engine.device)?)?.to_vec2()
    }
}

impl Network for Stock {
    fn window(&self) -> usize {
        self.window
    }

    /// Nothing is padded. The CPU takes one input at a time, so that a score does not depend on its batch, and candle
    /// uses every core as it is. A GPU takes inputs of one length together.
    fn forward(&self, inputs: &[&Encoded]) -> Result<Vec<Vec<f32>>> {
        let in_groups = |batch: &[&Encoded]| {
            let groups = batch.chunk_by(|left, right| !self.engine.is_tuned && left.ids.len() == right.ids.len());
            let outputs = groups.map(|group| self.forward_equal_lengths(group).map_err(plainly));
            Ok(outputs.collect::<Result<Vec<_>>>()?.concat())
        };
        if self.engine.is_tuned {
            return in_groups(inputs);
        }
        self.engine.in_batches(inputs, |input| input.ids.len(), in_groups)
    }
}
