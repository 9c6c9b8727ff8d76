use crate::{check, refusal, stream};
use warpsmith::op::random;
use warpsmith::texture::{Viewpoint, Volume};
use warpsmith::{Error, Stream};

const SHAPE: [usize; 3] = [3, 4, 5];

/// A slice at `offset`, or else a projection, at the volume's own size.
fn look(stream: &Stream, volume: &Volume, viewpoint: Viewpoint, offset: Option<f64>) -> Vec<f32> {
    let (rows, columns) = volume.picture_shape(viewpoint);
    let mut pixels = stream.alloc(rows * columns).unwrap();
    let picture = pixels.matrix_mut(rows, columns).unwrap();
    match offset {
        Some(offset) => volume.slice(stream, viewpoint, offset, picture).unwrap(),
        None => volume.project(stream, viewpoint, picture).unwrap(),
    }
    stream.download(&pixels).unwrap()
}

fn volume_of(stream: &Stream, voxels: &[f32]) -> Volume {
    Volume::new(stream, &stream.upload(voxels).unwrap(), SHAPE).unwrap()
}

#[test]
fn volume_matches_the_reference() {
    check("volume");
}

#[test]
fn a_view_along_an_axis_gives_the_voxels_themselves() {
    let (stream, voxels) = (stream(), random::<f32>(1, 60));
    let volume = volume_of(&stream, &voxels);
    assert_eq!(look(&stream, &volume, Viewpoint::default(), Some(1.0)), voxels[40..]);
    let greatest: Vec<_> = (0..20).map(|i| voxels[i].max(voxels[i + 20]).max(voxels[i + 40])).collect();
    assert_eq!(look(&stream, &volume, Viewpoint::default(), None), greatest);
    // From above, the last layer is at the top of the picture.
    let top_rows: Vec<_> = [40, 20, 0].iter().flat_map(|&layer| &voxels[layer..layer + 5]).copied().collect();
    assert_eq!(look(&stream, &volume, Viewpoint::degrees(0.0, 90.0), Some(-1.5)), top_rows);
}

#[test]
fn an_oblique_slice_of_a_ramp_rises_evenly_and_is_filled_where_it_misses() {
    let stream = stream();
    let volume = volume_of(&stream, &(0..60u8).map(|i| f32::from(i % 5)).collect::<Vec<_>>());
    let viewpoint = Viewpoint::degrees(60.0, 0.0).fill(-1.0);
    assert_eq!(volume.picture_shape(viewpoint), (4, 6));
    let row = &look(&stream, &volume, viewpoint, Some(0.0))[6..12];
    // A pixel is a voxel wide, so each goes cos 60° along the ramp.
    let expected = [-1.0, 1.25, 1.75, 2.25, 2.75, -1.0];
    assert!(row.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 0.01), "{row:?}");
}

#[test]
fn spacing_stretches_the_picture_and_must_be_positive() {
    let stream = stream();
    let stretched = volume_of(&stream, &[0.0; 60]).with_spacing([2.0, 0.5, 0.5]).unwrap();
    assert_eq!(stretched.picture_shape(Viewpoint::degrees(90.0, 0.0)), (4, 12));
    assert!(refusal(stretched.with_spacing([-1.0; 3])).contains("must be positive"));
}

#[test]
fn a_volume_beyond_the_texture_limit_is_refused_with_the_limit() {
    let stream = stream();
    let deepest = stream.device().properties().max_texture_3d[2];
    let refused = Volume::new(&stream, &stream.zeros(deepest + 1).unwrap(), [deepest + 1, 1, 1]);
    assert!(matches!(refused, Err(Error::Unsupported(why)) if why.ends_with(&format!("×{deepest}"))));
}
