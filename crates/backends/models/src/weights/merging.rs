//! Whether a LoRA is already in the weights that it is about to be added to.
//!
//! PEFT's `merge_adapter()` changes no tensor's name, so only the values can tell. A weight is regressed on its LoRA's
//! change: the slope is near 1 if it holds that change, and near 0 if not. `scripts/adapters/doubts.py` does the same.

use anyhow::{Result, bail};

/// By how much one slope must be likelier than the other: about a thousand times.
const LOG_ODDS: f64 = 7.0;

/// The sums over one weight and its change.
#[derive(Debug, Clone, Copy)]
pub(super) struct Overlap {
    products: f64,
    squared_changes: f64,
    mean_squared_weight: f64,
}

impl Overlap {
    /// The change is `scale` times `unscaled`.
    pub(super) fn of(weight: &[f32], unscaled: &[f32], scale: f32) -> Self {
        let mut sums = Self { products: 0.0, squared_changes: 0.0, mean_squared_weight: 0.0 };
        for (&value, &change) in weight.iter().zip(unscaled) {
            let (value, change) = (f64::from(value), f64::from(scale * change));
            sums.products += value * change;
            sums.squared_changes += change * change;
            sums.mean_squared_weight += value * value;
        }
        sums.mean_squared_weight /= weight.len() as f64;
        sums
    }
}

/// A base that is saved apart from its adapter is trusted unless it shows the change. One file with both may have been
/// saved at any time, and must show that it lacks it.
pub(super) fn check(overlaps: &[Overlap], has_separate_base: bool) -> Result<()> {
    let sum = |term: &dyn Fn(&Overlap) -> f64| overlaps.iter().map(term).sum::<f64>();
    let squared_changes = sum(&|each| each.squared_changes);
    if squared_changes == 0.0 {
        return Ok(());
    }
    let slope = sum(&|each| each.products) / squared_changes;
    // Training ties a change to its weight, so the layers may disagree by more than chance would make them.
    let by_chance = sum(&|each| each.mean_squared_weight * each.squared_changes);
    let between_layers = sum(&|each| (each.products - slope * each.squared_changes).powi(2));
    let variance = by_chance.max(between_layers) / squared_changes.powi(2);
    let is_clearly = |value: f64| (slope - value).abs() < 0.5 && (slope - 0.5).abs() > LOG_ODDS * variance;
    if is_clearly(1.0) {
        bail!(
            "the weights seem to hold their LoRA's changes already, and would get them twice; if it was merged, set \
             model.lora_merged = true, or else model.lora_merged = false"
        );
    }
    if !has_separate_base && !is_clearly(0.0) {
        bail!(
            "the weights hold a LoRA, and do not show whether it has been merged into them; set model.lora_merged = \
             true if they were saved after merge_adapter(), or else model.lora_merged = false"
        );
    }
    Ok(())
}
