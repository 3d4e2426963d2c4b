//! A tensor that has been found in a file, and is read when it is asked for.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Result, bail, ensure};
use distract_kernels::Dense;

use super::merging::Overlap;
use super::stored::StoredTensor;
use crate::advice::MERGE;

pub(super) struct TensorInFile {
    pub(super) path: PathBuf,
    pub(super) stored: StoredTensor,
    pub(super) update: Option<Box<Update>>,
    /// Whether it is an adapter's, in place of one of the base model's.
    pub(super) replaces_another: bool,
}

impl TensorInFile {
    pub(super) fn new(path: impl Into<PathBuf>, stored: StoredTensor) -> Self {
        Self { path: path.into(), stored, update: None, replaces_another: false }
    }

    pub(super) fn read(&self) -> Result<Vec<f32>> {
        self.stored.read(File::open(&self.path)?)
    }
}

pub(super) type Tensors = BTreeMap<String, TensorInFile>;

/// What a LoRA adds to one weight.
pub(super) struct Update {
    /// `[rank, inputs]`, which PEFT calls A.
    pub(super) down: TensorInFile,
    /// `[outputs, rank]`, which PEFT calls B.
    pub(super) up: TensorInFile,
    pub(super) scale: f32,
    /// Known once it has been added.
    pub(super) overlap: OnceLock<Overlap>,
}

impl Update {
    /// `weight` has the shape `[outputs, inputs]`.
    pub(super) fn add_to(&self, weight: &mut [f32], shape: &[usize]) -> Result<()> {
        let (&[rank, inputs], &[outputs, up_rank]) = (&self.down.stored.shape[..], &self.up.stored.shape[..]) else {
            bail!("its LoRA tensors are not matrices; {MERGE}");
        };
        ensure!(
            rank == up_rank && shape == [outputs, inputs],
            "its LoRA is for a layer of the shape {:?}, and it has {shape:?}; set model.base to the model that the \
             adapter was trained on",
            [outputs, inputs]
        );
        // On the CPU whatever the model runs on, so that the sum is made in f32.
        let times_down = Dense::new(&transposed(&self.down.read()?, inputs), vec![0.0; inputs]);
        let product = times_down.multiply(&self.up.read()?, None, None);
        self.overlap.get_or_init(|| Overlap::of(weight, &product, self.scale));
        weight.iter_mut().zip(product).for_each(|(value, change)| *value += self.scale * change);
        Ok(())
    }
}

/// A row-major matrix that has this many columns, with its columns as rows.
pub(super) fn transposed(values: &[f32], columns: usize) -> Vec<f32> {
    /// Rows that are read side by side, so that what is written fills a line of the cache.
    const BAND: usize = 16;
    let rows = values.len() / columns;
    let mut output = vec![0.0; values.len()];
    for (band_index, band) in values.chunks(BAND * columns).enumerate() {
        for (column, output_row) in output.chunks_mut(rows).enumerate() {
            let places = output_row[band_index * BAND..].iter_mut();
            places.zip(band[column..].iter().step_by(columns)).for_each(|(place, &value)| *place = value);
        }
    }
    output
}
