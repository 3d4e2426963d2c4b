//! What is known of a language.

use distract_core::Category;
use tree_sitter::Node;

use crate::edits::rules::Rules;
use crate::mistakes::Dialect;
use crate::scan::word_length;

type Words = &'static [&'static str];
type WordsByCategory = &'static [(Category, Words)];

/// How a language's macros can hide a function from its grammar.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Macros {
    None,
    /// A macro may stand for any text, as in C.
    Textual,
    /// A macro's arguments are tokens in brackets, as in Rust.
    TokenTrees,
}

/// A grammar, and what its node kinds and words mean to us.
#[derive(Debug)]
pub struct Language {
    pub name: &'static str,
    pub(crate) aliases: Words,
    pub(crate) extensions: Words,
    pub(crate) grammar: fn() -> tree_sitter::Language,
    /// The text to put before and after a sample to make a whole file of it. The first that parses is used.
    pub(crate) wrappers: &'static [(&'static str, &'static str)],
    /// A quick check that refuses only invalid code, run before the parser.
    pub(crate) screen: Option<fn(&str) -> bool>,
    /// A slower check of the same sort, which finds more.
    pub(crate) mistakes: Option<&'static Dialect>,
    pub(crate) line_comment: &'static str,
    pub(crate) indentation_matters: bool,
    pub(crate) macros: Macros,

    /// Reserved words, by category. None of them may be an identifier.
    pub(crate) control_words: Words,
    pub(crate) keywords: Words,
    pub(crate) type_words: Words,
    pub(crate) literal_words: Words,
    /// More keywords, which the gate lets pass as identifiers because the grammar may read them so: those of newer
    /// standards, and of compilers' dialects.
    pub(crate) unchecked_words: WordsByCategory,
    /// Words that are keywords only where the grammar reads them so, and names elsewhere.
    pub(crate) contextual_words: WordsByCategory,
    /// A node kind, a reserved word, and the other category that the word has in such a node.
    pub(crate) exceptions: &'static [(&'static str, &'static str, Category)],
    /// Signs that make one name with the word after them, as in `#count` and `'outer`.
    pub(crate) name_prefixes: Words,
    /// Whether an `UpperCamelCase` name is by convention a type.
    pub(crate) capitalised_types: bool,

    /// Node kinds that are one unit, whatever they hold.
    pub(crate) literals: Words,
    /// Node kinds that are names even when spelt like a keyword, as in `map.delete`.
    pub(crate) names: Words,
    pub(crate) types: Words,
    /// Node kinds whose name and leading sign are an annotation.
    pub(crate) annotations: Words,
    /// Node kinds in which `<` and `>` are brackets.
    pub(crate) generics: Words,
    pub(crate) functions: Words,
    /// More kinds of function, which are what an ordinary one becomes when it loses a part of its header. The
    /// `function` gate takes them only if the original is one.
    pub(crate) lesser_functions: Words,
    /// Node kinds whose `name` is that of a function or macro, but which are no sample.
    pub(crate) signatures: Words,
    /// Node kinds whose `name` is a type.
    pub(crate) classes: Words,
    /// Node kinds that may stand around a function and still be that function.
    pub(crate) holders: Words,
    /// Node kinds that may stand beside a function under the `function` gate.
    pub(crate) preamble: Words,
    /// Node kinds that hold any number of items, each of which parses without the others. The gate leaves out those
    /// that are far from a change. With none, it is slower on long programs, and no less right.
    pub(crate) lists: Words,
    /// Whether a node, of this kind, is one that the grammar accepts and the language does not.
    pub(crate) doubtful: fn(&str, Node<'_>) -> bool,
    /// Templates and scope rules.
    pub(crate) edits: &'static Rules,
}

impl Language {
    pub(crate) fn reserved(&self, word: &str) -> Option<Category> {
        [
            (self.control_words, Category::Control),
            (self.keywords, Category::Keyword),
            (self.type_words, Category::Type),
            (self.literal_words, Category::Literal),
        ]
        .into_iter()
        .find_map(|(words, category)| words.contains(&word).then_some(category))
    }

    /// The category of a word that is a keyword wherever it stands.
    pub(crate) fn keyword(&self, word: &str) -> Option<Category> {
        self.reserved(word).or_else(|| category_in(self.unchecked_words, word))
    }

    pub(crate) fn contextual(&self, word: &str) -> Option<Category> {
        category_in(self.contextual_words, word)
    }

    pub(crate) fn exception(&self, parent_kind: &str, word: &str) -> Option<Category> {
        self.exceptions
            .iter()
            .find_map(|&(kind, text, category)| (kind == parent_kind && text == word).then_some(category))
    }

    pub(crate) fn is_function(&self, kind: &str) -> bool {
        self.functions.contains(&kind) || self.lesser_functions.contains(&kind)
    }

    /// The length of the name with one of the `name_prefixes` that starts the text, if one does.
    pub(crate) fn prefixed_name_length(&self, text: &str) -> Option<usize> {
        let prefix = self.name_prefixes.iter().find(|prefix| text.starts_with(**prefix))?;
        let name = &text[prefix.len()..];
        let length = word_length(name);
        let is_name = length > 0 && !name.starts_with(|first: char| first.is_ascii_digit());
        // `'a'` is a character.
        let is_quoted = *prefix == "'" && name[length..].starts_with('\'');
        (is_name && !is_quoted).then_some(prefix.len() + length)
    }
}

fn category_in(table: WordsByCategory, word: &str) -> Option<Category> {
    table.iter().find_map(|&(category, words)| words.contains(&word).then_some(category))
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
