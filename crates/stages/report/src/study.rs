//! What all the views are written from.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use distract_findings::Summary;
use distract_findings::audit::Audit;
use distract_findings::interventions::Interventions;
use distract_present::{Answer, AuditAnswer, Chart, Exhibit, Subject, markup};
use distract_store::{Job, Predicted, Skip, Stage, Table};
use minijinja::Value;

use crate::Settings;

/// How the run was made.
pub(crate) struct Provenance<'a> {
    pub(crate) name: &'a str,
    /// `None` for a run without `aggregate`.
    pub(crate) threshold: Option<f64>,
    /// As TOML.
    pub(crate) manifest: &'a str,
    pub(crate) model: serde_json::Value,
}

pub(crate) struct Study<'a> {
    pub(crate) job: Job<'a>,
    pub(crate) provenance: &'a Provenance<'a>,
    pub(crate) label_names: &'a BTreeMap<String, String>,
    pub(crate) subject: Subject,
    /// `None` for a run without `aggregate`.
    pub(crate) summary: Option<Summary>,
    /// The samples without a prediction. Empty if there is a summary, which counts them among its skipped ones.
    pub(crate) unpredicted: Vec<Predicted>,
    /// `None` for a run without `intervene`.
    pub(crate) found: Option<Interventions>,
    /// `None` for a run without `audit`.
    pub(crate) audit: Option<Audit>,
}

impl<'a> Study<'a> {
    pub(crate) fn load(job: Job<'a>, settings: &'a Settings, provenance: &'a Provenance<'a>) -> Result<Self> {
        let mut summary = None;
        let mut unpredicted = Vec::new();
        if job.run.has_finished(Stage::AGGREGATE) {
            let stored = Summary::of(&job.run.folder(Stage::AGGREGATE))?.context("there is no summary.json")?;
            // Another program's summary need not state it.
            summary = Some(Summary { threshold: provenance.threshold.unwrap_or(stored.threshold), ..stored });
        } else {
            unpredicted = job.run.folder(Stage::INFER).read_table(Predicted::NAME)?;
            unpredicted.retain(|row: &Predicted| row.label.is_none());
        }
        Ok(Self {
            job,
            provenance,
            label_names: &settings.label_names,
            subject: Subject::of(&toml::from_str(provenance.manifest)?, &provenance.model),
            summary,
            unpredicted,
            found: Interventions::of(job.run)?,
            audit: Audit::of(job.run)?,
        })
    }

    /// The summary, if any sample was reduced.
    pub(crate) fn reduced(&self) -> Option<&Summary> {
        self.summary.as_ref().filter(|summary| summary.figures.samples > 0)
    }

    pub(crate) fn skipped_by_reason(&self) -> BTreeMap<String, u64> {
        let mut counts = self.summary.as_ref().map(|summary| summary.skipped_by_reason.clone()).unwrap_or_default();
        for row in &self.unpredicted {
            *counts.entry(Skip::of(row.reason.as_deref()).heading.into()).or_default() += 1;
        }
        counts
    }

    pub(crate) fn answer(&self) -> Option<Answer<'_>> {
        self.found.as_ref().map(|found| Answer::new(found, self.label_names))
    }

    pub(crate) fn audit_answer(&self) -> Option<AuditAnswer<'_>> {
        self.audit.as_ref().map(|audit| AuditAnswer::new(audit, self.label_names))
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
