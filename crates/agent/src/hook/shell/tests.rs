use super::*;

/// The files that `script` would change, from the folder `p`.
fn changed(script: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for effect in effects_within(script, "p".into(), Duration::from_secs(3600)) {
        if let Effect::Write(path) | Effect::Remove(path) = effect {
            paths.push(path.as_str().replace('\\', "/"));
        }
    }
    paths.retain(|path| !path.ends_with(UNKNOWN));
    paths.dedup();
    paths
}

#[test]
fn a_write_is_seen_in_any_syntax() {
    let scripts = [
        "echo $((1<<2))\necho x > d/f",
        "(( n = 1 << 2 ))\nrm d/f",
        "echo $(case a in a) rm d/f;; esac)",
        "case $1 in *) rm d/f;; esac",
        "for n in 1 2; do rm d/f; done",
        "if a; then b; else rm d/f\nfi",
        "clean() { rm d/f; }",
        "A=d B=f; rm $A/$B",
        "export A=d; echo x > \"$A\"/${UNSET:-f}",
        "rm 2>&1 d/f",
        "rm \\\n  d/f",
        "> d/f",
        "echo x > d/f\r\nls\r\n",
        "make > >(tee d/f)",
        "echo \"a $(rm \"d/f\") b\"",
        "echo \"${A:-\")\"}\"; rm d/f",
        "cat <<EOF | tee d/f\nIt's done.\nEOF",
        "cat <<-EOF\n\tx\n\tEOF\nrm d/f",
        "cat <<EOF >&2; rm d/f\nx\nEOF",
        "cat <<終 > d/f\n報告\n終",
        "cat > d/f <<EOF\nrm g",
        "cat <<EOF > d/f\nrm g",
        "bash <<EOF\nrm d/f\nEOF",
        "bash <<< 'rm d/f'",
        "echo {😀 {報告; rm d/f",
        "Get-Date >d/f",
        "$env:A = 'd'; 'x' >> $env:A\\f",
        "$a = 'd'\nSet-Content \"$a\\f\" \"say `\"hi`\"\"",
        "Set-Content (Join-Path -Path d -ChildPath f) x",
        "Set-Content `\r\n  -Value x `\r\n  -Path d/f",
        "Get-Item x | ForEach-Object { Remove-Item d/f }",
        "if ($a) { rm d/f }",
        "Set-Location d; [System.IO.File]::AppendAllText('f', 'x')",
        "Write-Host a; git log --format=%s -- x; Remove-Item d/f",
        "@\"\n<<a>> $b\nRemove-Item g\n\"@ | Set-Content d/f",
    ];
    let seen = scripts.into_iter().map(|script| (script, changed(script)));
    assert_eq!(seen.filter(|(_, paths)| paths != &["p/d/f"]).collect::<Vec<_>>(), []);
}

#[test]
fn text_that_looks_like_a_write_is_none() {
    for script in [
        "[[ a > f ]]",
        "echo $((2 > f))",
        "(( a > f ))",
        "list=(a rm f)",
        "echo a \\> f",
        "echo a 2>&1 >&2",
        "echo \"a; rm f\n> f\"",
        "cat <<'EOF'\nRemove-Item f\n$(rm f)\nEOF",
        "Write-Host @'\nIt's rm f; it's > f\n'@",
        "<# Remove-Item f #> Get-Date",
    ] {
        assert_eq!(changed(script), [""; 0], "{script}");
    }
}

#[test]
fn what_comes_before_a_limit_is_seen() {
    let lines = "rm g\n".repeat(LONGEST_SCRIPT);
    assert_eq!(changed(&format!("cat > f <<EOF\n{lines}EOF")), ["p/f"]);
    assert_eq!(changed(&format!("cat <<EOF > f\n{lines}EOF")), ["p/f"]);
    assert_eq!(changed(&format!("rm f; {}rm g", "a;".repeat(MOST_WORDS))), ["p/f"]);
    assert_eq!(changed(&format!("{}rm f", "a && ".repeat(MOST_WORDS / 2))), ["p/f"]);
    assert_eq!(changed(&format!("rm f\n{}", "a|".repeat(15_000))), ["p/f"]);
    let nested = |depth| format!("{}rm f{}; rm g", "a $(".repeat(depth), ")".repeat(depth));
    assert_eq!(changed(&nested(DEEPEST - 1)), ["p/f", "p/g"]);
    assert_eq!(changed(&nested(1000)), ["p/g"]);
}

#[test]
fn a_write_is_seen_whatever_follows_it() {
    let tokens: Vec<_> = "<< <<- EOF \n \n ' \" ` $( $(( ${ ( ) { } [[ ]] > >& | ; \\ $a = @' '@ \
        報 😀 \0 # case in eval Get-Item"
        .split(' ')
        .chain([" "; 6])
        .collect();
    let mut seed = 1_u64;
    for _ in 0..500 {
        let mut script = "rm f\necho\n".to_owned();
        for _ in 0..20 {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            script += tokens[(seed >> 33) as usize % tokens.len()];
        }
        assert!(changed(&script).contains(&"p/f".to_owned()), "{script:?}");
    }
}

#[test]
fn nothing_is_parsed_once_the_time_is_up() {
    assert_eq!(effects_within("rm f", "p".into(), Duration::ZERO), []);
}
