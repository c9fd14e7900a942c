//! Remembers what was compiled from a text, so that neither a query nor a row compiles it again.

use std::borrow::Borrow;
use std::hash::Hash;

use foldhash::HashMap;
use parking_lot::RwLock;

/// Forgets everything when it reaches its capacity.
pub struct Memo<K, V, const CAPACITY: usize = 512>(RwLock<Option<HashMap<K, V>>>);

impl<K: Hash + Eq, V: Clone, const CAPACITY: usize> Memo<K, V, CAPACITY> {
    pub const fn empty() -> Self {
        Memo(RwLock::new(None))
    }

    pub fn get_or_make<Q>(&self, key: &Q, make: impl FnOnce() -> V) -> V
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
    {
        if let Some(value) = self.0.read().as_ref().and_then(|entries| entries.get(key)) {
            return value.clone();
        }
        let value = make();
        let mut entries = self.0.write();
        let entries = entries.get_or_insert_default();
        if entries.len() >= CAPACITY {
            entries.clear();
        }
        entries.insert(key.to_owned(), value.clone());
        value
    }
}
