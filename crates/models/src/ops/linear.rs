use anyhow::bail;
use candle_core::{CpuStorage, CustomOp1, CustomOp2, Error, Layout, Result, Shape, Tensor};
use rayon::prelude::*;
use rten_gemm::{GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::SimdUnaryOp;
use rten_tensor::NdTensorView;
use rten_vecmath::{ApproxGelu, Gelu};

use super::{LayerNorm, ROWS_PER_TASK, gemm, matrix};
use crate::weights::Scope;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Activation {
    Identity,
    /// The exact one, with erf.
    Gelu,
    TanhGelu,
    Relu,
    Tanh,
}

impl Activation {
    /// By its name in transformers.
    pub(crate) fn named(name: &str) -> anyhow::Result<Self> {
        Ok(match name {
            "gelu" | "gelu_python" => Self::Gelu,
            "gelu_new" | "gelu_pytorch_tanh" | "gelu_fast" => Self::TanhGelu,
            "relu" => Self::Relu,
            "tanh" => Self::Tanh,
            _ => bail!("the activation \"{name}\" is not supported; run this model through model.command"),
        })
    }

    fn apply(self, values: &mut [f32]) {
        match self {
            Self::Identity => {}
            Self::Gelu => Gelu {}.map_mut(values),
            Self::TanhGelu => ApproxGelu {}.map_mut(values),
            Self::Relu => values.iter_mut().for_each(|value| *value = value.max(0.0)),
            Self::Tanh => values.iter_mut().for_each(|value| *value = value.tanh()),
        }
    }
}

/// A dense layer whose weights are packed once, in the order in which the matrix kernel reads them.
pub(crate) struct Linear {
    weight: PackedBMatrix<f32>,
    bias: Vec<f32>,
}

impl Linear {
    /// `weight` is `[outputs, inputs]`, as PyTorch stores it.
    pub(crate) fn new(weight: &[f32], bias: Vec<f32>) -> Self {
        let weight = NdTensorView::from_data([bias.len(), weight.len() / bias.len()], weight);
        Self { weight: gemm().prepack_b(weight.transposed()), bias }
    }

    pub(crate) fn load(scope: &Scope<'_>, inputs: usize, outputs: usize) -> anyhow::Result<Self> {
        Self::load_joined(&[scope], inputs, outputs)
    }

    pub(crate) fn load_unbiased(scope: &Scope<'_>, inputs: usize, outputs: usize) -> anyhow::Result<Self> {
        Ok(Self::new(&scope.get("weight", &[outputs, inputs])?, vec![0.0; outputs]))
    }

    /// Several layers over one input as a single product, with their outputs side by side.
    pub(crate) fn load_joined(scopes: &[&Scope<'_>], inputs: usize, outputs: usize) -> anyhow::Result<Self> {
        let (mut weight, mut bias) = (Vec::new(), Vec::new());
        for scope in scopes {
            weight.append(&mut scope.get("weight", &[outputs, inputs])?);
            bias.append(&mut scope.get("bias", &[outputs])?);
        }
        Ok(Self::new(&weight, bias))
    }

    pub(crate) fn forward(&self, input: &Tensor, activation: Activation) -> Result<Tensor> {
        input.apply_op1_no_bwd(&Activated(self, activation))
    }

    /// The same product over bare rows, for steps too small to be worth a tensor.
    pub(crate) fn apply(&self, input: &[f32], activation: Activation) -> Result<Vec<f32>> {
        let width = self.weight.rows();
        let mut output = self.bias.repeat(input.len() / width);
        self.accumulate((input, input.len() / width, width), &mut output)?;
        activation.apply(&mut output);
        Ok(output)
    }

    /// `norm(residual + self(input))`.
    pub(crate) fn add_and_norm(&self, input: &Tensor, residual: &Tensor, norm: &LayerNorm) -> Result<Tensor> {
        input.apply_op2_no_bwd(residual, &AddedAndNormed(self, norm))
    }

    /// Adds the product to `output`. Starting from the bias and the residual saves a pass for each.
    fn accumulate(&self, (input, rows, width): (&[f32], usize, usize), output: &mut [f32]) -> Result<Shape> {
        let input = GemmInputA::Unpacked(NdTensorView::from_data([rows, width], input));
        let options = GemmOptions { beta: 1.0, ..GemmOptions::default() };
        gemm().gemm(output, input, GemmInputB::Packed(&self.weight), options).map_err(Error::debug)?;
        Ok((rows, self.bias.len()).into())
    }
}

struct Activated<'a>(&'a Linear, Activation);

impl CustomOp1 for Activated<'_> {
    fn name(&self) -> &'static str {
        "linear"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let Self(linear, activation) = *self;
        let input = matrix(storage, layout)?;
        let mut output = linear.bias.repeat(input.1);
        let shape = linear.accumulate(input, &mut output)?;
        if activation != Activation::Identity {
            output.par_chunks_mut(ROWS_PER_TASK * linear.bias.len()).for_each(|rows| activation.apply(rows));
        }
        Ok((CpuStorage::F32(output), shape))
    }
}

struct AddedAndNormed<'a>(&'a Linear, &'a LayerNorm);

impl CustomOp2 for AddedAndNormed<'_> {
    fn name(&self) -> &'static str {
        "linear-add-norm"
    }

    fn cpu_fwd(
        &self,
        input: &CpuStorage,
        layout: &Layout,
        residual: &CpuStorage,
        residual_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let Self(linear, norm) = *self;
        let (residual, _, width) = matrix(residual, residual_layout)?;
        let mut output = Vec::with_capacity(residual.len());
        for row in residual.chunks(width) {
            output.extend(row.iter().zip(&linear.bias).map(|(value, bias)| value + bias));
        }
        let shape = linear.accumulate(matrix(input, layout)?, &mut output)?;
        norm.apply(&mut output);
        Ok((CpuStorage::F32(output), shape))
    }
}
