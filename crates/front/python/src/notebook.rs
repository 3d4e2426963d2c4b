//! Results as HTML for a notebook's cell. It holds no script, loads nothing, and takes its colours from the notebook.

use anyhow::Result;
use distract_findings::interventions::Interventions;
use distract_library::{Comparison, Explanation, FINDINGS_SHOWN, Passage, Report, Study};
use distract_present::{Answer, Grid, Statement, markup, render};
use minijinja::{Value, context};

pub(crate) fn study(study: &Study) -> Result<String> {
    let Study { manifest, subject, text, warnings, interventions, .. } = study;
    let answer = interventions
        .as_ref()
        .map(|found| answer(found, &Answer::new(found, &manifest.settings::<Report>().label_names)));
    let values = context! {
        name => &manifest.name,
        model => &subject.model,
        answer,
        warnings => warnings.iter().collect::<Value>(),
        text,
    };
    cell(include_str!("../templates/study.html"), values)
}

fn answer(found: &Interventions, answer: &Answer<'_>) -> Value {
    let statement = |statement: Statement| {
        context! { claim => markup(statement.claim.html()), background => statement.background_html().unwrap_or_else(|| "".into()) }
    };
    let replicated = found.replicated().count();
    let statements = match replicated {
        0 => vec![Statement { claim: answer.why_none(), background: Vec::new() }],
        _ => answer.statements(),
    };
    context! {
           headline => answer.headline(),
           statements => statements.into_iter().map(statement).collect::<Value>(),
           grid => (replicated > 0).then(|| {
    let grids = [false, true].into_iter().map(|invented| answer.grid(invented, FINDINGS_SHOWN));
    markup(grids.filter(|grid| !grid.is_empty()).map(|grid| grid.html()).collect())
    }),
           left_off => [false, true].into_iter().map(|invented| found.replicated().filter(|it| it.invented == invented).count().saturating_sub(FINDINGS_SHOWN)).sum::<usize>(),
           notes => answer.notes().iter().map(|note| markup(note.html())).collect::<Value>(),
       }
}

pub(crate) fn explanation(explanation: &Explanation) -> Result<String> {
    let passage = |Passage { text, direction }: Passage| {
        context! { text, direction => direction.map(|direction| direction.to_string()).unwrap_or_default() }
    };
    let passages: Value = explanation.passages().into_iter().map(passage).collect();
    cell(include_str!("../templates/explanation.html"), context! { passages })
}

/// It leads with the sentences and the findings. The other tables are folded away.
pub(crate) fn comparison(comparison: &Comparison) -> Result<String> {
    let (leading, others): (Vec<&Grid>, Vec<&Grid>) =
        comparison.grids.iter().partition(|grid| grid.name.starts_with("findings"));
    let tables = |grids: Vec<&Grid>| grids.into_iter().map(|grid| markup(grid.html())).collect::<Value>();
    let values = context! {
        sentences => comparison.sentences.iter().collect::<Value>(),
        warnings => comparison.warnings.iter().collect::<Value>(),
        leading => tables(leading),
        others => tables(others),
    };
    cell(include_str!("../templates/comparison.html"), values)
}

fn cell(template: &str, values: Value) -> Result<String> {
    render(include_str!("../templates/cell.html"), context! { body => markup(render(template, values)?) })
}
