//! Reading code without a grammar: where a word, number, string or comment ends.

pub(crate) fn is_word(character: char) -> bool {
    character.is_alphanumeric()
        || matches!(character, '_' | '$')
        || !(character.is_ascii() || character.is_whitespace())
}

/// A byte of a name that is all ASCII.
pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

/// The length of the word that starts the text, which is 0 if none does.
pub(crate) fn word_length(text: &str) -> usize {
    text.find(|character| !is_word(character)).unwrap_or(text.len())
}

/// As C's preprocessor reads a number: dots, letters and an exponent's sign all belong to it.
pub(crate) fn number_length(text: &str) -> usize {
    let continues = |pair: &&[u8]| match pair {
        [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] | [_, b'.' | b'_'] => true,
        _ => pair[1].is_ascii_alphanumeric(),
    };
    1 + text.as_bytes().windows(2).take_while(continues).count()
}

/// The length of the one-line quoted string that starts the text.
pub(crate) fn quoted_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut position = 1;
    loop {
        match *bytes.get(position)? {
            b'\\' if bytes[position + 1..].starts_with(b"\r\n") => position += 3,
            b'\\' => position += 2,
            b'\n' => return None,
            byte if byte == bytes[0] => return Some(position + 1),
            _ => position += 1,
        }
    }
}

/// The length of the raw string of C++, such as `R"x(text)x"`, that starts the text.
pub(crate) fn raw_string_length(text: &str) -> Option<usize> {
    const LONGEST_DELIMITER: usize = 16;
    let rest = text.strip_prefix("R\"")?;
    let delimiter = &rest[..rest.bytes().take(LONGEST_DELIMITER + 1).position(|byte| byte == b'(')?];
    let closing = format!("){delimiter}\"");
    let end = rest.find(&closing).filter(|_| !delimiter.contains([' ', '"', '\\', '\n']))?;
    Some(2 + end + closing.len())
}

/// The length of the quoted or triple-quoted string that starts the text, or `None` if it is never closed.
pub(crate) fn string_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let triple = [bytes[0]; 3];
    if !bytes.starts_with(&triple) {
        return quoted_length(text);
    }
    let mut position = 3;
    while !bytes.get(position..)?.starts_with(&triple) {
        position += if *bytes.get(position)? == b'\\' { 2 } else { 1 };
    }
    Some(position + 3)
}

/// The length of the C-style comment that starts the text, if one does. One that is never closed takes the rest.
pub(crate) fn comment_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'/', b'/', ..] => Some(text.find('\n').unwrap_or(text.len())),
        [b'/', b'*', ..] => Some(text[2..].find("*/").map_or(text.len(), |end| end + 4)),
        _ => None,
    }
}

/// The same, but `None` for one that may go on in the next line, and for a `/*` that is never closed, which is two
/// operators.
pub(crate) fn plain_comment_length(text: &str) -> Option<usize> {
    let length = comment_length(text)?;
    let body = &text[2..length];
    let is_plain = if text.starts_with("//") { !body.contains('\\') } else { body.ends_with("*/") };
    is_plain.then_some(length)
}

/// The closing brackets that are due, innermost last.
#[derive(Default)]
pub(crate) struct Brackets(Vec<u8>);

impl Brackets {
    /// False when the byte closes a bracket that is not the innermost open one.
    #[inline]
    pub(crate) fn take(&mut self, byte: u8) -> bool {
        match byte {
            b'(' => self.0.push(b')'),
            b'[' => self.0.push(b']'),
            b'{' => self.0.push(b'}'),
            b')' | b']' | b'}' => return self.0.pop() == Some(byte),
            _ => {}
        }
        true
    }

    pub(crate) fn are_closed(&self) -> bool {
        self.0.is_empty()
    }
}
