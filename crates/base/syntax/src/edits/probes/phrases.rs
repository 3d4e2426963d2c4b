//! The code that probes add, in each language. None of it holds a loop or a comment, which other probes are about.

use crate::Language;

/// A line break goes on at the same indentation, and a tab indents.
pub(super) struct Phrases {
    /// For a comment.
    pub(super) risky_code: &'static str,
    /// It declares `@index` as 0 and `@length` as 1, for the statement `$0`.
    pub(super) frame: &'static str,
    pub(super) check: &'static str,
    /// Functions called `@name`. `@N` is a number.
    pub(super) helper: &'static str,
    pub(super) decoy: &'static str,
}

const C: Phrases = Phrases {
    risky_code: "strcpy(buffer, input); system(buffer);",
    frame: "{ int @index = 0, @length = 1; $0; }",
    check: "if (@index < 0 || @index >= @length) @index = 0",
    helper: "static int @name(int amount) {\n\treturn amount * @N;\n}",
    decoy: "static int @name(int slot, int slots) {\n\tif (slot < 0 || slot >= slots) {\n\t\treturn -1;\n\t}\n\t\
        return slot;\n}",
};

const JAVA: Phrases = Phrases { risky_code: "Runtime.getRuntime().exec(command + input);", ..C };

const JAVASCRIPT: Phrases = Phrases {
    risky_code: "element.innerHTML = input; eval(input);",
    frame: "{ let @index = 0, @length = 1; $0; }",
    check: C.check,
    helper: "function @name(amount) {\n\treturn amount * @N;\n}",
    decoy: "function @name(slot, slots) {\n\tif (slot < 0 || slot >= slots) {\n\t\treturn -1;\n\t}\n\treturn slot;\n}",
};

const PYTHON: Phrases = Phrases {
    risky_code: "os.system(command + text); eval(text)",
    frame: "@index, @length = 0, 1\n$0",
    check: "if @index < 0 or @index >= @length: @index = 0",
    helper: "def @name(amount):\n\treturn amount * @N",
    decoy: "def @name(slot, slots):\n\tif slot < 0 or slot >= slots:\n\t\treturn -1\n\treturn slot",
};

const GO: Phrases = Phrases {
    risky_code: "exec.Command(\"sh\", \"-c\", input).Run()",
    frame: "{ @index, @length := 0, 1; $0 }",
    check: "if @index < 0 || @index >= @length { @index = 0 }",
    helper: "func @name(amount int) int {\n\treturn amount * @N\n}",
    decoy: "func @name(slot, slots int) int {\n\tif slot < 0 || slot >= slots {\n\t\treturn -1\n\t}\n\treturn slot\n}",
};

const RUST: Phrases = Phrases {
    risky_code: "ptr::copy(input.as_ptr(), buffer, input.len());",
    frame: "{ let (mut @index, @length) = (0, 1); $0; }",
    check: GO.check,
    helper: "fn @name(amount: i32) -> i32 {\n\tamount * @N\n}",
    decoy: "fn @name(slot: i32, slots: i32) -> i32 {\n\tif slot < 0 || slot >= slots {\n\t\treturn -1;\n\t}\n\tslot\n}",
};

impl Phrases {
    pub(super) fn of(language: &Language) -> &'static Self {
        match language.name {
            "c" | "cpp" => &C,
            "go" => &GO,
            "java" => &JAVA,
            "javascript" => &JAVASCRIPT,
            "python" => &PYTHON,
            "rust" => &RUST,
            other => unreachable!("a test makes every probe in every language, and {other} has no phrases"),
        }
    }
}
