//! Labels and scores, held to what the toy model really gives.

use distract_findings::interventions::Trial;
use distract_store::{Outcome, Predicted};

use serde_json::json;

use super::mock::{Mock, Reply};
use super::toy::Toy;
use super::{FUNCTIONS, PROMPT, study};

/// The log-probability that the toy goes on with this text.
fn likelihood(prompt: &str, text: &str) -> f64 {
    let whole = [prompt, text].concat().into_bytes();
    (prompt.len()..whole.len()).map(|place| Toy::default().log_probability(&whole[..place], whole[place])).sum()
}

fn geometric_mean(prompt: &str, text: &str) -> f64 {
    (likelihood(prompt, text) / text.len() as f64).exp()
}

#[test]
fn a_score_is_a_words_share_by_chat_and_by_plain_prompt_and_vllm_scores_any_word() {
    let (openai, vllm) = (Mock::openai(Toy::default()), Mock::vllm(Toy::default()));
    for (mock, words) in [(&openai, ["N", "Y"]), (&vllm, ["N", "Y"]), (&vllm, ["z", "Y"]), (&vllm, ["Na", "Ya"])] {
        for (chat, system) in [("", ""), ("chat = true\nsystem = \"Be brief.\"\n", "Be brief.")] {
            let project = study(&mock.url, &format!("{PROMPT}{chat}classes = [\"good\", \"bad\"]\n"));
            project.run(&["--until=infer", &format!("model.labels={words:?}")]).succeeds();
            for (row, code) in project.table::<Predicted>().iter().zip(FUNCTIONS) {
                let [good, bad] = words.map(|word| likelihood(&format!("{system}Safe? {code}\n"), word).exp());
                assert_eq!(row.label.as_deref(), Some(if bad > good { "bad" } else { "good" }));
                assert!((row.score.unwrap() - good.max(bad) / (good + bad)).abs() < 1e-12, "{words:?} {row:?}");
            }
        }
    }
}

#[test]
fn a_word_that_is_not_listed_leaves_the_sample_without_a_score() {
    let project = study(&Mock::openai(Toy::default()).url, PROMPT);
    project.run(&["--until=infer", "model.labels=[\"z\", \"Y\"]"]).succeeds();
    for row in project.table::<Predicted>() {
        assert!(row.score.is_none() && row.reason.unwrap().contains("a probability is unknown: \"z\""));
    }
}

#[test]
fn candidates_that_get_no_score_are_counted_and_warned_of() {
    let mock = Mock::new(|request| {
        let mut answer = request.answer();
        if request.prompt().contains("void f") && !request.prompt().contains("strcpy") {
            answer["choices"][0]["logprobs"]["top_logprobs"][0].as_object_mut().unwrap().remove("Y");
        }
        Reply::Json(answer)
    });
    let project = study(&mock.url, PROMPT);
    project.run(&["reduce.gate=none"]).succeeds().logs("the model gave no score for");
    assert!(project.table::<Outcome>()[0].unreadable > 0);
}

/// A server whose model starts with `<think>` after the prompts that `thinks` picks.
fn thinking(thinks: fn(&str) -> bool) -> Mock {
    Mock::new(move |request| {
        let mut answer = request.answer();
        if let Some(lists) = answer.pointer_mut("/choices/0/logprobs").filter(|_| thinks(&request.prompt())) {
            let listed = json!({ "<think>": -0.02, "Y": -4.0, "N": -9.0 });
            *lists = json!({ "tokens": ["<think>"], "token_logprobs": [-0.02], "top_logprobs": [listed] });
        }
        Reply::Json(answer)
    })
}

#[test]
fn a_model_that_answers_with_other_words_is_refused_and_a_program_that_makes_it_do_so_gets_no_score() {
    let always = study(&thinking(|_| true).url, PROMPT);
    for _ in 0..2 {
        always.run(&[]).fails(1, &["does not answer with the words of model.labels", "it thinks first"]);
    }
    let project = study(&thinking(|prompt| !prompt.contains("int g") && !prompt.contains("strcpy")).url, PROMPT);
    project.run(&["reduce.gate=none"]).succeeds();
    let rows = project.table::<Predicted>();
    assert!(rows[2].score.is_none() && rows[2].reason.as_ref().unwrap().contains("\"<think>\" at 0.98"));
    let outcome = project.table::<Outcome>().remove(1);
    assert!(outcome.unreadable > 0 && outcome.minimal.unwrap().contains("int g"));
}

#[test]
fn a_drafted_subword_is_never_taken_to_be_certain() {
    let mock = Mock::new(|request| {
        let mut answer = request.answer();
        if let Some(second) = answer.pointer_mut("/choices/0/logprobs/content/1") {
            *second = json!({ "token": "a", "logprob": 0.0, "top_logprobs": [] });
        }
        Reply::Json(answer)
    });
    study(&mock.url, "chat = true\nmax_new_tokens = 2\n").run(&[]).fails(1, &["speculative decoding"]);
}

#[test]
fn a_prompt_that_is_cut_to_well_below_the_window_is_skipped() {
    let mock = Mock::new(|request| {
        let window = if request.prompt().len() > 41 { 20 } else { 41 };
        Reply::Json(Toy { window, ..Toy::default() }.as_openai(&request.path, &request.body))
    });
    let project = study(&mock.url, PROMPT);
    project.run(&["--until=infer"]).succeeds();
    let rows = project.table::<Predicted>();
    assert!(rows[3].reason.as_ref().unwrap().starts_with("too long: the server cuts it to 20"), "{rows:?}");
}

#[test]
fn a_server_that_gives_no_count_needs_a_limit_which_is_held_against_bytes() {
    let mock = Mock::new(|request| {
        let mut answer = request.answer();
        answer["usage"] = json!(null);
        Reply::Json(answer)
    });
    let project = study(&mock.url, PROMPT);
    project.run(&[]).fails(1, &["could cut a long prompt", "set model.max_length"]);
    project.run(&["--until=infer", "model.max_length=42"]).succeeds();
    let scored: Vec<bool> = project.table::<Predicted>().iter().map(|row| row.score.is_some()).collect();
    assert_eq!(scored, [true, true, true, false]);
}

#[test]
fn a_completions_end_counts_in_its_score_where_the_server_tells_it() {
    for (mock, end) in [(Mock::vllm(Toy::default()), "\0"), (Mock::openai(Toy::default()), "")] {
        let project = study(&mock.url, "max_new_tokens = 5\n");
        let output = project.run(&["--until=infer"]).succeeds();
        assert_eq!(output.stderr.contains("scored without its end"), end.is_empty());
        let row = project.table::<Predicted>().remove(0);
        assert_eq!(row.label.as_deref(), Some("Ya"));
        assert!((row.score.unwrap() - geometric_mean(FUNCTIONS[0], &format!("Ya{end}"))).abs() < 1e-12);
    }
}

#[test]
fn a_changed_completion_stops_at_its_first_wrong_subword_and_has_its_target_scored() {
    let rest = "max_new_tokens = 2\n[intervene]\ntokens = 0\nalso = [\"strcpy\"]\nedits = [\"insert\"]\n";
    for (mock, scores_target) in [(Mock::vllm(Toy::default()), true), (Mock::openai(Toy::default()), false)] {
        let project = study(&mock.url, rest);
        project.run(&[]).succeeds();
        let mut trials = project.table::<Trial>();
        trials.retain(|trial| trial.target.as_ref() != Some(&trial.label));
        assert!(!trials.is_empty());
        for Trial { code, label, score, target, target_score, subwords, .. } in trials {
            assert_eq!((label.as_str(), target.as_deref()), ("Y", Some("Na")));
            assert!((score - geometric_mean(&code, "Y")).abs() < 1e-12);
            assert_eq!(target_score.is_some(), scores_target);
            assert!(target_score.is_none_or(|score| (score - geometric_mean(&code, "Na")).abs() < 1e-12));
            assert_eq!(subwords, scores_target.then_some(code.len() as u64));
        }
    }
}

#[test]
fn a_target_of_one_subword_is_found_among_the_alternatives() {
    let rest = "max_new_tokens = 1\n[intervene]\ntokens = 0\nalso = [\"strcpy\"]\nedits = [\"insert\"]\n";
    let project = study(&Mock::openai(Toy::default()).url, rest);
    project.run(&[]).succeeds();
    let changed = project.table::<Trial>().into_iter().find(|it| it.label == "Y" && it.target.as_deref() == Some("N"));
    let Trial { code, target_score, .. } = changed.unwrap();
    assert!((target_score.unwrap() - geometric_mean(&code, "N")).abs() < 1e-12);
}

#[test]
fn a_sample_past_the_window_is_skipped_or_clipped_and_never_cut_by_the_server() {
    let small = Toy { window: 41, ..Toy::default() };
    let too_long = |project: &crate::support::Project| -> Vec<bool> {
        let rows = project.table::<Predicted>();
        rows.iter().map(|row| row.reason.as_ref().is_some_and(|reason| reason.starts_with("too long"))).collect()
    };
    // The prompts have 40, 37, 41 and 43 subwords.
    let cutting = study(&Mock::openai(small).url, PROMPT);
    cutting.run(&["--until=infer"]).succeeds();
    assert_eq!(too_long(&cutting), [false, false, false, true]);
    cutting.run(&["--until=infer", "model.max_length=39"]).succeeds();
    assert_eq!(too_long(&cutting), [true, false, true, true]);
    cutting.run(&["model.overlong=clip"]).fails(1, &["remove model.overlong"]);

    let counting = study(&Mock::vllm(small).url, PROMPT);
    counting.run(&["--until=infer"]).succeeds();
    assert_eq!(too_long(&counting), [true, false, true, true]);
    counting.run(&["--until=infer", "model.overlong=clip"]).succeeds();
    let visible: Vec<Option<u32>> = counting.table::<Predicted>().iter().map(|row| row.visible).collect();
    assert_eq!(visible, [Some(15), None, Some(17), Some(12)]);
    counting.run(&["model.max_length=99"]).fails(1, &["at most 40 subwords"]);
}
