//! Exceptions that were written for version 0.2.0 still apply when a more specific kind matches the value.

use gatepost_scan::leak::Options;

use super::{collect_rule_ids, fill_template, scan_content, try_scan};

#[test]
fn specific_kind_keeps_fingerprint_rule_of_released_kind() {
    for (template, rule, fingerprint_rule) in [
        ("DEPLOY_TOKEN=vcp_<56>", "vercel-personal-token", "generic-secret"),
        ("ALGOLIA_API_KEY=<x32>", "algolia-admin-key", "generic-secret"),
        ("Authorization: Bearer cfut_<48>", "cloudflare-user-token", "bearer-token"),
        ("DEEPSEEK_API_KEY=sk-<x32>", "deepseek-key", "deepseek-key"),
        ("bkua_<x40>", "buildkite-token", "buildkite-token"),
        ("vcp_<56>", "vercel-personal-token", "vercel-personal-token"),
    ] {
        let leaks = scan_content(fill_template(template));
        let actual: Vec<_> = leaks.iter().map(|leak| (leak.rule, leak.fingerprint_rule)).collect();
        assert_eq!(actual, [(rule, fingerprint_rule)], "{template}");
    }
}

#[test]
fn gitleaks_configuration_keeps_its_effect() {
    let content = fill_template("DEPLOY_TOKEN=vcp_<56>");
    let scan = |options: Options| collect_rule_ids(&try_scan(&options, "deploy.sh", &content).unwrap());
    let scan_with_toml = |toml| scan(Options { gitleaks_toml: Some(toml), ..Options::default() });
    assert!(scan(Options { gitleaks_ignore: Some("deploy.sh:generic-secret:1"), ..Options::default() }).is_empty());
    let disabled = "[extend]\ndisabledRules = ['generic-api-key']\n";
    assert_eq!(scan_with_toml(disabled), ["vercel-personal-token"]);
    assert_eq!(scan_with_toml(&format!("{disabled}[[rules]]\nid = 'own'\nregex = 'vcp_\\w+'")), ["gitleaks-rule"]);
}
