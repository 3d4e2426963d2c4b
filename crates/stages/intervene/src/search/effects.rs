//! What the probes say of each feature: one regression over them all, and how unsure it still is of each.
//!
//! A model has learnt more about a token that it has often met, and may have learnt nothing about a rare one. So features
//! are sorted by how often the dataset uses them, and the first probes show how large the effects in each sort are.

use std::collections::BTreeMap;

use distract_findings::{Cell, Coefficient, Regression};
use distract_syntax::edits::Form;

use super::items::Catalogue;
use super::probes::{mean, median};

/// What a probe's move has of noise, for each unit of variance that it has from its features.
const NOISE: f64 = 0.1;
const ALL_BUT_FREE: f64 = 1e-4;
/// No sort's variance is taken to be a smaller share of the mean, since a few strong features may have cancelled.
const SMALLEST_SHARE: f64 = 0.05;
/// A feature gets an interval only once the probes have taken the rest of its variance away.
const MOST_DOUBT_LEFT: f64 = 0.25;
const FEWEST_PROBES_FOR_A_SORT: usize = 12;

/// Features that are alike before any is measured: in the form that they are put in, and in the logarithm of their uses.
pub(super) type Sort = (Form, u32);

/// Probes that move the model alike, apart from their features: those of one round, one carrier and one form.
type Level = (usize, usize, Form);

struct Row {
    level: Level,
    /// That of its first item, and in the first round of nearly all.
    sort: Sort,
    features: Vec<Cell>,
    moved: f64,
}

pub(super) struct Effects<'c> {
    catalogue: &'c Catalogue,
    rows: Vec<Row>,
    /// Their columns come after the features'.
    levels: BTreeMap<Level, u32>,
    pub(super) sorts: Vec<Sort>,
    /// Each feature's variance before it is measured, as a share of `scale`.
    priors: Vec<f64>,
    scale: f64,
    /// In log-odds.
    pub(super) means: Vec<f64>,
    pub(super) is_measured: Vec<bool>,
}

impl<'c> Effects<'c> {
    pub(super) fn new(catalogue: &'c Catalogue) -> Self {
        let count = catalogue.features.len();
        let (rows, levels) = Default::default();
        let mut sorts: Vec<Sort> =
            catalogue.features.iter().map(|it| (Form::Name, (1 + it.uses).ilog2().min(9))).collect();
        for item in &catalogue.items {
            item.own.into_iter().for_each(|own| sorts[own as usize].0 = item.form);
        }
        Self {
            catalogue,
            rows,
            levels,
            sorts,
            priors: vec![1.0; count],
            scale: 0.0,
            means: vec![0.0; count],
            is_measured: vec![false; count],
        }
    }

    /// The items are of one form.
    pub(super) fn add(&mut self, items: &[usize], round: usize, carrier: usize, moved: f64) {
        let first = &self.catalogue.items[items[0]];
        let level = (round, carrier, first.form);
        let next = (self.means.len() + self.levels.len()) as u32;
        self.levels.entry(level).or_insert(next);
        let mut counts: BTreeMap<u32, f32> = BTreeMap::new();
        for &feature in items.iter().flat_map(|&item| &self.catalogue.items[item].features) {
            *counts.entry(feature).or_default() += 1.0;
            self.is_measured[feature as usize] = true;
        }
        let features = counts.into_iter().map(|(column, value)| Cell { column, value }).collect();
        let sort = first.own.map_or((first.form, 0), |own| self.sorts[own as usize]);
        self.rows.push(Row { level, sort, features, moved });
    }

    /// From the probes so far, each of which must be of one sort.
    pub(super) fn learn_priors(&mut self) {
        let mut moves: BTreeMap<Level, Vec<f64>> = BTreeMap::new();
        self.rows.iter().for_each(|row| moves.entry(row.level).or_default().push(row.moved));
        let levels: BTreeMap<Level, f64> =
            moves.into_iter().filter_map(|(level, all)| Some((level, median(all)?))).collect();
        let mut variances: BTreeMap<Sort, Vec<f64>> = BTreeMap::new();
        for row in &self.rows {
            let excess = row.moved - levels[&row.level];
            variances.entry(row.sort).or_default().push(excess * excess / row.features.len().max(1) as f64);
        }
        self.scale = mean(variances.values().flatten().copied()).unwrap_or(0.0);
        variances.retain(|_, all| all.len() >= FEWEST_PROBES_FOR_A_SORT && self.scale > 0.0);
        let shares: BTreeMap<Sort, f64> =
            variances.into_iter().filter_map(|(sort, all)| Some((sort, mean(all.into_iter())? / self.scale))).collect();
        // A sort with few features is of common ones, which are likely to matter most.
        let largest = shares.values().copied().fold(1.0, f64::max);
        let prior =
            |feature: usize| shares.get(&self.sorts[feature]).map_or(largest, |share| share.max(SMALLEST_SHARE));
        self.priors = (0..self.means.len()).map(prior).collect();
    }

    pub(super) fn fit(&mut self) {
        let fitted = self.regression(|_| 0).fit(&self.penalties());
        self.means = fitted.iter().take(self.means.len()).map(|coefficient| coefficient.value).collect();
    }

    /// Each feature's effect, with its interval where it was in enough probes for one.
    pub(super) fn coefficients(&self) -> Vec<Coefficient> {
        let mut coefficients = self.regression(|row| row).fit(&self.penalties());
        for ((coefficient, doubt), prior) in coefficients.iter_mut().zip(self.doubts()).zip(&self.priors) {
            // The estimate is drawn toward 0 by the share of its variance that the probes have left.
            let left = doubt * doubt / (prior * self.scale);
            let bias = coefficient.value.abs() * left / (1.0 - left);
            coefficient.margin = coefficient.margin.filter(|_| left < MOST_DOUBT_LEFT).map(|margin| margin + bias);
        }
        coefficients
    }

    /// Roughly each feature's standard error: a probe tells the more about it, the better its other features are known.
    pub(super) fn doubts(&self) -> Vec<f64> {
        let mut variances = self.priors.clone();
        for _ in 0..3 {
            let mut precisions: Vec<f64> = self.priors.iter().map(|prior| 1.0 / prior).collect();
            for row in &self.rows {
                let all =
                    self.noise(row) + row.features.iter().map(|cell| variances[cell.column as usize]).sum::<f64>();
                row.features
                    .iter()
                    .for_each(|cell| precisions[cell.column as usize] += 1.0 / (all - variances[cell.column as usize]));
            }
            variances = precisions.into_iter().map(|precision| 1.0 / precision).collect();
        }
        variances.into_iter().map(|variance| (variance * self.scale).sqrt()).collect()
    }

    fn noise(&self, row: &Row) -> f64 {
        NOISE * row.features.iter().map(|cell| self.priors[cell.column as usize]).sum::<f64>().max(SMALLEST_SHARE)
    }

    /// Intervals need several groups, and cost a fit for each of their folds.
    fn regression(&self, group: fn(usize) -> usize) -> Regression {
        let mut regression = Regression::default();
        for (number, row) in self.rows.iter().enumerate() {
            regression.add_row(
                group(number),
                1.0 / self.noise(row),
                row.moved,
                row.features.iter().copied().chain([Cell { column: self.levels[&row.level], value: 1.0 }]),
            );
        }
        regression
    }

    fn penalties(&self) -> Vec<f64> {
        self.priors.iter().map(|prior| 1.0 / prior).chain(self.levels.values().map(|_| ALL_BUT_FREE)).collect()
    }
}
