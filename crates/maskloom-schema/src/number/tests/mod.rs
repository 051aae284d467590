//! Boundary cases, as a list of keywords and the texts that it accepts and rejects.

mod oracle;
mod properties;

use super::*;

fn decimal(text: &str) -> Decimal {
    Decimal::parse(text).unwrap()
}

/// The set of one condition: `int`, `>=1`, `>1`, `<=1`, `<1`, `%2` or `=1,2,3`.
fn condition(text: &str) -> NumberSet {
    let (operator, operand) = text.split_at(text.find(|c| !"<>=%".contains(c)).unwrap());
    match operator {
        ">=" | ">" => NumberSet::at_least(decimal(operand), operator == ">"),
        "<=" | "<" => NumberSet::at_most(decimal(operand), operator == "<"),
        "%" => NumberSet::multiples_of(decimal(operand)),
        "=" => NumberSet::values(operand.split(',').map(decimal)).unwrap(),
        _ => NumberSet::integers(),
    }
}

/// The set that meets all conditions. `!` negates one.
fn try_set(conditions: &str) -> Result<Option<NumberSet>, Exhausted> {
    let work = &mut Work::default();
    conditions.split_whitespace().try_fold(Some(NumberSet::any()), |set, text| {
        match (set, text.strip_prefix('!')) {
            (None, _) => Ok(None),
            (Some(set), None) => set.intersect(&condition(text), work),
            (Some(set), Some(text)) => Ok(set.subtract(&condition(text), work)?.pop()),
        }
    })
}

fn set(conditions: &str) -> NumberSet {
    try_set(conditions).unwrap().unwrap()
}

/// Feeds `text` a byte at a time, as the byte machine does.
fn spells(set: &NumberSet, text: &str) -> bool {
    let text = text.as_bytes();
    (1..=text.len()).all(|end| set.allows_prefix(&text[..end])) && set.accepts(text)
}

fn completed(set: &NumberSet, text: &str) -> String {
    let mut out = text.as_bytes().to_vec();
    set.complete(text.as_bytes(), &mut out);
    assert!(
        text.is_empty() || out.len() - text.len() <= set.longest_completion(),
        "{set:?}: {text}"
    );
    String::from_utf8(out).unwrap()
}

fn runs(set: &NumberSet, text: &str, digits: u32) -> Vec<(u32, u32)> {
    let mut runs = Vec::new();
    set.digit_runs(text.as_bytes(), digits, |first, last| runs.push((first, last)));
    runs
}

#[test]
fn decimals_are_read_exactly() {
    for (text, shortest) in [
        ("-0.0e5", "0"),
        ("0e99999999999999999999999", "0"),
        ("12.50", "12.5"),
        ("1200", "1200"),
        ("-1.25E+1", "-12.5"),
        ("100.5e-5", "0.001005"),
        ("0.05e2", "5"),
        ("9223372036854775807", "9223372036854775807"),
    ] {
        assert_eq!(decimal(text).to_string(), shortest);
        assert_eq!(decimal(text), decimal(shortest));
    }
    assert_eq!(decimal("1.7976931348623157e308").to_string().len(), 309);
    assert_eq!(decimal("5e-324").to_string().len(), 326);
    assert_eq!(decimal("1e1099").to_string().len(), MAX_DIGITS);
    for text in ["1e1100", "1e-1100", "1e99999999999999999999", "0.01e-99999999999999999999"] {
        assert_eq!(Decimal::parse(text), Err(TooLong), "{text}");
    }
    let ascending = ["-100.5", "-100", "-9", "-0.01", "0", "0.009", "0.01", "1", "10", "10.5"];
    assert!(ascending.map(decimal).is_sorted_by(|a, b| a < b));
    let clamped = ["-3", "0.9", "2e9", "18446744073709551614", "2e19"];
    assert_eq!(
        clamped.map(|text| decimal(text).to_u64_saturating()),
        [0, 0, 2_000_000_000, u64::MAX - 1, u64::MAX]
    );
}

#[test]
fn boundaries_fall_where_the_keywords_say() {
    for (conditions, accepted, rejected) in [
        ("", "0 -0.5 1e-7 6.02E+23", "1. 1e 1e+ 1e100 -"),
        ("int", "0 -0 120", "1.0 1e2"),
        ("%1", "1.0 -0.0", "1.5 1e2"),
        (">=0.75", "0.75 0.8 0.7501 100", "0.7499 0.7 -0.75"),
        (">5 <=6", "5.01 6 6.00", "5 5.0 6.01 1.5"),
        ("int >=8.5 <101", "9 10 100", "8 101 1 9.5 1000"),
        ("int >=-9007199254740991", "-9007199254740991", "-9007199254740992"),
        ("int <=18446744073709551615", "18446744073709551615", "18446744073709551616"),
        ("<972783798187987123879878123.18878137", "1", "972783798187987123879878123.188781371"),
        ("%0.25", "0.5 -1.75 3 2.250", "0.2 0.125 1.26 0.251"),
        ("%0.01 >0 <=1000000", "0.07 19.99 1000000", "0.001 19.995 0.00 1000000.01"),
        ("%0.0001", "0.0075", "0.00751"),
        ("%1.5", "0 4.5 -4.5", "35"),
        ("int %1e-8", "12391239123", "0.1"),
        ("int %0.123456789", "123456789", "100000000000"),
        ("int %7 >91 <=112", "98 105 112", "91 119 99 7 0"),
        ("int %4 %6 >=1 <=30", "12 24", "8 18 0 36"),
        ("!int", "0.5 -1.01", "0 1.0 -0"),
        ("=1,10,2.5 !=10", "1 1.0 2.50", "10 2"),
    ] {
        let set = set(conditions);
        for text in accepted.split(' ') {
            assert!(spells(&set, text), "{conditions} rejects {text}");
        }
        for text in rejected.split(' ') {
            assert!(!set.accepts(text.as_bytes()), "{conditions} accepts {text}");
        }
    }
}

#[test]
fn digit_limits_leave_no_dead_end() {
    let zeros = |count| "0".repeat(count);
    for conditions in ["", "int", ">=0", "%5"] {
        assert!(spells(&set(conditions), &format!("1{}", zeros(31))));
        assert!(!set(conditions).allows_prefix(format!("1{}", zeros(32)).as_bytes()));
    }
    assert!(spells(&set(">0"), &format!("0.{}1", zeros(31))));
    assert!(!set(">0").allows_prefix(format!("0.{}", zeros(32)).as_bytes()));
    assert!(!set("=1").allows_prefix(format!("1.{}", zeros(33)).as_bytes()));
    assert!(!set("%7").allows_prefix(format!("1{}", zeros(31)).as_bytes()));
    for constant in ["1.7976931348623157e308", "5e-324"] {
        assert!(spells(&set(&format!("<={constant}")), &decimal(constant).to_string()));
    }
    assert_eq!(completed(&set(">0 <1e-40"), ""), format!("0.{}1", zeros(40)));
    assert_eq!(completed(&set(&format!("int >{}", "9".repeat(32))), ""), format!("1{}", zeros(32)));
}

#[test]
fn an_exponent_has_two_digits_and_needs_an_open_set() {
    let any = NumberSet::any();
    assert_eq!(runs(&any, "1.5e", 2), [(0, 99)]);
    assert_eq!(runs(&any, "0E-1", 1), [(0, 9)]);
    assert!(runs(&any, "1e+", 3).is_empty() && runs(&any, "1e12", 1).is_empty());
    assert_eq!(completed(&any, "1e-"), "1e-0");
    assert!(!set(">=0").allows_prefix(b"1e") && runs(&set(">=0"), "1e", 1).is_empty());
}

#[test]
fn a_set_with_no_member_is_none() {
    for conditions in [
        ">1 <1",
        ">=1 <1",
        "int >1 <2",
        "%0.3 >0.3 <0.6",
        "%4 !%2",
        "int >=2 <=10 !%2 !%3 !%5 !%7",
        "int >=1 <=2 !=1,2",
        "int =0.5",
    ] {
        assert_eq!(try_set(conditions), Ok(None), "{conditions}");
    }
}

#[test]
fn equal_inputs_give_equal_sets() {
    assert_eq!(set("int >=1 <=9 %3"), set("%3.0 <=9 <=20 int >=1e0"));
    assert_eq!(set("!%2 !%4 !%3 !=6"), set("!%3 !%2"));
    assert_eq!(set(">=2 <=2"), set("=2.0"));
    assert_ne!(set("int"), set("%1"));
}

#[test]
fn a_subset_has_no_wider_spelling() {
    for (part, whole) in [("int", "%1"), ("int", ""), ("%4 >1", "%2 >=1"), ("=1,2", ">0")] {
        assert!(set(part).is_subset(&set(whole)), "{part} in {whole}");
        assert!(!set(whole).is_subset(&set(part)), "{whole} in {part}");
    }
    assert!(!set("=1e40").is_subset(&set(">0")));
}

#[test]
fn sizes_are_known_without_listing() {
    assert!(set("int").has_at_least(u64::MAX) && set(">0 <1").has_at_least(1 << 32));
    assert!(set("int >=-5 <=5").has_at_least(11) && !set("int >=-5 <=5").has_at_least(12));
    assert_eq!(set("int >=0 <=1e15").list(usize::MAX >> 20), None);
    assert_eq!(set("%0.5 >-1 <=1 !=0.5").list(3), Some(["-0.5", "0", "1"].map(decimal).to_vec()));
}

#[test]
fn long_lists_work_both_ways() {
    let threes = NumberSet::values((0..100_000).map(|n| decimal(&(3 * n).to_string()))).unwrap();
    assert_eq!(runs(&threes, "29999", 1), [(1, 1), (4, 4), (7, 7)]);
    assert_eq!(runs(&threes, "", 3), [(100, 999)]);
    let others = set("int").subtract(&threes, &mut Work::default()).unwrap().remove(0);
    assert!(spells(&others, "299998") && !spells(&others, "299997") && spells(&others, "300000"));
}

#[test]
fn what_would_blow_up_is_refused() {
    let many: Vec<_> = (100..140).map(|step| format!("!%{step}")).collect();
    assert_eq!(try_set(&many.join(" ")), Err(Exhausted));
    assert_eq!(try_set(&format!("%1{0}1 %1{0}3", "0".repeat(600))), Err(Exhausted));
    assert_eq!(set("%2").intersect(&set("%3"), &mut Work::new(10)), Err(Exhausted));
}
