//! Charts with a row for each token, label or run.

use distract_core::excerpt;
use distract_findings::Estimate;

use super::marks::{Colour, Mark, Stroke, at};
use super::scale::Scale;

pub(super) const ROW_HEIGHT: f64 = 26.0;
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
    /// Its place in a ranking, for whoever shows only the first few.
    pub rank: Option<u64>,
    /// Where the row leads, in a page.
    pub link: Option<String>,
    /// `None` leaves the row blank, and its text says why.
    pub estimate: Option<Estimate>,
    /// The numbers, as they are printed beside the row.
    pub text: String,
    /// Whether a page sets those in bold.
    pub is_stressed: bool,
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
            rank: None,
            link: None,
            estimate,
            text: text.replace('-', "−"),
            is_stressed: false,
            colour: Colour::GREY,
            style: RowStyle::Dot,
            earlier: None,
        }
    }

    pub(super) fn shown_label(&self) -> String {
        excerpt(&self.label, LONGEST_LABEL)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = f64> {
        self.estimate.into_iter().chain(self.earlier.and_then(|earlier| earlier.estimate)).flat_map(values_of)
    }

    pub(super) fn marks(&self, scale: &Scale) -> Vec<Mark> {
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
