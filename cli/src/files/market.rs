//! Matrix Market files. `sprs` reads the entries; it trusts the sizes and knows only the coordinate form, so those are
//! seen to here.

use sprs::io::{IoError, read_matrix_market_from_bufread};
use sprs::num_kinds::Pattern;

use super::{Array, DType, Order, Shape, text};

const BANNER: &str = "%%matrixmarket";

/// A matrix as a list, in which a symmetric file's entries stand on both sides. Those at one place add up.
#[derive(Debug, PartialEq)]
pub struct Entries {
    pub shape: [usize; 2],
    pub entries: Vec<([usize; 2], f64)>,
}

pub(super) fn is_market(start: &[u8]) -> bool {
    lower_case(start).trim_start().starts_with(BANNER)
}

fn lower_case(bytes: &[u8]) -> String {
    text::decode(bytes).trim_start_matches('\u{feff}').to_ascii_lowercase()
}

pub(super) fn parse(bytes: &[u8]) -> Result<Entries, String> {
    let text = lower_case(bytes);
    let lines = || (1..).zip(text.lines().map(str::trim)).filter(|line: &(usize, _)| !line.1.is_empty());
    let data = || lines().filter(|line| !line.1.starts_with('%'));
    let banner = Vec::from_iter(lines().next().into_iter().flat_map(|line| line.1.split_whitespace()));
    let [BANNER, "matrix", form @ ("coordinate" | "array"), field @ ("real" | "integer" | "pattern"), symmetry] =
        banner[..]
    else {
        return Err("its first line must name a matrix, `coordinate` or `array`, `real`, `integer` or `pattern`, and a symmetry".into());
    };
    // The first row of each column that a dense file has, counting from the diagonal.
    let from_diagonal = match symmetry {
        "general" => None,
        "symmetric" => Some(0),
        "skew-symmetric" if field == "pattern" => {
            return Err("a pattern has no signs, so it cannot be skew-symmetric".into());
        }
        "skew-symmetric" => Some(1),
        _ => return Err(format!("a real matrix is `general`, `symmetric` or `skew-symmetric`, not `{symmetry}`")),
    };
    let (number, sizes) = data().next().ok_or("it ends before the line with its sizes")?;
    let sizes: Result<Vec<usize>, _> = sizes.split_whitespace().map(str::parse).collect();
    let (shape, count) = match (form, sizes.as_deref(), from_diagonal) {
        ("coordinate", Ok(&[rows, columns, count]), _) => ([rows, columns], count),
        ("array", Ok(&[rows, columns]), None) => ([rows, columns], rows.saturating_mul(columns)),
        ("array", Ok(&[rows, columns]), Some(skipped)) => {
            let side = rows.saturating_sub(skipped);
            ([rows, columns], side.saturating_mul(side.saturating_add(1)) / 2)
        }
        _ => return Err(format!("line {number} should have its rows, its columns and, in coordinate form, a count")),
    };
    if from_diagonal.is_some() && shape[0] != shape[1] {
        return Err(format!("it says that it is {symmetry}, but is {}", Shape(&shape)));
    }
    let found = data().count() - 1;
    if found != count {
        return Err(format!("line {number} calls for {count} entries, and there are {found}"));
    }

    let field = if field == "pattern" { field } else { "real" };
    let mut plain = format!("{BANNER} matrix coordinate {field} {symmetry}\n{0} {0} {count}\n", usize::MAX);
    let mut places = (0..shape[1])
        .flat_map(|column| (from_diagonal.map_or(0, |it| column + it)..shape[0]).map(move |row| [row, column]));
    for (_, line) in data().skip(1) {
        let place = (form == "array").then(|| places.next()).flatten();
        plain.extend([
            &place.map_or(String::new(), |[row, column]| format!("{} {} ", row + 1, column + 1)),
            line,
            "\n",
        ]);
    }
    let mut rest = plain.as_bytes();
    let entries: Result<Vec<([usize; 2], f64)>, IoError> = match field {
        "pattern" => read_matrix_market_from_bufread::<Pattern, usize, _>(&mut rest)
            .map(|it| it.triplet_iter().map(|(_, at)| (at.into(), 1.0)).collect()),
        _ => read_matrix_market_from_bufread::<f64, usize, _>(&mut rest)
            .map(|it| it.triplet_iter().map(|(&value, at)| (at.into(), value)).collect()),
    };
    let entries = entries.map_err(|_| {
        let (number, line) = data().nth(count - rest.iter().filter(|&&byte| byte == b'\n').count()).unwrap_or_default();
        format!(
            "line {number}, `{:.60}`, is not an entry of a {symmetry} {field} matrix, whose indices count from 1",
            line.escape_debug().to_string()
        )
    })?;
    match entries.iter().find(|([row, column], _)| *row >= shape[0] || *column >= shape[1]) {
        Some(([row, column], _)) => {
            Err(format!("it has an entry at row {}, column {}, outside its {}", row + 1, column + 1, Shape(&shape)))
        }
        None => Ok(Entries { shape, entries }),
    }
}

impl Entries {
    pub(super) fn into_dense(self) -> Result<Array, String> {
        let dense = Shape(&self.shape).count().and_then(|len| Array::try_zeros(DType::F64, len));
        let mut dense = dense.ok_or_else(|| {
            format!(
                "{} does not fit in memory as a dense matrix; only `run matvec` keeps it sparse",
                Shape(&self.shape)
            )
        })?;
        for ([row, column], value) in self.entries {
            dense.values_mut::<f64>()[row * self.shape[1] + column] += value;
        }
        Ok(dense.reshaped(&self.shape, Order::RowMajor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dense(text: &str) -> Result<Vec<f64>, String> {
        Ok(parse(format!("%%MatrixMarket matrix {text}").as_bytes())?.into_dense()?.values().to_vec())
    }

    #[test]
    fn every_form_field_and_symmetry_is_read() {
        for (text, values) in [
            (
                "coordinate real general\r\n% a note\r\n\r\n2 2 3\r\n1 2 1.5E1\r\n 2\t1 -2\r\n1 2 1\r\n\r\n",
                [0.0, 16.0, -2.0, 0.0],
            ),
            ("coordinate integer symmetric\n2 2 2\n1 1 3\n2 1 4", [3.0, 4.0, 4.0, 0.0]),
            ("coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n", [0.0, 1.0, 1.0, 1.0]),
            ("coordinate real skew-symmetric\n2 2 1\n2 1 5\n", [0.0, -5.0, 5.0, 0.0]),
            ("array real general\n2 2\n1\n2\n3\n4\n", [1.0, 3.0, 2.0, 4.0]),
            ("array integer symmetric\n2 2\n1\n2\n3\n", [1.0, 2.0, 2.0, 3.0]),
            ("array real skew-symmetric\n2 2\n7\n", [0.0, -7.0, 7.0, 0.0]),
        ] {
            assert_eq!(dense(text).unwrap(), values, "{text}");
        }
    }

    #[test]
    fn a_damaged_file_is_told_what_is_wrong_and_where() {
        for (text, message) in [
            ("coordinate complex general\n1 1 1\n1 1 2 3", "`real`, `integer` or `pattern`"),
            ("coordinate pattern skew-symmetric\n2 2 1\n2 1", "a pattern has no signs"),
            ("coordinate real general\n% no more", "ends before the line with its sizes"),
            ("coordinate real general\n2 2\n", "line 2 should have its rows"),
            ("coordinate real general\n2 2 99999999999999\n1 1 1", "calls for 99999999999999 entries, and there are 1"),
            ("coordinate real general\n2 2 1\n1 1 1\n2 2 2", "calls for 1 entries, and there are 2"),
            ("coordinate real general\n2 2 3\n1 1 1\n\n2 2\n1 2 3", "line 5, `2 2`, is not an entry"),
            ("coordinate real general\n2 2 1\n0 1 1", "line 3, `0 1 1`, is not an entry"),
            ("coordinate real general\n2 2 1\n1 3 1", "row 1, column 3, outside its 2×2"),
            ("coordinate real symmetric\n2 3 0\n", "symmetric, but is 2×3"),
            ("coordinate real general\n4000000000 4000000000 0\n", "does not fit in memory"),
        ] {
            assert!(dense(text).is_err_and(|found| found.contains(message)), "{text}: {:?}", dense(text));
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::files::testing::seeded(512))]

        #[test]
        fn no_damage_makes_it_panic(place in 0..70usize, text in "[0-9 \n%.e-]{0,22}") {
            let mut file = String::from("%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n1 1 2.5\n3 2 -1e3\n");
            file.replace_range(place..place + 1, &text);
            let is_within = |it: Entries| it.entries.iter().all(|entry| entry.0[0] < it.shape[0] && entry.0[1] < it.shape[1]);
            assert!(parse(file.as_bytes()).map_or(true, is_within));
        }
    }
}
