//! A recursion's state between two steps, from which it can resume.

use serde::{Deserialize, Serialize};

use super::form::{Extended, Form, pow2, width_for};

/// The weights predicted for a step, before its score.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Edge {
    form: Form,
    states: usize,
    /// Its largest number is near one.
    row: Vec<f64>,
}

/// Where a run starts from, or what weighs its last step.
#[derive(Clone, Copy)]
pub(super) enum Boundary<'a> {
    /// The chain's own start or end weights.
    Natural,
    /// No knowledge: one for every state.
    Flat,
    Given(&'a Edge),
}

impl<'a> Boundary<'a> {
    /// This boundary as a row in `form`: one of the chain's two, or `spare` filled in.
    #[inline]
    pub fn row<'r>(
        self,
        form: Form,
        natural: &'r [f64],
        flat: &'r [f64],
        spare: &'r mut [f64],
    ) -> &'r [f64] {
        match self {
            Self::Natural => natural,
            Self::Flat => flat,
            Self::Given(edge) => {
                edge.write(form, spare);
                spare
            }
        }
    }

    /// Writes this boundary into `row`.
    #[inline]
    pub fn write(self, form: Form, natural: &[f64], flat: &[f64], row: &mut [f64]) {
        match self {
            // A fixed size spares the shortest rows a call to `memcpy`.
            Self::Natural if row.len() == 4 => row[..4].copy_from_slice(&natural[..4]),
            Self::Natural => row.copy_from_slice(natural),
            Self::Flat => row.copy_from_slice(flat),
            Self::Given(edge) => edge.write(form, row),
        }
    }

    /// `edge` if there is one, and otherwise the chain's own weights.
    pub fn or_natural(edge: Option<&'a Edge>) -> Self {
        edge.map_or(Self::Natural, Self::Given)
    }
}

impl Edge {
    /// An edge with the given probabilities, for recursions that use `form`.
    pub fn new(form: Form, states: usize, probability: impl Fn(usize) -> f64) -> Self {
        let mut row = vec![0.0; width_for(states) * form.planes()];
        form.encode(&mut row, (0..states).map(probability));
        Self { form, states, row }
    }

    /// An edge that only `replace` makes meaningful.
    pub fn empty(states: usize) -> Self {
        Self { form: Form::Scaled, states, row: Vec::new() }
    }

    /// Takes the value of `row`, and returns the logarithm of the factor divided out of it.
    #[inline]
    pub fn replace(&mut self, form: Form, row: &[f64]) -> f64 {
        self.form = form;
        self.row.clear();
        self.row.extend_from_slice(row);
        let sizes = &mut self.row[row.len() - width_for(self.states)..][..self.states];
        let top = sizes.iter().fold(f64::MIN, |top, &size| if size > top { size } else { top });
        if form == Form::Scaled {
            let power = Extended::new(top).1;
            sizes.iter_mut().for_each(|size| *size *= pow2(-power));
            return power * std::f64::consts::LN_2;
        }
        sizes.iter_mut().for_each(|size| *size -= top);
        if form == Form::Wide { top * std::f64::consts::LN_2 } else { top }
    }

    /// Writes this edge as a row. Only the scaled and wide forms convert into each other.
    #[inline]
    pub fn write(&self, form: Form, row: &mut [f64]) {
        if form == self.form {
            return row.copy_from_slice(&self.row);
        }
        form.fill(row, 0.0);
        (0..self.states).for_each(|state| form.set(row, state, self.form.get(&self.row, state)));
    }

    /// Its row, if that is scaled and fills one vector of `WIDTH`.
    #[inline]
    pub fn scaled_row<const WIDTH: usize>(&mut self) -> Option<&mut [f64; WIDTH]> {
        self.row.as_mut_slice().try_into().ok().filter(|_| self.form == Form::Scaled)
    }

    pub fn log_total(&self) -> f64 {
        self.form.log_total([&self.row], self.states)
    }

    /// The logarithm of each state's weight.
    pub fn logs(&self) -> impl Iterator<Item = f64> {
        (0..self.states).map(|state| self.form.log(&self.row, state))
    }

    /// Whether both edges give the states the same proportions.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let shift = self.log_total() - other.log_total();
        let close = |(a, b): (f64, f64)| {
            a == b || (a - b - shift).abs() <= AGREEMENT * (1.0 + 0.01 * a.abs().min(b.abs()))
        };
        self.logs().zip(other.logs()).all(close)
    }

    /// Whether a deserialised edge is fit for sums over `states` states.
    pub fn is_sound(&self, states: usize) -> bool {
        let width = width_for(states);
        self.states == states
            && self.form != Form::Log
            && self.row.len() == width * self.form.planes()
            && self.row.iter().all(|value| value.is_finite())
            && self.row[..width].iter().all(|&value| value >= 0.0)
            && self.log_total().is_finite()
    }
}

/// The relative difference up to which two pieces of a sequence count as agreeing where they meet.
pub(super) const AGREEMENT: f64 = 1e-12;
