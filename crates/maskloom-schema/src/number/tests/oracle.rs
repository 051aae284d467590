//! Random combinations of numeric keywords, with a slow and obvious test of membership.

use fastrand::Rng;
use num_bigint::{BigInt, Sign};

use super::condition;
use crate::number::NumberSet;
use crate::work::Work;

/// More places than any text in these tests has.
const PLACES: usize = 100;

/// The value of a number without an exponent, in units of `10^-PLACES`.
pub fn exact(text: &str) -> BigInt {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    format!("{whole}{fraction:0<PLACES$}").parse().unwrap()
}

/// The shortest spelling of what [`exact`] returns.
pub fn spell(value: &BigInt) -> String {
    let digits = format!("{:0>1$}", value.magnitude().to_string(), PLACES + 1);
    let (whole, fraction) = digits.split_at(digits.len() - PLACES);
    let sign = if value.sign() == Sign::Minus { "-" } else { "" };
    format!("{sign}{whole}.{}", fraction.trim_end_matches('0')).trim_end_matches('.').to_owned()
}

#[derive(Debug)]
pub enum Formula {
    /// An operator of [`condition`] and its operands.
    Keyword(&'static str, Vec<String>),
    Both(Box<Formula>, Box<Formula>),
    Without(Box<Formula>, Box<Formula>),
}

impl Formula {
    /// A formula whose constants have at most `size` digits on each side of the point.
    pub fn random(rng: &mut Rng, size: usize, depth: u32) -> Self {
        if depth > 0 {
            let both = rng.u8(..5) < 3;
            let [left, right] =
                [depth - 1, rng.u32(..depth)].map(|depth| Box::new(Self::random(rng, size, depth)));
            return if both { Self::Both(left, right) } else { Self::Without(left, right) };
        }
        let operator = rng.choice(["int", ">=", ">", "<=", "<", "%", "%", "="]).unwrap();
        let operands = match operator {
            "int" => Vec::new(),
            "=" => (0..rng.usize(1..12)).map(|_| constant(rng, size)).collect(),
            "%" => vec![step(rng, size)],
            _ => vec![constant(rng, size)],
        };
        Self::Keyword(operator, operands)
    }

    pub fn holds(&self, value: &BigInt) -> bool {
        match self {
            Self::Both(left, right) => left.holds(value) && right.holds(value),
            Self::Without(left, right) => left.holds(value) && !right.holds(value),
            Self::Keyword("int", _) => value % exact("1") == BigInt::ZERO,
            Self::Keyword(operator, operands) => {
                operands.iter().map(|text| exact(text)).any(|operand| match *operator {
                    ">=" => *value >= operand,
                    ">" => *value > operand,
                    "<=" => *value <= operand,
                    "<" => *value < operand,
                    "%" => value % operand == BigInt::ZERO,
                    _ => *value == operand,
                })
            }
        }
    }

    /// Disjoint sets that together hold the formula's numbers.
    pub fn sets(&self) -> Vec<NumberSet> {
        let work = &mut Work::default();
        match self {
            Self::Keyword(operator, operands) => {
                vec![condition(&format!("{operator}{}", operands.join(",")))]
            }
            Self::Both(left, right) => {
                let (left, right) = (left.sets(), right.sets());
                let pairs = left.iter().flat_map(|this| right.iter().map(move |that| (this, that)));
                pairs.filter_map(|(this, that)| this.intersect(that, work).unwrap()).collect()
            }
            Self::Without(left, right) => right.sets().iter().fold(left.sets(), |rest, gone| {
                rest.iter().flat_map(|set| set.subtract(gone, work).unwrap()).collect()
            }),
        }
    }

    /// Values on and around the constants and their multiples.
    pub fn probes(&self, rng: &mut Rng) -> Vec<BigInt> {
        match self {
            Self::Both(left, right) | Self::Without(left, right) => {
                [left.probes(rng), right.probes(rng)].concat()
            }
            Self::Keyword(_, operands) => {
                let mut probes = vec![BigInt::ZERO];
                for value in operands.iter().map(|text| exact(text)) {
                    let nudge = BigInt::from(10).pow(PLACES as u32 - rng.u32(..=32));
                    let multiple = &value * rng.i32(-30..30);
                    probes.extend([&value + &nudge, &value - nudge, multiple, value]);
                }
                probes
            }
        }
    }
}

fn constant(rng: &mut Rng, size: usize) -> String {
    let sign = if rng.u8(..3) == 0 { "-" } else { "" };
    let places = if rng.bool() { 0 } else { size };
    let [whole, fraction] = [size, places].map(|most| {
        let alphabet = rng.choice(["0123456789", "0123456789", "09", "9", "0001"]).unwrap();
        (0..rng.usize(..=most))
            .map(|_| char::from(rng.choice(alphabet.bytes()).unwrap()))
            .collect::<String>()
    });
    spell(&exact(&format!("{sign}0{whole}.{fraction}")))
}

fn step(rng: &mut Rng, size: usize) -> String {
    let usual = ["0.01", "0.1", "0.25", "0.3", "1", "1.5", "2", "3", "5", "7", "10", "12", "100"];
    match constant(rng, size).trim_start_matches('-') {
        text if text != "0" && rng.bool() => text.to_owned(),
        _ => rng.choice(usual).unwrap().to_owned(),
    }
}
