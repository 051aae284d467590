//! Other spellings of the text of a JSON number.

/// The number as Python writes it after reading it: the `repr` of an `int` or a `float`.
pub fn python_number(text: &str) -> String {
    if !text.contains(['.', 'e', 'E']) {
        return plain_number(text);
    }
    let Some(value) = text.parse::<f64>().ok().filter(|value| value.is_finite()) else {
        return text.to_owned();
    };
    let scientific = format!("{value:e}");
    let (digits, exponent) = scientific.split_once('e').expect("`{:e}` writes an exponent");
    let exponent: i32 = exponent.parse().expect("`{:e}` writes a whole exponent");
    match exponent {
        -4..16 if value.fract() == 0.0 => format!("{value:.1}"),
        -4..16 => value.to_string(),
        _ => format!("{digits}e{exponent:+03}"),
    }
}

/// The same value with no exponent and no needless zero, point or sign.
///
/// An exponent too large to write out is left as it is.
pub fn plain_number(text: &str) -> String {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let Ok(exponent) = exponent.parse::<i16>() else { return text.to_owned() };
    let unsigned = mantissa.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let padding = "0".repeat(exponent.unsigned_abs().into());
    let digits = format!("{padding}{whole}{fraction}{padding}");
    let point = (padding.len() + whole.len()).saturating_add_signed(exponent.into());
    let sign = if mantissa.starts_with('-') { "-" } else { "" };
    match (digits[..point].trim_start_matches('0'), digits[point..].trim_end_matches('0')) {
        ("", "") => "0".to_owned(),
        (whole, "") => format!("{sign}{whole}"),
        (whole, fraction) => format!("{sign}{whole:0>1}.{fraction}"),
    }
}

/// Whether a reader that holds numbers as `f64` can tell this one from every other.
pub fn is_exact_in_f64(text: &str) -> bool {
    let plain = plain_number(text);
    plain.trim_start_matches(['-', '0', '.']).replace('.', "").len() <= f64::DIGITS as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn python_switches_to_exponents_at_its_own_limits() {
        let cases = [
            ("-0", "0"),
            ("-0.0", "-0.0"),
            ("1.50", "1.5"),
            ("1e2", "100.0"),
            ("0.0001", "0.0001"),
            ("0.00001", "1e-05"),
            ("1e15", "1000000000000000.0"),
            ("12e15", "1.2e+16"),
            ("123456789012345678901234", "123456789012345678901234"),
        ];
        for (text, python) in cases {
            assert_eq!(python_number(text), python);
        }
    }

    #[test]
    fn plain_numbers_keep_their_value() {
        let cases = [("-0.0", "0"), ("12.0", "12"), ("1.5E+2", "150"), ("-25e-3", "-0.025")];
        for (text, plain) in cases {
            assert_eq!(plain_number(text), plain);
        }
        assert!(is_exact_in_f64("0.000000000000000000125"));
        assert!(!is_exact_in_f64("9007199254740993"));
    }
}
