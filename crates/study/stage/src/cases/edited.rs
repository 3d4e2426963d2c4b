//! A sample's edited copies, which the model gets in the same form as the original.

use std::ops::Range;

use anyhow::{Result, anyhow};
use distract_core::{Category, Scheme};
use distract_syntax::Program;
use distract_syntax::edits::{Edited, Editor, Obstacle, Splice, Token, is_word_character, tokens_of};

use crate::cases::Case;

/// How the GREAT dataset ends a line of Python.
const LINE_END: &str = "#NEWLINE#";

/// A sample that is ready to be edited.
pub struct Editable {
    pub case: Case,
    pub editor: Editor,
    /// The text that the editor works on. It is all of the program, though the model may see only its start.
    text: String,
    /// The number of bytes at the end of `text` that the model does not see.
    hidden: usize,
    /// For a sample that is clipped only after the edit, the bytes of `text` that fit the window before it.
    window: Option<usize>,
    /// Whether the end of what the model sees must stay as it is.
    has_fixed_end: bool,
}

impl Case {
    /// The tokens of the part that the model sees, whatever its units are. They may repeat.
    pub fn tokens(&self) -> Vec<Token> {
        let language = self.program.language();
        let of_units = |program: &Program, count: usize| {
            let units = program.units().iter().take(count);
            units.flat_map(|unit| tokens_of(language, &unit.text, unit.category)).collect()
        };
        match self.program.scheme() {
            Scheme::Token | Scheme::Given => of_units(&self.program, self.visible),
            _ => match Program::split(language, Scheme::Token, &self.render(&self.original())) {
                Ok(program) => of_units(&program, usize::MAX),
                Err(_) => Vec::new(),
            },
        }
    }

    /// With `is_completed`, the model goes on from the end of what it sees, so that end must stay as it is.
    pub fn editable(self, is_completed: bool) -> Result<Editable, Obstacle> {
        let (text, seen) = self.text_and_bytes_seen();
        let (hidden, has_fixed_end) = (text.len() - seen, is_completed || self.is_clipped);
        let editor = editor_of(&self, &text, has_fixed_end.then_some(seen), None)?;
        Ok(Editable { case: self, editor, hidden, text, window: None, has_fixed_end })
    }

    /// For a sample that overfills the model's window. An edit is made in all of it, and must show in what fits.
    pub fn editable_before_clipping(self) -> Result<Editable, Obstacle> {
        let (text, seen) = self.text_and_bytes_seen();
        let editor = editor_of(&self, &text, None, Some(seen))?;
        Ok(Editable { case: self, editor, hidden: 0, text, window: Some(seen), has_fixed_end: false })
    }

    fn text_and_bytes_seen(&self) -> (String, usize) {
        let text = self.program.render_for_parser(&self.program.all());
        let seen = match self.program.scheme() {
            _ if !self.is_clipped => text.len(),
            Scheme::Given => self.program.render_for_parser(&self.original()).len(),
            _ => self.render(&self.original()).len(),
        };
        (text, seen)
    }

    /// A program that belongs to no run.
    pub fn of_program(program: Program) -> Self {
        Self {
            id: String::new(),
            label: None,
            query: None,
            group: None,
            default_gate: None,
            unusable: None,
            name: None,
            pinned: Vec::new(),
            candidates: Vec::new(),
            visible: program.units().len(),
            is_clipped: false,
            program,
        }
    }

    /// The same sample with other code, all of which the model sees. `tokens` are the units of a sample that has
    /// `given` ones.
    pub fn with_code(&self, code: &str, tokens: Option<&[String]>) -> Result<Self> {
        let language = self.program.language();
        let program = match tokens {
            Some(tokens) => Program::given(language, tokens)?,
            None => Program::split(language, self.program.scheme(), code)?,
        };
        Ok(Self {
            id: self.id.clone(),
            label: self.label.clone(),
            query: self.query.clone(),
            group: self.group.clone(),
            default_gate: self.default_gate,
            unusable: None,
            name: self.name.clone(),
            pinned: self.pinned.clone(),
            candidates: self.candidates.clone(),
            visible: program.units().len(),
            is_clipped: false,
            program,
        })
    }
}

fn editor_of(case: &Case, text: &str, end: Option<usize>, window: Option<usize>) -> Result<Editor, Obstacle> {
    let editor = Editor::new(case.program.language(), text)?;
    Ok(match (end, window) {
        (Some(end), _) => editor.before(text[..end].trim_end().len()),
        (None, Some(window)) => editor.within(window),
        (None, None) => editor,
    })
}

impl Editable {
    /// For a further edit on top of this one.
    pub fn editor_after(&self, Edited { code, .. }: &Edited) -> Result<Editor, Obstacle> {
        editor_of(&self.case, code, self.has_fixed_end.then(|| code.len() - self.hidden), self.window)
    }

    /// What the ranges of an edit's splices refer to.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The edited sample. An error says why the model cannot be given it.
    pub fn apply(&self, edited: &Edited) -> Result<Case> {
        let case = match self.case.program.scheme() {
            Scheme::Given => self.case.with_code("", Some(&self.spliced_tokens(&edited.splices)?))?,
            _ => self.case.with_code(&edited.code[..edited.code.len() - self.hidden], None)?,
        };
        // A pointer model answers with a unit's number, which would then mean another unit.
        let has_marks = !case.pinned.is_empty() || !case.candidates.is_empty();
        match has_marks && case.visible != self.case.visible {
            true => Err(anyhow!("the edit would move its pinned units")),
            false => Ok(case),
        }
    }

    /// Only so much of a long sample as is likely to overfill the window after the edit, since the rest would be split
    /// in vain. `None` if that is all of it.
    pub fn start_of(&self, edited: &Edited) -> Option<Result<Case>> {
        const SPARE_BYTES: usize = 100;
        let window =
            self.window.filter(|_| self.case.program.scheme() != Scheme::Given && self.case.pinned.is_empty())?;
        let splices = edited.splices.iter().filter(|splice| splice.range.start < window);
        let wanted = window + SPARE_BYTES + splices.map(|splice| 3 * splice.range.len()).sum::<usize>();
        // Between two units, since a comment or a string that is cut in two would be split as if it were code.
        let is_between = |&end: &usize| {
            let is_spliced = || edited.splices.iter().any(|splice| splice.range.start < end && end < splice.range.end);
            end >= wanted && self.text.get(end..).is_some_and(|rest| rest.starts_with(['\r', '\n'])) && !is_spliced()
        };
        let cut = self.case.program.units().iter().map(|unit| unit.range().end).find(is_between)?;
        let before = edited.splices.iter().filter(|splice| splice.range.end <= cut);
        let end = before.fold(cut, |end, splice| end + splice.text.len() - splice.range.len());
        Some(self.case.with_code(&edited.code[..end], None))
    }

    /// The dataset's own tokens, with the splices made in them. New code is split into lexemes.
    fn spliced_tokens(&self, splices: &[Splice]) -> Result<Vec<String>> {
        let mut tokens = Vec::new();
        let mut splices = splices.iter().peekable();
        let mut position = 0;
        let units = self.case.program.units();
        for unit in if self.window.is_some() { units } else { &units[..self.case.visible] } {
            let Some(range) = self.place_of(&unit.text, position) else {
                tokens.push(unit.text.clone());
                continue;
            };
            position = range.end;
            while let Some(splice) = splices.next_if(|splice| splice.range.end <= range.start) {
                if splice.range.is_empty() || self.text[splice.range.clone()].trim().is_empty() {
                    tokens.extend(self.new_tokens(&splice.text)?);
                }
            }
            let overlapping = splices.clone().take_while(|splice| splice.range.start < range.end);
            let is_rewritten = overlapping.clone().any(|splice| !splice.text.trim().chars().all(is_word_character));
            let token = spliced(&self.text, &range, overlapping);
            if is_rewritten {
                tokens.extend(self.new_tokens(&token)?);
            } else if !token.trim().is_empty() {
                tokens.push(token);
            }
        }
        for splice in splices.filter(|splice| splice.range.start >= position) {
            let mut added = self.new_tokens(&splice.text)?;
            // The last line has no end yet, so the new line's goes there.
            let is_line_open = tokens.last().is_some_and(|last| self.text[..position].ends_with(last));
            if is_line_open && added.last().is_some_and(|last| last == LINE_END) {
                added.rotate_right(1);
            }
            tokens.extend(added);
        }
        Ok(tokens)
    }

    /// Where a given token lies in the text. `None` for one that stands for layout, and so is not spelt there.
    fn place_of(&self, token: &str, from: usize) -> Option<Range<usize>> {
        let rest = &self.text[from..];
        let offset = rest.find(token).filter(|&offset| rest[..offset].trim().is_empty())?;
        Some(from + offset..from + offset + token.len())
    }

    fn new_tokens(&self, code: &str) -> Result<Vec<String>> {
        let program = &self.case.program;
        let lexemes = Program::split(program.language(), Scheme::Token, code.trim())?.into_parts().1;
        let lexemes = lexemes.into_iter().filter(|unit| unit.category != Category::Layout);
        let mut tokens: Vec<String> = lexemes.map(|unit| unit.text).collect();
        let spells_lines = program.units().iter().any(|unit| unit.text == LINE_END);
        match code.trim().contains('\n') {
            true => return Err(anyhow!("its given tokens cannot hold code of several lines")),
            false if spells_lines && code.contains('\n') => tokens.push(LINE_END.into()),
            false => {}
        }
        Ok(tokens)
    }
}

/// One token's bytes after the splices that overlap them. A splice's text goes to the token in which it starts.
fn spliced<'a>(text: &str, token: &Range<usize>, splices: impl Iterator<Item = &'a Splice>) -> String {
    let mut result = String::new();
    let mut copied = token.start;
    for splice in splices {
        let start = splice.range.start.max(token.start);
        result += &text[copied..start];
        if text[splice.range.start..start].trim().is_empty() {
            result += splice.text.trim();
        }
        copied = splice.range.end.min(token.end);
    }
    result + &text[copied..token.end]
}

#[cfg(test)]
mod tests {
    use distract_core::Sample;
    use distract_store::Tokenized;
    use distract_syntax::Language;
    use distract_syntax::edits::Place;
    use distract_syntax::probes::{Context, catalogue};

    use super::*;

    fn case(program: Program, pinned: Vec<u32>) -> Case {
        let language = program.language().name.into();
        let scheme = program.scheme();
        let (source, units) = program.into_parts();
        let sample_id = String::new();
        let tokenized =
            Tokenized { sample_id, language, scheme, source, units, name: None, variables: Vec::new(), reason: None };
        Case::new(Sample { pinned, ..Sample::default() }, tokenized).unwrap()
    }

    fn given(language: &str, tokens: &str) -> Program {
        let tokens: Vec<String> = tokens.split('|').map(String::from).collect();
        Program::given(Language::named(language).unwrap(), &tokens).unwrap()
    }

    /// The units of the edited sample, between bars.
    fn edited(case: &Case, edit: impl Fn(&Editor) -> Result<Edited, Obstacle>) -> Result<String> {
        let editable = case.clone().editable(false)?;
        let case = editable.apply(&edit(&editable.editor)?)?;
        Ok(case.program.texts(&case.original()).join("|"))
    }

    fn token(text: &str, category: Category) -> Token {
        Token { text: text.into(), category }
    }

    #[test]
    fn given_tokens_stay_whole_and_new_code_is_split_as_they_are() {
        let case = case(given("java", "void|f|(|int|n|)|{|// old note|g|(|n|,|\"a b\"|)|;|}"), Vec::new());
        let inserted = edited(&case, |editor| editor.insert(&[token("x", Category::Variable)], Place::Start)).unwrap();
        assert_eq!(inserted.replace("int|x|;|", ""), case.program.texts(&case.original()).join("|"));
        assert!(inserted.contains("{|int|x|;|") || inserted.contains("note|int|x|;|"), "{inserted}");
        let renamed = edited(&case, |editor| editor.rename("size", 0)).unwrap();
        assert_eq!(renamed, "void|f|(|int|size|)|{|// old note|g|(|size|,|\"a b\"|)|;|}");
        let removed = edited(&case, |editor| editor.remove(&token("old", Category::Comment))).unwrap();
        assert!(removed.contains("note|g") && !removed.contains("old"), "{removed}");
    }

    #[test]
    fn given_tokens_take_code_after_their_last_and_a_rewrite_as_several() {
        let python = case(given("python", "def|f|(|)|:|#NEWLINE#|#INDENT#|g|(|)"), Vec::new());
        let at_end = edited(&python, |editor| editor.insert(&[token("x", Category::Variable)], Place::End)).unwrap();
        assert!(at_end.contains("g|(|)|#NEWLINE#|x|="), "{at_end}");

        let java = case(given("java", "void|f|(|int|n|)|{|n|++|;|}"), Vec::new());
        let probe = catalogue().iter().find(|probe| probe.name == "long_increments").unwrap();
        let rewritten = edited(&java, |editor| Ok(probe.make(editor, None, &Context::default())?.edited));
        assert_eq!(rewritten.unwrap(), "void|f|(|int|n|)|{|n|+=|1|;|}");
    }

    #[test]
    fn a_sample_with_pins_takes_only_edits_that_move_no_unit() {
        let case = case(given("python", "def|f|(|)|:|#NEWLINE#|#INDENT#|a|=|1|#NEWLINE#|return|a"), vec![7]);
        let renamed = edited(&case, |editor| editor.rename("b", 0)).unwrap();
        assert_eq!(renamed, "def|f|(|)|:|#NEWLINE#|#INDENT#|b|=|1|#NEWLINE#|return|b");
        let error = edited(&case, |editor| editor.insert(&[token("x", Category::Variable)], Place::Start)).unwrap_err();
        assert!(error.to_string().contains("pinned"), "{error}");
    }

    #[test]
    fn the_start_of_a_long_sample_has_the_units_that_all_of_it_has() {
        let code = format!("int f(int n) {{\n  n++;\n  /*\n{}  */\n  return n;\n}}", "  a long remark\n".repeat(30));
        let mut case = case(Program::split(Language::named("c").unwrap(), Scheme::Token, &code).unwrap(), Vec::new());
        case.clip(10);
        let editable = case.editable_before_clipping().unwrap();
        let edited = editable.editor.rename("count", 0).unwrap();
        let [start, all] = [editable.start_of(&edited).unwrap().unwrap(), editable.apply(&edited).unwrap()];
        let (start, all) = (start.program.texts(&start.original()), all.program.texts(&all.original()));
        assert!(start.len() < all.len() && all.starts_with(&start), "{start:?}");
    }

    #[test]
    fn a_sample_that_is_cut_ends_where_it_did_and_shows_no_more() {
        let code = "def f(a):\n    b = a\n    return b + hidden\n";
        let mut case =
            case(Program::split(Language::named("python").unwrap(), Scheme::Token, code).unwrap(), Vec::new());
        case.clip(10);
        let editable = case.clone().editable(true).unwrap();
        let copy =
            editable.apply(&editable.editor.insert(&[token("x", Category::Variable)], Place::Start).unwrap()).unwrap();
        let seen = copy.render(&copy.original());
        assert!(seen.contains("x =") && seen.ends_with("\n    return"), "{seen}");
        assert!(case.tokens().iter().all(|token| token.text != "hidden"));
    }
}
