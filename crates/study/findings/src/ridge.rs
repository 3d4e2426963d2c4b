//! Sparse ridge regression, with intervals over groups.
//!
//! The normal equations are solved by conjugate gradients, which need only products with the sparse rows. Intervals
//! come from a jackknife: the fit is repeated without each fold of the groups. Unlike a formula for one coefficient at
//! a time, that allows for columns which nearly always come together, as `(` and `)` do.

use rayon::prelude::*;

use crate::MIN_GROUPS;

/// A prime, so that a dataset whose samples repeat a pattern still spreads each column over the folds.
const FOLDS: usize = 17;
/// The 97.5th percentile of Student's t, for 1, 2, 3 and more degrees of freedom.
const STUDENT: [f64; FOLDS - 1] =
    [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131, 2.120];
/// A solve ends when its error is this share of what it started with.
const FIT_TOLERANCE: f64 = 1e-6;
/// A refit starts from the whole fit, and needs only the first digits of its distance from there.
const REFIT_TOLERANCE: f64 = 1e-2;
const MAX_ITERATIONS: usize = 500;

/// A value that is not zero. Those of a whole study are in memory at once, so it is kept small.
#[derive(Debug, Clone, Copy)]
pub struct Cell {
    pub column: u32,
    pub value: f32,
}

#[derive(Debug)]
struct Row {
    /// Where its cells end, and those of the next row start.
    end: usize,
    group: usize,
    weight: f64,
    target: f64,
}

#[derive(Debug, Default)]
pub struct Regression {
    cells: Vec<Cell>,
    rows: Vec<Row>,
}

#[derive(Debug, Clone, Copy)]
pub struct Coefficient {
    pub value: f64,
    /// Half the width of its 95% interval. `None` if too few groups bear on it.
    pub margin: Option<f64>,
    /// The groups that have a cell in its column.
    pub groups: usize,
}

/// Which groups have a cell in one column.
#[derive(Debug, Clone, Default)]
struct Support {
    groups: usize,
    last_group: Option<usize>,
    folds: [bool; FOLDS],
}

impl Regression {
    pub fn add_row(&mut self, group: usize, weight: f64, target: f64, cells: impl IntoIterator<Item = Cell>) {
        self.cells.extend(cells);
        self.rows.push(Row { end: self.cells.len(), group, weight, target });
    }

    /// One coefficient for each of the `penalties`, which must be above 0.
    pub fn fit(&self, penalties: &[f64]) -> Vec<Coefficient> {
        let whole = Equations { regression: self, penalties, left_out: None };
        let values = whole.solve(vec![0.0; penalties.len()], FIT_TOLERANCE);

        let is_used = |fold: &usize| self.rows.iter().any(|row| row.group % FOLDS == *fold);
        let folds: Vec<usize> = (0..FOLDS).filter(is_used).collect();
        let refit = |&fold: &usize| Equations { left_out: Some(fold), ..whole }.solve(values.clone(), REFIT_TOLERANCE);
        let refits: Vec<Vec<f64>> = folds.par_iter().map(refit).collect();

        let coefficient = |(column, support): (usize, Support)| {
            let value = values[column];
            let squares: f64 = refits.iter().map(|refit| (refit[column] - value).powi(2)).sum();
            let variance = squares * (1.0 - 1.0 / folds.len() as f64);
            let own_folds = support.folds.iter().filter(|&&is_in| is_in).count();
            let has_interval = support.groups >= MIN_GROUPS && own_folds >= 2;
            let margin = has_interval.then(|| STUDENT[own_folds - 2] * variance.sqrt());
            Coefficient { value, margin, groups: support.groups }
        };
        self.supports(penalties.len()).into_iter().enumerate().map(coefficient).collect()
    }

    fn cells_of(&self, row: usize) -> &[Cell] {
        let start = if row == 0 { 0 } else { self.rows[row - 1].end };
        &self.cells[start..self.rows[row].end]
    }

    fn supports(&self, columns: usize) -> Vec<Support> {
        let mut by_group: Vec<usize> = (0..self.rows.len()).collect();
        by_group.sort_by_key(|&row| self.rows[row].group);
        let mut supports = vec![Support::default(); columns];
        for row in by_group {
            let group = self.rows[row].group;
            for cell in self.cells_of(row) {
                let support = &mut supports[cell.column as usize];
                support.groups += usize::from(support.last_group != Some(group));
                support.last_group = Some(group);
                support.folds[group % FOLDS] = true;
            }
        }
        supports
    }
}

/// The normal equations, `(XᵀWX + Λ) b = XᵀWy`, of all rows or of all but one fold's.
#[derive(Clone, Copy)]
struct Equations<'a> {
    regression: &'a Regression,
    penalties: &'a [f64],
    left_out: Option<usize>,
}

impl Equations<'_> {
    fn rows(&self) -> impl Iterator<Item = (&Row, &[Cell])> {
        let rows = self.regression.rows.iter().enumerate();
        rows.filter(|(_, row)| self.left_out != Some(row.group % FOLDS))
            .map(|(index, row)| (row, self.regression.cells_of(index)))
    }

    /// The left side's matrix, times a vector.
    fn apply(&self, vector: &[f64]) -> Vec<f64> {
        let mut product: Vec<f64> = vector.iter().zip(self.penalties).map(|(value, penalty)| value * penalty).collect();
        for (row, cells) in self.rows() {
            let mut fitted = 0.0;
            for cell in cells {
                fitted += f64::from(cell.value) * vector[cell.column as usize];
            }
            for cell in cells {
                product[cell.column as usize] += row.weight * fitted * f64::from(cell.value);
            }
        }
        product
    }

    /// Conjugate gradients from a first guess, preconditioned by the diagonal. Every sum runs in one fixed order.
    fn solve(&self, mut solution: Vec<f64>, tolerance: f64) -> Vec<f64> {
        let mut diagonal = self.penalties.to_vec();
        let mut residual: Vec<f64> = self.apply(&solution).into_iter().map(|value| -value).collect();
        for (row, cells) in self.rows() {
            for cell in cells {
                let value = f64::from(cell.value);
                diagonal[cell.column as usize] += row.weight * value * value;
                residual[cell.column as usize] += row.weight * value * row.target;
            }
        }
        let precondition =
            |residual: &[f64]| -> Vec<f64> { residual.iter().zip(&diagonal).map(|(left, own)| left / own).collect() };

        let mut direction = precondition(&residual);
        let mut error = dot(&residual, &direction);
        let small_enough = error * tolerance * tolerance;
        for _ in 0..MAX_ITERATIONS {
            if error <= small_enough {
                break;
            }
            let image = self.apply(&direction);
            let stride = error / dot(&direction, &image);
            add_multiple(&mut solution, stride, &direction);
            add_multiple(&mut residual, -stride, &image);

            let mut next_direction = precondition(&residual);
            let next_error = dot(&residual, &next_direction);
            add_multiple(&mut next_direction, next_error / error, &direction);
            direction = next_direction;
            error = next_error;
        }
        solution
    }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn add_multiple(sum: &mut [f64], factor: f64, vector: &[f64]) {
    for (sum, value) in sum.iter_mut().zip(vector) {
        *sum += factor * value;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ones(columns: &[u32]) -> Vec<Cell> {
        columns.iter().map(|&column| Cell { column, value: 1.0 }).collect()
    }

    #[test]
    fn the_fit_solves_the_normal_equations() {
        // [[3 + 1, 2], [2, 2 + 1]] b = [1 + 6, 6], so b = [9, 10] / 8.
        let mut regression = Regression::default();
        regression.add_row(0, 1.0, 1.0, ones(&[0]));
        regression.add_row(1, 2.0, 3.0, ones(&[0, 1]));
        let fit = regression.fit(&[1.0, 1.0]);
        assert!((fit[0].value - 9.0 / 8.0).abs() < 1e-9 && (fit[1].value - 10.0 / 8.0).abs() < 1e-9, "{fit:?}");
        assert_eq!([fit[0].groups, fit[1].groups], [2, 1]);
        assert_eq!([fit[0].margin, fit[1].margin], [None, None]);
    }

    #[test]
    fn the_interval_of_a_mean_is_students_however_often_a_group_repeats_itself() {
        for repeats in [1, 10] {
            let mut regression = Regression::default();
            for _ in 0..repeats {
                (0..5).for_each(|group| regression.add_row(group, 1.0, group as f64, ones(&[0])));
            }
            // The standard error of the mean of 0, 1, 2, 3 and 4 is √(2.5 / 5).
            let margin = regression.fit(&[1e-9])[0].margin.unwrap();
            assert!((margin - 2.776 * 0.5_f64.sqrt()).abs() < 1e-6, "{margin}");
        }
    }
}
