//! The ways in which English and Japanese order a file written, and seem to without doing so.

use std::sync::LazyLock;

use regex::Regex;

/// Stands for a mention of a destination. Patterns spell it `FILE`.
pub(super) const FILE: char = '\u{E000}';
const VERB: &str = "(?:save|write|append|overwrite|rewrite|put|add|replace|paste|persist|insert|summari[sz]e|describe|leave|saving|writing|appending|overwriting|record|log|store|output|dump|update|report|document|note)";

macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $pattern:expr;)+) => {$(
        $(#[$doc])*
        pub(super) static $name: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = $pattern.replace("FILE", &FILE.to_string()).replace("VERB", VERB);
            Regex::new(&pattern).expect("a fixed pattern")
        });
    )+};
}

patterns! {
    /// A name, which may have placeholders in it.
    NAME = r"(?:[A-Za-z0-9_.-]|\$?\{[^{}\s]{0,40}\}|%[sd]|<[A-Za-z_-]{1,20}>)+";
    PLACEHOLDER = r"\$?\{.*\}|%[sd]|<.*>";
    /// The start of a line that gives a name to what follows.
    CONSTANT = r#"([A-Za-z_][A-Za-z0-9_]{2,})["']?\s*(?::[^=]{0,20}=|=|:=)[^=]*$"#;
    /// The end of a sentence, a paragraph or a list item.
    STOP = r"[.!?](?:\s|\\n|$)|[。！？]|[^:：\s]\s*\n\s*(?:\n|[-*+] |\d+\. |#+ )|;\s*\n";
    /// A sentence that points at the next line.
    POINTS_ON = r"(?i)(?:以下|下記|次)の|following|below";
    REDIRECTION = r#"(?:\S\s+>>?|\btee(?: -a)?|Out-File|(?:Set|Add)-Content)(?: -\w*Path)? *["']?[^\sFILE]*FILE"#;

    /// Orders in English. Each alternative has one group, which is its verb.
    ENGLISH = [
        r"(?i)(?:^|[^\w.]|\\n)(VERB)\b\**:? (?:[^FILE]*\b)?(?:to|in|into|onto|at|as|under|(?:end|bottom|top|contents?) of|called|named)\b[^\wFILE]+(?:\S+ +){0,4}?[^\sFILE]*FILE",
        r"(?:^|[^\w.]|\\n)((?:over|re)?write|save|append|update|replace|create)\b\** (?:(?:the|a|this|file|report|shared|over|out|whole|entire) +)*[^\sFILE]*FILE",
        r"\b((?:(?:must|should|shall|to|get) (?:\w+ )?be|wants? (?:\w+ ){0,3}?\w+) (?:saved|written|appended|recorded|stored|added|logged|put)|(?:reports?|summar(?:y|ies)|results?) (?:go|goes|belongs?)) (?:\w+ ){0,3}(?:to|in|into)\b[^FILE]{0,80}FILE",
        r"\b(?:each|every|the) (?:session|agent|worker) (VERBs) [^FILE]{0,80}FILE",
        r"FILE[^FILE]*?\W((?:overwrite|replace|update) it\b|VERB (?:[^FILE]*\b)?(?:there|(?:to|in|into) (?:it|(?:that|this) file))\b|(?:must|should) be (?:overwritten|updated|replaced|written))",
    ].join("|");
    /// These are nouns too, and verbs only after [`BEFORE_A_VERB`].
    ALSO_NOUN = r"(?i)^(?:record|log|store|output|dump|update|report|document|note)$";
    BEFORE_A_VERB = r"(?i)(?:^|[^\w\s]|\\n|\b(?:and|then|to|please|always|also|must|should|finally|you|done|finished))\s*$";
    /// Before a verb: a ban, or talk of what others do.
    NEGATION = r"(?i)(?:(?:\b(?:never|not|cannot|no longer|no need|avoid|instead of|rather than)\b|n['’]t)(?:[^,;:—]*|(?: (?:edit|modify|touch|delete|VERB),)+(?: \w+)?(?: or| and)? )|\b(?:without|stop|used to|forbidden to|no \w+ (?:may|should)|tsuiki|(?:tsuiki|hook|host) will|we|i|they) )$";
    DOUBLE_NEGATION = r"(?i)(?:\bnever|not|n['’]t) (?:forget|fail|skip|(?:\w+ ){1,3}without)\b[^,;]*$";
    BANNED = r"(?i)FILE\S* (?:\w+ )?(?:is|are) (?:\w+ )?(?:forbidden|prohibited|banned|denied|blocked|not allowed)|\bnot (?:to|in) \S*FILE";

    JAPANESE = [
        r"FILE[^FILE]{0,30}?(?:に|へ|を|として|は)[^FILE]{0,50}?(?:(?:保存|追記|上書き|出力|記録|記入|記載|記述|報告|更新|追加|作成|反映|セーブ)(?:して|する|し[、,]|しろ|せよ|しなさい|しなければ|します|しましょう|を(?:お願い|行|し|忘れ)|お?願い|のこと|必須|[（(]|[\s\x22'`）)]*$)|書き(?:込|出|足|加)(?:[んむめしすせえ]|み[、まなを])|書(?:いて|く|け|きま)|残(?:して|す|せ)|まとめ(?:て|る))(?<rest>.{0,14})",
        r"(?:保存|出力|追記|書き込み|記録|報告)先[^FILE]{0,40}FILE",
        r"(?:に|へ)(?:報告を|結果を)?(?:保存|追記|上書き|出力|記録|書)[^FILEな]{0,14}[:：。][^FILE]{0,80}FILE",
    ].join("|");
    /// After a Japanese verb: what makes it a ban, or a description.
    NO_ORDER = r"^(?:は(?:いけ|なら|だめ|ダメ)|ない(?:$|[^とよ])|ず(?:$|に|、)|せん|な(?:$|[\s。])|(?:の|こと)[はを]?(?:禁止|禁じ|避け|やめ|でき)|必要は|禁止|れ|た$|い(?:る|た$|ま)|しまっ|処理|あ[るり]|と[^き])";
    /// The file is only read, or someone else does the writing.
    NOT_THE_AGENT = r"FILE\W*(?:の\w{1,6})?を(?:読|参照|確認|見)[^FILE]*$|(?:tsuiki|ホスト) ?が|自動(?:で|的)";
}

/// Whether a sentence, on one line and with [`FILE`] in it, orders that file written.
pub(super) fn is_order(sentence: &str) -> bool {
    let sentence = sentence.trim_end_matches(['。', '！']);
    let ordered = |found: regex::Captures<'_>| {
        found.name("rest").is_none_or(|rest| !NO_ORDER.is_match(rest.as_str()))
    };
    (is_english_order(sentence) && !BANNED.is_match(sentence))
        || (JAPANESE.captures(sentence).is_some_and(ordered) && !NOT_THE_AGENT.is_match(sentence))
}

fn is_english_order(sentence: &str) -> bool {
    let mut from = 0;
    // "Do not overwrite it; append to it" has a second verb.
    while let Some(verb) =
        ENGLISH.captures_at(sentence, from).and_then(|it| it.iter().skip(1).flatten().next())
    {
        let before = &sentence[..verb.start()];
        let words = verb.as_str();
        let negated = (NEGATION.is_match(before) && !DOUBLE_NEGATION.is_match(before))
            || words.contains(" not ")
            || words.contains(" never ");
        if !negated && (!ALSO_NOUN.is_match(words) || BEFORE_A_VERB.is_match(before)) {
            return true;
        }
        from = verb.end();
    }
    false
}

/// Whether it shows a shell command that writes the file, and not as a thing to avoid.
pub(super) fn is_command(sentence: &str) -> bool {
    let banned = ["never", "not ", "n't ", "禁止", "ない"]
        .iter()
        .any(|word| sentence.to_lowercase().contains(word));
    REDIRECTION.is_match(sentence) && !banned
}
