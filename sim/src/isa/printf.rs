//! C's `printf` formats, read from a kernel's memory.

use crate::exec::{Context, Step};
use crate::ptx::{Kind, Type};

/// A bound on widths and precisions, which a kernel may compute.
const MAX_FIELD: usize = 4096;

/// The bytes up to a NUL, or the first `limit`.
pub fn string_at(cx: &Context, lane: usize, address: u64, limit: usize) -> Step<Vec<u8>> {
    if address == 0 {
        return Ok(b"(null)".into());
    }
    let mut bytes = Vec::new();
    while bytes.len() < limit {
        let mut byte = [0];
        cx.peek(lane, address.wrapping_add(bytes.len() as u64), &mut byte)?;
        if byte == [0] {
            break;
        }
        bytes.extend(byte);
    }
    Ok(bytes)
}

/// The packed arguments, each at its natural alignment.
struct Arguments<'a, 'c> {
    cx: &'a Context<'c>,
    lane: usize,
    start: u64,
    offset: u64,
    taken: u64,
}

impl Arguments<'_, '_> {
    fn next(&mut self, bytes: usize) -> Step<u64> {
        let (mut value, offset) = ([0; 8], self.offset.next_multiple_of(bytes as u64));
        self.cx.peek(self.lane, self.start.wrapping_add(offset), &mut value[..bytes])?;
        (self.offset, self.taken) = (offset + bytes as u64, self.taken + 1);
        Ok(u64::from_le_bytes(value))
    }

    /// A width or a precision: digits, or `*` for an argument.
    fn field(&mut self, text: &mut &[u8]) -> Step<i64> {
        if take_while(text, |byte| byte == b'*').is_empty() {
            let digits = take_while(text, |byte| byte.is_ascii_digit());
            return Ok(digits
                .iter()
                .fold(0, |value, digit| (value * 10 + i64::from(digit - b'0')).min(MAX_FIELD as i64)));
        }
        Ok(i64::from(self.next(4)? as i32).clamp(-(MAX_FIELD as i64), MAX_FIELD as i64))
    }
}

fn take_while<'t>(text: &mut &'t [u8], test: impl Fn(u8) -> bool) -> &'t [u8] {
    let (taken, rest) = text.split_at(text.iter().position(|&byte| !test(byte)).unwrap_or(text.len()));
    *text = rest;
    taken
}

/// Everything between a `%` and its conversion letter.
struct Spec<'t> {
    flags: &'t [u8],
    /// Negative to pad on the right.
    width: i64,
    precision: Option<usize>,
    integer_bits: u32,
}

/// Returns the text, and the number of arguments that it used, which is what CUDA's `printf` returns.
pub fn format(cx: &Context, lane: usize, format: u64, arguments: u64) -> Step<(String, u64)> {
    let format = string_at(cx, lane, format, usize::MAX)?;
    let mut arguments = Arguments { cx, lane, start: arguments, offset: 0, taken: 0 };
    let (mut rest, mut output) = (&format[..], Vec::new());
    loop {
        output.extend(take_while(&mut rest, |byte| byte != b'%'));
        let whole = rest;
        if rest.split_off_first().is_none() {
            return Ok((String::from_utf8_lossy(&output).into_owned(), arguments.taken));
        }
        let spec = Spec::parse(&mut rest, &mut arguments)?;
        let converted = rest.split_off_first().map(|&letter| spec.convert(letter, &mut arguments)).transpose()?;
        output.extend(converted.flatten().unwrap_or_else(|| whole[..whole.len() - rest.len()].into()));
    }
}

impl<'t> Spec<'t> {
    fn parse(text: &mut &'t [u8], arguments: &mut Arguments) -> Step<Self> {
        let flags = take_while(text, |byte| b"-+ #0".contains(&byte));
        let width = arguments.field(text)?;
        let has_precision = !take_while(text, |byte| byte == b'.').is_empty();
        let precision = if has_precision { usize::try_from(arguments.field(text)?).ok() } else { None };
        let integer_bits = match take_while(text, |byte| b"hlzjtL".contains(&byte)) {
            b"" => 32,
            b"h" => 16,
            b"hh" => 8,
            _ => 64,
        };
        Ok(Self { flags, width: if flags.contains(&b'-') { -width.abs() } else { width }, precision, integer_bits })
    }

    /// Returns `None` for an unknown letter, which is printed as it stands.
    fn convert(&self, letter: u8, arguments: &mut Arguments) -> Step<Option<Vec<u8>>> {
        let text = match letter {
            b'%' => vec![b'%'],
            b'c' => self.pad("", &[arguments.next(4)? as u8], false),
            b's' => {
                let address = arguments.next(8)?;
                self.pad(
                    "",
                    &string_at(arguments.cx, arguments.lane, address, self.precision.unwrap_or(usize::MAX))?,
                    false,
                )
            }
            b'p' => match arguments.next(8)? {
                0 => self.pad("", b"(nil)", false),
                address => self.pad("0x", format!("{address:x}").as_bytes(), false),
            },
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                self.integer(letter, arguments.next(self.integer_bits.max(32) as usize / 8)?)
            }
            _ if b"fegaFEGA".contains(&letter) => self.float(letter, f64::from_bits(arguments.next(8)?)),
            _ => return Ok(None),
        };
        Ok(Some(if b"XFEGA".contains(&letter) { text.to_ascii_uppercase() } else { text }))
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        let asked = ["+", " "].into_iter().find(|sign| self.flags.contains(&sign.as_bytes()[0]));
        if is_negative { "-" } else { asked.unwrap_or("") }
    }

    fn pad(&self, prefix: &str, body: &[u8], may_use_zeros: bool) -> Vec<u8> {
        let missing = (self.width.unsigned_abs() as usize).saturating_sub(prefix.len() + body.len());
        match (self.width < 0, may_use_zeros && self.flags.contains(&b'0')) {
            (true, _) => [prefix.as_bytes(), body, &vec![b' '; missing]].concat(),
            (false, true) => [prefix.as_bytes(), &vec![b'0'; missing], body].concat(),
            (false, false) => [&vec![b' '; missing], prefix.as_bytes(), body].concat(),
        }
    }

    fn integer(&self, letter: u8, bits: u64) -> Vec<u8> {
        let is_signed = matches!(letter, b'd' | b'i');
        let value = Type::new(if is_signed { Kind::Signed } else { Kind::Unsigned }, self.integer_bits).widen(bits);
        let (magnitude, digits, marks_base) =
            (value.unsigned_abs(), self.precision.unwrap_or(1), self.flags.contains(&b'#'));
        let (prefix, body) = match letter {
            b'x' | b'X' => (if marks_base && value != 0 { "0x" } else { "" }, format!("{magnitude:0digits$x}")),
            b'o' => (if marks_base && value != 0 { "0" } else { "" }, format!("{magnitude:0digits$o}")),
            _ => (if is_signed { self.sign(value < 0) } else { "" }, format!("{magnitude:0digits$}")),
        };
        self.pad(prefix, if digits == 0 && value == 0 { b"" } else { body.as_bytes() }, self.precision.is_none())
    }

    fn float(&self, letter: u8, value: f64) -> Vec<u8> {
        let (magnitude, digits, keeps_zeros) = (value.abs(), self.precision.unwrap_or(6), self.flags.contains(&b'#'));
        let (mut number, exponent) = match letter.to_ascii_lowercase() {
            _ if !value.is_finite() => (if value.is_nan() { "nan" } else { "inf" }.to_owned(), String::new()),
            b'f' => (format!("{magnitude:.digits$}"), String::new()),
            b'a' => hexadecimal(magnitude, self.precision),
            letter => {
                let decimals = if letter == b'e' { digits } else { digits.max(1) - 1 };
                let (mantissa, power) = scientific(magnitude, decimals);
                match decimals as i32 - power {
                    decimals @ 0.. if letter == b'g' && power >= -4 => {
                        (format!("{magnitude:.*}", decimals as usize), String::new())
                    }
                    _ => (mantissa, format!("e{power:+03}")),
                }
            }
        };
        match number.contains('.') {
            true if letter.eq_ignore_ascii_case(&b'g') && !keeps_zeros => number = trim_fraction(&number).into(),
            false if keeps_zeros && value.is_finite() => number.push('.'),
            _ => {}
        }
        self.pad(self.sign(value.is_sign_negative()), (number + &exponent).as_bytes(), value.is_finite())
    }
}

fn trim_fraction(number: &str) -> &str {
    number.trim_end_matches('0').trim_end_matches('.')
}

fn scientific(magnitude: f64, decimals: usize) -> (String, i32) {
    let text = format!("{magnitude:.decimals$e}");
    let (mantissa, power) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.into(), power.parse().unwrap_or(0))
}

fn hexadecimal(magnitude: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let (field, fraction) = ((magnitude.to_bits() >> 52) as i32, magnitude.to_bits() << 12 >> 12);
    let kept = precision.unwrap_or(DIGITS).min(DIGITS);
    let significand = (fraction | u64::from(field != 0) << 52) as f64;
    let rounded = (significand / 16f64.powi((DIGITS - kept) as i32)).round_ties_even() as u64;
    let digits = format!("{rounded:0width$x}", width = kept + 1);
    let number = format!("0x{}.{:0<width$}", &digits[..1], &digits[1..], width = precision.unwrap_or(0));
    let number = if precision.is_none() { trim_fraction(&number) } else { number.trim_end_matches('.') };
    (number.into(), format!("p{:+}", if magnitude == 0.0 { 0 } else { field.max(1) - 1023 }))
}
