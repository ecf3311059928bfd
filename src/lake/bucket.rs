//! A folder in S3, or in a store that speaks its protocol and has conditional writes.

use std::path::PathBuf;

use object_store::aws::AmazonS3;
use object_store::path::Path as Key;
use object_store::{Error as StoreError, ObjectStore, ObjectStoreExt, PutMode};

use super::folder::{Folder, Listing};
use crate::error::Result;
use crate::source::location::S3;

pub struct Bucket {
    root: PathBuf,
    s3: S3,
}

impl Bucket {
    pub fn new(root: PathBuf, uses_instance_role: bool) -> Self {
        Bucket {
            root,
            s3: S3::new(uses_instance_role),
        }
    }

    fn ask<T>(
        &self,
        path: &str,
        request: impl AsyncFnOnce(AmazonS3, Key) -> object_store::Result<T>,
    ) -> Result<T> {
        let url = self.root.join(path);
        let (client, key) = self.s3.find(&url)?;

        self.s3.wait(&url, request(client, key))
    }
}

impl Folder for Bucket {
    fn name(&self) -> String {
        self.root.display().to_string()
    }

    fn list(&self, path: &str) -> Result<Listing> {
        let (found, folder) = self.ask(path, async |client, key| {
            Ok((client.list_with_delimiter(Some(&key)).await?, key))
        })?;
        let name = |key: &Key| key.filename().filter(|_| *key != folder).map(String::from);

        Ok(Listing {
            files: found
                .objects
                .iter()
                .filter_map(|object| name(&object.location))
                .collect(),
            folders: found.common_prefixes.iter().filter_map(name).collect(),
        })
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        self.ask(path, async |client, key| {
            Ok(client.get(&key).await?.bytes().await?.into())
        })
    }

    fn write(&self, path: &str, bytes: Vec<u8>) -> Result<()> {
        self.ask(path, async |client, key| {
            client.put(&key, bytes.into()).await.map(drop)
        })
    }

    fn create(&self, path: &str, bytes: Vec<u8>) -> Result<bool> {
        self.ask(path, async |client, key| {
            match client
                .put_opts(&key, bytes.into(), PutMode::Create.into())
                .await
            {
                Err(StoreError::AlreadyExists { .. }) => Ok(false),
                outcome => outcome.map(|_| true),
            }
        })
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.ask(path, async |client, key| match client.delete(&key).await {
            Err(StoreError::NotFound { .. }) => Ok(()),
            outcome => outcome,
        })
    }
}
