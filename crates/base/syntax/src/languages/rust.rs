use distract_core::Category;

use super::{Language, Macros};

#[rustfmt::skip]
pub(super) static RUST: Language = Language {
    name: "rust",
    aliases: &["rs"],
    extensions: &["rs"],
    grammar: || tree_sitter_rust::LANGUAGE.into(),
    wrappers: &[("", "\n")],
    screen: None,
    mistakes: None,
    line_comment: "//",
    indentation_matters: false,
    macros: Macros::TokenTrees,
    control_words: &["if", "else", "for", "while", "loop", "match", "break", "continue", "return"],
    keywords: &[
        "as", "async", "await", "const", "crate", "dyn", "enum", "extern", "fn", "impl", "in", "let", "mod", "move",
        "mut", "pub", "ref", "self", "static", "struct", "super", "trait", "type", "unsafe", "use", "where",
    ],
    type_words: &[],
    literal_words: &["true", "false"],
    unchecked_words: &[
        (Category::Control, &["yield"]),
        (Category::Keyword, &[
            "_", "$crate", "abstract", "become", "box", "do", "final", "macro", "override", "priv", "typeof", "unsized",
            "virtual",
        ]),
    ],
    contextual_words: &[
        (Category::Keyword, &[
            "default", "gen", "raw", "try", "union", "macro_rules!", "block", "expr", "expr_2021", "ident", "item",
            "lifetime", "literal", "meta", "pat", "pat_param", "path", "stmt", "tt", "ty", "vis",
        ]),
    ],
    exceptions: &[
        ("impl_item", "for", Category::Keyword),
        ("for_lifetimes", "for", Category::Keyword),
        ("higher_ranked_trait_bound", "for", Category::Keyword),
    ],
    name_prefixes: &["'", "$", "r#"],
    capitalised_types: true,
    literals: &["string_literal", "raw_string_literal", "char_literal", "integer_literal", "float_literal"],
    names: &["field_identifier", "shorthand_field_identifier"],
    types: &["type_identifier", "primitive_type", "lifetime"],
    annotations: &["attribute_item", "inner_attribute_item", "attribute"],
    generics: &["type_arguments", "type_parameters"],
    functions: &["function_item"],
    lesser_functions: &[],
    signatures: &["function_signature_item", "macro_definition"],
    classes: &[],
    holders: &[],
    preamble: &["attribute_item", "use_declaration"],
    lists: &["source_file", "declaration_list", "block"],
    doubtful: |_, _| false,
    edits: &crate::edits::rules::RUST,
};
