//! The files in which a tokenizer is saved.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokenizers::Tokenizer;

use super::template::Template;
use super::whole::read_whole;
use crate::repository::{Repository, local_copy};

#[derive(Debug)]
pub(super) enum Vocabulary {
    /// A whole tokenizer of the `tokenizers` library, such as `tokenizer.json`.
    Whole(PathBuf),
    /// RoBERTa's `vocab.json` and `merges.txt`.
    BytePairs { vocabulary: PathBuf, merges: PathBuf },
    /// BERT's `vocab.txt`.
    WordPieces(PathBuf),
}

#[derive(Debug)]
pub(crate) struct TokenizerFiles {
    pub(super) vocabulary: Vocabulary,
    /// `tokenizer_config.json`.
    pub(super) config: Option<PathBuf>,
    /// `added_tokens.json`.
    pub(super) added: Option<PathBuf>,
    /// `special_tokens_map.json`.
    pub(super) special: Option<PathBuf>,
    /// Where transformers 5 saves the chat template, if one is wanted.
    pub(super) chat: Option<PathBuf>,
    /// Whether it is a file under a name of its own, which no class of transformers has read.
    pub(super) is_alone: bool,
}

impl TokenizerFiles {
    /// For messages.
    pub(crate) const KINDS: &str = "tokenizer (tokenizer.json, vocab.json and merges.txt, or vocab.txt)";

    /// Those that `model.tokenizer` names. A hub repository's commit is added to `commits`.
    pub(crate) fn at(
        place: &str,
        sha256: Option<&str>,
        wants_chat: bool,
        download: bool,
        commits: &mut BTreeMap<String, String>,
    ) -> Result<Self> {
        const KEY: &str = "model.tokenizer";
        let place = local_copy(KEY, place, sha256, download)?;
        if let Some(files) = Self::of_lone_file(Path::new(&place))? {
            return Ok(files);
        }
        let mut repository = Repository::open(KEY, &place, None, download)?;
        let found = Self::find(&mut repository, wants_chat)?;
        commits.extend(repository.commit());
        found.with_context(|| format!("found no {} in {repository}; check {KEY}", Self::KINDS))
    }

    pub(crate) fn find(place: &mut Repository, wants_chat: bool) -> Result<Option<Self>> {
        // transformers also downloads the vocabulary, which must not be preferred just because it is cached.
        let vocabulary = match place.optional("tokenizer.json")? {
            Some(whole) => Vocabulary::Whole(whole),
            None => match place.first(&["vocab.json", "vocab.txt"])? {
                None => return Ok(None),
                Some(pieces) if pieces.ends_with("vocab.txt") => Vocabulary::WordPieces(pieces),
                Some(vocabulary) => {
                    let lack = format!("{place} has vocab.json but no merges.txt; name a folder that has both");
                    Vocabulary::BytePairs { vocabulary, merges: place.first(&["merges.txt"])?.context(lack)? }
                }
            },
        };
        Ok(Some(Self {
            vocabulary,
            config: place.optional("tokenizer_config.json")?,
            added: place.optional("added_tokens.json")?,
            special: place.optional("special_tokens_map.json")?,
            chat: if wants_chat { place.optional("chat_template.jinja")? } else { None },
            is_alone: false,
        }))
    }

    /// A file under a name of its own is read alone, since the settings beside it may be another tokenizer's. `None`
    /// for a folder, and for a file that transformers names, which stands for its folder.
    fn of_lone_file(path: &Path) -> Result<Option<Self>> {
        const OF_A_FOLDER: [&str; 8] = [
            "tokenizer.json",
            "vocab.json",
            "vocab.txt",
            "merges.txt",
            "config.json",
            "tokenizer_config.json",
            "added_tokens.json",
            "special_tokens_map.json",
        ];
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_weights = [".bin", ".safetensors", ".pt", ".pth", ".ckpt"].iter().any(|end| name.ends_with(end));
        if !path.is_file() || is_weights || OF_A_FOLDER.contains(&&*name) {
            return Ok(None);
        }
        let vocabulary = if let Some(start) = name.strip_suffix("vocab.json") {
            let merges = path.with_file_name(format!("{start}merges.txt"));
            ensure!(merges.is_file(), "{} needs {} beside it; copy it too", path.display(), merges.display());
            Vocabulary::BytePairs { vocabulary: path.into(), merges }
        } else if name.ends_with("vocab.txt") {
            Vocabulary::WordPieces(path.into())
        } else {
            Vocabulary::Whole(path.into())
        };
        Ok(Some(Self { vocabulary, config: None, added: None, special: None, chat: None, is_alone: true }))
    }

    pub(crate) fn is_tokenizer_file(path: &Path) -> bool {
        // Larger than any tokenizer, so that a dataset in the same folder is not read to find out.
        const MOST_BYTES: u64 = 64 << 20;
        path.extension().is_some_and(|extension| extension == "json")
            && path.metadata().is_ok_and(|metadata| metadata.len() < MOST_BYTES)
            && Tokenizer::from_file(path).is_ok()
    }

    /// Whether it starts a text with a subword that a head could read.
    pub(crate) fn adds_special_subwords(&self) -> Result<bool> {
        let Vocabulary::Whole(path) = &self.vocabulary else { return Ok(true) };
        Ok(Template::of(&read_whole(path)?, false)?.starts_with_special())
    }

    /// The file with the vocabulary.
    pub(crate) fn main(&self) -> &PathBuf {
        match &self.vocabulary {
            Vocabulary::Whole(path) | Vocabulary::BytePairs { vocabulary: path, .. } | Vocabulary::WordPieces(path) => {
                path
            }
        }
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let merges = match &self.vocabulary {
            Vocabulary::BytePairs { merges, .. } => Some(merges),
            _ => None,
        };
        let settings = [&self.config, &self.added, &self.special, &self.chat].into_iter().flatten();
        [self.main()].into_iter().chain(merges).chain(settings)
    }
}
