//! Credentials that their file or the surrounding syntax identifies. In a template, `PW` stands for the password.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{collect_rule_ids, fill_template, scan_file};

const CHOSEN: &str = "Marmot1987";

/// The path, the content and the expected rule.
const PASSWORD_LOCATIONS: &[(&str, &str, &str)] = &[
    (".netrc", "machine git.northwind.net\n  login ann\n  password PW\n", "netrc-password"),
    ("setup.sh", "echo 'machine git.northwind.net login ann password PW' > ~/.netrc", "netrc-password"),
    (".pgpass", "# host:port:db:user:password\n*:6432:*:ann:PW\r\n", "pgpass-password"),
    (".pypirc", "[pypi]\nusername = ann\npassword = PW\n", "stored-password"),
    (".git-credentials", "https://ann:PW@gitserver\n", "service-url-password"),
    (".msmtprc", "user ann\npassword PW\n", "stored-password"),
    ("api/.env", "DB_USER=ann\nDB_PASS=PW\n", "stored-password"),
    (".env.production", "JWT_SECRET=\"PW\"\n", "stored-password"),
    (".vscode/sftp.json", "{\n  \"host\": \"10.0.0.4\",\n  \"password\": \"PW\"\n}", "stored-password"),
    ("sitemanager.xml", "<User>ann</User>\n<Pass encoding=\"plain\">PW</Pass>", "stored-password"),
    (".idea/webServers.xml", "<fileTransfer host=\"nw\" password=\"PW\" />", "stored-password"),
    ("config/database.yml", "production:\n  password: PW\n", "stored-password"),
    ("settings.xml", "<password>\n    PW\n</password>", "stored-password"),
    ("pod.yaml", "- name: DB_PASSWORD\n  value: PW\n", "stored-password"),
    ("redis.conf", "port 6379\nrequirepass PW\n", "stored-password"),
    ("main.tf", "  password = \"PW\"", "stored-password"),
    ("deploy.sh", "export PGPASSWORD='PW'", "stored-password"),
    ("index.php", "define( 'DB_PASSWORD', 'PW' );", "stored-password"),
    ("inc/config.php", "$dbpasswd = 'PW';", "stored-password"),
    ("load.py", "connect(host='db.northwind.net', user='ann', password='PW')", "stored-password"),
    ("Db.cs", "\"Data Source=sql1;User ID=ann;Password=PW;\"", "connection-string-password"),
    ("Db.java", "\"jdbc:mysql://db1/shop?user=ann&password=PW&ssl=1\"", "connection-string-password"),
    ("Db.java", "DriverManager.getConnection(url, \"ann\", \"PW\");", "login-call-password"),
    ("mail.py", "smtp.login('ann@northwind.net', 'PW')", "login-call-password"),
    ("init.sql", "CREATE ROLE ann WITH LOGIN\n  PASSWORD 'PW';", "sql-password"),
    ("init.sql", "ALTER USER 'ann'@'%' IDENTIFIED WITH caching_sha2 BY 'PW';", "sql-password"),
    ("run.sh", "curl -sS \\\n  --user \"ann:PW\" https://northwind.net", "command-line-password"),
    ("run.sh", "mysqldump -h db1 -u ann -p'PW' shop", "command-line-password"),
    ("run.sh", "sshpass -p PW ssh ann@build1", "command-line-password"),
    ("run.sh", "helm repo add nw --password PW", "command-line-password"),
    ("run.ps1", "ConvertTo-SecureString \"PW\" -AsPlainText -Force", "command-line-password"),
    (".git-credentials", "https://ann:PW@example.com\n", "service-url-password"),
    ("app/config.py", "URL = 'amqp://ann:PW@queue.example.org/'", "service-url-password"),
    (".mbsyncrc", "User ann\nPass \"PW\"\n", "stored-password"),
    (".dbt/profiles.yml", "shop:\n  pass: PW\n", "stored-password"),
    (".bundle/config", "BUNDLE_GEMS__NORTHWIND__NET: \"ann:PW\"\n", "stored-password"),
    ("sasl_passwd", "[mail.northwind.net]:587 ann:PW\n", "stored-password"),
    ("userlist.txt", "\"ann\" \"PW\"\n", "stored-password"),
    ("ppp/pap-secrets", "ann * PW *\n", "stored-password"),
    ("export.csv", "url,username,password\nhttps://northwind.net,ann,PW\n", "stored-password"),
    ("auth/svn.simple/0a1b", "K 8\npassword\nV 10\nPW\nEND\n", "stored-password"),
    ("prod.tfstate", "\"type\": \"random_password\",\n\"result\": \"PW\"", "stored-password"),
    ("strings.xml", "<string name=\"mail_password\" translatable=\"false\">PW</string>", "stored-password"),
    ("db.go", "sql.Open(\"mysql\", \"ann:PW@tcp(db.northwind.net)/shop\")", "connection-string-password"),
    ("build.sbt", "Credentials(\"Nexus\", \"repo.northwind.net\", \"ann\", \"PW\")", "login-call-password"),
    ("run.py", "run([\"backup\", \"--password\", \"PW\"])", "command-line-password"),
    ("Dockerfile", "RUN echo \"ann:PW\" | chpasswd", "command-line-password"),
    ("map.bat", "net use S: \\\\files\\shop /user:ann PW\r\n", "command-line-password"),
    ("haproxy.cfg", "  stats auth ann:PW\n", "command-line-password"),
    // Renamed files, and files that their directory identifies.
    (".pgpass.bak", "*:*:*:ann:PW\n", "pgpass-password"),
    ("home/private_dot_pgpass", "*:*:*:ann:PW\n", "pgpass-password"),
    ("mutt/muttrc", "set smtp_pass = PW\n", "stored-password"),
    ("fish_history", "- cmd: export DB_PASSWORD=PW\n", "stored-password"),
    ("group_vars/all", "db_password: PW\n", "stored-password"),
    ("config/environments/production.rb", ":password => 'PW',", "stored-password"),
    ("build.gradle.kts", "storePassword = \"PW\"", "stored-password"),
    ("AppConfig.java", "String DB_PASSWORD = \"PW\";", "stored-password"),
    ("Vagrantfile", "config.ssh.password = 'PW'", "stored-password"),
    // Logins for real services in Compose and CI files.
    ("compose.prod.yml", "POSTGRES_PASSWORD: PW\n", "stored-password"),
    ("compose.yml", "SMTP_HOST: smtp.northwind.net\nSMTP_PASSWORD: PW\n", "stored-password"),
    (".travis.yml", "deploy:\n  provider: pypi\n  password: PW\n", "stored-password"),
    // Names and separators.
    (".env", "db_pw=PW\n", "stored-password"),
    ("application.properties", "jwt.secret=PW\n", "stored-password"),
    ("clients.conf", "secret = PW\n", "stored-password"),
    ("redis.conf", "masterauth PW\n", "stored-password"),
    ("wlan.xml", "<keyMaterial>PW</keyMaterial>", "stored-password"),
    ("local.xml", "<password><![CDATA[PW]]></password>", "stored-password"),
    ("config.fish", "set -gx DB_PASSWORD PW\n", "stored-password"),
    ("config/deploy.rb", "set :password, 'PW'\n", "stored-password"),
    ("vpnc.conf", "Xauth password PW\n", "stored-password"),
    ("etc/network/interfaces", "  wpa-psk PW\n", "stored-password"),
    // Commands and statements.
    (".mysql_history", "CREATE\\040USER\\040ann\\040IDENTIFIED\\040BY\\040'PW';", "sql-password"),
    ("init.sql", "SET PASSWORD FOR ann = PASSWORD('PW');", "sql-password"),
    (".bash_history", "mysql -h 127.0.0.1 -pPW\n", "command-line-password"),
    ("run.sh", "echo PW | sudo -S reboot", "command-line-password"),
    ("run.sh", "keytool -list -storepass PW", "command-line-password"),
    ("run.sh", "xfreerdp /u:ann /p:PW /v:build1", "command-line-password"),
    ("run.sh", "htpasswd -c -b users ann PW", "command-line-password"),
    (".irssi/config", "autosendcmd = \"/msg NickServ identify PW;wait 2000\";", "command-line-password"),
    // Records.
    (".rediscli_history", "AUTH PW\nget sessions1\n", "stored-password"),
    ("servlist.conf", "N=Northwind\nP=PW\n", "stored-password"),
    ("znc.conf", "Server = irc.northwind.net +6697 PW\n", "stored-password"),
    ("openvpn/auth.txt", "ann\nPW\n", "stored-password"),
    ("davfs2/secrets", "/mnt/dav ann PW\n", "stored-password"),
    ("dovecot/users", "ann:{PLAIN}PW::::\n", "stored-password"),
];

#[test]
fn chosen_password_is_found_in_each_location() {
    for (path, template, rule) in PASSWORD_LOCATIONS {
        let leaks = scan_file(path, &template.replace("PW", CHOSEN));
        let actual: Vec<_> = leaks.iter().map(|leak| (leak.rule, leak.secret.as_str())).collect();
        assert_eq!(actual, [(*rule, CHOSEN)], "{template}");
    }
}

#[test]
fn plain_word_counts_in_credential_file_or_beside_its_host_or_user() {
    for (path, content, expected_count) in [
        (".ftpconfig", "{\"pass\": \"tulipfarm\"}", 1),
        ("wp-config.php", "define('DB_PASSWORD', 'tulipfarm');", 1),
        ("app.ini", "host = db.northwind.net\npassword = tulipfarm", 1),
        ("mongoid.yml", "uri: mongodb://shop:tulipfarm@db.northwind.net/shop", 1),
        ("app.ini", "user = ann\npassword = tulipfarm", 1),
        ("app.ini", "user = ann\npassword = tulip-farm-41", 1),
        (".zshrc.local", "export DB_PASS=tulipfarm", 1),
        (".zsh_history", "sshpass -p tulipfarm ssh build1", 1),
        (".zsh_history", "sshpass -e ssh build1 mkdir -p tulipfarm", 0),
        (".zsh_history", "docker login ghcr.io; mkdir -p tulipfarm", 0),
        (".zsh_history", "docker run --name mongo -p 27018:27017 mongo", 0),
        (".zshrc", "alias password='bitwarden'", 0),
        (".zshrc", "echo reset user password manually", 0),
        ("app.ini", "user = tulip\npassword = tulip1", 0),
        ("app.ini", "host = localhost\nuser = ann\npassword = tulipfarm", 0),
        ("app.ini", "user = ann\npassword = db-login-v2", 0),
        ("app.ini", "host = db\npassword = tulipfarm", 0),
        ("mongoid.yml", "uri: mongodb://shop:tulipfarm@db/shop", 0),
    ] {
        assert_eq!(scan_file(path, content).len(), expected_count, "{content}");
    }
}

#[test]
fn placeholders_and_defaults_pass_in_each_location() {
    let values = "changeme postgres admin123 P@ssw0rd! ${DB_PASS1} {{pass1}} YOUR_PASS_1 xxxxxxxx1 12345678 minioadmin \
        rootroot /run/secrets/db1 my-pass-1";
    for (path, template, _) in PASSWORD_LOCATIONS {
        for value in values.split(' ') {
            assert_eq!(scan_file(path, &template.replace("PW", value)), [], "{value} in {template}");
        }
    }
}

#[test]
fn chosen_password_passes_in_templates_tests_and_disposable_environments() {
    for (path, template) in [
        (".env.example", "DB_PASSWORD=PW"),
        ("tests/fixtures/.env", "DB_PASSWORD=PW"),
        ("tests/data/.netrc", "machine nw login ann password PW"),
        ("docker-compose.yml", "POSTGRES_PASSWORD: PW"),
        (".github/workflows/build.yml", "MSSQL_SA_PASSWORD: PW"),
        ("locales/de/secrets.json", "{\"password\": \"PW\"}"),
        ("compose.yml", "SITE_URL: https://northwind.net\nDB_PASSWORD: PW"),
        ("values.yaml", "imagePullSecret: PW"),
        ("app.conf", "# Xauth password PW"),
        (".bash_history", "htpasswd -c users PW"),
        (".bash_history", "cat PW | sudo -S reboot"),
        ("cookies.txt", ".northwind.net\tTRUE\t/\tTRUE\t0\ttheme\tPW-dark-blue"),
        ("src/form.js", "const password = 'PW';"),
        ("README.md", "curl -u ann:PW http://localhost:9200"),
        ("README.md", "curl -u ann:PW https://api.example.com"),
        ("users.csv", "name,password\nann,PW"),
        ("run.sh", "mysql -u ann -p PW"),
        ("run.sh", "curl https://northwind.net | sort -u ann:PW"),
        (".env", "DB_USER=marmot\nDB_PASSWORD=marmot\nSMTP_PASSWORD=\nHOST=PW"),
    ] {
        assert_eq!(scan_file(path, &template.replace("PW", CHOSEN)), [], "{template} in {path}");
    }
}

#[test]
fn generated_secret_is_found_apart_from_its_name() {
    let secret = fill_template("<32>");
    for template in [
        "- name: API_TOKEN\n  value: \"PW\"",
        "{\"name\": \"API_TOKEN\",\n \"value\": \"PW\"}",
        "const apiToken =\n  'PW';",
        "API_TOKEN = (\r\n    \"PW\"\r\n)",
        "api_token: >-\n  PW\n",
        "<key>ApiToken</key>\n<string>PW</string>",
        "variable \"api_token\" {\n  default = \"PW\"\n}",
        "process.env.API_TOKEN || 'PW'",
        "ENV API_TOKEN PW",
        "deploy --api-token PW",
        "API_TOKEN_PROD=PW",
        "var apiToken string = `PW`",
        "{\"Authorization\": \"Token PW\"}",
    ] {
        let leaks = scan_file("src/main.txt", &template.replace("PW", &secret));
        let actual: Vec<_> = leaks.iter().map(|leak| (leak.rule, &leak.secret)).collect();
        assert_eq!(actual, [("generic-secret", &secret)], "{template}");
    }
}

#[test]
fn keys_hashes_and_encoded_logins_are_found_in_their_files() {
    let (login, password) = (STANDARD.encode(format!("ann:{CHOSEN}")), STANDARD.encode(CHOSEN));
    for (path, template, rule) in [
        ("config/master.key", "<x32>\n", "framework-secret-key"),
        ("config/credentials/production.key", "<x32>", "framework-secret-key"),
        ("wp-config.php", "define('NONCE_SALT', '<20>*( <20>}$<19>');", "framework-secret-key"),
        ("www/.htpasswd", "ann:<13>\n", "password-hash"),
        ("etc/shadow", "root:$6$<16>$<86>:19000:0:99999:7:::\n", "password-hash"),
        ("ks.cfg", "rootpw --iscrypted $6$<16>$<86>\n", "password-hash"),
        ("mail/users", "ann:{SHA512-CRYPT}$6$<16>$<86>\n", "password-hash"),
        ("smbpasswd", "ann:1000:X:<x32>:[U]:\n", "password-hash"),
        ("backup/wp.sql", "INSERT INTO wp_users VALUES (1,'ann','$P$B<30>');", "password-hash"),
        ("cookies.txt", "#HttpOnly_.northwind.net\tTRUE\t/\tTRUE\t0\tsessionid\t<26>\n", "stored-password"),
        ("ta.key", "-----BEGIN OpenVPN Static key V1-----\n<x256>\n<x256>\n-----END", "framework-secret-key"),
        ("Web.config", "<machineKey decryptionKey=\"<x48>\" />", "generic-secret"),
        ("db/dump.sql", "INSERT INTO users VALUES (1,'ann','$2y$10$<53>');", "password-hash"),
        (
            ".docker/config.json",
            &format!("{{\"auths\": {{\"ghcr.io\": {{\"auth\": \"{login}\"}}}}}}"),
            "registry-login",
        ),
        (".npmrc", &format!("_auth={login}\n"), "registry-login"),
        ("db.yaml", &format!("data:\n  db-password: {password}\nkind: Secret\n"), "kubernetes-secret"),
        ("id.ppk", "Private-Lines: 1\nAAAAI<43>\nPrivate-MAC: <x64>\n", "putty-private-key"),
        ("jwks.json", "{\"keys\": [{\"d\": \"<43>\", \"kty\": \"EC\", \"x\": \"<43>\"}]}", "jwk-private-key"),
        ("sign.js", "const jwk = { kty: 'oct', k: '<43>' };", "jwk-private-key"),
    ] {
        assert_eq!(collect_rule_ids(&scan_file(path, &fill_template(template))), [rule], "{path}");
    }
}

#[test]
fn checksum_in_lock_file_and_sealed_secret_pass() {
    for (path, template) in
        [("Podfile.lock", "  AppAuth: <x40>\n"), ("db.yaml", "kind: SealedSecret\nspec:\n  password: Ag<200><200>\n")]
    {
        assert_eq!(scan_file(path, &fill_template(template)), [], "{path}");
    }
}

#[test]
fn public_jwk_and_hash_constant_pass() {
    for template in ["{\"kty\": \"EC\", \"kid\": \"<43>\", \"x\": \"<43>\"}", "DUMMY = '$2b$12$<53>'", "<x32>\n"] {
        assert_eq!(scan_file("src/keys.py", &fill_template(template)), [], "{template}");
    }
}
