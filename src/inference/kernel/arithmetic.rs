//! The three forms of a probability as vector arithmetic. Every recursion is generic over it.

use std::hint::assert_unchecked;

use fearless_simd::prelude::*;

use crate::inference::form::{Form, ZERO_POWER};
use crate::simd::math::{Vector, pow2, split};

/// A vector of numbers. Only the wide form uses `power`; elsewhere it is optimised away.
#[derive(Clone, Copy)]
pub(in crate::inference) struct Numbers<V> {
    pub value: V,
    pub power: V,
}

impl<V: Copy> Numbers<V> {
    /// Each of `all`, turned so that its lane `first` comes first.
    #[inline(always)]
    pub fn turned<S: Simd, const G: usize>(mut all: [Self; G], first: usize) -> [Self; G]
    where
        V: Vector<S>,
    {
        macro_rules! turn {
            ($($by:literal)*) => {
                match first {
                    $($by => for Self { value, power } in &mut all {
                        (*value, *power) = (value.rotate_elements_left::<$by>(), power.rotate_elements_left::<$by>());
                    },)*
                    _ => {}
                }
            };
        }
        turn!(1 2 3 4 5 6 7);
        all
    }
}

#[inline(always)]
fn plain<V: Copy>(value: V) -> Numbers<V> {
    Numbers { value, power: value }
}

/// A semiring on vectors.
pub(in crate::inference) trait Arithmetic {
    const FORM: Form;
    const PLANES: usize = Self::FORM.planes();

    fn zero<S: Simd, V: Vector<S>>(simd: S) -> Numbers<V>;
    fn times<S: Simd, V: Vector<S>>(a: Numbers<V>, b: Numbers<V>) -> Numbers<V>;
    fn plus<S: Simd, V: Vector<S>>(a: Numbers<V>, b: Numbers<V>) -> Numbers<V>;

    #[inline(always)]
    fn times_plus<S: Simd, V: Vector<S>>(
        a: Numbers<V>,
        b: Numbers<V>,
        c: Numbers<V>,
    ) -> Numbers<V> {
        Self::plus(Self::times(a, b), c)
    }

    /// The same numbers, with any drift of their representation undone.
    #[inline(always)]
    fn tidy<S: Simd, V: Vector<S>>(a: Numbers<V>) -> Numbers<V> {
        a
    }

    /// Plain probabilities. Not meaningful for logarithms.
    #[inline(always)]
    fn probability<S: Simd, V: Vector<S>>(a: Numbers<V>) -> V {
        a.value
    }

    /// # Safety
    /// `V::LEN` values are readable at `at`, and in the wide form also at `at + plane`.
    #[inline(always)]
    unsafe fn load<S: Simd, V: Vector<S>>(simd: S, at: *const f64, plane: usize) -> Numbers<V> {
        // SAFETY: the caller's promise.
        unsafe {
            assert_unchecked(!at.is_null());
            let value = V::from_slice(simd, std::slice::from_raw_parts(at, V::LEN));
            if Self::PLANES == 1 {
                return plain(value);
            }
            Numbers {
                value,
                power: V::from_slice(simd, std::slice::from_raw_parts(at.add(plane), V::LEN)),
            }
        }
    }

    /// One number in every lane.
    ///
    /// # Safety
    /// `at` is readable, and in the wide form also `at + plane`.
    #[inline(always)]
    unsafe fn spread<S: Simd, V: Vector<S>>(simd: S, at: *const f64, plane: usize) -> Numbers<V> {
        // SAFETY: the caller's promise.
        unsafe {
            let value = V::splat(simd, *at);
            if Self::PLANES == 1 {
                plain(value)
            } else {
                Numbers { value, power: V::splat(simd, *at.add(plane)) }
            }
        }
    }

    /// # Safety
    /// `V::LEN` values are writable at `at`, and in the wide form also at `at + plane`.
    #[inline(always)]
    unsafe fn store<S: Simd, V: Vector<S>>(numbers: Numbers<V>, at: *mut f64, plane: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            assert_unchecked(!at.is_null());
            numbers.value.store_slice(std::slice::from_raw_parts_mut(at, V::LEN));
            if Self::PLANES == 2 {
                numbers.power.store_slice(std::slice::from_raw_parts_mut(at.add(plane), V::LEN));
            }
        }
    }
}

pub(in crate::inference) struct Scaled;

impl Arithmetic for Scaled {
    const FORM: Form = Form::Scaled;

    #[inline(always)]
    fn zero<S: Simd, V: Vector<S>>(simd: S) -> Numbers<V> {
        plain(V::splat(simd, 0.0))
    }
    #[inline(always)]
    fn times<S: Simd, V: Vector<S>>(a: Numbers<V>, b: Numbers<V>) -> Numbers<V> {
        plain(a.value * b.value)
    }
    #[inline(always)]
    fn plus<S: Simd, V: Vector<S>>(a: Numbers<V>, b: Numbers<V>) -> Numbers<V> {
        plain(a.value + b.value)
    }
    #[inline(always)]
    fn times_plus<S: Simd, V: Vector<S>>(
        a: Numbers<V>,
        b: Numbers<V>,
        c: Numbers<V>,
    ) -> Numbers<V> {
        plain(a.value.mul_add(b.value, c.value))
    }
}

pub(super) struct Wide;

impl Wide {
    /// Mantissas grow by under four times the number of states a step. Kept under 2^256, three of
    /// them can still be multiplied.
    pub fn steps_between_tidying(states: usize) -> usize {
        256 / (3 + states.ilog2() as usize)
    }
}

impl Arithmetic for Wide {
    const FORM: Form = Form::Wide;

    #[inline(always)]
    fn zero<S: Simd, V: Vector<S>>(simd: S) -> Numbers<V> {
        Numbers { value: V::splat(simd, 1.0), power: V::splat(simd, ZERO_POWER) }
    }
    #[inline(always)]
    fn times<S: Simd, V: Vector<S>>(a: Numbers<V>, b: Numbers<V>) -> Numbers<V> {
        Numbers { value: a.value * b.value, power: a.power + b.power }
    }
    #[inline(always)]
    fn plus<S: Simd, V: Vector<S>>(a: Numbers<V>, b: Numbers<V>) -> Numbers<V> {
        let power = a.power.max(b.power);
        Numbers {
            value: a.value.mul_add(pow2(a.power - power), b.value * pow2(b.power - power)),
            power,
        }
    }
    #[inline(always)]
    fn tidy<S: Simd, V: Vector<S>>(a: Numbers<V>) -> Numbers<V> {
        let (value, power) = split(a.value);
        Numbers { value, power: (a.power + power).max(ZERO_POWER) }
    }
    #[inline(always)]
    fn probability<S: Simd, V: Vector<S>>(a: Numbers<V>) -> V {
        let a = Self::tidy(a);
        a.value * pow2(a.power.min(1000.0))
    }
}

pub(super) struct MaxPlus;

impl Arithmetic for MaxPlus {
    const FORM: Form = Form::Log;

    #[inline(always)]
    fn zero<S: Simd, V: Vector<S>>(simd: S) -> Numbers<V> {
        plain(V::splat(simd, f64::NEG_INFINITY))
    }
    #[inline(always)]
    fn times<S: Simd, V: Vector<S>>(a: Numbers<V>, b: Numbers<V>) -> Numbers<V> {
        plain(a.value + b.value)
    }
    #[inline(always)]
    fn plus<S: Simd, V: Vector<S>>(a: Numbers<V>, b: Numbers<V>) -> Numbers<V> {
        plain(a.value.max(b.value))
    }
}
