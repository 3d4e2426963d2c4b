//! The `report` stage: one HTML page that works offline, and its tables and charts as files for a paper.
//!
//! The page has a few views, and a module here writes each. The rankings and the samples are drawn by the page's
//! scripts when they are opened, so a thousand samples cost only their data. The cost is that those need JavaScript.
//!
//! ```
//! use distract_report::{PAGE, Settings};
//! use distract_store::{Run, Stage};
//!
//! assert_eq!(Settings::default().megabytes, 7);
//! let page = Run::open("runs/study")?.folder(Stage::REPORT).path().join(PAGE);
//! assert!(page.ends_with("study/report/index.html"));
//! # anyhow::Ok(())
//! ```

mod answer;
mod cards;
mod figures;
mod findings;
mod rankings;
mod record;
mod samples;
mod stage;
mod study;

use std::collections::BTreeMap;

use anyhow::Result;
use distract_core::Category;
use distract_present::{Page, render};
use distract_store::Job;
use minijinja::context;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::rankings::Rankings;
use crate::samples::Samples;
pub use crate::stage::Report;
use crate::study::Study;

pub const PAGE: &str = "index.html";

const MEGABYTE: usize = 1_000_000;
/// What the findings, rankings and figures need beyond this is taken from the samples' room. So, with its style and
/// scripts, the page is at most a megabyte larger than that room.
const ROOM_OF_THE_REST: usize = 850_000;

const SCRIPTS: [&str; 7] = [
    include_str!("../templates/address.js"),
    include_str!("../templates/drawing.js"),
    include_str!("../templates/rankings.js"),
    include_str!("../templates/sample.js"),
    include_str!("../templates/list.js"),
    include_str!("../templates/keys.js"),
    include_str!("../templates/views.js"),
];

/// The manifest's `[report]` section. `docs/manifest.md` describes each key.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    /// The room that the page has for samples.
    pub megabytes: u32,
    /// What to call labels in the findings, as in { 0 = "safe", 1 = "vulnerable" }.
    pub label_names: BTreeMap<String, String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { megabytes: 7, label_names: BTreeMap::new() }
    }
}

/// How the run was made.
pub struct Provenance<'a> {
    pub name: &'a str,
    pub threshold: f64,
    /// As TOML.
    pub manifest: String,
    pub model: Value,
}

/// What the page's scripts read.
#[derive(Serialize)]
struct ScriptData<'a> {
    threshold: f64,
    rankings: &'a RawValue,
    samples: Vec<Box<RawValue>>,
    categories: &'a [Category],
}

pub fn run(job: Job<'_>, settings: &Settings, provenance: &Provenance<'_>) -> Result<()> {
    run_with_warnings(job, settings, provenance, &[])
}

/// The same, with the warnings of earlier stages on the first screen.
pub fn run_with_warnings(
    job: Job<'_>,
    settings: &Settings,
    provenance: &Provenance<'_>,
    warnings: &[String],
) -> Result<()> {
    let study = Study::load(job, settings, provenance)?;
    let room = settings.megabytes as usize * MEGABYTE;
    let mut samples = Samples::load(&study, room)?;
    let rankings = Rankings::load(&study)?;

    let header = context! { name => provenance.name, has_findings => study.found.is_some() };
    let header = render(include_str!("../templates/header.html"), header)?;
    let answer = answer::view(&study, &rankings, warnings)?;
    let findings = findings::view(&study)?;
    let ranked = rankings.view(&study)?;
    let figures = figures::view(&study, &samples.histogram)?;
    let record = record::view(&study, std::mem::take(&mut samples.skipped))?;
    let rankings = rankings.data(&study)?;
    let rest: usize = [&*answer, &findings, &ranked, &figures, &record, rankings.get()].map(str::len).iter().sum();
    samples.fit(room.saturating_sub(rest.saturating_sub(ROOM_OF_THE_REST)));
    let listed = samples.view()?;

    let data = serde_json::to_string(&ScriptData {
        threshold: study.summary.threshold,
        rankings: &rankings,
        samples: samples.into_data(),
        categories: Category::ALL,
    })?;
    let page = Page {
        title: &format!("{}: what sways the model", provenance.name),
        body: &[&header, "<main>", &answer, &findings, &ranked, &listed, &figures, &record, "</main>"],
        style: include_str!("../templates/report.css"),
        data: Some(&data),
        scripts: &SCRIPTS,
    };
    job.out.write_text(PAGE, &page.html())
}
