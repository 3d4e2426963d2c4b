//! Results as HTML for a notebook's cell. It holds no script, loads nothing, and takes its colours from the notebook.

use anyhow::Result;
use distract_cli::library::{Description, Explanation, Passage};
use distract_findings::interventions::Interventions;
use distract_present::{Answer, Grid, Sentence, Statement, markup, render};
use minijinja::{Value, context};

const FINDINGS_SHOWN: usize = 10;
/// A comparison leads with accuracy and findings. Its other tables are folded away.
const TABLES_SHOWN: usize = 2;

pub(crate) fn study(description: &Description, found: Option<&Interventions>) -> Result<String> {
    let Description { manifest, text, warnings } = description;
    let answer = found.map(|found| Answer::new(found, &manifest.report.label_names));
    let statement = |Statement { claim, background }: Statement| {
        context! { claim => pieces(&claim), background => pieces(&background.unwrap_or_default()) }
    };
    let statements: Value = answer.iter().flat_map(Answer::statements).map(statement).collect();
    let notes: Value = answer.iter().flat_map(Answer::notes).map(|note| pieces(&note)).collect();
    let grid = answer.as_ref().map(|answer| answer.grid(FINDINGS_SHOWN)).filter(|grid| !grid.is_empty());
    let values = context! {
        name => &manifest.name,
        warnings => warnings.iter().collect::<Value>(),
        statements,
        notes,
        grid => markup(grid.map(|grid| grid.html()).unwrap_or_default()),
        text,
    };
    cell(render(include_str!("../templates/study.html"), values)?)
}

pub(crate) fn explanation(explanation: &Explanation) -> Result<String> {
    let passage = |Passage { text, direction }: Passage| {
        context! { text, direction => direction.map(|direction| direction.to_string()).unwrap_or_default() }
    };
    let passages: Value = explanation.passages().into_iter().map(passage).collect();
    cell(render(include_str!("../templates/explanation.html"), context! { passages })?)
}

pub(crate) fn comparison(grids: &[Grid], warnings: &[String]) -> Result<String> {
    let tables: Value = grids.iter().map(|grid| markup(grid.html())).collect();
    let values = context! { warnings => warnings.iter().collect::<Value>(), tables, shown => TABLES_SHOWN };
    cell(render(include_str!("../templates/comparison.html"), values)?)
}

fn pieces(sentence: &Sentence) -> Value {
    sentence.pieces().iter().map(|piece| context! { text => &piece.text, is_code => piece.is_code }).collect()
}

fn cell(body: String) -> Result<String> {
    render(include_str!("../templates/cell.html"), context! { body => markup(body) })
}
