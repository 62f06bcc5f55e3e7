//! Taking the old file out of an answer that repeats it.
//!
//! An agent that was told to append, and cannot write, often answers with the whole file as it
//! should be. Filed as it is, that would double the history each time.

use std::fs::File;
use std::io::Read;

use tsuiki_core::Format;
use tsuiki_host::{Home, Target};

/// A repeat that stops short of the file's end and of any entry counts from this many bytes on.
const LEAST_PART: usize = 256;
/// An echo has the new text before, after or at one place inside. Lines that match in more
/// stretches are those of a template.
const MOST_STRETCHES: usize = 2;

/// `answer` without its echo of the file that `is_destination` picks. If that cannot be read, all
/// of `answer` is new.
pub(crate) fn new_text(
    home: &Home,
    answer: String,
    is_destination: impl Fn(&Target) -> bool,
) -> String {
    let targets = home.targets().unwrap_or_default();
    let Some(target) = targets.iter().find(|target| is_destination(target)) else { return answer };
    // Enough to hold any echo, in UTF-16 with CRLF too, and to show that the file goes on.
    let limit = 4 * answer.len() as u64 + 4096;
    let mut bytes = Vec::new();
    // Opening a FIFO would block.
    let is_read = target.path.symlink_metadata().is_ok_and(|it| it.is_file())
        && File::open(target.path.as_str())
            .and_then(|it| it.take(limit).read_to_end(&mut bytes))
            .is_ok();
    if !is_read {
        return answer;
    }
    let old = target.encoding.decode(&bytes).unwrap_or_else(|lossy| lossy);
    without_echo(&answer, &old).unwrap_or(answer)
}

/// The lines of `answer` that do not repeat `old`, if it does repeat it. Blank lines and line ends
/// may differ.
fn without_echo(answer: &str, old: &str) -> Option<String> {
    let mut old_lines = old.lines().map(str::trim_end).filter(|line| !line.is_empty()).peekable();
    let mut new = String::new();
    let (mut lines, mut bytes, mut stretches) = (0, 0, 0);
    let mut in_echo = false;
    for line in answer.trim_start_matches('\u{FEFF}').split_inclusive('\n') {
        if old_lines.next_if_eq(&line.trim_end()).is_some() {
            stretches += usize::from(!in_echo);
            lines += 1;
            bytes += line.len();
            in_echo = true;
        } else if !in_echo || !line.trim().is_empty() {
            new += line;
            in_echo = false;
        }
    }
    // Entries may have been appended since the agent read the file.
    let is_whole = old_lines.peek().is_none_or(|line| Format::of_mark(line).is_some());
    // A file's only line may just as well be the whole of a new answer.
    let is_telling = lines > 1 || (lines == 1 && !new.trim().is_empty());
    let is_echo = is_telling && stretches <= MOST_STRETCHES && (is_whole || bytes >= LEAST_PART);
    is_echo.then_some(new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_repeat_of_the_file_is_taken_out() {
        let long = "An old report.\n".repeat(20);
        for (old, answer, new) in [
            ("# Log\r\n\r\nOld.\r\n", "# Log\nOld.\n\nNew.\n", Some("New.\n")),
            ("# Log\nOld.\n", "Here it is:\n# Log\nOld.\nNew.", Some("Here it is:\nNew.")),
            ("# Log\nOld.\n", "# Log\nNew.\nOld.\n", Some("New.\n")),
            ("# Log\nOld.\n", "# Log\nOld.", Some("")),
            (&format!("{long}Since.\n"), &format!("{long}New."), Some("New.")),
            ("# Log\nOld.\n", "# Log\nNew.", None),
            ("# A\n# B\n# C\n", "# A\n1\n# B\n2\n# C\n3", None),
            ("Done.\n", "Done.", None),
            ("", "New.", None),
        ] {
            assert_eq!(without_echo(answer, old).as_deref(), new, "{answer:?}");
        }
    }
}
