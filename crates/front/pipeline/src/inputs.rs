//! What each stage's results depend on.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use distract_core::{Digest, ModelSettings, listed};
use distract_stage::Outline;
use distract_store::{Inputs, Stage, StageRecord};
use schemars::Schema;
use serde_json::{Value, json};

use crate::defaults::{first_default, implied};
use crate::planned::PlannedStage;
use crate::section::{Section, schema_of};
use crate::{Identity, Manifest};

/// Raised when a release changes what every kind of model answers, so that stored answers are not used. A change to
/// one kind belongs in that kind's [`Identity`].
const MODELS_REVISION: u32 = 1;

const REVISION: &str = StageRecord::REVISION;
const EARLIER_SETTINGS: &str = "the settings of the run";
/// What a setting's schema says if it only tells where things lie, how long to wait or how much memory to take.
const AFFECTS_RESULTS: &str = "x-affects-results";

/// A stage that is up to date, as the later ones see it.
pub(crate) struct PassedStage {
    pub(crate) stage: Stage,
    pub(crate) record: StageRecord,
}

/// The settings that can change a result and differ from their [first defaults](first_default).
fn of_section(name: &str, settings: &Value, defaults: &Value, schema: &Schema) -> Inputs {
    let mut inputs = Inputs::new();
    for (key, value) in settings.as_object().into_iter().flatten() {
        let full_key = format!("{name}.{key}");
        let affects_results = schema.as_value()["properties"][key][AFFECTS_RESULTS] != false;
        if affects_results && *value != first_default(&full_key, &defaults[key]) {
            inputs.insert(full_key, without_nulls(value.clone()));
        }
    }
    inputs
}

/// A stage's inputs if none of its keys is set: the defaults that are not the first ones.
pub(crate) fn new_defaults(section: &Section) -> Inputs {
    let defaults = section.settings.defaults();
    of_section(section.name(), &defaults, &defaults, &section.settings.schema())
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields.into_iter().filter(|(_, value)| !value.is_null()).collect(),
        other => other,
    }
}

/// A command, with its program and scripts given by their contents. Other files that it names may be its own logs,
/// which only [`Watched`](distract_external::Watched) can tell.
pub fn command_inputs(words: &[String], folder: &Path) -> Result<Value> {
    const SCRIPTS: [&str; 9] = ["py", "sh", "js", "mjs", "r", "jl", "rb", "pl", "jar"];
    let word = |(position, word): (usize, &String)| {
        let is_module = position > 0 && words[position - 1] == "-m";
        let path = folder.join(if is_module { word.replace('.', "/") + ".py" } else { word.clone() });
        let is_script = path
            .extension()
            .is_some_and(|extension| SCRIPTS.iter().any(|script| extension.eq_ignore_ascii_case(script)));
        let is_code = is_script || (position == 0 && word.contains('/'));
        Ok(if is_code && path.is_file() { json!({ "file": Digest::of_file(&path)? }) } else { json!(word) })
    };
    words.iter().enumerate().map(word).collect()
}

/// All that decides a model's answer to a query.
pub(crate) fn of_model(manifest: &Manifest, identity: &Identity) -> Inputs {
    let schema = schema_of::<ModelSettings>();
    let mut inputs = of_section("model", &json!(manifest.model), &json!(ModelSettings::default()), &schema);
    inputs.extend(implied(manifest, "model"));
    inputs.extend(identity.inputs.clone());
    inputs.insert("the revision of the models".into(), MODELS_REVISION.into());
    inputs
}

/// Whether an input can be known only once the earlier stages are up to date.
pub(crate) fn is_about_earlier(key: &str) -> bool {
    key.starts_with(StageRecord::OUTPUT_OF) || key == EARLIER_SETTINGS
}

pub(crate) fn of_stage(
    manifest: &Manifest,
    planned: &PlannedStage,
    earlier: &[PassedStage],
    model: Option<&Identity>,
) -> Result<Inputs> {
    let section = &planned.section;
    let earlier = earlier.iter().filter(|passed| manifest.registry.reads(planned.stage(), passed.stage));
    let mut inputs =
        of_section(section.name(), &planned.settings()?, &section.settings.defaults(), &section.settings.schema());
    inputs.extend(implied(manifest, section.name()));
    inputs.extend(model.into_iter().flat_map(|model| of_model(manifest, model)));
    inputs.extend(planned.definition.other_inputs()?);
    // Our corrections say nothing about another program's results.
    let corrections = if planned.command().is_some() { 0 } else { section.outline.corrections.len() };
    inputs.insert(REVISION.into(), (1 + corrections).into());
    if let Some(command) = planned.command() {
        inputs.insert(format!("{}.command", section.name()), command_inputs(command, &manifest.folder)?);
    }
    if planned.definition.draws() || planned.command().is_some() {
        inputs.insert("seed".into(), manifest.seed.into());
    }
    if section.outline.shows_run {
        let settings: Vec<&Inputs> = earlier.clone().map(|passed| &passed.record.inputs).collect();
        inputs.insert(EARLIER_SETTINGS.into(), json!(Digest::of(&settings)?));
    }
    for PassedStage { stage, record } in earlier {
        inputs.insert(format!("{} {stage}", StageRecord::OUTPUT_OF), json!(record.output()?));
    }
    Ok(inputs)
}

/// Says which inputs differ, among those that count, and which corrections and defaults are new since the stage ran.
pub(crate) fn changes(
    outline: &Outline,
    new_defaults: &Inputs,
    now: &Inputs,
    then: &Inputs,
    counts: impl Fn(&str) -> bool,
) -> Option<String> {
    let keys = now.keys().chain(then.keys());
    let mut changed: BTreeSet<&str> =
        keys.filter(|key| counts(key) && now.get(*key) != then.get(*key)).map(String::as_str).collect();
    let corrections_in = |inputs: &Inputs| Some(inputs.get(REVISION)?.as_u64()?.checked_sub(1)? as usize);
    let missed =
        corrections_in(then).zip(corrections_in(now)).and_then(|(then, now)| outline.corrections.get(then..now));

    let mut news = Vec::new();
    if let Some(missed @ [_, ..]) = missed {
        changed.remove(REVISION);
        news.extend(missed.iter().map(|&correction| correction.to_owned()));
    }
    for (key, default) in new_defaults {
        if now.get(key) == Some(default) && !then.contains_key(key) && changed.remove(key.as_str()) {
            news.push(format!("{key} is {default} by default"));
        }
    }
    let mut reasons = Vec::new();
    if !news.is_empty() {
        reasons.push(format!("new in this release: {}", news.join("; ")));
    }
    if !changed.is_empty() {
        reasons.insert(0, format!("changed: {}", listed(changed)));
    }
    (!reasons.is_empty()).then(|| reasons.join("; "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default, serde::Serialize, schemars::JsonSchema)]
    struct Settings {
        limit: u32,
        size: Option<u32>,
        #[schemars(extend("x-affects-results" = false))]
        place: Option<String>,
    }

    #[test]
    fn only_settings_that_are_changed_and_affect_results_are_inputs() {
        let settings = json!(Settings { limit: 3, size: None, place: Some("elsewhere".into()) });
        let schema = schema_of::<Settings>();
        let inputs = of_section("toy", &settings, &json!(Settings::default()), &schema);
        assert_eq!(inputs, Inputs::from([("toy.limit".into(), 3.into())]));
    }

    #[test]
    fn a_changed_default_makes_results_stale_unless_the_old_value_is_set() {
        let schema = Schema::default();
        let inputs = |samples: u32, default: u32| {
            of_section("intervene", &json!({ "samples": samples }), &json!({ "samples": default }), &schema)
        };
        let outline = Outline::new(Stage::new("intervene"), "");
        let since_stored = |now: Inputs| changes(&outline, &inputs(900, 900), &now, &inputs(400, 400), |_| true);
        assert_eq!(inputs(400, 400), Inputs::new());
        assert_eq!(since_stored(inputs(900, 900)).unwrap(), "new in this release: intervene.samples is 900 by default");
        assert_eq!(since_stored(inputs(50, 900)).unwrap(), "changed: intervene.samples");
        assert_eq!(since_stored(inputs(400, 900)), None);
    }

    #[test]
    fn a_stale_stage_names_the_corrections_that_it_missed_and_no_others() {
        let outline = Outline { corrections: &["first", "second"], ..Outline::new(Stage::new("toy"), "") };
        let inputs =
            |revision: u32, seed: u32| Inputs::from([(REVISION.into(), revision.into()), ("seed".into(), seed.into())]);
        let since = |then: Inputs| changes(&outline, &Inputs::new(), &inputs(3, 0), &then, |_| true);
        assert_eq!(since(inputs(3, 0)), None);
        assert_eq!(since(inputs(2, 0)).unwrap(), "new in this release: second");
        assert_eq!(since(inputs(1, 7)).unwrap(), "changed: seed; new in this release: first; second");
        assert_eq!(since(inputs(4, 0)).unwrap(), "changed: the stage's revision");
    }

    #[test]
    fn a_command_is_known_by_the_contents_of_its_scripts_and_the_names_of_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let words = ["python3", "model.py", "log.txt"].map(String::from);
        let known_as = |script: &str, log: &str| {
            std::fs::write(folder.path().join("model.py"), script).unwrap();
            std::fs::write(folder.path().join("log.txt"), log).unwrap();
            command_inputs(&words, folder.path()).unwrap()
        };
        assert_eq!(known_as("a", "1"), known_as("a", "2"));
        assert_ne!(known_as("a", "1"), known_as("b", "1"));
    }
}
