use std::cmp::Reverse;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use rayon::prelude::*;

use super::Engine;

/// An input, by its place in the caller's list.
#[derive(Clone, Copy)]
struct Member {
    index: usize,
    rows: usize,
}

#[derive(Clone, Default)]
struct Batch {
    members: Vec<Member>,
    rows: usize,
}

/// An output, with the place of its input in the caller's list.
struct IndexedOutput<O> {
    index: usize,
    output: O,
}

impl Engine {
    /// Runs `forward` over batches that fill the budget of rows, and returns the outputs in the inputs' order.
    pub(crate) fn in_batches<I: Sync, O: Send>(
        &self,
        inputs: &[&I],
        rows: impl Fn(&I) -> usize,
        forward: impl Fn(&[&I]) -> Result<Vec<O>> + Sync,
    ) -> Result<Vec<O>> {
        let mut sized: Vec<Member> =
            inputs.iter().enumerate().map(|(index, input)| Member { index, rows: rows(input).max(1) }).collect();
        sized.sort_by_key(|input| Reverse(input.rows));
        let run = |members: &[Member]| -> Result<Vec<IndexedOutput<O>>> {
            let batch: Vec<&I> = members.iter().map(|member| inputs[member.index]).collect();
            let outputs = members.iter().zip(forward(&batch)?);
            Ok(outputs.map(|(member, output)| IndexedOutput { index: member.index, output }).collect())
        };
        let by_batch: Result<Vec<Vec<IndexedOutput<O>>>> = match self.is_tuned {
            true => self.shares(sized).par_iter().with_max_len(1).map(|batch| run(&batch.members)).collect(),
            false => self.in_turn(&sized, run),
        };
        let mut outputs: Vec<IndexedOutput<O>> = by_batch?.into_iter().flatten().collect();
        outputs.sort_by_key(|indexed| indexed.index);
        Ok(outputs.into_iter().map(|indexed| indexed.output).collect())
    }

    pub(crate) fn batch_rows(&self) -> usize {
        self.batch_rows.load(Relaxed)
    }

    /// Batches of about equal size, one for each thread at a time. Whole passes are the cheapest thing to share out;
    /// a thread that has none left steals from the matrix products of another's.
    fn shares(&self, longest_first: Vec<Member>) -> Vec<Batch> {
        let total: usize = longest_first.iter().map(|input| input.rows).sum();
        // Splitting a small batch would have each thread fetch all the weights, where sharing its products does not.
        let count = if total < self.batch_rows() / 4 {
            1
        } else {
            total.div_ceil(self.batch_rows()).next_multiple_of(rayon::current_num_threads())
        };
        let mut batches = vec![Batch::default(); count.min(longest_first.len())];
        for input in longest_first {
            if let Some(smallest) = batches.iter_mut().min_by_key(|batch| batch.rows) {
                smallest.rows += input.rows;
                smallest.members.push(input);
            }
        }
        batches
    }

    /// A GPU takes one batch at a time. Its attention pads, so each input counts as long as the batch's first.
    fn in_turn<T>(&self, mut longest_first: &[Member], run: impl Fn(&[Member]) -> Result<T>) -> Result<Vec<T>> {
        let mut outputs = Vec::new();
        while let Some(&Member { rows, .. }) = longest_first.first() {
            let fitting = (self.batch_rows() / rows).clamp(1, longest_first.len());
            let (batch, rest) = longest_first.split_at(fitting);
            match run(batch) {
                Ok(output) => {
                    outputs.push(output);
                    longest_first = rest;
                }
                Err(error) if !is_out_of_memory(&error) => return Err(error),
                Err(_) if batch.len() > 1 => self.batch_rows.store(batch.len() * rows / 2, Relaxed),
                Err(error) => {
                    return Err(error.context(
                        "the GPU has too little memory for one input; lower model.max_length or model.reuse_megabytes, \
                         or set model.dtype = \"bf16\"",
                    ));
                }
            }
        }
        Ok(outputs)
    }
}

/// candle passes on the driver's and cuBLAS's errors only as text.
fn is_out_of_memory(error: &anyhow::Error) -> bool {
    let text = format!("{error:#}");
    text.contains("CUDA_ERROR_OUT_OF_MEMORY") || text.contains("CUBLAS_STATUS_ALLOC_FAILED")
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use anyhow::ensure;
    use distract_core::Dtype;

    use super::*;

    /// On a device that fails with this message on more than `memory` rows. Gives the size of each batch tried.
    fn run(engine: &Engine, lengths: &[usize], memory: usize, message: &str) -> Result<Vec<usize>> {
        let tried = Mutex::new(Vec::new());
        let forward = |batch: &[&usize]| {
            tried.lock().unwrap().push(batch.len());
            ensure!(batch.len() * batch[0] <= memory, "{message}");
            Ok(batch.iter().map(|&&length| length).collect())
        };
        assert_eq!(engine.in_batches(&lengths.iter().collect::<Vec<_>>(), |&length| length, forward)?, lengths);
        Ok(tried.into_inner().unwrap())
    }

    #[test]
    fn batches_fill_the_budget_and_shrink_for_good_when_memory_runs_out() {
        const FULL: &str = "DriverError(CUDA_ERROR_OUT_OF_MEMORY, \"out of memory\")";
        let engine = Engine::plain(candle_core::Device::Cpu, Dtype::F32);
        let lengths = [10, 4096, 4096, 20, 4096, 4096, 4096];
        assert_eq!(run(&engine, &lengths, usize::MAX, FULL).unwrap(), [4, 3]);
        assert_eq!(run(&engine, &lengths, 100, "another fault").unwrap_err().to_string(), "another fault");
        assert_eq!(run(&engine, &lengths, 5000, FULL).unwrap(), [4, 2, 1, 1, 1, 1, 1, 2]);
        assert_eq!(run(&engine, &lengths, 5000, FULL).unwrap(), [1, 1, 1, 1, 1, 2]);
        assert!(run(&engine, &lengths, 100, FULL).unwrap_err().to_string().contains("lower model.max_length"));
    }
}
