//! What a remedy did, as tables.

use std::collections::BTreeMap;

use distract_core::{Category, excerpt};
use distract_findings::interventions::Finding;
use distract_findings::{AccuracyChange, FindingChange};

use crate::answer::flips_in_brief;
use crate::figures::label_name;
use crate::whole_percent;
use crate::{Grid, percent};

/// A later run beside the first.
pub struct BeforeAfter<'a> {
    pub before: &'a str,
    pub after: &'a str,
    /// `None` if they share no labelled sample.
    pub accuracy: Option<AccuracyChange>,
    /// Empty unless both have an `intervene` stage.
    pub findings: Vec<FindingChange>,
    pub label_names: &'a BTreeMap<String, String>,
}

impl BeforeAfter<'_> {
    /// `ending` tells apart the files of several such pairs. A table may be empty.
    pub fn grids(&self, ending: &str) -> [Grid; 2] {
        [self.accuracy_grid(&format!("accuracy{ending}")), self.finding_grid(&format!("findings{ending}"))]
    }

    fn accuracy_grid(&self, name: &str) -> Grid {
        let header = ["On the same samples", self.before, self.after, "change (95% interval)"];
        let Some(AccuracyChange { samples, unpaired, before, after, became_right, became_wrong, test }) = self.accuracy
        else {
            return Grid::new(name, &header, 1, []);
        };
        let points = |share: f64| format!("{:+.1}", 100.0 * share);
        let shares = |name: &str, before: f64, after: f64, interval: String| {
            let change = format!("{} points{interval}", points(after - before));
            vec![name.into(), percent(Some(before)), percent(Some(after)), change]
        };
        let interval = test.map(|test| format!(" ({} to {})", points(test.low), points(test.high)));
        let mut rows = vec![
            shares("accuracy", before.accuracy, after.accuracy, interval.unwrap_or_default()),
            shares("balanced accuracy", before.balanced_accuracy, after.balanced_accuracy, String::new()),
        ];
        rows.extend(before.auc.zip(after.auc).map(|(before, after)| {
            vec!["AUC".into(), format!("{before:.3}"), format!("{after:.3}"), format!("{:+.3}", after - before)]
        }));
        let counts = |name: &str, before: usize, after: usize| {
            vec![name.into(), before.to_string(), after.to_string(), String::new()]
        };
        rows.push(counts("right in this run alone", became_wrong, became_right));
        let left_out = if unpaired > 0 { format!(" ({unpaired} more are in only one run)") } else { String::new() };
        rows.push(counts(&format!("samples{left_out}"), samples, samples));
        Grid::new(name, &header, 1, rows)
    }

    fn finding_grid(&self, name: &str) -> Grid {
        let shift_in = |run: &str| format!("shift in {run}");
        let header = ["Finding", "edit", "toward", &shift_in(self.before), "flips", &shift_in(self.after), "flips"];
        let row = |change: &FindingChange| {
            let finding = change.finding();
            let [before, flips_before] = self.measured(change.before.as_ref(), finding);
            let [after, flips_after] = self.measured(change.after.as_ref(), finding);
            let token = excerpt(&spelling(finding), 40);
            vec![token, finding.edit.to_string(), self.toward(finding), before, flips_before, after, flips_after]
        };
        Grid::new(name, &header, 3, self.findings.iter().map(row))
    }

    fn toward(&self, finding: &Finding) -> String {
        finding.toward.as_ref().map_or("another answer".into(), |label| label_name(self.label_names, label))
    }

    /// The shift with its interval, and the flips with the controls'.
    fn measured(&self, measured: Option<&Finding>, finding: &Finding) -> [String; 2] {
        let Some(measured) = measured else { return ["not tested".into(), String::new()] };
        if measured.toward != finding.toward {
            return [format!("tested toward {}", self.toward(measured)), String::new()];
        }
        let interval = measured.low.zip(measured.high).map(|(low, high)| format!(" ({low:.3} to {high:.3})"));
        let flips = measured.flip_rate.zip(measured.control_flip_rate);
        let flips = flips.map(|(own, controls)| {
            format!("{} (controls {})", flips_in_brief(measured, Some(own)), whole_percent(controls))
        });
        [format!("{:.3}{}", measured.shift, interval.unwrap_or_default()), flips.unwrap_or_default()]
    }

    /// How to measure the first run's findings that the later one did not test. `None` if it tested them all.
    pub fn advice(&self) -> Option<String> {
        let mut tokens: Vec<String> = Vec::new();
        let old = self.findings.iter().filter_map(|change| change.before.as_ref().filter(|old| old.replicated));
        for token in old.map(spelling) {
            if !tokens.contains(&token) {
                tokens.push(token);
            }
        }
        let untested = self.findings.iter().filter(|change| change.after.is_none()).count();
        (untested > 0).then(|| {
            format!(
                "{} did not test {untested} of the findings of {}, which says nothing about their effect; to test them, \
                 put this under [intervene] in its manifest: also = [{}]",
                self.after,
                self.before,
                tokens.into_iter().map(|token| serde_json::Value::from(token).to_string()).collect::<Vec<_>>().join(", ")
            )
        })
    }
}

/// As `intervene.also` takes it.
fn spelling(finding: &Finding) -> String {
    if finding.category == Some(Category::Comment) { format!("// {}", finding.token) } else { finding.token.clone() }
}
