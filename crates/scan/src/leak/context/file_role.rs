//! Classifies a file by its path. The role decides how strong a password must be to count as a credential.

use super::records::{self, SINGLE_VALUE_FILE_NAMES};
use crate::leak::is_fixture_path;
use crate::line_context::is_listed;

/// Files in which tools save logins.
const STORE_NAMES: &str = ".netrc _netrc .authinfo .pgpass pgpass.conf .pg_service.conf .npmrc .yarnrc .yarnrc.yml \
    .pypirc .git-credentials .htpasswd htpasswd .dockercfg .dockerconfigjson .s3cfg .boto .tugboat .my.cnf .esmtprc \
    .msmtprc .muttrc .fetchmailrc .ftpconfig .ftppass .remote-sync.json sftp.json ftp.json sftp-config.json \
    ftp-sync.json deployment-config.json webservers.xml recentservers.xml sitemanager.xml filezilla.xml winscp.ini \
    logins.json robomongo.json robo3t.json data-sources.json dbeaver-data-sources.xml .dbeaver-data-sources.xml \
    nuget.config rclone.conf .smbcredentials .databrickscfg kubeconfig .dev.vars heroku.json hub .credentials \
    credentials .secrets secrets keystore.properties key.properties signing.properties .mbsyncrc .offlineimaprc .mailrc \
    .gemrc .condarc .terraformrc terraform.rc .ossutilconfig .cos.conf .sentryclirc .transifexrc .oscrc \
    .odbc.ini .snowsql .wgetrc .curlrc _curlrc .lftprc .flaskenv .secret.local \
    pip.conf pip.ini auth.toml auth.conf auth.txt clouds.yaml secure.yaml kaggle.json .mylogin.cnf debian.cnf \
    ssmtp.conf msmtprc davfs2.secrets wpa_supplicant.conf ddclient.conf tomcat-users.xml settings-security.xml \
    credentials.sbt credentials.tfrc.json accesstokens.json ftp-simple.json .ftp-deploy.json .sftp.json .ftpauth \
    remote-sync.json wcx_ftp.ini ws_ftp.ini confcons.xml favorites.plist datasources.xml \
    datasources.local.xml local.settings.json .neomuttrc .getmailrc .mpoprc";
/// Directories in which tools save little else than logins.
const STORE_DIRECTORIES: &str = ".docker .aws .azure .kube .oci .gem .m2 .ivy2 .sbt .dbt .bundle .composer .kaggle \
    .chef .subversion .snowflake .pulumi .terraform.d .fly .heroku .netlify .ngrok2 .filezilla .purple .weechat .irssi \
    .getmail";
const STORE_EXTENSIONS: &str = "publishsettings pubxml nmconnection remmina";
const KEY_EXTENSIONS: &str = "pem key p8 ppk ovpn";
const CONFIG_EXTENSIONS: &str = "yml yaml json jsonc xml ini cfg cnf conf config properties toml tfvars tfstate plist sh \
    hcl hocon service xcconfig bat cmd zsh fish bash ksh";
const CONFIG_NAMES: &str = "config dockerfile hosts inventory jenkinsfile procfile crontab";
/// A file without an extension below one of these directories holds settings.
const CONFIG_DIRECTORIES: &str = "etc .config group_vars host_vars";
/// Startup files whose names do not end in `rc`, without the leading dot.
const STARTUP_NAMES: &str = "profile bash_profile zprofile zshenv zlogin bash_aliases aliases exports extra gitconfig \
    emacs spacemacs renviron rprofile mpdconf";
const CODE_EXTENSIONS: &str = "php py rb js ts mjs cjs exs ps1 gradle tf inc kts nix java kt cs go lua pl swift dart";
const CODE_CONFIG_NAMES: &str = "vagrantfile fastfile appfile capfile makefile";
const BACKUP_SUFFIXES: [&str; 7] = ["~", ".bak", ".backup", ".old", ".orig", ".save", ".symlink"];
const CODE_CONFIG_WORDS: &str = "config configuration settings localsettings secrets credentials database db dbconfig \
    connection env knexfile ormconfig";
/// Path components of translations, schemas, manifests and templates.
const NON_SECRET_WORDS: &str = "locale locales lang langs i18n l10n translations messages schema schemas openapi swagger \
    package lock template tpl dist defaults demo";
/// Path components of environments whose own services are disposable.
const DISPOSABLE_WORDS: &str = "compose workflows ci travis circleci molecule devcontainer dev development";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileRole {
    /// The file exists to hold credentials.
    CredentialStore,
    /// Settings in a data format, where strings may be unquoted.
    Config,
    /// Settings in a programming language.
    ConfigCode,
    /// Settings for development or CI, where only the login for an external service is a credential.
    Disposable,
    Other,
}

impl FileRole {
    /// `path` is in lower case, with `/` separators.
    pub fn from_path(path: &str) -> Self {
        let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let has_word = |text: &str, list| text.split(['/', '.', '-', '_']).any(|word| is_listed(word, list));
        let is_disposable = || has_word(path, DISPOSABLE_WORDS) && !has_word(name, "prod production");
        if is_listed(extension, CODE_EXTENSIONS) || is_listed(name, CODE_CONFIG_NAMES) {
            let is_config = is_listed(extension, "gradle tf kts nix")
                || extension.is_empty()
                || has_word(stem, CODE_CONFIG_WORDS)
                || stem.ends_with("config")
                || directory
                    .rsplit('/')
                    .take(2)
                    .any(|parent| parent == "config" || (parent == "settings" && extension == "py"));
            let is_deployed = is_config && !has_word(path, NON_SECRET_WORDS) && !is_disposable();
            return if is_deployed { Self::ConfigCode } else { Self::Other };
        }
        if name.starts_with(".env.") || extension == "env" {
            // By convention, only `.env` and the files for a deployment or a machine are private.
            let is_template = has_word(name, "example sample template tpl dist defaults schema")
                || is_fixture_path(format!("{directory}/").as_bytes());
            let is_shared = has_word(name, "dev development test testing ci docker") && extension != "local";
            return match (is_template, is_shared) {
                (true, _) => Self::Other,
                (_, true) => Self::Config,
                _ => Self::CredentialStore,
            };
        }
        // Translations have a file `auth.json` too.
        if name == "auth.json" && (directory.is_empty() || directory.contains("composer")) {
            return Self::CredentialStore;
        }
        let is_config = is_listed(extension, CONFIG_EXTENSIONS)
            || is_listed(name, CONFIG_NAMES)
            || is_personal_file(name)
            || (extension.is_empty() && directory.split('/').any(|parent| is_listed(parent, CONFIG_DIRECTORIES)));
        let is_in_store_directory = is_listed(directory.rsplit('/').next().unwrap_or_default(), STORE_DIRECTORIES)
            && (is_config || extension.is_empty());
        if is_listed(name, STORE_NAMES)
            // Dotfile repositories often omit the leading dot.
            || (name.ends_with("rc") && is_listed(&format!(".{name}"), STORE_NAMES))
            || is_listed(extension, STORE_EXTENSIONS)
            || is_in_store_directory
            || records::find_record_format(name).is_some()
        {
            Self::CredentialStore
        } else if !is_config || has_word(path, NON_SECRET_WORDS) {
            Self::Other
        } else if is_disposable() {
            Self::Disposable
        } else if is_listed(stem, "secrets .secrets credentials .credentials") {
            Self::CredentialStore
        } else {
            Self::Config
        }
    }

    pub fn has_deployed_settings(self) -> bool {
        !matches!(self, Self::Disposable | Self::Other)
    }

    pub fn has_unquoted_strings(self) -> bool {
        matches!(self, Self::CredentialStore | Self::Config)
    }
}

/// Whether the file `name` is a user's startup file or command history, such as `.zshrc.local` or `fish_history`.
pub(super) fn is_personal_file(name: &str) -> bool {
    let stem = name.trim_start_matches('.').trim_end_matches(".local");
    name == "consolehost_history.txt"
        || is_listed(stem, STARTUP_NAMES)
        || (!stem.contains('.') && (stem.ends_with("rc") || stem.ends_with("history") && name != "history"))
}

/// Returns `path` in lower case, with `/` separators, and without a backup's suffix or chezmoi's `dot_` prefix.
pub(super) fn normalize_path(path: &[u8]) -> String {
    let mut path = String::from_utf8_lossy(path).to_ascii_lowercase().replace('\\', "/");
    if let Some(original) = BACKUP_SUFFIXES.iter().find_map(|suffix| path.strip_suffix(suffix)) {
        path.truncate(original.len());
    }
    let name_start = path.rfind('/').map_or(0, |index| index + 1);
    if let Some(prefix) = ["dot_", "private_dot_"].iter().find(|prefix| path[name_start..].starts_with(**prefix)) {
        path.replace_range(name_start..name_start + prefix.len(), ".");
    }
    path
}

/// Whether the file `path` exists to hold credentials, as `.env`, `.netrc` and `id_rsa` do.
pub fn is_credential_store(path: &[u8]) -> bool {
    let path = normalize_path(path);
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_key_file = name.rsplit_once('.').map_or(name.starts_with("id_"), |(_, it)| is_listed(it, KEY_EXTENSIONS));
    is_key_file || is_listed(name, SINGLE_VALUE_FILE_NAMES) || FileRole::from_path(&path) == FileRole::CredentialStore
}

/// Whether the file `path` holds settings, in a data format or in code.
pub fn is_settings_file(path: &[u8]) -> bool {
    FileRole::from_path(&normalize_path(path)).has_deployed_settings()
}
