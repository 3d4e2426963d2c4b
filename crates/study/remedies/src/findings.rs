//! The replicated findings of a finished run, as remedies need them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use distract_core::Category;
use distract_findings::interventions::{Finding, Interventions, Phase, Trial};
use distract_store::Run;
use distract_syntax::Language;
use distract_syntax::edits::Token;

pub struct Findings {
    run: Run,
    /// By rank. There is at least one.
    pub(crate) replicated: Vec<Finding>,
}

impl Findings {
    pub fn of(folder: &Path) -> Result<Self> {
        let load = || {
            let replicated: Vec<Finding> = Interventions::in_folder(folder)?.replicated().cloned().collect();
            ensure!(!replicated.is_empty(), "none of them is replicated; only the remedy normalise needs no findings");
            Ok(Self { run: Run::open_existing(folder)?, replicated })
        };
        load().with_context(|| format!("cannot use the findings of {}", folder.display()))
    }

    /// Those of every finding, and their variants. Each once, and sorted.
    pub fn tokens(&self) -> Vec<Token> {
        let mut all = BTreeSet::new();
        for finding in &self.replicated {
            // Only a token's text matters here, and whether it is a comment, and no language changes those.
            let own = finding.edited_tokens(Language::all()[0]);
            all.extend(finding.variants.iter().map(|text| Token { text: text.clone(), category: own[0].category }));
            // The literal of a call does nothing by itself, and most programs hold it.
            let is_alone = own.len() == 1;
            all.extend(own.into_iter().filter(|token| is_alone || token.category != Category::Literal));
        }
        all.into_iter().collect()
    }

    /// For each token or set of tokens that was tried, as `trials` spells it, the stand-ins of each of its controls.
    /// They are of its kind and its length, and none holds a finding.
    pub(crate) fn controls(&self) -> Result<BTreeMap<String, BTreeSet<Vec<String>>>> {
        let mut controls: BTreeMap<String, BTreeSet<Vec<String>>> = BTreeMap::new();
        for shard in self.run.shards() {
            for trial in self.run.read_optional::<Trial>(shard)? {
                // In screening, a control may be another suspect, or hold one.
                let Some(control) = trial.control_token.filter(|_| trial.phase == Phase::Test) else { continue };
                let count = if trial.together { trial.token.split(JOINT).count() } else { 1 };
                controls.entry(trial.token).or_default().insert(control.splitn(count, JOINT).map(Into::into).collect());
            }
        }
        Ok(controls)
    }
}

/// What the tables put between tokens that go in together.
pub(crate) const JOINT: &str = " + ";
