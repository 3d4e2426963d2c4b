//! What the architectures that run on candle-transformers share.

use anyhow::{Result, anyhow};
use candle_core::{DType, Device, Error, Shape, Tensor};
use candle_nn::var_builder::SimpleBackend;
use candle_nn::{Init, VarBuilder};
use distract_core::Pooling;

use super::{Network, mean};
use crate::subwords::Encoded;
use crate::weights::Scope;

/// Lets candle read a scope's tensors under the prefix that it expects.
pub(super) fn variables<'a>(scope: &Scope<'a>, expected_prefix: &'static str) -> VarBuilder<'a> {
    VarBuilder::from_backend(Box::new(Renamed { scope: scope.clone(), expected_prefix }), DType::F32, Device::Cpu)
}

/// candle's errors carry a backtrace, which is no use to users.
pub(super) fn plainly(error: Error) -> anyhow::Error {
    anyhow!("{}", error.to_string().lines().next().unwrap_or_default())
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

pub(super) struct Stock {
    pub(super) window: usize,
    /// From ids and segments to hidden states, with a batch axis of one.
    pub(super) encoder: Encoder,
    pub(super) pooling: Pooling,
    pub(super) head: Option<Step>,
}

impl Network for Stock {
    fn window(&self) -> usize {
        self.window
    }

    /// One input at a time: padding would make a score depend on its batch, and candle uses every core as it is.
    fn forward(&self, inputs: &[&Encoded]) -> Result<Vec<Vec<f32>>> {
        let row = |values: &[u32]| Tensor::new(values, &Device::Cpu)?.unsqueeze(0);
        let forward = |input: &&Encoded| {
            let hidden = (self.encoder)(&row(&input.ids)?, row(&input.segments)?)?.squeeze(0)?;
            let pooled = match self.pooling {
                Pooling::Cls => hidden.get(0)?.to_vec1()?,
                Pooling::Mean => mean(&hidden.to_vec2()?),
            };
            let Some(head) = &self.head else { return Ok(pooled) };
            head(&Tensor::new(pooled, &Device::Cpu)?.unsqueeze(0)?)?.squeeze(0)?.to_vec1()
        };
        inputs.iter().map(forward).collect::<Result<_, _>>().map_err(plainly)
    }
}
