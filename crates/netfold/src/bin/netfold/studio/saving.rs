//! Saving a document without losing what is on the disk.

use axum::body::Bytes;
use netfold::Source;
use serde::Deserialize;
use serde_json::{Value, json};

use super::failure::{Kind, Result, without_nulls};
use super::folder::{Folder, digest, is_model};
use super::lock;
use super::process::Order;
use super::service::{Document, Service, split_extension};

#[derive(Deserialize)]
pub struct SaveRequest {
    path: String,
    document: Value,
    stamp: Option<String>,
    #[serde(default)]
    overwrite: bool,
}

/// The files of a document. A net holds its properties; those of any other model are in a file beside it.
#[derive(Hash)]
pub struct OnDisk {
    model: Option<Bytes>,
    pub properties: Option<Bytes>,
}

fn properties_path(path: &str) -> String {
    format!("{path}.props")
}

/// The path and text of a property file that lies beside a model: `FILE.props`, or else `STEM.props`.
pub fn neighbouring_properties(folder: &Folder, path: &str) -> Option<(String, String)> {
    [path, split_extension(path).0].map(properties_path).into_iter().find_map(|path| {
        let text = Source::decode("", &folder.read(&path).ok()??).text;
        Some((path, text))
    })
}

impl OnDisk {
    pub fn beside(folder: &Folder, path: &str, document: &Document, model: Option<Bytes>) -> Result<Self> {
        let is_net = matches!(document, Document::Net {});
        Ok(Self { model, properties: if is_net { None } else { folder.read(&properties_path(path))? } })
    }

    pub fn stamp(&self) -> String {
        digest(self)
    }
}

/// The bytes for a text: the file's own if it says the same, and else with the file's line ends.
fn in_the_manner_of(old: Option<&Bytes>, text: &str) -> Bytes {
    let Some(old) = old else { return text.to_owned().into() };
    let (said, text) = (Source::decode("", old).text, text.replace("\r\n", "\n"));
    if said.replace("\r\n", "\n") == text {
        old.clone()
    } else {
        (if said.contains("\r\n") { text.replace('\n', "\r\n") } else { text }).into()
    }
}

impl Service {
    pub(super) fn save(
        &self,
        SaveRequest { path, document: content, stamp, overwrite }: SaveRequest,
    ) -> Result<Value> {
        let (document, _turn) = (Document::of(&content)?, lock(&self.saving));
        self.folder.resolve(&path)?;
        if !is_model(&path) || !split_extension(&path).1.eq_ignore_ascii_case(document.extension()) {
            let extension = document.extension();
            return Err(
                Kind::Input.because(format!("this model is saved under a name that ends in .{extension}"))
            );
        }
        let kind = content["kind"].clone();
        let drawn = match document {
            Document::Net {} => self.files.ask(Order::new("write", content), &[])?,
            _ => Value::Null,
        };
        let old = OnDisk::beside(&self.folder, &path, &document, self.folder.read(&path)?)?;
        let (model, properties) = match &document {
            Document::Net {} => {
                (in_the_manner_of(old.model.as_ref(), drawn["text"].as_str().unwrap_or_default()), "")
            }
            Document::Text { text, properties, .. } => {
                (in_the_manner_of(old.model.as_ref(), text), &**properties)
            }
            Document::Fixed { content, properties, .. } => {
                (self.content(content, Some(&path))?, &**properties)
            }
        };
        // Even an empty file of its own keeps a neighbour's properties from coming back.
        let has_properties = !properties.is_empty()
            || (!matches!(document, Document::Net {})
                && neighbouring_properties(&self.folder, &path).is_some());
        let properties = has_properties.then(|| in_the_manner_of(old.properties.as_ref(), properties));
        let new = OnDisk { model: Some(model), properties };

        let is_known = stamp.as_ref() == Some(&old.stamp());
        let replaced = old.model.as_ref().filter(|&bytes| !bytes.is_empty() && old.model != new.model);
        // A file that has changed since it was opened is a conflict, whoever wrote it, and gets a backup.
        if (is_known || stamp.is_none()) && replaced.is_some_and(|bytes| self.would_lose(&path, bytes, &kind))
        {
            let message = format!(
                "saving over {path} would drop what netfold does not keep of it; choose another name"
            );
            return Err(Kind::Imported.because(message));
        }
        let files = [
            (path.clone(), &old.model, &new.model),
            (properties_path(&path), &old.properties, &new.properties),
        ];
        let changed = || files.iter().filter(|(_, old, new)| old != new);
        for (path, ..) in changed() {
            if self.folder.is_protected(path)? {
                return Err(
                    Kind::Forbidden.because(format!("{path} is write-protected; choose another name"))
                );
            }
        }
        if !is_known && !overwrite && changed().any(|(_, old, _)| old.is_some()) {
            let state =
                if stamp.is_some() { "has changed on disk since it was opened" } else { "exists already" };
            return Err(Kind::Conflict.because(format!("{path} {state}")));
        }
        let mut backup = None;
        for (path, old, new) in changed() {
            // Texts are written in UTF-8, so one in another encoding is kept too.
            if let Some(old) = old.as_ref().filter(|old| !is_known || str::from_utf8(old).is_err()) {
                let kept = self.folder.free_path(path, "bak");
                self.folder.write(&kept, old)?;
                backup.get_or_insert(kept);
            }
            self.folder.write(path, new.as_deref().unwrap_or_default())?;
        }
        Ok(without_nulls(
            json!({ "path": path, "stamp": new.stamp(), "backup": backup, "warnings": drawn["warnings"] }),
        ))
    }

    /// Whether a file holds anything that a document of this kind cannot.
    fn would_lose(&self, path: &str, bytes: &Bytes, kind: &Value) -> bool {
        let opened = self.import(path, bytes.clone(), "");
        !opened.is_ok_and(|opened| opened["isImported"] == false && opened["document"]["kind"] == *kind)
    }
}
