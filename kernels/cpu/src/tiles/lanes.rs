//! The arithmetic of tiles: plain loops over blocks of 64 lanes, inlined into one function for each
//! SIMD level, where the compiler vectorises them. The meaning of each is the IR's own `evaluate`.

use firesteel_ir::{Binary, Element, Type, Unary, load};

use super::{BLOCK, TILE};

pub(super) type Lanes = [u64; BLOCK];

/// Where a value's blocks lie. A value that is the same in every row has one block and no step.
///
/// Places are made only for the memory of a run, or for a column that holds the tile's rows. A
/// step's result never shares memory with its operands, so the borrows below do not overlap.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub start: *mut u64,
    pub step: usize,
    pub of: Type,
}

impl Place {
    #[inline(always)]
    pub fn lanes<'a>(self, block: usize) -> &'a Lanes {
        // SAFETY: see `Place`.
        unsafe { &*self.start.add(block * self.step).cast() }
    }

    #[inline(always)]
    pub fn lanes_mut<'a>(self, block: usize) -> &'a mut Lanes {
        // SAFETY: see `Place`.
        unsafe { &mut *self.start.add(block * self.step).cast() }
    }

    #[inline(always)]
    pub fn bits(self, block: usize) -> u64 {
        // SAFETY: see `Place`.
        unsafe { self.start.add(block * self.step).read() }
    }

    #[inline(always)]
    pub fn set_bits(self, block: usize, bits: u64) {
        // SAFETY: see `Place`.
        unsafe { self.start.add(block * self.step).write(bits) }
    }

    #[inline(always)]
    pub fn starting_at(self, block: usize) -> Place {
        Place { start: self.start.wrapping_add(block * self.step), ..self }
    }

    /// For a value that is not a boolean.
    #[inline(always)]
    pub fn rows(self) -> Rows {
        Rows { start: self.start, row_bits: if self.step == 0 { BLOCK - 1 } else { TILE - 1 } }
    }

    #[inline(always)]
    pub fn word(self, row: usize) -> u64 {
        self.rows().at(row)
    }

    #[inline(always)]
    pub fn get(self, row: usize) -> u64 {
        if self.of == Type::Bool { (self.bits(row / BLOCK) >> (row % BLOCK)) & 1 } else { self.word(row) }
    }

    #[inline(always)]
    pub fn set(self, row: usize, value: u64) {
        let (block, lane) = (row / BLOCK, row % BLOCK);
        if self.of == Type::Bool {
            self.set_bits(block, self.bits(block) & !(1 << lane) | value << lane);
        } else {
            self.lanes_mut(block)[lane] = value;
        }
    }
}

/// A [`Place`] that is read row by row.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    start: *const u64,
    row_bits: usize,
}

impl Rows {
    #[inline(always)]
    pub fn at(self, row: usize) -> u64 {
        // SAFETY: see `Place`.
        unsafe { self.start.add(row & self.row_bits).read() }
    }
}

#[inline(always)]
pub(super) fn map(out: &mut Lanes, a: &Lanes, b: &Lanes, op: impl Fn(u64, u64) -> u64) {
    for lane in 0..BLOCK {
        out[lane] = op(a[lane], b[lane]);
    }
}

#[inline(always)]
fn test(a: &Lanes, b: &Lanes, op: impl Fn(u64, u64) -> u64) -> u64 {
    let mut bits = 0;
    for lane in 0..BLOCK {
        bits |= op(a[lane], b[lane]).wrapping_neg() & (1 << lane);
    }
    bits
}

/// Whether every lane fits a signed integer of this many bits.
#[inline(always)]
fn all_fit(place: Place, blocks: usize, bits: u32) -> bool {
    any_bits(place, blocks, 1 << (bits - 1)) >> bits == 0
}

/// The bits that are set in any lane once `bias` is added to it.
#[inline(always)]
fn any_bits(place: Place, blocks: usize, bias: u64) -> u64 {
    let mut bits = 0;
    for block in 0..if place.step == 0 { 1 } else { blocks } {
        for lane in place.lanes(block) {
            bits |= lane.wrapping_add(bias);
        }
    }
    bits
}

/// Adding this puts an integer of `EXACT_BITS` into a double's low bits. Few processors convert
/// between 64-bit integers and doubles in vectors.
pub(super) const SHIFTER: f64 = 6_755_399_441_055_744.0;
const EXACT_BITS: u32 = 52;

#[inline(always)]
fn small_to_float(value: u64) -> f64 {
    f64::from_bits(value.wrapping_add(SHIFTER.to_bits())) - SHIFTER
}

#[inline(always)]
fn small_to_int(value: f64) -> u64 {
    (value + SHIFTER).to_bits().wrapping_sub(SHIFTER.to_bits())
}

/// Runs `$body` for each block of a tile. The choice of operation stays outside this loop.
macro_rules! each_block {
    ($block:ident < $blocks:expr => $body:expr) => {
        for $block in 0..$blocks {
            $body;
        }
    };
}

#[inline(always)]
pub(super) fn unary(op: Unary, out: Place, a: Place, blocks: usize) {
    macro_rules! each {
        ($($name:ident)*) => {
            match op {
                _ if a.of == Type::Bool => each_block!(i < blocks => out.set_bits(i, !a.bits(i))),
                Unary::ToFloat if all_fit(a, blocks, EXACT_BITS) => {
                    each_block!(i < blocks => map(out.lanes_mut(i), a.lanes(i), a.lanes(i), |x, _| small_to_float(x).to_bits()))
                }
                $(Unary::$name => each_block!(i < blocks => {
                    map(out.lanes_mut(i), a.lanes(i), a.lanes(i), #[inline(always)] |x, _| Unary::$name.evaluate(Type::Int, x))
                }),)*
            }
        };
    }
    each!(Not Negate Abs Sqrt Floor Ceil Truncate RoundEven RoundToSingle ToFloat ToInt ToBits FromBits LeadingZeros TrailingZeros CountOnes)
}

#[inline(always)]
pub(super) fn binary(op: Binary, out: Place, a: Place, b: Place, blocks: usize) {
    macro_rules! each {
        ($($of:ident: values $($value:ident)*, tests $($test:ident)*;)*) => {
            match (a.of, op) {
                $($((Type::$of, Binary::$value) => each_block!(i < blocks => {
                    map(out.lanes_mut(i), a.lanes(i), b.lanes(i), #[inline(always)] |x, y| Binary::$value.evaluate(Type::$of, x, y))
                }),)*)*
                $($((Type::$of, Binary::$test) => each_block!(i < blocks => {
                    out.set_bits(i, test(a.lanes(i), b.lanes(i), #[inline(always)] |x, y| Binary::$test.evaluate(Type::$of, x, y)))
                }),)*)*
                _ => unreachable!("the program was verified"),
            }
        };
    }
    match (a.of, op) {
        (Type::Bool, Binary::And) => each_block!(i < blocks => out.set_bits(i, a.bits(i) & b.bits(i))),
        (Type::Bool, Binary::Or) => each_block!(i < blocks => out.set_bits(i, a.bits(i) | b.bits(i))),
        (Type::Bool, _) => each_block!(i < blocks => out.set_bits(i, a.bits(i) ^ b.bits(i))),
        (Type::Int, Binary::MultiplyOverflows) if all_fit(a, blocks, 32) && all_fit(b, blocks, 32) => {
            each_block!(i < blocks => out.set_bits(i, 0))
        }
        (Type::Int, Binary::Divide) if divides_as_floats(a, b, blocks) => {
            each_block!(i < blocks => divide_as_floats(Binary::Divide, out.lanes_mut(i), a.lanes(i), b.lanes(i)))
        }
        (Type::Int, Binary::Remainder) if divides_as_floats(a, b, blocks) => {
            each_block!(i < blocks => divide_as_floats(Binary::Remainder, out.lanes_mut(i), a.lanes(i), b.lanes(i)))
        }
        _ => each! {
            Float: values Add Subtract Multiply Divide, tests Equal Less LessOrEqual;
            Int: values Add Subtract Multiply Divide Remainder DivideUnsigned RemainderUnsigned MultiplyHigh And Or Xor
                ShiftLeft ShiftRight ShiftRightUnsigned,
                tests Equal Less LessOrEqual LessUnsigned AddOverflows SubtractOverflows MultiplyOverflows;
        },
    }
}

#[inline(always)]
fn divides_as_floats(a: Place, b: Place, blocks: usize) -> bool {
    // A divisor from 1 up to the limit leaves no high bit once 1 is taken away.
    all_fit(a, blocks, EXACT_BITS) && any_bits(b, blocks, u64::MAX) >> (EXACT_BITS - 1) == 0
}

/// Exact, because a quotient of integers this small never rounds up to the next integer.
#[inline(always)]
fn divide_as_floats(op: Binary, out: &mut Lanes, a: &Lanes, b: &Lanes) {
    for lane in 0..BLOCK {
        let (x, y) = (small_to_float(a[lane]), small_to_float(b[lane]));
        let quotient = (x / y).trunc();
        out[lane] = small_to_int(if op == Binary::Divide { quotient } else { x - quotient * y });
    }
}

#[inline(always)]
pub(super) fn select(out: Place, condition: Place, a: Place, b: Place, blocks: usize) {
    if out.of == Type::Bool {
        each_block!(i < blocks => out.set_bits(i, condition.bits(i) & a.bits(i) | !condition.bits(i) & b.bits(i)))
    } else {
        each_block!(i < blocks => blend(out.lanes_mut(i), condition.bits(i), a.lanes(i), b.lanes(i)))
    }
}

#[inline(always)]
pub(super) fn blend(out: &mut Lanes, bits: u64, a: &Lanes, b: &Lanes) {
    for lane in 0..BLOCK {
        let chosen = ((bits >> lane) & 1).wrapping_neg();
        out[lane] = a[lane] & chosen | b[lane] & !chosen;
    }
}

/// Runs `$body` with `$name` a constant, so that each element gets a loop of its own.
macro_rules! with_element {
    ($element:expr, $name:ident => $body:expr) => {
        with_element!(@each $element, $name => $body; Bit U8 I8 U16 I16 U32 I32 I64 F32 F64)
    };
    (@each $element:expr, $name:ident => $body:expr; $($variant:ident)*) => {
        match $element {
            $(Element::$variant => {
                const $name: Element = Element::$variant;
                $body
            })*
        }
    };
}
pub(super) use with_element;

/// # Safety
/// `blocks` blocks of elements are readable at `start`.
#[inline(always)]
pub(super) unsafe fn widen(out: Place, blocks: usize, element: Element, start: *const u8, stride: usize) {
    #[inline(always)]
    unsafe fn every(out: &mut Lanes, element: Element, start: *const u8, stride: usize) {
        for (lane, out) in out.iter_mut().enumerate() {
            // SAFETY: the caller vouches for the block.
            *out = unsafe { load(element, start.add(lane * stride)) };
        }
    }
    /// Out of line, or the compiler merges it with the packed case, which then does not vectorise.
    #[inline(never)]
    unsafe fn strided(out: &mut Lanes, element: Element, start: *const u8, stride: usize) {
        // SAFETY: as above.
        unsafe { with_element!(element, ELEMENT => every(out, ELEMENT, start, stride)) }
    }
    let block = |index: usize| start.wrapping_add(index * BLOCK * stride);
    // SAFETY: as above.
    unsafe {
        if stride == element.bytes() as usize {
            with_element!(element, ELEMENT => each_block!(i < blocks => every(out.lanes_mut(i), ELEMENT, block(i), ELEMENT.bytes() as usize)))
        } else {
            each_block!(i < blocks => strided(out.lanes_mut(i), element, block(i), stride))
        }
    }
}
