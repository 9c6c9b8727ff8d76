//! NumPy's `.npz`: a zip archive, of which we take one that holds a single array.

use std::io::{self, Read};

use rawzip::{CompressionMethod, ZipArchive};

use crate::units;

/// The bytes of its one `.npy`, which must be at most `limit`.
pub fn only_array(file: &[u8], limit: u64) -> io::Result<Vec<u8>> {
    let damaged =
        |cause: &dyn std::fmt::Display| io::Error::other(format!("the zip archive is truncated or damaged ({cause})"));
    let archive = ZipArchive::from_slice(file).map_err(|cause| damaged(&cause))?;
    let mut arrays = archive.entries().collect::<Result<Vec<_>, _>>().map_err(|cause| damaged(&cause))?;
    // macOS adds a file of its own beside each one that it zips.
    arrays
        .retain(|it| it.file_path().as_ref().ends_with(b".npy") && !it.file_path().as_ref().starts_with(b"__MACOSX/"));
    let entry = match &arrays[..] {
        [entry] => entry,
        [] => {
            return Err(io::Error::other(
                "it is a zip archive with no .npy in it, as .xlsx is; save one array as .npy or .csv",
            ));
        }
        several => {
            let names = several.iter().take(4).map(|it| String::from_utf8_lossy(it.file_path().as_ref()).into_owned());
            let (count, names) = (several.len(), Vec::from_iter(names).join(", "));
            return Err(io::Error::other(format!(
                "it holds {count} arrays, such as {names}; pick one with `unzip -p FILE NAME |` and `-`"
            )));
        }
    };
    let length = entry.uncompressed_size_hint();
    if length > limit {
        let [length, limit] = [length, limit].map(units::bytes);
        return Err(io::Error::other(format!(
            "it expands to {length}, and the limit is {limit}; save it with numpy.save"
        )));
    }
    let stored = archive.get_entry(entry.wayfinder()).map_err(|cause| damaged(&cause))?;
    let expanded: Box<dyn Read> = match entry.compression_method() {
        CompressionMethod::STORE => Box::new(stored.data()),
        CompressionMethod::DEFLATE => Box::new(flate2::bufread::DeflateDecoder::new(stored.data())),
        _ => return Err(io::Error::other("it is not compressed as numpy.savez_compressed does; unzip it first")),
    };
    let mut bytes = Vec::new();
    stored.verifying_reader(expanded.take(length + 1)).read_to_end(&mut bytes).map_err(|cause| damaged(&cause))?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;
    use crate::files::testing::{damage, damaged, seeded};

    fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
        let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
        for (name, content) in files {
            let (mut entry, config) =
                archive.new_file(*name).compression_method(CompressionMethod::DEFLATE).start().unwrap();
            let mut writer = config.wrap(flate2::write::DeflateEncoder::new(&mut entry, flate2::Compression::fast()));
            writer.write_all(content).unwrap();
            let (encoder, descriptor) = writer.finish().unwrap();
            encoder.finish().unwrap();
            entry.finish(descriptor).unwrap();
        }
        archive.finish().unwrap()
    }

    #[test]
    fn one_array_is_taken_and_anything_else_is_explained() {
        assert_eq!(only_array(&zipped(&[("a.npy", b"ours"), ("__MACOSX/._a.npy", b"")]), 4).unwrap(), b"ours");
        let refusal = |files| only_array(&zipped(files), 4).unwrap_err().to_string();
        assert!(refusal(&[("a.npy", b"1"), ("b.npy", b"2")]).contains("2 arrays, such as a.npy, b.npy"));
        assert!(refusal(&[("xl/workbook.xml", b"")]).contains("no .npy"));
        assert!(refusal(&[("a.npy", b"12345")]).contains("expands to 5 B, and the limit is 4 B"));
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn a_damaged_archive_gives_its_own_bytes_or_none(content in prop::collection::vec(0..4u8, 1..99), damage in damage()) {
            let read = only_array(&damaged(zipped(&[("a.npy", &content)]), &damage), 1 << 20);
            prop_assert!(read.is_err() || read.is_ok_and(|read| read == content));
        }
    }
}
