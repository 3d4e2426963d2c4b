//! Text to subword ids, exactly as the model was trained to see it.

mod files;
mod template;

use anyhow::{Context, Result, anyhow, ensure};
use distract_core::{Answer, Input, ModelSettings, Query, Task, Whitespace, excerpt};
use rayon::prelude::*;
use tokenizers::Tokenizer;

pub(crate) use self::files::TokenizerFiles;
use self::template::Template;
use crate::architectures::Network;
use crate::config::Config;

/// One input of a network.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Encoded {
    pub(crate) ids: Vec<u32>,
    /// Which of a pair's two texts each subword belongs to.
    pub(crate) segments: Vec<u32>,
}

pub(crate) struct Subwords {
    tokenizer: Tokenizer,
    /// For samples without a query, and for those with one. `None` where such a sample cannot be read.
    single: Option<Template>,
    pair: Template,
    max_length: usize,
    max_query_length: usize,
    whitespace: Whitespace,
}

impl Subwords {
    pub(crate) fn load(
        files: &TokenizerFiles,
        config: &Config,
        window: usize,
        settings: &ModelSettings,
        warn: &dyn Fn(&str),
    ) -> Result<Self> {
        let tokenizer = files.load(warn)?;
        check_match(&tokenizer, config, warn)?;
        let max_length = settings.max_length.map_or(window, |length| length.get());
        ensure!(
            max_length <= window,
            "the model reads at most {window} subwords; set model.max_length to that or less"
        );
        let is_search = settings.task == Some(Task::Search);
        let (single, pair) = match (&settings.template, settings.input) {
            (Some(template), _) => {
                let template = Template::parse(template, &tokenizer)?;
                ensure!(
                    !(is_search && template.has_query()),
                    "a bi-encoder reads one text; take {{query}} out of model.template"
                );
                (Some(template.clone()).filter(|template| !template.has_query()), template)
            }
            (None, input) => {
                let single = Template::of(&tokenizer, false)?;
                let pair = Template::of(&tokenizer, !is_search && input != Some(Input::Code))?;
                (Some(single).filter(|_| is_search || input != Some(Input::Pair)), pair)
            }
        };
        let max_query_length = settings.max_query_length.map_or(usize::MAX, |length| length.get());
        Ok(Self {
            tokenizer,
            single,
            pair,
            max_length,
            max_query_length,
            whitespace: settings.whitespace.unwrap_or(Whitespace::Keep),
        })
    }

    fn ids(&self, text: &str) -> Result<Vec<u32>> {
        let encoding =
            self.tokenizer.encode_fast(text, false).map_err(|error| anyhow!("the tokenizer failed: {error}"))?;
        Ok(encoding.get_ids().into())
    }

    pub(crate) fn encode(&self, query: Option<&str>, code: &str) -> Result<Encoded> {
        let template = if query.is_some() { Some(&self.pair) } else { self.single.as_ref() };
        let template =
            template.context("the model reads query/code pairs, and it has no query; set ingest.fields.query")?;
        let mut query = self.ids(query.filter(|_| template.has_query()).unwrap_or_default())?;
        query.truncate(self.max_query_length);
        let code = match self.whitespace {
            Whitespace::Keep => self.ids(code)?,
            Whitespace::Collapse => {
                // Python's `split()` also takes these four separators for whitespace.
                let words =
                    code.split(|character: char| character.is_whitespace() || matches!(character, '\x1c'..='\x1f'));
                self.ids(&words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))?
            }
        };
        Ok(template.fill(&query, &code))
    }

    /// A bi-encoder's query stands alone and never changes, so cutting it to the window is safe.
    pub(crate) fn encode_search_query(&self, text: &str) -> Result<Encoded> {
        let mut ids = self.ids(text)?;
        ids.truncate(self.max_query_length.min(self.max_length.saturating_sub(self.pair.fill(&[], &[]).ids.len())));
        Ok(self.pair.fill(&[], &ids))
    }

    /// Runs the network on the queries that fit its window, and has `read` make an answer of each output.
    pub(crate) fn answer(
        &self,
        queries: &[Query<'_>],
        network: &dyn Network,
        read: impl Fn(&Query<'_>, &[f32]) -> Result<Answer>,
    ) -> Result<Vec<Answer>> {
        let prepare =
            |query: &Query<'_>| self.prepare(query).with_context(|| format!("sample {}", excerpt(query.sample, 200)));
        let inputs: Vec<Result<Encoded, Answer>> = queries.par_iter().map(prepare).collect::<Result<_>>()?;
        let mut outputs = network.forward(&inputs.iter().flatten().collect::<Vec<_>>())?.into_iter();
        let answer = |(query, input)| match input {
            Ok(_) => read(query, &outputs.next().context("the network skipped an input")?),
            Err(refusal) => Ok(refusal),
        };
        queries.iter().zip(inputs).map(answer).collect()
    }

    fn prepare(&self, query: &Query<'_>) -> Result<Result<Encoded, Answer>> {
        let encoded = self.encode(query.query, query.code)?;
        Ok(match encoded.ids.len() {
            0 => Err(Answer::invalid("no subwords")),
            length if length <= self.max_length => Ok(encoded),
            length => Err(Answer::Invalid {
                reason: format!("too long: {length} subwords, and the limit is {}", self.max_length),
                fits: Some(self.fitting_units(query)? as u32),
            }),
        })
    }

    /// The number of leading units that fit the window.
    fn fitting_units(&self, query: &Query<'_>) -> Result<usize> {
        let mut ends = vec![0];
        for unit in &query.units {
            let start = ends[ends.len() - 1];
            let Some(offset) = query.code[start..].find(unit) else { break };
            ends.push(start + offset + unit.len());
        }
        // `low` units fit, or are none, and `high` do not. Probes grow from the start, since most of a long text is cut.
        let (mut low, mut high) = (0, ends.len().min(query.units.len()));
        while high - low > 1 {
            let probe = ((low + high) / 2).min(2 * low + self.max_length);
            let fits = self.encode(query.query, &query.code[..ends[probe]])?.ids.len() <= self.max_length;
            *(if fits { &mut low } else { &mut high }) = probe;
        }
        Ok(low)
    }
}

/// Another model's tokenizer gives ids that are valid and mean nothing.
fn check_match(tokenizer: &Tokenizer, config: &Config, warn: &dyn Fn(&str)) -> Result<()> {
    const FIX: &str = "set model.tokenizer to the one that the model was trained with";
    let (size, embedded) = (tokenizer.get_vocab_size(true), config.size("vocab_size")?);
    ensure!(size <= embedded, "the tokenizer has {size} subwords, and the model only {embedded}; {FIX}");
    if let Some(id) = config.get::<u32>("pad_token_id")? {
        let padding =
            ["<pad>", "[PAD]"].into_iter().filter_map(|token| tokenizer.token_to_id(token)).collect::<Vec<_>>();
        ensure!(
            padding.is_empty() || padding.contains(&id),
            "the tokenizer pads with id {}, and the model with {id}; {FIX}",
            padding[0]
        );
    }
    if size * 100 < embedded * 98 {
        warn(&format!(
            "the tokenizer has only {size} of the model's {embedded} subwords; if it is not the model's own, {FIX}"
        ));
    }
    Ok(())
}
