//! How the two extractors spell terminals and the kinds of node. The published vocabularies fix every name here.

pub(super) const METHOD_NAME: &str = "METHOD_NAME";
const MAX_TERMINAL_LENGTH: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extractor {
    Code2Vec,
    Code2Seq,
}

/// A node of JavaParser's tree.
#[derive(Debug)]
pub(super) struct JavaNode<'a> {
    /// JavaParser's class, with the operator after a colon.
    pub(super) kind: &'static str,
    /// How JavaParser prints it, if it is a terminal.
    pub(super) text: Option<&'a str>,
    /// The type that a class such as `Integer` boxes.
    pub(super) unboxed: Option<&'static str>,
    pub(super) parent: Option<usize>,
    pub(super) children: Vec<usize>,
    /// Its number among its siblings.
    pub(super) place: usize,
}

impl JavaNode<'_> {
    pub(super) fn numbers_children(&self) -> bool {
        matches!(self.kind, "ArrayAccessExpr" | "FieldAccessExpr" | "MethodCallExpr")
            || self.kind.starts_with("AssignExpr")
    }
}

/// Each operator's sign, its kind, and code2seq's short form of that.
#[rustfmt::skip]
const OPERATIONS: [(&str, &str, &str); 39] = [
    ("=", "AssignExpr:assign", "As"), ("+=", "AssignExpr:plus", "AsP"), ("-=", "AssignExpr:minus", "AsMi"),
    ("*=", "AssignExpr:star", "AsSt"), ("/=", "AssignExpr:slash", "AsSl"), ("%=", "AssignExpr:rem", "AsRe"),
    ("&=", "AssignExpr:and", "AsAn"), ("|=", "AssignExpr:or", "AsOr"), ("^=", "AssignExpr:xor", "AsX"),
    ("<<=", "AssignExpr:lShift", "AsLS"), (">>=", "AssignExpr:rSignedShift", "AsRSS"),
    (">>>=", "AssignExpr:rUnsignedShift", "AsRUS"),
    ("+", "BinaryExpr:plus", "Plus"), ("-", "BinaryExpr:minus", "Minus"), ("*", "BinaryExpr:times", "Mul"),
    ("/", "BinaryExpr:divide", "Div"), ("%", "BinaryExpr:remainder", "Mod"), ("&&", "BinaryExpr:and", "And"),
    ("||", "BinaryExpr:or", "Or"), ("&", "BinaryExpr:binAnd", "BinAnd"), ("|", "BinaryExpr:binOr", "BinOr"),
    ("^", "BinaryExpr:xor", "Xor"), ("==", "BinaryExpr:equals", "Eq"), ("!=", "BinaryExpr:notEquals", "Neq"),
    ("<", "BinaryExpr:less", "Ls"), ("<=", "BinaryExpr:lessEquals", "Leq"), (">", "BinaryExpr:greater", "Gt"),
    (">=", "BinaryExpr:greaterEquals", "Geq"), ("<<", "BinaryExpr:lShift", "LS"),
    (">>", "BinaryExpr:rSignedShift", "RSS"), (">>>", "BinaryExpr:rUnsignedShift", "RUS"),
    ("+", "UnaryExpr:positive", "Pos"), ("-", "UnaryExpr:negative", "Neg"), ("!", "UnaryExpr:not", "Not"),
    ("~", "UnaryExpr:inverse", "Inverse"), ("++x", "UnaryExpr:preIncrement", "PreInc"),
    ("--x", "UnaryExpr:preDecrement", "PreDec"), ("x++", "UnaryExpr:posIncrement", "PosInc"),
    ("x--", "UnaryExpr:posDecrement", "PosDec"),
];

#[rustfmt::skip]
fn short(kind: &'static str) -> &'static str {
    match kind {
        "ArrayAccessExpr" => "ArAc", "ArrayBracketPair" => "ArBr", "ArrayCreationExpr" => "ArCr",
        "ArrayCreationLevel" => "ArCrLvl", "ArrayInitializerExpr" => "ArIn", "ArrayType" => "ArTy",
        "AssertStmt" => "Asrt", "BlockStmt" => "Bk", "BooleanLiteralExpr" => "BoolEx", "CastExpr" => "Cast",
        "CatchClause" => "Catch", "CharLiteralExpr" => "CharEx", "ClassExpr" => "ClsEx",
        "ClassOrInterfaceDeclaration" => "ClsD", "ClassOrInterfaceType" => "Cls", "ConditionalExpr" => "Cond",
        "ConstructorDeclaration" => "Ctor", "DoStmt" => "Do", "DoubleLiteralExpr" => "Dbl",
        "EmptyMemberDeclaration" => "Emp", "EnclosedExpr" => "Enc", "ExplicitConstructorInvocationStmt" => "ExpCtor",
        "ExpressionStmt" => "Ex", "FieldAccessExpr" => "Fld", "FieldDeclaration" => "FldDec",
        "ForeachStmt" => "Foreach", "ForStmt" => "For", "IfStmt" => "If", "InitializerDeclaration" => "Init",
        "InstanceOfExpr" => "InstanceOf", "IntegerLiteralExpr" => "IntEx", "IntegerLiteralMinValueExpr" => "IntMinEx",
        "LabeledStmt" => "Labeled", "LambdaExpr" => "Lambda", "LongLiteralExpr" => "LongEx",
        "MarkerAnnotationExpr" => "MarkerExpr", "MemberValuePair" => "Mvp", "MethodCallExpr" => "Cal",
        "MethodDeclaration" => "Mth", "MethodReferenceExpr" => "MethRef", "NameExpr" => "Nm",
        "NormalAnnotationExpr" => "NormEx", "NullLiteralExpr" => "Null", "ObjectCreationExpr" => "ObjEx",
        "Parameter" => "Prm", "PrimitiveType" => "Prim", "QualifiedNameExpr" => "Qua", "ReturnStmt" => "Ret",
        "SingleMemberAnnotationExpr" => "SMEx", "StringLiteralExpr" => "StrEx", "SuperExpr" => "SupEx",
        "SwitchEntryStmt" => "SwiEnt", "SwitchStmt" => "Switch", "SynchronizedStmt" => "Sync", "ThisExpr" => "This",
        "ThrowStmt" => "Thro", "TryStmt" => "Try", "TypeDeclarationStmt" => "TypeDec", "TypeExpr" => "Type",
        "TypeParameter" => "TypePar", "UnionType" => "Unio", "VariableDeclarationExpr" => "VDE",
        "VariableDeclarator" => "VD", "VariableDeclaratorId" => "VDID", "VoidType" => "Void", "WhileStmt" => "While",
        "WildcardType" => "Wild",
        _ => OPERATIONS.iter().find(|&&(_, long, _)| long == kind).map_or(kind, |&(_, _, short)| short),
    }
}

pub(super) fn operation(class: &'static str, sign: &str) -> &'static str {
    let found = OPERATIONS.iter().find(|&&(spelt, kind, _)| spelt == sign && kind.starts_with(class));
    found.map_or(class, |&(_, kind, _)| kind)
}

pub(super) fn unboxed(class: &str) -> Option<&'static str> {
    let classes = ["Boolean", "Character", "Byte", "Short", "Integer", "Long", "Float", "Double"];
    let primitives = ["boolean", "char", "byte", "short", "int", "long", "float", "double"];
    classes.iter().position(|boxed| *boxed == class).map(|index| primitives[index])
}

pub(super) fn label(node: &JavaNode<'_>, extractor: Extractor) -> &'static str {
    let kind = if node.unboxed.is_some() { "PrimitiveType" } else { node.kind };
    match extractor {
        Extractor::Code2Vec => kind,
        Extractor::Code2Seq => short(kind),
    }
}

pub(super) fn terminal(node: &JavaNode<'_>, extractor: Extractor) -> String {
    let Some(text) = node.text else { return String::new() };
    if text == METHOD_NAME {
        return text.into();
    }
    let whole = || match normalised(node.unboxed.unwrap_or(text)) {
        name if name.is_empty() => "BLANK".into(),
        name => name[..name.len().min(MAX_TERMINAL_LENGTH)].to_owned(),
    };
    if extractor == Extractor::Code2Vec {
        return whole();
    }
    match name_parts(text).join("|") {
        parts if !parts.is_empty() => parts,
        _ if node.kind == "IntegerLiteralExpr" && !matches!(text, "0" | "1" | "32" | "64") => "<NUM>".into(),
        _ => whole(),
    }
}

/// A text's letters in lower case, or if it has none its other printable signs. The result is ASCII.
fn normalised(text: &str) -> String {
    // Most texts are plain names.
    if text.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return text.to_ascii_lowercase();
    }
    let mut printable = text.to_lowercase().replace("\\n", "");
    // The extractors' pattern for whitespace is mistyped, and matches two slashes and a run of the letter s.
    while let Some(start) = printable.find("//s") {
        let end = printable.len() - printable[start + 2..].trim_start_matches('s').len();
        printable.replace_range(start..end, "");
    }
    printable.retain(|sign| matches!(sign, ' '..='~') && !matches!(sign, '"' | '\'' | ','));
    if printable.contains(|sign: char| sign.is_ascii_alphabetic()) {
        printable.retain(|sign| sign.is_ascii_alphabetic());
    }
    printable.replace(' ', "_")
}

/// A name's subtokens: split at capitals, underscores, digits and spaces, of which the last three are dropped.
pub fn name_parts(name: &str) -> Vec<String> {
    let bytes = name.as_bytes();
    let is_upper = |index: usize| bytes.get(index).is_some_and(u8::is_ascii_uppercase);
    let is_lower = |index: usize| bytes.get(index).is_some_and(u8::is_ascii_lowercase);
    let mut parts = Vec::new();
    let mut start = 0;
    for (index, byte) in bytes.iter().enumerate() {
        let separates = *byte == b'_' || byte.is_ascii_digit() || byte.is_ascii_whitespace();
        let starts_word =
            index > 0 && is_upper(index) && (is_lower(index - 1) || (is_upper(index - 1) && is_lower(index + 1)));
        if separates || starts_word {
            parts.push(normalised(&name[start..index]));
            start = index + usize::from(separates);
        }
    }
    parts.push(normalised(&name[start..]));
    parts.retain(|part| !part.is_empty());
    parts
}
