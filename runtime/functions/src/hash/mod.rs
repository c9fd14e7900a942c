//! Hashes of values, digests and ciphers of bytes, and UUIDs.

mod ciphers;
mod digests;
mod uuid;
mod values;

use crate::framework::Registry;

pub(crate) fn declare(r: &mut Registry) {
    values::declare(r);
    digests::declare(r);
    ciphers::declare(r);
    uuid::declare(r);
}
