use proptest::prelude::*;

use super::*;
use crate::files::testing::{arrays, seeded};

fn read(text: impl AsRef<[u8]>) -> Array {
    let text = text.as_ref();
    parse(text, Layout::default()).unwrap_or_else(|cause| panic!("{:?}: {cause}", String::from_utf8_lossy(text))).array
}

fn matrix<T: crate::files::Scalar, const N: usize>(rows: &[[T; N]]) -> Array {
    Array::from_slice(rows.as_flattened()).reshaped(&[rows.len(), N], Order::RowMajor)
}

fn written(array: &Array, delimiter: char) -> Vec<u8> {
    let mut text = Vec::new();
    write(&mut text, array, delimiter).unwrap();
    text
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let forms = [
        "1.5,-2\n1234.25,4\n",
        "1.5;-2\r\n1234.25;4",
        "1.5\t-2\r1234.25\t4\r",
        "   1.5   -2\n1234.25 \t  4  \n",
        "1.5 | -2\n1234.25 | 4\n",
        "1.5, -2,\n1234.25, 4,\n",
        "1,5;-2\n1234,25;4\n",
        "1,5\t-2\n1.234,25\t4\n",
        "1,5 -2\n1234,25 4\n",
        "1,5;\u{2212}2\n1\u{a0}234,25;+4\n",
        "\"1,5\",\"-2\"\n\"1234,25\",\"4\"\n",
        "1.5,-2\n\"1,234.25\",4\n",
        "15e-1 -2.0D+00\n1.23425E3 4.\n",
        "\u{feff}1.5,-2\n1234.25,4\n\u{1a}",
        "sep=;\n1,5;-2\n1234,25;4\n",
        "# made by hand\n1.5,-2 # first\n\n% second\n,\n1234.25,4\n\n",
        "Run 7, 2024-01-02\n\nx,y\n1.5,-2\n1234.25,4\n",
        "Results of run 7\nx1 x2\n1.5 -2\n1234.25 4\n",
        "Title;;\n;;\n;\"mass\n(kg)\";\"a;b\"\n;1,5;-2\n;1234,25;4\n",
        "```\nratio,mass\n-,kg\n1.5,-2\n1234.25,4\n```\n",
        ",a,b\n0,1.5,-2\n1,1234.25,4\n",
        ",0,1\n0,1.5,-2\n1,1234.25,4\n",
        "\"\",\"V1\",\"V2\"\n\"1\",1.5,-2\n\"2\",1234.25,4\n",
    ];
    for form in forms {
        assert_eq!(read(form), matrix(&[[1.5, -2.0], [1234.25, 4.0]]), "{form:?}");
    }
}

#[test]
fn numbers_of_three_digits_between_spaces_are_not_run_together() {
    assert_eq!(read("100 200\t300"), matrix(&[[100i64, 200, 300]]));
    assert_eq!(read("1,5 200,5"), matrix(&[[1.5, 200.5]]));
}

#[test]
fn utf16_and_latin1_are_read() {
    for text in ["\u{feff}µs\t°C\r\n1\t2\r\n", "us\t°C\r\n1\t2\r\n"] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(read(text.encode_utf16().flat_map(order).collect::<Vec<_>>()), matrix(&[[1i64, 2]]));
        }
    }
    assert_eq!(read(b"\xb5s;\xb0C\n1;2\n"), matrix(&[[1i64, 2]]));
}

#[test]
fn the_type_is_the_first_of_i64_u64_and_f64_that_holds_every_cell() {
    assert_eq!(read("9007199254740993 -1"), matrix(&[[(1i64 << 53) + 1, -1]]));
    assert_eq!(read("1 18446744073709551615"), matrix(&[[1, u64::MAX]]));
    assert_eq!(read("-1 18446744073709551615"), matrix(&[[-1.0, u64::MAX as f64]]));
    assert_eq!(read("1 NaN -Infinity inf -0"), matrix(&[[1.0, f64::NAN, f64::NEG_INFINITY, f64::INFINITY, -0.0]]));
}

#[test]
fn one_column_of_decimal_commas_needs_evidence_or_the_flag() {
    let unsure = parse(b"1,5\n2,25\n", Layout::default()).unwrap();
    assert_eq!(unsure.array, matrix(&[[1i64, 5], [2, 25]]));
    assert!(unsure.notes[0].contains("--decimal comma"));
    assert_eq!(
        parse(b"1,5\n2,25\n", Layout { decimal: Some(DecimalMark::Comma), ..Layout::default() }).unwrap().array,
        matrix(&[[1.5], [2.25]])
    );
    assert_eq!(read("mass\n1,5\n2,05\n"), matrix(&[[1.5], [2.05]]));
    assert_eq!(read("year,month\n2024,01\n"), matrix(&[[2024i64, 1]]));
}

#[test]
fn a_mistake_is_refused_with_its_line_and_cause() {
    let cases = [
        ("1,2,3\n4,5\n", "line 2 has 2 values, but line 1 has 3"),
        ("1 2\n\n3 4 5\n", "line 3 has 3 values, but line 1 has 2"),
        ("1,2\n3\n", "line 2 has 1 value, but line 1 has 2"),
        ("1,2\n3,four\n", "line 2, column 2: \"four\" is not a number"),
        ("1,two,3\n4,5,6\n", "line 1, column 2: \"two\""),
        ("one,2,3\n4,5,6\n", "line 1, column 1: \"one\""),
        ("1 two 3", "line 1, column 2: \"two\""),
        ("1O.5\n2\n", "line 1, column 1: \"1O.5\""),
        ("x\nNA\n2\n", "line 2, column 1: \"NA\""),
        ("1\n#DIV/0!\n3\n", "line 2, column 1: \"#DIV/0!\""),
        ("1,2\n3,4\nTotal,6\n", "line 3, column 1: \"Total\""),
        ("1,2,3\n4,,6\n", "line 2, column 2 is empty"),
        ("1,,3\n4,5,6\n", "line 1, column 2 is empty"),
        ("1,234\t5\n", "line 1: the comma in \"1,234\" may mark decimals or thousands"),
        ("1,5\n2,05\n", "line 1: \"1,5\" may be two values, or one with a decimal comma"),
        ("1;2;3.000\n", "line 1: the point in \"3.000\" may mark decimals or thousands"),
        ("x\n1.5\n\"\"\n2\n", "line 3, column 1 is empty"),
        ("１．５\n2\n", "line 1, column 1"),
        ("1,5;2.5\n", "line 1, column 2: \"2.5\""),
        ("a,b\n1,2\n########,4\n", "line 3, column 1: \"########\""),
        ("1\n#Н/Д\n", "line 2, column 1"),
        ("sales\n1,234\n12,000\n999\n", "may mark thousands; pass --decimal"),
        ("a,b,c\n1,,3\n2,,4\n", "line 2, column 2 is empty; give it a number or nan, or pass --missing"),
        ("a,b,c\n1,2,\n", "line 2, column 3 is empty"),
        ("x,y\nann,1\nbob,2\n", "--index-column"),
        ("just,words\n", "no row of numbers"),
    ];
    for (text, cause) in cases {
        let message = parse(text.as_bytes(), Layout::default()).expect_err(text);
        assert!(message.contains(cause), "{text:?}: {message}");
    }
}

#[test]
fn flags_settle_a_layout_and_notes_name_them() {
    let (plain, nan) = (Layout::default(), f64::NAN);
    let with = |text: &str, layout| parse(text.as_bytes(), layout).unwrap_or_else(|cause| panic!("{text:?}: {cause}"));
    let (header, labels) = (Layout { header: true, ..plain }, Layout { index_column: true, ..plain });
    for (text, layout, flag) in [
        ("0,1\n1.5,2\n3,4\n", header, "--header"),
        ("\"V1\" \"V2\"\n\"1\" 1.5 2\n\"2\" 3 4\n", labels, "--index-column"),
    ] {
        assert!(with(text, plain).notes.concat().contains(flag));
        assert_eq!(with(text, layout).array, matrix(&[[1.5, 2.0], [3.0, 4.0]]));
    }
    assert_eq!(with("day;a\n2024-01-02;1,5\n\"x; y\";2\n", labels).array, matrix(&[[1.5], [2.0]]));
    let gaps = with("a,b,c\n1,,NA\n,,\n#N/A,2,3\n", Layout { missing: true, ..plain });
    assert_eq!(gaps.array, matrix(&[[1.0, nan, nan], [nan; 3], [nan, 2.0, 3.0]]));
    assert_eq!(read("-nan(ind)\n-1.#INF00\n"), matrix(&[[nan], [f64::NEG_INFINITY]]));
    let point = Layout { decimal: Some(DecimalMark::Point), ..plain };
    assert_eq!(with("sales\n1,234\n12,000\n999\n", point).array, matrix(&[[1234i64], [12000], [999]]));
    assert!(with("1,234.50\n2,345.25\n", plain).notes[0].contains("may mark thousands"));
}

#[test]
fn the_f32_that_rounds_twice_through_f64_reads_back() {
    let awkward = matrix(&[[f32::from_bits(0x15ae_43fd), 0.1]]);
    assert_eq!(read(written(&awkward, ',')).cast(DType::F32), awkward);
    assert!(written(&awkward, ',').ends_with(b",0.1\n"));
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn written_text_reads_back_to_the_same_bits(array in arrays(2..3), delimiter in prop::sample::select(&[',', '\t', ' '])) {
        let (array, dtype) = (array.clone().into_order(Order::RowMajor), array.dtype());
        let back = read(written(&array, delimiter)).cast(dtype);
        prop_assert!(back.shape() == array.shape() || array.len() == 0);
        // Debug tells zeros apart by sign, and lets any NaN match another.
        let values = |array: &Array| format!("{:?}", (0..array.len()).map(|i| array.get(i)).collect::<Vec<_>>());
        prop_assert_eq!(values(&back), values(&array));
    }

    #[test]
    fn any_text_gives_a_table_or_names_a_line(text in "(sep=)?[-0-3,.;e \t\n\n\"#x'−\u{a0}|]{0,24}") {
        match parse(text.as_bytes(), Layout::default()) {
            Ok(table) => prop_assert!(table.array.len() <= text.matches(char::is_numeric).count()),
            Err(cause) => prop_assert!(cause.contains("line "), "{}", cause),
        }
    }
}
