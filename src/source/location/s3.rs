//! Objects in S3, or in a store that speaks its protocol.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::path::Path as ObjectPath;
use object_store::{ClientConfigKey, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};

use super::contract::{Listed, Location, Wildcards};
use super::s3_listing::{OddKeys, is_folder_marker};
use crate::connect::{install_default_cryptography, runtime};
use crate::error::{Error, ErrorKind, Result, mask_secrets, quoted};
use crate::index::InputIndex;
use crate::source::input_file::{Download, InputFile};
use crate::spill::{disk_error, temporary_file};
use crate::value::Ldts;

const SCHEME: &str = "s3://";
const RETRIES: usize = 4;

/// How long the store may be silent. A whole download may take any time.
const PATIENCE: Duration = Duration::from_secs(120);

const SECRET_KEYS: [Key; 3] = [Key::AccessKeyId, Key::SecretAccessKey, Key::Token];

/// What a failure says if trying again cannot mend it. A store answers a wrong region with a redirect.
const LASTING_FAILURES: [&str; 6] = [
    "400 Bad Request",
    "401 Unauthorized",
    "403 Forbidden",
    "404 Not Found",
    "301 Moved",
    "redirect without LOCATION",
];

pub struct S3 {
    odd_keys: OddKeys,
    settings: AmazonS3Builder,
    uses_instance_role: bool,
    buckets: RefCell<HashMap<String, AmazonS3>>,
    /// All objects go into one file, since a batch may have more than a process may open.
    downloads: OnceCell<Arc<File>>,
}

impl S3 {
    pub fn new(uses_instance_role: bool) -> S3 {
        S3 {
            odd_keys: OddKeys::default(),
            settings: AmazonS3Builder::from_env(),
            uses_instance_role,
            buckets: RefCell::default(),
            downloads: OnceCell::new(),
        }
    }

    /// The client of a URL's bucket, and the key in it.
    pub fn find(&self, url: &Path) -> Result<(AmazonS3, ObjectPath)> {
        let url = url.to_string_lossy();
        let (bucket, key) = bucket_and_key(&url);

        let key = ObjectPath::parse(key)
            .map_err(|error| Error::usage(format!("{url} names no object: {error}")))?;
        if let Some(client) = self.buckets.borrow().get(bucket) {
            return Ok((client.clone(), key));
        }

        let client = self.client(bucket)?;
        self.buckets
            .borrow_mut()
            .insert(bucket.into(), client.clone());
        Ok((client, key))
    }

    fn client(&self, bucket: &str) -> Result<AmazonS3> {
        let setting = |key| self.settings.get_config_value(&key);

        // With no keys, the crate would ask the cloud's metadata service for the machine's own role.
        let is_public = setting(Key::SkipSignature).is_some_and(|value| value == "true");
        if setting(Key::AccessKeyId).is_none() && !is_public && !self.uses_instance_role {
            return Err(Error::usage(
                "S3 needs credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or to use this \
                 machine's role, give the source or `publish` the key `credentials: instance`",
            ));
        }

        let mut settings = self.settings.clone();
        let endpoint = setting(Key::S3Endpoint).or(setting(Key::Endpoint));
        if endpoint.is_some_and(|url| url.starts_with("http://")) {
            settings = settings.with_allow_http(true);
        }

        install_default_cryptography();
        let _inside_runtime = runtime()?.enter();
        settings
            .with_bucket_name(bucket)
            .with_http_connector(self.odd_keys.clone())
            .with_config(Key::Client(ClientConfigKey::Timeout), "1day")
            .with_retry(RetryConfig {
                max_retries: RETRIES,
                retry_timeout: PATIENCE,
                ..RetryConfig::default()
            })
            .build()
            .map_err(|error| {
                Error::usage(format!(
                    "the AWS_* variables are not usable: {}",
                    self.without_secrets(&error)
                ))
            })
    }

    /// Waits for one answer of the store.
    pub fn wait<T>(
        &self,
        url: &Path,
        request: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T> {
        let url = url.display();

        match runtime()?.block_on(async { tokio::time::timeout(PATIENCE, request).await }) {
            Ok(Ok(answer)) => Ok(answer),
            Err(_) => Err(Error::unavailable(format!(
                "{url}: the store does not answer; try again"
            ))),
            Ok(Err(error)) => {
                let cause = self.without_secrets(&error);
                let is_permanent = LASTING_FAILURES
                    .iter()
                    .any(|failure| cause.contains(failure));

                Err(if is_permanent {
                    Error::usage(format!(
                        "{url}: {cause}; check the path, the region and the credentials"
                    ))
                } else {
                    Error::unavailable(format!("{url}: {cause}; try again"))
                })
            }
        }
    }

    /// A store's error may repeat the key that it was asked with. So the cause is not kept either.
    fn without_secrets(&self, error: &object_store::Error) -> String {
        let secrets = SECRET_KEYS
            .iter()
            .filter_map(|key| self.settings.get_config_value(key));

        mask_secrets(&error.to_string(), secrets.collect())
    }

    fn downloads(&self) -> Result<Arc<File>> {
        if let Some(file) = self.downloads.get() {
            return Ok(file.clone());
        }

        let file = Arc::new(temporary_file()?);
        Ok(self.downloads.get_or_init(|| file).clone())
    }
}

impl Location for S3 {
    fn list(&self, wildcards: &Wildcards) -> Result<Vec<Listed>> {
        let (client, prefix) = self.find(&wildcards.root)?;
        let root = wildcards.root.to_string_lossy();
        let (bucket, _) = bucket_and_key(&root);

        let globs = wildcards.globs.iter().map(|glob| glob::Pattern::new(glob));
        let globs: Vec<_> = globs
            .collect::<Result<_, _>>()
            .map_err(|error| Error::usage(format!("{root}: {error}")))?;

        let fits = |key: &str| {
            let url = format!("{SCHEME}{bucket}/{key}");
            globs
                .iter()
                .any(|glob| glob.matches_with(&url, Wildcards::OPTIONS))
        };

        // Forget the odd keys of earlier listings.
        self.odd_keys.take();

        // The stream asks for page after page.
        let mut objects = client.list(Some(&prefix));
        let mut files = Vec::new();
        let mut has_objects = false;
        while let Some(object) = self.wait(&wildcards.root, objects.try_next())? {
            has_objects = true;
            if fits(object.location.as_ref()) {
                files.push(Listed {
                    path: format!("{SCHEME}{bucket}/{}", object.location).into(),
                    bytes: Some(object.size),
                    stamp: Some(stamp(&object)),
                    modified: modified(&object),
                    inode: None,
                });
            }
        }

        let odd_keys = self.odd_keys.take();
        if let Some(key) = odd_keys
            .iter()
            .find(|key| meant_key(key).is_some_and(|meant| fits(&meant)))
        {
            return Err(Error::unreadable(format!(
                "the key {} looks like a delivery, and cannot be read, since it has an empty part or \
                 a control character; rename it",
                quoted(key)
            )));
        }
        // A slip in the model must not pass for a night with no delivery.
        if !has_objects && odd_keys.is_empty() {
            return Err(Error::usage(format!(
                "{root} has no object at all; correct `files`, or if nothing has been delivered yet, \
                 put any object or a folder's marker there"
            )));
        }
        Ok(files)
    }

    fn has_entry(&self, folder: &Path, fits: &dyn Fn(&str) -> bool) -> Result<bool> {
        let (client, prefix) = self.find(folder)?;
        let mut objects = client.list(Some(&prefix));
        loop {
            match self.wait(folder, objects.try_next()) {
                Ok(Some(object)) if object.location.filename().is_some_and(fits) => {
                    return Ok(true);
                }
                Ok(Some(_)) => {}
                Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
                Ok(None) | Err(_) => return Ok(false),
            }
        }
    }

    fn has(&self, url: &Path) -> Result<bool> {
        let (client, key) = self.find(url)?;

        self.wait(url, async {
            match client.head(&key).await {
                Err(object_store::Error::NotFound { .. }) => Ok(false),
                outcome => outcome.map(|_| true),
            }
        })
    }

    fn open(&self, input: InputIndex, url: &Path, _: &Path) -> Result<InputFile> {
        let _span = tracing::info_span!("download").entered();
        let (client, key) = self.find(url)?;

        let file = self.downloads()?;
        let offset = (&*file).seek(SeekFrom::End(0)).map_err(disk_error)?;

        let answer = self.wait(url, client.get(&key))?;
        let object = answer.meta.clone();
        let mut pieces = answer.into_stream();
        let mut length = 0;
        while let Some(piece) = self.wait(url, async { pieces.next().await.transpose() })? {
            (&*file).write_all(&piece).map_err(disk_error)?;
            length += piece.len() as u64;
        }

        let now = self.wait(url, client.head(&key))?;
        if length != object.size || stamp(&now) != stamp(&object) {
            return Err(Error::unavailable(format!(
                "{} changed while it was read; try again",
                url.display()
            )));
        }

        let download = Download {
            file,
            offset,
            length,
            stamp: stamp(&object),
            modified: modified(&object),
        };
        Ok(InputFile::downloaded(
            input,
            url.display().to_string(),
            download,
        ))
    }
}

fn bucket_and_key(url: &str) -> (&str, &str) {
    let rest = url.trim_start_matches(SCHEME);
    rest.split_once('/').unwrap_or((rest, ""))
}

/// An object's ETag without its quotes, since stores differ in whether a listing has those.
fn stamp(object: &ObjectMeta) -> String {
    match &object.e_tag {
        Some(tag) => tag.trim_matches('"').into(),
        None => object.last_modified.timestamp().to_string(),
    }
}

fn modified(object: &ObjectMeta) -> Option<Ldts> {
    Ldts::from_unix(object.last_modified.timestamp_micros())
}

/// The key that the writer of an odd one has meant. A folder's marker stands for no file.
fn meant_key(key: &str) -> Option<String> {
    if is_folder_marker(key) {
        return None;
    }
    let parts = key.split('/').filter(|part| !matches!(*part, "" | "."));
    Some(Vec::from_iter(parts).join("/"))
}
