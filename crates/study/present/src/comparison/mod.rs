//! The page of `distract compare`: where some runs differ, in words and pictures, and then its tables.

mod charts;
mod sentences;

use anyhow::Result;
use distract_findings::Summary;
use distract_findings::interventions::Interventions;
use distract_store::Folder;
use minijinja::{Value, context};

use crate::template::render_own;
use crate::{BeforeAfter, Chart, Colour, Exhibit, Grid, Page, Subject, counted, markup};

/// What a reader needs beside each table, by the start of its name.
const TABLE_NOTES: [(&str, &str); 12] = [
    (
        "accuracy",
        "On the samples that both runs predicted. Balanced accuracy gives each label the same weight. AUC is the chance that a sample of one class outscores one of the other.",
    ),
    (
        "findings",
        "Each token and edit that is replicated in either run: its shift with the 95% interval, and its flips beside those of its controls.",
    ),
    ("set_up", "How each run reduced its samples: into which units, under which gate, and at which threshold."),
    (
        "step_to_step",
        "Each step's change in score is measured from the step before it. A drastic one is an increase or a decrease, and its units are distractors.",
    ),
    ("intervals", "The main figures of the reductions, each with its 95% interval."),
    ("from_the_original", "Here each step's change in score is measured from the whole program."),
    ("without_whitespace", "Step to step, without the steps that took out only whitespace."),
    ("top_tokens", "The commonest distractors of increases and of decreases, with how many times each was one."),
    ("top_categories", "The same for kinds of token."),
    ("beyond_chance", "The first tokens that are beyond chance in each run, with their lift."),
    (
        "shared_distractors",
        "On the samples that two runs both reduced: how many distractors both have, and how many only the first or the second has. The overlap is those in both, as a share of all.",
    ),
    ("shared_tokens", "The commonest tokens among those distractors."),
];

pub struct ComparedRun<'a> {
    pub name: &'a str,
    pub subject: &'a Subject,
    pub summary: &'a Summary,
    pub interventions: Option<&'a Interventions>,
}

/// The distractors of two runs, on the samples that both reduced.
#[derive(Debug, Clone, Copy)]
pub struct SharedDistractors {
    /// The runs, by their places in the comparison.
    pub first: usize,
    pub second: usize,
    pub samples: u64,
    pub in_both: u64,
    pub first_only: u64,
    pub second_only: u64,
}

impl SharedDistractors {
    pub fn in_either(&self) -> u64 {
        self.in_both + self.first_only + self.second_only
    }
}

pub struct ComparisonPage<'a> {
    pub runs: Vec<ComparedRun<'a>>,
    /// Each run after the first, beside the first.
    pub changes: &'a [BeforeAfter<'a>],
    pub shared: &'a [SharedDistractors],
    pub warnings: &'a [String],
    /// The first cell of each is its title.
    pub grids: &'a [Grid],
}

impl ComparisonPage<'_> {
    /// Writes the page as `name`, with `tables/` and `charts/` beside it.
    pub fn export(&self, folder: &Folder, name: &str) -> Result<()> {
        let charts = self.charts();
        charts.iter().try_for_each(|chart| chart.export(folder))?;
        self.grids.iter().try_for_each(|grid| grid.export(folder))?;
        folder.write_text(name, &self.html(&charts))
    }

    fn html(&self, charts: &[Chart]) -> String {
        let run = |(number, run): (usize, &ComparedRun<'_>)| {
            let findings =
                run.interventions.map(|found| counted(found.replicated().count() as u64, "replicated finding"));
            context! {
                name => run.name,
                colour => Colour::numbered(number).themed(),
                model => &run.subject.model,
                dataset => &run.subject.dataset,
                reduced => counted(run.summary.figures.samples, "reduced sample"),
                findings,
            }
        };
        let values = context! {
            runs => self.runs.iter().enumerate().map(run).collect::<Value>(),
            sentences => self.sentences().into_iter().collect::<Value>(),
            charts => charts.iter().map(|chart| markup(chart.html())).collect::<Value>(),
            warnings => self.warnings.iter().collect::<Value>(),
            tables => self.grids.iter().map(|grid| markup(exhibit(grid).html())).collect::<Value>(),
        };
        let body = render_own(include_str!("../../templates/comparison.html"), values);
        let style = include_str!("../../templates/comparison.css");
        Page { title: "Runs compared", body: &[&body], style, ..Page::default() }.html()
    }
}

fn exhibit(grid: &Grid) -> Exhibit {
    let note = TABLE_NOTES.iter().find(|(start, _)| grid.name.starts_with(start));
    Exhibit::titled_by_first_cell(grid, note.map_or("", |(_, note)| note))
}
