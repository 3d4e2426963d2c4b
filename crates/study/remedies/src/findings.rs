//! The replicated findings of a finished run, as remedies need them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use distract_findings::interventions::{Finding, Interventions, Phase, STAGE, Trial};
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
            let run = Run::open_existing(folder)?;
            ensure!(run.has::<Finding>(), "it has tested no token; add [intervene] to its manifest, and run it again");
            run.check_whole(&[STAGE])?;
            let replicated: Vec<Finding> = Interventions::of(&run)?.unwrap_or_default().replicated().cloned().collect();
            ensure!(!replicated.is_empty(), "none of them is replicated; only the remedy normalise needs no findings");
            Ok(Self { run, replicated })
        };
        load().with_context(|| format!("cannot use the findings of {}", folder.display()))
    }

    /// Each once, and sorted.
    pub fn tokens(&self) -> Vec<Token> {
        self.replicated.iter().map(token_of).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// For each token that was tried, those that stood in for it as controls. They are of its kind and its length, and
    /// none holds a finding.
    pub(crate) fn controls(&self) -> Result<BTreeMap<String, BTreeSet<String>>> {
        let mut controls: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for shard in self.run.shards() {
            for trial in self.run.read_optional::<Trial>(shard)? {
                // In screening, a control may be another suspect, or hold one.
                let counts = trial.phase == Phase::Test && !trial.together;
                if let Some(control) = trial.control_token.filter(|_| counts) {
                    controls.entry(trial.token).or_default().insert(control);
                }
            }
        }
        Ok(controls)
    }
}

pub(crate) fn token_of(finding: &Finding) -> Token {
    match finding.category {
        Some(category) => Token { text: finding.token.clone(), category },
        None if finding.is_statement()
            && let Some(token) = Token::of_statement(&finding.token) =>
        {
            token
        }
        // Another program in the stage's place need not say it.
        None => Token::guess(Language::all()[0], &finding.token),
    }
}
