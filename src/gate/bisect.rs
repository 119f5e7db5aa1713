//! Finds the commit that broke the suite, among several that break it together.

use std::ops::Range;

/// The index of the first of `count` commits with which the suite breaks, given that it does with
/// all of them. `fits` is asked about some commits only once all before them were found to fit.
pub fn first_breaking<E>(
    count: usize,
    mut fits: impl FnMut(Range<usize>) -> Result<bool, E>,
) -> Result<usize, E> {
    let mut suspects = 0..count;
    while suspects.len() > 1 {
        let middle = suspects.start.midpoint(suspects.end);
        match fits(suspects.start..middle)? {
            true => suspects.start = middle,
            false => suspects.end = middle,
        }
    }
    Ok(suspects.start)
}

#[cfg(test)]
mod tests {
    use super::first_breaking;

    #[test]
    fn the_culprit_is_found_wherever_it_is_and_no_commit_is_passed_over() {
        for count in 1..=16 {
            for culprit in 0..count {
                let (mut fitting, mut runs) = (0, 0);
                let found = first_breaking(count, |commits| {
                    assert_eq!(commits.start, fitting);
                    runs += 1;
                    let fits = !commits.contains(&culprit);
                    fitting = if fits { commits.end } else { fitting };
                    Ok::<_, ()>(fits)
                });
                assert_eq!((found, fitting), (Ok(culprit), culprit));
                assert!(runs <= 4);
            }
        }
    }
}
