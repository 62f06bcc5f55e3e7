//! What a credential looks like.
//!
//! leakguard keeps the list of vendors' tokens. Its matches are checked again here, since masked
//! text cannot be had back. [`RULES`] has the shapes that it lacks, or takes too much text for.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use leakguard::{Kind, Redactor};
use memchr::memmem::Finder;
use regex_lite::Regex;

/// No token that leakguard knows is shorter, so most words of a text are never shown to it.
const SHORTEST_TOKEN: usize = 18;

static VENDORS: LazyLock<Redactor> = LazyLock::new(|| {
    Redactor::only(&[
        Kind::AwsAccessKey,
        Kind::DiscordToken,
        Kind::GitHubToken,
        Kind::GoogleApiKey,
        Kind::Jwt,
        Kind::OpenAiKey,
        Kind::SlackToken,
        Kind::StripeKey,
        Kind::TelegramToken,
    ])
});

/// One shape. Its pattern is compiled only once a text has its keyword, so that a hook starts fast.
struct Rule {
    /// How a match starts, in lower case.
    keywords: &'static [&'static str],
    /// What stands from the keyword on. The secret is its group, or all of it if it has none.
    pattern: &'static str,
    /// Tells a secret from ordinary text of the same shape.
    is_secret: fn(&str) -> bool,
}

const RULES: [Rule; 14] = [
    // Google: Gemini keys, OAuth access tokens and OAuth client secrets.
    Rule {
        keywords: &["aq.", "ya29.", "gocspx-"],
        pattern: r"(?:AQ\.|ya29\.(?:[a-z]\.)?|GOCSPX-)[\w-]{24,}",
        is_secret: is_random,
    },
    // Slack: the tokens of apps, of rotation and of browsers.
    Rule {
        keywords: &["xapp-", "xoxe-", "xoxc-"],
        pattern: r"(?:xapp|xoxe|xoxc)-[\w-]{24,}",
        is_secret: is_random,
    },
    Rule {
        keywords: &["hooks.slack.com/"],
        pattern: r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9/]{32,})",
        is_secret: is_random,
    },
    // Stripe's webhook secrets, and npm's tokens.
    Rule {
        keywords: &["whsec_", "npm_"],
        pattern: r"whsec_[A-Za-z0-9+/]{24,}=*|npm_[A-Za-z0-9]{36,}",
        is_secret: is_random,
    },
    // GitLab and Hugging Face. These have too few characters or digits to pass for random each time.
    Rule {
        keywords: &["glpat-", "hf_"],
        pattern: r"glpat-[\w-]{20,}(?:\.[0-9a-z]{2}\.[0-9a-z]{9}|\.[0-9a-z]{9})?|hf_[A-Za-z0-9]{34}\b",
        is_secret: has_both_cases,
    },
    // An AWS secret key has no prefix, so it is known by its name or by the key's id before it.
    Rule {
        keywords: &["secret_access_key", "secretaccesskey", "secret access key", "aws_secret_key"],
        pattern: r#"(?i:[a-z_ ]+?key)[\s\\"'`:=]+([A-Za-z0-9+/]{40,})"#,
        is_secret: |key| is_random(key) && has_both_cases(key),
    },
    Rule {
        keywords: &["akia"],
        pattern: r"AKIA[A-Z0-9]{16}[\s,:]+([A-Za-z0-9+/]{40,})",
        is_secret: |key| is_random(key) && has_both_cases(key),
    },
    // AWS: session tokens by their name, then they and Bedrock's keys by how they start.
    Rule {
        keywords: &["session_token", "sessiontoken"],
        pattern: r#"\w+[\s\\"'`:=]+([A-Za-z0-9+/]{64,}=*)"#,
        is_secret: |token| is_random(token) && has_both_cases(token),
    },
    Rule {
        keywords: &["iqojb3jpz2lu", "fwogzxivyxdz", "absk", "bedrock-api-key-"],
        pattern: r"(?:IQoJb3JpZ2lu|FwoGZXIvYXdz|ABSK|bedrock-api-key-)[A-Za-z0-9+/]{60,}=*",
        is_secret: is_random,
    },
    // Azure's connection strings.
    Rule {
        keywords: &["accountkey=", "sharedaccesskey="],
        pattern: r"\w+=([A-Za-z0-9+/]{32,}=*)",
        is_secret: is_random,
    },
    // A private key: its first line, any headers, base64, and its last line if it was not cut off.
    Rule {
        keywords: &["-----begin "],
        pattern: r#"(?x)
            -----BEGIN\ [A-Z0-9\ ]*PRIVATE\ KEY(?:\ BLOCK)?-----
            (?:[\s\\"',>]*(?:Proc-Type|DEK-Info|Version|Comment):(?:\ [\w,.-]+)+)*
            [\s\\"',>]*[A-Za-z0-9+/]{32,}=*
            (?:[\s\\"',>]+[A-Za-z0-9+/]{24,}=*)*
            (?:(?:[\s\\"',>]+[A-Za-z0-9+/=]+){0,2}[\s\\"',>]*-----END\ [A-Z0-9\ ]+-----)?"#,
        is_secret: |_| true,
    },
    // The password in a URL, which people paste without escaping its `/`, `#` or `@`.
    Rule {
        keywords: &["://"],
        pattern: r#"://[\w.%!+~-]*:([^\s\\"'`<>@]+(?:@[^\s\\"'`<>@/?#,;]+)*)@[\w\[]"#,
        is_secret: |password| is_password(password) && !starts_with_port(password),
    },
    Rule {
        keywords: &["?password=", "&password="],
        pattern: r#".\w+=([^\s\\"'`<>&)]+)"#,
        is_secret: is_password,
    },
    // A token in place of a URL's user name.
    Rule { keywords: &["://"], pattern: r"://([A-Za-z0-9]{32,})@\w", is_secret: is_random },
];

/// The credentials in an [outline](super::outline), in order and apart from each other.
pub(super) fn find(outline: &str) -> Vec<Range<usize>> {
    let mut found = by_vendor(outline);
    found.extend(by_rule(outline));
    found.sort_by_key(|secret| secret.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    found
}

fn by_vendor(outline: &str) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    let bytes = outline.as_bytes();
    while let Some(window) = bytes.get(start..start + SHORTEST_TOKEN) {
        // No token starts before the last gap in the window, so short words are passed in one step.
        if let Some(gap) = memchr::memrchr3(b' ', b'\n', b'<', window) {
            start += gap + 1;
            continue;
        }
        let len = memchr::memchr3(b' ', b'\n', b'<', &bytes[start..]);
        let word = &outline[start..len.map_or(bytes.len(), |len| start + len)];
        let tokens = VENDORS.find(word).into_iter();
        let tokens = tokens.filter(|token| is_token(&token.kind, token.text(word)));
        found.extend(tokens.map(|token| start + token.start..start + token.end));
        start += word.len();
    }
    found
}

fn is_token(kind: &Kind, text: &str) -> bool {
    match kind {
        // These have a fixed length and alphabet.
        Kind::AwsAccessKey => true,
        Kind::GoogleApiKey => has_both_cases(&text["AIza".len()..]),
        // A date, a colon and a UUID have this shape too.
        Kind::TelegramToken => text.contains(":AA"),
        // So have names such as `sk-1234-fix-s3-login` and `sk_test_creates_a_user`.
        _ => is_random(text) && text.split(['-', '_']).any(|part| part.len() >= 12),
    }
}

fn by_rule(outline: &str) -> Vec<Range<usize>> {
    static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    static FINDERS: LazyLock<[Vec<Finder<'_>>; RULES.len()]> =
        LazyLock::new(|| RULES.map(|rule| rule.keywords.iter().map(Finder::new).collect()));
    let lower = outline.to_ascii_lowercase();
    let mut found = Vec::new();
    for ((rule, compiled), finders) in RULES.iter().zip(&COMPILED).zip(&*FINDERS) {
        let compile = || Regex::new(&format!("^(?:{})", rule.pattern)).expect("it is a constant");
        for (keyword, finder) in rule.keywords.iter().zip(finders) {
            // Text that a match has covered is not read again, which keeps the search linear.
            let mut read = 0;
            for at in finder.find_iter(lower.as_bytes()) {
                let is_within_word = keyword.starts_with(char::is_alphabetic)
                    && lower[..at].ends_with(char::is_alphabetic);
                if at < read || is_within_word {
                    continue;
                }
                let Some(groups) = compiled.get_or_init(compile).captures(&outline[at..]) else {
                    continue;
                };
                let secret = groups.iter().flatten().last().expect("the whole match is a group");
                read = at + secret.end();
                if (rule.is_secret)(secret.as_str()) {
                    found.push(at + secret.start()..read);
                }
            }
        }
    }
    found
}

/// Whether digits, capitals and small letters alternate as they do in a generated text. Random
/// base62 switches about twice in five letters, and words in camel case once in six.
fn is_random(text: &str) -> bool {
    let is_switch = |&&[left, right]: &&[u8; 2]| {
        (left.is_ascii_lowercase() && right.is_ascii_uppercase())
            || (left.is_ascii_digit() && right.is_ascii_alphabetic())
            || (left.is_ascii_alphabetic() && right.is_ascii_digit())
    };
    let switches = text.as_bytes().array_windows().filter(is_switch).count();
    let letters = text.bytes().filter(u8::is_ascii_alphabetic).count();
    let letters_per_switch = if text.contains(|c: char| c.is_ascii_digit()) { 7 } else { 5 };
    switches >= 3 && switches * letters_per_switch >= letters
}

/// Whether it has both cases after its prefix, which `hf_xxxx` and `glpat-XXXX` have not.
fn has_both_cases(text: &str) -> bool {
    let body = text.split_once(['-', '_']).filter(|(prefix, _)| prefix.len() <= 5);
    let body = body.map_or(text, |(_, body)| body);
    body.contains(char::is_uppercase) && body.contains(char::is_lowercase)
}

/// False for what stands in for a password, such as `$PGPASSWORD`, `***` or the mask itself.
fn is_password(text: &str) -> bool {
    const STAND_INS: [&str; 7] = ["password", "passwd", "pass", "pwd", "pw", "secret", "token"];
    let name = text.trim_matches(['$', '%', '{', '}', '(', ')', '[', ']']);
    let is_variable = name != text && name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    let is_filler = text.chars().all(|c| "*xX.".contains(c));
    let is_marked = text.starts_with("[masked]") || text.starts_with("[redacted]");
    !(is_variable || is_filler || is_marked || STAND_INS.contains(&&*text.to_ascii_lowercase()))
}

/// In `http://localhost:3000/@me`, what follows the colon is a port and a path.
fn starts_with_port(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_number = (1..=5).contains(&(text.len() - rest.len()));
    let is_variable = text.starts_with(['$', '{']) && text.contains('/');
    is_variable || (is_number && rest.starts_with(['/', '?', '#', ',', ';', ')', ']', '|']))
}
