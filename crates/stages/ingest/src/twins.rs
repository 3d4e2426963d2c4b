//! A record that holds its own twin becomes two samples.

use anyhow::{Result, ensure};
use distract_core::{Sample, canonical_label, excerpt};

use crate::record::Record;
use crate::settings::Misread;

/// Labels that say by themselves which is the other.
const OPPOSITES: [[&str; 2]; 2] = [["1", "0"], ["true", "false"]];

impl Record {
    /// Takes out its twin, which has the same values in all other columns. The record must have its id by then.
    pub(crate) fn take_twin(&mut self, twin_labels: Option<&[String; 2]>) -> Result<Option<Self>> {
        let Some(code) = self.twin.take() else { return Ok(None) };
        let sample = &mut self.sample;
        ensure!(
            sample.tokens.is_none() && sample.pinned.is_empty() && sample.candidates.is_empty(),
            Misread("its tokens and pins cannot be its twin's; give each a record, and set ingest.fields.pair".into())
        );
        let choices = twin_labels.map_or(OPPOSITES.into(), |labels| vec![labels.each_ref().map(String::as_str)]);
        let label = sample.label.get_or_insert_with(|| choices[0][0].into());
        let is_own = |other: &str| canonical_label(other).eq_ignore_ascii_case(&canonical_label(label));
        let mut both_ways = choices.iter().flat_map(|&[first, second]| [[first, second], [second, first]]);
        let [_, other] = both_ways.find(|[own, _]| is_own(own)).ok_or_else(|| {
            let label = excerpt(label, 60);
            Misread(format!(
                "which label has the twin of \"{label}\"? set ingest.twin_labels = [\"{label}\", \"THE OTHER\"]"
            ))
        })?;
        sample.pair = Some(sample.sample_id.clone());
        let twin = Sample {
            sample_id: format!("{}-twin", sample.sample_id),
            ordinal: sample.ordinal.map(|ordinal| ordinal + 1),
            label: Some(other.into()),
            faults: Vec::new(),
            code,
            ..sample.clone()
        };
        Ok(Some(Self { split: self.split.clone(), others: self.others.clone(), ..twin.into() }))
    }
}
