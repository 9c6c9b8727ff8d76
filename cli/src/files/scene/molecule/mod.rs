//! Molecules. A picture needs only each atom's element, place and chain, so the readers ask for no more, and take the
//! files of programs that leave the rest out.

mod cif;
mod element;
mod pdb;
mod xyz;

use std::collections::HashMap;

use super::MAX_LENGTH;
use crate::files::text;
pub use element::Element;
pub(super) use xyz::looks_like_xyz;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Pdb,
    /// A PDB file whose models are the copies in one structure.
    Assembly,
    Cif,
    Xyz,
}

#[derive(Debug, PartialEq)]
pub struct Molecule {
    pub atoms: Vec<Atom>,
    /// False for a format that names none.
    pub has_chains: bool,
    pub(super) notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Atom {
    /// In ångströms.
    pub center: [f32; 3],
    pub element: Element,
    /// Chains are numbered from 0, as they first appear.
    pub chain: usize,
    pub is_water: bool,
}

/// One atom as its file spells it. What a format lacks is empty.
#[derive(Default)]
struct Record<'a> {
    line: usize,
    coordinates: [&'a str; 3],
    symbol: &'a str,
    name: &'a str,
    residue: &'a str,
    /// With its insertion code, if the format keeps that apart.
    residue_number: [&'a str; 2],
    chain: &'a str,
    /// Which of the residue's alternative positions it belongs to.
    alternative: &'a str,
}

/// Turns records into atoms.
#[derive(Default)]
struct Builder<'a> {
    atoms: Vec<Atom>,
    chains: HashMap<&'a str, usize>,
    /// The alternative position kept for each chain and residue number.
    alternatives: HashMap<(&'a str, [&'a str; 2]), &'a str>,
    notes: Vec<String>,
    has_unknown: bool,
}

impl Molecule {
    pub(super) fn parse(text: &str, format: Format) -> Result<Self, String> {
        let mut builder = Builder::default();
        let has_more_models = match format {
            Format::Pdb | Format::Assembly => pdb::read(text, &mut builder, format == Format::Assembly),
            Format::Cif => cif::read(text, &mut builder),
            Format::Xyz => xyz::read(text, &mut builder),
        }?;
        let Builder { atoms, mut notes, .. } = builder;
        if atoms.is_empty() {
            return Err("it has no atoms".into());
        }
        notes.extend(has_more_models.then(|| "it has several models or frames, and the first is drawn".into()));
        Ok(Self { atoms, has_chains: format != Format::Xyz, notes })
    }
}

impl<'a> Builder<'a> {
    fn add(&mut self, record: &Record<'a>) -> Result<(), String> {
        let &Record { line, symbol, name, residue, residue_number, chain, alternative, .. } = record;
        let mut center = [0.0; 3];
        for ((value, cell), axis) in center.iter_mut().zip(record.coordinates).zip(['x', 'y', 'z']) {
            let number = text::parse_float(cell).map(|number| number as f32).filter(|x| x.abs() <= MAX_LENGTH);
            *value = number.ok_or_else(|| format!("line {line}: {axis} is `{cell}`, which is not a coordinate"))?;
        }
        if !alternative.is_empty()
            && *self.alternatives.entry((chain, residue_number)).or_insert(alternative) != alternative
        {
            return Ok(());
        }
        // An ion may have its charge, as in `Fe2+`.
        let uncharged = symbol.trim_end_matches(|c: char| c.is_ascii_digit() || "+-".contains(c));
        let element = Element::from_symbol(symbol).or(Element::from_symbol(uncharged)).unwrap_or_else(|| {
            if !std::mem::replace(&mut self.has_unknown, true) {
                let spelt = if name.is_empty() { symbol } else { name };
                self.notes.push(format!("line {line}: `{spelt}` is of no known element; such atoms are drawn pink"));
            }
            Element::UNKNOWN
        });
        let next_chain = self.chains.len();
        let is_water = ["HOH", "DOD", "WAT", "H2O", "SOL", "TIP", "TIP3", "TIP4", "SPC"].contains(&residue);
        self.atoms.push(Atom { center, element, chain: *self.chains.entry(chain).or_insert(next_chain), is_water });
        Ok(())
    }
}
