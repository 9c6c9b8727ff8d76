use proptest::prelude::*;

use super::molecule::{Element, Format as Kind};
use super::*;
use crate::files::testing::{damage, damaged, seeded};

const PDB: &str = "\
HEADER    A FEW ATOMS
MODEL        1
ATOM      1  N   GLY A   1       1.000   2.000  -3.500  1.00  9.00           N
ATOM      2  CA AGLY A   1    -100.250-200.500-300.750  0.60  9.00           C
ATOM      3  CA BGLY A   1       9.000   9.000   9.000  0.40  9.00           C
ANISOU    3  CA BGLY A   1     1000   1000   1000      0      0      0       C
HETATM    4 CA    CA B   2       4.000   5.000   6.000  1.00  9.00          CA
HETATM    5  O   HOH A   3       7.000   8.000   9.000  1.00  9.00           O
ENDMDL
MODEL        2
ATOM      1  N   GLY A   1       0.000   0.000   0.000  1.00  9.00           N
";

const CIF: &str = "\
data_few
_struct.title
;A text field, in which
_atom_site.id is no name
;
loop_
_atom_site.type_symbol
_atom_site.label_atom_id
_atom_site.label_alt_id
_atom_site.label_comp_id
_atom_site.Cartn_z
_atom_site.Cartn_x
_atom_site.Cartn_y
_atom_site.auth_seq_id
_atom_site.auth_asym_id
_atom_site.pdbx_PDB_model_num
N  'N 1'  . GLY -3.5    1       2      1 A 1
C  \"C5'\"  A GLY -300.75 -100.25 -200.5 1 A 1 # a comment
C  'C5''  B GLY 9 9 9
   1 A 1
Ca CA     . CA  6 4 5 2 B 1
O  O      . HOH 9 7 8 3 A 1
N  N      . GLY 0 0 0 1 A 2
loop_
_other.name
";

const XYZ: &str = "4\n\nN 1 2 -3.5\n6 -100.25 -200.5 -300.75 0.1\nCa1 4 5 6\nOW 7 8 9\n1\nnext frame\nN 0 0 0\n";

const TOML: &str = "\
[camera]
position = [0, 0, 9]
[[light]]
direction = [1, 1, 1]
[[sphere]]
center = [1, 2.5, -3]
radius = 4
color = [1, 0.5, 0]
";

const FILES: [(&str, Format); 4] = [
    (PDB, Format::Molecule(Kind::Pdb)),
    (CIF, Format::Molecule(Kind::Cif)),
    (XYZ, Format::Molecule(Kind::Xyz)),
    (TOML, Format::Toml),
];

/// All that a picture would take from the file.
fn content(bytes: &[u8], format: Format) -> Result<String, String> {
    parse(bytes, format).map(|subject| match subject {
        Subject::Molecule(molecule) => format!("{:?}", molecule.atoms),
        Subject::Scene(scene) => format!("{scene:?}"),
        Subject::Particles(_) | Subject::Mesh(..) => unreachable!("text is never parsed as particles here"),
    })
}

fn element(symbol: &str) -> Element {
    Element::from_symbol(symbol).unwrap()
}

#[test]
fn each_format_gives_the_first_model_and_the_first_alternative() {
    let centers = [[1.0, 2.0, -3.5], [-100.25, -200.5, -300.75], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]];
    for (text, kind) in [(PDB, Kind::Pdb), (CIF, Kind::Cif), (XYZ, Kind::Xyz)] {
        let Molecule { atoms, notes, has_chains } = Molecule::parse(text, kind).unwrap();
        assert_eq!(atoms.iter().map(|atom| atom.center).collect::<Vec<_>>(), centers, "{kind:?}");
        assert_eq!(atoms.iter().map(|atom| atom.element).collect::<Vec<_>>(), ["N", "C", "Ca", "O"].map(element));
        assert_eq!(notes, ["it has several models or frames, and the first is drawn"]);
        let places: Vec<_> = atoms.iter().map(|atom| (atom.chain, atom.is_water)).collect();
        assert!(!has_chains || places == [(0, false), (0, false), (1, false), (0, true)]);
    }
}

#[test]
fn a_pdb_atom_with_no_element_column_is_known_by_its_name() {
    for (start, symbol) in [
        ("ATOM      1  CA  GLY", "C"),
        ("ATOM      1 CA   GLY", "C"),
        ("ATOM      1 HG21 THR", "H"),
        ("ATOM      1 1HB  ALA", "H"),
        ("HETATM    1 CA    CA", "Ca"),
        ("HETATM    1 HG   MMC", "Hg"),
        ("HETATM    1 HO2' NAG", "H"),
        ("HETATM    1 CL1  LIG", "Cl"),
        ("ATOM      1  NA   NA", "Na"),
    ] {
        let molecule = Molecule::parse(&format!("{start} A   1       1.000   2.000   3.000"), Kind::Pdb).unwrap();
        assert_eq!(molecule.atoms[0].element, element(symbol), "{start}");
    }
}

#[test]
fn radii_are_bondis_all_along_the_table() {
    let radii =
        ["H", "C", "Ar", "Zn", "Br", "Ag", "I", "Ba", "Au", "Rn", "U", "Og"].map(|symbol| element(symbol).radius());
    assert_eq!(radii, [1.2, 1.7, 1.88, 1.39, 1.85, 1.72, 1.98, 2.68, 1.66, 2.2, 1.86, 2.0]);
    assert_eq!(element("Og"), element("118"));
}

#[test]
fn a_file_as_windows_saves_it_reads_the_same() {
    for (text, format) in FILES {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let clean = content(text.as_bytes(), format).unwrap();
        assert_eq!([windows.as_bytes(), &utf16].map(|bytes| content(bytes, format).unwrap()), [clean.clone(), clean]);
    }
}

#[test]
fn an_xyz_file_from_a_spreadsheet_reads_the_same() {
    let read = |text: &str| content(text.as_bytes(), Format::Molecule(Kind::Xyz)).unwrap();
    for text in ["1;;;\n;;;\nC;1,5;2;3\n;;;\n", "1\n\nC,1.5,2,3", "C\t1.5D0\t2\t3\n", "1\n# title\n\"C\", 1.5, 2, 3\n"]
    {
        assert_eq!(read(text), read("1\n\nC 1.5 2 3\n"), "{text}");
    }
}

#[test]
fn a_file_of_unknown_extension_is_known_by_its_lines() {
    FILES.iter().for_each(|&(text, format)| assert_eq!(Format::guess(text), format));
    assert_eq!(Format::guess("x y z r\n1 2 3 4\n"), Format::Array);
}

#[test]
fn a_faulty_file_is_refused_with_its_line_and_cause() {
    let [pdb, cif, xyz, toml] = FILES;
    for ((text, format), (from, to), cause) in [
        (pdb, ("-3.500  1.00  9.00           N", "-3."), "line 3: the atom is cut short"),
        (pdb, ("   5.000", "     nan"), "line 7: y is `nan`"),
        (pdb, ("  N   GLY", "\tN    GLY"), "line 3: a tab"),
        (cif, ("0 0 0 1 A 2", "0 0"), "line 23: the last atom has 6 values of 10"),
        (cif, ("6 4 5 2 B 1", "6 4 5 2 B"), "line 21: `O` is not a model's number"),
        (cif, ("6 4 5 2 B 1", "6 4 5 2 B 7 1"), "a value too few or too many"),
        (cif, ("Cartn_", "fract_"), "fractional"),
        (xyz, ("4\n", "3\n"), "line 6: there is more after the 3 atoms"),
        (xyz, ("OW 7 8 9\n1\nnext frame\nN 0 0 0\n", ""), "counts 4 atoms, but 3 follow"),
        (xyz, ("4 5 6", "4 five 6"), "line 5: y is `five`"),
        (toml, ("radius", "raduis"), "did you mean `radius`?"),
        (toml, ("color", "Colour"), "line 8: unknown key `Colour`"),
        (toml, ("[[sphere]]", "[[spheres]]"), "did you mean `sphere`?"),
        (toml, ("[[sphere]]", "[sphere]"), "write [[sphere]]"),
        (toml, ("position = [0, 0, 9]", "projection = 'ortho'"), "did you mean `orthographic`?"),
        (toml, ("radius = 4", "radius = -4"), "line 7: a radius, a height or a scale cannot be negative"),
        (toml, ("radius = 4", "radius = nan"), "line 7: a radius, a height or a scale must be 0 to"),
        (toml, ("radius = 4\n", ""), "line 5: missing key `radius`"),
        (toml, ("2.5, -3]", "2,5, -3]"), "line 6: a point is [x, y, z], and this has 4"),
        (toml, ("[1, 0.5, 0]", "[255, 128, 0]"), "divide 8-bit levels by 255"),
        (toml, ("direction = [1, 1, 1]", "intensity = 2"), "either a `direction`"),
        (toml, ("[camera]\nposition = [0, 0, 9]", ""), "need a [camera]"),
    ] {
        let message = content(text.replace(from, to).as_bytes(), format).unwrap_err();
        assert!(message.contains(cause), "{to:?} gave {message:?}");
    }
}

#[test]
fn every_atom_is_read_as_its_own_element_and_at_its_own_place() {
    let read = |text: &str, kind| {
        Vec::from_iter(Molecule::parse(text, kind).unwrap().atoms.iter().map(|it| (it.element, it.center[0])))
    };
    let atoms = |list: &[(&str, f32)]| Vec::from_iter(list.iter().map(|&(symbol, x)| (element(symbol), x)));
    let extended = "1\nLattice=\"1 0 0\" Properties=forces:R:3:species:S:1:pos:R:3\n9 9 9 H 5 0 0\n";
    assert_eq!(read(extended, Kind::Xyz), atoms(&[("H", 5.0)]));
    let columns = ["type_symbol", "label_alt_id", "auth_seq_id", "pdbx_PDB_ins_code", "Cartn_x", "Cartn_y", "Cartn_z"];
    let heading = columns.map(|name| format!("_atom_site.{name}\n")).concat();
    let inserted = format!("loop_\n{heading}Fe2+ A 7 ? 1 0 0\nFe2+ B 7 ? 2 0 0\nO1- C 7 A 3 0 0\n");
    assert_eq!(read(&inserted, Kind::Cif), atoms(&[("Fe", 1.0), ("O", 3.0)]));
    let models = "ATOM      1  SOD SOD A   1       4.000   0.000   0.000\nENDMDL\n".repeat(2);
    assert_eq!(read(&models, Kind::Pdb), atoms(&[("Na", 4.0)]));
    assert_eq!(read(&models, Kind::Assembly).len(), 2);
    assert_eq!(Format::of(Path::new("a.pdb1"), ""), Format::Molecule(Kind::Assembly));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_damaged_or_truncated_file_is_refused_or_gives_finite_spheres(damage in damage(), kept in 0.0..1.5f64) {
        for (text, format) in FILES {
            let mut bytes = damaged(text.into(), &damage);
            bytes.truncate((kept * text.len() as f64) as usize);
            let centers: Vec<_> = match parse(&bytes, format) {
                Ok(Subject::Molecule(molecule)) => molecule.atoms.iter().map(|atom| atom.center).collect(),
                Ok(Subject::Scene(scene)) => scene.spheres().iter().map(|sphere| sphere.center).collect(),
                _ => continue,
            };
            prop_assert!(centers.as_flattened().iter().all(|x| x.is_finite()));
        }
    }
}
