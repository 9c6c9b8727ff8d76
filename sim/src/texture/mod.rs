//! Texture objects: a view of device memory, and the rules for sampling it.

mod sample;

pub(crate) use sample::{Position, Sampler};

/// The type of each channel of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is the Rust type of the same name")]
pub enum ChannelFormat {
    U8,
    U16,
    U32,
    I8,
    I16,
    I32,
    F16,
    F32,
}

impl ChannelFormat {
    /// The size of one channel.
    pub const fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
        }
    }
}

/// What a coordinate outside the texture reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressMode {
    /// The texture repeats. Without normalized coordinates this clamps, as on the hardware.
    Wrap,
    /// The nearest edge.
    Clamp,
    /// The texture repeats, flipped each time. Without normalized coordinates this clamps, as on the hardware.
    Mirror,
    /// The border colour.
    Border,
}

/// How a coordinate between texel centres is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// The texel that holds it.
    Point,
    /// A blend of its neighbours, with weights in steps of 1/256.
    Linear,
}

/// Why a texture could not be created or destroyed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid texture: {0}")]
pub struct TextureError(pub(crate) &'static str);

/// The description of a texture. A CUDA array is an ordinary allocation here, with its rows packed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Texture {
    address: u64,
    format: ChannelFormat,
    channels: usize,
    size: [usize; 3],
    row_pitch: Option<usize>,
    is_buffer: bool,
    levels: u32,
    level_filter: Filter,
    level_range: [f32; 2],
    filter: Filter,
    address_modes: [AddressMode; 3],
    border: [f32; 4],
    normalized_coordinates: bool,
    normalized_reads: bool,
}

impl Texture {
    /// An image of `[width, height, depth]` texels, each of 1, 2 or 4 channels. An unused dimension is 0 or 1, and
    /// layers count as depth. It starts out point-sampled and clamped, and nothing is normalized.
    pub fn new(address: u64, format: ChannelFormat, channels: usize, size: [usize; 3]) -> Self {
        Self {
            address,
            format,
            channels,
            size: size.map(|extent| extent.max(1)),
            row_pitch: None,
            is_buffer: false,
            levels: 1,
            level_filter: Filter::Point,
            level_range: [0.0, f32::INFINITY],
            filter: Filter::Point,
            address_modes: [AddressMode::Clamp; 3],
            border: [0.0; 4],
            normalized_coordinates: false,
            normalized_reads: false,
        }
    }

    /// A texture over linear memory, for `tex1Dfetch`: never filtered, and zero outside its range.
    pub fn buffer(address: u64, format: ChannelFormat, channels: usize, texels: usize) -> Self {
        Self { is_buffer: true, ..Self::new(address, format, channels, [texels, 1, 1]) }
    }

    /// Sets the bytes from one row to the next, for pitched memory.
    pub fn row_pitch(self, bytes: usize) -> Self {
        Self { row_pitch: Some(bytes), ..self }
    }

    /// Sets the filter.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Makes it a mipmap. Each level follows the one before in memory, with half its sides.
    pub fn levels(self, levels: u32) -> Self {
        Self { levels: levels.clamp(1, 32), ..self }
    }

    /// Sets how a fraction of a level is read, and the least and the greatest level that a fetch may have.
    pub fn level_filter(self, level_filter: Filter, level_range: [f32; 2]) -> Self {
        Self { level_filter, level_range, ..self }
    }

    /// Sets the address mode of each dimension.
    pub fn address_modes(self, address_modes: [AddressMode; 3]) -> Self {
        Self { address_modes, ..self }
    }

    /// Sets the colour that [`AddressMode::Border`] reads.
    pub fn border(self, border: [f32; 4]) -> Self {
        Self { border, ..self }
    }

    /// Whether coordinates run from 0 to 1 across the texture.
    pub fn normalized_coordinates(self, on: bool) -> Self {
        Self { normalized_coordinates: on, ..self }
    }

    /// Whether 8- and 16-bit integers are read as floats in 0..=1, or -1..=1 if signed. Other formats ignore it.
    pub fn normalized_reads(self, on: bool) -> Self {
        Self { normalized_reads: on, ..self }
    }

    /// The levels that a fetch blends, with their weights.
    pub(crate) fn around(&self, level: f32) -> [(Self, f64); 2] {
        let level =
            f64::from(level.max(self.level_range[0]).min(self.level_range[1]).clamp(0.0, (self.levels - 1) as f32));
        let level =
            if self.level_filter == Filter::Point { (level + 0.5).floor() } else { (level * 256.0).floor() / 256.0 };
        let smaller = |it: Self| Self {
            address: it.address + it.span() as u64,
            size: it.size.map(|side| (side / 2).max(1)),
            ..it
        };
        let first = (0..level as u32).fold(*self, |it, _| smaller(it));
        [(first, 1.0 - level.fract()), (smaller(first), level.fract())]
    }

    /// Where a surface's access of so many `bytes` lies, if that is inside it. Its x counts bytes.
    pub(crate) fn address_of(&self, [x, y, z]: [usize; 3], bytes: usize) -> Option<u64> {
        let is_inside = x + bytes <= self.size[0] * self.texel_bytes() && y < self.size[1] && z < self.size[2];
        is_inside.then(|| self.address + ((z * self.size[1] + y) * self.pitch() + x) as u64)
    }

    fn texel_bytes(&self) -> usize {
        self.format.bytes() * self.channels
    }

    fn pitch(&self) -> usize {
        self.row_pitch.unwrap_or(self.size[0].saturating_mul(self.texel_bytes()))
    }

    /// The bytes from the first texel to the end of the last.
    fn span(&self) -> usize {
        let [width, height, depth] = self.size;
        let earlier_rows = height.saturating_mul(depth) - 1;
        earlier_rows.saturating_mul(self.pitch()).saturating_add(width.saturating_mul(self.texel_bytes()))
    }

    fn reads_floats(&self) -> bool {
        matches!(self.format, ChannelFormat::F16 | ChannelFormat::F32)
            || (self.normalized_reads && self.format.bytes() < 4)
    }

    pub(crate) fn validate(&self, memory: &crate::Memory) -> Result<(), TextureError> {
        let problem = if ![1, 2, 4].contains(&self.channels) {
            "a texel must have 1, 2 or 4 channels"
        } else if self.pitch() < self.size[0].saturating_mul(self.texel_bytes()) {
            "the pitch is less than a row"
        } else if memory.locate(self.address, self.span()).is_err() {
            "the texels are not inside one device allocation"
        } else if self.filter == Filter::Linear && !self.is_buffer && !self.reads_floats() {
            "linear filtering needs a float format or normalized reads"
        } else {
            return Ok(());
        };
        Err(TextureError(problem))
    }
}
