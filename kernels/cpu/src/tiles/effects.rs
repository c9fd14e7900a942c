//! A tile's appends, lookups and accumulations.

use firesteel_ir::{Element, Fold, Groups, Memory, Type, accumulate, store};

use super::lanes::{Place, Rows, with_element};
use super::prefetch::prefetch;
use super::run::Tile;
use super::{BLOCK, Mask, Step, TILE, Work};

/// From this size a table no longer fits the second-level cache, and lookups are prefetched.
const PREFETCHED_BYTES: usize = 512 << 10;

impl Tile<'_> {
    #[inline(always)]
    pub fn effect(&mut self, step: &Step) {
        let operand = |index: usize| self.places[step.operands[index]];
        let word_of = |word: u32| operand(0).word(0) + u64::from(word) * 8;
        // SAFETY: see `Tile`; the addresses are those that the program gives for active rows.
        unsafe {
            match step.work {
                Work::Reduce { fold, word, small } => self.reduce(fold, word_of(word), operand(1), step.mask, small),
                Work::ReduceCount(fold, word) => {
                    let count = self.count(step.mask);
                    let folded = match fold {
                        Fold::Add | Fold::AddWide => count,
                        Fold::Or | Fold::MaxUnsigned => count.min(1),
                        Fold::Xor => count & 1,
                    };
                    accumulate(fold, Type::Int, word_of(word), folded);
                }
                Work::Lookup => {
                    self.select(step.mask);
                    self.lookup(step);
                }
                Work::FoldGroups(fold, word) => self.fold_groups(fold, word, operand(0)),
                Work::Append(output, element) => self.append(output.index(), element, operand(0), step.mask),
                Work::AppendBytes(output) => {
                    let (from, length) = (operand(0), operand(1));
                    self.select(step.mask);
                    for row in self.selected.iter().map(|row| usize::from(*row)) {
                        self.machine.outputs[output.index()].extend(Memory::bytes(from.word(row), length.word(row)));
                    }
                }
                _ => unreachable!("not an effect"),
            }
        }
    }

    #[inline(never)]
    fn lookup(&mut self, step: &Step) {
        let key: Vec<Rows> = step.operands.iter().map(|id| self.places[*id].rows()).collect();
        let groups = &mut self.machine.groups;
        groups.reserve(TILE);
        self.records.resize(self.selected.len(), (0, 0));
        let (rows, records) = (&self.selected[..], &mut self.records[..]);
        match key[..] {
            [a, b] => find_all(groups, rows, records, [0; 2], move |row, key| *key = [a.at(row), b.at(row)]),
            [a, b, c] => {
                find_all(groups, rows, records, [0; 3], move |row, key| *key = [a.at(row), b.at(row), c.at(row)])
            }
            [a, b, c, d] => find_all(groups, rows, records, [0; 4], move |row, key| {
                *key = [a.at(row), b.at(row), c.at(row), d.at(row)]
            }),
            [a, b, c, d, e] => find_all(groups, rows, records, [0; 5], move |row, key| {
                *key = [a.at(row), b.at(row), c.at(row), d.at(row), e.at(row)]
            }),
            _ => find_all(groups, rows, records, vec![0; key.len()], |row, words| {
                words.iter_mut().zip(&key).for_each(|(word, part)| *word = part.at(row))
            }),
        }
    }

    #[inline(never)]
    unsafe fn fold_groups(&self, fold: Fold, word: u32, value: Place) {
        let (records, values) = (&self.records[..], value.rows());
        macro_rules! each {
            ($fold:expr, $of:expr) => {
                for (row, record) in records {
                    // SAFETY: the lookup reserved room, so its records have not moved.
                    unsafe { accumulate($fold, $of, record + u64::from(word) * 8, values.at(usize::from(*row))) };
                }
            };
        }
        match (fold, value.of) {
            (Fold::Add, Type::Float) => each!(Fold::Add, Type::Float),
            (Fold::Add, _) => each!(Fold::Add, Type::Int),
            (Fold::AddWide, _) => each!(Fold::AddWide, Type::Int),
            (Fold::MaxUnsigned, _) => each!(Fold::MaxUnsigned, Type::Int),
            (Fold::Or, _) => each!(Fold::Or, Type::Int),
            (Fold::Xor, _) => each!(Fold::Xor, Type::Int),
        }
    }

    #[inline(always)]
    fn append(&mut self, output: usize, element: Element, value: Place, mask: Mask) {
        let (size, count) = (element.bytes() as usize, self.count(mask) as usize);
        let buffer = &mut self.machine.outputs[output];
        buffer.reserve(count * size);
        let start = buffer.next as *mut u8;
        buffer.next += (count * size) as u64;
        let is_dense = count == self.blocks * BLOCK;
        if !is_dense {
            self.select(mask);
        }
        // SAFETY: room for each active row was reserved above.
        unsafe {
            with_element!(element, ELEMENT => {
                let size = ELEMENT.bytes() as usize;
                if is_dense {
                    for block in 0..self.blocks {
                        for lane in 0..BLOCK {
                            let word = if ELEMENT == Element::Bit { (value.bits(block) >> lane) & 1 } else { value.lanes(block)[lane] };
                            store(ELEMENT, start.add((block * BLOCK + lane) * size), word);
                        }
                    }
                } else {
                    for (index, row) in self.selected.iter().enumerate() {
                        store(ELEMENT, start.add(index * size), value.get(usize::from(*row)));
                    }
                }
            })
        }
    }
}

/// Fills `records` with each of `rows` and its record; `read` gives a row's key.
#[inline(always)]
fn find_all<Key: AsRef<[u64]>>(
    groups: &mut Groups,
    rows: &[u16],
    records: &mut [(u16, u64)],
    mut key: Key,
    read: impl Fn(usize, &mut Key),
) {
    let hash = |key: &Key| key.as_ref().iter().copied().fold(0, Groups::mix);
    let mut view = groups.view();
    if groups.bytes_held() > PREFETCHED_BYTES {
        for (row, (_, held_hash)) in rows.iter().zip(&mut *records) {
            read(usize::from(*row), &mut key);
            *held_hash = hash(&key);
            prefetch(view.first_slot(*held_hash).cast());
        }
        let last_byte = groups.record_words() * 8 - 1;
        for (_, hash) in &*records {
            // SAFETY: the table has not changed since the view was taken.
            let record = unsafe { view.likely_record(*hash) }.unwrap_or(groups.records_address) as *const u8;
            // A record can straddle two cache lines.
            prefetch(record);
            prefetch(record.wrapping_add(last_byte));
        }
    }
    for (row, found) in rows.iter().zip(records) {
        read(usize::from(*row), &mut key);
        // SAFETY: the view is taken again after each change.
        let record = unsafe { view.get(hash(&key), key.as_ref()) }.unwrap_or_else(|slot| {
            std::hint::cold_path();
            let record = groups.insert(slot, hash(&key), key.as_ref());
            view = groups.view();
            record
        });
        *found = (*row, record);
    }
}
