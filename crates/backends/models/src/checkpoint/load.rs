//! From a checkpoint's files to its network, its tokenizer and what its task needs.

use anyhow::{Result, bail, ensure};
use distract_core::{CheckpointModel, Input, Pooling, SearchTask, TaskDescription, excerpt};

use super::files::Files;
use super::head::HeadShape;
use super::layout::Layout;
use super::presets;
use crate::advice::OWN_SCRIPT;
use crate::architectures::{self, Architecture, Decoder, Head, Load, LoadDecoder, LoadEncoder, Network, Readout};
use crate::config::Config;
use crate::generative::{Completion, GenerativeTask, Words};
use crate::search::{SentenceModel, Similarity};
use crate::subwords::{SeparateTexts, Subwords, TextSettings};
use crate::vectors::VectorSteps;
use crate::weights::{Scope, Weights};

/// What each kind of model is made of.
pub(crate) enum Parts {
    Classifier { subwords: Subwords, network: Box<dyn Network>, labels: Vec<String> },
    TwoPrograms { subwords: Subwords, network: Box<dyn Network>, head: VectorSteps, labels: Vec<String> },
    Search { subwords: Subwords, network: Box<dyn Network>, similarity: Similarity },
    Generative { subwords: Subwords, decoder: Box<dyn Decoder>, task: GenerativeTask },
}

pub(super) struct Loader<'a> {
    model: &'a CheckpointModel,
    files: &'a Files,
    config: &'a Config,
    architecture: &'static Architecture,
    weights: &'a Weights,
    layout: Layout<'a>,
    are_queries_meant: bool,
    warn: &'a dyn Fn(&str),
}

impl<'a> Loader<'a> {
    pub(super) fn new(
        model: &'a CheckpointModel,
        files: &'a Files,
        are_queries_meant: bool,
        weights: &'a Weights,
        warn: &'a dyn Fn(&str),
    ) -> Result<Self> {
        let config = &files.config;
        let architecture = architectures::named(config, model)?;
        let layout = Layout::find(weights, architecture, model)?;
        let are_queries_meant = are_queries_meant || config.is_cross_encoder() || files.sentence.has_modules();
        Ok(Self { model, files, config, architecture, weights, layout, are_queries_meant, warn })
    }

    pub(super) fn load(&self) -> Result<Parts> {
        let parts = match (self.architecture.load, &self.model.task, &self.layout.head) {
            (Load::Decoder(load), ..) => self.generative(load)?,
            (Load::Encoder(load), TaskDescription::Search(search), _) => self.bi_encoder(load, search)?,
            (Load::Encoder(load), &TaskDescription::Classification { input, pooling, .. }, Some(head)) => {
                self.classifier(load, head, input, pooling)?
            }
            (Load::Encoder(_), ..) => unreachable!("architectures::named refuses an encoder for any other task"),
        };
        let expected = self.model.preset.map(|preset| presets::script(preset).unused).unwrap_or_default();
        self.layout.check_leftovers(self.weights, expected, &self.model.training.unused)?;
        self.files.weights.check_merging(self.weights)?;
        Ok(parts)
    }

    fn text_settings(&self, window: usize) -> TextSettings<'_> {
        TextSettings {
            files: &self.files.tokenizer,
            config: self.config,
            format: &self.model.format,
            training: &self.model.training,
            saved_with: self.config.transformers_version().filter(|_| self.has_config_of_its_own()),
            window,
            saved_length: None,
            masks_padding: self.model.preset.is_some_and(|preset| presets::script(preset).masks_padding),
            is_encoder_decoder: self.architecture.is_encoder_decoder(),
        }
    }

    /// Whether the config was saved with these weights, and not with the model that they were trained from.
    fn has_config_of_its_own(&self) -> bool {
        self.config.path.parent() == self.files.weights.own.first().and_then(|file| file.parent())
    }

    fn bi_encoder(&self, load: LoadEncoder, search: &SearchTask) -> Result<Parts> {
        let &[_, width] = self.layout.encoder.shape(self.architecture.names.embeddings)? else {
            bail!("{} is not a matrix; check that the config is theirs", self.architecture.names.embeddings);
        };
        let saved = SentenceModel::read(&self.files.sentence, search, width, self.layout.encoder.engine())?;
        let network = load(self.config, &self.layout.encoder, Readout::Pooled(saved.pooling))?;
        let settings = TextSettings { saved_length: saved.code_length, ..self.text_settings(network.window()) };
        Ok(Parts::Search {
            subwords: Subwords::for_separate_texts(&settings, saved.texts)?,
            network: saved.steps.after(network),
            similarity: saved.similarity,
        })
    }

    fn classifier(
        &self,
        load: LoadEncoder,
        head: &Scope<'a>,
        input: Option<Input>,
        pooling: Option<Pooling>,
    ) -> Result<Parts> {
        let shape = self.checked_head(head, input)?;
        let labels = self.config.labels(shape.logits)?;
        let encoder = |readout| load(self.config, &self.layout.encoder, readout);
        if input == Some(Input::TwoPrograms) {
            // As in CodeT5's clone detector, and in CodeXGLUE's.
            let usual = if self.architecture.is_encoder_decoder() { Pooling::Pooler } else { Pooling::Cls };
            if pooling.is_none() && !shape.is_stock_for_two_programs(head, self.config)? {
                self.check_reading_is_known(head, &format!("as model.pooling = \"{usual}\" would"))?;
            }
            let network = encoder(Readout::Pooled(pooling.unwrap_or(usual)))?;
            let subwords =
                Subwords::for_separate_texts(&self.text_settings(network.window()), SeparateTexts::programs())?;
            return Ok(Parts::TwoPrograms { subwords, network, head: shape.load(head)?, labels });
        }
        let network = match pooling {
            Some(pooling) => shape.load(head)?.after(encoder(Readout::Pooled(pooling))?),
            None => {
                let network = encoder(Readout::Head(Head { scope: head.clone(), logits: shape.logits }))?;
                self.check_stock_head(head, shape)?;
                network
            }
        };
        let saved_length = self.files.sentence.cross_encoder_length()?;
        let settings = TextSettings { saved_length, ..self.text_settings(network.window()) };
        let subwords = Subwords::for_classifier(&settings, input, self.are_queries_meant)?;
        Ok(Parts::Classifier { subwords, network, labels })
    }

    fn generative(&self, load: LoadDecoder) -> Result<Parts> {
        let mut head = None;
        if let (Some(scope), TaskDescription::Classification { input, .. }) = (&self.layout.head, &self.model.task) {
            let shape = self.checked_head(scope, *input)?;
            ensure!(!shape.has_dense_layer, "a generative model's head must be one linear layer; {OWN_SCRIPT}");
            self.check_stock_head(scope, shape)?;
            self.files.sentence.cross_encoder_length()?;
            head = Some(Head { scope: scope.clone(), logits: shape.logits });
        }
        if let Some(class) = self.config.own_class()? {
            ensure!(
                self.model.training.as_transformers,
                "it was saved from the class {}, which is not one of transformers'; if that predicts as the class \
                 that it extends does, set model.as_transformers = true, or else {OWN_SCRIPT}",
                excerpt(&class, 80)
            );
        }
        let labels = head.as_ref().map(|head| self.config.labels(head.logits)).transpose()?;
        let decoder = load(self.config, &self.layout.encoder, head)?;
        let subwords = Subwords::for_decoder(&self.text_settings(decoder.window()), &self.model.task)?;
        let task = match (&self.model.task, labels) {
            (_, Some(labels)) => GenerativeTask::Head { labels, padding: self.config.get("pad_token_id")? },
            (TaskDescription::Prompt { words, .. }, _) => GenerativeTask::Words(Words::new(words, &subwords)?),
            (&TaskDescription::Completion { length, is_greedy }, _) => {
                let generation = self.files.generation.as_deref().map(Config::read).transpose()?;
                let completion = Completion::new(generation.as_ref(), self.config, length, is_greedy, self.warn)?;
                GenerativeTask::Completion(completion)
            }
            _ => unreachable!("architectures::named refuses a generative model for search"),
        };
        Ok(Parts::Generative { subwords, decoder, task })
    }

    /// Refuses a head that does not fit the preset, the network or the input.
    fn checked_head(&self, head: &Scope<'_>, input: Option<Input>) -> Result<HeadShape> {
        let shape = HeadShape::of(head)?;
        shape.check_purpose(self.config, self.model)?;
        let offer = || presets::offer(self.weights);
        // A bi-encoder's preset has no head, and gives a classifier only its input format.
        if let Some(preset) = self.model.preset
            && let Some(expected) = presets::script(preset).head.map(|head| head.logits)
        {
            ensure!(
                shape.logits == expected,
                "the head has {} logits, and that of {preset} has {expected}; {}remove model.preset, and set \
                 model.prefix, model.head, model.template, model.max_length and model.whitespace as the training \
                 script has them",
                shape.logits,
                offer()
            );
        }
        // A config that does not fit the network is named as the cause when the network is loaded.
        let &[_, width] = self.layout.encoder.shape(self.architecture.names.embeddings)? else { return Ok(shape) };
        let inputs = shape.inputs;
        match input {
            Some(Input::TwoPrograms) if inputs == 2 * width => Ok(shape),
            Some(Input::TwoPrograms) => bail!(
                "the head reads {inputs} numbers, and two programs' vectors have {}; remove model.input or \
                 model.preset",
                2 * width
            ),
            _ if inputs == width => Ok(shape),
            _ if inputs == 2 * width && !self.architecture.is_generative() => bail!(
                "the head of these weights reads two vectors side by side. If they are two programs', set \
                 ingest.fields.query to the second program, and {}set model.input = \"two-programs\"; if they are \
                 anything else, {OWN_SCRIPT}",
                offer()
            ),
            _ => bail!(
                "the head reads {inputs} numbers, and the network gives {width}; check model.head, or {OWN_SCRIPT}"
            ),
        }
    }

    /// Refuses to read a head as transformers' sequence classifier does, unless that is what saved it.
    fn check_stock_head(&self, head: &Scope<'_>, shape: HeadShape) -> Result<()> {
        if shape.is_stock(head, self.config)? {
            return Ok(());
        }
        let reading = match shape.has_dense_layer {
            _ if self.architecture.is_generative() => "the last subword",
            _ if self.architecture.is_encoder_decoder() => "the decoder's vector for the closing subword",
            true => "the first row, with tanh between its layers",
            false => "the pooler's output",
        };
        self.check_reading_is_known(head, &format!("what transformers' sequence classifier does, {reading}"))
    }

    /// The file does not say what a head of the user's own reads. `usual` completes "if it reads".
    fn check_reading_is_known(&self, head: &Scope<'_>, usual: &str) -> Result<()> {
        let is_the_presets = self.model.preset.is_some_and(|preset| presets::script(preset).head.is_some());
        let pooling = if self.architecture.is_generative() {
            ""
        } else {
            "set model.pooling = \"cls\" for the first row, or \"mean\" or \"pooler\"; "
        };
        ensure!(
            is_the_presets || self.model.training.as_transformers,
            "the head \"{}\" may be your own, and the files do not say what it reads; {pooling}if it reads {usual}, \
             set model.as_transformers = true; or else {OWN_SCRIPT}",
            head.name()
        );
        Ok(())
    }
}
