use gatepost_scan::leak::Options;

use super::{collect_rule_ids, find_kind, generate_key, scan_content, try_scan};

#[test]
fn placeholders_references_and_public_values_pass() {
    let random = generate_key("generic-secret", 1);
    for text in [
        "AKIAIOSFODNN7EXAMPLE",
        "aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
        "xoxb-1234567890-1234567890-abcdefghijklmnopqrstuvwx",
        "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",
        "postgres://user:password@localhost/app",
        "postgres://app:App2024app@db:5432/app",
        "mysql://root:%(pw)s@eu1.northwind.net",
        "https://user:RANDOM@example.com/",
        "password = os.environ['DATABASE_PASSWORD_2']",
        "api_key: ${{ secrets.NORTHWIND_API_KEY_V2 }}",
        "private_key: x25519.X25519PrivateKey",
        "const CANNOT_DECRYPT_PASSWORD: i32 = -2147212282i32;",
        "['PKPaymentPass', 'PKPaymentRequestMerchantSessionUpdate']",
        "\"AWS::IAM::AccessKey\": \"62d91b17309e76c8\"",
        "secret = 'a1b2c3d4e5f6g7h8i9j0k1l2'",
        "auth: dXNlcm5hbWU6cGFzc3dvcmQ=",
        "cache_key = 'RANDOM'",
        "public_api_key = 'RANDOM'",
        "nextPageToken: 'RANDOM'",
        "password_hash = 'RANDOM'",
        "api_key = 'pk_live_RANDOM'",
        "\"js-token\": \"sha512-RANDOM\"",
        "if token == 'RANDOM':",
        ">>> login(token='RANDOM')",
        "http://example.com/cb#access_token=RANDOM",
        "-----BEGIN PRIVATE KEY-----\nRANDOMRANDOM...\n-----END PRIVATE KEY-----",
        "text.strip('-----BEGIN PRIVATE KEY-----').strip('-----END PRIVATE KEY-----')",
    ] {
        assert_eq!(scan_content(text.replace("RANDOM", &random)), [], "{text}");
    }
}

#[test]
fn keys_that_are_published_by_design_pass() {
    assert_eq!(scan_content(format!("?X-Amz-Credential={}%2F2024", generate_key("aws-access-key", 2))), []);
    assert_eq!(
        scan_content(format!("apiKey: '{}',\nauthDomain: 'a.firebaseapp.com'", generate_key("google-api-key", 2))),
        []
    );
}

#[test]
fn fixtures_may_hold_generic_secrets_but_no_issued_or_private_key() {
    for (path, is_fixture) in [
        ("tests/certs/server.pem", true),
        ("pkg/tls_test.go", true),
        ("src/LoginTest.java", true),
        (".env.example", true),
        (".env.test", false),
        ("src/main/java/com/example/Login.java", false),
        ("deploy/latest/server.pem", false),
        ("", false),
    ] {
        let count = |id| try_scan(&Options::default(), path, find_kind(id).generate_violation(3)).unwrap().len();
        for id in ["jwt", "generic-secret"] {
            assert_eq!(count(id), usize::from(!is_fixture), "{id} in {path}");
        }
        for id in ["rsa-private-key", "github-token", "aws-secret-key", "postgres-url"] {
            assert_eq!(count(id), 1, "{id} in {path}");
        }
    }
}

#[test]
fn rust_test_module_is_a_fixture() {
    let text = format!(
        "{}mod tests {{\n{}",
        find_kind("jwt").generate_violation(4),
        find_kind("generic-secret").generate_violation(4)
    );
    assert_eq!(collect_rule_ids(&try_scan(&Options::default(), "src/login.rs", text).unwrap()), ["jwt"]);
}

#[test]
fn rule_table_source_has_no_findings() {
    assert_eq!(scan_content(include_str!("../../../src/leak/table.rs")), []);
    assert_eq!(scan_content(include_str!("../../../src/leak/catalog/prefixes.txt")), []);
    assert_eq!(scan_content(include_str!("../../../src/leak/catalog/issuers.txt")), []);
}
