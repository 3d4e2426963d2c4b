//! Where dead code can go, and how it is laid out there.

use std::ops::Range;

use distract_core::Category;
use tree_sitter::Node;

use super::words::{indentation, line_after, lists, starts_line};
use crate::Language;
use crate::lexemes::Lexeme;
use crate::parser::Parsed;

pub(super) const INDENT: &str = "    ";

#[derive(Debug)]
pub(super) struct Site {
    /// The whitespace that is replaced. It is empty, unless a line has to be broken.
    pub(super) range: Range<usize>,
    /// A line break with indentation, a layout token that stands for one, or a space.
    pub(super) separator: String,
    /// What goes before the first piece of dead code, and after the last.
    pub(super) opening: String,
    pub(super) closing: String,
    pub(super) admits: Admits,
    pub(super) is_in_function: bool,
    /// What may follow `return` here.
    pub(super) result: Option<&'static str>,
    /// For the start of a body, the sites in its middle and at its end.
    pub(super) middle: Option<Box<Site>>,
    pub(super) end: Option<Box<Site>>,
}

/// Each admits those before it as well.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Admits {
    Comments,
    Declarations,
    Statements,
}

impl Site {
    pub(super) fn has_own_lines(&self) -> bool {
        self.separator != " "
    }

    /// Whether a template's line breaks and indentation can be written here.
    pub(super) fn can_lay_out(&self, template: &str) -> bool {
        let can_indent = self.separator.contains('\n');
        (self.has_own_lines() || !template.contains('\n')) && (can_indent || !template.contains('\t'))
    }

    /// Dead code goes after the position, and each piece brings its separator with it.
    fn after(position: usize, separator: String) -> Self {
        Self {
            range: position..position,
            opening: separator.clone(),
            separator,
            closing: String::new(),
            admits: Admits::Statements,
            is_in_function: true,
            result: None,
            middle: None,
            end: None,
        }
    }
}

/// The sites before each outermost function and at the start of its body, ascending.
pub(super) fn sites(language: &Language, source: &str, parsed: &Parsed, lexemes: &[Lexeme]) -> Vec<Site> {
    let finder = SiteFinder { language, source, parsed, lexemes, line_break: line_break(source) };
    let mut found = Vec::new();
    parsed.walk(|node, ancestors| {
        if !language.functions.contains(&node.kind()) || node.child_by_field_name("body").is_none() {
            return true;
        }
        let is_prefix = |parent: &&Node| lists(language.edits.function_prefixes, parent.kind());
        let whole = ancestors.iter().rev().take_while(is_prefix).last().unwrap_or(&node);
        found.extend(finder.before(*whole));
        found.extend(finder.in_body(node));
        false
    });
    if language.edits.has_preprocessor
        && parsed.tree.root_node().has_error()
        && let Some(site) = finder.in_unparsed_body()
        && !found.iter().any(|other| other.is_in_function && other.range.start <= site.range.start)
    {
        // What the grammar took for functions are macros in this one's body.
        return vec![site];
    }
    if found.is_empty() {
        found.extend(finder.in_script());
    }
    found.retain(|site| site.range.end <= source.len());
    found
}

/// The source's own line break. Some datasets double every one.
pub(super) fn line_break(source: &str) -> &'static str {
    if source.contains("\r\n") {
        return "\r\n";
    }
    let inner = source.trim();
    let doubled = inner.matches("\n\n").count();
    if doubled > 1 && doubled * 2 == inner.matches('\n').count() { "\n\n" } else { "\n" }
}

struct SiteFinder<'a> {
    language: &'a Language,
    source: &'a str,
    parsed: &'a Parsed,
    lexemes: &'a [Lexeme],
    line_break: &'static str,
}

impl SiteFinder<'_> {
    fn in_body(&self, function: Node<'_>) -> Option<Site> {
        let rules = self.language.edits;
        let body = function.child_by_field_name("body")?;
        let last_of_prologue = statements(body).take_while(|&statement| self.is_prologue(statement)).last();
        let mut site = if self.language.indentation_matters {
            self.in_indented_body(function, last_of_prologue)?
        } else {
            let brace = body.child(0).filter(|first| first.kind() == "{" && !first.is_missing())?;
            self.in_braces_after(self.range_of(last_of_prologue.unwrap_or(brace))?.end)
        };
        let header = self.range_of(function)?.start..self.range_of(body)?.start;
        let mut signature = self.code_in(header).map(|lexeme| self.text_of(lexeme)).take_while(|text| *text != "(");
        if signature.any(|word| lists(rules.compile_time_words, word)) {
            site.admits = Admits::Comments;
        }
        site.result = self.result_of(function);
        let like_start =
            |later: Site| Box::new(Site { admits: site.admits, result: site.result, is_in_function: true, ..later });
        let [middle, end] = self.later_in(body).map(|later| later.map(like_start));
        Some(Site { middle, end, ..site })
    }

    /// The sites in the middle of a body, and at its end.
    fn later_in(&self, body: Node<'_>) -> [Option<Site>; 2] {
        let rules = self.language.edits;
        let list = statements(body).find(|child| child.kind() == "statement_list").unwrap_or(body);
        let all: Vec<Node<'_>> = statements(list).skip_while(|&statement| self.is_prologue(statement)).collect();
        let (Some(&last), Some(whole)) = (all.last(), self.range_of(body)) else { return [None, None] };
        if !rules.jumps_past_declarations && self.code_in(whole.clone()).any(|lexeme| self.text_of(lexeme) == "goto") {
            return [None, None];
        }
        let gaps = || all.windows(2).filter(|pair| self.is_finished(pair[0]) && self.stands_alone(pair[1]));
        let from_middle = |pair: &&[Node<'_>]| {
            self.range_of(pair[1]).map_or(usize::MAX, |next| next.start.abs_diff(whole.start.midpoint(whole.end)))
        };
        let middle =
            gaps().filter(|pair| pair[1] != last).min_by_key(from_middle).and_then(|pair| self.before(pair[1]));
        let end = match rules.last_statement_stays || last.kind() == "return_statement" {
            true if all.len() == 1 || gaps().any(|pair| pair[1] == last) => self.before(last),
            false if self.is_finished(last) => self.after(last),
            _ => None,
        };
        [middle, end]
    }

    /// Whether what follows cannot belong to it, as the body of a macro's loop does, or the item of an attribute.
    fn is_finished(&self, statement: Node<'_>) -> bool {
        let Some(range) = self.range_of(statement).filter(|_| !statement.has_error()) else { return false };
        let ends_line = !self.language.edits.has_preprocessor && self.end_of_line_without_code(range.end).is_some();
        (self.source[range].ends_with([';', '}']) || ends_line) && statement.kind() != "attribute_item"
    }

    /// In broken code, a grammar may take an `else` for the start of a statement.
    fn stands_alone(&self, statement: Node<'_>) -> bool {
        let first = self.range_of(statement).and_then(|range| self.code_in(range).next());
        !statement.is_error()
            && first.is_some_and(|first| self.text_of(first) != "else" && !self.text_of(first).starts_with('#'))
    }

    fn after(&self, statement: Node<'_>) -> Option<Site> {
        let range = self.range_of(statement)?;
        match self.end_of_line_without_code(range.end).filter(|_| starts_line(self.source, range.start)) {
            Some(line_end) => {
                Some(Site::after(line_end, [self.line_break, indentation(self.source, range.start)].concat()))
            }
            None => self.source[range.clone()]
                .ends_with([';', '}'])
                .then(|| Site::after(range.end, " ".into()))
                .filter(|_| !self.language.indentation_matters),
        }
    }

    fn in_braces_after(&self, position: usize) -> Site {
        let Some(line_end) = self.end_of_line_without_code(position) else {
            let mut site = Site::after(position, " ".into());
            if !self.source[..position].ends_with(['{', ';', ']']) {
                // A directive whose semicolon was left out.
                site.opening.insert(0, ';');
            }
            return site;
        };
        let next = self.lexemes.get(self.index_from(line_end));
        let margin = match next.filter(|next| !self.text_of(next).starts_with(['}', '#'])) {
            Some(next) => indentation(self.source, next.range.start).to_owned(),
            None => indentation(self.source, position).to_owned() + INDENT,
        };
        Site::after(line_end, [self.line_break, &margin].concat())
    }

    fn in_indented_body(&self, function: Node<'_>, docstring: Option<Node<'_>>) -> Option<Site> {
        if let Some(docstring) = docstring {
            let range = self.range_of(docstring).filter(|range| starts_line(self.source, range.start))?;
            let separator = [self.line_break, indentation(self.source, range.start)].concat();
            return Some(Site::after(self.end_of_line_without_code(range.end)?, separator));
        }
        let colon = function.children(&mut function.walk()).find(|child| child.kind() == ":" && !child.is_missing())?;
        let header_end = self.range_of(colon)?.end;
        let outer_margin = indentation(self.source, self.range_of(function)?.start);
        let deeper = [self.line_break, outer_margin, INDENT].concat();
        let first = self.code_in(header_end..self.source.len()).next();
        if function.has_error() && first.is_some_and(|first| self.text_of(first).contains(['"', '\''])) {
            // A docstring that is cut short.
            return None;
        }
        let Some(line_end) = self.end_of_line_without_code(header_end) else {
            let range = header_end..first?.range.start;
            return Some(Site { range, closing: deeper.clone(), ..Site::after(header_end, deeper) });
        };
        let margin = first.map(|first| indentation(self.source, first.range.start));
        let margin = margin.filter(|margin| margin.len() > outer_margin.len());
        Some(Site::after(line_end, margin.map_or(deeper, |margin| [self.line_break, margin].concat())))
    }

    /// After the first `name(…) {`, for a function that macros hide from the grammar.
    fn in_unparsed_body(&self) -> Option<Site> {
        let code: Vec<&Lexeme> = self.code_in(0..self.source.len()).collect();
        let mut open_parentheses = Vec::new();
        let mut callee = None;
        for (index, lexeme) in code.iter().enumerate() {
            match self.text_of(lexeme) {
                "(" => open_parentheses.push(index),
                ")" => callee = open_parentheses.pop().and_then(|open| open.checked_sub(1)),
                "{" if open_parentheses.is_empty()
                    && callee.is_some_and(|callee| self.may_name_function(code[callee])) =>
                {
                    return Some(self.in_braces_after(lexeme.range.end));
                }
                _ => callee = None,
            }
        }
        None
    }

    /// A macro that makes the name, as in `FUNC(name)(…)`, leaves a parenthesis in its site.
    fn may_name_function(&self, lexeme: &Lexeme) -> bool {
        let text = self.text_of(lexeme);
        text == ")" || (matches!(lexeme.category, Category::Method | Category::Type) && text != "__attribute__")
    }

    /// Before the first statement of a sample that has no function.
    fn in_script(&self) -> Option<Site> {
        let root = self.parsed.tree.root_node();
        let first = statements(root).find(|&statement| !self.is_prologue(statement))?;
        self.before(first)
    }

    fn before(&self, node: Node<'_>) -> Option<Site> {
        let rules = self.language.edits;
        let start = self.range_of(node)?.start;
        let has_own_line = starts_line(self.source, start);
        if self.language.indentation_matters && !has_own_line {
            return None;
        }
        let margin = indentation(self.source, start);
        let parent = node.parent()?.kind();
        // An indented function is a method, and a name beside it would hide one that its class inherits.
        let is_method = self.language.indentation_matters && !margin.is_empty();
        let admits = match parent {
            _ if is_method => Admits::Comments,
            _ if lists(rules.statement_holders, parent) => Admits::Statements,
            _ if lists(rules.declaration_holders, parent) => Admits::Declarations,
            _ => Admits::Comments,
        };
        let separator = if has_own_line { [self.line_break, margin].concat() } else { " ".into() };
        let closing = separator.clone();
        Some(Site { opening: String::new(), closing, admits, is_in_function: false, ..Site::after(start, separator) })
    }

    /// A value of the function's type, told from the last word before its name or else from the type's own node.
    fn result_of(&self, function: Node<'_>) -> Option<&'static str> {
        let rules = self.language.edits;
        let Some(result_type) = function.child_by_field_name("type") else { return Some("") };
        let mut name = function;
        while let Some(inner) = name.child_by_field_name("name").or(name.child_by_field_name("declarator")) {
            name = inner;
        }
        let name = self.range_of(name).filter(|_| name.kind() == "identifier")?;
        let last_word = self.text_of(self.code_in(self.range_of(function)?.start..name.start).last()?);
        let value_of = |word: &str| rules.results.iter().find(|(types, _)| lists(types, word)).map(|(_, value)| *value);
        value_of(last_word).or_else(|| value_of(self.parsed.text_of(result_type)))
    }

    fn is_prologue(&self, statement: Node<'_>) -> bool {
        (self.language.edits.is_prologue)(statement)
    }

    /// The end of a position's line, if only comments follow it there.
    fn end_of_line_without_code(&self, mut position: usize) -> Option<usize> {
        for lexeme in &self.lexemes[self.index_from(position)..] {
            if self.source[position..lexeme.range.start].contains('\n') {
                break;
            }
            if lexeme.category != Category::Comment {
                return None;
            }
            position = lexeme.range.end;
        }
        let rest = line_after(self.source, position);
        rest.trim().is_empty().then_some(position + rest.len())
    }

    /// The first lexeme that starts at or after a position.
    fn index_from(&self, position: usize) -> usize {
        self.lexemes.partition_point(|lexeme| lexeme.range.start < position)
    }

    fn code_in(&self, range: Range<usize>) -> impl Iterator<Item = &Lexeme> {
        let inside = self.lexemes[self.index_from(range.start)..].iter();
        let inside = inside.take_while(move |lexeme| lexeme.range.end <= range.end);
        inside.filter(|lexeme| lexeme.category != Category::Comment)
    }

    fn text_of(&self, lexeme: &Lexeme) -> &str {
        &self.source[lexeme.range.clone()]
    }

    /// A node's bytes in the source, if it starts there.
    fn range_of(&self, node: Node<'_>) -> Option<Range<usize>> {
        let offset = self.parsed.inner.start;
        let start = node.start_byte().checked_sub(offset).filter(|&start| start <= self.source.len())?;
        Some(start..(node.end_byte() - offset).min(self.source.len()))
    }
}

/// A block's statements. A comment counts only if it documents the block, as Rust's `//!` does.
fn statements(block: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let children: Vec<Node> = block.named_children(&mut block.walk()).collect();
    children
        .into_iter()
        .filter(|child| !child.kind().ends_with("comment") || child.child_by_field_name("inner").is_some())
}
