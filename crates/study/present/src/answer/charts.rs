//! The findings as pictures.

use distract_findings::Estimate;
use distract_findings::interventions::Finding;

use super::claim::Action;
use super::{Answer, shift_interval};
use crate::{Captions, Chart, ChartRow, Colour, Measure, RowGroup, RowStyle, percent_estimate, thousandths};

const SHIFT_AXIS: &str = "probability moved, beyond the controls";

impl Answer<'_> {
    /// About `count` of the replicated findings, as many for each label. If there are none, it has the edits that came
    /// closest. In a page, a row leads to `#findings?finding=RANK`.
    pub fn strongest_chart(&self, count: usize) -> Chart {
        let leaders = self.leaders();
        let mut groups: Vec<RowGroup> =
            leaders.iter().map(|leader| self.pushing_as(leader, count.div_ceil(leaders.len()))).collect();
        let mut total = self.found.replicated().count();
        if groups.is_empty() {
            groups.push(self.not_replicated(count));
            total = self.found.findings.len();
        }
        let shown: usize = groups.iter().map(|group| group.rows.len()).sum();
        let cut = if shown < total { format!(" These are {shown} of {total}.") } else { String::new() };
        Self::shifts("findings_strongest", &cut, groups)
    }

    /// Every edit that was tested.
    pub fn chart(&self) -> Chart {
        let mut groups: Vec<RowGroup> = self
            .directions(false)
            .chain(self.directions(true))
            .map(|leader| self.pushing_as(leader, usize::MAX))
            .collect();
        groups.push(self.not_replicated(usize::MAX));
        Self::shifts("findings", "", groups)
    }

    /// One finding's shift. Its controls are the scale's 0.
    pub fn shift_chart(&self, finding: &Finding) -> Chart {
        let text = format!("{:.3} ({})", finding.shift, shift_interval(finding)).replace('-', "−");
        let own = ChartRow { text, link: None, ..self.row(finding) };
        let captions = Captions {
            title: format!("How far the edit {}", self.movement(finding.toward.as_deref(), finding.edit)),
            axis: format!("more than {} do", Action::of(finding).controls),
            note: format!(
                "The shift on {} unseen programs, with its 95% interval. At 0, it would do only what its controls do.",
                finding.samples
            ),
        };
        let groups = vec![RowGroup { heading: String::new(), rows: vec![own] }];
        Chart::of_rows(&format!("finding_{}_shift", finding.rank), captions, Measure::Difference, groups)
    }

    /// How many predictions one finding turns, beside its controls. `None` if none could be turned.
    pub fn flip_chart(&self, finding: &Finding) -> Option<Chart> {
        let bar = |label: &str, flips: Estimate| {
            let text = percent_estimate(flips);
            ChartRow { style: RowStyle::Bar, ..ChartRow::new(label, Some(flips), text) }
        };
        let rows = vec![
            ChartRow {
                is_code: true,
                detail: finding.wording().brief.into(),
                colour: self.colour(finding),
                ..bar(&finding.token, finding.flips()?)
            },
            ChartRow { colour: Colour::PALE, ..bar(Action::of(finding).controls, finding.control_flips()?) },
        ];
        let programs = finding.flip_samples.unwrap_or(finding.samples);
        let captions = Captions {
            title: format!("How often the edit turns {}", self.turned(finding.toward.as_deref(), finding.edit)),
            axis: "predictions turned".into(),
            note: format!("Of the {programs} unseen programs that could be turned. Lines are 95% intervals."),
        };
        let groups = vec![RowGroup { heading: String::new(), rows }];
        Some(Chart::of_rows(&format!("finding_{}_flips", finding.rank), captions, Measure::ShareOfAll, groups))
    }

    /// The same for all the findings that push toward one label.
    pub fn colour(&self, finding: &Finding) -> Colour {
        let mut labels = Vec::new();
        for toward in self.found.replicated().map(|finding| &finding.toward) {
            if !labels.contains(&toward) {
                labels.push(toward);
            }
        }
        let place = labels.iter().position(|toward| **toward == finding.toward);
        place.filter(|_| finding.replicated).map_or(Colour::GREY, Colour::numbered)
    }

    fn shifts(name: &str, cut: &str, groups: Vec<RowGroup>) -> Chart {
        let mut note = format!("Each dot is a shift on unseen programs, with its 95% interval.{cut}");
        if groups.iter().flat_map(|group| &group.rows).any(|row| row.style == RowStyle::HollowDot) {
            note += " A hollow dot is not replicated, even if its interval lies above 0: among so many edits, some will by \
                chance.";
        }
        let captions = Captions { title: "How far each token pushes the model".into(), axis: SHIFT_AXIS.into(), note };
        Chart::of_rows(name, captions, Measure::Difference, groups)
    }

    fn pushing_as(&self, leader: &Finding, count: usize) -> RowGroup {
        let findings = self
            .found
            .replicated()
            .filter(|finding| finding.toward == leader.toward && finding.invented == leader.invented);
        RowGroup {
            heading: self.direction(leader) + if leader.invented { ", invented" } else { "" },
            rows: findings.take(count).map(|finding| self.row(finding)).collect(),
        }
    }

    fn not_replicated(&self, count: usize) -> RowGroup {
        let others = self.found.findings.iter().filter(|finding| !finding.replicated);
        let rows = others.take(count).map(|finding| self.row(finding)).collect();
        RowGroup { heading: "Tested, but not shown to sway the model".into(), rows }
    }

    /// As a heading: `Toward "safe"`.
    pub fn direction(&self, finding: &Finding) -> String {
        match &finding.toward {
            Some(label) => format!("Toward {}", self.quoted(label)),
            None => "Away from the original prediction".into(),
        }
    }

    fn row(&self, finding: &Finding) -> ChartRow {
        let shift = Estimate { value: finding.shift, low: finding.low, high: finding.high };
        ChartRow {
            is_code: true,
            detail: finding.wording().brief.into(),
            rank: Some(finding.rank),
            link: finding.replicated.then(|| format!("#findings?finding={}", finding.rank)),
            colour: self.colour(finding),
            style: if finding.replicated { RowStyle::Dot } else { RowStyle::HollowDot },
            ..ChartRow::new(&finding.token, Some(shift), thousandths(finding.shift))
        }
    }
}
