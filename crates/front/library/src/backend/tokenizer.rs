//! The subwords of a command, a server or a function, which only a tokenizer beside it can tell.

use std::sync::Arc;

use anyhow::Result;
use distract_core::{Answer, Labels, Model, Query, Splitter};
use distract_models::{LoneTokenizer, NotCached};
use distract_pipeline::Manifest;
use distract_store::Inputs;
use serde_json::json;

/// The one that `model.tokenizer` names. Without `fetch`, it fails with [`NotCached`] where it would download.
pub(crate) fn find(manifest: &Manifest, fetch: bool) -> Result<Option<LoneTokenizer>> {
    manifest.model.describe()?.told_tokenizer().map(|told| LoneTokenizer::find(told, fetch)).transpose()
}

/// `None` if it has yet to be downloaded.
pub(crate) fn inputs(manifest: &Manifest, fetch: bool) -> Result<Option<Inputs>> {
    match find(manifest, fetch) {
        Err(error) if !fetch && error.is::<NotCached>() => Ok(None),
        Ok(Some(tokenizer)) => Ok(Some(Inputs::from([("model.tokenizer".into(), json!(tokenizer.digest()?))]))),
        other => other.map(|_| Some(Inputs::new())),
    }
}

/// A model, with the splitter that it lacks.
pub(crate) struct WithSplitter {
    pub(crate) model: Box<dyn Model>,
    pub(crate) splitter: Arc<dyn Splitter>,
}

impl Model for WithSplitter {
    fn splitter(&self) -> Option<Arc<dyn Splitter>> {
        Some(Arc::clone(&self.splitter))
    }

    fn answer(&mut self, queries: &[Query<'_>]) -> Result<Vec<Answer>> {
        self.model.answer(queries)
    }

    fn salvage(&mut self) -> Vec<Option<Answer>> {
        self.model.salvage()
    }

    fn labels(&self) -> Labels {
        self.model.labels()
    }

    fn subwords(&self, query: &Query<'_>) -> Result<Option<usize>> {
        self.model.subwords(query)
    }

    fn subwords_of_each(&self, queries: &[Query<'_>]) -> Result<Vec<Option<usize>>> {
        self.model.subwords_of_each(queries)
    }

    fn queries_at_once(&self) -> usize {
        self.model.queries_at_once()
    }

    fn samples_at_once(&self) -> usize {
        self.model.samples_at_once()
    }
}
