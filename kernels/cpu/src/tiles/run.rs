//! Runs the steps of a program over tile after tile.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fearless_simd::{Level, dispatch};
use firesteel_ir::{
    Context, Element, Halt, Machine, MathFunction, Op, Program, Stop, Type, Unary, interpret, load, load_prefix,
};

use super::estimates::Estimate;
use super::lanes::{self, Place, with_element};
use super::prefetch::Prefetcher;
use super::{BLOCK, Mask, Shape, Step, TILE, TILE_BLOCKS, Tiles, Work, roots};

/// With fewer rows in a block, calling a function for each is quicker than estimating it for all.
const LEAST_ESTIMATED_LANES: u32 = 16;

impl Tiles {
    /// # Safety
    /// As for [`interpret`].
    pub unsafe fn run(
        &self,
        level: Level,
        program: &Program,
        params: &[u64],
        rows: Range<usize>,
        machine: &mut Machine,
    ) -> Result<(), Halt> {
        machine.prepare(&program.code);
        for step in &self.steps {
            if let (Work::Append(output, element), None) = (&step.work, step.mask) {
                machine.outputs[output.index()].expect(rows.len() * element.bytes() as usize);
            }
        }
        let mut memory = vec![CacheLine::default(); self.words.div_ceil(8)];
        let homes = self.values.iter().map(|value| Place {
            start: memory.as_mut_ptr().cast::<u64>().wrapping_add(value.word),
            step: if value.uniform {
                0
            } else if value.of == Type::Bool {
                1
            } else {
                BLOCK
            },
            of: value.of,
        });
        let homes: Vec<Place> = homes.collect();
        let mut tile = Tile {
            level,
            program,
            params,
            machine,
            places: homes.clone(),
            homes,
            first_row: 0,
            blocks: 1,
            selected: Vec::with_capacity(TILE),
            selection_of: None,
            records: Vec::new(),
            prefetcher: Prefetcher::default(),
        };
        tile.run(&self.prologue).map_err(|stop| Halt { row: rows.start, stop })?;
        let columns = self.steps.iter().filter_map(|step| match step.work {
            Work::Column(shape) if shape.element != Element::Bit => {
                Some((tile.places[step.operands[0]].word(0) as *const u8, shape.stride as usize))
            }
            _ => None,
        });
        // A square root is slow enough to hide a fetch behind each of its blocks.
        let turns =
            self.steps.iter().map(|step| if step.work == Work::Unary(Unary::Sqrt) { 1 + TILE_BLOCKS } else { 1 });
        tile.prefetcher = Prefetcher::new(columns.collect(), turns.sum());
        let mut row = rows.start;
        while row < rows.end {
            // Rows outside whole blocks are interpreted, as is a tile that was given up.
            let blocks = if row.is_multiple_of(BLOCK) { TILE_BLOCKS.min((rows.end - row) / BLOCK) } else { 0 };
            let end = if blocks > 0 { row + blocks * BLOCK } else { rows.end.min((row + 1).next_multiple_of(BLOCK)) };
            (tile.first_row, tile.blocks) = (row, blocks);
            tile.prefetcher.aim_at(end);
            if blocks == 0 || !tile.run(&self.steps).map_err(|stop| Halt { row, stop })? {
                // SAFETY: these are some of the caller's rows.
                unsafe { interpret(program, params, row..end, tile.machine)? };
            }
            row = end;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct CacheLine {
    _words: [u64; 8],
}

/// Made only by [`Tiles::run`], whose contract covers each access that an active row makes.
pub(super) struct Tile<'a> {
    level: Level,
    program: &'a Program,
    params: &'a [u64],
    pub machine: &'a mut Machine,
    /// Each value's own memory.
    homes: Vec<Place>,
    /// Where each value is now: a column of words is read where it lies.
    pub places: Vec<Place>,
    first_row: usize,
    pub blocks: usize,
    /// The rows of the mask `selection_of`.
    pub selected: Vec<u16>,
    selection_of: Option<Mask>,
    /// The rows of the last lookup, with their records.
    pub records: Vec<(u16, u64)>,
    prefetcher: Prefetcher,
}

impl Tile<'_> {
    /// Returns false if the tile is given up.
    fn run(&mut self, steps: &[Step]) -> Result<bool, Stop> {
        self.selection_of = None;
        self.machine.memory.scratch.reset();
        catch_unwind(AssertUnwindSafe(|| dispatch!(self.level, _simd => self.steps(steps)))).map_err(Stop::from_unwind)
    }

    #[inline(always)]
    fn steps(&mut self, steps: &[Step]) -> bool {
        for step in steps {
            self.prefetcher.turn();
            match step.results.first() {
                Some(result) if step.needed_by.is_some() && self.count(step.needed_by) == 0 => {
                    self.places[*result] = self.homes[*result]
                }
                Some(result) => self.compute(step, *result),
                None if step.work != Work::Bail => self.effect(step),
                None if self.count(step.mask) > 0 => return false,
                None => {}
            }
        }
        true
    }

    #[inline(always)]
    fn compute(&mut self, step: &Step, result: usize) {
        let (out, blocks) = (self.homes[result], 0..self.blocks);
        let operand = |index: usize| step.operands.get(index).map_or(out, |id| self.places[*id]);
        let (a, b, c) = (operand(0), operand(1), operand(2));
        match step.work {
            Work::Broadcast(ref op) => self.broadcast(op, out),
            Work::Row => {
                for block in blocks {
                    let first = (self.first_row + block * BLOCK) as u64;
                    for (lane, out) in out.lanes_mut(block).iter_mut().enumerate() {
                        *out = first + lane as u64;
                    }
                }
            }
            Work::Unary(Unary::Sqrt) => {
                let mut estimates = true;
                for block in blocks {
                    self.prefetcher.turn();
                    estimates = estimates && roots::try_block(self.level, out.lanes_mut(block), a.lanes(block));
                    if !estimates {
                        lanes::unary(Unary::Sqrt, out.starting_at(block), a.starting_at(block), 1);
                    }
                }
            }
            Work::Unary(op) => lanes::unary(op, out, a, self.blocks),
            Work::Binary(op) => lanes::binary(op, out, a, b, self.blocks),
            Work::SmallMultiply => {
                for block in blocks {
                    lanes::map(out.lanes_mut(block), a.lanes(block), b.lanes(block), |x, y| {
                        (i64::from(x as i32) * i64::from(y as i32)) as u64
                    });
                }
            }
            Work::Select => lanes::select(out, a, b, c, self.blocks),
            Work::Column(shape) => self.places[result] = self.column(shape, a.word(0), out),
            Work::Math(function) => self.math(function, out, a, b, step.mask),
            Work::Gather(shape) => self.gather(shape, out, a, b, step.mask),
            Work::Prefix => {
                for block in blocks {
                    let (from, length, active) = (a.lanes(block), b.lanes(block), self.mask_bits(step.mask, block));
                    for (lane, out) in out.lanes_mut(block).iter_mut().enumerate() {
                        // SAFETY: see `Tile`; a row that is not active reads nothing.
                        *out = unsafe {
                            quick_prefix(from[lane], (length[lane] & ((active >> lane) & 1).wrapping_neg()) as i64)
                        };
                    }
                }
            }
            Work::Call(routine) => self.call(routine, step),
            _ => unreachable!("an effect has no result"),
        }
    }

    fn broadcast(&mut self, op: &Op, out: Place) {
        let word = match *op {
            Op::Literal(bits) => bits,
            Op::Param(index) => self.params[index as usize],
            Op::Constant(index) => (*self.program.constants[index as usize]).as_ref().as_ptr() as u64,
            Op::Context(Context::Partition) => self.machine.partition,
            Op::Context(Context::State) => self.machine.state.as_mut_ptr() as u64,
            _ => self.machine.groups.find(&[]),
        };
        if out.of == Type::Bool { out.set_bits(0, word.wrapping_neg()) } else { out.lanes_mut(0).fill(word) }
    }

    /// Returns where the column's rows of this tile are.
    #[inline(always)]
    fn column(&self, Shape { element, stride, offset }: Shape, base: u64, home: Place) -> Place {
        let (stride, base) = (stride as usize, (base + u64::from(offset)) as *mut u8);
        let start =
            base.wrapping_add(if element == Element::Bit { self.first_row / 8 } else { self.first_row * stride });
        if (element.bytes(), stride) == (8, 8) && start.cast::<u64>().is_aligned() {
            return Place { start: start.cast(), ..home };
        }
        // SAFETY: a parameter that is indexed by the row holds every row.
        unsafe {
            if element == Element::Bit {
                (0..self.blocks).for_each(|block| home.set_bits(block, load(Element::I64, start.add(block * 8))));
            } else {
                lanes::widen(home, self.blocks, element, start, stride);
            }
        }
        home
    }

    #[inline(never)]
    fn math(&self, function: &MathFunction, out: Place, a: Place, b: Place, mask: Mask) {
        let estimate = Estimate::of(function, self.level);
        for block in 0..self.blocks {
            let (out, a, b) = (out.lanes_mut(block), a.lanes(block), b.lanes(block));
            let mut open = self.mask_bits(mask, block);
            if let Some(estimate) = estimate.filter(|_| open.count_ones() >= LEAST_ESTIMATED_LANES) {
                open &= dispatch!(self.level, simd => estimate.block(simd, out, a, b));
            }
            while open != 0 {
                let lane = open.trailing_zeros() as usize;
                out[lane] = (function.evaluate)(f64::from_bits(a[lane]), f64::from_bits(b[lane])).to_bits();
                open &= open - 1;
            }
        }
    }

    /// Gathers do not vectorise, so one copy serves every level.
    #[inline(never)]
    fn gather(&mut self, shape: Shape, out: Place, base: Place, index: Place, mask: Mask) {
        self.select(mask);
        let rows = self.selected.iter().map(|row| usize::from(*row));
        let (stride, offset) = (u64::from(shape.stride), u64::from(shape.offset));
        let at =
            |base: u64, index: u64| base.wrapping_add(index.wrapping_mul(stride)).wrapping_add(offset) as *const u8;
        // SAFETY: see `Tile`; only active rows are read.
        unsafe {
            with_element!(shape.element, ELEMENT => match (ELEMENT, mask) {
                (Element::Bit, _) => rows.for_each(|row| {
                    let bit = index.word(row);
                    out.set(row, (load(ELEMENT, (base.word(row) + bit / 8) as *const u8) >> (bit % 8)) & 1);
                }),
                (_, None) if base.step == 0 && stride == 8 => (0..self.blocks).for_each(|block| {
                    let table = at(base.word(0), 0);
                    lanes::map(out.lanes_mut(block), index.lanes(block), index.lanes(block), |index, _| load(ELEMENT, table.wrapping_add(index as usize * 8)));
                }),
                (_, None) => (0..self.blocks).for_each(|block| {
                    lanes::map(out.lanes_mut(block), base.lanes(block), index.lanes(block), |base, index| load(ELEMENT, at(base, index)));
                }),
                _ => rows.for_each(|row| out.start.add(row).write(load(ELEMENT, at(base.word(row), index.word(row))))),
            })
        }
    }

    #[inline(never)]
    fn call(&mut self, routine: u32, step: &Step) {
        self.select(step.mask);
        let body = &self.program.routines[routine as usize].body;
        let (mut args, mut results) = (vec![0; step.operands.len()], vec![0; step.results.len()]);
        for row in self.selected.iter().map(|row| usize::from(*row)) {
            args.iter_mut().zip(&step.operands).for_each(|(arg, id)| *arg = self.places[*id].get(row));
            results.iter_mut().for_each(|result| *result = 0);
            body(&mut self.machine.memory, &args, &mut results);
            results.iter().zip(&step.results).for_each(|(result, id)| self.homes[*id].set(row, *result));
        }
    }

    #[inline(always)]
    pub fn mask_bits(&self, mask: Mask, block: usize) -> u64 {
        mask.map_or(u64::MAX, |id| self.places[id].bits(block))
    }

    #[inline(always)]
    pub fn count(&self, mask: Mask) -> u64 {
        let mut count = 0;
        for block in 0..self.blocks {
            count += u64::from(self.mask_bits(mask, block).count_ones());
        }
        count
    }

    /// Makes `selected` the rows in `mask`.
    #[inline(always)]
    pub fn select(&mut self, mask: Mask) {
        if self.selection_of.replace(mask) == Some(mask) {
            return;
        }
        self.selected.clear();
        for block in 0..self.blocks {
            let (first, mut bits) = ((block * BLOCK) as u16, self.mask_bits(mask, block));
            if bits == u64::MAX {
                self.selected.extend(first..first + BLOCK as u16);
                continue;
            }
            self.selected.extend((0..bits.count_ones()).map(|_| {
                let lane = bits.trailing_zeros();
                bits &= bits - 1;
                first + lane as u16
            }));
        }
    }
}

/// [`load_prefix`] without a branch on the length, which strings of mixed lengths would mispredict.
///
/// # Safety
/// `length` bytes at `from` are readable.
#[inline(always)]
unsafe fn quick_prefix(from: u64, length: i64) -> u64 {
    use crate::rows::{PAGE_BYTES, PREFIX_MASKS};
    let address = std::hint::select_unpredictable(length > 0, from, PREFIX_MASKS.as_ptr() as u64);
    if cfg!(not(any(target_arch = "x86_64", target_arch = "aarch64"))) || address % PAGE_BYTES > PAGE_BYTES - 8 {
        // SAFETY: the caller's contract.
        return unsafe { load_prefix(from, length) };
    }
    let mut word = 0u64;
    // SAFETY: the first byte is readable and the word ends in the same page. Rust itself may not
    // read past an allocation, so the load is in assembly; the extra bytes are masked off.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, qword ptr [{}]", inlateout(reg) word, in(reg) address, options(pure, readonly, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("ldr {}, [{}]", inlateout(reg) word, in(reg) address, options(pure, readonly, nostack, preserves_flags));
    }
    word & PREFIX_MASKS[length.clamp(0, 8) as usize]
}
