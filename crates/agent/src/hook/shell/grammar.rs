//! Parsing a script with tree-sitter, and what each kind of node means for its commands.

use std::ops::ControlFlow;
use std::sync::{LazyLock, mpsc};
use std::time::Instant;

use regex_lite::Regex;
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::text::Dialect;

/// No step of the parser takes long in a script of so few bytes, so it needs no thread of its own.
const SHORT_SCRIPT: usize = 256;

/// What a node does to the command that is being read.
#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    /// Nothing of its own. Its children may have roles, and the rest of it is unquoted text.
    Text,
    /// It starts a command that runs a program.
    Command,
    /// It starts a statement, which may be a mere value.
    Statement,
    /// It ends a command.
    Separator,
    /// It ends a word, and is no part of any.
    Ignored,
    /// Quoted text in which nothing is expanded.
    Literal(&'a str),
    /// Text in double quotes, each of which is this many bytes long.
    Quoted(usize),
    /// An operator of this many bytes, which says what the next word is.
    Operator(usize, Operand),
    /// It gives this text to the command as its input.
    Input(&'a str),
    /// A here-document that never ends: nothing after this line is a command.
    EndlessInput,
    /// Commands within commands.
    Nested(Nesting<'a>),
}

/// What a word is to its command.
#[derive(Clone, Copy, Default)]
pub(super) enum Operand {
    #[default]
    Argument,
    /// A file that is written.
    Output,
    /// The command's input itself.
    Input,
    Unused,
}

/// What becomes of the value of nested commands.
#[derive(Clone, Copy)]
pub(super) enum Nesting<'a> {
    Subshell,
    /// It is part of a word.
    Substitution,
    /// It goes to the PowerShell variable of this name.
    Assignment(&'a str),
}

/// A cmdlet, an assignment, a .NET call or a condition where a command would start, or a variable
/// or here-string as only PowerShell writes them.
static POWERSHELL_SIGN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?imx) (?: ^ | [;|{(] ) [\ \t]* (?:
            (?: get|set|add|clear|new|out|remove|copy|move|rename|test|join|write|push|tee
              | export|invoke|foreach|where ) - [a-z]+ (?: \s | $ )
            | \$ [\w:]+ \ * = | \[ [\w.]+ \] :: | (?: if|foreach ) \ * \( \$ )
        | \$env: | @ ['"] \r? $"#;
    Regex::new(pattern).expect("a fixed pattern")
});

/// The dialects that `script` may be in, the likelier first. A payload does not say which it is.
pub(super) fn dialects(script: &str) -> &'static [Dialect] {
    match (script.contains("<<"), POWERSHELL_SIGN.is_match(script)) {
        // PowerShell has no `<<`, and would take the lines of a here-document for commands.
        (true, _) if !script.contains("\n'@") && !script.contains("\n\"@") => &[Dialect::Bash],
        (_, true) => &[Dialect::PowerShell, Dialect::Bash],
        (_, false) => &[Dialect::Bash, Dialect::PowerShell],
    }
}

/// `None` if it is not done by `deadline`. Recovering from errors can take quadratic time.
pub(super) fn parse(script: &str, dialect: Dialect, deadline: Instant) -> Option<Tree> {
    let timeout = deadline.checked_duration_since(Instant::now())?;
    // The Bash scanner hands code points to C's `isdigit`, which reads out of bounds beyond 255.
    // Only ASCII is syntax, so a letter stands in for each other byte, at the same offset.
    let as_ascii = |byte: u8| if byte.is_ascii() && byte != 0 { byte } else { b'a' + byte % 26 };
    let ascii: Vec<u8> = script.bytes().map(as_ascii).collect();
    if ascii.len() <= SHORT_SCRIPT {
        return parse_ascii(&ascii, dialect, deadline);
    }
    // The parser looks at the clock only between its steps, and one step may be long.
    let (sender, receiver) = mpsc::channel();
    let work = move || drop(sender.send(parse_ascii(&ascii, dialect, deadline)));
    std::thread::Builder::new().spawn(work).ok()?;
    receiver.recv_timeout(timeout).ok()?
}

fn parse_ascii(ascii: &[u8], dialect: Dialect, deadline: Instant) -> Option<Tree> {
    let language = match dialect {
        Dialect::Bash => tree_sitter_bash::LANGUAGE,
        Dialect::PowerShell => tree_sitter_powershell::LANGUAGE,
    };
    let mut parser = Parser::new();
    parser.set_language(&language.into()).ok()?;
    let mut check = |_: &ParseState| match Instant::now() < deadline {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    };
    let options = ParseOptions::new().progress_callback(&mut check);
    parser.parse_with_options(&mut |at, _| ascii.get(at..).unwrap_or_default(), None, Some(options))
}

/// The role of `node`, whose parent is of the kind `parent`.
pub(super) fn role<'a>(
    node: Node<'_>,
    parent: &str,
    script: &'a str,
    dialect: Dialect,
) -> Role<'a> {
    let text = text_of(node, script);
    match (node.kind(), dialect) {
        _ if text.is_empty() => Role::Text,
        ("command", _) => Role::Command,
        (";" | "&" | "&&" | "|" | "||" | "|&" | ";;", _) => Role::Separator,
        ("comment", _) => Role::Ignored,
        (_, Dialect::Bash) => bash_role(node, parent, script),
        (_, Dialect::PowerShell) => powershell_role(node, parent, script),
    }
}

fn bash_role<'a>(node: Node<'_>, parent: &str, script: &'a str) -> Role<'a> {
    let text = text_of(node, script);
    let operator = |operand| Role::Operator(text.len(), operand);
    // Elsewhere, as in `[[ a > b ]]`, the same signs compare.
    let redirects = matches!(parent, "file_redirect" | "ERROR");
    let after = script.get(node.end_byte()..).unwrap_or_default();
    match node.kind() {
        "declaration_command" => Role::Command,
        "do_group" | "compound_statement" => Role::Statement,
        "then" | "else" | "do" | "{" if parent != "brace_expression" => Role::Separator,
        "raw_string" => Role::Literal(inside(text, 1, 1)),
        "ansi_c_string" => Role::Literal(inside(text, 2, 1)),
        "string" => Role::Quoted(1),
        "arithmetic_expansion" | "array" => Role::Literal(super::UNKNOWN),
        "subshell" => Role::Nested(Nesting::Subshell),
        "command_substitution" | "process_substitution" => Role::Nested(Nesting::Substitution),
        "(" | ")" | "$(" | "`" | "<(" | ">(" => Role::Separator,
        ">&" if after.starts_with(|c: char| c.is_ascii_digit()) => operator(Operand::Unused),
        ">" | ">>" | ">|" | ">&" | "&>" | "&>>" if redirects => operator(Operand::Output),
        "<" | "<&" if redirects => operator(Operand::Unused),
        "<<<" => operator(Operand::Input),
        "heredoc_redirect" => {
            let mut cursor = node.walk();
            let body = node.children(&mut cursor).find(|child| child.kind() == "heredoc_body");
            Role::Input(body.map_or("", |body| text_of(body, script)))
        }
        "heredoc_start" if parent == "ERROR" => Role::EndlessInput,
        "<<" | "<<-" | ">&-" | "<&-" | "file_descriptor" | "heredoc_start" | "heredoc_body"
        | "heredoc_end" => Role::Ignored,
        _ => Role::Text,
    }
}

fn powershell_role<'a>(node: Node<'_>, parent: &str, script: &'a str) -> Role<'a> {
    let text = text_of(node, script);
    match node.kind() {
        "pipeline" => Role::Statement,
        "verbatim_string_characters" => Role::Literal(inside(text, 1, 1)),
        "verbatim_here_string_characters" => Role::Literal(inside(text, 2, 2).trim()),
        "expandable_string_literal" => Role::Quoted(1),
        "expandable_here_string_literal" => Role::Quoted(2),
        "parenthesized_expression" | "sub_expression" => Role::Nested(Nesting::Substitution),
        "assignment_expression" => {
            let name = text.split([' ', '=']).next().unwrap_or_default();
            Role::Nested(Nesting::Assignment(name.rsplit(['$', ':']).next().unwrap_or_default()))
        }
        "(" if parent == "argument_list" && follows_file_change(node, script) => {
            Role::Operator(1, Operand::Output)
        }
        "(" | ")" | "$(" | "{" | "}" => Role::Separator,
        "," | "merging_redirection_operator" => Role::Ignored,
        "file_redirection_operator" if text == "<" => Role::Operator(1, Operand::Unused),
        "file_redirection_operator" => Role::Operator(text.len(), Operand::Output),
        // The grammar takes `>file`, without a blank, for an argument.
        "generic_token" if text.trim_start_matches(['1', '2', '*']).starts_with('>') => {
            let file = text.trim_start_matches(['1', '2', '*']).trim_start_matches('>');
            Role::Operator(text.len() - file.len(), Operand::Output)
        }
        _ => Role::Text,
    }
}

/// Whether `node` follows a method like `[IO.File]::WriteAllText`, whose first argument is a path.
fn follows_file_change(node: Node<'_>, script: &str) -> bool {
    let before = script.get(..node.start_byte()).unwrap_or_default();
    let class = before.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let call = before[before.floor_char_boundary(class.len().saturating_sub(7))..].to_lowercase();
    ["file]::write", "file]::append", "file]::delete"].iter().any(|it| call.starts_with(it))
}

/// The grammars count the blanks before some tokens as part of them.
fn text_of<'a>(node: Node<'_>, script: &'a str) -> &'a str {
    script.get(start_of(node, script)..node.end_byte()).unwrap_or_default()
}

/// Where `node` starts, after any blanks.
pub(super) fn start_of(node: Node<'_>, script: &str) -> usize {
    let text = script.as_bytes().get(node.byte_range()).unwrap_or_default();
    node.end_byte() - text.trim_ascii_start().len()
}

fn inside(text: &str, opening: usize, closing: usize) -> &str {
    text.get(opening..text.len().saturating_sub(closing)).unwrap_or_default()
}
