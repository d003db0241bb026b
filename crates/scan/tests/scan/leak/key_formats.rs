//! The templates are written from the issuers' formats, not generated from the catalog.

use super::{collect_rule_ids, fill_template, scan_content, scan_file};

#[test]
fn current_prefixed_keys_are_refused_even_bare_in_tests() {
    for (template, rule) in [
        ("ghs_482913_eyJ<33>.eyJ<120>.<342>", "github-installation-token"),
        ("FlyV1 fm2_<90>+<60>/<200>==", "fly-macaroon"),
        ("bedrock-api-key-YmVkcm9jay5hbWF6b25hd3MuY29t<900>", "aws-bedrock-short-term-key"),
        ("<52>JQQJ99BKACYeBjFXJ3w3AAABACOG<4>", "azure-service-key"),
        ("<52>JQQJ99BKACAAAAAAAAAAAAASAZDO<4>", "azure-service-key"),
        ("AQ.Ab8RN6<20>_<23>", "gemini-api-key"),
        ("cfut_<40><x8>", "cloudflare-user-token"),
        ("vcp_<56>", "vercel-personal-token"),
        ("wandb_v1_<27>_<49>", "wandb-v1-key"),
        ("sntrys_eyJ<140>=_<43>", "sentry-organization-token"),
        ("bkua_<53>", "buildkite-api-token"),
        ("bkct_<30>.<42>", "buildkite-agent-token"),
        ("xoxe-1-<146>", "slack-refresh-token"),
        ("xoxe.xoxp-1-<166>", "slack-rotating-token"),
        ("<x8>-<x4>-<x4>-<x4>-<x12>:fx", "deepl-free-key"),
    ] {
        assert_eq!(collect_rule_ids(&scan_file("tests/client.py", &fill_template(template))), [rule], "{template}");
    }
}

#[test]
fn unprefixed_key_is_attributed_to_its_issuer() {
    for (template, rule) in [
        ("newRelicKey: '<x40>'", "new-relic-legacy-key"),
        ("sonar.login=<x40>", "sonarqube-legacy-token"),
        ("GITHUB_PAT=<x40>", "github-legacy-token"),
        ("algolia:\n  key: <x32>", "algolia-admin-key"),
        ("curl -H 'X-Api-Key: <x32>' https://newsapi.org/v2", "newsapi-key"),
        ("FLICKR_SECRET=<x16>", "flickr-secret"),
        ("DEPLOYER_PRIVATE_KEY=0x<x64>", "ethereum-private-key"),
        ("algolia = true\nsession_secret = '<x32>'", "generic-secret"),
    ] {
        assert_eq!(collect_rule_ids(&scan_content(fill_template(template))), [rule], "{template}");
    }
}

#[test]
fn hashes_identifiers_and_base64_near_a_literal_pass() {
    for template in [
        "uses: codecov/codecov-action@<x40>",
        "name = \"sentry\"\nchecksum = \"<x64>\"",
        "sentry_cache_key = '<x64>'",
        "ALGOLIA_SEARCH_KEY=<x32>",
        "box = 1\nkey = '<x32>'",
        "lov_tpm2b_ecc_ctx_v2_nv_rd_pcr_sz",
        "<64>\nEAAA<60>\n<64>",
        "<50>/BSA<28>+<50>",
    ] {
        assert_eq!(scan_content(fill_template(template)), [], "{template}");
    }
}
