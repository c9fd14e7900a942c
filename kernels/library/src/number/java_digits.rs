//! The digits that Java 17 shows for a float. They always read back as it, but are not always the fewest that do.

use num_bigint::BigUint;

use super::Digits;

/// A positive float, `odd` times two to the power of `exponent`.
struct Binary {
    odd: u64,
    exponent: i32,
    /// The significant bits of its format at this size.
    precision: i32,
}

impl Digits {
    /// Of a finite double's magnitude.
    pub fn of_java_double(value: f64) -> Digits {
        unusual_digits(value.abs(), f64::MANTISSA_DIGITS as i32, -1074).unwrap_or_else(|| Digits::of_double(value))
    }

    pub(super) fn of_java_float(value: f32) -> Digits {
        unusual_digits(value.abs().into(), f32::MANTISSA_DIGITS as i32, -149).unwrap_or_else(|| Digits::of_float(value))
    }
}

/// None where the shortest digits are Java's. The least number of the format is two to the power of `least_exponent`.
fn unusual_digits(magnitude: f64, precision: i32, least_exponent: i32) -> Option<Digits> {
    let (biased, fraction) = ((magnitude.to_bits() >> 52) as i32, magnitude.to_bits() % (1 << 52));
    let mantissa = Some(fraction | u64::from(biased > 0) << 52).filter(|mantissa| *mantissa > 0)?;
    let zeros = mantissa.trailing_zeros();
    let mut number = Binary { odd: mantissa >> zeros, exponent: biased.max(1) - 1075 + zeros as i32, precision };
    number.precision = precision.min(number.top_bit() - least_exponent + 1);
    if number.exponent >= 0 && number.top_bit() < 63 {
        return (number.top_bit() >= precision).then(|| number.whole_digits());
    }
    // Only among large numbers can a short decimal lie just halfway between two floats.
    (number.odd == 1 || number.precision < precision || (63..140).contains(&number.top_bit())).then(|| number.digits())
}

impl Binary {
    fn top_bit(&self) -> i32 {
        self.odd.ilog2() as i32 + self.exponent
    }

    /// Of a whole number that fits a long, Java drops only the digits below a quarter of the gap to the next float.
    fn whole_digits(&self) -> Digits {
        let unit = 10_u64.pow((1_u64 << (self.top_bit() - self.precision - 1).max(0)).ilog10());
        Digits::read(&format!("{:e}", ((self.odd << self.exponent) + unit / 2) / unit * unit))
    }

    /// Steele and White's method: digits are taken off until what is left is within a margin of either end.
    fn digits(&self) -> Digits {
        let mut power = self.estimated_power_of_ten();
        let ([mut rest, unit, mut margin], word_bits) = self.scaled(power);
        let (whole, mut digits, mut count) = (&unit * 10_u32, 0_u64, 0);
        let overflows = |number: &BigUint| word_bits.is_some_and(|bits| number.bits() >= bits);
        loop {
            digits = digits * 10 + u64::try_from(&rest / &unit).unwrap_or_default();
            (rest, margin, count) = (rest % &unit * 10_u32, margin * 10_u32, count + 1);
            let reach = &rest + &margin;
            let reaches_next = if word_bits.is_some() { reach > whole && !overflows(&reach) } else { reach >= whole };
            let (may_go_down, may_go_up) = (rest < margin || overflows(&margin), reaches_next || overflows(&margin));
            if digits == 0 && !may_go_up {
                (power, count) = (power - 1, 0);
            }
            // With an exponent, Java shows at least two digits.
            if (may_go_down || may_go_up) && (count > 1 || (count == 1 && (-3..8).contains(&power))) {
                let is_nearer_next = (rest * 2_u32, digits % 2) > (whole, 0);
                digits += u64::from(may_go_up && (!may_go_down || is_nearer_next));
                return Digits::read(&format!("{digits}e{}", power - count + 1));
            }
        }
    }

    /// By the logarithm's tangent at 1.5, so it may be one too high.
    fn estimated_power_of_ten(&self) -> i32 {
        let mantissa = self.odd as f64 / (1_u64 << self.odd.ilog2()) as f64;
        ((mantissa - 1.5) * 0.289_529_654 + 0.176_091_259 + f64::from(self.top_bit()) * std::f64::consts::LOG10_2)
            .floor() as i32
    }

    /// The number, ten to the `power`, and half the gap to the float below, as whole numbers in the same ratio.
    /// Where they fit a machine word, Java uses that and lets it overflow, so this also gives its bits.
    fn scaled(&self, power: i32) -> ([BigUint; 3], Option<u64>) {
        let twos = [self.exponent, power, self.top_bit() - self.precision - i32::from(self.odd == 1)];
        let twos = twos.map(|exponent| (exponent - twos[0].min(twos[1]).min(twos[2])) as u64);
        let [below, above] = [-power, power].map(|fives| BigUint::from(5_u32).pow(fives.max(0) as u32));
        let number_bits = u64::from(self.odd.ilog2()) + twos[0] + below.bits() + u64::from(power < 0);
        let needed = number_bits.max((&above * 10_u32).bits() + twos[1]);
        let word_bits = [32, 64].into_iter().find(|bits| needed < *bits);
        ([(&below * self.odd) << twos[0], above << twos[1], below << twos[2]], word_bits)
    }
}
