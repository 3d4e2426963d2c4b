//! Which language each sample is read in.

use anyhow::{Context, Result, bail, ensure};
use distract_core::{Gate, Sample, excerpt, listed};
use distract_store::{Job, Progress, Shard};
use distract_syntax::{Gatekeeper, Language};
use rayon::prelude::*;

/// Longer samples take long to parse in every language, and tell no more.
const MAX_TRIAL_BYTES: usize = 20_000;

#[derive(Clone, Copy)]
pub struct LanguageChoice {
    /// For samples that name none.
    pub(crate) fallback: &'static Language,
    /// Whether the manifest names it, so that it holds for the others too.
    is_forced: bool,
}

impl LanguageChoice {
    pub(crate) fn new(job: Job<'_>, setting: Option<&str>) -> Result<Self> {
        if setting.is_some() {
            return Self::by_first(&[], setting, job.progress);
        }
        check_some_language_is_known(job)?;
        Self::by_first(&job.run.read::<Sample>(Shard(0))?, None, job.progress)
    }

    /// From `tokenize.language`, or else from a dataset's first samples.
    pub fn by_first(samples: &[Sample], setting: Option<&str>, progress: &dyn Progress) -> Result<Self> {
        let fallback = setting.map_or_else(|| infer(samples, progress), Language::named)?;
        Ok(Self { fallback, is_forced: setting.is_some() })
    }

    /// An error if the sample names a language that we do not know.
    pub fn of(self, sample: &Sample) -> Result<&'static Language> {
        match &sample.language {
            Some(name) if !self.is_forced => Language::named(name),
            _ => Ok(self.fallback),
        }
    }

    /// What to tell the user, if a sample is not read in the language that it names.
    pub(crate) fn warning(self, sample: &Sample) -> Option<String> {
        let name = sample.language.as_deref()?;
        let id = excerpt(&sample.sample_id, 200);
        match Language::named(name) {
            Err(error) if !self.is_forced => Some(format!("skipping sample {id}, and others like it: {error}")),
            Ok(own) if !self.is_forced || own == self.fallback => None,
            _ => Some(format!(
                "the dataset gives sample {id} the language \"{}\", but all are read as {}, which is the built-in \
                 model's language or tokenize.language",
                excerpt(name, 40),
                self.fallback.name
            )),
        }
    }
}

/// A few samples in unknown languages are skipped, but skipping all would leave nothing to study.
fn check_some_language_is_known(job: Job<'_>) -> Result<()> {
    let mut first_error = None;
    for shard in job.run.shards() {
        for sample in job.run.read::<Sample>(shard)? {
            match sample.language.as_deref().map(Language::named) {
                Some(Err(error)) => first_error = first_error.or(Some(error)),
                _ => return Ok(()),
            }
        }
    }
    match first_error {
        Some(error) => bail!("no sample can be read: {error}; set tokenize.language to read them all as a known one"),
        None => Ok(()),
    }
}

/// The language in which most of the samples parse, of those that name none.
fn infer(samples: &[Sample], progress: &dyn Progress) -> Result<&'static Language> {
    let codes = samples.iter().filter(|sample| sample.language.is_none()).map(|sample| sample.code.as_str());
    let codes: Vec<&str> = codes.filter(|code| code.len() < MAX_TRIAL_BYTES && !code.trim().is_empty()).collect();
    let count_parsed = |language| codes.iter().filter_map(|code| Gatekeeper::new(language, Gate::Parses, code)).count();
    let counts: Vec<usize> = Language::all().par_iter().map(|&language| count_parsed(language)).collect();
    // C++ parses a little more of real C than C does, so a later language must win clearly.
    let most = counts.iter().copied().max().unwrap_or(0);
    let winner = counts.iter().position(|count| count * 10 >= most * 9).context("no language")?;
    let language = Language::all()[winner];
    let parsed = counts[winner];
    let tried = codes.len();
    // Tokens, gates and edits would all be those of a language that is little more than a guess.
    ensure!(
        most * 2 >= tried,
        "cannot tell the code's language: at most {most} of the first {tried} samples parse in any; set \
         tokenize.language to one of {}",
        listed(Language::all().iter().map(|language| language.name))
    );
    if tried > 0 {
        progress.note(&format!(
            "reading the code as {}, in which {parsed} of the first {tried} samples parse; set tokenize.language if \
             that is wrong",
            language.name
        ));
    }
    Ok(language)
}
