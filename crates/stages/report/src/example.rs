//! A program before and after an edit, with what the model says of each.

use anyhow::Result;
use distract_core::excerpt;
use distract_present::{Colour, Span, changed_lines, label_name, markup, render, with_layout_shown};
use minijinja::{Value, context};

use crate::study::Study;

/// Longer lines, and longer examples, are cut, so that none can fill the page.
const LONGEST_LINE: usize = 400;
const MOST_LINES: usize = 60;

pub(crate) struct Example<'a> {
    pub(crate) sample_id: &'a str,
    /// Before the edit, and after it.
    pub(crate) programs: [&'a str; 2],
    pub(crate) answers: [Said<'a>; 2],
    /// `None` for an edit that has no control.
    pub(crate) control: Option<Said<'a>>,
    pub(crate) colour: Colour,
}

#[derive(Clone, Copy)]
pub(crate) struct Said<'a> {
    pub(crate) label: &'a str,
    pub(crate) score: f64,
}

impl Example<'_> {
    pub(crate) fn html(&self, study: &Study<'_>) -> Result<Value> {
        let said = |Said { label, score }| {
            context! { label => label_name(study.label_names, label), score => format!("{score:.2}") }
        };
        let [before, after] = with_layout_shown(self.programs);
        let values = context! {
            colour => self.colour.themed(),
            sample => excerpt(self.sample_id, 200),
            control => self.control.map(said),
            is_layout => before != self.programs[0] || after != self.programs[1],
            sides => [
                context! { title => "Before the edit", said => said(self.answers[0]), lines => lines(&before, &after) },
                context! { title => "After the edit", said => said(self.answers[1]), lines => lines(&after, &before) },
            ],
        };
        render(include_str!("../templates/example.html"), values).map(markup)
    }
}

/// Each line as its spans.
fn lines(code: &str, other: &str) -> Value {
    let span = |&Span { text, is_changed }: &Span<'_>| {
        context! { text => excerpt(&text.replace('\t', "    "), LONGEST_LINE), is_changed }
    };
    let mut lines = changed_lines(code, other);
    if lines.len() > MOST_LINES {
        lines.truncate(MOST_LINES);
        lines.push(vec![Span::GAP]);
    }
    lines.iter().map(|spans| spans.iter().map(span).collect::<Value>()).collect()
}
