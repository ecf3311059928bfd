//! Taking the keys that are no files out of a bucket's listing, before `object_store` reads it.
//!
//! That crate takes a folder's marker `a/` for the file `a`. And one key that it has no path for, such
//! as `a//b`, fails its whole listing. The answer's form is in
//! <https://docs.aws.amazon.com/AmazonS3/latest/API/API_ListObjectsV2.html>.

use std::sync::{Arc, LazyLock, Mutex};

use async_trait::async_trait;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use object_store::path::Path as ObjectPath;
use regex_lite::{Captures, Regex};

use crate::spill::lock;

/// One object of a listing, with its key. In XML's text, no `<` stands for itself.
static OBJECT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)<Contents>.*?<Key>([^<]*)</Key>.*?</Contents>")
        .expect("the expression is valid")
});

/// The second ending is Hadoop's.
pub fn is_folder_marker(key: &str) -> bool {
    key.ends_with('/') || key.ends_with("_$folder$")
}

/// The keys that have been taken out.
#[derive(Clone, Debug, Default)]
pub struct OddKeys(Arc<Mutex<Vec<String>>>);

impl OddKeys {
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.0))
    }

    fn remove_from(&self, listing: &str) -> String {
        let kept = OBJECT.replace_all(listing, |object: &Captures| {
            let key = quick_xml::escape::unescape(&object[1]).unwrap_or(object[1].into());
            if !is_folder_marker(&key)
                && ObjectPath::parse(&key).is_ok_and(|path| path.as_ref() == key)
            {
                return object[0].to_owned();
            }
            lock(&self.0).push(key.into());
            String::new()
        });
        kept.into()
    }
}

impl HttpConnector for OddKeys {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Filter {
            client: ReqwestConnector::default().connect(options)?,
            odd_keys: self.clone(),
        }))
    }
}

#[derive(Debug)]
struct Filter {
    client: HttpClient,
    odd_keys: OddKeys,
}

#[async_trait]
impl HttpService for Filter {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let query = request.uri().query().unwrap_or("");
        let is_listing = query.split('&').any(|parameter| parameter == "list-type=2");
        let response = self.client.execute(request).await?;
        if !is_listing {
            return Ok(response);
        }

        let (head, body) = response.into_parts();
        let listing = body.bytes().await?;
        let kept = self
            .odd_keys
            .remove_from(&String::from_utf8_lossy(&listing));
        Ok(HttpResponse::from_parts(head, kept.into()))
    }
}
