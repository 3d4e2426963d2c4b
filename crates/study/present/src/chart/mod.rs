//! Charts. One description is laid out for a page, where it takes any width and its text keeps its size, and as an SVG
//! file for a paper. The page's scripts and the Python package draw no chart of their own.

mod drawing;
mod file;
mod html;
mod marks;
mod plots;
mod rows;
mod scale;

pub use self::drawing::{Captions, Chart};
pub use self::marks::Colour;
pub use self::plots::Series;
pub use self::rows::{ChartRow, EarlierValue, RowGroup, RowStyle};
pub use self::scale::Measure;
pub(crate) use self::scale::Scale;
