//! What an instruction family uses to take its modifiers and operands apart.

use super::function::Shared;
use super::{Action, Binding, Global, Needs, Op, Place, Spread};
use crate::exec::{Address, Base, Class, Slot, window};
use crate::ptx::{Instruction, Kind, Name, Number, Operand, Space, Type};

/// An error is a phrase, to which the instruction and its line are added.
pub type Decoded<T = Action> = Result<T, String>;

/// Modifiers are consumed as they are asked for, and any left over are an error. Every register that a handler
/// touches must come from [`source`](Self::source) or [`target`](Self::target), which record its use.
pub struct Decoder<'a, 'd, 'm> {
    pub instruction: &'a Instruction<'a>,
    pub spread: Spread,
    modifiers: Vec<&'a str>,
    shared: &'d mut Shared<'a, 'm>,
    reads: Vec<Slot>,
    writes: Vec<Slot>,
}

impl<'a, 'd, 'm> Decoder<'a, 'd, 'm> {
    pub(super) fn new(instruction: &'a Instruction, shared: &'d mut Shared<'a, 'm>) -> Self {
        let modifiers = instruction.modifiers.clone();
        Self { instruction, spread: Spread::default(), modifiers, shared, reads: Vec::new(), writes: Vec::new() }
    }

    pub(super) fn finish(mut self, site: u32, decode: fn(&mut Decoder) -> Decoded) -> Decoded<Op> {
        let guard = self.instruction.guard.as_ref().map(|guard| self.source(guard, Type::PRED)).transpose()?;
        self.reads.clear();
        let action = decode(&mut self)?;
        if let Some(modifier) = self.modifiers.first() {
            return Err(format!("the simulator knows no `.{modifier}` for it"));
        }
        Ok(Op { action, guard, site, spread: self.spread, reads: self.reads.into(), writes: self.writes.into() })
    }

    pub fn opcode(&self) -> &'a str {
        self.instruction.opcode
    }

    pub fn needs(&mut self) -> &mut Needs {
        &mut self.shared.needs
    }

    /// Whether handlers may use the instructions of [`simd::available`](crate::simd::available).
    pub fn may_vectorize(&self) -> bool {
        self.shared.vectorize && self.shared.rows.is_some()
    }

    /// Takes the first modifier that `parse` accepts.
    pub fn take<T>(&mut self, parse: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let index = self.modifiers.iter().position(|modifier| parse(modifier).is_some())?;
        parse(self.modifiers.remove(index))
    }

    /// Takes the first modifier that is one of `names`.
    pub fn one_of(&mut self, names: &[&str]) -> Option<&'a str> {
        self.take(|modifier| names.contains(&modifier).then_some(modifier))
    }

    pub fn require(&mut self, names: &[&str]) -> Decoded<&'a str> {
        self.one_of(names).ok_or_else(|| format!("it needs one of `.{}`", names.join("`, `.")))
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.one_of(&[name]).is_some()
    }

    /// Drops the modifiers that cannot change a result, such as cache hints.
    pub fn ignore(&mut self, is_hint: fn(&str) -> bool) {
        self.modifiers.retain(|modifier| !is_hint(modifier));
    }

    /// Takes the next type.
    pub fn ty(&mut self) -> Decoded<Type> {
        self.take(Type::parse).ok_or_else(|| "it lacks a type that the simulator knows".into())
    }

    /// Takes the state space, which is generic if none is named.
    pub fn space(&mut self) -> Space {
        self.take(|name| Space::parse(name).filter(|&space| space != Space::Register)).unwrap_or(Space::Generic)
    }

    pub fn operands<const N: usize>(&self) -> Decoded<&'a [Operand<'a>; N]> {
        self.counted_operands(N)?.try_into().map_err(|_| String::new())
    }

    pub fn counted_operands(&self, count: usize) -> Decoded<&'a [Operand<'a>]> {
        match &self.instruction.operands[..] {
            operands if operands.len() == count => Ok(operands),
            operands => Err(format!("it takes {count} operands, not {}", operands.len())),
        }
    }

    /// What a name means at this instruction. Special registers have no binding.
    pub fn find(&self, name: &'a str) -> Option<Binding<'a>> {
        self.shared.names.find(self.instruction.scope, name).or(self.shared.globals.find(name).map(Binding::Global))
    }

    /// What an operand means, if it is a declared name.
    pub fn binding(&self, operand: &Operand<'a>) -> Option<Binding<'a>> {
        if let Operand::Name(name) = operand { self.find(name.text) } else { None }
    }

    fn slot(&mut self, key: [u32; 3], class: Class) -> Slot {
        let id = self.shared.names.register_id(key, class);
        Slot::register(class, self.shared.rows.as_ref().map_or(id, |rows| rows[id as usize]))
    }

    /// The registers of a name: several for a vector register or one of 128 bits.
    fn registers(&mut self, name: &Name<'a>, wanted: Type) -> Decoded<Vec<Slot>> {
        let text = name.text;
        if text == "_" {
            let class = Class::of(wanted);
            return Ok(vec![self.slot([u32::MAX, class as u32, 0], class)]);
        }
        let Some(Binding::Register { declaration, number, ty, vector }) = self.find(text) else {
            return Err(format!("`{text}` is not a declared register"));
        };
        let is_predicate = ty.kind == Kind::Predicate;
        if ty.bits < wanted.bits || is_predicate != (wanted.kind == Kind::Predicate) || (name.negated && !is_predicate)
        {
            return Err(format!("`{text}` has the wrong type"));
        }
        let count = vector * ty.bytes().div_ceil(8);
        let position = |component| ["xyzw", "rgba"].into_iter().find_map(|letters| letters.find(component));
        let parts = match name.component.map(position) {
            _ if name.offset != 0 => return Err(format!("an offset from `{text}` needs brackets")),
            None => 0..count,
            Some(Some(part)) if vector > 1 && part < vector => part..part + 1,
            Some(_) => return Err(format!("`{text}` has no such component")),
        };
        Ok(parts
            .map(|part| self.slot([declaration, number, part as u32], Class::of(ty)).negated(name.negated))
            .collect())
    }

    fn slots(&mut self, operand: &Operand<'a>, ty: Type, count: usize, written: bool) -> Decoded<Vec<Slot>> {
        let slots = match operand {
            Operand::Name(name) if written && name.negated => return Err("a result cannot be negated".into()),
            Operand::Name(name) => self.registers(name, ty)?,
            Operand::Number(number) if !written => vec![self.constant(number.bits(ty), ty)],
            Operand::Vector(parts) if parts.len() == count => {
                return parts.iter().map(|part| Ok(self.slots(part, ty, 1, written)?[0])).collect();
            }
            _ => Vec::new(),
        };
        if slots.len() != count {
            return Err(if count == 1 {
                "an operand must be a register".into()
            } else {
                format!("it needs {count} values")
            });
        }
        if written { &mut self.writes } else { &mut self.reads }.extend(&slots);
        Ok(slots)
    }

    pub fn constant(&mut self, bits: u64, ty: Type) -> Slot {
        self.shared.constants.slot(bits, Class::of(ty))
    }

    /// A register or a literal that the instruction reads.
    pub fn source(&mut self, operand: &Operand<'a>, ty: Type) -> Decoded<Slot> {
        Ok(self.slots(operand, ty, 1, false)?[0])
    }

    pub fn sources(&mut self, operand: &Operand<'a>, ty: Type, count: usize) -> Decoded<Vec<Slot>> {
        self.slots(operand, ty, count, false)
    }

    /// A register that the instruction writes in every active lane.
    pub fn target(&mut self, operand: &Operand<'a>, ty: Type) -> Decoded<Slot> {
        Ok(self.slots(operand, ty, 1, true)?[0])
    }

    pub fn targets(&mut self, operand: &Operand<'a>, ty: Type, count: usize) -> Decoded<Vec<Slot>> {
        self.slots(operand, ty, count, true)
    }

    /// Splits `d|p` into `d` and the predicate, which may be absent.
    pub fn with_predicate(&mut self, operand: &'a Operand<'a>) -> Decoded<(&'a Operand<'a>, Option<Slot>)> {
        let Operand::Pair(pair) = operand else { return Ok((operand, None)) };
        Ok((&pair[0], Some(self.target(&pair[1], Type::PRED)?)))
    }

    /// An operand in brackets.
    pub fn address(&mut self, operand: &Operand<'a>, space: Space) -> Decoded<Address> {
        match operand {
            Operand::Brackets(inner) if inner.len() == 1 => self.bare_address(&inner[0], space),
            _ => Err("it needs an address in brackets".into()),
        }
    }

    /// An address in `space`, given as a register, a number or the name of a variable or function.
    /// [`Space::Register`] asks for a variable's address in its own space, as `mov` does.
    pub fn bare_address(&mut self, operand: &Operand<'a>, space: Space) -> Decoded<Address> {
        let name = match operand {
            Operand::Number(Number::Integer(offset)) => return Ok(Address::new(Base::Zero, *offset as u64, space)),
            Operand::Name(name) => *name,
            _ => return Err("an address must be a register, a variable or an integer".into()),
        };
        let (base, start, home) = match self.find(name.text) {
            Some(Binding::Register { .. }) => {
                let register = Operand::Name(Name { offset: 0, ..name });
                (Base::Register(self.source(&register, Type::U32)?), 0, space)
            }
            Some(Binding::Frame { offset, space: Space::Param, .. }) if space == Space::Param => {
                (Base::Frame, offset.into(), space)
            }
            Some(Binding::Frame { offset, .. }) => (Base::Frame, offset.into(), Space::Local),
            Some(Binding::KernelParameter { offset }) => (Base::Zero, window::PARAM + u64::from(offset), Space::Param),
            Some(Binding::Global(Global::Variable(index))) => {
                self.shared.needs.variables.insert(index);
                (Base::Variable(index), 0, self.shared.globals.variables[index as usize].space)
            }
            Some(Binding::Global(function)) => (Base::Zero, window::function_address(function), Space::Global),
            _ => return Err(format!("`{}` is not a declared register or variable", name.text)),
        };
        let to_generic = match space {
            Space::Generic => window::base(home),
            Space::Register => 0,
            _ if space == home => 0,
            _ => return Err(format!("`{}` is in {} memory", name.text, home.name())),
        };
        Ok(Address::new(base, (start + to_generic).wrapping_add_signed(name.offset), space))
    }

    /// The instructions of the function, and the place of this one among them.
    pub fn neighbourhood(&self) -> (&'a [Instruction<'a>], usize) {
        let all = self.shared.syntax.body.as_ref().map_or(&[][..], |body| &body.instructions);
        (all, all.element_offset(self.instruction).unwrap_or(0))
    }

    /// Whether another load is next to this instruction, as the pieces of a struct's copy are.
    pub fn is_among_loads(&self) -> bool {
        const REACH: usize = 3;
        let (all, index) = self.neighbourhood();
        let is_load = |other: &&Instruction| other.opcode == "ld" && !other.modifiers.contains(&"param");
        all[index.saturating_sub(REACH)..].iter().take(2 * REACH + 1).filter(is_load).count() > 1
    }

    /// An argument or a result of a call.
    pub fn place(&mut self, operand: &Operand<'a>, written: bool) -> Decoded<Place> {
        match self.binding(operand) {
            Some(Binding::Frame { offset, size, .. }) => Ok(Place::Frame { offset, size }),
            Some(Binding::Register { ty, .. }) => Ok(Place::Register(self.slots(operand, ty, 1, written)?[0])),
            _ => Ok(Place::Register(self.slots(operand, Type::U64, 1, written)?[0])),
        }
    }

    /// Records that the instruction hands back the function's results.
    pub fn read_results(&mut self) -> Decoded<()> {
        let mut names = self.shared.syntax.results.iter().map(|result| Name { text: result.name, ..Name::default() });
        names.try_for_each(|name| self.place(&Operand::Name(name), false).map(drop))
    }
}
