//! The elements' sizes and customary colours.

const SYMBOLS: &str = "H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br \
    Kr Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W \
    Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr Rf Db Sg Bh Hs Mt Ds Rg Cn \
    Nh Fl Mc Lv Ts Og";

/// Van der Waals radii in picometres, by atomic number from 1: Bondi's (1964), and for the main-group elements that he
/// left out those of Mantina and others (2009). 0 is none.
const RADII: [u16; 92] = [
    120, 140, 182, 153, 192, 170, 155, 152, 147, 154, 227, 173, 184, 210, 180, 180, 175, 188, // to argon
    275, 231, 0, 0, 0, 0, 0, 0, 0, 163, 140, 139, 187, 211, 185, 190, 185, 202, // to krypton
    303, 249, 0, 0, 0, 0, 0, 0, 0, 163, 172, 158, 193, 217, 206, 206, 198, 216, // to xenon
    343, 268, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, // to lutetium
    0, 0, 0, 0, 0, 0, 175, 166, 155, 196, 202, 207, 197, 202, 220, // to radon
    348, 283, 0, 0, 0, 186, // to uranium
];

/// For an element with no measured radius, in ångströms.
const USUAL_RADIUS: f32 = 2.0;

/// An atomic number, or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element(u8);

impl Element {
    pub const UNKNOWN: Self = Self(0);
    pub const HYDROGEN: Self = Self(1);
    pub const CARBON: Self = Self(6);

    /// From a symbol in any case, or an atomic number. Deuterium and tritium are hydrogen.
    pub fn from_symbol(symbol: &str) -> Option<Self> {
        let numbered = || SYMBOLS.split(' ').zip(1..);
        let found = match symbol {
            "D" | "T" => Some(("H", 1)),
            _ => match symbol.parse::<u8>() {
                Ok(given) => numbered().find(|&(_, number)| number == given),
                Err(_) => numbered().find(|(known, _)| known.eq_ignore_ascii_case(symbol)),
            },
        };
        found.map(|(_, number)| Self(number))
    }

    /// In ångströms.
    pub fn radius(self) -> f32 {
        let measured = RADII.get(usize::from(self.0).wrapping_sub(1)).filter(|&&radius| radius > 0);
        measured.map_or(USUAL_RADIUS, |&picometres| f32::from(picometres) / 100.0)
    }

    /// `0xRRGGBB`, in the hues of Corey, Pauling and Koltun's models, softened to take shading.
    pub fn color(self) -> u32 {
        match self.0 {
            0 => 0xf07fc0,
            1 => 0xf4f4f4,
            5 => 0xf2b3a4,
            6 => 0xa3aab3,
            7 => 0x4a78ec,
            8 => 0xee4640,
            9 | 17 => 0x62d060,
            14 => 0xe0c598,
            15 => 0xf79330,
            16 | 34 => 0xf5d33a,
            26 | 29 => 0xd5763c,
            35 => 0xa8382c,
            53 => 0x8d3fb0,
            79 => 0xedc247,
            2 | 10 | 18 | 36 | 54 | 86 => 0x86dfe8,
            3 | 11 | 19 | 37 | 55 | 87 => 0xa874e8,
            4 | 12 | 20 | 38 | 56 | 88 => 0x38a568,
            _ => 0xa9b2d2,
        }
    }
}
