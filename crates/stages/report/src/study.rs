//! What all the views are written from.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use distract_findings::Summary;
use distract_findings::interventions::Interventions;
use distract_present::{Answer, Chart, Exhibit, Subject, markup};
use distract_store::{Job, Stage};
use minijinja::Value;

use crate::{Provenance, Settings};

pub(crate) struct Study<'a> {
    pub(crate) job: Job<'a>,
    pub(crate) provenance: &'a Provenance<'a>,
    pub(crate) label_names: &'a BTreeMap<String, String>,
    pub(crate) subject: Subject,
    pub(crate) summary: Summary,
    /// `None` for a run without `intervene`.
    pub(crate) found: Option<Interventions>,
}

impl<'a> Study<'a> {
    pub(crate) fn load(job: Job<'a>, settings: &'a Settings, provenance: &'a Provenance<'a>) -> Result<Self> {
        let mut summary = Summary::of(&job.run.folder(Stage::AGGREGATE))?.context("there is no summary.json")?;
        // Another program's summary need not state it.
        summary.threshold = provenance.threshold;
        // It is only shown, so a program that calls this crate may have given any text.
        let manifest = toml::from_str(&provenance.manifest).unwrap_or_default();
        Ok(Self {
            job,
            provenance,
            label_names: &settings.label_names,
            subject: Subject::of(&manifest, &provenance.model),
            summary,
            found: Interventions::of(job.run)?,
        })
    }

    pub(crate) fn answer(&self) -> Option<Answer<'_>> {
        self.found.as_ref().map(|found| Answer::new(found, self.label_names))
    }

    /// Writes its files, and gives it for the page.
    pub(crate) fn table(&self, table: &Exhibit) -> Result<Value> {
        table.export(self.job.out)?;
        Ok(markup(table.html()))
    }

    /// Writes its file, and gives it for the page.
    pub(crate) fn chart(&self, chart: &Chart) -> Result<Value> {
        chart.export(self.job.out)?;
        Ok(markup(chart.html()))
    }
}
