//! The text around the code.

use anyhow::{Context, Result, ensure};
use distract_core::Query;

/// `template` has `{code}` once. Neither the code nor the query is ever read as a template.
pub(crate) fn fill(template: &str, query: &Query<'_>) -> Result<String> {
    ensure!(
        query.query.is_some() || !template.contains("{query}"),
        "the model reads query/code pairs, and it has no query; set ingest.fields.query"
    );
    let (before, after) = template.split_once("{code}").context("model.template must have {code} once")?;
    let with_query = |part: &str| part.replace("{query}", query.query.unwrap_or_default());
    Ok(with_query(before) + query.code + &with_query(after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_in_the_code_and_the_query_stay_as_they_are() {
        let query = Query { code: "f({query})", query: Some("{code}"), ..Query::default() };
        assert_eq!(fill("{query}: {code}?", &query).unwrap(), "{code}: f({query})?");
        assert!(fill("{query}: {code}", &Query::default()).is_err());
    }
}
