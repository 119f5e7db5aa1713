//! Test files that the user names, read from the working tree.

use camino::{Utf8Path, Utf8PathBuf};

use crate::error::{Context, Error, Result};
use crate::journal::Edit;
use crate::workspace::text;

const MAX_FILES: usize = 2000;
const MAX_FILE_BYTES: u64 = 8 << 20;

/// The file at `path`, or the text files in that folder, named from `root`. What lies outside
/// `root` is named from its own parent.
pub fn read(root: &Utf8Path, path: &Utf8Path) -> Result<Vec<Edit>> {
    let path = path.canonicalize_utf8().map_err(|_| {
        Error::usage(format!("there is no file or folder {path}"))
            .hint("name a test file, or a folder of them")
    })?;
    let origin = if path.starts_with(root) {
        root
    } else {
        path.parent().unwrap_or(&path)
    };
    let mut files = vec![];
    for entry in ignore::WalkBuilder::new(&path)
        .sort_by_file_name(Ord::cmp)
        .build()
    {
        let entry = entry.cannot(format!("list {path}"))?;
        let size = entry
            .metadata()
            .ok()
            .filter(|file| file.is_file())
            .map(|file| file.len());
        let Some((size, file)) = size.zip(Utf8PathBuf::try_from(entry.into_path()).ok()) else {
            continue;
        };
        if size > MAX_FILE_BYTES || files.len() == MAX_FILES {
            return Err(Error::usage(format!(
                "{path} holds over {MAX_FILES} files, or one over 8 MiB"
            ))
            .hint("name the test files themselves"));
        }
        let text = text::read(&file)?;
        if !text.contains('\0') {
            files.push(Edit {
                path: file.strip_prefix(origin).unwrap_or(&file).into(),
                text,
            });
        }
    }
    Ok(files)
}
