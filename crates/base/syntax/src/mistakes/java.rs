//! These rules are for the strict gate alone, under which a reserved word means the same everywhere.

use super::Class::{
    AnnotationName, AnnotationSign, Close, Colon, Comma, Declarer, Head, Infix, Literal, Name, Open, Other, Prefix,
    Semicolon, Statement, Type,
};
use super::Role::{Block, Call, Condition, Group, Index, Loop, OtherBraces, OtherParentheses, Parameters};
use super::{Class, Context, Dialect, Role, Token};

pub(crate) static JAVA: Dialect = Dialect { classify, is_mistake };

fn classify(context: &Context<'_>, token: Token<'_>) -> Option<Class> {
    Some(match token {
        _ if !context.is_strict => return None,
        // Its body is a list and a block in one.
        Token::Word(b"enum") => return None,
        Token::Word(word) if context.previous == AnnotationSign && word != b"interface" => AnnotationName,
        Token::Word(word) => word_class(word),
        Token::Digits | Token::Quoted => Literal,
        Token::Sign(b"@") => AnnotationSign,
        Token::Sign(b".") if context.previous == AnnotationName => AnnotationSign,
        Token::Sign(b"*") if context.previous_token == Token::Sign(b".") => Other,
        Token::Sign(b"(") => Open(parenthesis_role(context)),
        Token::Sign(b"{") => Open(brace_role(context)),
        Token::Sign(b"[") => Open(Index),
        Token::Sign(b"+" | b"-" | b"!" | b"~" | b"<") => Prefix,
        Token::Sign([b'>', ..] | b"?" | b"++" | b"--" | b"..." | b"::") => Other,
        Token::Sign(_) => Infix,
        _ => Other,
    })
}

#[rustfmt::skip]
fn word_class(word: &[u8]) -> Class {
    match word {
        b"if" | b"while" | b"switch" | b"catch" | b"synchronized" => Head(Condition),
        b"for" => Head(Loop),
        b"try" => Head(OtherParentheses),
        b"return" | b"else" | b"finally" | b"throw" | b"do" | b"break" | b"continue" | b"case" | b"assert" => Statement,
        b"class" | b"interface" | b"record" | b"module" | b"throws" | b"implements" => Declarer,
        b"boolean" | b"byte" | b"char" | b"double" | b"float" | b"int" | b"long" | b"short" | b"void" => Type,
        b"true" | b"false" | b"null" => Literal,
        b"abstract" | b"default" | b"exports" | b"extends" | b"final" | b"import" | b"instanceof" | b"native" | b"new"
        | b"non" | b"open" | b"opens" | b"package" | b"permits" | b"private" | b"protected" | b"provides" | b"public"
        | b"requires" | b"sealed" | b"static" | b"strictfp" | b"super" | b"this" | b"to" | b"transient"
        | b"transitive" | b"uses" | b"volatile" | b"when" | b"with" | b"yield" => Other,
        _ => Name,
    }
}

fn parenthesis_role(context: &Context<'_>) -> Role {
    match (context.before_previous, context.previous) {
        (_, Head(role)) => role,
        (Name | Type | Close(Index), Name) => Parameters,
        (_, Name) => Call,
        (_, Semicolon | Comma | Colon | Infix | Prefix | Statement | Open(_)) => Group,
        (_, Close(Block | Condition | Loop | Group)) => Group,
        _ => OtherParentheses,
    }
}

fn brace_role(context: &Context<'_>) -> Role {
    match context.previous {
        Close(Index) => OtherBraces,
        Semicolon | Colon | Name | Head(_) | Statement | Open(Block) | Close(_) => Block,
        _ => OtherBraces,
    }
}

fn is_mistake(context: &Context<'_>, token: Token<'_>, next: Class) -> bool {
    if !may_follow(context, token, next) {
        return true;
    }
    match (context.before_previous, context.previous, next) {
        // `for (a : b)` has none.
        (_, _, Close(Loop)) => !matches!(context.innermost.semicolons, 0 | 2) || context.previous == Open(Loop),
        (Open(Group), Close(Group), _) => token != Token::Sign(b"->"),
        (_, Close(Group), Open(Block)) => true,
        (_, Close(Call | Parameters), Name | Type | Head(_) | Statement) => true,
        (_, Close(Call | Parameters), Open(_)) => token == Token::Sign(b"("),
        (_, Name | Type, Type | Head(_)) | (Name | Type, Name, Name) => true,
        (_, Name, Open(Block)) => !context.innermost.is_declaring,
        // Only `new` may come before `int(`.
        (before, Type, Open(OtherParentheses)) => !matches!(before, Other | AnnotationName | Close(OtherParentheses)),
        // A parameter has a type and a name.
        (Open(_) | Comma, Name | Type, Comma | Close(_)) => context.innermost.role == Parameters,
        (_, _, Colon) => context.previous_token == Token::Sign(b"?"),
        (_, _, Open(_) | Semicolon) => context.previous_token == Token::Word(b"throws"),
        _ => false,
    }
}

/// False for a pair of neighbours that Java never has, such as `if x` or `. (`.
fn may_follow(context: &Context<'_>, token: Token<'_>, next: Class) -> bool {
    let follows = |sign: &[u8]| context.previous_token == Token::Sign(sign);
    match (context.previous, next) {
        (Head(Condition | Loop), _) => {
            token == Token::Sign(b"(") || context.previous_token == Token::Word(b"synchronized")
        }
        (AnnotationSign, _) => matches!(next, AnnotationName | Declarer),
        (Infix, Literal | Head(_) | Open(_) | Prefix) if follows(b".") => token == Token::Sign(b"<"),
        (Literal, Head(_) | Statement | AnnotationSign) => false,
        (Literal, Open(role)) => role == Index,
        (Semicolon | Colon | Statement | Open(Block | OtherBraces), Statement) => true,
        (Close(role), Statement) => role != Index,
        (_, Statement) => follows(b"->"),
        // Only an operand comes before these.
        (Open(_) | Comma | Statement, Open(Index)) | (Statement, Infix) => false,
        (Open(_) | Comma | Semicolon | Statement | Infix | Prefix, Colon) => false,
        (Open(_) | Semicolon | Statement | Infix, Other) => !matches!(token, Token::Sign([b'?' | b'>', ..])),
        (Open(Index), Open(_)) => token != Token::Sign(b"{"),
        _ => true,
    }
}
