use candle_core::{CpuStorage, CustomOp2, Layout, Result, Shape, Tensor, bail};
use distract_kernels::{Heads, Scoring, Sequence};

use super::padded_attention::{MOST_SCORES, PaddedAttention};
use crate::engine::{Engine, values};

/// Multi-head attention within each sequence of a packed batch. One serves every layer of a pass.
pub(crate) struct Attention {
    heads: Heads,
    scoring: Scoring,
    sequences: Vec<Sequence>,
    /// `None` on the tuned path.
    plain: Option<PaddedAttention>,
}

impl Attention {
    pub(crate) fn new(engine: &Engine, heads: Heads, sequences: impl IntoIterator<Item = Sequence>) -> Result<Self> {
        Self::with_scoring(engine, heads, &Scoring::default(), sequences)
    }

    pub(crate) fn with_scoring(
        engine: &Engine,
        heads: Heads,
        scoring: &Scoring,
        sequences: impl IntoIterator<Item = Sequence>,
    ) -> Result<Self> {
        let sequences: Vec<Sequence> = sequences.into_iter().collect();
        let plain = match engine.is_tuned {
            true => None,
            false => Some(PaddedAttention::new(engine, heads, scoring, &sequences, MOST_SCORES)?),
        };
        Ok(Self { heads, scoring: scoring.clone(), sequences, plain })
    }

    /// Each row of `keys_values` is a key and then a value. It is only read, so it can serve many steps of decoding.
    pub(crate) fn forward(&self, queries: &Tensor, keys_values: &Tensor) -> Result<Tensor> {
        match &self.plain {
            None => queries.apply_op2_no_bwd(keys_values, self),
            Some(padded) => padded.forward(queries, keys_values),
        }
    }
}

impl CustomOp2 for Attention {
    fn name(&self) -> &'static str {
        "packed-attention"
    }

    fn cpu_fwd(
        &self,
        queries: &CpuStorage,
        layout: &Layout,
        keys_values: &CpuStorage,
        keys_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let heads = self.heads;
        let rows = |count: fn(&Sequence) -> usize| self.sequences.iter().map(count).sum::<usize>();
        if layout.dims() != [rows(|sequence| sequence.queries), heads.queries * heads.size]
            || keys_layout.dims() != [rows(|sequence| sequence.keys), 2 * heads.keys * heads.size]
        {
            bail!("the sequences' lengths do not fit the batch");
        }
        let queries = values(queries, layout)?;
        let keys_values = values(keys_values, keys_layout)?;
        let output = distract_kernels::attend(heads, &self.scoring, &self.sequences, queries, keys_values);
        Ok((CpuStorage::F32(output), layout.shape().clone()))
    }
}
