//! `hallpass check`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;

use super::{Config, Output};
use crate::Manifest;
use crate::guard::check_for_gateway;
use crate::manifest::{Mistake, Mistakes};

pub(super) fn run(
    file: Option<&Path>,
    named: &[PathBuf],
    output: Output,
) -> anyhow::Result<ExitCode> {
    let (mut sound, mut found) = (Vec::new(), Vec::new());
    // Each manifest, and whether a gateway serves it.
    let mut paths = Vec::from_iter(named.iter().map(|path| (path.clone(), false)));
    if named.is_empty() {
        match Config::load(file) {
            Ok(config) => {
                sound.push(format!(
                    "The configuration has no mistakes. The issuer is {}.",
                    config.settings.issuer
                ));
                paths.extend(
                    config
                        .services
                        .into_iter()
                        .map(|service| (service.manifest.clone(), service.has_upstream())),
                );
            }
            Err(mistakes) => found.push(mistakes),
        }
    }
    let mut earlier: Vec<(&Path, Manifest)> = Vec::new();
    for (path, is_proxied) in &paths {
        let servable = |manifest: Manifest| match check_for_gateway(&manifest) {
            Err(error) if *is_proxied => Err(Mistakes::whole(
                error.to_string(),
                "take its terms from the request or a quote",
            )),
            _ => alone(manifest, &earlier),
        };
        match Manifest::load(path).and_then(servable) {
            Ok(manifest) => {
                let (scopes, actions) = (manifest.scopes.len(), manifest.actions().len());
                sound.push(format!(
                    "{} has no mistakes (scopes: {scopes}, actions: {actions}).",
                    path.display()
                ));
                earlier.push((path, manifest));
            }
            Err(mistakes) => found.push(mistakes.in_file(path)),
        }
    }

    let listed = found.iter().flat_map(|Mistakes { file, mistakes }| {
        let file = file.as_deref().map(Path::to_string_lossy);
        mistakes.iter().map(move |Mistake { line, problem, remedy }| {
            json!({ "file": file, "line": line, "problem": problem, "remedy": remedy })
        })
    });
    if output.json || !sound.is_empty() {
        output.say(
            sound.join("\n"),
            json!({ "ok": found.is_empty(), "mistakes": listed.collect::<Vec<_>>() }),
        )?;
    }
    for mistakes in found.iter().filter(|_| !output.json) {
        writeln!(io::stderr(), "{mistakes}")?;
    }
    Ok(if found.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Refuses a manifest that claims a resource of an earlier one.
fn alone(manifest: Manifest, earlier: &[(&Path, Manifest)]) -> Result<Manifest, Mistakes> {
    for (path, other) in earlier {
        if let Some(name) = manifest.resource_claimed_by(other) {
            let problem = format!("the resource `{name}` belongs to {}", path.display());
            return Err(Mistakes::whole(problem, "rename it in one of the two manifests"));
        }
    }
    Ok(manifest)
}
