//! What a row of the raw vault has besides its element's fields.

use typed_index_collections::TiVec;

use crate::hash::{HashKey, Hashdiff};
use crate::index::RoleIndex;
use crate::ledger::LoadId;
use crate::model::Element;
use crate::rules::ghost;
use crate::value::Ldts;

/// A table has only those of these that its [`layout`](Element::layout) lists.
#[derive(Clone, Debug)]
pub struct TechnicalColumns {
    pub key: HashKey,
    /// The hash keys of its [stored roles](Element::stored_roles).
    pub roles: TiVec<RoleIndex, HashKey>,
    pub ldts: Ldts,
    pub rsrc: String,
    pub load_id: LoadId,
    pub ledts: Ldts,
    pub seq: i32,
    pub member: i32,
    pub hashdiff: Hashdiff,
    pub deleted: bool,
    pub counter: i32,
}

impl TechnicalColumns {
    /// Those of the ghost row. All of its fields are NULL.
    pub fn ghost(element: &Element) -> TechnicalColumns {
        TechnicalColumns {
            key: ghost::KEY,
            roles: element.stored_roles().iter().map(|_| ghost::KEY).collect(),
            ldts: ghost::LDTS,
            rsrc: ghost::RSRC.into(),
            load_id: ghost::LOAD_ID,
            ledts: Ldts::OPEN,
            seq: 0,
            member: 1,
            hashdiff: ghost::HASHDIFF,
            deleted: false,
            counter: 0,
        }
    }
}
