//! Templates for the headings of entries.

use std::str::FromStr;

/// What a placeholder may name, besides `meta.KEY`. The last three are short for such keys.
const NAMES: [&str; 11] = [
    "time", "date", "clock", "title", "task", "session", "outcome", "report", "cost", "tokens",
    "duration",
];
const LONGEST: usize = 256;

/// A heading with placeholders, such as `【完了報告】{time} {title}`.
#[derive(Debug, Clone, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Template {
    source: String,
    parts: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Part {
    Literal(char),
    Placeholder(String),
}

/// Why some text is not a [`Template`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TemplateError {
    /// It is blank, too long, or not one line.
    #[error("a heading is one line of 1 to {LONGEST} characters")]
    NotOneLine,
    /// A brace has no partner.
    #[error("the heading has a brace without a partner; write {{{{ or }}}} for a brace itself")]
    LoneBrace,
    /// A placeholder names nothing.
    #[error("{{{0}}} is not one of {{{known}}}, or {{meta.KEY}} for a key of --meta", known = NAMES.join("}, {"))]
    Unknown(String),
}

impl Template {
    /// The template as it was written.
    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// The heading, with what `value` gives for the name of each placeholder.
    pub(super) fn fill(&self, value: impl Fn(&str) -> String) -> String {
        let mut heading = String::new();
        for part in &self.parts {
            match part {
                Part::Literal(c) => heading.push(*c),
                Part::Placeholder(name) => heading.push_str(&value(name)),
            }
        }
        heading
    }
}

impl FromStr for Template {
    type Err = TemplateError;

    fn from_str(source: &str) -> Result<Self, TemplateError> {
        if source.trim().is_empty()
            || source.chars().count() > LONGEST
            || source.contains(char::is_control)
        {
            return Err(TemplateError::NotOneLine);
        }
        let mut parts = Vec::new();
        let mut chars = source.chars();
        while let Some(c) = chars.next() {
            let rest = chars.as_str();
            match c {
                '{' | '}' if rest.starts_with(c) => parts.extend(chars.next().map(Part::Literal)),
                '{' => {
                    let (name, after) = rest.split_once('}').ok_or(TemplateError::LoneBrace)?;
                    let is_meta = name.strip_prefix("meta.").is_some_and(|key| !key.is_empty());
                    if !is_meta && !NAMES.contains(&name) {
                        return Err(TemplateError::Unknown(name.into()));
                    }
                    parts.push(Part::Placeholder(name.into()));
                    chars = after.chars();
                }
                '}' => return Err(TemplateError::LoneBrace),
                _ => parts.push(Part::Literal(c)),
            }
        }
        Ok(Self { source: source.into(), parts })
    }
}

impl TryFrom<String> for Template {
    type Error = TemplateError;

    fn try_from(source: String) -> Result<Self, TemplateError> {
        source.parse()
    }
}

impl serde::Serialize for Template {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.source)
    }
}
