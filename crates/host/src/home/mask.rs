//! The tokens that `mask_secrets` hides.

use std::borrow::Cow;
use std::sync::LazyLock;

use leakguard::{Kind, Mask, Redactor};

use super::Target;

/// Only credentials with a shape of their own. Addresses, numbers and digests belong in reports.
static TOKENS: LazyLock<Redactor> = LazyLock::new(|| {
    Redactor::only(&[
        Kind::AwsAccessKey,
        Kind::AzureConnectionString,
        Kind::DiscordToken,
        Kind::GitHubToken,
        Kind::GoogleApiKey,
        Kind::Jwt,
        Kind::OpenAiKey,
        Kind::PrivateKey,
        Kind::SlackToken,
        Kind::StripeKey,
        Kind::TelegramToken,
        Kind::UrlCredentials,
    ])
    .mask(Mask::fixed("[masked]"))
});

impl Target {
    /// `text` as this destination stores it. Masking it again changes nothing.
    pub(crate) fn masked<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.mask_secrets { TOKENS.clean(text).into() } else { text.into() }
    }
}
