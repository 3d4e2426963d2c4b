//! What the tests of edits share: programs with awkward scopes, and every edit of a program.

mod compilers;
mod data;
mod insert;
mod probes;
mod properties;
mod remedies;
mod remove;
mod rename;

use crate::edits::Place;
use std::process::Command;

use distract_core::Category;

use super::{Edited, Editor, Form, Token};
use crate::Language;

/// A language's file in `programs/`: code that the editor never sees, and then samples that each define `f(n)`.
/// The line before a sample lists the locals that may be renamed. The others are traps.
struct Programs {
    language: &'static Language,
    unseen: &'static str,
    samples: Vec<Sample>,
}

struct Sample {
    renamable: Vec<&'static str>,
    code: &'static str,
}

fn language(name: &str) -> &'static Language {
    Language::named(name).unwrap()
}

fn programs(name: &str) -> Programs {
    let text = match name {
        "c" => include_str!("programs/c.txt"),
        "cpp" => include_str!("programs/cpp.txt"),
        "go" => include_str!("programs/go.txt"),
        "java" => include_str!("programs/java.txt"),
        "javascript" => include_str!("programs/javascript.txt"),
        "python" => include_str!("programs/python.txt"),
        "rust" => include_str!("programs/rust.txt"),
        _ => panic!("programs/ has no file for {name}"),
    };
    let mut sections = text.split("\n===");
    let unseen = sections.next().unwrap();
    let sample = |section: &'static str| {
        let (renamable, code) = section.split_once('\n').unwrap();
        Sample { renamable: renamable.split_whitespace().collect(), code }
    };
    Programs { language: language(name), unseen, samples: sections.map(sample).collect() }
}

fn editor(name: &str, code: &str) -> Editor {
    Editor::new(language(name), code).unwrap()
}

fn token(text: &str, category: Category) -> Token {
    Token { text: text.into(), category }
}

/// A token for each template, with literals of each sort and names that some grammar or compiler knows.
fn insertable_tokens(language: &'static Language) -> Vec<Token> {
    let literals = r#"0 42 4294967296 0xFF 1.5 1e3 "text" "a\n\"$a{b}" 'c' true false null NULL nil None undefined"#;
    let names = "fresh Fresh FRESH _fresh size_t print match type record of len union";
    let with_templates = language.edits.statements.iter().flat_map(|(tokens, _)| tokens.split_whitespace());
    let mut tokens: Vec<Token> = with_templates.map(|text| token(text, Category::Keyword)).collect();
    tokens.extend(literals.split(' ').chain(names.split(' ')).map(|text| Token::guess(language, text)));
    tokens.push(token("remark", Category::Comment));
    tokens.push(token("It's \"safe\" (see #1), and bug-free? * 100%.", Category::Comment));
    tokens.retain(|token| token.form(language).is_some());
    tokens
}

/// Each template and each filler on its own.
fn single_insertions(editor: &Editor) -> Vec<Edited> {
    let language = editor.language;
    let mut edits: Vec<_> =
        insertable_tokens(language).into_iter().map(|token| editor.insert(&[token], Place::Start)).collect();
    for like in insertable_tokens(language) {
        let controls = 0..super::matched::matched(language, &like.text).len() as u64;
        edits.extend(controls.map(|draw| editor.insert_matched(&like, Place::Start, draw).map(|(edited, _)| edited)));
    }
    for like in ["if", "else", "+"].map(|text| Token::guess(language, text)) {
        assert_eq!(like.form(language), Some(Form::Statement));
        for draw in 0..language.edits.fillers.len() as u64 {
            edits.extend([0, 3].map(|size| editor.insert_filler(&like, Place::Start, draw, size)));
        }
    }
    let mut edits: Vec<Edited> = edits.into_iter().flatten().collect();
    edits.sort_by(|left, right| left.code.cmp(&right.code));
    edits.dedup();
    edits
}

/// All the templates at once, new names for each local, and each removal and control that claims to keep behaviour.
fn other_edits(editor: &Editor, new_names: &[&str]) -> Vec<Edited> {
    let mut insertable = insertable_tokens(editor.language);
    insertable.retain(|token| editor.insert(std::slice::from_ref(token), Place::Start).is_ok());
    // A word that is a keyword in one statement cannot be a name in the next.
    insertable
        .retain(|token| token.category == Category::Keyword || editor.language.edits.statement(&token.text).is_none());
    let mut edits = vec![editor.insert(&insertable, Place::Start).unwrap()];
    let call = |name: &str, literal: &str| [name, literal].map(|text| Token::guess(editor.language, text));
    let calls = [call("wait_for", "42"), call("Log", "\"a$1\"")].concat();
    for &place in Place::ALL {
        edits.extend(editor.insert(&insertable, place));
        edits.extend(editor.insert_calls(&calls, place));
    }
    for draw in 0..editor.renamable().len() as u64 {
        edits.extend(new_names.iter().flat_map(|name| editor.rename(name, draw)));
    }
    for token in editor.tokens() {
        let is_local = editor.locals.iter().any(|local| local.name == token.text);
        if is_local || token.category == Category::Comment {
            edits.extend(editor.remove(&token));
            edits.extend(editor.remove_elsewhere(&token, 0));
        }
    }
    edits.push(editor.neutralise(&editor.tokens()).edited);
    edits.extend(normalising_steps(editor.language, &editor.source));
    // The templates declare many unused locals.
    edits.extend(normalising_steps(editor.language, &edits[0].code));
    edits.retain(|edited| edited.keeps_behaviour);
    edits.sort_by(|left, right| left.code.cmp(&right.code));
    edits.dedup();
    edits
}

/// The program after each step that normalises it.
fn normalising_steps(language: &'static Language, code: &str) -> Vec<Edited> {
    let step = |code: &str| Editor::new(language, code).unwrap().normalising_step();
    let steps: Vec<Edited> = std::iter::successors(step(code), |edited| step(&edited.code)).take(9).collect();
    assert!(steps.len() < 9, "normalising never ends:\n{code}");
    steps
}

/// What a command printed. It must succeed.
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{command:?} failed:\n{}\n{printed}", String::from_utf8_lossy(&output.stderr));
    printed.into_owned()
}

/// What each expression gives after its program, all in one process.
fn run_python(programs_and_expressions: &[[String; 2]]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let jobs = folder.path().join("jobs.json");
    let outcomes = folder.path().join("outcomes.json");
    std::fs::write(&jobs, serde_json::to_string(programs_and_expressions).unwrap()).unwrap();
    output_of(Command::new("python3").args(["-c", include_str!("run_python.py")]).arg(&jobs).arg(&outcomes));
    serde_json::from_slice(&std::fs::read(outcomes).unwrap()).unwrap()
}

impl Editor {
    fn renamable(&self) -> Vec<&str> {
        self.renamable_locals().map(|local| local.name.as_str()).collect()
    }
}
