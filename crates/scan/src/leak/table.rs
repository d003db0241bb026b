//! The credential kinds. Each row drives detection and sample generation; `key_pattern.rs` has the pattern syntax.
//!
//! Committed fingerprints depend on exactly what these rows match, so add a new key format to `catalog/` instead.

use super::checksum::Checksum::{self, Bech32, Crc32Base62, Crc32Hex};
use super::context::Syntax;
use super::forms::assignment::NamedValue;
use super::forms::block::KeyBlock;
use super::forms::header::Scheme;
use super::forms::token::Token;
use super::key_pattern::KeyPattern;
use super::kind::{CredentialKind, Form};

type Str = &'static str;

const UUID: Str = "{hex:8}-{hex:4}-{hex:4}-{hex:4}-{hex:12}";

#[rustfmt::skip]
pub(super) static KINDS: &[CredentialKind] = &[
    // Clouds and hosting. A signed URL shows an AWS key's id, and a Firebase client ships its Google key.
    define_token("aws-access-key", "AWS access key id", "AKIA|ASIA", "{BASE32:16}").with_public_markers("Credential=|AWSAccessKeyId="),
    define_named("aws-secret-key", "AWS secret access key", "AWS_SECRET_ACCESS_KEY|SecretAccessKey|AWS_SECRET_KEY", "{base64:40}"),
    define_token("aws-bedrock-key", "Amazon Bedrock API key", "ABSKQmVkcm9ja0FQSUtleS", "{base64:80-250}"),
    define_token("google-api-key", "Google API key", "AIza", "{url:35}").with_public_markers("authDomain|\"current_key\"|GCM_SENDER_ID"),
    define_token("google-oauth-secret", "Google OAuth client secret", "GOCSPX-", "{url:28}"),
    define_token("google-access-token", "Google OAuth access token", "ya29.", "{dotted:80-1100}"),
    define_named("azure-storage-key", "Azure storage account key", "AccountKey|AZURE_STORAGE_KEY", "{base64:86}=="),
    define_named("azure-shared-access-key", "Azure shared access key", "SharedAccessKey", "{base64:43}="),
    define_token("azure-client-secret", "Microsoft Entra client secret", "7Q~|8Q~", "{dotted:31-34}").with_head("{dotted:3}"),
    define_token("alibaba-access-key", "Alibaba Cloud access key id", "LTAI", "{alnum:20}"),
    define_token("tencent-secret-id", "Tencent Cloud secret id", "AKID", "{alnum:32}"),
    define_token("digitalocean-token", "DigitalOcean token", "dop_v1_|doo_v1_|dor_v1_", "{hex:64}"),
    define_named("cloudflare-token", "Cloudflare API token", "CLOUDFLARE_API_TOKEN|CF_API_TOKEN", "{url:40}"),
    define_named("hetzner-token", "Hetzner Cloud token", "HCLOUD_TOKEN|HETZNER_API_TOKEN", "{alnum:64}"),
    define_named("linode-token", "Linode token", "LINODE_TOKEN|LINODE_API_TOKEN", "{hex:64}"),
    define_named("vercel-token", "Vercel token", "VERCEL_TOKEN|VERCEL_API_TOKEN", "{alnum:24}"),
    define_token("heroku-token", "Heroku token", "HRKU-", "{url:36-60}"),
    define_token("netlify-token", "Netlify token", "nfp_", "{alnum:36}"),
    define_token("fly-token", "Fly.io token", "fo1_", "{url:43}"),
    define_token("render-key", "Render API key", "rnd_", "{alnum:28}"),
    define_token("tailscale-key", "Tailscale key", "tskey-auth-|tskey-api-|tskey-client-", "{alnum:10-20}-{alnum:24-64}"),
    define_token("terraform-token", "HCP Terraform token", ".atlasv1.", "{url:60-70}").with_head("{alnum:14}"),
    define_token("pulumi-token", "Pulumi token", "pul-", "{hex:40}"),
    define_token("vault-token", "HashiCorp Vault token", "hvs.|hvb.", "{url:24-300}"),
    define_token("doppler-token", "Doppler token", "dp.pt.|dp.ct.|dp.sa.", "{alnum:40-44}"),
    define_token("onepassword-token", "1Password service account token", "ops_eyJ", "{base64:250-1000}"),

    // Code hosts and CI
    define_token("github-token", "GitHub token", "ghp_|gho_|ghu_|ghs_", "{alnum:36}").with_checksum(Crc32Base62),
    define_token("github-refresh-token", "GitHub refresh token", "ghr_", "{alnum:76}"),
    define_token("github-fine-grained-token", "GitHub fine-grained token", "github_pat_", "{alnum:22}_{alnum:59}"),
    define_token("gitlab-token", "GitLab access token", "glpat-", "{url:20-300}"),
    define_token("gitlab-deploy-token", "GitLab deploy token", "gldt-", "{url:20-60}"),
    define_token("gitlab-runner-token", "GitLab runner token", "glrt-|GR1348941", "{url:20-300}"),
    define_token("gitlab-trigger-token", "GitLab pipeline trigger token", "glptt-", "{url:20-40}"),
    define_token("bitbucket-app-password", "Bitbucket app password", "ATBB", "{alnum:32}"),
    define_token("atlassian-token", "Atlassian API token", "ATATT3|ATCTT3", "{url:170-190}={HEX:8}"),
    define_token("circleci-token", "CircleCI token", "CCIPAT_|CCIPRJ_", "{alnum:21-22}_{hex:40}"),
    define_token("buildkite-token", "Buildkite token", "bkua_", "{hex:40}"),
    define_token("sonar-token", "SonarQube token", "squ_|sqp_|sqa_", "{hex:40}"),
    define_token("sourcegraph-token", "Sourcegraph token", "sgp_", "{hex:16}_{hex:40}"),

    // Package registries
    define_token("npm-token", "npm token", "npm_", "{alnum:36}").with_checksum(Crc32Base62),
    define_token("pypi-token", "PyPI token", "pypi-AgEIcHlwaS5vcmc|pypi-AgENdGVzdC5weXBpLm9yZw", "{url:50-1000}"),
    define_token("crates-io-token", "crates.io token", "cio", "{alnum:32}"),
    define_token("rubygems-key", "RubyGems API key", "rubygems_", "{hex:48}"),
    define_token("nuget-key", "NuGet API key", "oy2", "{lower:43}"),
    define_token("docker-token", "Docker Hub token", "dckr_pat_|dckr_oat_", "{url:27-32}"),
    define_token("artifactory-key", "JFrog Artifactory key", "AKCp", "{alnum:69}"),
    define_token("clojars-token", "Clojars token", "CLOJARS_", "{hex:60}"),

    // Model APIs
    define_token("anthropic-key", "Anthropic API key", "sk-ant-api03-|sk-ant-admin01-", "{url:93}AA"),
    define_token("anthropic-oauth-token", "Anthropic OAuth token", "sk-ant-oat01-|sk-ant-ort01-", "{url:80-120}"),
    define_token("openai-key", "OpenAI API key", "sk-proj-|sk-svcacct-|sk-admin-", "{url:48-200}"),
    define_token("openai-legacy-key", "OpenAI user API key", "sk-", "{alnum:20}T3BlbkFJ{alnum:20}"),
    define_token("openrouter-key", "OpenRouter API key", "sk-or-v1-", "{hex:64}"),
    define_token("huggingface-token", "Hugging Face token", "hf_|api_org_", "{alnum:34}"),
    define_token("groq-key", "Groq API key", "gsk_", "{alnum:52}"),
    define_token("xai-key", "xAI API key", "xai-", "{alnum:80}"),
    define_token("perplexity-key", "Perplexity API key", "pplx-", "{alnum:48}"),
    define_token("replicate-token", "Replicate token", "r8_", "{alnum:37}"),
    define_token("nvidia-key", "NVIDIA API key", "nvapi-", "{url:64}"),
    define_token("langsmith-key", "LangSmith API key", "lsv2_pt_|lsv2_sk_", "{hex:32}_{hex:10}"),
    define_token("pinecone-key", "Pinecone API key", "pcsk_", "{alnum:5-6}_{alnum:63}"),
    define_named("deepseek-key", "DeepSeek API key", "DEEPSEEK_API_KEY", "sk-{hex:32}"),
    define_named("mistral-key", "Mistral API key", "MISTRAL_API_KEY", "{alnum:32}"),
    define_named("cohere-key", "Cohere API key", "COHERE_API_KEY", "{alnum:40}"),
    define_named("wandb-key", "Weights & Biases API key", "WANDB_API_KEY", "{hex:40}"),

    // Chat and mail
    define_token("slack-bot-token", "Slack bot token", "xoxb-", "{digit:10-14}-{digit:10-14}-{alnum:24-32}"),
    define_token("slack-user-token", "Slack user token", "xoxp-", "{digit:10-14}-{digit:10-14}-{digit:10-14}-{hex:32}"),
    define_token("slack-app-token", "Slack app token", "xapp-1-", "{UPPER:9-12}-{digit:10-14}-{hex:64}"),
    define_token("slack-webhook", "Slack webhook", "hooks.slack.com/services/", "T{UPPER:8-12}/B{UPPER:8-12}/{alnum:24}"),
    define_token("discord-webhook", "Discord webhook", "discord.com/api/webhooks/|discordapp.com/api/webhooks/", "{digit:17-20}/{url:60-68}"),
    define_named("discord-bot-token", "Discord bot token", "DISCORD_TOKEN|BOT_TOKEN", "{url:24-26}.{url:6}.{url:27-38}"),
    define_token("telegram-bot-token", "Telegram bot token", ":AA", "{url:33}").with_head("{digit:8-10}"),
    define_named("twilio-token", "Twilio auth token", "TWILIO_AUTH_TOKEN", "{hex:32}"),
    define_token("sendgrid-key", "SendGrid API key", "SG.", "{url:22}.{url:43}"),
    define_named("mailgun-key", "Mailgun API key", "MAILGUN_API_KEY|MAILGUN_SECRET", "key-{lower:32}"),
    define_named("mailchimp-key", "Mailchimp API key", "MAILCHIMP_API_KEY", "{hex:32}-us{digit:1-2}"),
    define_token("brevo-key", "Brevo API key", "xkeysib-|xsmtpsib-", "{hex:64}-{alnum:16}"),
    define_named("postmark-token", "Postmark token", "POSTMARK_SERVER_TOKEN|POSTMARK_API_TOKEN", UUID),

    // Payments and shops
    define_token("stripe-key", "Stripe live key", "sk_live_|rk_live_", "{alnum:24-250}"),
    define_token("stripe-webhook-secret", "Stripe webhook secret", "whsec_", "{alnum:32-64}"),
    define_token("square-token", "Square token", "sq0atp-|sq0csp-", "{url:22-43}"),
    define_token("braintree-token", "Braintree access token", "access_token$production$", "{lower:16}${hex:32}"),
    define_token("shopify-token", "Shopify token", "shpat_|shpca_|shppa_|shpss_", "{hex:32}"),
    define_token("flutterwave-key", "Flutterwave secret key", "FLWSECK-", "{hex:32}-X"),
    define_named("plaid-secret", "Plaid secret", "PLAID_SECRET", "{hex:30}"),

    // Data, monitoring and work tools
    define_token("databricks-token", "Databricks token", "dapi", "{hex:32}"),
    define_token("planetscale-token", "PlanetScale token", "pscale_tkn_|pscale_pw_|pscale_oauth_", "{url:32-64}"),
    define_token("supabase-token", "Supabase access token", "sbp_", "{hex:40}"),
    define_token("supabase-secret-key", "Supabase secret key", "sb_secret_", "{url:31}"),
    define_token("grafana-token", "Grafana service account token", "glsa_", "{alnum:32}_{hex:8}").with_checksum(Crc32Hex),
    define_token("grafana-cloud-token", "Grafana Cloud token", "glc_eyJ", "{base64:60-400}"),
    define_named("datadog-key", "Datadog key", "DD_API_KEY|DATADOG_API_KEY|DD_APP_KEY|DATADOG_APP_KEY", "{hex:32-40}"),
    define_token("new-relic-key", "New Relic user key", "NRAK-", "{UPPER:27}"),
    define_token("sentry-token", "Sentry user token", "sntryu_", "{hex:64}"),
    define_token("dynatrace-token", "Dynatrace token", "dt0c01.", "{UPPER:24}.{UPPER:64}"),
    define_token("postman-key", "Postman API key", "PMAK-", "{hex:24}-{hex:34}"),
    define_token("linear-key", "Linear API key", "lin_api_", "{alnum:40}"),
    define_token("notion-token", "Notion token", "ntn_", "{digit:11}{alnum:35}"),
    define_token("figma-token", "Figma token", "figd_", "{url:40}"),
    define_token("airtable-token", "Airtable token", "pat", "{alnum:14}.{hex:64}"),

    // Passwords in URLs
    define_kind("postgres-url", "password in a PostgreSQL URL", Form::Url("postgres|postgresql")),
    define_kind("mysql-url", "password in a MySQL URL", Form::Url("mysql|mysql2|mariadb")),
    define_kind("mongodb-url", "password in a MongoDB URL", Form::Url("mongodb")),
    define_kind("redis-url", "password in a Redis URL", Form::Url("redis|rediss|valkey")),
    define_kind("amqp-url", "password in an AMQP URL", Form::Url("amqp|amqps")),
    define_kind("database-url", "password in a database URL", Form::Url("mssql|sqlserver|oracle|clickhouse|snowflake|cockroachdb|neo4j")),
    define_kind("url-password", "password in a URL", Form::Url("http|https|ws|wss|ftp|ftps|sftp|ssh|smtp|smtps|imap|imaps|ldap|ldaps|nats|mqtt|socks5")),

    // Private keys
    define_pem("private-key", "private key", "BEGIN PRIVATE KEY-----"),
    define_pem("encrypted-private-key", "encrypted private key", "BEGIN ENCRYPTED PRIVATE KEY-----"),
    define_pem("rsa-private-key", "RSA private key", "BEGIN RSA PRIVATE KEY-----"),
    define_pem("dsa-private-key", "DSA private key", "BEGIN DSA PRIVATE KEY-----"),
    define_pem("ec-private-key", "elliptic-curve private key", "BEGIN EC PRIVATE KEY-----"),
    define_pem("openssh-private-key", "OpenSSH private key", "BEGIN OPENSSH PRIVATE KEY-----"),
    define_pem("pgp-private-key", "PGP private key", "BEGIN PGP PRIVATE KEY BLOCK-----"),
    define_kind("putty-private-key", "PuTTY private key", Form::Block(KeyBlock { opening: "Private-Lines: ", closing: "Private-MAC:" })),
    define_token("age-secret-key", "age secret key", "AGE-SECRET-KEY-1", "{UPPER:58}").with_checksum(Bech32),

    // Identified by position
    define_kind("stored-password", "password in a settings file", Form::Context(Syntax::Setting)),
    define_kind("framework-secret-key", "secret key of an application", Form::Context(Syntax::FrameworkKey)),
    define_kind("connection-string-password", "password in a connection string", Form::Context(Syntax::ConnectionString)),
    define_kind("kubernetes-secret", "password in a Kubernetes Secret", Form::Context(Syntax::KubernetesSecret)),
    define_kind("registry-login", "encoded login for a registry", Form::Context(Syntax::RegistryLogin)),
    define_kind("wallet-mnemonic", "recovery phrase of a wallet", Form::Context(Syntax::Mnemonic)),
    define_kind("netrc-password", "password in a netrc entry", Form::Context(Syntax::Netrc)),
    define_kind("pgpass-password", "password in a pgpass entry", Form::Context(Syntax::Pgpass)),
    define_kind("password-hash", "password hash of an account", Form::Context(Syntax::PasswordHash)),
    define_kind("command-line-password", "password on a command line", Form::Context(Syntax::CommandLine)),
    define_kind("login-call-password", "password in a login call", Form::Context(Syntax::Call)),
    define_kind("sql-password", "password in an SQL statement", Form::Context(Syntax::Sql)),
    define_kind("service-url-password", "password in the URL of a service", Form::Context(Syntax::Url)),
    define_kind("jwk-private-key", "private JSON Web Key", Form::Context(Syntax::Jwk)),

    // Any issuer
    define_kind("jwt", "JSON Web Token", Form::Jwt),
    define_kind("basic-auth", "HTTP basic credentials", Form::Header(Scheme::Basic)),
    define_kind("bearer-token", "HTTP bearer token", Form::Header(Scheme::Bearer)),
    define_kind("generic-secret", "random value under a secret's name", Form::Generic),
];

const fn define_kind(id: Str, title: Str, form: Form) -> CredentialKind {
    CredentialKind { id, title, form }
}

const fn define_token(id: Str, title: Str, prefixes: Str, body: Str) -> CredentialKind {
    define_kind(
        id,
        title,
        Form::Token(Token {
            head: KeyPattern(""),
            prefixes,
            body: KeyPattern(body),
            checksum: None,
            public_markers: "",
        }),
    )
}

const fn define_named(id: Str, title: Str, names: Str, pattern: Str) -> CredentialKind {
    define_kind(id, title, Form::Named(NamedValue { names, shape: KeyPattern(pattern) }))
}

const fn define_pem(id: Str, title: Str, opening: Str) -> CredentialKind {
    define_kind(id, title, Form::Block(KeyBlock { opening, closing: "-----END" }))
}

/// The options of a token's row.
impl CredentialKind {
    const fn with_checksum(mut self, checksum: Checksum) -> CredentialKind {
        if let Form::Token(token) = &mut self.form {
            token.checksum = Some(checksum);
        }
        self
    }

    const fn with_head(mut self, head: Str) -> CredentialKind {
        if let Form::Token(token) = &mut self.form {
            token.head = KeyPattern(head);
        }
        self
    }

    const fn with_public_markers(mut self, markers: Str) -> CredentialKind {
        if let Form::Token(token) = &mut self.form {
            token.public_markers = markers;
        }
        self
    }
}
