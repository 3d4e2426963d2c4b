//! A chart's words and marks, before they are given a width.

use serde_json::{Value, json};

use super::marks::{Colour, Mark, at};
use super::rows::{ChartRow, RowGroup, RowStyle};
use super::scale::{Measure, Scale};

/// The words around a chart. They are in its file too, so that it can be read alone.
#[derive(Debug, Clone, Default)]
pub struct Captions {
    /// What it shows, and in which direction.
    pub title: String,
    /// What the horizontal scale measures.
    pub axis: String,
    /// How to read its marks, and what it leaves out.
    pub note: String,
}

pub struct Chart {
    pub(super) name: String,
    pub(super) captions: Captions,
    pub(super) body: Body,
    pub(super) legend: Vec<LegendEntry>,
    /// The numbers along the horizontal scale.
    pub(super) ticks: Vec<Mark>,
}

pub(super) enum Body {
    Rows(Vec<DrawnGroup>),
    Plot { vertical_axis: &'static str, height: f64, marks: Vec<Mark> },
}

pub(super) struct DrawnGroup {
    pub(super) heading: String,
    pub(super) rows: Vec<DrawnRow>,
}

pub(super) struct DrawnRow {
    pub(super) row: ChartRow,
    pub(super) marks: Vec<Mark>,
}

pub(super) struct LegendEntry {
    pub(super) name: String,
    pub(super) dot: Mark,
}

impl LegendEntry {
    pub(super) fn new(name: impl Into<String>, colour: Colour, is_filled: bool) -> Self {
        Self { name: name.into(), dot: Mark::Dot { centre: at(0.5, 6.0), colour, is_filled } }
    }
}

impl Chart {
    /// Says what each colour stands for.
    pub fn with_legend(self, colours: impl IntoIterator<Item = (String, Colour)>) -> Self {
        let legend = colours.into_iter().map(|(name, colour)| LegendEntry::new(name, colour, true)).collect();
        Self { legend, ..self }
    }

    /// `name` is the stem of its file. All the rows share one scale.
    pub fn of_rows(name: &str, captions: Captions, measure: Measure, groups: Vec<RowGroup>) -> Self {
        let scale = Scale::covering(measure, groups.iter().flat_map(|group| &group.rows).flat_map(ChartRow::values));
        Self::on_scale(name, captions, &scale, groups)
    }

    pub(crate) fn on_scale(name: &str, captions: Captions, scale: &Scale, groups: Vec<RowGroup>) -> Self {
        let draw = |RowGroup { heading, rows }| DrawnGroup {
            heading,
            rows: rows.into_iter().map(|row: ChartRow| DrawnRow { marks: row.marks(scale), row }).collect(),
        };
        let body = Body::Rows(groups.into_iter().filter(|group| !group.rows.is_empty()).map(draw).collect());
        let ticks = scale.ticks().into_iter().map(|tick| Mark::Tick { across: tick.across, text: tick.text }).collect();
        Self { name: name.into(), captions, body, legend: Vec::new(), ticks }
    }

    /// The words, values and colours of its rows, which the Python package paints on matplotlib's axes.
    pub fn description(&self) -> Value {
        let row = |DrawnRow { row, .. }: &DrawnRow| {
            json!({
                "rank": row.rank,
                "label": row.shown_label(),
                "detail": row.detail,
                "estimate": row.estimate,
                "colour": row.colour.on_paper(),
                "is_filled": row.style != RowStyle::HollowDot,
            })
        };
        let group = |group: &DrawnGroup| json!({ "heading": group.heading, "rows": group.rows.iter().map(row).collect::<Value>() });
        let groups = match &self.body {
            Body::Rows(groups) => groups.as_slice(),
            Body::Plot { .. } => &[],
        };
        json!({ "axis": self.captions.axis, "groups": groups.iter().map(group).collect::<Value>() })
    }
}
