use super::{Brackets, string_length};

/// Brackets match, and indentation is consistent: deeper after a colon and only then, and otherwise back at an
/// enclosing level. The grammar checks neither of the last two.
pub(crate) fn python(text: &str) -> bool {
    let bytes = text.as_bytes();
    let (mut brackets, mut levels) = (Brackets::default(), vec![0]);
    // The start of a logical line whose first token is still to come.
    let mut line_start = Some(0);
    let (mut position, mut last) = (0, b'\n');
    while let Some(&byte) = bytes.get(position) {
        let rest = &bytes[position..];
        position += match byte {
            b'\n' if brackets.are_closed() => {
                line_start = Some(position + 1);
                1
            }
            b'\\' if rest.starts_with(b"\\\n") => 2,
            b'\\' if rest.starts_with(b"\\\r\n") => 3,
            b'#' => rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len()),
            _ if byte.is_ascii_whitespace() => 1,
            _ => {
                if line_start.take().is_some_and(|start| !indent(&mut levels, position - start, last == b':')) {
                    return false;
                }
                last = byte;
                let length = if matches!(byte, b'"' | b'\'') { string_length(&text[position..]) } else { Some(1) };
                match length.filter(|_| brackets.take(byte)) {
                    Some(length) => length,
                    None => return false,
                }
            }
        };
    }
    brackets.are_closed() && last != b':'
}

fn indent(levels: &mut Vec<usize>, width: usize, opens_block: bool) -> bool {
    if opens_block {
        levels.push(width);
        return levels.is_sorted_by(|outer, inner| outer < inner);
    }
    levels.retain(|&level| level <= width);
    levels.last() == Some(&width)
}
