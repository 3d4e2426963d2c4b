//! Follows a page as a reader would, block by block.
//!
//! | Block | What is done with it |
//! |---|---|
//! | `sh`, `python` | It is run, and must succeed with no error message |
//! | `toml` | It is saved under the name in its first line, as in `# study.toml` |
//! | `text` | The last command must have printed it. `…` stands for whatever is left out |

use std::fs;
use std::path::{Path, PathBuf};

use super::page::{Block, Page};
use crate::support::{Output, Project, data, files, repository};

/// The README's opening, which quotes the finding that `DETECTOR` then reaches.
const OPENING: &str = "distract";
const DETECTOR: &str = "Repeat that finding";
const PYTHON: &str = "From Python";
const RECIPE: &str = "A recipe for CI";

/// The commands that only build or install. `.ci/run` has done their work, and any other use of these two fails.
const STAND_INS: &str = r#"
cargo() {
    case "$*" in
        "run --release -- "*) distract "${@:4}" ;;
        "test --release" | "install --locked --path .") ;;
        *) echo "error: no stand-in for cargo $*" >&2; return 1 ;;
    esac
}
pip() {
    case "$*" in
        "install .") python3 -c "import distract" ;;
        "install pandas pyarrow") python3 -c "import pandas, pyarrow" ;;
        *) echo "error: no stand-in for pip $*" >&2; return 1 ;;
    esac
}
"#;

struct Reader {
    /// Holds the reader's folder and, outside it, an empty cache of downloads.
    project: Project,
    /// The published detector's addresses are answered by `scripts/testing/mirror.py`.
    uses_mirror: bool,
    /// What the last command wrote to stdout.
    printed: String,
    checked_quotes: usize,
}

impl Reader {
    fn in_empty_folder() -> Self {
        let reader = Self { project: Project::new(""), uses_mirror: true, printed: String::new(), checked_quotes: 0 };
        fs::create_dir(reader.folder()).unwrap();
        reader
    }

    /// With the files of a clone that commands read.
    fn in_clone() -> Self {
        let reader = Self { uses_mirror: false, ..Self::in_empty_folder() };
        for folder in ["datasets", "pipelines"] {
            for (name, contents) in files(Path::new(&repository(folder))) {
                reader.project.write(&format!("reader/{folder}/{name}"), contents);
            }
        }
        reader
    }

    fn folder(&self) -> PathBuf {
        self.project.path("reader")
    }

    fn follow<'a>(&mut self, blocks: impl IntoIterator<Item = &'a Block>) {
        for Block { section, language, text } in blocks {
            match language.as_str() {
                "sh" => self.run(&["bash", "-euo", "pipefail", "-c", &format!("{STAND_INS}{text}")]),
                "python" => self.run(&["python3", "-c", text]),
                "toml" => {
                    let name = text.lines().next().and_then(|line| line.strip_prefix("# "));
                    fs::write(self.folder().join(name.expect("its first line names the file")), text).unwrap();
                }
                "text" => {
                    let printed = &self.printed;
                    assert!(is_quoted_from(text, printed), "{section:?} quotes:\n{text}\nbut it printed:\n{printed}");
                    self.checked_quotes += 1;
                }
                _ => panic!("{section:?} has a block of the kind {language:?}, which would go untested"),
            }
        }
    }

    fn run(&mut self, words: &[&str]) {
        let programs = Path::new(env!("CARGO_BIN_EXE_distract")).parent().unwrap();
        let mut command = self.project.program("env");
        command.arg(format!("PATH={}:{}", programs.display(), std::env::var("PATH").unwrap()));
        if self.uses_mirror {
            command.env("DISTRACT_DATA", data("")).arg(repository("scripts/testing/mirror.py"));
        }
        // A reader has no copy of the public data.
        command.args(["env", "-u", "DISTRACT_DATA"]).args(words).current_dir(self.folder());
        let output = Output::of(&mut command).succeeds();
        let has_error = output.stderr.lines().any(|line| line.starts_with("error") || line.starts_with("Traceback"));
        assert!(!has_error, "{}", output.stderr);
        self.printed = output.stdout;
    }
}

/// Whether the quotation is whole lines of what was printed, in order. Blank lines and the width of spaces do not count.
fn is_quoted_from(quotation: &str, printed: &str) -> bool {
    let tidied = |text: &str| {
        let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
        format!("\n{}\n", lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
    };
    let printed = tidied(printed);
    let rest = tidied(quotation).split('…').try_fold(printed.as_str(), |rest, piece| Some(rest.split_once(piece)?.1));
    rest.is_some()
}

fn section<'a>(page: &'a Page, heading: &'a str) -> impl Iterator<Item = &'a Block> {
    page.blocks.iter().filter(move |block| block.section == heading)
}

#[test]
fn a_quotation_must_be_exact_but_for_what_it_marks_as_left_out() {
    let printed = "turns 97%\n\n  a   0.25\nb 1\nc 2\n";
    for quotation in ["turns 97%\na 0.25", "a 0.25\n…\nc 2\n", "turns …\n…\nb 1\n…"] {
        assert!(is_quoted_from(quotation, printed), "{quotation}");
    }
    for quotation in ["turns 9", "7%", "a 0.25\nc 2", "c 2\n…\nb 1"] {
        assert!(!is_quoted_from(quotation, printed), "{quotation}");
    }
}

#[test]
fn the_readmes_commands_for_a_fresh_clone_end_in_a_finding() {
    let readme = Page::read(repository("README.md"));
    let mut reader = Reader::in_clone();
    reader.follow(readme.blocks.iter().filter(|block| ![OPENING, DETECTOR, PYTHON].contains(&block.section.as_str())));
    assert!(reader.checked_quotes >= 1);
    assert!(!reader.project.path("cache").exists(), "they must need no download");
}

#[test]
#[ignore = "needs the distract package for Python"]
fn the_readmes_python_runs_as_written() {
    let mut reader = Reader::in_clone();
    reader.follow(section(&Page::read(repository("README.md")), PYTHON));
    assert!(reader.checked_quotes >= 1);
}

#[test]
#[ignore = "needs DISTRACT_DATA, the published detector and openssl, and takes minutes"]
fn the_readme_leads_from_an_empty_folder_to_the_finding_that_it_opens_with() {
    let readme = Page::read(repository("README.md"));
    let mut reader = Reader::in_empty_folder();
    reader.follow(section(&readme, DETECTOR));
    reader.checked_quotes = 0;
    reader.follow(section(&readme, OPENING));
    assert!(reader.checked_quotes >= 1);
    assert_eq!(files(&reader.project.path("cache/downloads")).len(), 3);
    assert!(reader.folder().join("runs/detector/report/index.html").exists());
}

#[test]
#[ignore = "needs DISTRACT_DATA, the published detector, openssl, curl and pandas"]
fn the_tutorial_runs_as_written_in_an_empty_folder() {
    let mut reader = Reader::in_empty_folder();
    reader.follow(&Page::read(repository("docs/tutorial.md")).blocks);
    assert!(reader.checked_quotes >= 5);
}

#[test]
fn the_recipe_for_ci_runs_as_written_in_an_empty_folder() {
    let mut reader = Reader { uses_mirror: false, ..Reader::in_empty_folder() };
    reader.follow(section(&Page::read(repository("docs/check.md")), RECIPE));
    assert!(reader.checked_quotes >= 2);
    assert!(fs::read_to_string(reader.folder().join("audit.xml")).unwrap().contains("<failure"));
}

#[test]
#[ignore = "needs a download and pandas"]
fn the_guide_to_one_function_runs_as_written() {
    let mut reader = Reader::in_clone();
    reader.follow(&Page::read(repository("docs/one-function.md")).blocks);
    assert!(reader.checked_quotes >= 4);
}
