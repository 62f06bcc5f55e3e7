//! `sslmode` and its companions, with the meaning that libpq gives them.

mod verifier;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use postgres::config::SslMode;
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_postgres_rustls::MakeRustlsConnect;
use verifier::Verifier;

use crate::{Error, Result};

tsuiki_core::named_enum! {
    pub enum Mode {
        Disable = "disable",
        Allow = "allow",
        Prefer = "prefer",
        Require = "require",
        VerifyCa = "verify-ca",
        VerifyFull = "verify-full",
    }
}

/// Whether to encrypt, and whom to trust. Files are read at each connection, since they get renewed.
#[derive(Clone)]
pub(crate) struct Tls {
    mode: Mode,
    roots: Roots,
    /// This client's own certificate and key.
    identity: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone)]
enum Roots {
    /// Any certificate will do.
    None,
    File(PathBuf),
    System,
}

impl Tls {
    /// `folder` has the files that `parameters` do not name. A local socket is never encrypted.
    pub(crate) fn new(
        parameters: &BTreeMap<&str, String>,
        folder: Option<&Path>,
        is_local: bool,
    ) -> Result<Self> {
        let file = |parameter, name| match parameters.get(parameter) {
            Some(path) => Some(PathBuf::from(path)),
            None => folder.map(|folder| folder.join(name)).filter(|path| path.exists()),
        };
        let roots = match file("sslrootcert", "root.crt") {
            Some(path) if path == Path::new("system") => Roots::System,
            Some(path) => Roots::File(path),
            None => Roots::None,
        };
        let mode = match (parameters.get("sslmode"), &roots) {
            (Some(name), _) => name
                .parse()
                .map_err(|error| Error::invalid(format!("sslmode: {error}"), "correct it"))?,
            (None, Roots::System) => Mode::VerifyFull,
            (None, _) => Mode::Prefer,
        };
        match (mode, &roots) {
            _ if is_local || mode == Mode::Disable => {
                Ok(Self { mode: Mode::Disable, roots: Roots::None, identity: None })
            }
            (Mode::VerifyCa | Mode::VerifyFull, Roots::None) => Err(Error::invalid(
                format!("sslmode={mode} needs a root certificate"),
                "name its file with sslrootcert=PATH, or trust the system's with sslrootcert=system",
            )),
            // Anyone can get a certificate from a public authority, so only the name proves anything.
            (_, Roots::System) if mode != Mode::VerifyFull => Err(Error::invalid(
                format!("sslmode={mode} is too weak for sslrootcert=system"),
                "use sslmode=verify-full",
            )),
            _ => {
                let identity =
                    match (file("sslcert", "postgresql.crt"), file("sslkey", "postgresql.key")) {
                        (Some(_), None) => {
                            let message = "the client certificate has no key";
                            return Err(Error::invalid(message, "name its file with sslkey=PATH"));
                        }
                        (certificate, key) => certificate.zip(key),
                    };
                Ok(Self { mode, roots, identity })
            }
        }
    }

    /// How to connect first, and how next if that is refused.
    pub(crate) fn attempts(&self) -> (SslMode, Option<SslMode>) {
        match self.mode {
            Mode::Disable => (SslMode::Disable, None),
            Mode::Allow => (SslMode::Disable, Some(SslMode::Require)),
            Mode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => (SslMode::Require, None),
        }
    }

    pub(crate) fn connector(&self) -> Result<MakeRustlsConnect> {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier {
            roots: match &self.roots {
                Roots::None => None,
                Roots::File(path) => Some(certificates(path)?),
                Roots::System => Some(rustls_native_certs::load_native_certs().certs),
            },
            checks_name: self.mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("ring has the default versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            None => builder.with_no_client_auth(),
            Some((certificate, key)) => {
                let secret = PrivateKeyDer::from_pem_file(key).map_err(|it| unusable(key, it))?;
                let config = builder.with_client_auth_cert(certificates(certificate)?, secret);
                config.map_err(|error| unusable(certificate, error))?
            }
        };
        // `sslnegotiation=direct` needs it.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let bytes = std::fs::read(path).map_err(|error| unusable(path, error))?;
    let text = tsuiki_core::Encoding::Utf8.decode(&bytes).unwrap_or_else(|lossy| lossy);
    match CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(all) if all.is_empty() => Err(unusable(path, "it has no certificate")),
        Ok(all) => Ok(all),
        Err(error) => Err(unusable(path, error)),
    }
}

fn unusable(path: &Path, cause: impl fmt::Display) -> Error {
    let message = format!("{} cannot be used: {cause}", path.display());
    Error::invalid(message, "give a readable file in PEM format, with no passphrase")
}
