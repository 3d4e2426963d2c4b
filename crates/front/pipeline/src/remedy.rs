//! `model.remedy`, which stands in front of whatever model a back end supplies.

use anyhow::{Context, Result, ensure};
use distract_core::{Model, Overlong, Preprocessing};
use distract_infer::Infer;
use distract_remedies::{Findings, Preprocessor, Remedied};
use distract_store::{Inputs, Run};
use distract_tokenize::Tokenize;
use serde_json::json;

use crate::Manifest;

impl Manifest {
    pub(crate) fn validate_remedy(&self) -> Result<()> {
        let is_cut = self.model.overlong == Overlong::Clip || !self.settings::<Infer>().cut_after.is_empty();
        ensure!(
            self.model.remedy.is_none() || !is_cut,
            "model.remedy needs whole programs; remove model.overlong and infer.cut_after, or apply the remedy to the \
             dataset instead, with `distract rewrite`"
        );
        Ok(())
    }

    fn preprocessor(&self, run: &Run) -> Result<Option<Preprocessor>> {
        let Some(remedy) = self.model.remedy else { return Ok(None) };
        if remedy == Preprocessing::Normalise {
            return Ok(Some(Preprocessor::Normalise));
        }
        let folder = self.model.findings.as_ref().context("model.findings is not set")?;
        ensure!(
            folder.canonicalize().ok().is_none_or(|folder| run.path().canonicalize().ok() != Some(folder)),
            "model.findings names this run's own folder, whose findings it would replace; give the run another with --out"
        );
        Ok(Some(Preprocessor::Neutralise(Findings::of(folder).context("model.findings")?.tokens())))
    }

    /// What decides the text that the model gets, beyond the settings of `[model]`. Empty without a remedy.
    pub fn remedy_inputs(&self, run: &Run) -> Result<Inputs> {
        let Some(preprocessor) = self.preprocessor(run)? else { return Ok(Inputs::new()) };
        let mut inputs = Inputs::from([
            ("the revision of the remedies".into(), Preprocessor::REVISION.into()),
            ("the language of the remedy".into(), json!(self.settings::<Tokenize>().language)),
        ]);
        if let Preprocessor::Neutralise(tokens) = preprocessor {
            let tokens: Vec<_> = tokens.iter().map(|token| json!([token.text, token.category])).collect();
            inputs.insert("the findings that are neutralised".into(), tokens.into());
        }
        Ok(inputs)
    }

    /// Does some work with the model as this experiment has it, which is behind its remedy if it has one.
    pub fn with_remedy<T>(
        &self,
        run: &Run,
        model: &mut dyn Model,
        work: impl FnOnce(&mut dyn Model) -> Result<T>,
    ) -> Result<T> {
        match self.preprocessor(run)? {
            Some(preprocessor) => work(&mut Remedied::new(model, preprocessor, run, self.model.reads_two_programs())?),
            None => work(model),
        }
    }
}
