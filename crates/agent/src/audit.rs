//! Finding the instructions that tell agents to write a destination themselves.

mod context;
mod english;
mod guards;
mod japanese;
mod outline;
mod passages;
mod phrases;
mod places;
mod sentences;
mod suggest;

use std::collections::{HashSet, VecDeque};

use camino::{Utf8Path, Utf8PathBuf};
use passages::{Finder, Passage, Weight};
use places::Place;
use serde::Serialize;
pub(crate) use suggest::likely_report_files;
use tsuiki_host::{Code, Encoding, Error, Home, Result, real_path};

/// The largest file that is read. Instructions and source files are far smaller.
const LARGEST: u64 = 8 << 20;
/// How many imports deep the tools follow `@path`.
const DEEPEST_IMPORT: u32 = 4;

/// What [`audit`] found.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Audited {
    /// The passages that tell an agent to write a destination, by source, file and line.
    pub findings: Vec<Finding>,
    /// Every other passage that names one. Those likeliest to be an order all the same come first.
    pub mentions: Vec<Finding>,
    /// How many text files were read.
    pub scanned: u64,
    /// What could not be read.
    pub warnings: Vec<String>,
}

/// A passage about a destination.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The kind of file that it stands in.
    pub source: Source,
    /// That file.
    pub path: Utf8PathBuf,
    /// The line that names the destination, counted from 1.
    pub line: usize,
    /// The passage.
    pub text: String,
    /// The destination.
    pub target: Utf8PathBuf,
}

tsuiki_core::named_enum! {
    /// A kind of file that can instruct an agent.
    pub enum Source {
        /// Source code, scripts and templates.
        Code = "code",
        /// The project's standing instructions: rules, skills, commands and their imports.
        Rules = "rules",
        /// The user's standing instructions, for all projects.
        UserRules = "user_rules",
        /// What an agent wrote down to remember.
        Memory = "memory",
        /// Any other text.
        Text = "text",
    }
}

impl Source {
    /// Whether a tool reads such a file unasked, and follows its imports.
    fn is_standing(self) -> bool {
        !matches!(self, Self::Code | Self::Text)
    }
}

/// A file that waits to be read.
struct Queued {
    file: Place,
    /// How many imports led to it.
    depth: u32,
}

/// Reads `project` and every known place for standing instructions. It changes nothing.
pub fn audit(home: &Home, project: &Utf8Path) -> Result<Audited> {
    let project = real_path(project)?;
    if !project.is_dir() {
        let message = format!("{project} is not a folder");
        return Err(Error::new(Code::RequestInvalid, message, "name the project's folder"));
    }
    let targets: Vec<_> = home.targets()?.iter().map(|target| target.path.to_path_buf()).collect();
    let finder = Finder::new(&targets);
    let mut audited = Audited::default();
    if targets.iter().all(|target| target.starts_with(home.path())) {
        audited.warnings.push(
            "no file of yours is a destination yet; run `tsuiki target add PATH` first".into(),
        );
    }
    let files = places::files(&project, home.path(), &mut audited.warnings);
    let mut queue: VecDeque<_> = files.into_iter().map(|file| Queued { file, depth: 0 }).collect();
    // The destinations are skipped: old reports may quote instructions, but they instruct nobody.
    let mut seen: HashSet<_> = targets.iter().cloned().collect();
    let mut mentions = Vec::new();
    while let Some(Queued { file: Place { source, path }, depth }) = queue.pop_front() {
        if !seen.insert(real_path(&path)?) {
            continue;
        }
        let text = match read(&path) {
            Ok(Some(text)) => guards::left_out(&path, text),
            Ok(None) => continue,
            Err(error) => {
                audited.warnings.push(format!("{path} was not read: {error}"));
                continue;
            }
        };
        audited.scanned += 1;
        for Passage { line, text, weight, target } in finder.passages(&text, source) {
            let target = target.to_owned();
            let finding = Finding { source, path: path.clone(), line, text, target };
            match weight {
                Weight::Order => audited.findings.push(finding),
                _ => mentions.push((weight, finding)),
            }
        }
        if source.is_standing() && depth < DEEPEST_IMPORT {
            // Ahead of the project's other files, among which an import would pass for plain text.
            let at = queue.partition_point(|queued| queued.file.source.is_standing());
            for path in places::imports(&path, &text) {
                queue.insert(at, Queued { file: Place { source, path }, depth: depth + 1 });
            }
        }
    }
    audited
        .findings
        .sort_by(|a, b| (a.source as u8, &a.path, a.line).cmp(&(b.source as u8, &b.path, b.line)));
    // What a tool reads unasked weighs more than any wording.
    mentions.sort_by_key(|(weight, mention)| (!mention.source.is_standing(), *weight));
    audited.mentions = mentions.into_iter().map(|(_, mention)| mention).collect();
    Ok(audited)
}

/// A file's text, or `None` if it is no text file.
fn read(path: &Utf8Path) -> std::io::Result<Option<String>> {
    use std::io::Read;
    let mut file = std::fs::File::open(path)?;
    let mut bytes = Vec::new();
    // A NUL near the start marks a binary file.
    (&mut file).take(8 << 10).read_to_end(&mut bytes)?;
    if Encoding::Utf8.decode(&bytes).unwrap_or_else(|lossy| lossy).contains('\0') {
        return Ok(None);
    }
    if file.metadata()?.len() > LARGEST {
        return Err(std::io::Error::other("it is larger than 8 MiB"));
    }
    file.read_to_end(&mut bytes)?;
    let text = Encoding::suggest(&bytes).unwrap_or_default().decode(&bytes);
    Ok(Some(text.unwrap_or_else(|lossy| lossy).into_owned()))
}
