//! Charts with a row for each token, label or run.

use distract_core::excerpt;
use distract_findings::{Direction, Estimate, Lift};

use super::marks::{Colour, Mark, Stroke, at};
use super::scale::{Measure, Scale};
use super::{Body, Captions, Chart, DrawnGroup, DrawnRow, ROW_HEIGHT};
use crate::interval;

const LONGEST_LABEL: usize = 36;
const MIDDLE: f64 = ROW_HEIGHT / 2.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RowStyle {
    Dot,
    /// For what is not shown to be more than chance.
    HollowDot,
    Bar,
}

#[derive(Debug, Clone)]
pub struct ChartRow {
    pub label: String,
    pub is_code: bool,
    /// A few words after the label.
    pub detail: String,
    /// Where the row leads, in a page.
    pub link: Option<String>,
    /// `None` leaves the row blank, and its text says why.
    pub estimate: Option<Estimate>,
    /// The numbers, as they are printed beside the row.
    pub text: String,
    pub colour: Colour,
    pub style: RowStyle,
    pub earlier: Option<EarlierValue>,
}

/// What a row's value is compared with. It is drawn just above.
#[derive(Debug, Clone, Copy)]
pub struct EarlierValue {
    pub estimate: Option<Estimate>,
    pub colour: Colour,
    pub style: RowStyle,
}

/// Rows under a heading, which may be empty.
#[derive(Debug, Clone)]
pub struct RowGroup {
    pub heading: String,
    pub rows: Vec<ChartRow>,
}

impl ChartRow {
    /// A grey dot, with a plain label. A hyphen in `text` is taken for a minus sign.
    pub fn new(label: impl Into<String>, estimate: Option<Estimate>, text: String) -> Self {
        Self {
            label: label.into(),
            is_code: false,
            detail: String::new(),
            link: None,
            estimate,
            text: text.replace('-', "−"),
            colour: Colour::GREY,
            style: RowStyle::Dot,
            earlier: None,
        }
    }

    pub(super) fn shown_label(&self) -> String {
        excerpt(&self.label, LONGEST_LABEL)
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.estimate.into_iter().chain(self.earlier.and_then(|earlier| earlier.estimate)).flat_map(values_of)
    }

    fn marks(&self, scale: &Scale) -> Vec<Mark> {
        let mut marks = Vec::new();
        for tick in scale.ticks() {
            let colour = if tick.is_origin { Colour::GREY } else { Colour::RULE };
            marks.push(Mark::Line {
                from: at(tick.across, 0.0),
                to: at(tick.across, ROW_HEIGHT),
                colour,
                stroke: Stroke::Thin,
            });
        }
        let mut lane = Lane { scale, middle: MIDDLE, cap: 4.0 };
        if let Some(EarlierValue { estimate, colour, style }) = self.earlier {
            let upper = Lane { scale, middle: MIDDLE - 4.5, cap: 2.5 };
            marks.extend(estimate.into_iter().flat_map(|estimate| upper.marks(estimate, colour, style)));
            lane = Lane { middle: MIDDLE + 4.5, ..upper };
        }
        marks.extend(self.estimate.into_iter().flat_map(|estimate| lane.marks(estimate, self.colour, self.style)));
        marks
    }
}

/// Where in its row a value is drawn, in pixels.
#[derive(Clone, Copy)]
struct Lane<'a> {
    scale: &'a Scale,
    middle: f64,
    /// How far the ends of an interval stand out.
    cap: f64,
}

impl Lane<'_> {
    fn marks(self, estimate: Estimate, colour: Colour, style: RowStyle) -> Vec<Mark> {
        let Self { scale, middle, cap } = self;
        let Estimate { value, low, high } = estimate;
        let across = |value: f64| scale.across(value).unwrap_or(0.0);
        let mut marks = Vec::new();
        if style == RowStyle::Bar {
            let bottom_right = at(across(value), middle + 7.0);
            marks.push(Mark::Bar { top_left: at(0.0, middle - 7.0), bottom_right, colour });
        }
        if let Some((low, high)) = low.zip(high) {
            let colour = if style == RowStyle::Bar { Colour::INK } else { colour };
            let line = |from, to| Mark::Line { from, to, colour, stroke: Stroke::Thick };
            marks.push(line(at(across(low), middle), at(across(high), middle)));
            let ends = [low, high].into_iter().filter_map(|end| scale.across(end));
            marks.extend(ends.map(|end| line(at(end, middle - cap), at(end, middle + cap))));
        }
        if values_of(estimate).any(|value| scale.across(value).is_none()) {
            marks.push(Mark::Arrow { tip: at(0.0, middle), colour });
        }
        if let Some(across) = scale.across(value).filter(|_| style != RowStyle::Bar) {
            marks.push(Mark::Dot { centre: at(across, middle), colour, is_filled: style == RowStyle::Dot });
        }
        marks
    }
}

fn values_of(Estimate { value, low, high }: Estimate) -> impl Iterator<Item = f64> {
    [Some(value), low, high].into_iter().flatten()
}

impl Chart {
    /// `name` is the stem of its file. All the rows share one scale.
    pub fn of_rows(name: &str, captions: Captions, measure: Measure, groups: Vec<RowGroup>) -> Self {
        let scale = Scale::covering(measure, groups.iter().flat_map(|group| &group.rows).flat_map(ChartRow::values));
        let draw = |RowGroup { heading, rows }| DrawnGroup {
            heading,
            rows: rows.into_iter().map(|row: ChartRow| DrawnRow { marks: row.marks(&scale), row }).collect(),
        };
        let body = Body::Rows(groups.into_iter().filter(|group| !group.rows.is_empty()).map(draw).collect());
        let ticks = scale.ticks().into_iter().map(|tick| Mark::Tick { across: tick.across, text: tick.text }).collect();
        Self { name: name.into(), captions, body, legend: Vec::new(), ticks }
    }

    /// Each lift with its interval, on a logarithmic scale. A filled dot is a discovery.
    pub fn lifts(name: &str, rows: &[(&str, &Lift)]) -> Self {
        Self::top_lifts(name, rows, rows.len())
    }

    /// The same for the first `count` of the rows, with a word about the rest.
    pub fn top_lifts(name: &str, rows: &[(&str, &Lift)], count: usize) -> Self {
        let row = |&(label, lift): &(&str, &Lift)| {
            let text = format!("{:.1}× ({})", lift.lift, interval(lift.low, lift.high, |end| format!("{end:.1}")));
            ChartRow {
                is_code: true,
                colour: Colour::of(Some(lift.direction)),
                style: if lift.discovery { RowStyle::Dot } else { RowStyle::HollowDot },
                ..ChartRow::new(label, Some(Estimate { value: lift.lift, low: lift.low, high: lift.high }), text)
            }
        };
        let moved = |direction| rows.iter().all(|(_, lift)| lift.direction == direction);
        let title = match (moved(Direction::Increase), moved(Direction::Decrease)) {
            (true, false) => "How often a removal raised the score sharply",
            (false, true) => "How often a removal lowered the score sharply",
            (true, true) => "Nothing to rank: no such removal moved the score sharply",
            (false, false) => "How often a removal moved the score sharply",
        };
        let mut note = "Lines are 95% intervals. Only a filled dot is beyond chance.".to_owned();
        if rows.iter().take(count).any(|(_, lift)| lift.lift == 0.0 || lift.low == Some(0.0)) {
            note += " An arrow means 0, which this scale cannot reach.";
        }
        if rows.len() > count {
            note += &format!(" These are the first {count} of {}.", rows.len());
        }
        let captions =
            Captions { title: title.into(), axis: "times as often as similar removals (log scale)".into(), note };
        let group = RowGroup { heading: String::new(), rows: rows.iter().take(count).map(row).collect() };
        Self::of_rows(name, captions, Measure::Ratio, vec![group])
    }
}
