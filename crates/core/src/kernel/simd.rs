//! Sixteen numbers at a time, in whatever vector registers the processor has.

use std::fmt::Debug;
use std::hint::select_unpredictable;
use std::ops::{Add, AddAssign, Div, Mul, Sub};

use bytemuck::Pod;
use pulp::Simd;

use super::memory::opaque_mask;

/// The number of values in a [`Row`]. In `f32` they fill one cache line.
pub const LANES: usize = 16;

/// Sixteen values in memory: one row of a [`Panel`](super::Panel).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Row<T>(pub [T; LANES]);

/// Runs `$body` compiled for the best instruction set of this processor, with `$simd` as its
/// token.
///
/// Only code inlined into the body gains those instructions: mark what it calls
/// `#[inline(always)]`, and use the macro inside each parallel task rather than around them.
#[doc(hidden)]
#[macro_export]
macro_rules! vectorized {
    (|$simd:ident| $body:expr) => {{
        use $crate::toolkit::pulp::{Arch, Scalar, Simd};
        match Arch::new() {
            #[cfg(target_arch = "x86_64")]
            Arch::V4($simd) => Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Arch::V3($simd) => Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            Arch::Neon($simd) => Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            _ => {
                let $simd = Scalar::new();
                $body
            }
        }
    }};
}

mod sealed {
    use super::{Pod, Simd};

    /// pulp's operations, which it names after their type, under one name for both types.
    pub trait Registers: Sized {
        type Register<S: Simd>: Pod;
        fn splat<S: Simd>(simd: S, value: Self) -> Register<Self, S>;
        fn binary<S: Simd>(simd: S, op: Binary, ab: [Register<Self, S>; 2]) -> Register<Self, S>;
        fn fused<S: Simd>(simd: S, abc: [Register<Self, S>; 3]) -> Register<Self, S>;
        fn if_less<S: Simd>(simd: S, abcd: [Register<Self, S>; 4]) -> Register<Self, S>;
        fn reduce_sum<S: Simd>(simd: S, a: Register<Self, S>) -> Self;
        fn reduce_max<S: Simd>(simd: S, a: Register<Self, S>) -> Self;
    }

    pub(super) type Register<T, S> = <T as Registers>::Register<S>;

    #[derive(Clone, Copy, Debug)]
    pub enum Binary {
        Add,
        Sub,
        Mul,
        Div,
        Min,
        Max,
    }
}

use sealed::{Binary, Register, Registers};

/// `f32` or `f64`: the precisions in which kernels run.
pub trait Real:
    Registers
    + Pod
    + Debug
    + Default
    + PartialOrd
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + AddAssign
{
    /// Whether this is `f32`.
    const SINGLE: bool;
    /// The relative rounding error of one operation.
    const EPSILON: f64;
    /// Rounds `value` to this precision.
    fn from_f64(value: f64) -> Self;
    /// Widens this value.
    fn to_f64(self) -> f64;
    /// This value if `keep` holds and otherwise 0, without a branch. It is for loops that use no
    /// vector registers, and keeps them from doing so.
    fn masked(self, keep: bool) -> Self;
}

macro_rules! real {
    ($t:ident, $register:ident, $splat:ident, $add:ident, $sub:ident, $mul:ident, $div:ident,
     $min:ident, $max:ident, $fused:ident, $less:ident, $select:ident, $sum:ident, $top:ident) => {
        impl Real for $t {
            const SINGLE: bool = size_of::<$t>() == 4;
            const EPSILON: f64 = $t::EPSILON as f64;
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as $t
            }
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
            #[inline(always)]
            fn masked(self, keep: bool) -> Self {
                Self::from_bits((u64::from(self.to_bits()) & opaque_mask(keep)) as _)
            }
        }

        impl Registers for $t {
            type Register<S: Simd> = S::$register;
            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$register {
                simd.$splat(value)
            }
            #[inline(always)]
            fn binary<S: Simd>(simd: S, op: Binary, [a, b]: [S::$register; 2]) -> S::$register {
                match op {
                    Binary::Add => simd.$add(a, b),
                    Binary::Sub => simd.$sub(a, b),
                    Binary::Mul => simd.$mul(a, b),
                    Binary::Div => simd.$div(a, b),
                    Binary::Min => simd.$min(a, b),
                    Binary::Max => simd.$max(a, b),
                }
            }
            #[inline(always)]
            fn fused<S: Simd>(simd: S, [a, b, c]: [S::$register; 3]) -> S::$register {
                simd.$fused(a, b, c)
            }
            #[inline(always)]
            fn if_less<S: Simd>(simd: S, [a, b, c, d]: [S::$register; 4]) -> S::$register {
                simd.$select(simd.$less(a, b), c, d)
            }
            #[inline(always)]
            fn reduce_sum<S: Simd>(simd: S, a: S::$register) -> Self {
                simd.$sum(a)
            }
            #[inline(always)]
            fn reduce_max<S: Simd>(simd: S, a: S::$register) -> Self {
                simd.$top(a)
            }
        }
    };
}

real! { f32, f32s, splat_f32s, add_f32s, sub_f32s, mul_f32s, div_f32s, min_f32s, max_f32s,
mul_add_e_f32s, less_than_f32s, select_f32s, reduce_sum_f32s, reduce_max_f32s }
real! { f64, f64s, splat_f64s, add_f64s, sub_f64s, mul_f64s, div_f64s, min_f64s, max_f64s,
mul_add_e_f64s, less_than_f64s, select_f64s, reduce_sum_f64s, reduce_max_f64s }

/// Sixteen values in registers of the instruction set `S`. Arithmetic is lane by lane.
#[derive(Clone, Copy, Debug)]
pub struct Lanes<T, S> {
    values: [T; LANES],
    simd: S,
}

/// Builds `Lanes` like `$like` from the value of `$register` for each register index `$i`.
macro_rules! each_register {
    ($like:expr, |$i:ident| $register:expr) => {{
        let mut result = $like;
        let registers: &mut [Register<T, S>] = bytemuck::cast_slice_mut(&mut result.values);
        for $i in 0..Self::REGISTERS {
            registers[$i] = $register;
        }
        result
    }};
}

impl<T: Real, S: Simd> Lanes<T, S> {
    /// How many of the processor's registers the sixteen values take.
    pub const REGISTERS: usize = size_of::<[T; LANES]>() / size_of::<Register<T, S>>();

    /// Reads a row.
    #[inline(always)]
    pub fn load(simd: S, row: &Row<T>) -> Self {
        Self {
            values: row.0,
            simd,
        }
    }

    /// Sixteen zeros.
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::splat(simd, T::default())
    }

    /// Sixteen copies of `value`.
    #[inline(always)]
    pub fn splat(simd: S, value: T) -> Self {
        each_register!(Self::load(simd, &Row::default()), |i| T::splat(simd, value))
    }

    /// The values, to be stored.
    #[inline(always)]
    pub fn row(self) -> Row<T> {
        Row(self.values)
    }

    #[inline(always)]
    fn register(&self, i: usize) -> Register<T, S> {
        bytemuck::cast_slice(&self.values)[i]
    }

    #[inline(always)]
    fn binary(self, op: Binary, b: Self) -> Self {
        each_register!(self, |i| T::binary(
            self.simd,
            op,
            [self.register(i), b.register(i)]
        ))
    }

    /// `self · b + c`, fused where the processor can.
    #[inline(always)]
    pub fn mul_add(self, b: Self, c: Self) -> Self {
        let simd = self.simd;
        each_register!(self, |i| T::fused(
            simd,
            [self.register(i), b.register(i), c.register(i)]
        ))
    }

    /// `self + weight · row`.
    #[inline(always)]
    pub fn add_scaled(self, weight: T, row: &Row<T>) -> Self {
        Self::splat(self.simd, weight).mul_add(Self::load(self.simd, row), self)
    }

    /// The smaller value of each lane.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        self.binary(Binary::Min, other)
    }

    /// The larger value of each lane.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.binary(Binary::Max, other)
    }

    /// `then` in the lanes where `self < bound`, and `otherwise` in the rest.
    #[inline(always)]
    pub fn if_less(self, bound: Self, then: Self, otherwise: Self) -> Self {
        each_register!(self, |i| T::if_less(
            self.simd,
            [
                self.register(i),
                bound.register(i),
                then.register(i),
                otherwise.register(i)
            ]
        ))
    }

    /// Keeps the lanes whose word has this bit set, and clears the others.
    #[inline(always)]
    pub fn where_set(mut self, words: &[u32; LANES], bit: usize) -> Self {
        for (value, word) in self.values.iter_mut().zip(words) {
            *value = select_unpredictable(word & 1 << bit != 0, *value, T::default());
        }
        self
    }

    /// A bit for each lane in which `self < bound`, for numbers that are not NaN.
    #[inline(always)]
    pub fn below(self, bound: Self) -> u32 {
        let mut bits = 0;
        for lane in 0..LANES {
            bits |= u32::from(self.values[lane] < bound.values[lane]) << lane;
        }
        bits
    }

    #[inline(always)]
    fn fold(self, op: Binary) -> Register<T, S> {
        let mut folded = self.register(0);
        for i in 1..Self::REGISTERS {
            folded = T::binary(self.simd, op, [folded, self.register(i)]);
        }
        folded
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub fn sum(self) -> T {
        T::reduce_sum(self.simd, self.fold(Binary::Add))
    }

    /// The largest lane.
    #[inline(always)]
    pub fn largest(self) -> T {
        T::reduce_max(self.simd, self.fold(Binary::Max))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<T: Real, S: Simd> $name for Lanes<T, S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.binary(Binary::$name, other)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd> Lanes<f32, S> {
    /// The polynomial with these coefficients, highest power first.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = Self::splat(self.simd, coefficients[0]);
        for &coefficient in &coefficients[1..] {
            sum = sum.mul_add(self, Self::splat(self.simd, coefficient));
        }
        sum
    }

    /// The natural logarithm of each lane, which must be a normal number above 0, to about 1e-7.
    #[inline(always)]
    pub fn ln(self) -> Self {
        // Each lane is `mantissa · 2^exponent`, with the mantissa between √½ and √2.
        let (mut mantissa, mut exponent) = (self, self);
        for lane in 0..LANES {
            let bits = self.values[lane].to_bits() as i32;
            let power = bits.wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
            mantissa.values[lane] = f32::from_bits(bits.wrapping_sub(power << 23) as u32);
            exponent.values[lane] = power as f32;
        }
        let one = Self::splat(self.simd, 1.0);
        let z = (mantissa - one) / (mantissa + one);
        let series = z * (z * z).polynomial([2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]);
        exponent.mul_add(Self::splat(self.simd, std::f32::consts::LN_2), series)
    }

    /// `e` to the power of each lane, which must lie in −87 to 87, to a relative 1e-6.
    #[inline(always)]
    pub fn exp(self) -> Self {
        use std::f32::consts::{LN_2, LOG2_E};
        // Adding 1.5·2²³ + 127 leaves the nearest integer, with its exponent bias, in the low bits.
        let rounder = Self::splat(self.simd, 12_583_039.0);
        let mut power = self.mul_add(Self::splat(self.simd, LOG2_E), rounder);
        let rest = (power - rounder).mul_add(Self::splat(self.simd, -LN_2), self);
        for lane in &mut power.values {
            *lane = f32::from_bits(lane.to_bits() << 23);
        }
        power
            * rest.polynomial([
                1.0 / 720.0,
                1.0 / 120.0,
                1.0 / 24.0,
                1.0 / 6.0,
                0.5,
                1.0,
                1.0,
            ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ln_matches_the_standard_library() {
        for step in -100..100 {
            let row = Row(std::array::from_fn(|lane| {
                1.03f32.powi(16 * step + lane as i32)
            }));
            let fast = vectorized!(|simd| Lanes::load(simd, &row).ln().row());
            for (x, y) in row.0.into_iter().zip(fast.0) {
                approx::assert_relative_eq!(y, x.ln(), epsilon = 2e-7, max_relative = 2e-7);
            }
        }
    }

    #[test]
    fn exp_matches_the_standard_library() {
        for step in 0..200 {
            let row = Row(std::array::from_fn(|lane| {
                -0.015 * (step * LANES + lane) as f32
            }));
            let fast = vectorized!(|simd| Lanes::load(simd, &row).exp().row());
            for (x, y) in row.0.into_iter().zip(fast.0) {
                approx::assert_relative_eq!(y, x.exp(), epsilon = 0.0, max_relative = 1e-6);
            }
        }
    }
}
