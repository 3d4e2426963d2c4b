//! The things that can be asked of an audit. Each figure comes from the rows of `programs`, of which there are some.

use anyhow::{Context, Result, ensure};
use distract_findings::audit::{Audit, WorstCase};
use distract_findings::{AuditChange, MIN_GROUPS};
use distract_present::{change_in_sway, counted};
use serde::Serialize;

/// A mean of figures that are all at a limit must not exceed it by its rounding.
const ROUNDING: f64 = 1e-12;

/// One thing that was asked of an audit, and its outcome.
#[derive(Debug, Default, Serialize)]
pub struct Condition {
    pub name: &'static str,
    pub passed: bool,
    /// The run's `swayed` or `sway`.
    pub value: f64,
    pub programs: usize,
    pub limit: Option<f64>,
    /// The baseline's `sway`, the rise from that, and the rise's 95% interval.
    pub baseline: Option<f64>,
    pub change: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub message: String,
}

impl Condition {
    pub(super) fn max_swayed(audit: &Audit, limit: f64) -> Self {
        let value = mean(audit, |program| program.swayed.into());
        let count = audit.programs.iter().filter(|program| program.swayed).count();
        let figure = format!("swayed is {value:.3} ({count} of {})", programs(audit));
        Self::of_limit("max-swayed", audit, value, limit, &figure)
    }

    pub(super) fn max_sway(audit: &Audit, limit: f64) -> Result<Self> {
        let least = mean(audit, |program| program.fall);
        let most = mean(audit, WorstCase::largest_fall);
        ensure!(
            is_within(least, limit) == is_within(most, limit),
            "the model did not tell every probability, so sway lies between {least:.3} and {most:.3}, on either side of \
             the limit of {limit}; have it give the probability of every label, or use --max-swayed"
        );
        let bounded = if most > least { "at least " } else { "" };
        let figure = format!("sway is {bounded}{least:.3} ({})", programs(audit));
        Ok(Self::of_limit("max-sway", audit, least, limit, &figure))
    }

    fn of_limit(name: &'static str, audit: &Audit, value: f64, limit: f64, figure: &str) -> Self {
        let passed = is_within(value, limit);
        let message = format!("{figure}, {} the limit of {limit}", if passed { "within" } else { "above" });
        Self { name, passed, value, programs: audit.programs.len(), limit: Some(limit), message, ..Self::default() }
    }

    /// `name` is that of the earlier run.
    pub(super) fn baseline(earlier: &Audit, audit: &Audit, name: &str) -> Result<Self> {
        let change = AuditChange::between(earlier, audit);
        let shared = change.map_or(0, |change| change.sway.count);
        let AuditChange { sway, is_bounded, may_have_risen, .. } = change.filter(|it| it.unpaired == 0).with_context(|| {
            format!(
                "the baseline {name} audited other programs: it has {}, this run has {}, and {shared} have the same id \
                 and code in both; run both on the same data, with the same seed, and with models that can read the \
                 same programs",
                earlier.programs.len(),
                audit.programs.len()
            )
        })?;
        let test = sway.test.with_context(|| {
            format!(
                "a rise cannot be told from chance in fewer than {MIN_GROUPS} unrelated programs; audit more of them"
            )
        })?;
        ensure!(
            may_have_risen == sway.has_risen(),
            "the models did not tell every probability, so sway may or may not be higher than in {name}; have both give \
             the probability of every label, or use --max-swayed"
        );
        let verdict = match sway.has_risen() {
            true => "higher by more than chance",
            false if sway.has_fallen() => "lower by more than chance",
            false => "not shown to be higher",
        };
        let bounded = if is_bounded { "at least " } else { "" };
        Ok(Self {
            name: "baseline",
            passed: !sway.has_risen(),
            value: sway.after,
            programs: sway.count,
            limit: None,
            baseline: Some(sway.before),
            change: Some(test.shift),
            low: Some(test.low),
            high: Some(test.high),
            message: format!(
                "sway is {bounded}{:.3}, and {bounded}{:.3} in {name}: {verdict}, at {} on the same {}",
                sway.after,
                sway.before,
                change_in_sway(&sway),
                programs(audit)
            ),
        })
    }
}

fn is_within(value: f64, limit: f64) -> bool {
    value <= limit + ROUNDING
}

fn mean(audit: &Audit, value: impl Fn(&WorstCase) -> f64) -> f64 {
    audit.programs.iter().map(value).sum::<f64>() / audit.programs.len() as f64
}

fn programs(audit: &Audit) -> String {
    counted(audit.programs.len() as u64, "program")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sway_that_is_only_bounded_passes_only_if_its_worst_would() {
        let program = |at_least| WorstCase { fall: 0.2, original_score: 0.8, at_least, ..WorstCase::default() };
        let audit = Audit { programs: vec![program(true), program(false)], ..Audit::default() };
        let passed = |limit| Condition::max_sway(&audit, limit).ok().map(|condition| condition.passed);
        assert_eq!([0.1, 0.3, 0.5].map(passed), [Some(false), None, Some(true)]);
    }
}
