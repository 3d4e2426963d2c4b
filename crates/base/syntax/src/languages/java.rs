use distract_core::Category;

use super::{Language, Macros};
use crate::{mistakes, screens};

#[rustfmt::skip]
pub(super) static JAVA: Language = Language {
    name: "java",
    aliases: &[],
    extensions: &["java"],
    grammar: || tree_sitter_java::LANGUAGE.into(),
    wrappers: &[("class W {\n", "\n}"), ("", "\n")],
    screen: Some(screens::java),
    mistakes: Some(&mistakes::JAVA),
    line_comment: "//",
    indentation_matters: false,
    macros: Macros::None,
    control_words: &[
        "if", "else", "for", "while", "do", "switch", "case", "break", "continue", "return", "try", "catch", "finally",
        "throw",
    ],
    keywords: &[
        "abstract", "assert", "class", "const", "default", "enum", "extends", "final", "goto", "implements", "import",
        "instanceof", "interface", "native", "new", "package", "private", "protected", "public", "static", "strictfp",
        "super", "synchronized", "this", "throws", "transient", "volatile",
    ],
    type_words: &["boolean", "byte", "char", "double", "float", "int", "long", "short", "void"],
    literal_words: &["true", "false", "null"],
    unchecked_words: &[],
    contextual_words: &[
        (Category::Control, &["yield"]),
        (Category::Keyword, &[
            "exports", "module", "non-sealed", "open", "opens", "permits", "provides", "record", "requires", "sealed",
            "to", "transitive", "uses", "when", "with",
        ]),
    ],
    exceptions: &[("switch_label", "default", Category::Control)],
    name_prefixes: &[],
    capitalised_types: true,
    literals: &[
        "string_literal", "character_literal", "decimal_integer_literal", "hex_integer_literal",
        "octal_integer_literal", "binary_integer_literal", "decimal_floating_point_literal",
        "hex_floating_point_literal",
    ],
    names: &[],
    types: &["type_identifier"],
    annotations: &["annotation", "marker_annotation"],
    generics: &["type_arguments", "type_parameters"],
    functions: &["method_declaration", "constructor_declaration"],
    lesser_functions: &["compact_constructor_declaration"],
    signatures: &[],
    classes: &[
        "class_declaration", "interface_declaration", "enum_declaration", "record_declaration",
        "annotation_type_declaration",
    ],
    holders: &[],
    preamble: &[],
    lists: &[
        "program", "class_body", "constructor_body", "block", "switch_block", "switch_block_statement_group",
        "array_initializer",
    ],
    doubtful: |kind, _| matches!(kind, "compact_constructor_declaration" | "template_expression"),
    edits: &crate::edits::rules::JAVA,
};
