//! The three ways to hold a probability, one number at a time.

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

/// How the rows of a recursion hold their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Form {
    /// Plain probabilities, rescaled now and then. The fastest, but limited in range.
    Scaled,
    /// A mantissa and a power of two for each state: all mantissas of a row, then all powers.
    Wide,
    /// Logarithms, where a sum keeps only its largest term.
    Log,
}

/// A mantissa and a power of two: a probability of practically unlimited range.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extended(pub f64, pub f64);

/// The power that stands for zero. It is finite, so that differences of powers are never NaN.
pub(crate) const ZERO_POWER: f64 = -1e300;

impl Extended {
    pub const ZERO: Self = Self(1.0, ZERO_POWER);

    pub fn new(value: f64) -> Self {
        if value == 0.0 {
            return Self::ZERO;
        }
        let (mantissa, power) = libm::frexp(value);
        Self(2.0 * mantissa, f64::from(power - 1))
    }

    pub fn is_zero(self) -> bool {
        self.1 < 0.5 * ZERO_POWER
    }

    pub fn times(self, other: Self) -> Self {
        Self(self.0 * other.0, self.1 + other.1)
    }

    pub fn over(self, other: Self) -> Self {
        Self(self.0 / other.0, self.1 - other.1)
    }

    pub fn ln(self) -> f64 {
        if self.is_zero() { f64::NEG_INFINITY } else { self.0.ln() + self.1 * LN_2 }
    }

    pub fn value(self) -> f64 {
        self.0 * pow2(self.1)
    }
}

/// Two to a whole power, saturating to zero and to 2^1023.
pub(crate) fn pow2(power: f64) -> f64 {
    f64::from_bits(((power.clamp(-1023.0, 1023.0) as i64 + 1023) as u64) << 52)
}

/// The length of a row for `states` states: whole vectors of four or eight.
#[inline(always)]
pub(crate) fn width_for(states: usize) -> usize {
    if states <= 4 { 4 } else { states.next_multiple_of(8) }
}

impl Form {
    /// How many `f64` hold one number.
    #[inline(always)]
    pub const fn planes(self) -> usize {
        if matches!(self, Self::Wide) { 2 } else { 1 }
    }

    /// Stores a probability at `index` of a row.
    #[inline]
    pub fn put(self, row: &mut [f64], index: usize, probability: f64) {
        match self {
            Self::Scaled => row[index] = probability,
            Self::Wide => self.set(row, index, Extended::new(probability)),
            Self::Log => row[index] = probability.ln(),
        }
    }

    /// Stores one probability all along a row.
    #[inline]
    pub fn fill(self, row: &mut [f64], probability: f64) {
        let width = row.len() / self.planes();
        self.put(row, 0, probability);
        for plane in row.chunks_exact_mut(width) {
            let first = plane[0];
            plane.fill(first);
        }
    }

    /// Stores `probabilities` at the start of a row, and zero in its padding.
    pub fn encode(self, row: &mut [f64], probabilities: impl IntoIterator<Item = f64>) {
        self.fill(row, 0.0);
        probabilities
            .into_iter()
            .enumerate()
            .for_each(|(index, value)| self.put(row, index, value));
    }

    /// One number of a scaled or wide row.
    #[inline]
    pub fn get(self, row: &[f64], index: usize) -> Extended {
        match self {
            Self::Wide => Extended(row[index], row[row.len() / 2 + index]),
            _ => Extended::new(row[index]),
        }
    }

    /// Stores one number of a scaled or wide row.
    #[inline]
    pub fn set(self, row: &mut [f64], index: usize, number: Extended) {
        match self {
            Self::Wide => (row[index], row[row.len() / 2 + index]) = (number.0, number.1),
            _ => row[index] = number.value(),
        }
    }

    /// The logarithm of one number of a row.
    pub fn log(self, row: &[f64], index: usize) -> f64 {
        if self == Self::Log { row[index] } else { self.get(row, index).ln() }
    }

    /// Writes `scale` plus the logarithm of the product of some wide or log rows.
    #[inline]
    pub fn write_logs<const K: usize>(self, rows: [&[f64]; K], scale: f64, out: &mut [f64]) {
        for (state, out) in out.iter_mut().enumerate() {
            *out = scale
                + if self == Self::Log {
                    rows.iter().map(|row| row[state]).sum()
                } else {
                    self.term(rows, state).ln()
                };
        }
    }

    /// One state's product over some scaled or wide rows.
    #[inline]
    pub fn term<const K: usize>(self, rows: [&[f64]; K], state: usize) -> Extended {
        rows.iter().fold(Extended(1.0, 0.0), |term, row| term.times(self.get(row, state)))
    }

    /// `left[from] * weight * right[to]` for scaled or wide rows, as a plain number.
    #[inline]
    pub fn product(self, left: &[f64], from: usize, weight: f64, right: &[f64], to: usize) -> f64 {
        match self {
            Self::Scaled => left[from] * right[to] * weight,
            _ => {
                self.get(left, from).times(self.get(right, to)).times(Extended::new(weight)).value()
            }
        }
    }

    /// The total over `states` of the product of some scaled or wide rows.
    #[inline]
    pub fn total<const K: usize>(self, rows: [&[f64]; K], states: usize) -> Extended {
        let terms = (0..states).map(|state| self.term(rows, state));
        let top = terms.clone().fold(f64::MIN, |top, term| if term.1 > top { term.1 } else { top });
        Extended(terms.map(|term| term.0 * pow2(term.1 - top)).sum(), top)
    }

    /// The logarithm of that total; for log rows, of its largest term.
    #[inline(always)]
    pub fn log_total<const K: usize>(self, rows: [&[f64]; K], states: usize) -> f64 {
        if self != Self::Log {
            return self.total(rows, states).ln();
        }
        let terms = (0..states).map(|state| rows.iter().map(|row| row[state]).sum::<f64>());
        terms.fold(f64::NEG_INFINITY, |top, term| if term > top { term } else { top })
    }
}
