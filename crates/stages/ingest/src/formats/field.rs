//! Our fields, and how the manifest names their columns.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use distract_sources::Row;

use crate::Fields;

/// The column that holds each field, or that would be read for it if a record had it.
pub(crate) type Columns = BTreeMap<Field, String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Field {
    Id,
    Code,
    Tokens,
    Label,
    Query,
    Group,
    Pinned,
    Candidates,
    Name,
    Language,
    Split,
    FaultyLines,
    Twin,
    Pair,
}

impl Field {
    pub(super) const ALL: [Self; 14] = [
        Self::Id,
        Self::Code,
        Self::Tokens,
        Self::Label,
        Self::Query,
        Self::Group,
        Self::Pinned,
        Self::Candidates,
        Self::Name,
        Self::Language,
        Self::Split,
        Self::FaultyLines,
        Self::Twin,
        Self::Pair,
    ];

    /// Its key in `ingest.fields`, which is also the name of its column unless the manifest gives another.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Id => "id",
            Self::Code => "code",
            Self::Tokens => "tokens",
            Self::Label => "label",
            Self::Query => "query",
            Self::Group => "group",
            Self::Pinned => "pinned",
            Self::Candidates => "candidates",
            Self::Name => "name",
            Self::Language => "language",
            Self::Split => "split",
            Self::FaultyLines => "faulty_lines",
            Self::Twin => "twin",
            Self::Pair => "pair",
        }
    }

    /// Each under its own name.
    pub(crate) fn own_columns() -> Columns {
        Self::ALL.into_iter().map(|field| (field, field.key().into())).collect()
    }

    /// The name that the manifest gives its column.
    pub(super) fn mapping(self, fields: &Fields) -> Option<&str> {
        let mapping = match self {
            Self::Id => &fields.id,
            Self::Code => &fields.code,
            Self::Tokens => &fields.tokens,
            Self::Label => &fields.label,
            Self::Query => &fields.query,
            Self::Group => &fields.group,
            Self::Pinned => &fields.pinned,
            Self::Candidates => &fields.candidates,
            Self::Name => &fields.name,
            Self::Language => &fields.language,
            Self::Split => &fields.split,
            Self::FaultyLines => &fields.faulty_lines,
            // A column of such a name may mean anything, and reading it would change the samples.
            Self::Twin => return fields.twin.as_deref().or(Some("")),
            Self::Pair => return fields.pair.as_deref().or(Some("")),
        };
        mapping.as_deref()
    }

    pub(super) fn column(self, fields: &Fields) -> &str {
        self.mapping(fields).unwrap_or(self.key())
    }

    /// Fails if the column of this field's own name holds another type, and so must mean something else. An id, the
    /// code and a label are never given up like that.
    pub(super) fn check_type(self, row: &Row) -> Result<()> {
        let column = self.key();
        match self {
            Self::Id | Self::Code | Self::Label | Self::Twin | Self::Pair => Ok(()),
            Self::Tokens => row.texts(column).map(drop),
            Self::Query => query(row, column).map(drop),
            Self::Pinned | Self::Candidates | Self::FaultyLines => row.indices(column).map(drop),
            Self::Group | Self::Name | Self::Language | Self::Split => row.word(column).map(drop),
        }
    }
}

/// Text, or a list of words.
pub(super) fn query(row: &Row, column: &str) -> Result<Option<String>> {
    let is_list = row.value(column).is_array();
    let query = if is_list { row.texts(column)?.map(|words| words.join(" ")) } else { row.text(column)? };
    Ok(query.filter(|query| !query.is_empty()))
}

/// An id that is made of several columns, as `{id1}-{id2}` is.
pub(super) struct IdTemplate<'a> {
    parts: Vec<IdPart<'a>>,
    ending: &'a str,
}

struct IdPart<'a> {
    text_before: &'a str,
    column: &'a str,
}

impl<'a> IdTemplate<'a> {
    /// `None` if no column is named in braces.
    pub(super) fn parse(template: &'a str) -> Option<Self> {
        let mut parts = Vec::new();
        let mut rest = template;
        while let Some((text_before, opened)) = rest.split_once('{') {
            let (column, after) = opened.split_once('}')?;
            parts.push(IdPart { text_before, column });
            rest = after;
        }
        (!parts.is_empty()).then_some(Self { parts, ending: rest })
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = &'a str> {
        self.parts.iter().map(|part| part.column)
    }

    pub(super) fn fill(&self, row: &Row) -> Result<String> {
        let mut id = String::new();
        for IdPart { text_before, column } in &self.parts {
            id += text_before;
            id += &row.word(column)?.with_context(|| format!("\"{column}\" is empty, and the id is made from it"))?;
        }
        Ok(id + self.ending)
    }
}
