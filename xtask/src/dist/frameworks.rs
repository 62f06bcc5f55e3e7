//! Stand-ins for the frameworks of Apple's SDK, which only a Mac may have.
//!
//! A linker needs no code from a system library, only its path and the names that it exports. The
//! names are read from the crates that bind the framework. One too many does no harm, and one too
//! few fails the link.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::dependencies::{self, Dependency};
use super::platform::Platform;
use crate::shell::{Run, cmd, target, write};

struct Framework {
    name: &'static str,
    /// How its symbols start, as a regular expression.
    prefix: &'static str,
    /// The crates that declare them.
    bindings: &'static [&'static str],
}

const FRAMEWORKS: [Framework; 4] = [
    Framework {
        name: "CoreFoundation",
        prefix: "k?CF",
        bindings: &["core-foundation-sys", "objc2-core-foundation"],
    },
    // For `watch`. kqueue needs no framework, but on a folder it misses writes to the files in it.
    Framework { name: "CoreServices", prefix: "FSEvent", bindings: &["objc2-core-services"] },
    // For `sslrootcert=system`.
    Framework {
        name: "Security",
        prefix: "k?(Authorization|CMS|Sec|SSL)",
        bindings: &["security-framework-sys"],
    },
    // The PostgreSQL client links it, for a call that it never makes.
    Framework {
        name: "SystemConfiguration",
        prefix: "SCDynamicStore",
        bindings: &["objc2-system-configuration"],
    },
];

/// Writes a text stub for each framework, and returns the folder to search for them.
pub(super) fn write_stubs(platform: Platform) -> Result<Utf8PathBuf> {
    let (folder, linked) = (target("frameworks"), dependencies::linked(platform)?);
    for framework in FRAMEWORKS {
        let (name, symbols) = (framework.name, framework.symbols(&linked)?);
        let symbols = Vec::from_iter(symbols).join(", ");
        let stub = format!(
            "--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: /System/Library/Frameworks/{name}.framework/Versions/A/{name}
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ {symbols} ]
...
"
        );
        write(&folder.join(format!("{name}.framework/{name}.tbd")), stub)?;
    }
    Ok(folder)
}

impl Framework {
    fn symbols(&self, linked: &[Dependency]) -> Result<BTreeSet<String>> {
        let mut symbols = BTreeSet::new();
        for binding in linked.iter().filter(|it| self.bindings.contains(&it.name.as_str())) {
            let words = cmd!("grep -rhowE '{}[[:alnum:]_]+' src", self.prefix)
                .current_dir(binding.folder())
                .read()?;
            symbols.extend(words.lines().map(|word| format!("_{word}")));
        }
        Ok(symbols)
    }
}
