use anyhow::bail;
use candle_core::{Result, Tensor};
use distract_kernels::elementwise;

use crate::advice::OWN_SCRIPT;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Activation {
    Identity,
    /// The exact one, with erf.
    Gelu,
    TanhGelu,
    Relu,
    Silu,
    Tanh,
}

impl Activation {
    /// By its name in transformers.
    pub(crate) fn named(name: &str) -> anyhow::Result<Self> {
        Ok(match name {
            "gelu" | "gelu_python" => Self::Gelu,
            "gelu_new" | "gelu_pytorch_tanh" | "gelu_fast" => Self::TanhGelu,
            "relu" => Self::Relu,
            "silu" | "swish" => Self::Silu,
            "tanh" => Self::Tanh,
            _ => bail!("the activation \"{name}\" is not supported; {OWN_SCRIPT}"),
        })
    }

    pub(super) fn apply(self, values: &mut [f32]) {
        match self {
            Self::Identity => {}
            Self::Gelu => elementwise::gelu(values),
            Self::TanhGelu => elementwise::tanh_gelu(values),
            Self::Relu => values.iter_mut().for_each(|value| *value = value.max(0.0)),
            Self::Silu => elementwise::silu(values),
            Self::Tanh => elementwise::tanh(values),
        }
    }

    pub(super) fn plain(self, values: Tensor) -> Result<Tensor> {
        match self {
            Self::Identity => Ok(values),
            Self::Gelu => values.gelu_erf(),
            Self::TanhGelu => values.gelu(),
            Self::Relu => values.relu(),
            Self::Silu => values.silu(),
            Self::Tanh => values.tanh(),
        }
    }
}
