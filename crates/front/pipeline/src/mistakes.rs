//! What is wrong with a key that could not be read, in a user's words. The manifest's schema tells what it may hold.

use distract_core::{excerpt, listed};
use serde_json::Value as Schema;
use serde_path_to_error::Segment;
use toml::Value;

use crate::section::SectionError;

/// `value` is the whole manifest, and `start` holds the keys that lead to where the error's own path starts.
pub(crate) fn explain(mut schema: &Schema, value: &Value, start: &[&str], error: &SectionError) -> String {
    let start = start.iter().map(|&key| Segment::Map { key: key.into() });
    let mut value = Some(value);
    let mut key = String::new();
    for segment in start.chain(error.path().iter().cloned()) {
        match segment {
            Segment::Map { key: name } => {
                key = if key.is_empty() { name.clone() } else { format!("{key}.{name}") };
                let own = schema["properties"].get(&name).unwrap_or(&schema["additionalProperties"]);
                if *own == false {
                    let known = schema["properties"].as_object().into_iter().flat_map(|keys| keys.keys());
                    let known: Vec<&str> = known.map(String::as_str).collect();
                    return format!("unknown key \"{key}\"{} (known here: {})", guess(&name, &known), listed(&known));
                }
                (schema, value) = (own, value.and_then(|value| value.get(&name)));
            }
            Segment::Seq { index } => (schema, value) = (&schema["items"], value.and_then(|value| value.get(index))),
            _ => break,
        }
    }
    value
        .and_then(|value| misfit(&key, schema, value))
        .unwrap_or_else(|| format!("{key}: {}", error.inner().message().trim()))
}

/// `None` if the schema allows the value.
fn misfit(key: &str, schema: &Schema, value: &Value) -> Option<String> {
    let shown = excerpt(&value.to_string(), 60);
    if let Some(choices) = schema["enum"].as_array() {
        let choices: Vec<&str> = choices.iter().filter_map(Schema::as_str).collect();
        return Some(not_a_choice(key, value.as_str().unwrap_or(&shown), &choices));
    }
    let least = schema["minimum"].as_i64();
    let is_whole = value.as_integer().is_some_and(|number| least.is_none_or(|least| number >= least));
    // An optional key has two types, of which null is the second.
    let wanted = match schema["type"].get(0).unwrap_or(&schema["type"]).as_str()? {
        "integer" if !is_whole && least == Some(1) => "a whole number above 0",
        "integer" if !is_whole => "a whole number, 0 or more",
        "number" if !value.is_float() && !value.is_integer() => "a number",
        "string" if !value.is_str() => "text, in quotes",
        "boolean" if !value.is_bool() => "true or false",
        "array" if !value.is_array() => "a list, as in [\"a\", \"b\"]",
        "object" if !value.is_table() => "a section",
        _ => return None,
    };
    Some(format!("{key} cannot be {shown}; it must be {wanted}"))
}

pub(crate) fn not_a_choice(key: &str, word: &str, choices: &[&str]) -> String {
    format!("{key} cannot be \"{}\"{} (choices: {})", excerpt(word, 60), guess(word, choices), listed(choices))
}

fn guess(unknown: &str, known: &[&str]) -> String {
    let likeness = |word: &str| (1000.0 * strsim::jaro_winkler(&unknown.to_lowercase(), word)) as u32;
    let likeliest = known.iter().max_by_key(|word| likeness(word)).filter(|word| likeness(word) > 800);
    likeliest.map(|word| format!("; did you mean \"{word}\"?")).unwrap_or_default()
}
