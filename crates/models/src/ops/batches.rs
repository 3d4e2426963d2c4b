use std::cmp::Reverse;

use anyhow::Result;
use rayon::prelude::*;

/// Rows in one forward pass: enough to use each weight many times for each time that it is fetched, and few
/// enough that the activations stay in the cache.
const BATCH_ROWS: usize = 512;

/// Runs `forward` over batches of about equal size, one for each thread at a time, and returns the outputs in the
/// inputs' order. Whole passes are the cheapest thing to share out; a thread that has none left steals from the
/// matrix products of another's.
pub(crate) fn in_packed_batches<I: Sync, O: Send>(
    inputs: &[&I],
    rows: impl Fn(&I) -> usize,
    forward: impl Fn(&[&I]) -> Result<Vec<O>> + Sync,
) -> Result<Vec<O>> {
    let total: usize = inputs.iter().map(|input| rows(input)).sum();
    // Splitting a small batch would have each thread fetch all the weights, where sharing its products does not.
    let count = match total.div_ceil(BATCH_ROWS) {
        _ if total < BATCH_ROWS / 4 => 1,
        count => count.next_multiple_of(rayon::current_num_threads()),
    };
    let mut order: Vec<usize> = (0..inputs.len()).collect();
    order.sort_by_key(|&index| Reverse(rows(inputs[index])));
    let mut batches = vec![(0, Vec::new()); count.min(inputs.len())];
    for index in order {
        if let Some((size, members)) = batches.iter_mut().min_by_key(|(size, _)| *size) {
            *size += rows(inputs[index]).max(1);
            members.push(index);
        }
    }
    let run = |(_, members): (usize, Vec<usize>)| {
        let outputs = forward(&members.iter().map(|&index| inputs[index]).collect::<Vec<_>>())?;
        Ok(members.into_iter().zip(outputs).collect())
    };
    let outputs: Vec<Vec<(usize, O)>> = batches.into_par_iter().with_max_len(1).map(run).collect::<Result<_>>()?;
    let mut outputs: Vec<(usize, O)> = outputs.into_iter().flatten().collect();
    outputs.sort_by_key(|(index, _)| *index);
    Ok(outputs.into_iter().map(|(_, output)| output).collect())
}
