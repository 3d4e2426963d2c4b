//! Charts. One description is laid out twice: for a page, where it takes any width and its text keeps its size, and
//! as an SVG file for a paper.

mod file;
mod marks;
mod plots;
mod rows;
mod scale;

use anyhow::Result;
use distract_store::Folder;
use minijinja::{Value, context};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

pub use self::marks::Colour;
use self::marks::{Canvas, Mark, at};
pub use self::plots::Series;
pub use self::rows::{ChartRow, EarlierValue, RowGroup, RowStyle};
pub use self::scale::Measure;
use crate::template::render_own;

const ROW_HEIGHT: f64 = 26.0;
/// In a page, a chart with more rows has its scale above them too.
const ROWS_NEAR_THE_SCALE: usize = 12;
const PLOT_HEIGHT: f64 = 190.0;
/// What would change its meaning in a `data:` address.
const SPECIAL_IN_ADDRESS: &AsciiSet = &CONTROLS.add(b'%').add(b'#');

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
    name: String,
    captions: Captions,
    body: Body,
    legend: Vec<LegendEntry>,
    /// The numbers along the horizontal scale.
    ticks: Vec<Mark>,
}

enum Body {
    Rows(Vec<DrawnGroup>),
    Plot { vertical_axis: &'static str, marks: Vec<Mark> },
}

struct DrawnGroup {
    heading: String,
    rows: Vec<DrawnRow>,
}

struct DrawnRow {
    row: ChartRow,
    marks: Vec<Mark>,
}

struct LegendEntry {
    name: String,
    dot: Mark,
}

impl LegendEntry {
    fn new(name: impl Into<String>, colour: Colour, is_filled: bool) -> Self {
        Self { name: name.into(), dot: Mark::Dot { centre: at(0.5, 6.0), colour, is_filled } }
    }
}

impl Chart {
    /// Says what each colour stands for.
    pub fn with_legend(self, colours: impl IntoIterator<Item = (String, Colour)>) -> Self {
        let legend = colours.into_iter().map(|(name, colour)| LegendEntry::new(name, colour, true)).collect();
        Self { legend, ..self }
    }

    /// A `<figure>` for a [`Page`](crate::Page), with a link that saves its file.
    pub fn html(&self) -> String {
        let drawn = |marks: &[Mark]| Canvas::PAGE.draw(marks);
        let row = |DrawnRow { row, marks }: &DrawnRow| {
            context! {
                label => row.shown_label(),
                is_code => row.is_code,
                detail => &row.detail,
                link => &row.link,
                text => &row.text,
                marks => drawn(marks),
            }
        };
        let group = |group: &DrawnGroup| {
            context! { heading => &group.heading, rows => group.rows.iter().map(row).collect::<Value>() }
        };
        let entry =
            |entry: &LegendEntry| context! { name => &entry.name, marks => drawn(std::slice::from_ref(&entry.dot)) };
        let body = match &self.body {
            Body::Rows(groups) => context! {
                is_plot => false,
                is_tall => groups.iter().map(|group| group.rows.len()).sum::<usize>() > ROWS_NEAR_THE_SCALE,
                groups => groups.iter().map(group).collect::<Value>(),
            },
            Body::Plot { vertical_axis, marks } => {
                context! { is_plot => true, vertical_axis => *vertical_axis, marks => drawn(marks) }
            }
        };
        let values = context! {
            name => &self.name,
            title => &self.captions.title,
            axis => &self.captions.axis,
            note => &self.captions.note,
            body,
            legend => self.legend.iter().map(entry).collect::<Value>(),
            ticks => drawn(&self.ticks),
            row_height => ROW_HEIGHT.to_string(),
            plot_height => PLOT_HEIGHT.to_string(),
            file => utf8_percent_encode(&file::svg(self, false), SPECIAL_IN_ADDRESS).to_string(),
        };
        render_own(
            concat!(include_str!("../../templates/marks.svg"), include_str!("../../templates/chart.html")),
            values,
        )
    }

    /// One SVG of a fixed width, in the colours of the page that it is put in.
    pub fn svg(&self) -> String {
        file::svg(self, true)
    }

    /// Writes `charts/NAME.svg`, in colours that suit white paper.
    pub fn export(&self, folder: &Folder) -> Result<()> {
        folder.write_text(&format!("charts/{}.svg", self.name), &file::svg(self, false))
    }
}
