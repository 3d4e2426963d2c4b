use anyhow::Result;

use crate::features::PADDING;
use crate::weights::Scope;

/// A table of vectors. It stays in the host's memory on every device.
pub(crate) struct Embedding {
    pub(crate) values: Vec<f32>,
    pub(crate) width: usize,
}

impl Embedding {
    pub(crate) fn load(scope: &Scope<'_>, rows: usize, width: usize) -> Result<Self> {
        Ok(Self { values: scope.get("weight", &[rows, width])?, width })
    }

    pub(crate) fn rows(&self) -> usize {
        self.values.len() / self.width
    }

    pub(crate) fn get(&self, index: usize) -> Option<&[f32]> {
        self.values.chunks_exact(self.width).nth(index)
    }

    /// For an id that is known to be in the table.
    pub(crate) fn row(&self, id: u32) -> &[f32] {
        &self.values[id as usize * self.width..][..self.width]
    }

    /// Adds the rows that are not padding, each multiplied by `scale`, to `sum`.
    pub(crate) fn add(&self, ids: &[u32], scale: f32, sum: &mut [f32]) {
        for &id in ids.iter().filter(|&&id| id != PADDING) {
            sum.iter_mut().zip(self.row(id)).for_each(|(sum, value)| *sum += scale * value);
        }
    }
}
