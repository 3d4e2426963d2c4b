//! How often a finding comes again when its sample is reduced in another order.

use std::collections::HashMap;

use distract_core::{Category, UnitIndex};
use distract_store::{Stage, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Direction, Trace};

/// A non-blank unit of a drastic step of the default order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recurrence {
    pub sample_id: String,
    pub step: u32,
    pub unit: UnitIndex,
    pub token: String,
    pub category: Category,
    pub direction: Direction,
    /// `confirm` has not cleared it.
    pub cause: bool,
    pub other_orders: u64,
    /// The other orders that remove this very unit in a drastic step of the same direction.
    pub recurs: u64,
}

impl Table for Recurrence {
    const STAGE: Stage = Stage::AGGREGATE;
    const NAME: &'static str = "stability";
}

impl Recurrence {
    /// None for a sample that was reduced in one order.
    pub fn of(trace: &Trace, threshold: f64) -> Vec<Self> {
        let mut counts: HashMap<(UnitIndex, Direction), u64> = HashMap::new();
        for order in &trace.orders {
            for (scores, removed) in order.scores.windows(2).zip(order.removed.iter().skip(1)) {
                let Some(direction) = Direction::of(scores[1] - scores[0], threshold) else { continue };
                removed.iter().for_each(|&unit| *counts.entry((unit, direction)).or_default() += 1);
            }
        }
        let mut rows = Vec::new();
        for step in trace.moves().filter(|_| !trace.orders.is_empty()) {
            let Some(direction) = Direction::of(step.change, threshold) else { continue };
            rows.extend(trace.non_blank(&step.step.removed).map(|(index, unit)| Self {
                sample_id: trace.sample.sample_id.clone(),
                step: step.step.step,
                unit: index,
                token: unit.text.clone(),
                category: unit.category,
                direction,
                cause: step.causes().contains(&index),
                other_orders: trace.orders.len() as u64,
                recurs: counts.get(&(index, direction)).copied().unwrap_or(0),
            }));
        }
        rows
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stability {
    pub other_orders: u64,
    pub findings: u64,
    /// Summed over the findings.
    pub recurrences: u64,
    pub always: u64,
    pub never: u64,
    pub model_calls: u64,
}

impl Stability {
    pub fn add(&mut self, trace: &Trace, rows: &[Recurrence]) {
        self.other_orders = trace.orders.len() as u64;
        self.model_calls += trace.orders.iter().map(|order| order.model_calls).sum::<u64>();
        for row in rows {
            self.findings += 1;
            self.recurrences += row.recurs;
            self.always += u64::from(row.recurs == row.other_orders);
            self.never += u64::from(row.recurs == 0);
        }
    }

    /// The chance that a finding comes again in one other order.
    pub fn share(&self) -> Option<f64> {
        (self.findings > 0).then(|| self.recurrences as f64 / (self.findings * self.other_orders) as f64)
    }
}
