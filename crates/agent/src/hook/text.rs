/// What is left to read of a script.
pub(super) struct Text<'a> {
    pub(super) rest: &'a str,
    /// Where to go on after this line, if here-documents follow it.
    after_documents: Option<&'a str>,
}

impl<'a> Text<'a> {
    pub(super) fn new(rest: &'a str) -> Self {
        Self { rest, after_documents: None }
    }

    pub(super) fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    /// Skips `prefix` if the text starts with it, and says whether it did.
    pub(super) fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    pub(super) fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let len = self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(len);
        self.rest = rest;
        taken
    }

    /// The text before `end`, which is skipped.
    pub(super) fn take_through(&mut self, end: &str) -> &'a str {
        let (taken, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    pub(super) fn at_separator(&self, end: Option<char>) -> bool {
        let mut chars = self.rest.chars();
        match chars.next() {
            Some('{') => chars.next().is_none_or(|c| c.is_whitespace() || c.is_uppercase()),
            Some(c) => ";&|)}\n".contains(c) || Some(c) == end,
            None => true,
        }
    }

    /// `>`, `2>>`, `&>`, `*>`, `>|` and the like. Of `>&2` it skips the `2` too, which is no file.
    pub(super) fn eat_redirection(&mut self) -> bool {
        let rest = self
            .rest
            .strip_prefix(|c: char| c.is_ascii_digit() || "&*".contains(c))
            .unwrap_or(self.rest);
        let Some(rest) = rest.strip_prefix('>') else { return false };
        self.rest = rest.strip_prefix(['>', '|', '&']).unwrap_or(rest);
        if rest.starts_with('&') {
            self.take_while(|c| c.is_ascii_digit() || c == '-');
        }
        true
    }

    /// PowerShell's `$name =`.
    pub(super) fn eat_assignment(&mut self) -> Option<&'a str> {
        let mut ahead = Self::new(self.rest.strip_prefix('$')?);
        let name = ahead.variable_name();
        self.rest = ahead.rest.trim_start_matches(' ').strip_prefix('=')?;
        Some(name)
    }

    pub(super) fn variable_name(&mut self) -> &'a str {
        if self.eat("{") {
            return self.take_through("}");
        }
        self.eat("env:");
        self.take_while(|c| c.is_ascii_alphanumeric() || c == '_')
    }

    /// The lines after this one, up to `delimiter`.
    pub(super) fn here_document(&mut self, delimiter: &str) -> &'a str {
        let next_line = || self.rest.split_once('\n').map_or("", |(_, rest)| rest);
        let start = self.after_documents.unwrap_or_else(next_line);
        let mut after = Self::new(start);
        while !after.rest.is_empty() && after.take_through("\n").trim() != delimiter {}
        self.after_documents = Some(after.rest);
        &start[..start.len() - after.rest.len()]
    }

    pub(super) fn skip_documents(&mut self) {
        // A quoted line break may have led past them already.
        if let Some(after) =
            self.after_documents.take().filter(|after| after.len() < self.rest.len())
        {
            self.rest = after;
        }
    }
}
