//! Where the runs differ, as pictures. A run has the same colour in each.

use distract_core::excerpt;
use distract_findings::interventions::Finding;
use distract_findings::{Direction, Estimate, FindingChange};

use super::{ComparisonPage, SharedDistractors};
use crate::{
    BeforeAfter, Captions, Chart, ChartRow, Colour, Measure, RowGroup, RowStyle, counted, edit_in_brief, label_name,
    percent_estimate, share, share_with_drastic_step, thousandths, whole_percent,
};

const FINDINGS_CHARTED: usize = 5;
const LONGEST_NAME: usize = 26;

impl ComparisonPage<'_> {
    /// The most telling first.
    pub(super) fn charts(&self) -> Vec<Chart> {
        let findings = (1..).zip(self.changes).filter_map(|(number, change)| self.findings(number, change));
        findings.chain(self.accuracy()).chain([self.reductions()]).chain(self.overlap()).collect()
    }

    /// Runs of one name are told apart by their folders, whose ends differ.
    fn short_name(&self, number: usize) -> String {
        let name = self.runs[number].name;
        let excess = name.chars().count().saturating_sub(LONGEST_NAME);
        if excess == 0 { name.into() } else { format!("…{}", name.chars().skip(excess).collect::<String>()) }
    }

    fn row(&self, number: usize, estimate: Option<Estimate>, text: String) -> ChartRow {
        ChartRow { colour: Colour::numbered(number), ..ChartRow::new(self.short_name(number), estimate, text) }
    }

    /// `later` is the place of the run that `change` sets beside the first.
    fn findings(&self, later: usize, change: &BeforeAfter<'_>) -> Option<Chart> {
        let gap = |change: &FindingChange| change.comparable().map_or(-1.0, |[old, new]| (old.shift - new.shift).abs());
        let mut findings: Vec<&FindingChange> = change.findings.iter().collect();
        findings.sort_by(|left, right| gap(right).total_cmp(&gap(left)));
        let group = |both: &&FindingChange| {
            let finding = both.finding();
            let toward = match &finding.toward {
                Some(label) => format!(", toward \"{}\"", label_name(change.label_names, label)),
                None => String::new(),
            };
            let heading = format!("{} {}{toward}", excerpt(&finding.token, 36), edit_in_brief(finding));
            let rows =
                vec![self.shift(0, both.before.as_ref(), finding), self.shift(later, both.after.as_ref(), finding)];
            RowGroup { heading, rows }
        };
        let mut note = "Each dot is a shift with its 95% interval. A hollow one is not replicated.".to_owned();
        if findings.len() > FINDINGS_CHARTED {
            note +=
                &format!(" These are {FINDINGS_CHARTED} of {}; those that changed most come first.", findings.len());
        }
        let captions = Captions {
            title: "How far each finding moves the model, in each run".into(),
            axis: "probability moved, beyond the controls".into(),
            note,
        };
        let name = if self.changes.len() == 1 { "findings".into() } else { format!("findings_{}", later + 1) };
        let groups = findings.iter().take(FINDINGS_CHARTED).map(group).collect();
        (!findings.is_empty()).then(|| Chart::of_rows(&name, captions, Measure::Difference, groups))
    }

    fn shift(&self, run: usize, measured: Option<&Finding>, finding: &Finding) -> ChartRow {
        let Some(measured) = measured.filter(|measured| measured.toward == finding.toward) else {
            return self.row(run, None, "not tested".into());
        };
        let shift = Estimate { value: measured.shift, low: measured.low, high: measured.high };
        let style = if measured.replicated { RowStyle::Dot } else { RowStyle::HollowDot };
        ChartRow { style, ..self.row(run, Some(shift), thousandths(measured.shift)) }
    }

    fn accuracy(&self) -> Option<Chart> {
        let row = |(number, change): (usize, &BeforeAfter<'_>)| {
            let change = change.accuracy?;
            let value = 100.0 * (change.after.accuracy - change.before.accuracy);
            let low = change.test.map(|test| 100.0 * test.low);
            let high = change.test.map(|test| 100.0 * test.high);
            let range = low.zip(high).map(|(low, high)| format!(" ({low:+.1} to {high:+.1})"));
            Some(self.row(
                number,
                Some(Estimate { value, low, high }),
                format!("{value:+.1}{}", range.unwrap_or_default()),
            ))
        };
        let rows: Vec<ChartRow> = (1..).zip(self.changes).filter_map(row).collect();
        let captions = Captions {
            title: format!("Accuracy lost (left) or gained (right) against {}", self.short_name(0)),
            axis: "percentage points".into(),
            note: "Measured sample by sample, on those that both runs predicted. Lines are 95% intervals.".into(),
        };
        let has_rows = !rows.is_empty();
        let groups = vec![RowGroup { heading: String::new(), rows }];
        has_rows.then(|| Chart::of_rows("accuracy", captions, Measure::Difference, groups))
    }

    fn reductions(&self) -> Chart {
        let group = |(heading, direction): (&str, Option<Direction>)| {
            let row = |number: usize| {
                let estimate = share_with_drastic_step(self.runs[number].summary, direction);
                self.row(number, estimate, estimate.map_or("none reduced".into(), percent_estimate))
            };
            RowGroup { heading: heading.into(), rows: (0..self.runs.len()).map(row).collect() }
        };
        let kinds =
            [("Either way", None), ("Upwards", Some(Direction::Increase)), ("Downwards", Some(Direction::Decrease))];
        let captions = Captions {
            title: "In how many samples a removal moves the score sharply".into(),
            axis: "share of the reduced samples".into(),
            note: "Sharply means by the threshold or more. Lines are 95% intervals.".into(),
        };
        Chart::of_rows("shares", captions, Measure::ShareOfAll, kinds.map(group).into())
    }

    fn overlap(&self) -> Option<Chart> {
        let group = |shared: &SharedDistractors| {
            let bar = |label: String, count: u64, colour| {
                let share = share(count, shared.in_either()).unwrap_or(0.0);
                let estimate = Some(Estimate { value: share, low: None, high: None });
                let row = ChartRow::new(label, estimate, format!("{count} ({})", whole_percent(share)));
                ChartRow { colour, style: RowStyle::Bar, ..row }
            };
            let only = |run, count| bar(format!("only {}", self.short_name(run)), count, Colour::numbered(run));
            RowGroup {
                heading: format!("On {} that both reduced", counted(shared.samples, "sample")),
                rows: vec![
                    bar("in both".into(), shared.in_both, Colour::PALE),
                    only(shared.first, shared.first_only),
                    only(shared.second, shared.second_only),
                ],
            }
        };
        let groups: Vec<RowGroup> = self.shared.iter().filter(|shared| shared.in_either() > 0).map(group).collect();
        let captions = Captions {
            title: "How many distractors two runs share".into(),
            axis: "share of those that either run has".into(),
            note: "A distractor is shared if both runs took out that token, at that place, in a drastic step of the \
                same direction. Bystanders count too, so even unrelated models share some."
                .into(),
        };
        (!groups.is_empty()).then(|| Chart::of_rows("shared_distractors", captions, Measure::ShareOfAll, groups))
    }
}
