//! Matches paths on some disk by finding how the report's folders map onto the repository's.
//!
//! No path is judged alone. Each proposes the mappings that would explain it, such as
//! `/ci/build/` to `packages/a/`, and takes the one that the rest of the report supports best.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::{Match, Tree, below, join, normalise, tails};
use crate::coverage::report::Name;

/// Past this many files with the same tail, a path is matched only through an anchor.
const MAX_NAMESAKES: usize = 64;
/// Only this many of a path's last components are compared.
const MAX_DEPTH: usize = 64;
const MAX_SOURCES: usize = 256;

/// The report's folder `from` is the repository's folder `to`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Mapping<'a> {
    from: String,
    to: &'a str,
    /// It follows from where the tree or the report lies, and is no guess.
    anchored: bool,
}

#[derive(Debug, Clone)]
struct Proposal<'a> {
    mapping: Mapping<'a>,
    file: &'a str,
    /// How many components the path and the file share.
    shared: usize,
}

pub fn resolve<'a>(tree: &Tree<'a>, names: &[&Name], sources: &[String]) -> Vec<Match<'a>> {
    let sources = sources.iter().take(MAX_SOURCES);
    let sources: Vec<String> = sources.map(|source| normalise(source)).collect();
    let proposals: Vec<_> = names
        .iter()
        .map(|name| propose_from_sources(tree, &name.path, &sources))
        .collect();
    let votes = proposals.iter().flatten().counts_by(|it| &it.mapping);
    let poll = Poll { tree, votes };
    let best: Vec<_> = proposals.iter().map(|all| poll.best(all)).collect();

    let chosen = || best.iter().filter_map(|tied| tied.first().copied());
    let Some(leader) = chosen().max_by_key(|proposal| poll.strength(proposal)) else {
        return vec![Match::None; names.len()];
    };
    let led: HashSet<&str> = chosen()
        .filter(|proposal| proposal.mapping == leader.mapping)
        .map(|proposal| proposal.file)
        .collect();
    best.iter()
        .map(|tied| match tied[..] {
            [] => Match::None,
            [only] if poll.is_stray(only, leader, led.contains(only.file)) => Match::None,
            [only] => Match::One(only.file),
            _ => Match::Several(tied.iter().map(|proposal| proposal.file).collect()),
        })
        .collect()
}

struct Poll<'a, 'p> {
    tree: &'p Tree<'a>,
    votes: HashMap<&'p Mapping<'a>, usize>,
}

impl<'a, 'p> Poll<'a, 'p> {
    fn votes(&self, proposal: &Proposal<'a>) -> usize {
        self.votes.get(&proposal.mapping).copied().unwrap_or(0)
    }

    /// A guess must explain over twice as much as an anchored mapping to beat it.
    fn strength(&self, proposal: &Proposal<'a>) -> impl Ord + use<> {
        let Mapping { to, anchored, .. } = proposal.mapping;
        let to = to.trim_end_matches('/');
        (
            self.votes(proposal) * if anchored { 2 } else { 1 },
            anchored,
            proposal.shared,
            Reverse(self.tree.distance(to)),
            self.tree.anchors.iter().any(|anchor| anchor == to),
        )
    }

    /// The strongest proposals, one for each file.
    fn best(&self, proposals: &'p [Proposal<'a>]) -> Vec<&'p Proposal<'a>> {
        let credible = proposals.iter().filter(|it| self.is_credible(it));
        let strongest = credible.max_set_by_key(|proposal| self.strength(proposal));
        strongest.into_iter().unique_by(|it| it.file).collect()
    }

    /// One file's bare name is not enough to say that two differently named folders are the same.
    fn is_credible(&self, proposal: &Proposal<'a>) -> bool {
        let Mapping { from, to, anchored } = &proposal.mapping;
        let to_anchor = self.tree.anchors.contains(&normalise(to));
        *anchored
            || from.is_empty()
            || proposal.shared > 1
            || (to_anchor && (from.starts_with('/') || self.votes(proposal) > 1))
    }

    /// Whether a guess is a namesake from outside the project, going by the report's main mapping.
    fn is_stray(&self, guess: &Proposal<'a>, leader: &Proposal<'a>, file_is_taken: bool) -> bool {
        let (own, main) = (&guess.mapping, &leader.mapping);
        if own.anchored || own == main {
            return false;
        }
        // Reports merged from several machines give one tree under several roots.
        let another_root = own.from.starts_with('/') && own.to == main.to;
        let within_main = !main.from.is_empty() && own.from.starts_with(&main.from);
        let slight = !own.from.is_empty() && guess.shared == 1 && self.votes(guess) == 1;
        within_main || slight || (file_is_taken && !another_root)
    }
}

fn propose_from_sources<'a>(tree: &Tree<'a>, path: &str, sources: &[String]) -> Vec<Proposal<'a>> {
    let sources = sources.iter().filter(|_| !path.starts_with('/'));
    let joined = sources.flat_map(|source| propose(tree, &join(source, path)));
    let mut proposals: Vec<_> = joined.collect();
    // Where a source folder adds nothing to the match, the path speaks for itself.
    let depth = tails(path).count();
    if proposals
        .iter()
        .all(|it| it.shared <= depth && !it.mapping.anchored)
    {
        proposals.extend(propose(tree, path));
    }
    let distinct = proposals
        .into_iter()
        .unique_by(|it| (it.mapping.clone(), it.file));
    distinct.collect()
}

fn propose<'a>(tree: &Tree<'a>, path: &str) -> Vec<Proposal<'a>> {
    let proposal = |tail: &str, file: &'a str, anchored| {
        let mapping = Mapping {
            from: path.strip_suffix(tail)?.to_owned(),
            to: file.strip_suffix(tail)?,
            anchored,
        };
        let shared = tails(tail).count();
        Some(Proposal {
            mapping,
            file,
            shared,
        })
    };
    let mut roots = tree.root_spellings.iter().filter(|root| root.len() > 1);
    let in_tree = roots.find_map(|root| below(path, root));
    if let Some(file) = in_tree.and_then(|rest| tree.file(rest)) {
        return proposal(file, file, true).into_iter().collect();
    }

    let mut proposals = Vec::new();
    let mut is_untracked = in_tree.is_some() && tree.root.join(path).exists();
    if !path.starts_with('/') {
        let tail = path.trim_start_matches("../");
        for place in tree.anchors.iter().map(|anchor| join(anchor, path)) {
            match tree.file(&place) {
                Some(file) => proposals.extend(proposal(tail, file, true)),
                None => is_untracked |= tree.root.join(place).exists(),
            }
        }
    }
    if is_untracked || path.split('/').any(|part| part == "node_modules") {
        return proposals;
    }

    let mut is_longest = true;
    for tail in tails(path).tail(MAX_DEPTH) {
        let namesakes = tree.ending_in(tail);
        let guesses: Vec<_> = if is_longest && namesakes.len() <= MAX_NAMESAKES {
            namesakes.to_vec()
        } else {
            let places = tree.anchors.iter().map(|anchor| join(anchor, tail));
            places.filter_map(|place| tree.file(&place)).collect()
        };
        is_longest &= namesakes.is_empty();
        for file in guesses {
            if proposals.iter().all(|known| known.file != file) {
                proposals.extend(proposal(tail, file, false));
            }
        }
    }
    proposals
}
