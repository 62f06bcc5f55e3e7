//! Every credential here is made up, and is put together at run time so that no scanner flags it.

use super::*;

const ON: Masking = Masking::ON;

fn noise(len: usize) -> String {
    "Zq7hT2mKx9Lw4Rb".chars().cycle().take(len).collect()
}

#[test]
fn each_shape_is_masked_and_the_text_around_it_stays() {
    let key = |end: &str| format!("-----BEGIN RSA PRIVATE KEY-----\n{0}\n{0}{end}", noise(64));
    let prefixed = [
        ("ghp_", 36),
        ("github_pat_", 82),
        ("sk-", 48),
        ("sk-ant-api03-", 95),
        ("sk_live_", 24),
        ("whsec_", 32),
        ("AIza", 35),
        ("AQ.Ab8", 47),
        ("ya29.", 120),
        ("GOCSPX-", 28),
        ("xoxb-1234567890-1234567890123-", 24),
        ("xapp-1-A0123456789-1234567890123-", 64),
        ("xoxe-1-", 146),
        ("xoxc-1234567890-", 64),
        ("npm_", 36),
        ("glpat-", 20),
        ("hf_", 34),
        ("ABSK", 128),
        ("bedrock-api-key-", 128),
        ("IQoJb3JpZ2lu", 300),
        ("1234567890:AA", 33),
    ];
    let mut cases = Vec::from_iter(prefixed.map(|(it, len)| ("", it.to_owned() + &noise(len), "")));
    let token = format!("ghp_{}", noise(36));
    let aws_id = format!("AKIA{}", "Q".repeat(16));
    cases.extend([
        // These have shapes that tell enough, however regular their letters are.
        ("", aws_id.clone(), ""),
        ("", format!("AIzaSy{}", "b".repeat(33)), ""),
        ("", format!("eyJ{}.eyJ{}.{}", noise(33), noise(60), noise(43)), ""),
        ("", format!("M{}.{}.{}", noise(25), noise(6), noise(38)), ""),
        // Each of these passes for random by one kind of change between characters alone.
        ("", format!("ghp_{}", "zQxwKmTb".repeat(5)), ""),
        ("", format!("ghp_{}", "abcdefghi1".repeat(4)), ""),
        // A token as a password matches twice, and is masked once.
        ("https://me:", format!("pre-{token}!post"), "@example.com"),
        ("postgres://me:", "$ec7et".into(), "@db"),
        ("postgres://me:", "123456/x".into(), "@db"),
        ("postgres://me:", "1234abc".into(), "@db"),
        ("postgres://me:", "hunter".into(), "@db"),
        ("AWS_SECRET_ACCESS_KEY=", noise(40), ""),
        (r#"{\"SecretAccessKey\": \""#, noise(40), r#"\"}"#),
        ("aws_session_token = ", noise(300), ""),
        ("AccountKey=", noise(86) + "==", ";EndpointSuffix=core.windows.net"),
        ("https://hooks.slack.com/services/", format!("T0123ABCD/B0123ABCD/{}", noise(24)), ""),
        ("", key("\nAb==\n-----END RSA PRIVATE KEY-----"), "\nDone."),
        ("", key(""), "\n...\nThe rest was cut."),
        ("\"", key("\n-----END RSA PRIVATE KEY-----").replace('\n', r"\n"), r#"\n""#),
        ("postgres://me:", "a/b#c@d%40e".into(), "@db/q?owner=a@example.com"),
        ("redis://:", "hunter2".into(), "@cache"),
        ("postgres://db/q?password=", "hunter2".into(), "&sslmode=require"),
        (r"token:\n", token.clone(), ""),
        ("\x1b[1;32m", token.clone(), "\x1b[0m"),
        ("?next=token%3D", token, "%26page"),
    ]);
    assert_eq!(ON.text(&format!("{aws_id},{}", noise(40))), "[masked],[masked]");
    for (before, secret, after) in cases {
        let [text, masked] = [&*secret, MASK].map(|it| format!("鍵は{before}{it}{after}です"));
        assert_eq!(ON.text(&text), masked);
        assert_eq!(ON.text(&masked), masked);
        for encoding in [Encoding::ShiftJis, Encoding::Utf16Le] {
            assert_eq!(ON.bytes(&encoding.encode(&text), encoding), encoding.encode(&masked));
        }
    }
}

#[test]
fn ordinary_text_stays() {
    for text in [
        "It reads `-----BEGIN PRIVATE KEY-----` now.\nIt failed.\nSo does `-----END PRIVATE KEY-----`.",
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
        "設定のAccountKey=を環境変数から読むようにしました。移行は未完了です。",
        "http://localhost:3000で確認し、admin@example.comに通知しました。",
        r#"{"url":"http://localhost:3000","owner":"admin@example.com"}"#,
        "http://localhost:3000/@me and http://localhost:${PORT}/users/a@example.com",
        "https://registry.example.com:8443/@scope/name and ssh://git@example.com:22/a.git",
        "postgres://app:${PGPASSWORD}@db postgres://user:password@db postgres://u:***@db",
        "Merged feature/sk-1234-fix-login-redirect-loop and sk-77-move-s3-to-ec2-v2-api.",
        "Run 20261230:123e4567-e89b-12d3-a456-426614174000 ended.",
        "sk_test_creates_a_customer and sk_test_createsCustomerWithCard pass.",
        "Set xoxb-your-bot-token-here, ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx or hf_hub_download.",
        "npm_config_registry, glpat-XXXXXXXXXXXXXXXXXXXX and AWS_SECRET_ACCESS_KEY=$SECRET",
        "postgres://app:$PG_PASSWORD@db and postgres://app:[redacted]**@db",
        "secret_access_key: 20f8b4d1c0de5a7e9b3f2a6c8d4e0f1a2b3c4d5e is the commit that drops it",
        "secret_access_key: services/billing/config/credentials/production",
        "Commit 20f8b4d1c0de5a7e9b3f2a6c8d4e0f1a2b3c4d5e is on 10.0.0.1, at 100%",
    ] {
        assert_eq!(ON.text(text), text);
    }
}

#[test]
fn a_token_follows_a_character_whose_second_byte_is_a_letter() {
    // In Shift_JIS, ア ends in the byte of `A`.
    let [text, masked] = [&*format!("ghp_{}", noise(36)), MASK].map(|it| format!("ア{it}ア"));
    for encoding in [Encoding::Utf8, Encoding::ShiftJis] {
        assert_eq!(ON.bytes(&encoding.encode(&text), encoding), encoding.encode(&masked));
    }
}

#[test]
fn text_for_an_unknown_file_is_masked_unless_every_file_opts_out() {
    let folder = tempfile::tempdir().unwrap();
    let folder = camino::Utf8Path::from_path(folder.path()).unwrap();
    let home = Home::locate(Some(folder)).unwrap();
    for (masks, is_on) in [(&[][..], true), (&[false, true], true), (&[false, false], false)] {
        let targets = masks.iter().enumerate().map(|(number, mask)| {
            let path = folder.with_extension(format!("{number}.txt"));
            format!("[[targets]]\npath = '{path}'\nmask_secrets = {mask}\n")
        });
        std::fs::write(home.config(), String::from_iter(targets)).unwrap();
        assert_eq!(home.masking_for_any().is_on, is_on, "{masks:?}");
    }
}
