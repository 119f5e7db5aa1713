//! What holds for any coverage, and for any bytes.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;
use crate::coverage::{Branch, FileCoverage, to_lcov};

const FILES: [&str; 5] = ["a.c", "src/a.c", "src/src/a.c", "lib/é b.c", "lib/b,c.c"];

fn any_coverage() -> impl Strategy<Value = Coverage> {
    let branch = (0..50u32, "[a-z ,]{1,4}").prop_map(|(line, id)| Branch {
        line,
        id: id.into(),
    });
    let file = (
        btree_map(1..50u32, any::<bool>(), 0..20),
        btree_map(branch, any::<bool>(), 1..8),
    );
    let file = file.prop_map(|(lines, branches)| FileCoverage {
        lines,
        branches: Some(branches),
    });
    let path = select(&FILES[..]).prop_map(Utf8PathBuf::from);
    btree_map(path, file, 1..5).prop_map(|files| Coverage { files })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn lcov_that_we_write_reads_back(coverage in any_coverage()) {
        let read = Repository::new(&FILES).read(to_lcov(&coverage)).unwrap();
        prop_assert_eq!(show(&read), show(&coverage));
    }

    #[test]
    fn another_machines_root_changes_nothing(coverage in any_coverage(), root in "(/[d-r]{1,5}){1,4}") {
        let repository = Repository::new(&FILES);
        let lcov = to_lcov(&coverage);
        let moved = repository.read(lcov.replace("SF:", &format!("SF:{root}/"))).unwrap();
        prop_assert_eq!(moved, repository.read(lcov).unwrap());
    }

    #[test]
    fn a_damaged_report_is_read_or_refused(
        sample in select(&SAMPLES[..]),
        damage in vec((any::<Index>(), select(&b"<>{}\":,/0-9\n\xff\0"[..])), 1..6),
    ) {
        let mut bytes = sample.as_bytes().to_vec();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        match Repository::new(&["src/é.c"]).read(bytes) {
            Ok(coverage) => prop_assert_eq!(coverage.files.len(), 1),
            Err(error) => prop_assert!(error.hint.is_some()),
        }
    }
}
