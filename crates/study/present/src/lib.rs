//! Findings as tables and charts, for a terminal, a page, a spreadsheet or a paper.
//!
//! A [`Grid`] holds plain text, and each format escapes it on the way out, so a token can never become markup, a
//! formula or a command. The cost is that a cell cannot be styled in part.
//!
//! ```
//! use distract_present::Grid;
//!
//! let grid = Grid::new("tokens", &["token", "times"], 1, [vec!["<b>".into(), "3".into()]]);
//! assert!(grid.html().contains(r#"<td>&lt;b&gt;</td><td class="number">3</td>"#));
//! ```

mod answer;
mod before_after;
mod chart;
mod dataset_file;
mod diff;
mod drawing;
mod escape;
mod figures;
mod grid;
mod page;
mod sentence;
mod table_file;
mod tables;
mod template;
mod unfinished;

pub use answer::{Answer, Statement};
pub use before_after::BeforeAfter;
pub use chart::{Chart, Series};
pub use dataset_file::DatasetFile;
pub use diff::{Line, changed_lines};
pub use escape::html;
pub use figures::{change_rows, confirmation_rows, estimate, headline_name, interval, percent, share, stability_rows};
pub use grid::Grid;
pub use page::{page, page_of_tables};
pub use sentence::{Piece, Sentence};
pub use table_file::{FileColumn, FileFormat, TableFile};
pub use tables::{effect_grid, split_grids};
pub use template::{markup, render};
