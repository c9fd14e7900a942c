//! Square roots, of which the divider takes half while the multipliers, otherwise idle, refine estimates of the rest.

use fearless_simd::Level;

use super::lanes::Lanes;

/// Fills `out`, unless it returns false: at this level, or for a number that no 32-bit float is near, such as zero.
#[inline(always)]
pub(super) fn try_block(_level: Level, _out: &mut Lanes, _values: &Lanes) -> bool {
    // With AVX-512, some dividers are quick enough alone.
    #[cfg(target_arch = "x86_64")]
    if _level.as_avx2().is_some() && _level.as_avx512().is_none() {
        // SAFETY: the level has AVX2 and FMA.
        return unsafe { with_avx2(_out, _values) };
    }
    false
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn with_avx2(out: &mut Lanes, values: &Lanes) -> bool {
    use std::arch::x86_64::*;

    /// Twice the most by which the last correction can be off, as a share of it.
    const SLACK: f64 = 1.0 / (1 << 21) as f64;
    let (half, mut unsettled) = (_mm256_set1_pd(0.5), _mm256_setzero_pd());
    for (out, values) in out.as_chunks_mut::<8>().0.iter_mut().zip(values.as_chunks::<8>().0) {
        // SAFETY: eight words are two vectors.
        let [x, divided] = unsafe { std::mem::transmute::<[u64; 8], [__m256d; 2]>(*values) };
        // Good to 11 bits. Adding zero times the float makes it NaN where that has overflowed.
        let single = _mm256_cvtpd_ps(x);
        let inverse = _mm256_cvtps_pd(_mm_fmadd_ps(single, _mm_setzero_ps(), _mm_rsqrt_ps(single)));
        // One step of Goldschmidt's method makes the root and half its inverse good to 22 bits.
        let (root, slope) = (_mm256_mul_pd(x, inverse), _mm256_mul_pd(half, inverse));
        let error = _mm256_fnmadd_pd(root, slope, half);
        let (root, slope) = (_mm256_fmadd_pd(root, error, root), _mm256_fmadd_pd(slope, error, slope));
        let root = _mm256_fmadd_pd(_mm256_fnmadd_pd(root, root, x), slope, root);
        // The true root lies between these two before they are rounded.
        let correction = _mm256_mul_pd(_mm256_fnmadd_pd(root, root, x), slope);
        let near = _mm256_fmadd_pd(correction, _mm256_set1_pd(1.0 - SLACK), root);
        let far = _mm256_fmadd_pd(correction, _mm256_set1_pd(1.0 + SLACK), root);
        unsettled = _mm256_or_pd(unsettled, _mm256_cmp_pd::<_CMP_NEQ_UQ>(near, far));
        // SAFETY: two vectors are eight words.
        *out = unsafe { std::mem::transmute::<[__m256d; 2], [u64; 8]>([near, _mm256_sqrt_pd(divided)]) };
    }
    _mm256_movemask_pd(unsettled) == 0
}
