//! The hash table behind `Op::Group`.

/// Records of key words followed by state words, in order of first sight.
///
/// Compiled code probes the table itself through the first four fields, and calls
/// [`Groups::find`] only on a miss.
#[repr(C)]
pub struct Groups {
    /// The address of a power of two of `u32`s. One in use has one more than a record's index in the
    /// bits that number the slots, and above those a tag from the key's hash. The others are zero.
    pub slots_address: u64,
    /// A hash shifted right by this is its first slot.
    pub shift: u64,
    /// The bits of a slot that are not its tag.
    pub index_mask: u64,
    pub records_address: u64,
    slots: Vec<u32>,
    records: Vec<u64>,
    key_words: usize,
    record_words: usize,
    count: usize,
}

/// Small tables are kept sparse, since a collision costs a mispredicted branch.
const SPARSE_SLOTS: usize = 32 * 1024;
const FIRST_SLOTS: usize = 2048;

impl Groups {
    pub const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    pub const ROTATION: u32 = 29;

    /// With no key words there is one record from the start.
    pub fn new(key_words: usize, state_words: usize) -> Groups {
        let mut groups = Groups {
            slots_address: 0,
            shift: 0,
            index_mask: 0,
            records_address: 0,
            slots: Vec::new(),
            records: Vec::new(),
            key_words,
            record_words: (key_words + state_words).max(1),
            count: 0,
        };
        groups.rebuild_slots(if key_words == 0 { 2 } else { FIRST_SLOTS });
        if key_words == 0 {
            groups.find(&[]);
        }
        groups
    }

    /// Mixes the next key word into a hash that starts at zero. Only the upper bits are good.
    #[inline(always)]
    pub fn mix(hash: u64, word: u64) -> u64 {
        (hash.rotate_left(Groups::ROTATION) ^ word).wrapping_mul(Groups::MULTIPLIER)
    }

    /// The address of the record for `key`, which holds until the table grows.
    #[inline]
    pub fn find(&mut self, key: &[u64]) -> u64 {
        assert_eq!(key.len(), self.key_words, "words of a key");
        let hash = key.iter().copied().fold(0, Groups::mix);
        // SAFETY: the view is fresh.
        unsafe { self.view().get(hash, key) }.unwrap_or_else(|slot| self.insert(slot, hash, key))
    }

    #[inline(always)]
    pub fn view(&self) -> GroupsView {
        let record_bytes = self.record_words as u64 * 8;
        GroupsView {
            slots: self.slots.as_ptr(),
            shift: self.shift,
            index_mask: self.index_mask as u32,
            before_records: self.records_address.wrapping_sub(record_bytes),
            record_bytes,
        }
    }

    /// Adds a record for a key that a view did not find, at the slot which that gave.
    pub fn insert(&mut self, slot: usize, hash: u64, key: &[u64]) -> u64 {
        let start = self.records.len();
        // For so few words, a loop is faster than the calls that copying and zeroing would make.
        self.records.extend((0..self.record_words).map(|word| key.get(word).copied().unwrap_or(0)));
        self.records_address = self.records.as_mut_ptr() as u64;
        self.count += 1;
        self.slots[slot] = self.view().tag(hash) | self.count as u32;
        let slots_per_record = if self.slots.len() < SPARSE_SLOTS { 32 } else { 2 };
        if self.key_words > 0 && self.count * slots_per_record > self.slots.len() {
            self.rebuild_slots(self.slots.len() * 4);
        }
        self.records_address + start as u64 * 8
    }

    fn rebuild_slots(&mut self, size: usize) {
        self.index_mask = u32::try_from(size - 1).unwrap_or_else(|_| crate::Stop::OutOfMemory.raise()).into();
        self.slots = vec![0; size];
        self.shift = u64::from(64 - size.trailing_zeros());
        let view = self.view();
        for (index, record) in self.records.chunks_exact(self.record_words).enumerate() {
            let hash = record[..self.key_words].iter().copied().fold(0, Groups::mix);
            let mut slot = (hash >> self.shift) as usize;
            while self.slots[slot] != 0 {
                slot = (slot + 1) & (size - 1);
            }
            self.slots[slot] = view.tag(hash) | (index as u32 + 1);
        }
        self.slots_address = self.slots.as_ptr() as u64;
    }

    /// Keeps every record's address while this many more are added.
    pub fn reserve(&mut self, records: usize) {
        self.records.reserve(records * self.record_words);
        self.records_address = self.records.as_mut_ptr() as u64;
    }

    pub fn records(&self) -> impl Iterator<Item = &[u64]> {
        self.records.chunks_exact(self.record_words)
    }

    /// The words of all records.
    pub fn words(&self) -> &[u64] {
        &self.records
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn record_words(&self) -> usize {
        self.record_words
    }

    pub fn bytes_held(&self) -> usize {
        self.slots.len() * 4 + self.records.capacity() * 8
    }
}

/// What a lookup reads, in a form that a loop can keep in registers. It holds until the table changes.
#[derive(Clone, Copy)]
pub struct GroupsView {
    slots: *const u32,
    shift: u64,
    index_mask: u32,
    /// Where a record of index -1 would be.
    before_records: u64,
    record_bytes: u64,
}

impl GroupsView {
    #[inline(always)]
    pub fn first_slot(self, hash: u64) -> *const u32 {
        self.slots.wrapping_add((hash >> self.shift) as usize)
    }

    /// The first record with a hash's tag, which is nearly always that of its key. It reads no record.
    ///
    /// # Safety
    /// The table has not changed.
    #[inline(always)]
    pub unsafe fn likely_record(self, hash: u64) -> Option<u64> {
        // SAFETY: as the caller vouches.
        unsafe { self.probe(hash, |_| true) }.ok()
    }

    /// The address of the key's record, or else the free slot where it belongs.
    ///
    /// # Safety
    /// The table has not changed, and `key` has its number of words.
    #[inline(always)]
    pub unsafe fn get(self, hash: u64, key: &[u64]) -> Result<u64, usize> {
        // SAFETY: a record starts with a key.
        let word_of = |record: u64, word: usize| unsafe { (record as *const u64).add(word).read() };
        let has_key =
            |record| (0..key.len()).fold(0, |differing, word| differing | (word_of(record, word) ^ key[word])) == 0;
        // SAFETY: as the caller vouches.
        unsafe { self.probe(hash, has_key) }
    }

    #[inline(always)]
    unsafe fn probe(self, hash: u64, is_wanted: impl Fn(u64) -> bool) -> Result<u64, usize> {
        let (mut slot, tag) = ((hash >> self.shift) as usize, self.tag(hash));
        loop {
            // SAFETY: the table has not changed, so the slot is below their count.
            let entry = unsafe { self.slots.add(slot).read() };
            if entry == 0 {
                return Err(slot);
            }
            let record = self.before_records.wrapping_add(u64::from(entry ^ tag) * self.record_bytes);
            if entry ^ tag <= self.index_mask && is_wanted(record) {
                return Ok(record);
            }
            slot = (slot + 1) & self.index_mask as usize;
        }
    }

    /// The hash's bits just below those that choose its slot.
    #[inline(always)]
    fn tag(self, hash: u64) -> u32 {
        ((hash >> 32) * (u64::from(self.index_mask) + 1)) as u32
    }
}
