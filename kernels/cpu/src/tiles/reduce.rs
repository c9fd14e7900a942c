//! Folds a tile's rows into one accumulator.

use firesteel_ir::{Fold, Type, accumulate};

use super::lanes::{self, Lanes, Place};
use super::run::Tile;
use super::{BLOCK, Mask};

/// Independent sums, enough to hide the latency of a float addition.
const PARTIAL_SUMS: usize = 16;

impl Tile<'_> {
    /// `small` if a tile's sum fits 64 bits.
    ///
    /// # Safety
    /// As for [`accumulate`].
    #[inline(always)]
    pub unsafe fn reduce(&self, fold: Fold, address: u64, value: Place, mask: Mask, small: bool) {
        let mut masked = [0; BLOCK];
        macro_rules! each_block {
            (|$lanes:ident| $body:expr) => {
                for block in 0..self.blocks {
                    let $lanes = self.active_lanes(value, mask, block, &mut masked);
                    $body;
                }
            };
        }
        macro_rules! folded {
            (|$total:ident, $lane:ident| $combine:expr) => {{
                let mut $total = 0u64;
                each_block!(|lanes| for &$lane in lanes {
                    $total = $combine;
                });
                $total
            }};
        }
        let total = match fold {
            Fold::Add if value.of == Type::Float => {
                let mut sums = [0.0; PARTIAL_SUMS];
                each_block!(|lanes| for lanes in lanes.as_chunks::<PARTIAL_SUMS>().0 {
                    for (sum, lane) in sums.iter_mut().zip(lanes) {
                        *sum += f64::from_bits(*lane);
                    }
                });
                let quarters: [f64; 4] =
                    std::array::from_fn(|at| (sums[at] + sums[at + 4]) + (sums[at + 8] + sums[at + 12]));
                quarters.iter().sum::<f64>().to_bits()
            }
            Fold::AddWide if !small && folded!(|excess, lane| excess | lane.wrapping_add(1 << 51)) >> 52 != 0 => {
                // SAFETY: the caller's contract.
                each_block!(|lanes| lanes
                    .iter()
                    .for_each(|lane| unsafe { accumulate(fold, Type::Int, address, *lane) }));
                0
            }
            Fold::Add | Fold::AddWide => folded!(|total, lane| total.wrapping_add(lane)),
            Fold::MaxUnsigned => folded!(|total, lane| total.max(lane)),
            Fold::Or => folded!(|total, lane| total | lane),
            Fold::Xor => folded!(|total, lane| total ^ lane),
        };
        // SAFETY: as above.
        unsafe { accumulate(fold, value.of, address, total) };
    }

    /// A block with zero, the identity of every fold, outside `mask`.
    #[inline(always)]
    fn active_lanes<'a>(&self, value: Place, mask: Mask, block: usize, masked: &'a mut Lanes) -> &'a Lanes {
        match self.mask_bits(mask, block) {
            u64::MAX => value.lanes(block),
            bits => {
                lanes::blend(masked, bits, value.lanes(block), &[0; BLOCK]);
                masked
            }
        }
    }
}
