//! Which forge a remote is on, where its API is, and which token it takes.

use clap::ValueEnum;
use url::Url;

use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    Github,
    Gitlab,
    #[value(alias = "forgejo")]
    Gitea,
}

/// What the user said about the forge. The rest is worked out.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct Choice {
    /// The kind of forge [default: told by the remote, the CI system or the token that is set]
    #[arg(long, value_name = "KIND")]
    pub forge: Option<Kind>,
    /// The forge's API, such as https://git.example.com/api/v3 [default: from CI, or the remote]
    #[arg(long, value_name = "URL")]
    pub api_url: Option<String>,
    /// The repository on the forge [default: from the remote]
    #[arg(long, value_name = "OWNER/NAME")]
    pub repository: Option<String>,
}

/// Looks up an environment variable that is set and not empty.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub kind: Kind,
    /// Without a final slash.
    pub api: String,
    /// The address that repositories are browsed under.
    pub web: String,
    pub repository: String,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Gitea, Self::Gitlab, Self::Github];

    pub fn token_variables(self) -> &'static [&'static str] {
        match self {
            Self::Github => &["GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN"],
            Self::Gitlab => &["GITLAB_TOKEN", "GL_TOKEN"],
            Self::Gitea => &["GITEA_TOKEN", "FORGEJO_TOKEN"],
        }
    }

    pub fn token(self, variables: Variables) -> Option<String> {
        let own = self
            .token_variables()
            .iter()
            .find_map(|name| variables(name));
        // Gitea's Actions give their token GitHub's name.
        own.or_else(|| {
            variables("GITHUB_TOKEN").filter(|_| self == Self::Gitea && in_gitea_actions(variables))
        })
    }

    /// The longest description, in bytes, with a margin.
    pub fn body_limit(self) -> usize {
        match self {
            Self::Github | Self::Gitea => 65_000,
            Self::Gitlab => 1_000_000,
        }
    }

    /// The setting to change when the forge refuses a write.
    pub fn permission_hint(self) -> &'static str {
        match self {
            Self::Github => {
                "give the job `contents: write`, `pull-requests: write` and `issues: write`, and \
                 turn on Settings > Actions > General > \"Allow GitHub Actions to create and \
                 approve pull requests\""
            }
            Self::Gitlab => {
                "set GITLAB_TOKEN to an access token with the Developer role and the `api` and \
                 `write_repository` scopes; CI_JOB_TOKEN cannot open merge requests"
            }
            Self::Gitea => {
                "set GITEA_TOKEN to a token with the `write:repository` and `write:issue` scopes, \
                 and turn on pull requests and issues in the repository's settings"
            }
        }
    }

    fn detect(host: &str, variables: Variables) -> Option<Self> {
        let set = |name| variables(name).is_some();
        if host == "codeberg.org" || in_gitea_actions(variables) {
            Some(Self::Gitea)
        } else if host == "gitlab.com" || set("CI_API_V4_URL") {
            Some(Self::Gitlab)
        } else if host == "github.com" || host.ends_with(".ghe.com") || set("GITHUB_API_URL") {
            Some(Self::Github)
        } else {
            // A GitHub token is often set for other reasons, and must not go to an unknown host.
            let expected = |kind: &Self| *kind != Self::Github || host.starts_with("github.");
            Self::ALL
                .into_iter()
                .filter(expected)
                .find(|kind| kind.token(variables).is_some())
        }
    }
}

impl Place {
    pub fn find(remote_url: &str, choice: &Choice, variables: Variables) -> Result<Self> {
        let remote = web_address(remote_url);
        let host = remote.as_ref().and_then(Url::host_str).unwrap_or_default();
        let unknown = |what: &str, flag: &str| {
            Error::usage(format!("cannot tell {what} from the remote")).hint(format!("pass {flag}"))
        };
        let kind = (choice.forge.or_else(|| Kind::detect(host, variables)))
            .ok_or_else(|| unknown("the kind of forge", "--forge github, gitlab or gitea"))?;
        let (api_variable, repository_variable, api_path) = match kind {
            Kind::Github => ("GITHUB_API_URL", "GITHUB_REPOSITORY", "/api/v3"),
            Kind::Gitlab => ("CI_API_V4_URL", "CI_PROJECT_PATH", "/api/v4"),
            Kind::Gitea => ("GITHUB_API_URL", "GITHUB_REPOSITORY", "/api/v1"),
        };
        let api_of_remote = || match remote.as_ref()?.origin().ascii_serialization() {
            _ if host == "github.com" || host.ends_with(".ghe.com") => {
                Some(format!("https://api.{host}"))
            }
            origin => Some(origin + api_path),
        };
        let api = (choice.api_url.clone())
            .or_else(|| variables(api_variable))
            .or_else(api_of_remote)
            .ok_or_else(|| unknown("the forge's address", "--api-url"))?;
        let api = api.trim_end_matches('/').to_owned();
        if !Url::parse(&api)
            .is_ok_and(|url| url.scheme().starts_with("http") && url.password().is_none())
        {
            return Err(
                Error::usage("the forge's API is not a plain http:// or https:// address")
                    .hint("write --api-url in full, with no password in it"),
            );
        }
        let web = match api.strip_suffix(api_path) {
            Some(web) => web.to_owned(),
            None => api.replacen("://api.", "://", 1),
        };
        let repository_of_remote = || {
            let url = remote.as_ref()?;
            // A forge may be served under a folder.
            let below = url
                .as_str()
                .strip_prefix(&format!("{web}/"))
                .unwrap_or(url.path());
            Some(below.trim_matches('/').trim_end_matches(".git").to_owned())
        };
        let repository = (choice.repository.clone())
            .or_else(repository_of_remote)
            .or_else(|| variables(repository_variable))
            .filter(|name| name.contains('/'))
            .ok_or_else(|| unknown("the repository's name", "--repository OWNER/NAME"))?;
        Ok(Self {
            kind,
            api,
            web,
            repository,
        })
    }

    /// Where a person can open the pull request by hand.
    pub fn compare_link(&self, base: &str, branch: &str) -> String {
        let dash = if self.kind == Kind::Gitlab { "/-" } else { "" };
        format!(
            "{}/{}{dash}/compare/{base}...{branch}",
            self.web, self.repository
        )
    }
}

fn in_gitea_actions(variables: Variables) -> bool {
    variables("GITEA_ACTIONS")
        .or(variables("FORGEJO_ACTIONS"))
        .is_some()
}

/// Whether a remote is on a server of the user's own, and not on GitHub's. A name with no dot is
/// more likely an alias of ssh's.
pub fn is_self_hosted(remote: &str) -> bool {
    let url = web_address(remote);
    let host = url.as_ref().and_then(Url::host_str).unwrap_or_default();
    let is_githubs = [".github.com", ".ghe.com"]
        .iter()
        .any(|it| format!(".{host}").ends_with(it))
        || host.starts_with("github.com-");
    host.contains('.') && !is_githubs
}

/// A remote as a web address without credentials; `None` for a folder.
fn web_address(remote: &str) -> Option<Url> {
    let mut url = match remote.split_once(':')? {
        (_, rest) if rest.starts_with("//") => Url::parse(remote).ok()?,
        (host, path) => Url::parse(&format!("ssh://{host}/{path}")).ok()?,
    };
    if !url.scheme().starts_with("http") {
        url = Url::parse(&format!("https://{}{}", url.host_str()?, url.path())).ok()?;
    }
    url.set_password(None).and(url.set_username("")).ok()?;
    Some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(remote: &str, variables: &[(&str, &str)], expected: &str) {
        let lookup = |name: &str| {
            variables
                .iter()
                .find(|it| it.0 == name)
                .map(|it| it.1.to_owned())
        };
        let found = match Place::find(remote, &Choice::default(), &lookup) {
            Ok(it) => format!("{:?} {} {}", it.kind, it.api, it.compare_link("a", "b")),
            Err(error) => error.hint.unwrap(),
        };
        assert_eq!(found, expected);
    }

    #[test]
    fn remotes_name_their_forge() {
        let github = "Github https://api.github.com https://github.com/o/r/compare/a...b";
        check("git@github.com:o/r.git", &[], github);
        check("https://u:secret@github.com/o/r/", &[], github);
        check(
            "ssh://git@github.corp.example:2222/o/r.git",
            &[("GH_TOKEN", "t")],
            "Github https://github.corp.example/api/v3 https://github.corp.example/o/r/compare/a...b",
        );
        check(
            "https://ci:secret@corp.example/git/g/sub/r.git",
            &[("CI_API_V4_URL", "https://corp.example/git/api/v4")],
            "Gitlab https://corp.example/git/api/v4 https://corp.example/git/g/sub/r/-/compare/a...b",
        );
        check(
            "http://corp.example:3000/o/r",
            &[("FORGEJO_TOKEN", "t")],
            "Gitea http://corp.example:3000/api/v1 http://corp.example:3000/o/r/compare/a...b",
        );
    }

    #[test]
    fn nothing_is_guessed_for_an_unknown_host() {
        check(
            "git@corp.example:o/r",
            &[("GITHUB_TOKEN", "t")],
            "pass --forge github, gitlab or gitea",
        );
        check("/srv/git/r.git", &[("GITEA_TOKEN", "t")], "pass --api-url");
    }
}
