//! Reading a `postgres://` URL, and the variables and files that libpq would add to it.

mod password_file;

use std::collections::BTreeMap;
use std::error::Error as _;
use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use postgres::config::Host;

use crate::tls::Tls;
use crate::{Error, Result};

/// The parameters that the `postgres` crate lacks, each with the variable that stands in for it.
const OUR_PARAMETERS: [(&str, &str); 6] = [
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

const FORM: &str = "write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with %2F for a /, %3F for a ? and %40 for an @ inside a part";

/// A server, and how to log in there. It is shown without its password.
#[derive(Clone)]
pub struct Address {
    pub(crate) config: postgres::Config,
    pub(crate) tls: Tls,
    /// The URL without its password.
    public: String,
    /// The URL, if it has a password.
    private: Option<String>,
}

impl Address {
    /// No error quotes the URL, in which any part of a mistyped password could stand anywhere.
    pub fn parse(url: &str) -> Result<Self> {
        Self::with_variables(url.trim(), |name| std::env::var(name).ok())
    }

    fn with_variables(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let Parts { public, for_crate, mut ours } = Parts::of(url)?;
        let private = ours.contains_key("password").then(|| url.to_owned());
        let mut config: postgres::Config =
            for_crate.parse().map_err(|error: postgres::Error| {
                // With `password=a&b=c`, the name of an unknown parameter is part of the password.
                let cause = error.source().filter(|_| !url.contains("password="));
                let cause = cause.map_or("a parameter is unknown".to_owned(), ToString::to_string);
                Error::invalid(format!("the remote's URL cannot be used: {cause}"), FORM)
            })?;
        if config.get_hosts().is_empty() {
            return Err(Error::invalid("the remote's URL names no host", FORM));
        }
        for (parameter, name) in OUR_PARAMETERS {
            if let Some(value) = variable(name).filter(|value| !value.is_empty()) {
                ours.entry(parameter).or_insert(value);
            }
        }

        let in_folder =
            |name: &str, rest: &str| variable(name).map(|it| PathBuf::from(it).join(rest));
        let (tls_folder, password_file) = match cfg!(windows) {
            true => {
                (in_folder("APPDATA", "postgresql"), in_folder("APPDATA", "postgresql/pgpass.conf"))
            }
            false => (in_folder("HOME", ".postgresql"), in_folder("HOME", ".pgpass")),
        };
        let password_file = ours.get("passfile").map(PathBuf::from).or(password_file);
        let from_file = || password_file::look_up(&password_file?, &config);
        if let Some(password) = ours.remove("password").or_else(from_file) {
            config.password(password);
        }
        let is_local = config.get_hosts().iter().all(|host| !matches!(host, Host::Tcp(_)));
        let tls = Tls::new(&ours, tls_folder.as_deref(), is_local)?;
        notice_dead_links(&mut config, url);
        if config.get_application_name().is_none() {
            config.application_name("tsuiki");
        }
        Ok(Self { config, tls, public, private })
    }

    /// The database, whoever logs in and however: `HOST:PORT/DATABASE`.
    pub fn database(&self) -> String {
        let (host, port, database) = place(&self.config);
        format!("{host}:{port}/{database}")
    }

    /// Whether the environment variable `name`, with this `value`, would give the password away.
    pub fn is_revealed_by(&self, name: &OsStr, value: &OsStr) -> bool {
        let is_password = self.config.get_password() == Some(value.as_encoded_bytes());
        let has_url = |url: &String| value.to_string_lossy().contains(url.as_str());
        // A password may be a common word, which USER and the like may hold by chance.
        let is_distinct = name == "PGPASSWORD" || value.len() >= 12;
        (is_password && is_distinct) || self.private.as_ref().is_some_and(has_url)
    }
}

/// The first host, its port, and the database.
fn place(config: &postgres::Config) -> (&str, u16, &str) {
    let host = match config.get_hosts().first() {
        Some(Host::Tcp(name)) => name,
        _ => "localhost",
    };
    let database = config.get_dbname().or(config.get_user()).unwrap_or_default();
    (host, config.get_ports().first().copied().unwrap_or(5432), database)
}

/// By the system's defaults, a cut link is noticed after minutes or hours.
fn notice_dead_links(config: &mut postgres::Config, url: &str) {
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(Duration::from_secs(5));
    }
    if !url.contains("keepalives") && config.get_tcp_user_timeout().is_none() {
        config.keepalives_idle(Duration::from_secs(5));
        config.keepalives_interval(Duration::from_secs(2));
        config.tcp_user_timeout(Duration::from_secs(10));
    }
}

/// A URL, taken apart.
struct Parts {
    /// Without the password.
    public: String,
    /// Without any of [`OUR_PARAMETERS`].
    for_crate: String,
    /// Their values.
    ours: BTreeMap<&'static str, String>,
}

impl Parts {
    fn of(url: &str) -> Result<Self> {
        let malformed = |why| Error::invalid(format!("the remote's URL {why}"), FORM);
        let decode = |text| match percent_decode_str(text).decode_utf8() {
            Ok(text) => Ok(text.into_owned()),
            Err(_) => Err(malformed("has a % sequence that is not UTF-8")),
        };
        let Some(rest) = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://"))
        else {
            return Err(malformed("does not start with postgres://"));
        };
        let mut ours = BTreeMap::new();
        let mut start = "postgres://".to_owned();
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        if login.contains(['/', '?']) {
            return Err(malformed("has a / or a ? before its last @"));
        }
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        if !user.is_empty() {
            start += &format!("{}@", user.replace('@', "%40"));
        }
        if !password.is_empty() {
            ours.insert("password", decode(password)?);
        }

        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        start += place;
        let (mut public, mut for_crate) = (Vec::new(), Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) =
                pair.split_once('=').ok_or_else(|| malformed("has a parameter with no ="))?;
            let key = decode(key)?;
            if key != "password" {
                public.push(pair);
            }
            match OUR_PARAMETERS.iter().find(|(name, _)| *name == key) {
                Some((name, _)) => drop(ours.insert(*name, decode(value)?)),
                None => for_crate.push(pair),
            }
        }
        let with = |pairs: Vec<&str>| match pairs.is_empty() {
            true => start.clone(),
            false => format!("{start}?{}", pairs.join("&")),
        };
        Ok(Self { public: with(public), for_crate: with(for_crate), ours })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.public)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Address({self})")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn parse(url: &str) -> Result<Address> {
        Address::with_variables(url, |name| (name == "PGPASSWORD").then(|| "from-env".into()))
    }

    #[test]
    fn the_password_is_used_and_not_shown() {
        for (url, password, shown) in [
            ("postgres://me:p%2Fw@db:6432/q", "p/w", "postgres://me@db:6432/q"),
            ("postgresql://me:a@b:c@db/q", "a@b:c", "postgres://me@db/q"),
            (
                "postgres://db/q?password=pw&sslmode=require",
                "pw",
                "postgres://db/q?sslmode=require",
            ),
            ("postgres://me@[::1]:5/q", "from-env", "postgres://me@[::1]:5/q"),
        ] {
            let address = parse(url).unwrap();
            assert_eq!(address.config.get_password(), Some(password.as_bytes()));
            assert_eq!(format!("{address:?}"), format!("Address({shown})"));
        }
    }

    #[test]
    fn a_database_has_one_name_for_all_logins() {
        for url in ["postgres://a:b@db/q", "postgres://q@db:5432?sslmode=disable"] {
            assert_eq!(parse(url).unwrap().database(), "db:5432/q");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_part_of_an_unescaped_password_is_shown(password in "(Z[/?@:&=%# ]{0,2}){1,4}Z") {
            for url in [format!("postgres://me:{password}@db/q"), format!("postgres://me@db/q?password={password}")] {
                let shown = format!("{:?}", parse(&url));
                prop_assert!(!shown.contains('Z'), "{shown}");
            }
        }
    }
}
