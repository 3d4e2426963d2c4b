//! A dense layer's matrix product, cut into pieces that fit each level of the processor's memory.
//!
//! - A *block* of weights, [`DEPTH`] inputs by [`COLUMNS`] outputs, stays in the second-level cache while all the rows of
//!   a task pass over it. Meanwhile the next block is fetched.
//! - A block is a few *panels*, each as wide as the vectors that one step loads.
//! - A *tile*, [`ROWS`] rows by one panel, has its sums in registers.

mod tile;

use std::mem::MaybeUninit;

use rayon::prelude::*;

use self::tile::{Ahead, ROWS, Start, Tile, next_rows};
use crate::aligned::Aligned;
use crate::processor::{LINE, Processor, Widest, has_32_registers};

/// Products that are summed before they are added to the output. Of these sizes, it alone affects the bits.
const DEPTH: usize = 256;
const COLUMNS: usize = 192;
/// The most rows in a task. Its part of the output stays in the second-level cache too.
const TASK_ROWS: usize = 100 * ROWS;
/// The most lines of weights that are asked for at once. More would only wait for each other.
const MOST_LINES: usize = 16;
/// The fewest multiplications that are worth another thread's stealing.
const TASK_WORK: usize = 1 << 19;

/// The last step for some neighbouring values of the output, while they are in the cache. It is given the first one's index.
pub type Finish<'a> = &'a (dyn Fn(usize, &mut [f32]) + Sync);

/// A layer's weights, in the order in which they are read.
pub struct Dense {
    /// Each [`COLUMNS`] outputs have their blocks together. A panel has the weights of one input after another's, and is
    /// padded with zeros to whole vectors.
    packed: Aligned,
    bias: Vec<f32>,
    inputs: usize,
}

const fn panel_width(lanes: usize) -> usize {
    if has_32_registers(lanes) { 4 * lanes } else { 2 * lanes }
}

impl Dense {
    /// `weight` is `[outputs, inputs]`, as PyTorch stores it.
    pub fn new(weight: &[f32], bias: Vec<f32>) -> Self {
        Self::for_lanes(Widest.lanes(), weight, bias)
    }

    pub(crate) fn for_lanes(lanes: usize, weight: &[f32], bias: Vec<f32>) -> Self {
        let inputs = weight.len() / bias.len();
        assert!(inputs > 0 && weight.len() == inputs * bias.len(), "the weights do not fit the bias");
        let mut packed = Aligned::zeros(inputs * bias.len().next_multiple_of(lanes));
        let mut unfilled = &mut packed[..];
        for columns in weight.chunks(COLUMNS * inputs) {
            for start in (0..inputs).step_by(DEPTH) {
                let depth = DEPTH.min(inputs - start);
                for columns in columns.chunks(panel_width(lanes) * inputs) {
                    let width = (columns.len() / inputs).next_multiple_of(lanes);
                    let panel;
                    (panel, unfilled) = unfilled.split_at_mut(depth * width);
                    for (input, row) in panel.chunks_exact_mut(width).enumerate() {
                        for (packed, column) in row.iter_mut().zip(columns.chunks(inputs)) {
                            *packed = column[start + input];
                        }
                    }
                }
            }
        }
        Self { packed, bias, inputs }
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// `finish(residual + bias + input * weights)`, for the rows of `input`.
    pub fn multiply(&self, input: &[f32], residual: Option<&[f32]>, finish: Option<Finish<'_>>) -> Vec<f32> {
        self.multiply_on(Widest, input, residual, finish)
    }

    pub(crate) fn multiply_on(
        &self,
        processor: impl Processor,
        input: &[f32],
        residual: Option<&[f32]>,
        finish: Option<Finish<'_>>,
    ) -> Vec<f32> {
        let rows = input.len() / self.inputs;
        let length = rows * self.outputs();
        assert_eq!(input.len(), rows * self.inputs, "the input is not whole rows");
        assert!(residual.is_none_or(|residual| residual.len() == length), "the residual has another shape");
        let mut output = Vec::with_capacity(length);
        if rows == 0 {
            return output;
        }
        let across = self.outputs().div_ceil(COLUMNS);
        let worthwhile = (length * self.inputs / TASK_WORK).max(1);
        let down = rows.div_ceil(TASK_ROWS).max(worthwhile.min(rayon::current_num_threads()).div_ceil(across));
        let task_rows = rows.div_ceil(down).next_multiple_of(ROWS);
        let mut tasks = Vec::with_capacity(down * across);
        for (band, values) in output.spare_capacity_mut()[..length].chunks_mut(task_rows * self.outputs()).enumerate() {
            tasks.extend((0..across).map(|index| Task {
                layer: self,
                input,
                residual,
                finish,
                first_row: band * task_rows,
                first_column: index * COLUMNS,
                output: Vec::with_capacity(task_rows),
            }));
            for row in values.chunks_mut(self.outputs()) {
                for (task, piece) in tasks[band * across..].iter_mut().zip(row.chunks_mut(COLUMNS)) {
                    task.output.push(piece);
                }
            }
        }
        if worthwhile == 1 && self.packed.len() < TASK_WORK / 4 {
            tasks.into_iter().for_each(|task| task.run(processor));
        } else {
            tasks.into_par_iter().for_each(|task| task.run(processor));
        }
        #[allow(unsafe_code)]
        // SAFETY: each value is in one piece of one task, and a task starts by writing the bias to all of each piece.
        unsafe {
            output.set_len(length);
        }
        output
    }
}

/// A rectangle of the output, at most [`COLUMNS`] wide.
struct Task<'a> {
    layer: &'a Dense,
    input: &'a [f32],
    residual: Option<&'a [f32]>,
    finish: Option<Finish<'a>>,
    first_row: usize,
    first_column: usize,
    /// A piece of each row. Filling it with zeros first would cost a pass through memory.
    output: Vec<&'a mut [MaybeUninit<f32>]>,
}

impl Task<'_> {
    fn run(self, processor: impl Processor) {
        let Self { layer, input, residual, finish, first_row, first_column, output: mut pieces } = self;
        let lanes = processor.lanes();
        let rows = pieces.len();
        let columns = pieces[0].len();
        let padded = columns.next_multiple_of(lanes);
        let panel_width = panel_width(lanes);
        let tiles = rows.div_ceil(ROWS) * padded.div_ceil(panel_width);
        let bias = &layer.bias[first_column..][..columns];
        let index_of = |row: usize| (first_row + row) * layer.outputs() + first_column;
        let corner = pieces[0].as_ptr().cast::<f32>();
        let mut unstarted = &mut pieces[..];
        let mut output: Vec<&mut [f32]> = Vec::with_capacity(rows);
        let mut weights = &layer.packed[first_column * layer.inputs..];
        for start in (0..layer.inputs).step_by(DEPTH) {
            let depth = DEPTH.min(layer.inputs - start);
            let block;
            (block, weights) = weights.split_at(depth * padded);
            // Each step of each tile fetches its share of the next block.
            let steps = (depth / LINE).max(1);
            let lines = (weights.len().min(DEPTH * COLUMNS) / LINE).div_ceil(tiles * steps).min(MOST_LINES);
            let mut next_weights = weights.as_ptr();
            let mut row = 0;
            while row < rows {
                let tile_rows = row..row + next_rows(rows - row);
                if let Some(pieces) = unstarted.split_off_mut(..tile_rows.len()) {
                    let residual = residual.map(|residual| &residual[index_of(row)..]);
                    processor.run(Start { pieces, bias, residual, stride: layer.outputs(), started: &mut output });
                }
                let input = &input[(first_row + row) * layer.inputs + start..];
                let next_input = |below: usize| input.as_ptr().wrapping_add(below * layer.inputs);
                let next_output = |below: usize| corner.wrapping_add((row + below) * layer.outputs());
                for (index, panel) in block.chunks(depth * panel_width).enumerate() {
                    // The panels take turns to fetch the rows below.
                    let below = ROWS + 2 * index % ROWS;
                    let rows = [next_input(below), next_input(below + 1), next_output(below), next_output(below + 1)];
                    let ahead = Ahead { weights: next_weights, lines, rows };
                    next_weights = next_weights.wrapping_add(steps * lines * LINE);
                    let output = &mut output[tile_rows.clone()];
                    let column = index * panel_width;
                    let vectors = panel_width.min(padded - column) >> lanes.ilog2();
                    let tile = Tile { input, stride: layer.inputs, depth, panel, output, column, ahead };
                    if column + vectors * lanes <= columns {
                        tile.add(processor, vectors);
                    } else {
                        tile.add_ragged(processor, vectors);
                    }
                }
                row = tile_rows.end;
                if let Some(finish) = finish.filter(|_| start + depth == layer.inputs) {
                    tile_rows.for_each(|row| finish(index_of(row), output[row]));
                }
            }
        }
    }
}
